"""Dask: any split of the rows gives the model that is fitted in memory."""

import os
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bnclassify as bn
from tests.estimators.test_batches import BINS, assert_same, awkward_table
from tests.support import make_mixed_table


def convert_to_dask(X, y, cuts=(0, 1, 1, 40, 300, 450, None)):
    table = X.assign(**{y.name: y})
    parts = [dask.delayed(table[a:b]) for a, b in pairwise(cuts)]
    table = dd.from_delayed(parts, meta=table[:0], verify_meta=False)
    return table[list(X)], table[y.name]


@pytest.mark.parametrize(
    "model",
    [
        bn.NaiveBayes(),
        bn.TAN(),
        bn.TAN(bins=BINS, missing="state"),
        bn.AODE(),
        bn.KDB(bins={"width": 4}),
        bn.BeliefNetwork(),
        bn.GaussianBayes(),
    ],
    ids=repr,
)
def test_dask_gives_the_model_in_memory(model):
    X, y = awkward_table()
    lazy_X, lazy_y = convert_to_dask(X, y)
    fitted, expected = clone(model).fit(lazy_X, lazy_y), clone(model).fit(X, y)
    assert_same(fitted, expected, X)
    probabilities, labels = fitted.predict_proba(lazy_X), fitted.predict(lazy_X)
    assert dask.is_dask_collection(probabilities)
    assert_allclose(probabilities.compute(), expected.predict_proba(X), atol=1e-9)
    assert labels.compute().tolist() == expected.predict(X).tolist()


def test_dask_with_weights_identifiers_and_numbers_as_text():
    X, y = make_mixed_table(n=900)
    X = X.drop(columns="flag")
    X = X.assign(id=[f"k{n}" for n in range(900)], height=X["height"].map(str, "ignore"))
    weights = pd.Series(np.arange(900) % 2 / 20, name="weight")
    with pytest.warns(bn.PooledStatesWarning):
        fitted = bn.TAN().fit(*convert_to_dask(X, y), convert_to_dask(X, weights + 1)[1])
    with pytest.warns(bn.PooledStatesWarning):
        assert_same(fitted, bn.TAN().fit(X, y, weights + 1), X)


@pytest.mark.parametrize(
    ("model", "max_passes"), [(bn.TAN(), 1), (bn.KDB(), 2), (bn.BeliefNetwork(), 3)], ids=repr
)
def test_the_number_of_passes_is_bounded(model, max_passes):
    table, passes = pd.concat(bn.datasets.load_votes(), axis=1), []

    def read_partition(part):
        passes.append(part)
        return table[part::2]

    lazy = dd.from_delayed(
        [dask.delayed(read_partition)(part) for part in range(2)], meta=table[:0]
    )
    fitted = clone(model).fit(lazy.drop(columns="class"), lazy["class"])
    assert 1 <= passes.count(0) <= max_passes
    assert_same(fitted, clone(model).fit(*bn.datasets.load_votes()), table)


@pytest.mark.parametrize(
    "model",
    [bn.SPODE(), bn.SemiNaiveBayes(), bn.KDB(k="auto"), bn.TAN(em=True)],
    ids=repr,
)
def test_other_models_reject_dask(model):
    with pytest.raises(TypeError, match="does not take a Dask DataFrame"):
        model.fit(*convert_to_dask(*make_mixed_table()))


def test_parquet_files_with_columns_left_out(tmp_path):
    X, y = bn.datasets.load_credit()
    dd.from_pandas(X.assign(label=y), npartitions=20).to_parquet(tmp_path, write_index=False)
    table, columns = dd.read_parquet(tmp_path), list(X)[:12]
    assert_same(
        bn.TAN().fit(table[columns], table["label"]), bn.TAN().fit(X[columns], y.rename("label")), X
    )


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_that_loses_a_worker_gives_the_same_model(tmp_path):
    X, y = bn.datasets.load_votes()
    table, crash_marker = X.assign(party=y), tmp_path / "died"

    def read_partition(part):
        if part == 9 and not crash_marker.exists():
            crash_marker.touch()
            os._exit(1)
        return table[part::12]

    lazy = dd.from_delayed(
        [dask.delayed(read_partition)(part) for part in range(12)], meta=table[:0]
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        model = bn.KDB().fit(lazy[list(X)], lazy["party"])
        probabilities = model.predict_proba(lazy).compute().sort_index()
    assert crash_marker.exists()
    assert_array_equal(probabilities, bn.KDB().fit(X, y).predict_proba(X))


def test_dask_includes_states_found_only_in_the_prior_network():
    X, y = make_mixed_table(gaps=0)
    X = X[["colour", "shape"]]
    model = bn.KDB(parameters="bayes", prior_network=bn.TAN().fit(X, y).network_)
    seen = X["shape"] != "dot"
    assert_same(
        clone(model).fit(*convert_to_dask(X[seen], y[seen])), model.fit(X[seen], y[seen]), X
    )


def test_rows_are_paired_by_index():
    X, y = convert_to_dask(
        pd.DataFrame({"x": list("ab")}), pd.Series(list("pq"), name="y"), (0, None)
    )
    reversed_X = X.map_partitions(lambda part: part[::-1])
    for labels in (y, y.to_frame()):
        assert bn.NaiveBayes().fit(reversed_X, labels).predict([["a"], ["b"]]).tolist() == list(
            "pq"
        )
    with pytest.raises(ValueError, match="X and y cannot be paired"):
        bn.NaiveBayes().fit(X.map_partitions(lambda part: part.set_axis([5, 6])), y)


@pytest.mark.parametrize("estimator", [bn.NaiveBayes, bn.KDB, bn.GaussianBayes])
@pytest.mark.parametrize(
    "values",
    [
        ["GOOD"] * 40 + ["Bad", "good", "bad", "bad"] * 140,
        [2**53] * 300 + [2**53 + 1] * 300,
        [*map(str, np.arange(599) % 9), "?"],
        pd.date_range("2020-01-01", periods=600).strftime("%d/%m/%Y"),
        pd.Categorical(["Polish"] * 300 + ["polish"] * 300),
    ],
)
def test_partitions_read_a_column_as_one_table_does(estimator, values):
    X, y = pd.DataFrame({"x": values}), pd.Series(["yes"] * 9 + ["no", "Yes", "No"] * 197, name="y")
    assert_same(estimator().fit(*convert_to_dask(X, y)), estimator().fit(X, y), X)


@pytest.mark.parametrize("cuts", [(0, None), (0, 600, 1200, None)])
def test_many_states_are_kept_across_partitions(cuts):
    X = pd.DataFrame({"code": [f"k{n % 600}" for n in range(2400)], "other": "a"})
    y = pd.Series(np.arange(2400) % 2, name="y")
    assert_same(bn.TAN().fit(*convert_to_dask(X, y, cuts)), bn.TAN().fit(X, y), X)
