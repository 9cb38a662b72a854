"""Multinomial logistic regression with one bounded weight for each term of the log scores."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from bnclassify.inference.joint import scores_to_log_probabilities
from bnclassify.utils.arrays import Floats, Ints


def minimize_log_loss(
    compute_scores: Callable[[Floats], Floats],
    project_residuals: Callable[[Floats], Floats],
    labels: Ints,
    initial_weights: Floats,
    *,
    bounds: tuple[float, float],
    options: dict[str, float],
    row_weights: Floats | float = 1.0,
    regularization_strength: float = 0.0,
    scale: Floats | float = 1.0,
) -> Floats:
    """Return the term weights within `bounds` that minimise the log loss of `labels`.

    `compute_scores` is an affine map from weights to scores of shape (n_classes, n_rows), and
    `project_residuals` is the transpose of its linear part. The penalty is
    ``regularization_strength * sum((weights - initial_weights) ** 2)``. L-BFGS-B runs on
    ``weights * scale`` with `options`.
    """
    rows = np.arange(len(labels))

    def compute_objective(scaled_weights: Floats) -> tuple[float, Floats]:
        weights = scaled_weights / scale
        log_posteriors = scores_to_log_probabilities(compute_scores(weights)).T
        is_label = labels == np.arange(len(log_posteriors))[:, None]
        residuals, shift = np.exp(log_posteriors) - is_label, weights - initial_weights
        gradient = project_residuals(residuals * row_weights) + 2 * regularization_strength * shift
        loss = -(row_weights * log_posteriors[labels, rows]).sum()
        return float(regularization_strength * shift @ shift + loss), gradient / scale

    scaled_bounds = np.outer(np.broadcast_to(scale, len(initial_weights)), bounds)
    result = minimize(
        compute_objective,
        initial_weights * scale,
        jac=True,
        method="L-BFGS-B",
        bounds=scaled_bounds,
        options=options,
    )
    return np.asarray(result.x / scale)
