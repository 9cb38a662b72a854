"""Resolve an estimator's column arguments into one rule for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.binning.special_values import list_values
from bnclassify.data.frames import Frame
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import Vocabulary, to_canonical_value
from bnclassify.data.variables import Categories
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError, check_choice, check_integer, format_values, require


@dataclass(frozen=True)
class ColumnRule:
    """The estimator's arguments as they apply to one column.

    Attributes
    ----------
    categorical : bool or None
        None infers it from the dtype.
    special_values : tuple or None
        None detects them from the data.
    numbers_only : bool
        Whether `special_values` came from the one list for all columns, which skips dates.
    direction : int
        1 or -1 for a monotone feature, and otherwise 0.
    """

    categorical: bool | None
    bins: Any
    special_values: tuple[Any, ...] | None = None
    numbers_only: bool = False
    direction: int = 0

    def get_special_values(self, unit: Unit) -> tuple[Any, ...] | None:
        """Return the declared special values, or None if none apply to `unit`."""
        return None if self.numbers_only and unit.kind != "number" else self.special_values


def build_rules(
    frame: Frame, categorical_features: Any, bins: Any, special_values: Any, monotone: Any
) -> list[ColumnRule]:
    """Return the rule of each column of `frame`, after validating the arguments."""
    vocabulary, column_count = Vocabulary(frame.names), len(frame.names)

    def find_column(key: Any, argument_name: str) -> int:
        index = vocabulary.resolve_index(key, column_count)
        require(
            index >= 0, f"{argument_name} names {key!r}; X has {format_values(frame.names, 30)}."
        )
        return index

    is_shared = not isinstance(special_values, Mapping | None)
    shared_values = list_values(special_values, "special_values") if is_shared else None
    default = ColumnRule(
        None, "auto" if isinstance(bins, Mapping) else _check_bins(bins), shared_values, is_shared
    )
    rules = [default] * column_count

    def update(index: int, **changes: Any) -> None:
        rules[index] = replace(rules[index], **changes)

    for key, column_bins in bins.items() if isinstance(bins, Mapping) else ():
        update(
            find_column(key, "bins"),
            categorical=False,
            bins=column_bins if np.ndim(column_bins) else _check_bins(column_bins),
        )
    for key, values in special_values.items() if isinstance(special_values, Mapping) else ():
        declared = list_values(values, f"special_values[{key!r}]")
        update(find_column(key, "special_values"), special_values=declared)
    # The conditional fit rejects an invalid name or direction, once it has the schema.
    for key, sign in monotone.items() if isinstance(monotone, Mapping) else ():
        if (
            (index := vocabulary.resolve_index(key, column_count)) >= 0
            and np.isscalar(sign)
            and sign in (1, -1)
        ):
            update(index, direction=sign)
    selection = categorical_features
    if selection is None or isinstance(selection, str):
        check_choice("categorical_features", selection, ("from_dtype", "all", None))
        if selection != "all":
            return rules
        selection = [rule.categorical is None for rule in rules]
    selection = list(selection)
    if selection and all(isinstance(flag, bool | np.bool_) for flag in selection):
        require(
            len(selection) == column_count,
            f"categorical_features has {len(selection)} flags for {column_count} columns.",
        )
        indices = np.flatnonzero(selection).tolist()
    else:
        indices = [find_column(key, "categorical_features") for key in selection]
    for index in indices:
        require(
            rules[index].categorical is not False,
            f"{frame.names[index]!r} is in both bins and categorical_features. Keep one.",
        )
        update(index, categorical=True, bins="auto")
    return rules


def check_bin_count(count: int, subject: str = "bins asks for") -> None:
    """Raise LimitError if `count` exceeds `limits.BINS`. The message starts with `subject`."""
    if count > limits.BINS:
        raise LimitError(
            f"{subject} {count:,} bins; the limit is {limits.BINS}. Give fewer cut points in bins."
        )


def _check_bins(bins: Any) -> Any:
    if isinstance(bins, str):
        check_choice("bins", bins, ("auto", "mdl"))
    elif bins is not None:
        check_integer(
            "bins (if not 'auto', 'mdl', None or a dict from column to cut points)", bins, 1
        )
        check_bin_count(bins)
    return bins


def check_states_are_ordered(variable: Categories, array: Any, rule: ColumnRule) -> None:
    """Raise ValueError if the states of a monotone `variable` have only an alphabetical order."""
    special_codes = {variable.vocabulary.find(value) for value in rule.special_values or ()}
    codes = [code for code in range(len(variable.values)) if code not in special_codes]
    values = [variable.values[code] for code in codes]
    if len(values) <= 2 or getattr(
        getattr(array.dtype, "pyarrow_dtype", array.dtype), "ordered", False
    ):
        return
    if variable.intervals:
        keys = variable.intervals[1][codes, 0].tolist()
    else:
        keys = [
            to_canonical_value(value.strip("<>=≤≥+ ")) if isinstance(value, str) else value
            for value in values
        ]
    require(
        not any(isinstance(key, str) for key in keys) and pd.Index(keys).is_monotonic_increasing,
        f"monotone needs the states of {variable.name!r} in order, but {format_values(values)} "
        "have none that is declared. Make the column an ordered Categorical: pandas.Categorical("
        f"X[{variable.name!r}], categories=[lowest, ..., highest], ordered=True).",
    )
