"""The fast paths for one row and for large tables agree with the general path."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import bnclassify as bn
from bnclassify.data.frames import read_frame
from bnclassify.data.reader import TrainingDataReader

LARGE_ROW_COUNT = 70_000


@pytest.mark.filterwarnings("ignore::bnclassify.utils.errors.BNClassifyWarning")
@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_one_row_is_encoded_as_it_is_among_others(missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "word": rng.choice(["yes", "no", None], 300),
            "flag": rng.random(300) < 0.5,
            "code": pd.Categorical(rng.integers(1, 4, 300)),
            "size": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)),
        }
    )
    schema, _ = TrainingDataReader(bins={"size": [0, 0.1]}, missing=missing).read(
        X, rng.integers(0, 2, 300)
    )
    values = {
        "word": ["yes", " NO", "maybe", "", "?", None, np.nan, pd.NA],
        "flag": [True, False, 1, 0, "true", np.True_, None],
        "code": [1, 3.0, "2", np.int64(3), True, 9, None],
        "size": [0, -1, 0.1, np.float32(0.1), np.int64(7), np.inf, -np.inf, np.nan, "0.05", None],
    }
    for index in range(10):
        row = {name: options[index % len(options)] for name, options in values.items()}
        double = schema.encode(read_frame([row, row]), "marginalize")
        for container_row in (row, [row], [list(row.values())]):
            single = schema.encode(read_frame(container_row), "marginalize")
            assert_array_equal(single.codes, double.codes[:, :1])
            assert single.unknown.keys() == double.unknown.keys()


def test_a_key_that_some_dicts_lack_is_a_missing_value():
    frame = read_frame([{"a": 2**60 + 1}, {"b": "x", "a": 3}])
    assert frame.names == ["a", "b"]
    assert [column.tolist() for column in frame.columns] == [[2**60 + 1, 3], [None, "x"]]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("last", [9, 127, 128, -128, -129, 2**15 - 1, 2**15, 2**40])
def test_a_large_array_of_integers_is_read_as_its_floats_are(last, order):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, LARGE_ROW_COUNT)
    X = rng.integers([0, -128, -5, 7], [3, 100, 20, 8], (LARGE_ROW_COUNT, 4)) + y[:, None] * [
        0,
        9,
        1,
        0,
    ]
    X[-1, 2:] = last
    X = np.asarray(X, order=order)
    (schema, rows), (expected_schema, expected) = (
        TrainingDataReader().read(table, y) for table in (X, X * 1.0)
    )
    assert [v.states for v in schema.features] == [v.states for v in expected_schema.features]
    assert [v.span for v in schema.features] == [v.span for v in expected_schema.features]
    assert_array_equal(rows.codes, expected.codes)
    assert_array_equal(schema.encode(read_frame(X), "error").codes[:-1], expected.codes[:-1])


@pytest.mark.parametrize("n_rows", [50, LARGE_ROW_COUNT])
@pytest.mark.filterwarnings("ignore::bnclassify.PooledStatesWarning")
def test_text_and_dictionaries_are_read_as_categories_are(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "full": rng.choice(["c", "a", "b"], n_rows),
            "with nulls": rng.choice(["z", "y", None], n_rows),
            "late": ["m"] * (n_rows - 2) + [None, "k"],
            "empty at first": [None] * (n_rows - 2) + ["w", "v"],
            "many": [f"v{row * 300 // n_rows:03}" for row in range(n_rows)],
        }
    )
    y = rng.integers(0, 2, n_rows)
    schema, expected = TrainingDataReader().read(X.astype("category"), y)
    polars = pl.from_pandas(X).cast(pl.Categorical)
    halves = [pa.table(pl.from_pandas(X[rows]).cast(pl.Categorical)) for rows in np.s_[:9, 9:]]
    for table in (polars, X.astype("string[pyarrow]"), X.astype(object)):
        assert_array_equal(TrainingDataReader().read(table, y)[1].codes, expected.codes)
    for table in (polars, pa.concat_tables(halves)):
        assert_array_equal(
            schema.encode(read_frame(table), "error").codes[:-1], expected.codes[:-1]
        )


def make_mixed_dtype_table(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "word": pd.array(rng.choice(["yes", "no", None], n_rows), "string[pyarrow]"),
            "level": pd.Categorical(rng.choice(["lo", "hi", None], n_rows), ["lo", "mid", "hi"]),
            "code": pd.Categorical(rng.integers(1, 4, n_rows)),
            "flag": rng.random(n_rows) < 0.5,
            "count": pd.array(rng.choice([1, 2, None], n_rows), "Int64"),
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "day": pd.to_datetime(rng.integers(0, 900, n_rows), unit="D", utc=True),
        }
    )
    return X, rng.integers(0, 2, n_rows)


@pytest.mark.parametrize("missing", ["marginalize", "state"])
@pytest.mark.parametrize("container", [pd.DataFrame, pa.table, pl.from_pandas])
def test_a_table_of_one_row_is_encoded_as_it_is_among_others(container, missing):
    X, y = make_mixed_dtype_table(100)
    schema, rows = TrainingDataReader(missing=missing).read(X, y)
    for row in range(20):
        single = schema.encode(read_frame(container(X)[row : row + 1]), "error")
        assert_array_equal(single.codes[:-1, 0], rows.codes[:-1, row])


def test_a_pandas_index_in_an_arrow_table_is_not_a_feature():
    X = make_mixed_dtype_table(10)[0].iloc[[3, 1, 7]]
    assert read_frame(pa.table(X)).names == list(X)


def test_an_enum_declares_its_states():
    X = pl.DataFrame({"x": ["hi", None, "lo"]}, {"x": pl.Enum(["lo", "mid", "hi"])})
    schema, rows = TrainingDataReader().read(X, [0, 1, 0])
    assert schema.features[0].states == ("lo", "mid", "hi")
    assert rows.codes[0].tolist() == [2, -1, 0]


@pytest.mark.parametrize("n_rows", [50, LARGE_ROW_COUNT])
def test_polars_categories_are_imputed_as_their_text_is(n_rows):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": [None, *rng.choice(np.arange(30) + 0.5, n_rows).astype(str).tolist()]})
    model = bn.NaiveBayes().fit(X, rng.integers(0, 2, len(X)))
    imputed = model.impute(X.cast(pl.Categorical))["x"]
    assert imputed.dtype == pl.Categorical
    assert imputed.to_list() == model.impute(X)["x"].to_list()


@pytest.mark.parametrize("n_rows", [50, LARGE_ROW_COUNT])
def test_a_polars_category_only_in_zero_weight_rows_is_not_a_state(n_rows):
    X = pl.DataFrame({"x": ["b", "a"] * n_rows + ["z"]}).cast(pl.Categorical)
    schema, _ = TrainingDataReader().read(X, np.arange(len(X)) % 2, np.arange(len(X)) < 2 * n_rows)
    assert schema.features[0].states == ("a", "b")


def test_an_integer_only_in_unlabelled_rows_is_read_like_a_float():
    X, y = np.array([[0], [1], [0], [1], [2]], np.int8), ["p", "q", "p", "q", None]
    for table in (X, X * 1.0):
        assert TrainingDataReader(unlabelled=True).read(table, y)[0].features[0].states == (0, 1)
