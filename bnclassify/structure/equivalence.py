"""The Markov equivalence class of a graph: which arc directions the data can decide."""

from itertools import combinations

import numpy as np

from bnclassify.core.graphs import Arc, Parents, parents_to_arcs
from bnclassify.structure.constraints import Constraints


def find_reversible_arcs(parents: Parents) -> set[Arc]:
    """Return the undirected edges of a graph's CPDAG: its undecided arcs under no constraints."""
    return find_undecided_arcs(parents, Constraints(range(len(parents)), [], []))


def find_undecided_arcs(parents: Parents, constraints: Constraints) -> set[Arc]:
    """Return the arcs that point the other way in some graph with the same independences.

    Only graphs that satisfy `constraints` count, so those decide directions that may imply others.

    References
    ----------
    Meek (1995), Causal inference and causal explanation with background knowledge.
    """
    required, allowed = constraints.build_arc_masks(np.ones(len(parents) - 1, bool))
    neighbors = [set(group) for group in parents]
    for parent, child in parents_to_arcs(parents):
        neighbors[parent].add(child)
    # The parents of each variable whose arcs are decided: by a constraint or a collider.
    decided_parents = [
        {
            p
            for p in group
            if required[p, child] or not allowed[child, p] or {*group} - neighbors[p] - {p}
        }
        for child, group in enumerate(parents)
    ]

    def is_compelled(tail: int, head: int) -> bool:
        """Return whether reversing the arc would force a new collider or a cycle (Meek's rules)."""
        intermediates = decided_parents[head] & neighbors[tail]
        nonadjacent_pairs = (
            pair for pair in combinations(intermediates, 2) if pair[0] not in neighbors[pair[1]]
        )
        return (
            bool(decided_parents[tail] - neighbors[head])
            or any(tail in decided_parents[other] for other in intermediates)
            or any(not decided_parents[tail].issuperset(pair) for pair in nonadjacent_pairs)
            or any(
                (decided_parents[other] & neighbors[tail]) - neighbors[head]
                for other in intermediates
            )
        )

    undecided = {
        (p, child) for p, child in parents_to_arcs(parents) if p not in decided_parents[child]
    }
    while decided := {arc for arc in undecided if is_compelled(*arc)}:
        undecided -= decided
        for parent, child in decided:
            decided_parents[child].add(parent)
    return undecided
