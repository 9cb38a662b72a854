"""Properties of every combination of a structure learner and a parameter estimator."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.class_weight import compute_sample_weight

import bnclassify as bn
from tests.support import DEFAULTS, get_feature_arcs, make_mixed_table

BINS = {"width": [0, 1, 2], "height": [50, 60]}
PAIRED = [bn.TAN(), bn.AODE(), bn.AODE(order=2), bn.KDB(), bn.KDB(k="auto"), bn.SPODE()]


@pytest.mark.parametrize("model", [*DEFAULTS, bn.TAN(criterion="bic"), bn.TAN(em=True)], ids=repr)
@pytest.mark.parametrize("weight", [2**-3, 2**-200])
def test_weights_that_average_under_one_are_relative(model, weight):
    X, y = make_mixed_table()
    weighted = clone(model).fit(X, y, np.full(len(X), weight))
    assert_allclose(weighted.predict_proba(X), clone(model).fit(X, y).predict_proba(X), atol=1e-6)


def test_small_weights_keep_the_penalty_of_bic():
    X, y, weights = [[0]] * 8 + [[1]] * 2, [0] * 8 + [1] * 2, [0.1] * 10
    model = bn.NaiveBayes().fit(X, y, weights)
    assert model.predict([[0], [1]]).tolist() == [0, 1]
    assert model.bic(X, y, weights) == pytest.approx(model.log_likelihood(X, y) - 1.5 * np.log(10))
    assert model.log_likelihood(X, y, weights) == pytest.approx(model.log_likelihood(X, y) / 10)


def test_boosting_starts_from_the_plain_model():
    X, y = make_mixed_table(gaps=0)
    X = X[["width", "height"]].to_numpy()
    boosted = AdaBoostClassifier(bn.NaiveBayes(), n_estimators=5).fit(X, y)
    plain = bn.NaiveBayes().fit(X, y)
    assert_allclose(boosted.estimators_[0].predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [
        bn.TAN(bins=BINS),
        bn.BeliefNetwork(dag=[("kind", "flag"), ("shape", "flag")], bins=BINS),
        bn.GaussianBayes(parameters="bayes"),
    ],
    ids=["tan", "given", "gaussian"],
)
@pytest.mark.parametrize("later", [0.3, 5.0])
def test_weights_are_scaled_over_all_batches_and_partitions(model, later):
    X, y = make_mixed_table(gaps=0)
    weights = np.where(np.arange(len(X)) < 100, 0.01, later)
    expected = clone(model).fit(X, y, weights / min(1, weights.mean())).predict_proba(X)
    batched = clone(model).partial_fit(X[:100], y[:100], sample_weight=weights[:100])
    batched.partial_fit(X[100:], y[100:], sample_weight=weights[100:])
    assert_allclose(batched.predict_proba(X), expected)
    table = dd.from_pandas(X.assign(kind=y, weight=weights), npartitions=3)
    distributed = clone(model).fit(table[list(X)], table["kind"], table["weight"])
    assert_allclose(distributed.predict_proba(X), expected)


def generate_high_cardinality_table(n=12_000):
    """Return three columns of 3,000 codes, one of which determines y, and two small ones."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.permutation(n) % 3000 for name in "abc"})
    y = X["a"].to_numpy() % 2
    X["d"] = rng.integers(0, 3, n)
    X["e"] = (X["d"] + y) % 3
    return X.astype("category"), y


def measure_peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("model", [*PAIRED, bn.SPODE(super_parent="b")], ids=repr)
def test_pairs_that_are_too_large_are_left_out(model):
    X, y = generate_high_cardinality_table()
    model = clone(model).fit(X, y)
    assert len(model.states_["a"]) == 3000
    assert model.score(X, y) > 0.99
    assert not [arc for arc in model.arc_strengths().index if set(arc) <= set("abc")]


def test_a_pair_is_dropped_when_batches_make_it_too_large():
    X, y = generate_high_cardinality_table()
    X = X.astype(int)
    model = bn.TAN(categorical_features="all")
    for rows in (slice(30), slice(30, 6000), slice(6000, None)):
        model.partial_fit(X[rows], y[rows])
    unbatched = bn.TAN(categorical_features="all").fit(X, y)
    assert get_feature_arcs(model) == get_feature_arcs(unbatched)
    assert_allclose(model.predict_proba(X), unbatched.predict_proba(X))


@pytest.mark.parametrize("model", [*PAIRED, bn.BeliefNetwork(), bn.SemiNaiveBayes()], ids=repr)
def test_too_many_features_are_refused_before_they_are_read(model):
    unreadable = np.full((2, 20_000), 1j)
    with pytest.raises(bn.LimitError, match=r"20,000.*NaiveBayes"):
        clone(model).fit(unreadable, [0, 1])


def test_selective_kdb_takes_memory_in_proportion_to_the_rows():
    rng = np.random.default_rng(0)
    X, y = (
        pd.DataFrame(rng.integers(0, 40, (5000, 20))).astype("category"),
        rng.integers(0, 3, 5000),
    )
    model = bn.KDB(k="auto").fit(X[:500], y[:500])
    assert measure_peak_megabytes(lambda: model.fit(X, y)) < 60


def test_the_advice_of_a_wide_aode_works():
    X, y = np.random.default_rng(0).integers(0, 3, (20, 2000)), np.arange(20) % 2
    with pytest.raises(bn.LimitError, match="Use TAN"):
        bn.AODE().fit(X, y)
    with pytest.raises(bn.LimitError, match="Use order=1"):
        bn.AODE(order=2).fit(X[:, :200], y)
    assert len(bn.AODE().fit(X[:, :200], y).members_) == 200


def test_a_class_prior_between_batches_is_checked_as_in_fit():
    X, y = pd.DataFrame({"x": list("aabb")}), list("ppqq")
    model = bn.BeliefNetwork(dag=[("x", "class")]).partial_fit(X, y)
    before = model.predict_proba(X)
    model.set_params(class_prior=[0.9, 0.1])
    for call in (model.partial_fit, model.fit):
        with pytest.raises(ValueError, match="class cannot have parents: 'x' -> 'class'"):
            call(X, y)
    assert_allclose(model.predict_proba(X), before)


@pytest.mark.parametrize(
    "model", [bn.KDB(k="auto"), bn.SPODE(), bn.SemiNaiveBayes(), bn.BeliefNetwork()], ids=repr
)
def test_balanced_weights_do_not_mislead_a_search(model):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.03
    X = (rng.normal(size=(3000, 6)) + 0.5 * y[:, None]).round().clip(-2, 2)
    weighted = clone(model).fit(X, y, compute_sample_weight("balanced", y))
    assert set(weighted.dag_.edges()) == set(clone(model).fit(X, y).dag_.edges())
    assert weighted.query("class")[True] == pytest.approx(0.5, abs=0.01)
