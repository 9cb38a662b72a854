"""An intervention is answered exactly where all the equivalent graphs give one answer."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn
from bnclassify.core.graphs import arcs_to_parents
from bnclassify.structure.identification import find_ambiguous_arcs
from tests.structure.test_equivalence import enumerate_equivalent_graphs


def marginalize(table, axes):
    return table.sum(tuple(set(range(table.ndim)) - set(axes)), keepdims=True)


def compute_truncated_product(joint, arcs, treatments=()):
    """Return the product of the CPTs that a joint table has under a graph, but the treatments'."""
    product = np.ones(joint.shape)
    for child, parents in enumerate(arcs_to_parents(arcs, joint.ndim)):
        if child not in treatments:
            product *= marginalize(joint, [child, *parents]) / marginalize(joint, parents)
    return product


def check_random_queries(rng, variable_count, density, fixed_probability):
    """Compare with the numeric answers of every equivalent graph; return which were ambiguous."""
    pairs = itertools.combinations(rng.permutation(variable_count).tolist(), 2)
    arcs = [arc for arc in pairs if rng.random() < density]
    fixed = [arc for arc in arcs if rng.random() < fixed_probability]
    graphs = enumerate_equivalent_graphs(arcs, fixed)
    undecided = {arc for other in graphs for arc in arcs if arc not in other}
    joint = compute_truncated_product(rng.gamma(0.3, size=[2] * variable_count) ** 2 + 1e-3, arcs)
    outcomes_by_query = []
    for _ in range(20):
        roles = rng.permutation([0, 1, *rng.choice(4, variable_count - 2, p=[0.1, 0.2, 0.3, 0.4])])
        outcomes, treatments, observed = (np.flatnonzero(roles == n).tolist() for n in range(3))
        answers = []
        for graph in graphs:
            product = compute_truncated_product(joint, graph, treatments)
            given = treatments + observed
            answers.append(marginalize(product, given + outcomes) / marginalize(product, given))
        parents = arcs_to_parents(arcs, variable_count)
        actual = find_ambiguous_arcs(parents, undecided, outcomes, treatments, observed)
        assert bool(actual) == (np.ptp(answers, axis=0).max() > 1e-13), (arcs, fixed, roles)
        assert set(actual) <= undecided
        outcomes_by_query.append(bool(actual))
    return outcomes_by_query


@pytest.mark.parametrize("fixed_probability", [0, 0.25])
def test_a_query_is_ambiguous_if_and_only_if_equivalent_graphs_disagree(fixed_probability):
    rng = np.random.default_rng(0)
    ambiguous = [check_random_queries(rng, 5, 0.6, fixed_probability) for _ in range(100)]
    assert 0.1 < np.mean(ambiguous) < 0.9


def generate_table():
    """Return rows of a - y - b, of a separate pair c - d, and of the collider p -> e <- q."""
    rng, row_count = np.random.default_rng(0), 3000
    y, c, p, q = rng.random((4, row_count)) < 0.5
    a, b, d, e = np.array([y, y, c, p | q]) ^ (rng.random((4, row_count)) < 0.15)
    columns = {"a": a, "y": y, "b": b, "c": c, "d": d, "p": p, "q": q, "e": e}
    return pd.DataFrame(columns).astype(int)


def fit_table(model, target="y"):
    table = generate_table()
    return clone(model).fit(table.drop(columns=target), table[target])


