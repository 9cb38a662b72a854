"""The bins of a numeric column, from one table or from a stream of batches."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.binning import cuts
from bnclassify.data.binning.special_values import (
    check_codes_fit_order,
    detect_special_values,
    parse_special_values,
)
from bnclassify.data.column_rules import ColumnRule, check_bin_count
from bnclassify.data.columns import (
    Column,
    FactorizedColumn,
    NumericColumn,
    as_floats,
    as_numbers,
    get_narrow_float_type,
    read_column,
)
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import normalize_value
from bnclassify.data.variables import Bins, Categories, convert_to_states, mask_values
from bnclassify.data.weights import RowWeighting
from bnclassify.utils.arrays import Array, Floats, Ints

_MAX_VALUE_STATES = 5  # up to this many distinct values each get a state
_MAX_MEAN_ROWS = 2**15


@dataclass(frozen=True)
class Binner:
    """Learns the bins of the columns of one table."""

    weighting: RowWeighting
    automatic_cuts: cuts.CutFinder

    def learn_variable(
        self, name: Hashable, column: Column, unit: Unit, rule: ColumnRule
    ) -> Bins | Categories:
        """Return the variable for `column` under `rule`; empty categories if it has no values."""
        bins, declared = rule.bins, rule.get_special_values(unit)
        special = parse_special_values(declared or (), unit, name)
        if rule.direction and declared is None and isinstance(column, NumericColumn):
            observed = self._sort_column(
                as_numbers(column, unit, name), self.weighting.observations
            )
            check_codes_fit_order(observed, name, unit, rule.direction)
        if np.ndim(bins):
            check_bin_count(len(bins) + 1)
            points = [normalize_value(point) for point in bins]
            edges = as_floats(read_column(pd.Series(points).array, name), unit, name)
            variable = Bins(name, np.unique(edges[~np.isinf(edges)]), unit, special_values=special)
            if isinstance(column, FactorizedColumn):  # it may hold the labels of the bins
                return variable
            return self._add_bin_means(variable, mask_values(column, unit, name, special))
        # Copies and weights are no evidence for a cut, but they do set the quantiles.
        weights = self.weighting.observations if isinstance(bins, str) else self.weighting.weights
        values = mask_values(column, unit, name, special)
        sorted_column = (bins == "auto" and self._find_few_integers(values)) or self._sort_column(
            values, weights
        )
        if not len(sorted_column.values):
            return (
                Bins(name, np.empty(0), unit, special_values=special)
                if special
                else Categories(name, ())
            )
        if (
            bins == "auto"
            and declared is None
            and len(codes := detect_special_values(sorted_column))
        ):
            codes = codes[np.isin(codes, values)]  # sorting puts a finite number for an infinity
            special = tuple(
                map(normalize_value, codes.astype(get_narrow_float_type(column) or float))
            )
            values = mask_values(column, unit, name, special)
            sorted_column = self._sort_column(values, weights)
        cut_indices, state_values = sorted_column.boundaries, None
        if bins == "auto" and len(cut_indices) < _MAX_VALUE_STATES:
            if not np.isinf(values).any():
                distinct = sorted_column.values[np.append(0, cut_indices)].astype(
                    get_narrow_float_type(column) or float
                )
                state_values = convert_to_states(
                    [normalize_value(value) for value in distinct], unit
                )
        elif isinstance(bins, str):
            cut_indices = np.array(
                (cuts.find_mdl_cuts if bins == "mdl" else self.automatic_cuts)(sorted_column)
            )
        else:
            cut_indices = np.array(cuts.find_balanced_cuts(sorted_column, bins))
        span = float(sorted_column.values[0]), float(sorted_column.values[-1])
        variable = Bins(
            name,
            sorted_column.compute_edges(cut_indices),
            unit,
            state_values,
            span=span,
            special_values=special,
        )
        return variable if state_values else self._add_bin_means(variable, values)

    def _add_bin_means(self, variable: Bins, values: Array) -> Bins:
        """Return `variable` with the mean of `values` in each bin, which `impute` needs."""
        values, count = values[self._mean_rows], len(variable.edges) + 1
        weights, finite = self.weighting.weights, np.isfinite(values)
        values, weights = (
            values[finite],
            None if weights is None else weights[self._mean_rows][finite],
        )
        codes = np.empty(len(values), np.int16)
        variable.encode(NumericColumn(values, variable.unit), codes)
        totals = np.bincount(codes, weights, count)
        sums = np.bincount(codes, values if weights is None else weights * values, count)
        fallback_means = np.empty(count) if totals.all() else variable.representative_values.copy()
        means = np.divide(sums, totals, fallback_means, where=totals > 0)
        return replace(variable, means=means) if np.isfinite(means).all() else variable

    @cached_property
    def _mean_rows(self) -> Ints | slice:
        count = len(self.weighting.labels)
        if count <= _MAX_MEAN_ROWS:
            return slice(None)
        return np.sort(np.random.default_rng(0).choice(count, _MAX_MEAN_ROWS, replace=False))

    def extend_bins(self, old: Bins, column: Column, bins: Any) -> Bins:
        """Return `old` with bins added for values of `column` outside its span, if it needs them.

        The new cut points lie outside all the earlier values, so the earlier counts stay exact.
        """
        if old.span is None or np.ndim(bins):
            return old
        # A batch may hold the labels of bins, which say nothing of the span.
        if (
            isinstance(column, FactorizedColumn)
            and not old.values
            and {*column.values} & {*old.states}
        ):
            return old
        (low, high), values = old.span, as_floats(column, old.unit, old.name)
        if short_dtype := get_narrow_float_type(column):
            values = values.astype(short_dtype).astype(str).astype(np.float64)
        values = np.where(np.isin(values, old.special_values), np.nan, values)
        outside = np.where(np.isfinite(values) & ((values < low) | (values > high)), values, np.nan)
        distinct = np.unique(outside[~np.isnan(outside)])
        if not len(distinct):
            return old
        span = min(low, float(distinct[0])), max(high, float(distinct[-1]))
        is_disjoint = (len(distinct) > 1 or old.values) and not (
            (low <= values) & (values <= high)
        ).any()
        if not (is_disjoint or low == high or len(old.values or ()) == 2):
            return replace(old, span=span)
        new = self.learn_variable(
            old.name, NumericColumn(outside, old.unit), old.unit, ColumnRule(False, bins, ())
        )
        assert isinstance(new, Bins)
        below, above = distinct[distinct < low][-1:], distinct[distinct > high][:1]
        borders = cuts.compute_midpoints(
            np.append(below, [high] * len(above)), np.append([low] * len(below), above)
        )
        is_outside = (new.edges <= below.max(initial=-np.inf)) | (
            new.edges > above.min(initial=np.inf)
        )
        edges = np.unique(np.concatenate([old.edges, borders, new.edges[is_outside]]))
        check_bin_count(len(edges) + 1, f"As batches arrive, column {old.name!r} needs")
        state_values = None
        if old.values and new.values:
            below_count = int((distinct < low).sum())
            state_values = (*new.values[:below_count], *old.values, *new.values[below_count:])
        extended = replace(old, edges=edges, values=state_values, span=span, means=None)
        means, old_means = extended.representative_values.copy(), old.representative_values
        means[extended.map_codes_from(old)[: len(old_means)]] = old_means
        return replace(extended, means=means)

    def _find_few_integers(self, values: Array) -> cuts.SortedColumn | None:
        """Return the distinct `values`, unlabelled, if a sample covers their short integer range.

        Each gets a state whatever its labels, so columns such as flags skip the counting pass.
        """
        if values.dtype.kind == "f" or self._label_range[0] < 0:
            return None
        seen = np.unique(values[:: len(values) // 512 | 1]).astype(float)
        if len(seen) == int(values.max()) - int(values.min()) + 1 <= _MAX_VALUE_STATES:
            return cuts.SortedColumn(seen, np.zeros(len(seen), np.int16), np.ones(len(seen)), 1)
        return None

    def _sort_column(self, values: Array, weights: Floats | None) -> cuts.SortedColumn:
        labels, (min_label, max_label) = self.weighting.labels, self._label_range
        if min_label < 0 or (weights is not None and not weights.all()):
            is_valid = (labels >= 0) & (True if weights is None else weights > 0)
            values, labels = values[is_valid], labels[is_valid]
            weights = None if weights is None else weights[is_valid]
        return cuts.SortedColumn.from_values(values, labels, weights, max_label + 1)

    @cached_property
    def _label_range(self) -> tuple[int, int]:
        return int(self.weighting.labels.min()), int(self.weighting.labels.max())
