"""The decomposition of the log odds, and the scorecard built from it."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.base import clone

import bnclassify as bn
from bnclassify.analysis.effects import compute_effects, decompose_log_odds
from bnclassify.analysis.purification import purify_tables
from bnclassify.utils import limits
from tests.support import NETWORKS, compute_joint_table, make_mixed_table, make_random_network


def predict_from_effects(model, X):
    effects, codes = decompose_log_odds(model._model), model._encode(X).codes
    scores = np.tile(effects.intercept[:, None], len(X))
    for term in effects.terms:
        scores = scores + term.scores[(slice(None), *codes[list(term.features)])]
    scores = np.exp(scores - scores.max(axis=0))
    return (scores / scores.sum(axis=0)).T


def sum_scorecard_points(card, model, X):
    """Add up each row's points as a reader of the card would."""
    points = {(row.feature, row.state): row.points for row in card.itertuples()}
    states = {}
    for name in X:
        column = X[name]
        if name in model.bin_edges_:
            codes = np.searchsorted(model.bin_edges_[name], column.astype(float), "right")
            column = pd.Series([model.states_[name][code] for code in codes], X.index)
        states[name] = column.astype(object).where(X[name].notna(), "(empty)")
    totals = np.full(len(X), points["(base)", ""])
    for feature in card["feature"][1:].unique():
        if isinstance(feature, tuple):
            keys = zip(*(states[name] for name in feature), strict=True)
            totals += [points.get((feature, key), 0) for key in keys]
        else:
            totals += [points[feature, state] for state in states[feature]]
    return totals


def make_binary_table(gaps):
    X, y = make_mixed_table(gaps=gaps)
    return X, y.where(y == "ant", "other")


