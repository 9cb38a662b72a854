"""Required and forbidden arcs, given individually or as tiers."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import networkx as nx
import numpy as np
from pandas.api.types import is_list_like

from bnclassify.core.graphs import Arc, arcs_to_parents
from bnclassify.data.schema import Schema
from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.errors import check_integer, require


def read_arcs(graph: Any, schema: Schema, argument: str) -> list[Arc]:
    """Return the arcs of a pgmpy or networkx `graph`, or of pairs of names, as index pairs."""
    role = f"variable in {argument}:"
    if isinstance(graph, nx.Graph):
        require(graph.is_directed(), f"{argument} must be a directed graph.")
        for node in graph:
            schema.get_position(node, role)
        graph = graph.edges()
    arcs = []
    for arc in () if graph is None else graph:
        is_pair = isinstance(arc, tuple | list | np.ndarray) and len(arc) == 2
        require(is_pair, f"{argument} must list (parent, child) pairs; got {arc!r}.")
        arcs.append((schema.get_position(arc[0], role), schema.get_position(arc[1], role)))
    return list(dict.fromkeys(arcs))


def read_tiers(tiers: Any, schema: Schema) -> dict[int, int]:
    """Return the tier of each variable index, from `tiers`: lists of names, earliest first."""
    message = "tiers must be a list of lists of names, such as [['age', 'sex'], ['income']]; got"
    is_ordered = is_list_like(tiers, allow_sets=False) and not isinstance(tiers, Mapping | Iterator)
    require(tiers is None or is_ordered, f"{message} {tiers!r}.")
    tier_by_variable: dict[int, int] = {}
    for tier, names in enumerate(() if tiers is None else tiers):
        require(
            is_list_like(names) and not isinstance(names, Iterator), f"{message} {names!r} in it."
        )
        for name in names:
            first_tier = tier_by_variable.setdefault(
                schema.get_position(name, "variable in tiers:"), tier
            )
            require(first_tier == tier, f"{name!r} is in two tiers. Keep it in one, or in none.")
    return tier_by_variable


@dataclass(frozen=True)
class Constraints:
    """Required and forbidden arcs, by variable index. Construction checks their consistency.

    No arc may run from a later tier to an earlier one. A variable with no tier is free.
    """

    names: Sequence[Hashable]
    required: list[Arc]
    forbidden: list[Arc]
    max_parents: int | None = None
    tiers: Mapping[int, int] = field(default_factory=dict)
    continuous: Sequence[int] = ()

    def __post_init__(self) -> None:
        conflicts = sorted(set(self.required) & set(self.forbidden))
        require(
            not conflicts,
            f"These arcs are both required and forbidden: {self.format_arcs(conflicts)}.",
        )
        continuous = set(self.continuous)
        invalid = [
            arc for arc in self.required if arc[0] in continuous and arc[1] not in continuous
        ]
        require(
            not invalid,
            "An unbinned number cannot be a parent of a discrete variable: "
            f"{self.format_arcs(invalid)}. Reverse these arcs, or give their parents bins.",
        )
        tier = self.tiers.get
        backward = [arc for arc in self.required if tier(arc[0], -1) > tier(arc[1], np.inf)]
        require(
            not backward,
            f"The model must have these arcs, but they run from a later tier to an earlier one: "
            f"{self.format_arcs(backward)}. Move their parents up, or leave them out of tiers.",
        )
        heads = {child for _, child in self.required}
        has_path = any(parent in heads for parent, _ in self.required)
        if has_path and not nx.is_directed_acyclic_graph(graph := nx.DiGraph(self.required)):
            cycle = self.format_arcs(nx.find_cycle(graph))
            raise ValueError(f"These arcs form a cycle: {cycle}. Remove or reverse one.")
        if self.max_parents is not None:
            check_integer("max_parents", self.max_parents, 0)
            for child, group in enumerate(arcs_to_parents(self.required, len(self.names))):
                if len(group) > self.max_parents:
                    raise ValueError(
                        f"{self.names[child]!r} may have {self.max_parents} parents, but these "
                        f"arcs are required: {self.format_arcs((p, child) for p in group)}."
                    )

    def format_arcs(self, arcs: Iterable[Arc]) -> str:
        """Return `arcs` as text, with the variables' names."""
        return ", ".join(
            f"{self.names[parent]!r} -> {self.names[child]!r}" for parent, child in arcs
        )

    def build_arc_masks(self, usable: Flags) -> tuple[Flags, Flags]:
        """Return ``[parent, child]`` masks of required and allowed arcs, given `usable` parents."""
        required = np.zeros((len(self.names),) * 2, bool)
        allowed = np.append(usable, True)[:, None] & ~np.eye(len(self.names), dtype=bool)
        if self.continuous:
            is_continuous = np.isin(np.arange(len(self.names)), self.continuous)
            allowed[np.ix_(is_continuous, ~is_continuous)] = False
        if self.tiers:
            tiers = np.array([self.tiers.get(index, np.nan) for index in range(len(self.names))])
            allowed &= ~(tiers[:, None] > tiers)
        for arc in self.forbidden:
            allowed[arc] = False
        for arc in self.required:
            required[arc] = True
        return required, allowed | required


class ConstraintContext(Protocol):
    """The training data or fitted model against which `ArcRules` are resolved."""

    @property
    def schema(self) -> Schema:
        """The variables."""

    @property
    def class_prior(self) -> Floats | None:
        """The class probabilities, if they are given."""


@dataclass(frozen=True)
class ArcRules:
    """The `required`, `forbidden` and `tiers` arguments of an estimator, by variable name."""

    required: Any = None
    forbidden: Any = None
    tiers: Any = None

    def resolve_constraints(
        self, data: ConstraintContext, max_parents: int | None = None, *, augmented: bool = False
    ) -> Constraints:
        """Return the constraints by index. If `augmented`, arcs from the class are required."""
        schema, target = data.schema, len(data.schema.features)
        required = [(target, child) for child in range(target)] if augmented else []
        required = list(dict.fromkeys(required + read_arcs(self.required, schema, "required")))
        forbidden = read_arcs(self.forbidden, schema, "forbidden")
        if data.class_prior is not None and not augmented:
            check_class_is_root(required, schema)
            forbidden += [(feature, target) for feature in range(target)]
        return Constraints(
            schema.names,
            required,
            forbidden,
            max_parents,
            read_tiers(self.tiers, schema),
            schema.continuous,
        )


def check_class_is_root(arcs: Iterable[Arc], schema: Schema) -> None:
    """Raise a ValueError if any of `arcs` enters the class, which `class_prior` rules out."""
    class_parents = [
        schema.names[parent] for parent, child in arcs if child == len(schema.features)
    ]
    require(
        not class_parents,
        "class_prior replaces the table of the class, so the class cannot have parents: "
        f"{', '.join(f'{name!r} -> {schema.target.name!r}' for name in class_parents)}. "
        "Remove those arcs, or use sample_weight instead.",
    )


def get_feature_index(schema: Schema, name: Hashable, argument: str) -> int:
    """Return the index of the feature `name`. Errors refer to the parameter `argument`."""
    position = schema.get_position(name, argument)
    require(
        position < len(schema.features), f"{argument} must be a feature, not the class {name!r}."
    )
    return position
