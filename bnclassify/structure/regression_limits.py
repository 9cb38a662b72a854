"""How many regressions and slopes a search may give a continuous variable."""

import numpy as np

from bnclassify.utils.arrays import Flags, Floats, Ints


def compute_max_regressions(row_count: float) -> float:
    """Return the maximum number of joint states of a continuous variable's discrete parents."""
    return float(np.clip(row_count / 8, 64, 4096))


def has_enough_rows(regression_counts: Floats, slope_counts: Ints, row_count: float) -> Flags:
    """Return whether `row_count` rows suffice for each continuous family's coefficients."""
    is_supported = (slope_counts == 0) | (4 * regression_counts * (slope_counts + 2) <= row_count)
    return np.asarray(is_supported & (regression_counts <= compute_max_regressions(row_count)))
