"""Bayes factors for adding interactions to a fitted logistic model."""

from collections.abc import Sequence

import numpy as np

from bnclassify.discriminative.deduplicated_rows import (
    LikelihoodDerivatives,
    get_free_score_fraction,
)
from bnclassify.discriminative.design_matrix import DesignMatrix, Term
from bnclassify.utils.arrays import Floats, log_sum_exp
from bnclassify.utils.runtime import map_parallel, split_range

_PRIOR_SCALES = np.array([0.01, 0.05, 0.25, 1.0])  # of an interaction, all equally probable
_MIN_BAYES_FACTOR = 3.0
_BATCH_TERMS, _BATCH_ENTRIES = 128, 2**25


def compute_log_bayes_factors(terms: Sequence[Term], derivatives: LikelihoodDerivatives) -> Floats:
    """Return the log Bayes factor for adding each of `terms` to the model at `derivatives`.

    The likelihood is taken to be quadratic, and to separate over the coefficients.
    """
    residuals, curvatures = derivatives.residuals, derivatives.curvatures
    free_fraction = get_free_score_fraction(len(residuals))

    def score_batch(batch: slice) -> Floats:
        design = DesignMatrix(terms[batch], residuals.shape[1])
        squared_gradients = design.project_rows(residuals) ** 2
        information = design.project_rows(curvatures, squared=True)
        base_variances = np.concatenate([term.variances for term in design.terms])
        gains = np.empty((len(_PRIOR_SCALES), len(base_variances)))
        for scale_gains, variances in zip(
            gains, _PRIOR_SCALES[:, None] * base_variances, strict=True
        ):
            precision_ratio = 1 + variances * information
            scale_gains[:] = (
                variances * squared_gradients / precision_ratio - np.log(precision_ratio)
            ).sum(axis=0) / 2
        factors: Floats = log_sum_exp(
            np.add.reduceat(gains, design.coefficient_offsets[:-1], axis=1), axis=0
        )
        return free_fraction * (factors - float(np.log(len(_PRIOR_SCALES))))

    batches = split_range(len(terms), min(_BATCH_TERMS, _BATCH_ENTRIES // residuals.shape[1]))
    batch_factors = map_parallel(
        score_batch, batches, 2.0 * residuals.size * len(terms), "Trying arcs"
    )
    return np.concatenate([np.empty(0), *batch_factors])


def compute_bayes_factor_threshold(log_factors: Sequence[float]) -> float:
    """Return the log threshold corrected for multiple testing, or inf if no factor passes.

    This is a step-up procedure: the k-th largest of m Bayes factors must exceed ``max(sqrt(m / k),
    _MIN_BAYES_FACTOR)``.
    """
    ranked = np.sort(log_factors)[::-1]
    thresholds = np.log(
        np.sqrt(len(ranked) / np.arange(1, len(ranked) + 1)).clip(_MIN_BAYES_FACTOR)
    )
    return float(thresholds[ranked > thresholds].min(initial=np.inf))
