"""partial_fit: any split of the rows gives the model of one fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bnclassify as bn
from tests.support import GAUSSIANS, make_mixed_table

BINS = {"width": [0, 1, 2], "height": [50, 60]}
ADDITIVE = [
    bn.NaiveBayes(bins=BINS),
    bn.NaiveBayes(bins=BINS, arc_prior=0.5),
    bn.SPODE(bins=BINS, super_parent="shape"),
    bn.TAN(bins=BINS),
    bn.TAN(bins=BINS, missing="state", criterion="aic"),
    bn.AODE(bins=BINS, weights="information"),
    bn.AODE(bins=BINS, order=2),
    *(clone(model).set_params(parameters="bayes") for model in GAUSSIANS),
]


def awkward_table():
    """Sort the rows so that classes, states and gaps first appear late."""
    X, y = make_mixed_table(n=600)
    X = X.astype({"flag": "boolean"})  # Dask would turn objects into text
    order = X.assign(y=y).sort_values(["y", "colour", "shape"], ascending=False).index
    return X.loc[order].reset_index(drop=True), y[order].reset_index(drop=True)


def assert_same(model, expected, X):
    assert model.states_ == expected.states_
    assert_allclose(
        model.predict_joint_log_proba(X), expected.predict_joint_log_proba(X), atol=1e-9
    )
    assert set(model.arc_strengths().index) == set(expected.arc_strengths().index)


@pytest.mark.parametrize("model", ADDITIVE, ids=repr)
def test_any_split_gives_the_model_of_one_fit(model, tmp_path):
    X, y = awkward_table()
    weights = np.random.default_rng(0).random(len(X)) + 0.5
    streamed = clone(model).fit(X[:1], y[:1], weights[:1])
    for rows in (slice(1, 7), slice(7, 7), slice(7, 400), slice(400, None)):
        streamed.save(tmp_path / "model")
        streamed = bn.load(tmp_path / "model").partial_fit(
            X[rows], y[rows], sample_weight=weights[rows]
        )
    assert_same(streamed, clone(model).fit(X, y, weights), X)


@pytest.mark.parametrize("kind", [bn.KDB, bn.BeliefNetwork, bn.SemiNaiveBayes, bn.SPODE])
def test_a_searched_structure_is_kept_and_its_tables_are_exact(kind):
    X, y = make_mixed_table(n=600)
    model = kind(parameters="bayes").partial_fit(X[:200], y[:200])
    given = bn.BeliefNetwork(dag=model.dag_, bins=model.bin_edges_, parameters="bayes")
    assert_same(model.partial_fit(X[200:], y[200:]), given.fit(X, y), X)


def test_types_may_drift_between_batches():
    model = bn.NaiveBayes(categorical_features=["n"], parameters="mle")
    model.partial_fit(pd.DataFrame({"n": [1, 2], "late": np.nan}), [0, 1])
    model.partial_fit(pd.DataFrame({"late": ["u", "v"], "n": ["2", " 1"]}), [0.0, 1.0])
    assert model.states_ == {"n": [1, 2], "late": ["u", "v"], "class": [0, 1]}
    assert_allclose(model.cpd("n"), 0.5)


@pytest.mark.parametrize("model", [bn.TAN(), bn.GaussianBayes()], ids=repr)
def test_a_bad_batch_changes_nothing(model):
    X, y = make_mixed_table()
    model = clone(model).partial_fit(X, y, classes=["ant", "bee", "cow", "dog"])
    before = model.predict_proba(X)
    assert before.shape[1] == 4
    for batch, message in [
        ((X.assign(width="wide"), y), "'wide'"),
        ((X, y.replace("cow", "elk")), "'elk'"),
        ((X.iloc[:, 1:], y), "'colour'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*batch)
    assert_array_equal(model.predict_proba(X), before)


def test_partial_fit_is_offered_only_where_it_is_exact():
    assert not hasattr(bn.TAN(em=True), "partial_fit")
    assert not hasattr(bn.NaiveBayes(weights="conditional"), "partial_fit")


@pytest.mark.parametrize("classes", [None, ["ant", "bee", "cow"]])
@pytest.mark.parametrize(
    "model", [bn.BeliefNetwork(), bn.KDB(k="auto"), bn.SemiNaiveBayes(search="forward")], ids=repr
)
def test_a_search_refuses_a_first_batch_of_one_class(model, classes):
    X, y = awkward_table()
    model = clone(model)
    with pytest.raises(ValueError, match=r"first batch have one class, 'cow'.*Shuffle"):
        model.partial_fit(X[:50], y[:50], classes)
    assert model.partial_fit(X[::2], y[::2], classes).score(X, y) > 0.65


@pytest.mark.parametrize("model", [bn.KDB(), bn.BeliefNetwork(augmented=True)], ids=repr)
def test_a_structure_that_keeps_every_feature_learns_from_sorted_batches(model):
    X, y = awkward_table()
    model = clone(model)
    for start in range(0, len(X), 50):
        model.partial_fit(X[start : start + 50], y[start : start + 50], ["ant", "bee", "cow"])
    assert model.score(X, y) > 0.65
