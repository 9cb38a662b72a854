"""Weights on log scores that maximise the conditional likelihood."""

import numpy as np

from bnclassify.discriminative.term_weights import minimize_log_loss
from bnclassify.utils.arrays import Array, Floats, Ints


def fit_term_weights(
    terms: Array,
    labels: Ints,
    prior: Floats,
    initial_weights: Floats,
    regularization_strength: float = 1.0,
) -> Floats:
    """Return the positive weights of `terms` that minimise the log loss of `labels`.

    `terms` has the shape (n_terms, n_classes, n_rows). Their weighted sum is added to log `prior`.
    An L2 penalty of `regularization_strength` shrinks the weights toward `initial_weights`.
    """
    shape, rows = terms.shape[1:], np.arange(len(labels))
    terms = (terms - terms[:, labels, rows][:, None]).reshape(len(terms), -1)
    # Scaling the terms to equal norm preconditions L-BFGS.
    scale = np.sqrt(
        np.einsum("tr,tr->t", terms, terms) / (10 * len(prior)) + 2 * regularization_strength
    )
    log_prior = np.log(prior)[:, None]
    return minimize_log_loss(
        lambda weights: (weights.astype(terms.dtype) @ terms).reshape(shape) + log_prior,
        lambda residuals: terms @ residuals.astype(terms.dtype).ravel(),
        labels,
        initial_weights,
        bounds=(1e-3, np.inf),
        options={"maxiter": 25, "ftol": 1e-5},
        regularization_strength=regularization_strength,
        scale=scale,
    )
