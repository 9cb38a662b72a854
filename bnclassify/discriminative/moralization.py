"""The arcs that a graph needs, if its tables are to hold a conditional fit exactly.

Normalising the table of a child of the class leaves a function of all its parents. That changes
the posterior unless another table can take it in, so those parents must be *moralized*: made
pairwise adjacent.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bnclassify.core.graphs import Parents
from bnclassify.data.schema import Schema
from bnclassify.structure.constraints import Constraints, get_feature_index
from bnclassify.utils.arrays import Flags
from bnclassify.utils.errors import require


class MoralizationError(ValueError):
    """Two parents need an arc that is not allowed. `args` is the child and those parents."""


@dataclass(frozen=True, eq=False)
class ArcPolicy:
    """Which ``[parent, child]`` arcs may be added, and how many parents a variable may have."""

    constraints: Constraints
    allowed: Flags
    max_parents: float

    @classmethod
    def from_constraints(cls, constraints: Constraints) -> ArcPolicy:
        """Return the policy of the user's `constraints`."""
        _, allowed = constraints.build_arc_masks(np.ones(len(constraints.names) - 1, bool))
        max_parents = constraints.max_parents
        return cls(constraints, allowed, np.inf if max_parents is None else max_parents)

    def set_root(self, name: Hashable, schema: Schema) -> ArcPolicy:
        """Return a policy that forbids arcs from features into the feature `name`, if given."""
        if name is None:
            return self
        root, allowed = get_feature_index(schema, name, "root"), self.allowed.copy()
        incoming = [arc for arc in self.constraints.required if arc[1] == root]
        arcs = self.constraints.format_arcs(
            arc for arc in incoming if arc[0] < len(schema.features)
        )
        require(not arcs, f"The root cannot have a feature as parent, but {arcs} is required.")
        allowed[:-1, root] = False
        return replace(self, allowed=allowed)

    def moralize_graph(self, parents: Parents) -> Parents:
        """Return `parents` with its moralizing arcs; raise ValueError if one is not allowed."""
        try:
            return self.moralize_families(parents, range(len(parents)))
        except MoralizationError as error:
            child, first, second = (self.constraints.names[v] for v in error.args)
            raise ValueError(
                f"With parameters='conditional', the parents of {child!r} need an arc between "
                f"them, {first!r} -> {second!r} or the reverse; without one no tables give the "
                "fitted posteriors. But each is forbidden, makes a cycle or gives a variable too "
                f"many parents. Allow one, or give {child!r} fewer parents."
            ) from None

    def can_add_arc(self, parents: Parents, parent: int, child: int) -> bool:
        """Return whether `parent` -> `child` is allowed, is new and creates no cycle."""
        is_allowed = self.allowed[parent, child] and len(parents[child]) < self.max_parents
        return bool(
            is_allowed
            and not are_adjacent(parents, parent, child)
            and not _is_ancestor(parents, child, parent)
        )

    def moralize_families(self, parents: Parents, changed: Iterable[int]) -> Parents:
        """Return `parents` with the families of `changed` moralized, and those affected too."""
        parents, pending, target = list(parents), list(changed), len(parents) - 1
        while pending:
            child = pending.pop()
            for pair in combinations(parents[child], 2) if target in parents[child] else ():
                if are_adjacent(parents, *pair):
                    continue
                options = [arc for arc in (pair, pair[::-1]) if self.can_add_arc(parents, *arc)]
                if not options:
                    raise MoralizationError(child, *pair)
                parent, head = min(
                    options, key=lambda arc: (arc[1] == target, len(parents[arc[1]]))
                )
                parents[head] = [*parents[head], parent]
                pending.append(head)
        return parents


def are_adjacent(parents: Parents, first: int, second: int) -> bool:
    """Return whether there is an arc between `first` and `second` in either direction."""
    return first in parents[second] or second in parents[first]


def _is_ancestor(parents: Parents, ancestor: int, variable: int) -> bool:
    visited, frontier = set[int](), {variable}
    while frontier and ancestor not in frontier:
        visited |= frontier
        frontier = {parent for child in frontier for parent in parents[child]} - visited
    return bool(frontier)
