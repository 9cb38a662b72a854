import itertools

import pytest
from sklearn.base import clone

import bnclassify as bn
from tests.support import draw_rows, make_random_network

TIERS = [["v5", "v1"], ("v4", "v3"), {"v6", "v2"}]


def generate_table():
    X = draw_rows(make_random_network(2, 7, 0.8), 3000)
    return X, X.pop("v0")


@pytest.mark.parametrize(
    "model",
    [
        bn.TAN(),
        bn.KDB(),
        bn.TAN(parameters="conditional"),
        *(bn.BeliefNetwork(search=search) for search in ("order", "tabu", "hill_climb")),
    ],
    ids=repr,
)
def test_tiers_forbid_every_backward_arc(model, tmp_path):
    pairs = itertools.combinations(TIERS, 2)
    backward = [arc for early, late in pairs for arc in itertools.product(late, early)]
    unconstrained, forbidden, tiered = (
        clone(model).set_params(**constraints).fit(*generate_table())
        for constraints in ({}, {"forbidden": backward}, {"tiers": TIERS})
    )
    assert set(unconstrained.dag_.edges()) & set(backward)
    assert not set(tiered.dag_.edges()) & set(backward)
    assert set(tiered.dag_.edges()) == set(forbidden.dag_.edges())
    tiered.save(tmp_path / "model.bnc")
    assert (
        bn.load(tmp_path / "model.bnc").fit(*generate_table()).dag_.edges() == tiered.dag_.edges()
    )


def test_the_class_may_come_last():
    X, y = generate_table()
    dag = bn.BeliefNetwork(tiers=[X.columns, ["v0"]]).fit(X, y).dag_
    assert dag.in_degree("v0") > 0 == dag.out_degree("v0")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bn.TAN(tiers=["v1", "v2"]), "list of lists.*'v1'"),
        (bn.TAN(tiers={0: ["v1"], 1: ["v2"]}), "list of lists"),
        (bn.KDB(tiers=[["v1"], ["v9"]]), "in tiers: 'v9'"),
        (bn.KDB(tiers=[["v1"], ["v2", "v1"]]), "'v1' is in two tiers"),
        (bn.TAN(tiers=[["v1"], ["v0"]]), "earlier one: 'v0' -> 'v1'"),
        (bn.BeliefNetwork(tiers=TIERS, required=[("v4", "v1")]), "earlier one: 'v4' -> 'v1'"),
        (bn.BeliefNetwork(tiers=TIERS, dag=[("v4", "v1")]), "earlier one: 'v4' -> 'v1'"),
    ],
)
def test_bad_tiers_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*generate_table())
