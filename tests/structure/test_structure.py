import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy import structure_score
from pgmpy.base import DAG
from sklearn.metrics import mutual_info_score

import bnclassify as bn
from bnclassify.core.families import Families
from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.reader import TrainingDataReader
from bnclassify.structure.arborescence import find_maximum_branching
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from tests.support import draw_rows, get_feature_arcs, make_random_network, mask_values


def generate_table(seed, n=1500, n_nodes=7):
    rows = draw_rows(make_random_network(seed, n_nodes), n, seed)
    return rows.drop(columns="v0"), rows["v0"]


def compute_conditional_information(X, y, a, b):
    return sum((y == c).mean() * mutual_info_score(X[a][y == c], X[b][y == c]) for c in set(y))


def to_undirected(arcs):
    return {frozenset(arc) for arc in arcs}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["loglik", "aic", "bic"])
def test_tan_is_the_maximum_spanning_forest(seed, criterion):
    X, y = generate_table(seed)
    penalty = {"loglik": 0, "aic": 1, "bic": np.log(len(X)) / 2}[criterion]
    graph = nx.Graph()
    for a, b in itertools.combinations(X, 2):
        size = y.nunique() * (X[a].nunique() - 1) * (X[b].nunique() - 1)
        if (gain := len(X) * compute_conditional_information(X, y, a, b) - penalty * size) > 0:
            graph.add_edge(a, b, weight=gain)
    model = bn.TAN(criterion=criterion, root="v3").fit(X, y)
    assert to_undirected(get_feature_arcs(model)) == to_undirected(
        nx.maximum_spanning_tree(graph).edges()
    )
    assert model.dag_.get_parents("v3") == ["v0"]
    assert max(degree for _, degree in model.dag_.in_degree()) <= 2


@pytest.mark.parametrize("seed", range(30))
def test_the_directed_forest_is_optimal(seed):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random((9, 9)) < 0.6, rng.normal(size=(9, 9)), -np.inf)
    np.fill_diagonal(weights, -np.inf)
    parents = find_maximum_branching(weights, rng.random(9), spanning=False)
    arcs = [(parent, child) for child, parent in enumerate(parents) if parent >= 0]
    best = nx.maximum_branching(nx.from_numpy_array(weights.clip(0), create_using=nx.DiGraph))
    assert nx.is_branching(nx.DiGraph(arcs))
    assert sum(weights[arc] for arc in arcs) == pytest.approx(best.size("weight"))


@pytest.mark.parametrize("seed", range(20))
def test_among_many_ties_the_tree_is_optimal_and_has_the_preferred_root(seed):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.integers(-2, 4, (25, 25)), 1).astype(float)
    weights, preference = weights + weights.T, rng.random(25)
    parents = find_maximum_branching(weights, preference, spanning=True)
    arcs = [(parent, child) for child, parent in enumerate(parents) if parent >= 0]
    best = nx.maximum_spanning_tree(nx.from_numpy_array(np.triu(weights + 3, 1)))
    assert nx.is_arborescence(nx.DiGraph(arcs))
    assert sum(weights[arc] + 3 for arc in arcs) == best.size("weight")
    assert np.flatnonzero(parents < 0).tolist() == [preference.argmax()]


def test_kdb_takes_the_most_informative_predecessors():
    X, y = generate_table(5)
    order = sorted(X, key=lambda name: -mutual_info_score(X[name], y))
    dag = bn.KDB(k=2).fit(X, y).dag_
    for index, child in enumerate(order):
        best = sorted(
            order[:index], key=lambda name: -compute_conditional_information(X, y, name, child)
        )[:2]
        assert set(dag.get_parents(child)) == {"v0", *best}


@pytest.mark.parametrize(
    "create_model", [bn.TAN, bn.KDB, bn.BeliefNetwork, lambda **a: bn.KDB(k="auto", **a)]
)
def test_constraints_are_obeyed(create_model):
    X, y = generate_table(2)
    unconstrained = sorted(get_feature_arcs(create_model().fit(X, y)))
    required = [
        next(
            arc
            for arc in itertools.permutations(X, 2)
            if not to_undirected([arc]) & to_undirected(unconstrained)
        )
    ]
    arcs = get_feature_arcs(create_model(required=required, forbidden=unconstrained[:2]).fit(X, y))
    assert set(required) <= arcs
    assert not arcs & set(unconstrained[:2])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bn.BeliefNetwork(dag=[("v1", "v2"), ("v2", "v1")]), "cycle: 'v1' -> 'v2', 'v2' -> 'v1'"),
        (bn.BeliefNetwork(dag=[("v1", "v9")]), "'v9'"),
        (bn.BeliefNetwork(dag=[("v1", "v2")], forbidden=[("v1", "v2")]), "forbidden: 'v1' -> 'v2'"),
        (bn.BeliefNetwork(augmented=True, required=[("v1", "v0")]), "cycle.*'v1' -> 'v0'"),
        (bn.BeliefNetwork(required=[("v1", "v2")], max_parents=0), "required: 'v1' -> 'v2'"),
        (bn.BeliefNetwork(dag=[("v1", "v0")], class_prior="uniform"), "'v1' -> 'v0'"),
        (bn.TAN(required=[("v1", "v3"), ("v2", "v3")]), "'v1' -> 'v3', 'v2' -> 'v3'"),
        (bn.TAN(required=[("v1", "v3")], root="v3"), "'v1' -> 'v3'"),
        (bn.TAN(forbidden=[("v0", "v3")]), "'v0' -> 'v3'"),
        (bn.TAN(root="v0"), "not the class"),
        (bn.KDB(required=("v1", "v2")), "pairs"),
    ],
)
def test_contradictions_name_their_arcs(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*generate_table(0, 50))


