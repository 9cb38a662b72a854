"""The prior over each class's word probabilities, fitted by marginal likelihood."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from bnclassify.utils.arrays import Floats

_MIN_STRENGTH = 1e-2


def fit_word_prior(counts: sparse.csr_array) -> Floats:
    """Return each word's pseudo-count, given the counts of words (rows) in classes (columns).

    The base measure is proportional to the number of classes that use each word. That nearly
    maximizes the marginal likelihood, and stays finite with few classes. The strength maximizes it,
    up to the total word count: an unbounded prior would override a small set of documents.

    References
    ----------
    MacKay and Peto (1995), A hierarchical Dirichlet language model.
    """
    class_counts = np.diff(counts.indptr)
    # The words that no class has used are together worth one that was used once.
    base_measure = np.where(class_counts, class_counts, 1 / max(1, int((class_counts == 0).sum())))
    base_measure /= base_measure.sum()
    # Most entries repeat a few pairs of base measure and count, so each pair is scored once.
    pairs, multiplicities = np.unique(
        base_measure.repeat(class_counts) + 1j * counts.data, return_counts=True
    )
    totals = counts.sum(axis=0)

    def compute_loss(log_strength: float) -> float:
        strength = np.exp(log_strength)
        word_term = multiplicities @ log_rising_factorial(strength * pairs.real, pairs.imag)
        return float(log_rising_factorial(strength, totals).sum() - word_term)

    bounds = np.log([_MIN_STRENGTH, max(totals.sum(), 1)])
    result = minimize_scalar(compute_loss, bounds=bounds, options={"xatol": 1e-8})
    return np.asarray(np.exp(result.x) * base_measure)


def log_rising_factorial(start: Floats | float, count: Floats) -> Floats:
    """Return the log rising factorial: ``log(start * (start + 1) * ...)`` with `count` factors."""
    return np.asarray(gammaln(start + count) - gammaln(start))
