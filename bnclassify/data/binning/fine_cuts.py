"""Fine binning: `find_fine_cuts` for smoothed effects, `find_bounded_fine_cuts` for AutoBayes."""

import numpy as np

from bnclassify.data.binning.cuts import (
    SortedColumn,
    find_mdl_cuts,
    find_quantile_cuts,
    select_nearest_boundaries,
)
from bnclassify.utils.arrays import Ints

_BIN_COUNT = 40
_TAIL_QUANTILES = np.array([1 / 8, 1 / 4, 1 / 2]) / _BIN_COUNT
_MIN_TAIL_VALUES = 3  # distinct values
_MAX_MDL_CUTS = 7


def find_fine_cuts(column: SortedColumn) -> list[int]:
    """Return cuts at the quantiles of `column`, denser in the tails, and all its MDL cuts.

    A column of few values gets a bin for each.
    """
    boundaries = column.boundaries
    if len(boundaries) < _BIN_COUNT:
        return list(boundaries.tolist())
    cumulative_weights = np.cumsum(column.weights)
    # Counting each distinct value too keeps one common value, such as zero, from taking the cuts.
    boundary_quantiles = (
        3 * cumulative_weights[boundaries - 1] / cumulative_weights[-1]
        + np.arange(1, len(boundaries) + 1) / (len(boundaries) + 1)
    ) / 4
    tails = _TAIL_QUANTILES[_TAIL_QUANTILES * len(boundaries) >= _MIN_TAIL_VALUES]
    quantiles = np.concatenate([np.arange(1, _BIN_COUNT) / _BIN_COUNT, tails, 1 - tails])
    return sorted(
        {
            *select_nearest_boundaries(boundaries, boundary_quantiles, quantiles).tolist(),
            *find_mdl_cuts(column),
        }
    )


def find_bounded_fine_cuts(column: SortedColumn, max_bins: int) -> Ints:
    """Return the cuts of at most `max_bins` bins, or of one bin for each distinct value.

    Half are quantiles. The others are the first MDL cuts and cuts spaced evenly over the distinct
    values, in case one value has most of the rows.
    """
    boundaries = column.boundaries
    if len(boundaries) < max_bins:
        return boundaries
    uniform_cuts = boundaries[
        np.linspace(0, len(boundaries) - 1, max_bins // 2 - _MAX_MDL_CUTS).astype(np.intp)
    ]
    mdl_cuts = np.array(find_mdl_cuts(column)[:_MAX_MDL_CUTS], np.intp)
    return np.unique(np.hstack((find_quantile_cuts(column, max_bins // 2), uniform_cuts, mdl_cuts)))
