"""Detection of flags, counts, spikes and heavy tails, from statistics that merge across batches."""

import numpy as np
from scipy.special import ndtr

from bnclassify.gaussian.scale import Scale
from bnclassify.utils.arrays import Flags, Floats

_SD_TOLERANCE = 1.5  # a mixture over discrete parents has somewhat longer or shorter tails
_MIN_EXCEEDANCES, _MAX_EXCEEDANCES = 0.01, 5.0
_MIN_CONSTANT_ROWS = 8


def detect_non_normal(weight: Floats, mean: Floats, squares: Floats, scale: Scale) -> Flags:
    """Return whether each column's minimum or maximum contradicts a normal in each class.

    Under normality about one row is expected beyond each extreme. Far more are expected beyond the
    bound of a flag or a count, and far fewer beyond the outlier of a heavy tail. A column that is
    constant in a class is not normal either.

    Parameters
    ----------
    weight, mean, squares : ndarray of shape (n_classes, n_columns)
        The rows, the mean and the squared deviations, in the origin and unit of `scale`.
    """
    sd = np.sqrt(squares / weight.clip(1e-300))
    is_constant = sd <= 1e-13 * np.abs(mean)
    low, high = ((bound - scale.origin) / scale.unit for bound in (scale.low, scale.high))
    distances = np.stack([mean - low, high - mean]) / np.where(is_constant, 1.0, sd)
    narrow, wide = (
        (weight * ~is_constant * ndtr(-distances * factor)).sum(axis=1)
        for factor in (_SD_TOLERANCE, 1 / _SD_TOLERANCE)
    )
    has_wrong_tail = ((narrow > _MAX_EXCEEDANCES) | (wide < _MIN_EXCEEDANCES)).any(axis=0)
    has_spike = (is_constant & (weight >= _MIN_CONSTANT_ROWS)).any(axis=0)
    varies = high - low > 4 * scale.rounding * np.abs(scale.origin / scale.unit)
    return np.asarray((has_wrong_tail | has_spike) & varies)
