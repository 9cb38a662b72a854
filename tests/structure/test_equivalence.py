import itertools

import networkx as nx
import numpy as np
import pytest

from bnclassify.core.graphs import arcs_to_parents
from bnclassify.structure.constraints import Constraints
from bnclassify.structure.equivalence import find_undecided_arcs


def find_colliders(arcs):
    skeleton = set(map(frozenset, arcs))
    pairs = itertools.permutations(arcs, 2)
    return {(a, b, c) for (a, b), (c, d) in pairs if b == d and frozenset((a, c)) not in skeleton}


def enumerate_equivalent_graphs(arcs, fixed=()):
    """Return the acyclic orientations of `arcs` that keep the colliders and the `fixed` arcs."""
    expected = find_colliders(arcs)
    orientations = itertools.product(*([a] if a in fixed else [a, a[::-1]] for a in arcs))
    return [
        list(other)
        for other in orientations
        if find_colliders(other) == expected and nx.is_directed_acyclic_graph(nx.DiGraph(other))
    ]


@pytest.mark.parametrize("known", [0, 0.2])
def test_an_arc_is_undecided_if_an_equivalent_graph_reverses_it(known):
    rng = np.random.default_rng(0)
    for _ in range(150):
        pairs = itertools.combinations(rng.permutation(5).tolist(), 2)
        arcs = [arc for arc in pairs if rng.random() < 0.65]
        fixed = [arc for arc in arcs if rng.random() < known]
        graphs = enumerate_equivalent_graphs(arcs, fixed)
        expected = {arc for other in graphs for arc in arcs if arc not in other}
        constraints = Constraints(range(5), fixed[::2], [arc[::-1] for arc in fixed[1::2]])
        assert find_undecided_arcs(arcs_to_parents(arcs, 5), constraints) == expected
