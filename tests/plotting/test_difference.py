"""`plot(against=...)` shows where two Markov equivalence classes differ."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG

import bnclassify as bn
from tests.structure.test_equivalence import enumerate_equivalent_graphs
from tests.structure.test_identification import fit_table
from tests.support import make_mixed_table


def get_differences(graph):
    names, links = graph.scene.names, graph.scene.links
    return {
        "".join(sorted(names[link.parent] + names[link.child])): link.kind
        for link in links
        if link.kind != "plain"
    }


def collect_directions(arcs):
    """Return the directions that each joined pair has among the equivalent graphs."""
    directions = {}
    for arc in itertools.chain(*enumerate_equivalent_graphs(arcs)):
        directions.setdefault("".join(sorted(arc)), set()).add(arc)
    return directions


def test_the_marked_pairs_are_those_whose_possible_directions_differ():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((30, 5)) < 0.5, columns=list("abcdy"))
    for _ in range(40):
        pairs = [pair for pair in itertools.combinations("abcdy", 2) if rng.random() < 0.5]
        first_arcs, second_arcs = (
            [tuple(sorted(pair, key=order.index)) for pair in pairs if rng.random() < 0.95]
            for order in (rng.permutation(list("abcdy")).tolist() for _ in range(2))
        )
        model = bn.BeliefNetwork(dag=first_arcs).fit(table[list("abcd")], table["y"])
        first, second = collect_directions(first_arcs), collect_directions(second_arcs)
        expected = {pair for pair in first | second if first.get(pair) != second.get(pair)}
        assert set(get_differences(model.plot(against=DAG(second_arcs)))) == expected


def test_the_choice_of_the_class_column_is_no_difference():
    first, second = (fit_table(bn.BeliefNetwork(), target) for target in "ya")
    assert set(first.dag_.edges()) != set(second.dag_.edges())
    for against in (second, second.dag_, second.network_, nx.DiGraph(second.dag_.edges())):
        graph = first.plot(against=against)
        assert get_differences(graph) == {}
        assert len(graph.scene.nodes) == 8
        assert "graphs are equivalent" in graph.to_dot()
        assert "reversed" not in graph.to_dot()


def test_the_root_of_a_tan_and_the_name_of_its_class_are_no_difference():
    X, y = make_mixed_table()
    other = bn.TAN(root="flag").fit(X, y.rename("species"))
    assert get_differences(bn.TAN(root="colour").fit(X, y).plot(against=other)) == {}


def test_each_kind_of_difference_is_marked():
    model = fit_table(bn.BeliefNetwork(dag=[("a", "y"), ("y", "b"), ("c", "d")]))
    graph = model.plot(against=DAG([("a", "y"), ("b", "y"), ("p", "z")]))
    expected = {"ay": "compelled", "by": "reversed", "cd": "only_first", "pz": "only_second"}
    assert get_differences(graph) == expected
    assert "equivalent" not in graph.to_svg()


def test_an_ensemble_shares_the_arcs_from_the_class():
    X, y = make_mixed_table()
    graph = bn.TAN().fit(X, y).plot(against=bn.AODE().fit(X, y))
    assert {link.kind for link in graph.scene.links} == {"plain", "only_second"}


def test_against_must_be_a_model_or_a_dag():
    model = fit_table(bn.NaiveBayes())
    with pytest.raises(TypeError, match="pgmpy DAG"):
        model.plot(against="a -> y")
    with pytest.raises(ValueError, match="cycle"):
        model.plot(against=nx.DiGraph([("a", "y"), ("y", "a")]))
