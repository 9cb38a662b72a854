"""The model does not change with the container, the order, the letter case or the unit."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn
from tests.support import make_mixed_table

LARGE_INTEGER = 2**53


def randomize_case(column, rng):
    converters = [str.lower, str.upper, str.title]
    return column.map(lambda text: converters[rng.integers(3)](text), na_action="ignore")


CONVERSIONS = {
    "polars": lambda X, rng: pl.from_pandas(X),
    "arrow": lambda X, rng: pa.table(X),
    "record batch": lambda X, rng: pa.RecordBatch.from_pandas(X[X.columns[::-1]]),
    "arrow types": lambda X, rng: X.convert_dtypes(dtype_backend="pyarrow"),
    "nullable types": lambda X, rng: X.convert_dtypes(),
    "lists": lambda X, rng: X.to_dict("list"),
    "dicts": lambda X, rng: X.to_dict("records"),
    "records": lambda X, rng: X.to_records(index=False),
    "text": lambda X, rng: X.to_numpy().astype(str),
    "question marks": lambda X, rng: X.astype(object).fillna("?"),
    "float32": lambda X, rng: X.astype({"width": "float32", "height": "float32"}),
    "columns": lambda X, rng: X[rng.permutation(X.columns)],
    "case": lambda X, rng: X.assign(colour=randomize_case(X["colour"], rng)),
    "case in polars": lambda X, rng: pl.from_pandas(
        X.assign(colour=randomize_case(X["colour"], rng))
    ).cast({"colour": pl.Categorical}),
    "unit": lambda X, rng: X.assign(width=X["width"] * 2.54e-6, height=X["height"] * 1.8 + 32),
}


@pytest.mark.parametrize("conversion", CONVERSIONS)
@pytest.mark.parametrize("model", [bn.NaiveBayes(), bn.AODE(), bn.GaussianBayes()], ids=repr)
@pytest.mark.parametrize("seed", range(2))
def test_the_same_rows_in_another_form_give_the_same_model(conversion, model, seed):
    (X, y), rng = make_mixed_table(seed), np.random.default_rng(seed)
    X, order = X.round(2), rng.permutation(len(y))
    expected = clone(model).fit(X, y).predict_proba(X)[order]
    converted = CONVERSIONS[conversion](X.iloc[order].reset_index(drop=True), rng)
    probabilities = clone(model).fit(converted, y.iloc[order]).predict_proba(converted)
    assert_allclose(probabilities, expected, atol=1e-5 if conversion == "float32" else 1e-9)


def test_a_record_batch_is_matched_by_name():
    X = pd.DataFrame({"a": list("uuvv"), "b": list("vvuu")})
    model = bn.NaiveBayes(parameters="bayes").fit(X, pa.array(list("ppqq")))
    assert_allclose(model.predict_proba(pa.record_batch({"b": ["v"], "a": ["u"]})), [[0.9, 0.1]])


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table, pa.record_batch, dict])
def test_large_integers_stay_distinct_with_a_missing_value(container):
    X = container({"id": [LARGE_INTEGER, LARGE_INTEGER + 1, None]})
    model = bn.NaiveBayes().fit(X, list("pqp"))
    assert model.states_["id"] == [LARGE_INTEGER, LARGE_INTEGER + 1]


@pytest.mark.parametrize("estimator", [bn.NaiveBayes, bn.GaussianBayes])
def test_large_integers_stay_distinct_across_batches(estimator):
    model = (
        estimator()
        .partial_fit([[LARGE_INTEGER], [LARGE_INTEGER]], list("pp"))
        .partial_fit([[LARGE_INTEGER + 1], [LARGE_INTEGER + 1]], list("qq"))
    )
    assert model.predict([[LARGE_INTEGER], [LARGE_INTEGER + 1]]).tolist() == list("pq")


DURATIONS = [dt.timedelta(1), dt.timedelta(2), None]
DICTIONARY_WITH_NULL = pa.DictionaryArray.from_arrays([0, 1, 2], ["a", "b", None])


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": DURATIONS}, dtype=pd.ArrowDtype(pa.duration("s"))),
        pd.DataFrame(
            {"x": [dt.date(2024, 1, 1), dt.date(2024, 1, 2), None]}, dtype="date32[pyarrow]"
        ),
        pl.DataFrame({"x": [1, 2, None]}, {"x": pl.Int128}),
        pl.DataFrame({"x": [2**100, 2**100 + 1, None]}, {"x": pl.Int128}),
        pa.table({"x": DICTIONARY_WITH_NULL}),
        pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(DICTIONARY_WITH_NULL)}),
    ],
)
def test_uncommon_dtypes_fit(X):
    model = bn.NaiveBayes(parameters="bayes").fit(X, list("pqp"))
    assert len(model.states_["x"]) == 2
    assert model.predict(X).tolist() == list("pqp")


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("low", "high", "mean"),
    [
        (dt.date(2020, 1, 1), dt.date(2020, 1, 4), dt.date(2020, 1, 2)),
        (dt.time(9), dt.time(10), dt.time(9, 30)),
        (Decimal("1.25"), Decimal("2.75"), Decimal("2.00")),
    ],
    ids=["date", "time", "decimal"],
)
def test_a_column_is_imputed_in_its_own_type(container, low, high, mean):
    X = container({"x": [low, high, None] * 30})
    imputed = bn.NaiveBayes().fit(X, list("pqppqq") * 15).impute(X)
    assert imputed.schema == X.schema
    assert pa.table(imputed)["x"].to_pylist()[:3] == [low, high, mean]


def convert_to_decimals(X, arrow_type):
    decimals = pa.array(X["width"].map(lambda x: Decimal(f"{x:.2f}")), arrow_type(7, 2))
    return X.assign(width=pd.arrays.ArrowExtensionArray(decimals))


STORAGE_TYPES = {
    "sparse": lambda X: X.astype(pd.SparseDtype(float, 0)),
    "sparse flags": lambda X: X.astype({"red": pd.SparseDtype(bool), "n": pd.SparseDtype(int)}),
    "big-endian": lambda X: X.astype({"n": ">i4", "red": ">u2", "width": ">f8"}),
    "big-endian floats": lambda X: X.astype(">f8"),
    "big-endian array": lambda X: X.to_numpy().astype(">f8"),
    "big-endian records": lambda X: X.to_records(False, {"n": ">i8", "width": ">f8"}),
    "decimal32": lambda X: convert_to_decimals(X, pa.decimal32),
    "decimal64": lambda X: convert_to_decimals(X, pa.decimal64),
    "decimal256": lambda X: convert_to_decimals(X, pa.decimal256),
    "arrow decimal32": lambda X: pa.table(convert_to_decimals(X, pa.decimal32)),
    "duckdb": duckdb.from_df,
}


@pytest.mark.parametrize("storage", STORAGE_TYPES)
@pytest.mark.parametrize("estimator", [bn.TAN, bn.GaussianBayes])
def test_the_storage_type_does_not_change_the_model(storage, estimator):
    X, y = make_mixed_table(gaps=0)
    X = pd.get_dummies(X["colour"], dtype=float).assign(
        width=X["width"].round(2), n=X["height"].astype(int)
    )
    stored, weights = STORAGE_TYPES[storage](X), np.arange(300) % 7 > 0
    if storage == "sparse flags":
        X = X.astype({"red": bool})
    model = estimator().fit(stored, y, weights)
    assert_allclose(model.predict_proba(stored), estimator().fit(X, y, weights).predict_proba(X))
    assert_allclose(model.predict_proba(model.impute(stored)), model.predict_proba(stored))


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[s]"])
def test_big_endian_times_are_read(dtype):
    X, y = (np.arange(100) * 1000).astype(dtype)[:, None], np.arange(100) > 40
    swapped = X.astype(f">{dtype}")
    assert bn.NaiveBayes().fit(swapped, y).states_ == bn.NaiveBayes().fit(X, y).states_


@pytest.mark.parametrize("estimator", [bn.TAN, bn.MultinomialBayes])
@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y.astype(">i4"),
        lambda y: pd.Series(y.astype(">f8")),
        pd.arrays.SparseArray,
        lambda y: duckdb.from_df(pd.DataFrame({"label": y})),
    ],
)
def test_labels_and_weights_may_have_any_storage_type(estimator, convert):
    y = np.arange(30) % 3
    X = pd.get_dummies(y, sparse=True, dtype=float)
    assert estimator().fit(X, convert(y), convert(y + 1)).predict(X).tolist() == y.tolist()


def test_counts_may_be_decimals():
    X = pd.DataFrame({"a": [3, 0], "b": [0, 3]})
    decimals = X.map(Decimal).astype(pd.ArrowDtype(pa.decimal32(3, 0)))
    expected = bn.MultinomialBayes().fit(X, [0, 1]).predict_proba(X)
    assert_allclose(bn.MultinomialBayes().fit(decimals, [0, 1]).predict_proba(decimals), expected)