@pytest.mark.parametrize("graph", [list, nx.DiGraph, DAG])
def test_a_given_dag_is_kept(graph):
    arcs = [("v1", "v0"), ("v0", "v2"), ("v3", "v2")]
    model = bn.BeliefNetwork(dag=graph(arcs)).fit(*generate_table(0))
    assert set(model.dag_.edges()) == set(arcs)
    assert model.markov_blanket_ == ["v1", "v2", "v3"]


@pytest.mark.parametrize("criterion", ["bic", "aic", "bdeu", "k2"])
def test_search_ends_at_a_local_optimum_of_pgmpys_score(criterion):
    X, y = generate_table(3, 800, 5)
    rows = X.assign(v0=y)
    scorer = {
        "bic": structure_score.BIC(rows),
        "aic": structure_score.AIC(rows),
        "bdeu": structure_score.BDeu(rows, equivalent_sample_size=1),
        "k2": structure_score.K2(rows),
    }[criterion]

    def score_graph(arcs):
        return sum(scorer.local_score(v, tuple(sorted(a for a, b in arcs if b == v))) for v in rows)

    arcs_by_search = {
        search: set(bn.BeliefNetwork(criterion=criterion, search=search).fit(X, y).dag_.edges())
        for search in ("hill_climb", "tabu")
    }
    for arcs in arcs_by_search.values():
        for arc in itertools.permutations(rows, 2):
            changed = (arcs - {arc[::-1]}) ^ {arc}
            if nx.is_directed_acyclic_graph(nx.DiGraph(list(changed))):
                assert score_graph(changed) <= score_graph(arcs) + 1e-6


def test_augmented_and_max_parents():
    X, y = generate_table(4)
    dag = bn.BeliefNetwork(augmented=True, max_parents=2, criterion="aic").fit(X, y).dag_
    assert set(dag.successors("v0")) == set(X)
    assert max(degree for _, degree in dag.in_degree()) == 2


def test_a_parent_gains_nothing_by_hiding_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 3, (3000, 4)), columns=list("abcd"))
    X["a"] = mask_values(X[["a"]], 0.9)
    assert not bn.BeliefNetwork().fit(X, rng.integers(0, 2, 3000)).dag_.edges()


def test_parity_needs_dependence():
    X = np.array(list(itertools.product([0, 1], repeat=3)) * 10)
    y = X.sum(axis=1) % 2
    assert_allclose(bn.NaiveBayes().fit(X, y).predict_proba(X), 0.5)
    assert bn.KDB(k=2).fit(X, y).score(X, y) == bn.FullBayes().fit(X, y).score(X, y) == 1
    assert bn.KDB(k="auto").fit(X, y).k_ == 2


def test_the_full_joint_is_the_empirical_one_or_is_refused():
    X, y = generate_table(1, 400, 5)
    model = bn.FullBayes(parameters="mle").fit(X, y)
    probabilities = X.assign(y=y).groupby([*X, "y"])["y"].transform("size") / len(X)
    assert model.log_likelihood(X, y) == pytest.approx(np.log(probabilities).sum())
    with pytest.raises(bn.LimitError, match="KDB"):
        model.fit(*bn.datasets.load_credit())


def compute_refitted_loss(model, X, y):
    total = 0
    for row in range(len(X)):
        probabilities = model.fit(X.drop(index=row), y.drop(index=row)).predict_proba(
            X.iloc[[row]]
        )[0]
        total += ((probabilities - (model.classes_ == y[row])) ** 2).sum()
    return total


def test_subtracting_a_row_equals_refitting_without_it():
    X, y = generate_table(6, 60, 4)
    X = X.astype("category")
    schema, rows = TrainingDataReader().read(X, y)
    families = [
        (f, 3) if f == super_parent else (f, 3, super_parent)
        for super_parent in range(3)
        for f in range(3)
    ]
    losses = LeaveOneOut(
        TrainingData(schema, RowCounts(rows.codes, schema.sizes), rows), 1.0
    ).compute_losses(
        StructureChanges.from_additions(Families.from_members(families, schema.sizes), 3)
    )
    expected = [
        compute_refitted_loss(bn.SPODE(super_parent=name, parameters="bayes"), X, y) for name in X
    ]
    assert_allclose(losses, expected)
    assert bn.SPODE(parameters="bayes").fit(X, y).super_parent_ == X.columns[np.argmin(expected)]


@pytest.mark.parametrize("search", ["arcs", "forward", "backward"])
def test_semi_naive_finds_the_pair_that_matters(search):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1000, 5)) < [0.3, 0.4, 0.5, 0.5, 0.5], columns=list("abcde"))
    y = X["a"] ^ X["b"]
    model = bn.SemiNaiveBayes(search=search).fit(X, y.to_numpy())
    assert to_undirected(get_feature_arcs(model)) == {frozenset("ab")}
    assert model.score(X, y) == 1
    if search == "forward":
        assert model.markov_blanket_ == ["a", "b"]
