"""Detect columns that identify rows: names, keys, free text and row numbers."""

import math
from collections.abc import Hashable, Mapping

import numpy as np

from bnclassify.data.columns import (
    Column,
    FactorizedColumn,
    NumericColumn,
    as_floats,
    is_placeholder,
)
from bnclassify.data.value_normalization import normalize_value
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import DeferredWarning, SuspectColumnWarning

MIN_ROWS = 20
"""No column is an identifier in this many rows or fewer."""

_MIN_DISTINCT_FRACTION = 0.9
_MAX_STREAMED_STATES = 10_000
_MAX_FREQUENCY_TABLE_ROWS = 100
_MAX_RANGE_PER_ROW = 4  # a training split or a filter leaves gaps between row numbers


def is_nearly_unique(distinct_count: float, row_count: float, *, streaming: bool = False) -> bool:
    """Return whether `distinct_count` is nearly `row_count`.

    The first rows of a real category are distinct too. So with `streaming`, where more rows may
    follow, repeats must also be too rare for a column of `_MAX_STREAMED_STATES` states.
    """
    if row_count <= MIN_ROWS or distinct_count < _MIN_DISTINCT_FRACTION * row_count:
        return False
    # n draws from k equally likely states have about n^2 / 2k repeats.
    repeat_count = max(row_count - distinct_count, 0)
    return not streaming or row_count**2 / (2 * (repeat_count + 1)) > _MAX_STREAMED_STATES


def is_identifier_column(
    column: FactorizedColumn,
    weights: Floats | None,
    previous_counts: Mapping[Hashable, float],
    *,
    streaming: bool,
    only_feature: bool,
) -> bool:
    """Return whether `column` is nearly unique, together with the rows of previous batches.

    Missing values and placeholders are not counted. Integer `weights` count as repeats only in a
    frequency table, which is short or has one feature; other weights must not hide an identifier.
    """
    max_distinct_count = len(column.values) + len(previous_counts)
    if max_distinct_count < _MIN_DISTINCT_FRACTION * MIN_ROWS or (streaming and only_feature):
        return False
    is_frequency_table = only_feature or len(column.codes) <= _MAX_FREQUENCY_TABLE_ROWS
    if weights is not None and (not is_frequency_table or (weights % 1).any()):
        weights = None
    is_present = np.array(
        [not is_placeholder(normalize_value(str(value))) for value in column.values], bool
    )
    # The first rows rule out an ordinary category without a pass over the column.
    head = FactorizedColumn(column.codes[: 4 * max_distinct_count], column.values)
    if _MIN_DISTINCT_FRACTION * head.count_values()[is_present].sum() > max_distinct_count:
        return False
    counts = column.count_values(weights) * is_present
    previous = {
        value: count
        for value, count in previous_counts.items()
        if count and not is_placeholder(str(value))
    }
    distinct = {
        normalize_value(column.values[code]) for code in np.flatnonzero(counts)
    } | previous.keys()
    row_count = counts.sum() + sum(previous.values())
    return is_nearly_unique(len(distinct), row_count, streaming=streaming)


def find_row_number_leak(column: Column, name: Hashable, labels: Ints) -> list[DeferredWarning]:
    """Return a warning if `column` numbers the rows of a table that was sorted by class."""
    if (
        not isinstance(column, NumericColumn)
        or column.unit.kind != "number"
        or len(labels) <= MIN_ROWS
    ):
        return []
    head = column.array[:MIN_ROWS].tolist()
    if len(set(head)) < MIN_ROWS or (isinstance(head[0], float) and not head[0].is_integer()):
        return []
    # Random integers in this range almost surely repeat within the first 8 sqrt(n) rows.
    for row_count in (8 * math.isqrt(len(labels)), len(labels)):
        values = as_floats(NumericColumn(column.array[:row_count], column.unit), column.unit, name)
        if not _are_dense_integers(values, len(labels)):
            return []
    ordered = labels[np.argsort(values, kind="stable")]
    ordered = ordered[ordered >= 0]
    counts = np.bincount(ordered)
    change_count = np.count_nonzero(ordered[1:] != ordered[:-1])
    shuffled_change_count = len(ordered) - (counts**2).sum() / len(ordered)
    max_change_count = max(np.count_nonzero(counts) - 1, shuffled_change_count / 20)
    if not 0 < change_count <= min(max_change_count, shuffled_change_count / 4):
        return []
    message = (
        f"Column {name!r} looks like a row number in a table sorted by class, so it reveals y in "
        "the training rows only. Drop it from X, or name it in bins if it is a real feature."
    )
    return [(SuspectColumnWarning, message)]


def _are_dense_integers(values: Floats, row_count: int) -> bool:
    """Return whether `values` are distinct integers in a range not much wider than `row_count`."""
    if not values.max() < values.min() + _MAX_RANGE_PER_ROW * row_count:  # or one is NaN
        return False
    gaps = np.diff(np.sort(values))
    return bool(gaps.min() >= 1 and (gaps == gaps.round()).all())