@pytest.mark.parametrize("target", ["y", "a"])
@pytest.mark.parametrize(
    ("variable", "arguments", "ambiguous_arc"),
    [
        ("y", {"do": {"a": 1}}, "ay"),
        (["c", "b"], {"do": {"a": 1}}, "ay"),
        ("d", {"do": {"a": 1, "c": 1}}, "cd"),
        ("b", {"do": {"a": 1}, "likelihoods": {"y": {0: 1, 1: 3}}}, "ay"),
        ("b", {"do": {"a": 1}, "likelihoods": {"y": {0: 0, 1: 3}}}, None),
        ("b", {"do": {"a": 1}, "evidence": {"y": 1}}, None),
        ("d", {"do": {"a": 1}}, None),
        ("a", {"do": {"a": 1}}, None),
        ("e", {"do": {"p": 1}}, None),
        ("p", {"do": {"e": 1}}, None),
    ],
)
def test_query_follows_the_refitted_equivalent_graphs(target, variable, arguments, ambiguous_arc):
    model = fit_table(bn.BeliefNetwork(parameters="mle"), target)
    answers = [
        fit_table(bn.BeliefNetwork(dag=arcs, parameters="mle"), target).query(variable, **arguments)
        for arcs in enumerate_equivalent_graphs(list(model.dag_.edges()))
    ]
    if ambiguous_arc:
        assert np.ptp(answers, axis=0).max() > 0.05
        pattern = f"arc '[{ambiguous_arc}]' - '[{ambiguous_arc}]'.*tiers=.*required="
        with pytest.raises(ValueError, match=pattern):
            model.query(variable, **arguments)
    else:
        assert_allclose(answers, [model.query(variable, **arguments)] * len(answers))


@pytest.mark.parametrize(
    "model",
    [
        bn.BeliefNetwork(tiers=[["a"], ["y"]]),
        bn.BeliefNetwork(required=[("a", "y")]),
        bn.BeliefNetwork(forbidden=[("y", "a")]),
    ],
    ids=repr,
)
def test_a_constraint_decides_its_arc_and_those_that_follow(model, tmp_path):
    fit_table(model).save(tmp_path / "model.bnc")
    loaded, table = bn.load(tmp_path / "model.bnc"), generate_table()
    expected = table["b"][table["y"] == 1].mean()
    assert loaded.query("b", do={"y": 1})[1] == pytest.approx(expected, abs=0.01)
    assert_allclose(loaded.query("a", do={"y": 1}), loaded.query("a"))
    with pytest.raises(bn.NotDefinedError, match=r"'[cd]' - '[cd]'"):
        loaded.query("d", do={"c": 1})


@pytest.mark.parametrize("model", [bn.TAN(), bn.KDB(), bn.BeliefNetwork(augmented=True)], ids=repr)
def test_the_class_is_a_cause_where_the_model_is_defined_so(model):
    fitted = fit_table(model)
    assert_allclose(fitted.query("y", do={"a": 1}), fitted.query("y"))


@pytest.mark.parametrize("arguments", [{"bins": None}, {"parameters": "conditional"}], ids=str)
def test_unbinned_and_conditional_fits_are_checked_too(arguments, tmp_path):
    rng = np.random.default_rng(0)
    dose = rng.normal(size=1500)
    X = pd.DataFrame({"dose": dose, "level": dose + rng.normal(size=1500)})
    y = pd.Series(dose + rng.normal(size=1500) > 0, name="y")
    bn.BeliefNetwork(**arguments).fit(X, y).save(tmp_path / "model.bnc")
    loaded = bn.load(tmp_path / "model.bnc")
    for variable in ("y", "level"):
        with pytest.raises(ValueError, match=r"'dose' - '|' - 'dose'"):
            loaded.query(variable, do={"dose": 1.0})
    ordered = bn.BeliefNetwork(tiers=[["y"], ["dose"], ["level"]], **arguments).fit(X, y)
    assert_allclose(ordered.query("y", do={"dose": 1.0}), ordered.query("y"))


def test_a_consensus_gives_no_discrete_child_to_an_unbinned_number():
    rng = np.random.default_rng(0)
    group, y = rng.random((2, 500)) < 0.5
    X = pd.DataFrame({"size": 2 * group + rng.normal(size=500), "group": group})
    model = bn.BeliefNetwork(bins=None)
    result = bn.arc_confidence(model, X, y, n_resamples=5)
    assert result.table.loc[("group", "size"), "direction"] == 0.5
    assert list(result.consensus().edges()) == [("group", "size")]
