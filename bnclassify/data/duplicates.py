"""Distinguish rows that are copies of one observation from rows that are equal by chance.

Rows that are equal by chance come with *neighbours*: rows that differ from them in one feature or
in the class. A row with no neighbour is *isolated*. Chance does not repeat such a row, so its
multiplicity counts copies.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.data.columns import Column, FactorizedColumn, NumericColumn, as_floats, read_column
from bnclassify.data.frames import Frame
from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel

MIN_ROWS = 30
"""A table with fewer distinct rows is treated as a frequency table."""

MIN_DESIGN_EFFECT = 1.5
"""A smaller mean number of copies is taken as 1. Real tables often have some repeated rows."""

_MIN_DENSE_DESIGN_EFFECT = 3.0
_MAX_OUTLIERS, _OUTLIER_RATIO = 4, 4.0
_MAX_GRID_VALUES, _MIN_ROWS_PER_VALUE = 100, 16
_MIN_COMMON_FACTOR_ROWS = 100
_COMPLETE_FRACTION, _MIXED_FRACTION = 0.9, 0.25
_SAMPLE_FACTOR, _COLUMNS_PER_CHECK = 16, 12


class DuplicationEstimate(NamedTuple):
    """The duplication factors and independent observations of a table.

    Attributes
    ----------
    factors : ndarray of shape (n_classes + 1,)
        For each class and then for unlabelled rows, the mean number of copies that a row has.
    observations : ndarray of shape (n_rows,)
        The number of independent observations that each row stands for. Later copies have zero.
    """

    factors: Floats
    observations: Floats


def are_duplicates_rare(columns: Sequence[Any], row_count: int) -> bool:
    """Return whether a row sample of `columns` has too few equal pairs for `MIN_DESIGN_EFFECT`."""
    rows = _sample_rows(row_count)
    keys = np.zeros(len(rows), np.uint64)
    for index, array in enumerate(columns):
        _add_array_hashes(keys, array[rows], index)
        # Further columns can only reduce the number of equal pairs.
        if index % _COLUMNS_PER_CHECK == _COLUMNS_PER_CHECK - 1 or index == len(columns) - 1:
            ordered = np.sort(keys)
            pair_count = (np.arange(len(rows)) - ordered.searchsorted(ordered)).sum()
            if 2 * pair_count * row_count < (MIN_DESIGN_EFFECT - 1) / 3 * len(rows) ** 2:
                return True
    return False


@lru_cache(maxsize=16)
def _sample_rows(row_count: int) -> Ints:
    """Return enough random row indices that a design effect of 2 gives 128 equal pairs."""
    size = min(row_count, int(_SAMPLE_FACTOR * math.sqrt(row_count)))
    return np.sort(np.random.default_rng(0).choice(row_count, size, replace=False, shuffle=False))


class DistinctRows:
    """The distinct rows of a table, labels included, each with its multiplicity.

    Attributes
    ----------
    indices : ndarray of shape (n_rows,)
        The index of each row among the distinct ones.
    """

    def __init__(self, frame: Frame, labels: Ints, weights: Floats | None) -> None:
        self._frame = frame
        # Neighbours differ in at most two columns, so they agree in one of three parts.
        parts = np.zeros((3, frame.n_rows), np.uint64)
        for index, array in enumerate(frame.columns):
            _add_array_hashes(parts[index % 3], array, index)
        keys = parts[0] + parts[1] + parts[2]
        self.indices = pd.factorize(keys + labels.astype(np.uint64), size_hint=1024)[0]
        self._first_rows = np.maximum.accumulate(self.indices).searchsorted(
            np.arange(self.indices.max() + 1)
        )
        self._parts = [part[self._first_rows] for part in parts]
        self._labels = labels[self._first_rows].astype(np.int64)
        self._totals = np.bincount(self.indices, weights).astype(np.float64)
        self._is_mixed = _find_duplicated(keys[self._first_rows])
        is_pattern = ~self._is_mixed
        is_pattern[self._is_mixed] = ~pd.Index(keys[self._first_rows[self._is_mixed]]).duplicated()
        self._patterns = np.flatnonzero(is_pattern)

    def is_frequency_table(self, mixed_fraction: float) -> bool:
        """Return whether over `mixed_fraction` of the feature patterns have several classes."""
        return int((~self._is_mixed).sum()) < (1 - mixed_fraction) * len(self._patterns)

    @property
    def has_duplicates(self) -> bool:
        """Whether any row of the table equals an earlier one."""
        return len(self._first_rows) < len(self.indices)

    def find_copies(self, class_count: int) -> DuplicationEstimate | None:
        """Return the copies, or None if equal rows are independent observations."""
        totals = self._totals
        if len(totals) < MIN_ROWS or _compute_size_biased_mean(totals) < MIN_DESIGN_EFFECT:
            return None
        is_isolated = self._find_isolated()
        if is_isolated.sum() >= MIN_ROWS:
            factors = self._compute_class_design_effects(is_isolated, class_count)
        else:
            factors = self._find_common_factors(class_count)
        # Where most rows have neighbours, chance repeats some of the isolated ones too.
        threshold = _MIN_DENSE_DESIGN_EFFECT if 0 < is_isolated.mean() < 0.5 else MIN_DESIGN_EFFECT
        if factors[self._labels] @ (totals / totals.sum()) < threshold:
            return None
        observations = np.zeros(len(self.indices))
        observations[self._first_rows] = np.where(
            is_isolated, 1, totals / factors[self._labels]
        ).clip(1)
        return DuplicationEstimate(factors, observations)

    def _find_isolated(self) -> Flags:
        """Return a mask of the isolated distinct rows; all False if they show no duplication."""
        patterns, all_false = self._patterns, np.zeros(len(self._first_rows), bool)
        has_equal_part = np.any([_find_duplicated(part[patterns]) for part in self._parts], axis=0)
        has_neighbour = all_false.copy()
        for rows, keys in self._generate_neighbour_keys(patterns[has_equal_part]):
            if has_neighbour[neighbours := rows[_find_duplicated(keys)]].all():
                continue
            has_neighbour[neighbours] = True
            remaining = self._totals[~has_neighbour & ~self._is_mixed]
            if len(remaining) < MIN_ROWS or _compute_design_effect(remaining) < MIN_DESIGN_EFFECT:
                return all_false
        # Features that determine each other can leave no row a neighbour. Copies never disagree
        # about the class, so many rows that do show the repeats to be chance ones.
        minority_count = len(all_false) - np.bincount(self._labels + 1).max()
        if len(all_false) - len(patterns) > max(
            has_neighbour.sum(), _MIXED_FRACTION * minority_count
        ):
            return all_false
        return ~has_neighbour & ~self._is_mixed

    def _generate_neighbour_keys(self, rows: Ints) -> Iterator[tuple[Ints, Array]]:
        """Yield subsets of the distinct `rows`, with hash keys that only neighbours share."""
        keys, discrete = np.zeros(len(rows), np.uint64), dict[bytes, Floats]()
        max_values = max(_MAX_GRID_VALUES, len(self._first_rows) / _MIN_ROWS_PER_VALUE)
        for index, array in enumerate(self._frame.columns if len(rows) else ()):
            column = read_column(array[self._first_rows[rows]], "X")
            values = _convert_to_floats(column)
            codes, distinct = pd.factorize(values, size_hint=_MAX_GRID_VALUES)
            if isinstance(column, NumericColumn) and len(distinct) > max_values:
                _add_float_hashes(keys, values, -1 - index)
            else:  # a code and its name have equal bytes here, and so are one feature
                discrete.setdefault(codes.astype(np.int32).tobytes(), values)
        for index, values in enumerate(discrete.values()):
            _add_float_hashes(keys, values, index)
        cleared_keys = []
        for index, values in enumerate(discrete.values()):
            keys_without_column = keys - _hash_column(values, index)
            yield rows, keys_without_column
            if len(indicator_rows := _find_indicator_rows(values)):
                cleared_keys.append(
                    (
                        rows[indicator_rows],
                        (keys_without_column + _hash_column(0 * values, index))[indicator_rows],
                    )
                )
        # With one-hot columns, a change of one value clears one indicator and sets another.
        if cleared_keys:
            yield (
                np.hstack([part for part, _ in cleared_keys]),
                np.hstack([part for _, part in cleared_keys]),
            )

    def _compute_class_design_effects(self, is_isolated: Flags, class_count: int) -> Floats:
        """Return Kish's design effect of each class's isolated rows, or of all if it has few."""
        totals, labels = self._totals[is_isolated], self._labels[is_isolated]
        factors = np.full(class_count + 1, _compute_design_effect(totals))
        for label, class_totals in pd.Series(totals).groupby(labels):
            if len(class_totals) > _MAX_OUTLIERS:
                factors[label] = _compute_design_effect(class_totals.to_numpy())
        return factors

    def _find_common_factors(self, class_count: int) -> Floats:
        """Return each class's minimum multiplicity if it divides all the others, else ones."""
        factors = np.full(class_count + 1, np.inf)
        np.minimum.at(factors, self._labels, self._totals)
        is_common = not (self._totals % factors[self._labels]).any()
        is_large = len(self._totals) >= _MIN_COMMON_FACTOR_ROWS
        if (
            is_common
            and is_large
            and not (self.is_frequency_table(_COMPLETE_FRACTION) or self._is_lookup_table())
        ):
            return np.where(np.isfinite(factors), factors, 1)
        return np.ones(class_count + 1)

    def _is_lookup_table(self) -> bool:
        """Return whether one categorical column has a different value in every distinct row."""
        columns = (read_column(array[self._first_rows], "X") for array in self._frame.columns)
        code_arrays = (column.codes for column in columns if isinstance(column, FactorizedColumn))
        return any(len(pd.unique(codes)) == len(self._first_rows) for codes in code_arrays)


