"""Identifiers among the features and the labels, row numbers, and misspelt labels."""

import pickle
import zipfile

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from tests.support import make_mixed_table

ESTIMATORS = [
    bn.NaiveBayes,
    bn.TAN,
    bn.AODE,
    bn.KDB,
    bn.BeliefNetwork,
    bn.GaussianBayes,
    bn.AutoBayes,
]


def make_named_table(row_count=400):
    X, y = make_mixed_table(n=row_count)
    names = [f"Surname{row}, Pat" for row in range(row_count)]
    return X[["colour", "shape"]].assign(name=names), y


def convert_to_dask(X, y, partition_count=5):
    table = dd.from_pandas(X.assign(label=y), npartitions=partition_count)
    return table[list(X)], table["label"]


def assert_warns_ignored():
    return pytest.warns(bn.PooledStatesWarning, match="'name' is ignored")


def assert_not_stored(model):
    assert model.states_["name"][0] == "(other)"
    assert b"Surname" not in pickle.dumps(model)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_names_are_not_stored(estimator, tmp_path):
    X, y = make_named_table()
    with assert_warns_ignored():
        model = estimator().fit(X, y)
    assert_not_stored(model)
    model.save(tmp_path / "model.bnc")
    with zipfile.ZipFile(tmp_path / "model.bnc") as archive:
        assert not any(b"Surname" in archive.read(name) for name in archive.namelist())
    assert_allclose(model.predict_proba(X.assign(name="Nobody")), model.predict_proba(X))


def test_names_are_not_in_the_report_or_the_exports(tmp_path):
    X, y = make_named_table()
    with assert_warns_ignored():
        model = bn.TAN().fit(X, y)
    model.report(tmp_path / "report.html", X, y)
    model.export(tmp_path / "model.bif")
    for text in (model.to_sql("t"), *(path.read_text("utf-8") for path in tmp_path.iterdir())):
        assert "colour" in text
        assert "Surname" not in text


