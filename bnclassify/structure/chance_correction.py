"""The mutual information with the class that a feature of pure noise would have."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from bnclassify.core.families import Families
from bnclassify.counts.feature_sets import build_feature_sets
from bnclassify.counts.sources import CountSource
from bnclassify.utils.arrays import Floats

_MAX_EXACT_MEAN, _SUMMED_COUNTS = 8.0, 32


def correct_for_chance(
    information: Floats, counts: CountSource, continuous: Sequence[int] = ()
) -> Floats:
    """Return each feature's `information` minus its mean under independence.

    An excess within the standard error of that mean is shrunk further. A feature in `continuous` is
    penalized for a mean and a variance in each class.
    """
    families, class_count = build_feature_sets(counts.sizes, 1), int(counts.sizes[-1])
    tables = counts.count(families)
    classes = counts.count(Families.from_members([[len(families)]], counts.sizes))
    degrees_of_freedom = np.count_nonzero(classes) - 1
    state_counts = np.hstack(
        [families.get_table(tables, f).sum(axis=0) for f in range(len(families))]
    )
    sizes, size_indices = np.unique(np.ceil(state_counts - 1e-6), return_inverse=True)
    deviances = np.zeros(len(sizes))
    for class_probability, multiplicity in zip(
        *np.unique(classes[classes > 0] / classes.sum(), return_counts=True), strict=True
    ):
        deviances += multiplicity * _compute_expected_deviance(sizes, class_probability)
    starts = families.offsets[:-1] // class_count
    expected = (np.add.reduceat(deviances[size_indices], starts) - degrees_of_freedom / 2).clip(0)
    row_counts = families.sum_tables(tables).clip(1e-300)
    expected[list(continuous)], row_counts[list(continuous)] = degrees_of_freedom, classes.sum()
    excess = (information - expected / row_counts).clip(0)
    # Half a chi-squared variable has a variance equal to its mean.
    variance = expected / row_counts / row_counts
    return np.asarray((excess**3 / (excess**2 + 4 * variance).clip(1e-300)).round(12))


def _compute_expected_deviance(sizes: Floats, probability: float) -> Floats:
    """Return E[k * log(k / E[k])] for k ~ Binomial(n, `probability`), for each n in `sizes`."""
    result = np.full(len(sizes), (1 - probability) / 2)
    is_small = sizes * probability < _MAX_EXACT_MEAN
    n, k = sizes[is_small, None], np.arange(_SUMMED_COUNTS)
    failures = (n - k).clip(0)
    log_masses = (
        gammaln(n + 1)
        - gammaln(k + 1)
        - gammaln(failures + 1)
        + xlogy(k, probability)
        + xlog1py(failures, -probability)
    )
    masses = np.exp(np.where(k <= n, log_masses, -np.inf))
    result[is_small] = (masses * (xlogy(k, k) - xlogy(k, (n * probability).clip(1e-300)))).sum(
        axis=1
    )
    return result