def _compute_size_biased_mean(values: Floats) -> float:
    return float((values / values.sum()) @ values)


def _compute_design_effect(totals: Floats) -> float:
    """Return Kish's design effect of `totals`, with a few outliers capped."""
    rank = len(totals) - _MAX_OUTLIERS - 1
    return _compute_size_biased_mean(
        totals.clip(max=_OUTLIER_RATIO * np.partition(totals, rank)[rank])
    )


def _find_duplicated(keys: Array) -> Flags:
    # Sorting is several times faster than a hash table of all the keys.
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.asarray(pd.Index(keys.view(np.int64)).isin(repeated.view(np.int64)))


def _find_indicator_rows(values: Floats) -> Ints:
    """Return the rows that have a 1, if the column has only 0 and 1."""
    return np.flatnonzero((values == 1) & np.isin(values, (0, 1)).all())


def _convert_to_floats(column: Column) -> Floats:
    if isinstance(column, NumericColumn):
        return as_floats(column, column.unit, "X")
    if all(isinstance(value, bool) for value in column.values):
        return column.map_values(column.values, np.nan, np.float64)
    return column.codes.astype(np.float64) + 2  # so that no category looks like an indicator


def _add_array_hashes(keys: Array, array: Any, index: int) -> None:
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "biuf"):
        array = _convert_to_floats(read_column(array, "X"))
    _add_float_hashes(keys, np.ascontiguousarray(array, np.float64), index)


def _hash_column(values: Floats, index: int) -> Array:
    keys = np.zeros(len(values), np.uint64)
    _add_float_hashes(keys, values, index)
    return keys


def _add_float_hashes(keys: Array, values: Floats, index: int) -> None:
    _add_hashes(keys, values, values.view(np.uint64), np.uint64(index % 2**64))


@compile_inline_kernel
def _add_hashes(keys: Array, values: Floats, bits: Array, salt: np.uint64) -> None:
    for row in range(len(keys)):
        key = bits[row] if values[row] == values[row] else np.uint64(1)
        key = (key ^ key >> np.uint64(32)) + salt * np.uint64(0xD1342543DE82EF95)
        key = (key ^ key >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
        key = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
        keys[row] += key ^ key >> np.uint64(32)