def build_network_with_non_predictive_arc():
    """Return a network whose arc a -> b leaves the log odds additive, and the two effects."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=3), rng.normal(size=4)
    joint = rng.random((3, 4)) * np.exp(np.arange(2)[:, None, None] * (first[:, None] + second))
    joint /= joint.sum()
    pair, states = joint.sum(axis=2), {"y": [0, 1], "a": list("pqr"), "b": list("stuv")}
    network = DiscreteBayesianNetwork([("y", "a"), ("y", "b"), ("a", "b")])
    given = (joint / pair[..., None]).reshape(6, 4).T
    network.add_cpds(
        TabularCPD("y", 2, pair.sum(axis=1)[:, None], state_names={"y": [0, 1]}),
        TabularCPD("a", 3, pair.T / pair.sum(axis=1), ["y"], [2], states),
        TabularCPD("b", 4, given, ["y", "a"], [2, 3], states),
    )
    return bn.BeliefNetwork.from_pgmpy(network, "y"), first, second


@pytest.mark.parametrize("model", NETWORKS, ids=repr)
def test_effects_add_up_to_the_posterior(model):
    model, (X, _) = clone(model).fit(*make_mixed_table()), make_mixed_table(1, gaps=0)
    assert predict_from_effects(model, X) == pytest.approx(model.predict_proba(X), abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_effects_add_up_when_the_class_has_parents(seed):
    network = make_random_network(seed, density=0.7)
    target = max(network, key=network.in_degree)
    model, X = bn.BeliefNetwork.from_pgmpy(network, target), compute_joint_table(network)[0]
    X = X.drop(columns=target)
    assert predict_from_effects(model, X) == pytest.approx(model.predict_proba(X), abs=1e-9)


def test_a_zero_probability_rules_a_class_out():
    X, y = make_mixed_table(n=80, gaps=0)
    model = bn.KDB(parameters="mle").fit(X, y)
    assert (model.predict_proba(X) == 0).any()
    assert predict_from_effects(model, X) == pytest.approx(model.predict_proba(X), abs=1e-9)


def test_interactions_are_pure_and_main_effects_centred_under_the_weighted_rows():
    X, y = make_mixed_table(n=2000, gaps=0)
    weights = np.where(X["colour"] == "red", 4.0, 1.0)
    model = bn.KDB().fit(X, y, sample_weight=weights)
    codes, terms = model._encode(X).codes, decompose_log_odds(model._model).terms
    assert {len(term.features) for term in terms} == {1, 2, 3}
    for term in terms:
        probabilities = np.zeros(term.scores.shape[1:])
        np.add.at(probabilities, tuple(codes[list(term.features)]), weights / weights.sum())
        assert term.state_probabilities == pytest.approx(probabilities)
        axes = range(probabilities.ndim)
        independent = np.prod(
            np.broadcast_arrays(
                *(probabilities.sum(tuple({*axes} - {a}), keepdims=True) for a in axes)
            ),
            0,
        )
        for axis in axes:
            weighted = term.scores * (0.99 * probabilities + 0.01 * independent)
            assert weighted.sum(axis + 1) == pytest.approx(0, abs=1e-6)


def test_a_non_predictive_arc_has_no_effect():
    model, *expected = build_network_with_non_predictive_arc()
    terms = decompose_log_odds(model._model).terms
    assert [term.features for term in terms] == [(0,), (1,)]
    for term, effect in zip(terms, expected, strict=True):
        probabilities = model.query(term.variables[0].name).to_numpy()
        assert term.class_effects[0] == pytest.approx(effect - effect @ probabilities)


@pytest.mark.parametrize(
    "model", [bn.TAN(), bn.AODE(), bn.GaussianBayes(), bn.AutoBayes()], ids=repr
)
def test_marginal_effects_equal_queries_given_one_feature(model):
    model = clone(model).fit(*make_binary_table(0.1))
    effects = compute_effects(model._model, None, "marginal" if type(model) is bn.TAN else "auto")
    assert effects.intercept is None
    for term in effects.terms:
        (variable,) = term.variables
        posteriors = [model.query("kind", {variable.name: state}) for state in variable.states]
        odds = np.diff(np.log(posteriors), axis=1)[:, 0]
        assert np.ptp(term.class_effects[0] - odds) < 1e-5 < np.ptp(odds)


def test_a_network_over_the_limit_has_marginal_effects_and_no_scorecard(monkeypatch):
    model = bn.FullBayes().fit(*make_binary_table(0))
    monkeypatch.setattr(limits, "EFFECT_CELLS", 1000)
    assert compute_effects(model._model).intercept is None
    with pytest.raises(bn.LimitError, match="fewer parents"):
        model.scorecard()


@pytest.mark.parametrize(
    ("model", "gaps"),
    [
        (bn.NaiveBayes(), 0.2),
        (bn.NaiveBayes(class_prior=[0.9, 0.1]), 0),
        (bn.TAN(), 0),
        (bn.TAN(missing="state"), 0.2),
        (bn.KDB(), 0),
        (bn.BeliefNetwork(dag=[("colour", "kind"), ("flag", "kind"), ("kind", "width")]), 0),
    ],
    ids=repr,
)
def test_points_add_up_to_the_log_odds(model, gaps):
    X, y = make_binary_table(gaps)
    model = clone(model).fit(X, y)
    doublings = np.diff(model.predict_log_proba(X))[:, 0] / np.log(2)
    card = model.scorecard()
    assert card.attrs["good"] == "other"
    assert sum_scorecard_points(card, model, X) == pytest.approx(
        600 + 20 * (doublings - np.log2(50))
    )
    card = model.scorecard(base_score=-5, base_odds=4, points_to_double=30, good="ant")
    assert card.attrs["good"] == "ant"
    assert sum_scorecard_points(card, model, X) == pytest.approx(-5 + 30 * (-doublings - 2))


@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_state_frequencies_match_the_rows_and_an_unknown_value_has_points(missing):
    X, y = make_binary_table(0.2)
    model = bn.NaiveBayes(missing=missing).fit(X[["colour"]], y)
    card = model.scorecard().set_index("state")
    probabilities = X["colour"].fillna("(empty)").value_counts(normalize=True)
    assert card["share"][probabilities.index].tolist() == pytest.approx(probabilities.tolist())
    unseen = card["points"][["", "(other)" if missing == "state" else "(empty)"]].sum()
    prior = model.query("kind")
    assert unseen == pytest.approx(600 + 20 * np.log2(prior["other"] / prior["ant"] / 50))


@pytest.mark.parametrize(
    "arguments",
    [{"base_score": np.nan}, {"base_odds": 0}, {"points_to_double": "20"}, {"good": "bee"}],
)
def test_a_bad_scale_is_refused(arguments):
    with pytest.raises(ValueError, match="must be a number|Unknown label 'bee'"):  # noqa: RUF043
        bn.TAN().fit(*make_binary_table(0)).scorecard(**arguments)


def test_a_scorecard_needs_two_classes():
    model = bn.TAN().fit(*make_mixed_table())
    assert not hasattr(model, "scorecard")
    with pytest.raises(bn.NotDefinedError, match="two classes, but there are 3"):
        model.scorecard()


def test_an_interaction_that_only_missing_values_have_lists_only_those():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(2, 4, 1)) + rng.normal(size=(2, 1, 3))
    table[:, -1] += rng.normal(size=(2, 3))
    joint = rng.dirichlet(np.ones(12)).reshape(4, 3)
    probabilities = {(0, 1): joint, (0,): joint.sum(axis=1), (1,): joint.sum(axis=0)}
    pure = purify_tables(
        {(0, 1): table}, probabilities.get, {0: np.arange(4) < 3, 1: np.ones(3, bool)}
    )
    assert not pure[0, 1][:, :-1].any()
    mains = pure[()][:, None, None] + pure[0,][:, :, None] + pure[1,][:, None]
    assert mains + pure[0, 1] == pytest.approx(table)
