"""What every classifier must do."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import bnclassify as bn
from tests import support
from tests.support import DEFAULTS, EVERY_MODEL, JOINT_MODELS, NETWORKS, make_mixed_table


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


@each([model for model in EVERY_MODEL if not isinstance(model, bn.FullBayes)])
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(model):
    check_estimator(model)


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks_of_the_full_joint():
    too_wide = {"check_sample_weight_equivalence_on_dense_data": "30 features are past the limit"}
    check_estimator(bn.FullBayes(), expected_failed_checks=too_wide)


@each(NETWORKS)
def test_posteriors_are_those_of_the_pgmpy_network(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    network, rows = model.network_, support.mask_values(X[:15], 0.3)
    assert network.check_model()
    assert set(network.edges()) == set(model.dag_.edges())
    expected = [
        support.query_pgmpy(network, "kind", support.as_states(model, row))
        for _, row in rows.iterrows()
    ]
    assert_allclose(model.predict_proba(rows), expected, atol=1e-12)


@each(EVERY_MODEL)
def test_predict_methods_agree(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    shares = model.predict_proba(X)
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(np.exp(model.predict_log_proba(X)), shares)
    assert_array_equal(model.predict(X), model.classes_[shares.argmax(axis=1)])
    assert model.score(X, y) == (model.predict(X) == y).mean() > 0.6
    assert model.predict_proba(X[:0]).shape == (0, 3)


@each(JOINT_MODELS)
def test_a_gap_is_the_sum_over_its_states(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    total = sum(
        np.exp(model.predict_joint_log_proba(X.assign(colour=state)))
        for state in model.states_["colour"]
    )
    assert_allclose(np.exp(model.predict_joint_log_proba(X.assign(colour=None))), total)
    assert_allclose(np.exp(model.score_samples(X.assign(colour=None))), total.sum(axis=1))
    assert_allclose(model.score_samples(X[:1].mask(np.ones((1, 5), bool))), 0, atol=1e-12)


@each(EVERY_MODEL)
def test_weights_are_repeats(model):
    X, y = make_mixed_table(1)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    repeats = np.repeat(np.arange(len(X)), weights)
    weighted = clone(model).fit(X, y, sample_weight=weights.tolist())
    repeated = clone(model).fit(X.iloc[repeats], y.iloc[repeats])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


@each(DEFAULTS)
@pytest.mark.parametrize("seed", range(2))
def test_order_names_and_units_do_not_matter(model, seed):
    X, y = make_mixed_table(seed + 10)
    expected = clone(model).fit(X, y).predict_proba(X)
    rng = np.random.default_rng(seed)
    changed = X.assign(width=X["width"] * 1000 + 7).iloc[:, rng.permutation(5)]
    changed = changed.rename(columns={"colour": "zz", "width": "aa"})
    rows = rng.permutation(len(X))
    refitted = clone(model).fit(changed.iloc[rows], y.iloc[rows])
    assert_allclose(refitted.predict_proba(changed), expected, atol=1e-7)


CONTAINERS = {
    "nullable": lambda X: X.convert_dtypes(),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda X: X.astype({"colour": "category", "shape": "category"}),
    "objects": lambda X: X.astype(object),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"colour": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "array": lambda X: X.to_numpy(),
    "rows": lambda X: X.to_numpy().tolist(),
    "records": lambda X: X.to_dict("records"),
}


@each([m for m in DEFAULTS if type(m).__name__ in ("TAN", "GaussianBayes", "AutoBayes")])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_the_same_model(model, container):
    X, y = make_mixed_table()
    expected = clone(model).fit(X, y).predict_proba(X)
    other = CONTAINERS[container](X)
    labels = pl.Series(y) if "polars" in container else pa.array(y) if container == "arrow" else y
    model = clone(model).fit(other, labels)
    assert_allclose(model.predict_proba(other), expected, atol=1e-9)
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)


@each(EVERY_MODEL)
def test_a_model_survives_saving_and_pickling(model, tmp_path):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    model.save(tmp_path / "model.bnc")
    for copy in (bn.load(tmp_path / "model.bnc"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert copy.get_params() == model.get_params()
        assert copy.states_ == model.states_
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert copy.summary() == model.summary()


@each(EVERY_MODEL)
def test_contributions_add_up(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    rows = support.mask_values(X[:4], 0.25)
    for (_, row), shares in zip(rows.iterrows(), model.predict_proba(rows), strict=True):
        why = model.explain(row)
        assert_allclose(why.posterior, shares)
        assert set(why.contributions.index) == set(support.get_observed(row))
        odds = np.log(shares.max() / (1 - shares.max()))
        assert why.prior_log_odds + why.contributions.sum() == pytest.approx(odds)


@each(DEFAULTS)
def test_threads_do_not_change_results(model, monkeypatch):
    for threshold in ("_MIN_PARALLEL_COST", "_MIN_TASK_COST"):  # so that a small table gets threads
        monkeypatch.setattr(f"bnclassify.utils.runtime.{threshold}", 1e4)
    X, y = make_mixed_table(n=40_000 if type(model).__name__ != "AutoBayes" else 2000)
    weights = np.random.default_rng(0).random(len(X))
    one, many = (clone(model).set_params(n_jobs=n).fit(X, y, weights) for n in (1, 3))
    assert_array_equal(one.predict_proba(X), many.predict_proba(X))


@each(DEFAULTS)
def test_data_is_untouched_and_nothing_is_printed(model, capfd):
    X, y = make_mixed_table()
    before = X.copy(deep=True), y.copy(deep=True)
    clone(model).fit(X, y).predict(X)
    pd.testing.assert_frame_equal(X, before[0])
    pd.testing.assert_series_equal(y, before[1])
    assert capfd.readouterr() == ("", "")


@each(DEFAULTS)
def test_a_failed_refit_leaves_the_old_model(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="class_prior"):
        model.set_params(class_prior=[0.5, 0.5]).fit(X[["width"]], y)
    assert_array_equal(model.predict_proba(X), expected)


@each(DEFAULTS)
@pytest.mark.parametrize("shape", ["one row", "one feature", "one class", "all empty"])
def test_the_smallest_tables(model, shape):
    X, y = make_mixed_table(n=30, gaps=0)
    X, y = {
        "one row": (X[:1], y[:1]),
        "one feature": (X[["width"]], y),
        "one class": (X, ["ant"] * 30),
        "all empty": (X.mask(np.ones(X.shape, bool)), y),
    }[shape]
    model = clone(model).fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert_allclose(model.explain(X.iloc[0]).posterior, model.predict_proba(X[:1])[0])
    assert "</svg>" in model.plot(evidence={}).to_svg()


def test_pipeline_and_parallel_grid_search():
    X, y = make_mixed_table()
    pipeline = make_pipeline(FunctionTransformer(), bn.KDB())
    search = GridSearchCV(pipeline, {"kdb__k": [0, 1]}, cv=3, n_jobs=2, scoring="neg_log_loss")
    assert search.fit(X, y).best_params_ == {"kdb__k": 1}


@pytest.mark.parametrize("name", bn.__all__)
def test_public_signatures_can_be_inspected(name):
    # Annotations are evaluated here, so one that names a lazily imported class must be quoted.
    exported = getattr(bn, name)
    functions = [function for _, function in inspect.getmembers(exported, inspect.isfunction)]
    for function in [exported] if inspect.isfunction(exported) else functions:
        assert isinstance(inspect.signature(function), inspect.Signature)
