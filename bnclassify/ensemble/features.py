"""The features of AutoBayes: finely binned, with informative missingness as a state."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, rel_entr

from bnclassify.data.binning.cuts import SortedColumn
from bnclassify.data.binning.fine_cuts import find_bounded_fine_cuts
from bnclassify.data.binning.special_values import detect_special_values, parse_special_values
from bnclassify.data.column_rules import ColumnRule
from bnclassify.data.columns import NumericColumn
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.variables import Bins, Continuous, Discrete
from bnclassify.ensemble.table_member import Binnings
from bnclassify.utils.arrays import Array, Flags, Floats, Ints, compute_offsets
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import map_parallel

FINE_BINS = 256
_MAX_SPECIAL_VALUES = 64
_SIGNIFICANCE_LEVEL = 0.01  # of the test that missingness depends on the class


@dataclass(frozen=True, eq=False)
class BinnedFeatures:
    """Features with fine bins, which each member merges into coarser ones.

    Attributes
    ----------
    bin_means, bin_quantiles : ndarray of shape (n_features, FINE_BINS + 2)
        For a missing value and then for each bin of a numeric feature: the standardised mean, and
        the fraction of the rows in lower bins. Padded with infinity.
    prior : ndarray of shape (n_classes,)
    """

    schema: Schema
    bin_means: Floats
    bin_quantiles: Floats
    prior: Floats

    @cached_property
    def is_numeric(self) -> Flags:
        """Whether each feature is a number."""
        return np.array([isinstance(variable, Bins) for variable in self.schema.features])

    @cached_property
    def bin_counts(self) -> Ints:
        """The number of leading states of each feature that are ordered bins."""
        return np.array([getattr(variable, "bin_count", 0) for variable in self.schema.features])

    @cached_property
    def missing_codes(self) -> Ints:
        """The code of a missing value in each feature: its last state, or -1."""
        has_missing_state = [
            getattr(variable, "missing_state", False) for variable in self.schema.features
        ]
        return np.where(has_missing_state, self.schema.sizes[:-1] - 1, -1)

    def find_quantile_bins(self, feature: Ints, quantiles: Floats) -> Ints:
        """Return the bins that contain `quantiles`, with a row for each index in `feature`."""
        return np.asarray(
            (self.bin_quantiles[feature, None] <= quantiles[..., None]).sum(axis=-1) - 1
        )

    def build_binnings(self, feature: Ints, cuts: Ints) -> Binnings:
        """Return binnings that start a bin at each state in `cuts`; non-bins are not merged."""
        sizes = self.schema.sizes[feature]
        starts = compute_offsets(sizes)
        is_bin_start = np.arange(starts[-1]) >= (starts[:-1] + self.bin_counts[feature]).repeat(
            sizes
        )
        is_bin_start[starts[:-1, None] + np.where(cuts < sizes[:, None], cuts.clip(0), 0)] = True
        bins = is_bin_start.cumsum()
        return Binnings(feature, sizes, bins - bins[starts[:-1]].repeat(sizes))


def discretize_features(
    schema: Schema, rows: EncodedRows, rules: list[ColumnRule]
) -> tuple[BinnedFeatures, Ints]:
    """Return the binned features and the codes of `rows`, whose numbers are continuous."""
    labels, class_count = rows.codes[-1], int(schema.sizes[-1])
    class_totals = np.bincount(labels, rows.weights, class_count)
    codes = copy_as_wide_codes(rows.codes)
    bin_means, bin_quantiles = np.full((2, len(schema.features), FINE_BINS + 2), np.inf)

    def discretize_feature(index: int) -> Discrete:
        variable, feature_codes = schema.features[index], codes[index]
        if isinstance(variable, Continuous):
            name, unit, values = variable.name, variable.unit, rows.numbers[index]
            column = SortedColumn.from_values(values, labels, rows.weights, class_count)
            special = _find_special_values(variable, rules[index], column, values)
            if special:
                quantities = np.where(np.isin(values, special), np.nan, values)
                column = SortedColumn.from_values(quantities, labels, rows.weights, class_count)
            max_bins = FINE_BINS - len(special)
            edges = _fit_fine_bins(column, max_bins, bin_means[index, 1:], bin_quantiles[index, 1:])
            variable = Bins(name, edges, unit, special_values=special)
            variable.encode(NumericColumn(values, unit), feature_codes)
        missing = feature_codes < 0
        weights = None if rows.weights is None else rows.weights[missing]
        if _is_missingness_informative(
            np.bincount(labels[missing], weights, class_count), class_totals
        ):
            variable = replace(variable, missing_state=True)
            feature_codes[missing] = len(variable.states) - 1
        return variable

    variables = tuple(
        map_parallel(discretize_feature, range(len(codes) - 1), 100.0 * codes.size, "Binning")
    )
    return BinnedFeatures(
        replace(schema, features=variables), bin_means, bin_quantiles, estimate_prior(class_totals)
    ), codes


def estimate_prior(class_counts: Array) -> Floats:
    """Return the class probabilities, with half a row added to each class."""
    return np.asarray((class_counts + 0.5) / (class_counts + 0.5).sum())


def copy_as_wide_codes(codes: Ints) -> Ints:
    """Return a copy of `codes` in at least 16 bits, so that kernels compile for one type."""
    return codes.astype(np.promote_types(codes.dtype, np.int16), order="C")


def _find_special_values(
    variable: Continuous, rule: ColumnRule, column: SortedColumn, values: Floats
) -> tuple[float, ...]:
    if (declared := rule.get_special_values(variable.unit)) is None:
        codes = detect_special_values(column)
        return tuple(codes[np.isin(codes, values)].tolist()) if len(codes) else ()
    special = parse_special_values(declared, variable.unit, variable.name)
    require(
        len(special) <= _MAX_SPECIAL_VALUES,
        f"special_values has {len(special)} values for column {variable.name!r}; AutoBayes takes "
        f"{_MAX_SPECIAL_VALUES}. Pass the column in categorical_features.",
    )
    return special


def _fit_fine_bins(
    column: SortedColumn, max_bins: int, bin_means: Floats, bin_quantiles: Floats
) -> Floats:
    """Return the edges of at most `max_bins` bins, and fill `bin_means` and `bin_quantiles`."""
    cuts = find_bounded_fine_cuts(column, max_bins)
    if not len(cuts):
        bin_means[0] = bin_quantiles[0] = 0.0
        return np.empty(0)
    starts, values = np.append(0, cuts), column.values / np.abs(column.values).max()
    weights = np.add.reduceat(column.weights, starts)
    means = np.add.reduceat((values - values[0]) * column.weights, starts) / weights
    means -= np.average(means, weights=weights)
    means /= np.sqrt(np.average(means**2, weights=weights)) or 1.0
    # Rounding makes the result invariant to a change of units.
    bin_means[: len(starts)] = means.round(6)
    bin_quantiles[: len(starts)] = ((weights.cumsum() - weights) / weights.sum()).round(9)
    return column.compute_edges(cuts)


def _is_missingness_informative(missing_totals: Array, class_totals: Array) -> bool:
    """Return whether a G-test finds that the rate of missing values differs between classes."""
    rate, degrees_of_freedom = (
        missing_totals.sum() / class_totals.sum(),
        np.count_nonzero(class_totals) - 1,
    )
    if not (0 < rate < 1 and degrees_of_freedom):
        return False
    observed = (class_totals - missing_totals).clip(0)
    terms = rel_entr(missing_totals, rate * class_totals) + rel_entr(
        observed, (1 - rate) * class_totals
    )
    return bool(chdtrc(degrees_of_freedom, 2 * terms.sum()) < _SIGNIFICANCE_LEVEL)
