"""Learn the states of a categorical variable, and merge the variables of two batches."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.data.columns import FactorizedColumn
from bnclassify.data.value_normalization import (
    MISSING_TEXT,
    as_text,
    fold_word,
    normalize_value,
    sort_naturally,
    sort_values,
)
from bnclassify.data.variables import Bins, Categories, Continuous, Variable
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import LimitError, require

_LARGE_STATE_COUNT = 500


def group_spellings(
    labels: FactorizedColumn, weights: Floats | None, known: Categories | None = None
) -> dict[Any, list[Any]]:
    """Return the values in `labels`, grouped under the most frequent spelling of each state.

    A state of the `known` variable keeps its spelling.
    """
    names = _normalize_values(labels.values)
    values_by_state: dict[Any, list[Any]] = defaultdict(list)
    groups = defaultdict(list)
    for index, name in enumerate(names):
        known_state = known and known.vocabulary.find_known_spelling(
            name, any_case=not labels.declared
        )
        if (
            known
            and known_state is not None
            and known_state not in known.states[len(known.values) :]
        ):
            values_by_state[known_state].append(labels.values[index])
        elif name != "" and (labels.declared or name not in MISSING_TEXT):
            groups[name if labels.declared else fold_word(name)].append(index)
    value_counts = (
        labels.count_values(weights) if any(len(group) > 1 for group in groups.values()) else ()
    )
    for group in groups.values():
        state = names[group[0]]
        if len(group) > 1:
            totals: dict[Any, float] = defaultdict(float)
            for index in group:
                totals[names[index]] += value_counts[index]
            state = max(sort_values(totals), key=totals.__getitem__)
        values_by_state[state] += [labels.values[index] for index in group]
    return values_by_state


def _normalize_values(values: list[Any]) -> list[Any]:
    """Return `values` normalized. If any is non-missing text, numbers become text too."""
    names = list(map(normalize_value, values))
    is_mixed = set(map(type, names)) > {str}
    if is_mixed and any(isinstance(name, str) and name not in MISSING_TEXT for name in names):
        return list(map(as_text, names))
    return names


def learn_categories(
    labels: FactorizedColumn,
    name: Hashable,
    weights: Floats | None,
    known: Categories | None,
    min_rows_per_state: float,
) -> Categories:
    """Return the variable for `labels`, with its states in declared order or else sorted.

    A column with many states and fewer than `min_rows_per_state` rows for each is an identifier.
    Its values are pooled into one state.
    """
    states = list(group_spellings(labels, weights, known))
    if all(isinstance(state, float) and state.is_integer() for state in states):
        states = [int(state) for state in states]  # one missing value turns integers into floats
    if len(states) > _LARGE_STATE_COUNT:
        totals = labels.count_values(weights)
        if labels.declared and not totals.all():
            used_values = [
                value for value, total in zip(labels.values, totals, strict=True) if total
            ]
            states = list(group_spellings(replace(labels, values=used_values), None, known))
        n_rows = float(max(totals.sum(), (labels.codes >= 0).sum()))
        if _is_large_identifier(name, len(states), n_rows, min_rows_per_state):
            return Categories(name, (), pooled=True)
    return Categories(name, tuple(states if labels.declared else sort_naturally(states)))


def merge_variables(
    first: Variable, second: Variable, n_rows: float, *, is_class: bool
) -> tuple[Variable, Ints, Ints]:
    """Return the union of `first` and `second`, and for each a map from its codes to the new."""
    if isinstance(first, Continuous) or isinstance(second, Continuous):
        require(
            type(first) is type(second),
            f"Column {first.name!r} was empty at first, so its type was not known. Give it a "
            "float dtype if it is numeric, and start again.",
        )
        return first, np.zeros(1, np.int64), np.zeros(1, np.int64)
    missing_state = first.missing_state or second.missing_state
    if isinstance(first, Bins) or isinstance(second, Bins):
        # The later batch has the earlier one's cut points, unless the column was empty in one.
        latest = next(variable for variable in (second, first) if isinstance(variable, Bins))
        bins = replace(latest, missing_state=missing_state)
        return bins, bins.map_codes_from(first), bins.map_codes_from(second)
    first_codes = [first.vocabulary.find(value, respell=False) for value in second.values]
    renamed = [
        first.values[code] if 0 <= code < len(first.values) else value
        for value, code in zip(second.values, first_codes, strict=True)
    ]
    values = list(dict.fromkeys([*first.values, *renamed]))
    sort = sort_values if is_class else sort_naturally
    if is_class or all(list(batch.values) == sort(batch.values) for batch in (first, second)):
        values = sort(values)
    pooled = first.pooled or second.pooled
    if pooled or (not is_class and _is_large_identifier(first.name, len(values), n_rows, 0)):
        pooled, values = True, list(first.values) if first.pooled else []
    merged = Categories(first.name, tuple(values), pooled, missing_state)
    indices = {value: index for index, value in enumerate(values)}

    def recode(variable: Categories, names: Any) -> Ints:
        codes = [indices.get(value, len(values)) for value in names]
        codes += [len(values)] * variable.pooled + [len(merged.states) - 1] * variable.missing_state
        return np.array(codes or [0], np.int64)

    return merged, recode(first, first.values), recode(second, renamed)


def _is_large_identifier(
    name: Hashable, n_states: int, n_rows: float, min_rows_per_state: float
) -> bool:
    """Return whether to pool a column's states. Raise LimitError if a real column has too many."""
    if n_states <= limits.STATES:
        return n_states > _LARGE_STATE_COUNT and n_rows < min_rows_per_state * n_states
    if n_rows < max(min_rows_per_state, 5) * n_states:
        return True
    raise LimitError(
        f"Column {name!r} has {n_states:,} states; the limit is {limits.STATES:,}. Group them, "
        "for instance by their first characters, or drop the column."
    )
