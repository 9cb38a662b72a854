"""Names for the array types used throughout, and the few array helpers that all layers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Ints = NDArray[np.signedinteger[Any]]
type Flags = NDArray[np.bool_]


def compute_offsets(sizes: Array) -> Ints:
    """Return the start of each consecutive segment of `sizes`, and the end of the last."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def log(values: Array) -> Floats:
    """Return logarithms, with -inf for zero and no warning."""
    with np.errstate(divide="ignore"):
        result: Floats = np.log(values)
    return result


def log_sum_exp(values: Floats, axis: int) -> Floats:
    """Return ``log(sum(exp(values)))`` along an axis, without SciPy's cost for each call."""
    peak = values.max(axis=axis, keepdims=True)
    peak[np.isneginf(peak)] = 0.0
    shifted = values - peak
    result: Floats = log(np.exp(shifted, out=shifted).sum(axis=axis)) + peak.squeeze(axis)
    return result
