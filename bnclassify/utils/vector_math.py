"""Elementary functions for kernels. Unlike the library's, loops over them can be vectorised."""

import math

import numpy as np

from bnclassify.utils.runtime import compile_fastmath_subroutine

_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@compile_fastmath_subroutine
def exp(x: float) -> float:
    """Return exp(x) for x up to 700. Under -700 it is exp(-700), which is as good as zero."""
    x = x if x > -700.0 else -700.0
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    remainder, series = x - power * math.log(2), 0.0
    for term in _EXP_SERIES:
        series = series * remainder + term
    return float(series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64))


@compile_fastmath_subroutine
def log(x: float) -> float:
    """Return log(x) for x between 1e-300 and 1e300."""
    return _log(x, x - 1)


@compile_fastmath_subroutine
def log1p(x: float) -> float:
    """Return log(1 + x) for x from 0, with all the digits of a small one."""
    return _log(1 + x, x)


@compile_fastmath_subroutine
def _log(x: float, x_minus_one: float) -> float:
    power = (np.float64(x * math.sqrt(2)).view(np.int64) >> 52) - 1023
    remainder = x * np.int64((1023 - power) << 52).view(np.float64) - 1 if power else x_minus_one
    ratio, series = remainder / (2 + remainder), 0.0
    for term in _LOG_SERIES:
        series = series * (ratio * ratio) + term
    return float(power * math.log(2) + ratio * series)