CONVERSIONS = {
    "category": lambda X: X.astype("category"),
    "polars": lambda X: pl.from_pandas(X).cast(pl.Categorical),
    "arrow": pa.table,
    "missing": lambda X: X.assign(name=X["name"].mask(X.index % 3 > 0)),
    "placeholders": lambda X: X.assign(name=X["name"].mask(X.index % 2 > 0, "N/A")),
    "namesakes": lambda X: X.assign(name=X["name"].to_numpy()[X.index % 380]),
}


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_names_are_ignored_in_any_form(conversion):
    X, y = make_named_table()
    with assert_warns_ignored():
        model = bn.TAN().fit(CONVERSIONS[conversion](X), y)
    assert_not_stored(model)
    expected = bn.TAN().fit(X.drop(columns="name"), y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_the_threshold_is_twenty_rows():
    assert len(bn.NaiveBayes().fit(*make_named_table(20)).states_["name"]) == 20
    with assert_warns_ignored():
        assert_not_stored(bn.NaiveBayes().fit(*make_named_table(21)))


def test_only_naming_the_column_keeps_it():
    X, y = make_named_table()
    assert len(bn.NaiveBayes(categorical_features=["name"]).fit(X, y).states_["name"]) == 400
    with assert_warns_ignored():
        assert_not_stored(bn.NaiveBayes(categorical_features="all").fit(X, y))


@pytest.mark.parametrize(("row_count", "weight"), [(400, 3), (50, 1500.5)])
def test_weights_do_not_hide_names(row_count, weight):
    with assert_warns_ignored():
        assert_not_stored(bn.TAN().fit(*make_named_table(row_count), weight))


def test_a_frequency_table_equals_its_repeated_rows():
    X, y = make_named_table(40)
    rows = np.arange(40).repeat(3)
    expected = bn.NaiveBayes().fit(X.iloc[rows], y.iloc[rows]).states_
    with pytest.warns(bn.SuspectColumnWarning, match="40 states in 40 rows"):
        assert bn.NaiveBayes().fit(X, y, 3).states_ == expected


@pytest.mark.filterwarnings("ignore", category=bn.SuspectColumnWarning)
@pytest.mark.parametrize("estimator", [bn.TAN, bn.KDB, bn.GaussianBayes])
@pytest.mark.parametrize("batch_count", [1, 16])
def test_names_are_dropped_from_batches(estimator, batch_count):
    (X, y), model = make_named_table(), estimator()
    X["name"] = X["name"].mask(X.index % 4 == 0)
    with assert_warns_ignored():
        for rows in np.split(X.index.to_numpy(), batch_count):
            model.partial_fit(X.loc[rows], y[rows])
    assert_not_stored(model)


@pytest.mark.filterwarnings("ignore", category=bn.SuspectColumnWarning)
@pytest.mark.parametrize("state_count", [30, 1000])
def test_small_batches_keep_a_real_category(state_count):
    codes = np.append(np.arange(30), np.random.default_rng(0).integers(0, state_count, 2970))
    X, y = pd.DataFrame({"shop": [f"s{code}" for code in codes], "other": "a"}), codes % 2
    model = bn.NaiveBayes()
    for rows in np.split(np.arange(3000), 100):
        model.partial_fit(X.iloc[rows], y[rows])
    assert_allclose(model.predict_proba(X), bn.NaiveBayes().fit(X, y).predict_proba(X))
    assert model.score(X, y) == 1


@pytest.mark.parametrize("conversion", ["category", "missing", "placeholders"])
def test_names_are_ignored_on_dask(conversion):
    X, y = make_named_table()
    with assert_warns_ignored():
        assert_not_stored(bn.TAN().fit(*convert_to_dask(CONVERSIONS[conversion](X), y, 25)))


def make_sorted_table():
    X, y = make_mixed_table()
    order = y.sort_values().index
    return X.loc[order].reset_index(drop=True), y[order].reset_index(drop=True)


@pytest.mark.parametrize("estimator", [bn.TAN, bn.GaussianBayes, bn.AutoBayes])
@pytest.mark.parametrize("first", [1, 5000.0])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_row_number_in_a_sorted_table_gets_a_warning(estimator, first, shuffled):
    X, y = make_sorted_table()
    X = X.assign(row=X.index + first)
    X = X.sample(frac=0.7, random_state=0) if shuffled else X
    with pytest.warns(bn.SuspectColumnWarning, match="'row' looks like a row number"):
        estimator().fit(X, y[X.index])


def test_a_row_number_gets_a_warning_on_dask():
    X, y = make_sorted_table()
    with pytest.warns(bn.SuspectColumnWarning, match="'row' looks like a row number"):
        bn.TAN().fit(*convert_to_dask(X[["colour"]].assign(row=X.index), y))


@pytest.mark.filterwarnings("error")
def test_real_features_are_not_row_numbers():
    X, y = make_sorted_table()
    rng = np.random.default_rng(0)
    X = X.assign(
        income=np.sort(rng.choice(10**6, 300, replace=False)),
        age=np.sort(rng.integers(18, 90, 300)),
        key=rng.permutation(300),
        rank=X.index,
    )
    bn.NaiveBayes(bins={"rank": "auto"}).fit(X, y)


def fit_labels(source, labels):
    y = pd.Series(labels)
    X = pd.DataFrame({"x": np.arange(len(y)) % 3})
    if source == "batches":
        return bn.NaiveBayes().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    if source == "dask":
        return bn.NaiveBayes().fit(*convert_to_dask(X.astype("category"), y))
    return getattr(bn, source)().fit(X, y)


SOURCES = ["TAN", "GaussianBayes", "MultinomialBayes", "batches", "dask"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("typo", ["good.", "'good'", "goood", "godo"])
def test_a_misspelt_label_gets_one_warning(source, typo):
    with pytest.warns(bn.SuspectColumnWarning) as caught:
        fit_labels(source, ["good", "bad"] * 150 + [typo])
    assert len(caught) == 1
    assert f"{typo!r} beside 'good'" in str(caught[0].message)


def test_punctuation_gets_a_warning_at_any_frequency():
    with pytest.warns(bn.SuspectColumnWarning, match=r"'>50K\.' beside '>50K'"):
        fit_labels("TAN", [">50K", ">50K", ">50K.", "<=50K"] * 20)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("A", "A+"),
        ("C", "C++"),
        ("5", ".5"),
        ("class1", "class2"),
        ("grade A", "grade E"),
        ("type II", "type III"),
        ("bear", "pear"),
        ("good", "vgood"),
    ],
)
def test_a_rare_class_is_not_a_misspelling(common, rare):
    fit_labels("TAN", [common] * 100 + [rare])


@pytest.mark.parametrize("source", [*SOURCES, "AutoBayes", "KDB"])
@pytest.mark.parametrize(
    "labels", [np.arange(2000), pd.Categorical(map("id{}".format, range(2000)))]
)
def test_an_identifier_is_refused_as_y(source, labels):
    with pytest.raises(ValueError, match="y looks like an identifier"):
        fit_labels(source, labels)


@pytest.mark.parametrize("source", ["TAN", "MultinomialBayes", "dask"])
@pytest.mark.parametrize(("class_count", "row_count"), [(26, 26), (300, 600)])
def test_many_real_classes_fit(source, class_count, row_count):
    assert len(fit_labels(source, np.arange(row_count) % class_count).classes_) == class_count


def test_one_row_for_each_declared_class_fits():
    labels = np.arange(300)
    model = bn.MultinomialBayes().partial_fit(np.eye(300), labels, classes=labels)
    assert model.score(np.eye(300), labels) == 1
