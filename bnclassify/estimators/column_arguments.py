"""Arguments that name columns, under a feature selector that fits ever fewer of them."""

from collections.abc import Hashable, Mapping, Set
from typing import Any

_BY_COLUMN = "bins", "special_values", "monotone", "prior_mean", "prior_variance"
_ARCS = "required", "forbidden"


def drop_columns(arguments: Mapping[str, Any], dropped: Set[Hashable]) -> dict[str, Any]:
    """Return the `arguments` that name columns, without their entries for the `dropped` ones."""

    def is_kept(name: Any) -> bool:
        return not (isinstance(name, str) and name in dropped)

    changed: dict[str, Any] = {}
    for argument, value in arguments.items():
        if argument in _BY_COLUMN and isinstance(value, Mapping):
            changed[argument] = {name: own for name, own in value.items() if is_kept(name)}
        elif not isinstance(value, list | tuple):
            continue
        elif argument == "categorical_features":
            changed[argument] = list(filter(is_kept, value))
        elif argument in _ARCS:
            changed[argument] = [arc for arc in value if all(map(is_kept, arc))]
        elif argument == "tiers":
            changed[argument] = [list(filter(is_kept, tier)) for tier in value]
    return changed
