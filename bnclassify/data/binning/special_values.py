"""Values of a numeric column that are codes, such as -9999, and not quantities."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.binning.cuts import SortedColumn
from bnclassify.data.columns import parse_values
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import normalize_value
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import format_values, require

_MAX_DETECTED = 5  # at each end of a column
_MIN_ROWS = 5
_REFERENCE_GAPS, _GAP_RATIO = 10, 5.0
_MIN_GAP_FRACTION = 0.1  # of the interquartile range of the distinct values
_NEIGHBOUR_FRACTION, _MIN_Z_SCORE = 0.1, 3.0


def list_values(values: Any, argument: str) -> tuple[Any, ...]:
    """Return the values that `argument` gives for one column, as a list or alone."""
    is_list = pd.api.types.is_list_like(values)
    require(values is not None, f"{argument} must be a list of values, such as [-9999]; got None.")
    return tuple(map(normalize_value, values if is_list else [values]))


def parse_special_values(values: Sequence[Any], unit: Unit, name: Hashable) -> tuple[float, ...]:
    """Return the declared special values of the column `name` as sorted floats in its `unit`."""
    if not values:
        return ()
    numbers = parse_values(list(values), unit)
    invalid = [
        value for value, number in zip(values, numbers, strict=True) if not np.isfinite(number)
    ]
    require(
        not invalid,
        f"special_values has {format_values(invalid)} for column {name!r}, which holds "
        f"{unit.kind}s. List only finite {unit.kind}s; to make missing values a state, pass "
        "missing='state'.",
    )
    return tuple(np.unique(numbers + 0.0).tolist())


def detect_special_values(column: SortedColumn) -> Floats:
    """Return the repeated values at the ends of a column that lie apart from the rest."""
    if len(column.boundaries) < 2:
        return np.empty(0)
    starts = np.concatenate(([0], column.boundaries, [len(column.values)]))
    value_count, detected = len(starts) - 1, []
    lower, upper = column.values[starts[[value_count // 4, (3 * value_count - 1) // 4]]].tolist()
    min_gap = _MIN_GAP_FRACTION * (upper / 2 - lower / 2) * (value_count > 4 * _MAX_DETECTED)
    for indices in (range(value_count), range(value_count - 1, -1, -1)):
        outermost = np.array(indices[: _MAX_DETECTED + _REFERENCE_GAPS + 1])
        values = column.values[starts[outermost]].tolist()

        def count_rows(rank: int, outermost: Any = outermost) -> float:
            index = outermost[rank]
            return float(column.weights[starts[index] : starts[index + 1]].sum())

        separated_count = _count_separated_values(values, value_count, min_gap)
        if values[0] < values[1] and value_count > 5:
            separated_count = max(separated_count, _count_negative_codes(values, count_rows))
        detected += [
            values[rank] for rank in range(separated_count) if count_rows(rank) >= _MIN_ROWS
        ]
    return np.unique(detected)


def _count_separated_values(values: list[float], value_count: int, min_gap: float) -> int:
    """Return how many of the outermost `values` lie beyond a gap far wider than the next gaps."""
    # Gaps are halved so that they cannot overflow. A body of two values must be a flag.
    gaps = [abs(inner / 2 - outer / 2) for outer, inner in pairwise(values)]
    for count in range(min(_MAX_DETECTED, (value_count - 1) // 2), 0, -1):
        gap, reference = gaps[count - 1], gaps[count : count + _REFERENCE_GAPS]
        if gap < max(2 * reference[0], min_gap) or (len(reference) == 1 and reference[0] != 0.5):
            continue
        # On a logarithmic grid each gap is a multiple of the next, and none stands out.
        growth = reference[0] / max(reference[:2][-1], 1e-300)
        if gap >= max(_GAP_RATIO * fmean(reference), 2 * reference[0] * growth):
            return count
    return 0


def _count_negative_codes(values: list[float], count_rows: Callable[[int], float]) -> int:
    """Return how many of the lowest `values` are negative codes in an otherwise positive column."""
    count = sum(value < 0 for value in values)
    if not 0 < count <= min(_MAX_DETECTED, len(values) - 5):
        return 0
    if not all(value.is_integer() for value in values[:count]):
        return 0
    gaps = [upper / 2 - lower / 2 for lower, upper in pairwise(values[: count + 3])]
    if max(gaps) > 2 * min(gaps):
        return count
    # On an even grid, only a lone value that is more than a thin tail stands out, such as -1.
    return int(count == 1 and count_rows(0) >= count_rows(1) / 4)


def check_codes_fit_order(column: SortedColumn, name: Hashable, unit: Unit, direction: int) -> None:
    """Raise ValueError if a detected code's class rate contradicts the monotone `direction`.

    Such a code would flatten the feature if it stayed in the order, and break the order if not.
    """
    codes = detect_special_values(column)
    if column.n_classes != 2 or not len(codes):
        return
    is_code = np.isin(column.values, codes)
    cumulative_fractions = np.cumsum(column.weights * ~is_code) / column.weights[~is_code].sum()
    quantities = column.values[~is_code]
    low_end, high_end = column.values[
        cumulative_fractions.searchsorted([_NEIGHBOUR_FRACTION, 1 - _NEIGHBOUR_FRACTION])
    ]
    below, above = codes[codes < quantities[0]], codes[codes > quantities[0]]
    runs = (
        [*(column.values == code for code in below), ~is_code & (column.values <= low_end)],
        [~is_code & (column.values >= high_end), *(column.values == code for code in above)],
    )
    for run in runs:
        counts = [np.bincount(column.labels[rows], column.weights[rows], 2) for rows in run]
        if any(direction * _compute_z_score(*pair) < -_MIN_Z_SCORE for pair in pairwise(counts)):
            formatted = [unit.format_value(code, 17) for code in codes.tolist()]
            values = ", ".join(formatted if unit.kind == "number" else map(repr, formatted))
            raise ValueError(
                f"Column {name!r} has codes that lie apart from its other values, and whose class "
                f"rates go against monotone: {values}. To take them out of the order, pass "
                f"special_values={{{name!r}: [{values}]}}. To keep them in it, pass "
                f"special_values={{{name!r}: []}}."
            )


def _compute_z_score(first: Floats, second: Floats) -> float:
    """Return the rise in the rate of class 1 between two pairs of counts, in standard errors."""
    pooled = (first[1] + second[1]) / (first.sum() + second.sum())
    variance = pooled * (1 - pooled) * (1 / first.sum() + 1 / second.sum())
    return float((second[1] / second.sum() - first[1] / first.sum()) / max(variance, 1e-300) ** 0.5)
