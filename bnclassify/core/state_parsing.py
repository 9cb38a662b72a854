"""Variables inferred from lists of states, for networks that are imported and not learnt."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from bnclassify.data.binning.cuts import compute_midpoints
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import normalize_value
from bnclassify.data.variables import (
    MISSING_STATE,
    POOLED_STATE,
    Bins,
    Categories,
    Discrete,
    Variable,
)

BIN_COUNT = "bin_count"


def build_categories(name: Hashable, states: Sequence[Hashable]) -> Categories:
    """Return a categorical variable with exactly these states."""
    return Categories(
        name, tuple(state if type(state) is str else normalize_value(state) for state in states)
    )


def build_feature(name: Hashable, states: Sequence[Hashable], bin_count: int | None) -> Discrete:
    """Return the feature for which `fit` would have produced `states`. See `get_bin_attributes`."""
    values = build_categories(name, states).values
    has_missing_state = len(values) > 1 and values[-1] == MISSING_STATE
    values = values[: len(values) - has_missing_state]
    if values[-1] == POOLED_STATE:
        return Categories(name, values[:-1], pooled=True, missing_state=has_missing_state)
    for unit in map(Unit, ["number", "date", "duration"] if bin_count else []):
        parsed = unit.parse([*map(str, values)])
        numbers, special = parsed[:bin_count], tuple(parsed[bin_count:].tolist())
        if np.isfinite(parsed).all() and (numbers[1:] > numbers[:-1]).all():
            edges, labels = compute_midpoints(numbers[:-1], numbers[1:]), values[:bin_count]
            return Bins(name, edges, unit, labels, has_missing_state, special_values=special)
    return Categories(name, values, missing_state=has_missing_state)


def get_bin_attributes(variable: Variable) -> dict[str, int]:
    """Return the table or pgmpy node attributes that mark numeric states as bins.

    Without them, such states would be read as category codes. States after the first `BIN_COUNT`
    are special values.
    """
    return {BIN_COUNT: variable.bin_count} if isinstance(variable, Bins) and variable.values else {}


def format_bins(variable: Variable) -> str:
    """Return the mean of each numeric bin, with the cut points between them, then any codes."""
    if not (isinstance(variable, Bins) and variable.unit.kind == "number"):
        return ""
    means, edges = variable.representative_values, variable.edges
    if len(variable.states) == 1:  # a file gives a constant a second state, which no value reaches
        means, edges = means.repeat(2), np.array([np.finfo(np.float64).max])
    numbers = np.insert(means, np.arange(1, len(means)), edges).tolist()
    special = ["special", *variable.special_values] if variable.special_values else []
    return " ".join(map(str, [*numbers, *special]))


def parse_bins(name: Hashable, states: Sequence[Hashable], text: str) -> Bins | None:
    """Invert `format_bins`, keeping the file's labels. None if the states no longer match."""
    numbers, special = (
        np.array(part.split(), np.float64) for part in text.partition("special")[::2]
    )
    means, edges = numbers[::2].copy(), numbers[1::2].copy()
    labels, extra_states = tuple(states[: len(means)]), list(states[len(means) + len(special) :])
    is_complete = len(labels) == len(edges) + 1 <= len(states) - len(special)
    if not is_complete or extra_states not in ([], [MISSING_STATE.strip("()")]):
        return None
    bins = Bins(
        name, edges, Unit(), labels, bool(extra_states), special_values=tuple(special.tolist())
    )
    return replace(bins, means=means) if np.isfinite(means).all() else bins
