"""One policy for weights and duplicate rows: in memory, in batches and on Dask."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

import bnclassify as bn
from bnclassify.data.reader import TrainingDataReader
from tests.support import draw_rows, get_feature_arcs, make_random_network

ROW_COUNT = 3000
EVERY_FIFTH = np.where(np.arange(ROW_COUNT) % 5 == 0, 10, 1)
LOGNORMAL = np.random.default_rng(1).lognormal(size=ROW_COUNT)
FORMS = ["scaled", "whole", "repeated", "lognormal", "population"]


def make_noise(state_count=None, seed=0):
    rng = np.random.default_rng(seed)
    shape = ROW_COUNT, 10
    values = (
        rng.integers(0, state_count, shape).astype(str) if state_count else rng.normal(size=shape)
    )
    return pd.DataFrame(values).add_prefix("f"), pd.Series(rng.integers(0, 2, ROW_COUNT), name="y")


def apply_weights(X, y, form):
    if form == "repeated":
        rows = np.random.default_rng(0).permutation(X.index.repeat(EVERY_FIFTH))
        return X.loc[rows].reset_index(drop=True), y[rows].reset_index(drop=True), None
    weights = {
        "scaled": EVERY_FIFTH / EVERY_FIFTH.mean(),
        "whole": EVERY_FIFTH,
        "lognormal": LOGNORMAL,
        "population": np.ceil(2000 * LOGNORMAL),
    }
    return X, y, pd.Series(weights[form])


def fit_dask(model, X, y, weights):
    table = dd.from_pandas(X.assign(y=y, weight=1 if weights is None else weights), npartitions=4)
    return model.fit(table[list(X)], table["y"], None if weights is None else table["weight"])


def fit_batches(model, X, y, weights):
    for rows in np.array_split(np.arange(len(X)), 2):
        subset_weights = None if weights is None else np.asarray(weights)[rows]
        model.partial_fit(X.iloc[rows], y.iloc[rows], sample_weight=subset_weights)
    return model


def get_design_effects(X, y, weights=None):
    return TrainingDataReader().read(X, y, weights)[1].design_effects


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("state_count", [None, 4])
def test_the_design_effect_is_kishs(form, state_count):
    X, y = make_noise(state_count)
    weights = apply_weights(X, y, "whole" if form == "repeated" else form)[2]
    expected = (weights**2).groupby(y).sum() / weights.groupby(y).sum()
    actual = get_design_effects(*apply_weights(X, y, form))
    assert_allclose(actual, expected, rtol=0.15 if state_count else 1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("state_count", [None, 3])
def test_a_conditional_fit_learns_no_noise_from_weights(form, state_count):
    (X, y), (X_test, labels) = make_noise(state_count), make_noise(state_count, 1)
    model = bn.TAN(parameters="conditional")
    heavy_loss = log_loss(labels, model.fit(X[::5], y[::5]).predict_proba(X_test))
    model.fit(*apply_weights(X, y, form))
    assert not model.predictive_arcs_
    assert log_loss(labels, model.predict_proba(X_test)) < heavy_loss + 0.02


@pytest.mark.parametrize("form", ["whole", "repeated", "population"])
@pytest.mark.parametrize(
    "model", [bn.KDB(k=4), bn.KDB(k="auto"), bn.SemiNaiveBayes(), bn.GaussianBayes()], ids=repr
)
def test_no_default_learns_noise_from_weights(model, form):
    (X, y), (X_test, labels) = make_noise(), make_noise(seed=1)
    fitted = clone(model).fit(*apply_weights(X, y, form))
    assert log_loss(labels, fitted.predict_proba(X_test)) < np.log(2) + 0.025


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("bins", ["auto", None])
def test_a_search_finds_no_arcs_in_weighted_noise(form, bins):
    data, model = apply_weights(*make_noise(), form), bn.BeliefNetwork(bins=bins)
    assert not model.fit(*data).dag_.edges()
    assert not fit_dask(model, *data).dag_.edges()
    # On half the rows, BIC lets about one of the 55 pairs through by chance.
    assert len(fit_batches(clone(model), *data).dag_.edges()) <= 1


def test_fractional_weights_are_relative_even_where_rows_repeat_by_chance():
    X, y = make_noise(2)
    assert len(bn.BeliefNetwork().fit(X, y, 2000 * LOGNORMAL).dag_.edges()) <= 1


@pytest.mark.parametrize("form", ["whole", "lognormal"])
def test_batches_and_partitions_give_the_model_of_one_fit(form):
    X, y, weights = apply_weights(*make_noise(), form)
    model = bn.TAN(bins=dict.fromkeys(X, (-1, 0, 1)))
    expected = clone(model).fit(X, y, weights).predict_proba(X)
    for fit in (fit_batches, fit_dask):
        assert_allclose(fit(clone(model), X, y, weights).predict_proba(X), expected, atol=1e-9)


def make_chain(row_count=2000):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(row_count) < 0.3, name="y")
    a = y + rng.normal(size=row_count)
    b = a + rng.normal(size=row_count)
    return pd.DataFrame({"a": a, "b": b, "c": b + rng.normal(size=row_count)}), y


@pytest.mark.parametrize("model", [bn.BeliefNetwork(bins=None), bn.KDB(k=1, bins=None)], ids=repr)
def test_balanced_weights_keep_a_gaussian_graph(model):
    X, y = make_chain()
    weights = compute_sample_weight("balanced", y)
    for fit in (type(model).fit, fit_dask):
        fitted = fit(clone(model), X, y, weights)
        assert get_feature_arcs(fitted) == {("a", "b"), ("b", "c")}
        assert set(fitted.dag_.edges()) == set(clone(model).fit(X, y).dag_.edges())
        assert fitted.query("y")[True] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("minority_weight", [None, 30])
@pytest.mark.parametrize("model", [bn.KDB(), bn.TAN(), bn.BeliefNetwork()], ids=repr)
def test_class_weights_keep_the_ranking(model, minority_weight):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(12_000) < 0.03, name="y")
    X = pd.DataFrame(rng.normal(size=(len(y), 8)) + 0.5 * y.to_numpy()[:, None]).add_prefix("f")
    train, test = (X[:6000], y[:6000]), (X[6000:], y[6000:])
    weights = compute_sample_weight(
        {True: minority_weight} if minority_weight else "balanced", train[1]
    )
    for fit in (type(model).fit, fit_dask, fit_batches):
        unweighted, weighted = (
            roc_auc_score(test[1], fit(clone(model), *train, w).predict_proba(test[0])[:, 1])
            for w in (None, weights)
        )
        assert weighted == pytest.approx(unweighted, abs=0.005)


def test_class_weights_only_shift_the_odds_of_a_conditional_fit():
    X, y = make_chain()
    unweighted, weighted = (
        np.diff(bn.TAN(parameters="conditional").fit(X, y, w).predict_log_proba(X))
        for w in (None, np.where(y, 4.0, 1.0))
    )
    assert_allclose(weighted - unweighted, np.log(4), atol=1e-3)


@pytest.mark.parametrize("row_count", [300, 20_000])
@pytest.mark.parametrize("encode", [lambda X: X, pd.get_dummies], ids=["states", "indicators"])
def test_rows_that_are_equal_by_chance_count_in_full(row_count, encode):
    rows = draw_rows(make_random_network(0, 10, 0.5), row_count)
    assert get_design_effects(encode(rows.drop(columns="v0")), rows["v0"]) is None


def test_a_recurring_row_or_a_lookup_table_counts_in_full():
    X, y = make_noise()
    X[:400], y[:400] = -9.0, 0
    assert get_design_effects(X, y) is None
    codes = np.random.default_rng(0).integers(0, 300, ROW_COUNT)
    lookup = pd.DataFrame({"code": codes, "name": -codes}).astype("category")
    assert get_design_effects(lookup, codes % 2) is None


@pytest.mark.parametrize("total", [2000, 2000.5])
@pytest.mark.parametrize(
    "model",
    [bn.KDB(), bn.BeliefNetwork(), bn.KDB(k="auto"), bn.NaiveBayes(parameters="conditional")],
    ids=repr,
)
def test_a_frequency_table_yields_its_rates(model, total):
    X = pd.DataFrame(itertools.product("abcdefgh", "uvwxyz"), columns=["p", "q"])
    rng = np.random.default_rng(0)
    rates = 1 / (1 + np.exp(np.add.outer(rng.normal(size=8), rng.normal(size=6)).ravel()))
    counts = np.append(1 - rates, rates).round(3) * total
    counts = counts.round() if total % 1 == 0 else counts
    fitted = clone(model).fit(pd.concat([X, X]), np.repeat([0, 1], len(X)), counts)
    assert_allclose(fitted.predict_proba(X)[:, 1], rates, atol=0.01)


@pytest.mark.parametrize("alpha", [None, 2.0])
def test_mle_and_bayes_keep_their_formulas(alpha):
    X, y = make_noise(4)
    model = bn.NaiveBayes(parameters="bayes" if alpha else "mle", alpha=alpha).fit(
        X, y, EVERY_FIFTH
    )
    counts = pd.crosstab(y, X["f0"], EVERY_FIFTH, aggfunc="sum") + (alpha or 0)
    assert_allclose(model.cpd("f0"), counts.div(counts.sum(axis=1), axis=0))


def test_counts_are_the_weights_and_intervals_follow_the_effective_rows(tmp_path):
    X, y, weights = apply_weights(*make_noise(), "population")
    X = X.assign(flag=X["f0"] > 0)
    bn.NaiveBayes().fit(X, y, weights).save(tmp_path / "model")
    model = bn.load(tmp_path / "model")
    table, subset_weights = model.cpd("flag", counts=True, level=0.9).loc[1], weights[y == 1]
    assert table["count"].sum() == subset_weights.sum()
    counts = table["probability"].to_numpy() * subset_weights.sum() ** 2 / (subset_weights**2).sum()
    expected_width = np.ptp(beta.interval(0.9, *counts))
    assert (table["high"] - table["low"]).iloc[0] == pytest.approx(expected_width, rel=0.1)
    low, high = model.predict_proba_interval({"flag": True})
    assert (high - low).min() > 0.04


@pytest.mark.parametrize(
    "model", [bn.TAN(bins=None), bn.GaussianBayes(), bn.MultinomialBayes()], ids=repr
)
def test_a_common_factor_of_the_weights_changes_no_calibrated_model(model):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 600)
    X = rng.poisson(rng.gamma(1, 1, (3, 12))[y] * rng.gamma(2, 1, (600, 1)))
    expected, actual = (clone(model).fit(X, y, weight).predict_proba(X) for weight in (1, 2000))
    assert np.abs(actual - expected).mean() < 0.02


@pytest.mark.parametrize("batch_count", [1, 3])
def test_survey_weights_add_no_evidence_to_word_counts(batch_count):
    rng = np.random.default_rng(0)
    y, topics = rng.integers(0, 8, 1800), rng.dirichlet(np.full(3000, 0.5), 8)
    X = rng.multinomial(12, (topics + topics.mean(axis=0))[y] / 2)
    weights = np.ceil(2000 * rng.lognormal(0, 0.3, 1200))
    unweighted, weighted = bn.MultinomialBayes(), bn.MultinomialBayes()
    for rows in np.array_split(np.arange(1200), batch_count):
        unweighted.partial_fit(X[rows], y[rows])
        weighted.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    expected, actual = (
        log_loss(y[1200:], m.predict_proba(X[1200:])) for m in (unweighted, weighted)
    )
    assert actual == pytest.approx(expected, abs=0.03)
    expected_counts = (np.eye(8)[y[:1200]].T * weights) @ X[:1200]
    np.testing.assert_allclose(weighted.word_counts_.toarray(), expected_counts)
