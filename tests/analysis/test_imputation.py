from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.data.units import Unit
from bnclassify.data.variables import Bins
from tests import support

X, Y = support.make_mixed_table()


@pytest.mark.parametrize("model", [bn.TAN(), bn.AODE(), bn.GaussianBayes()], ids=repr)
def test_modes_and_means_fill_only_what_is_missing(model):
    table = X.set_axis(X.index[::-1] + 7)
    before, filled = table.copy(), model.fit(X, Y).impute(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    marginals, is_missing = model.marginals(table), table["shape"].isna()
    assert (
        filled["shape"][is_missing].tolist()
        == marginals["shape"][is_missing].idxmax(axis=1).tolist()
    )
    is_missing = table["width"].isna()
    if isinstance(model, bn.GaussianBayes):
        expected = marginals["width", "mean"]
    else:
        observed = X["width"].dropna()
        means = observed.groupby(
            np.searchsorted(model.bin_edges_["width"], observed, "right")
        ).mean()
        expected = marginals["width"] @ means.to_numpy()
    assert_allclose(filled["width"][is_missing], expected[is_missing])
    assert filled.notna().all(axis=None)


@pytest.mark.parametrize(
    "model",
    [bn.TAN(), bn.TAN(missing="state"), bn.TAN(parameters="conditional"), bn.GaussianBayes()],
    ids=repr,
)
def test_every_dtype_is_preserved(model):
    days = pd.to_timedelta(X["height"], "D").dt.round("s").astype("m8[s]")
    noise = np.random.default_rng(0).normal(size=(4, len(X)))
    table = X.assign(
        colour=X["colour"].astype("category"),
        width=X["width"].astype(np.float32),
        flag=X["flag"].astype("boolean"),
        count=(X["height"] + 5 * noise[0]).round().astype("Int64"),
        span=days,
        moment=(pd.Timestamp("2020-01-01") + days * (1 + noise[1] / 9)).dt.tz_localize(
            "Asia/Tokyo"
        ),
        arrow=(X["width"] + noise[2]).astype(pd.ArrowDtype(pa.float64())),
        text=(X["width"] + noise[3]).map("{:.2f}".format).replace("nan", "?"),
        shape=X["shape"].astype(object),
    )
    filled = model.fit(table, Y).impute(table)
    assert filled.dtypes.equals(table.dtypes)
    assert filled.notna().all(axis=None)
    assert "?" not in set(filled["text"])
    assert set(filled["shape"]) == set(X["shape"].dropna())
    for name in ("count", "span", "moment"):
        assert filled[name].between(table[name].min(), table[name].max()).all()


def test_the_class_is_evidence_and_other_columns_pass_through():
    model = bn.TAN().fit(X, Y)
    table = X.assign(note=None, kind=Y.mask(X.index < 5), colour=np.nan).iloc[:, ::-1]
    filled = model.impute(table)
    assert list(filled) == list(table)
    assert filled["note"].isna().all()
    assert filled["kind"][:5].tolist() == model.predict(table[:5]).tolist()
    assert filled["colour"].tolist() == model.marginals(table)["colour"].idxmax(axis=1).tolist()
    assert not filled["colour"].equals(model.impute(table.drop(columns="kind"))["colour"])


def test_a_new_category_stays():
    with pytest.warns(bn.UnknownCategoryWarning):
        filled = bn.TAN().fit(X, Y).impute(X.replace({"shape": {"box": "cube"}}))
    assert (filled["shape"] == "cube").sum() == (X["shape"] == "box").sum()


def test_the_container_type_is_preserved():
    model = bn.TAN().fit(X, Y)
    expected, table = model.impute(X), pl.from_pandas(X)
    assert model.impute(table).equals(pl.from_pandas(expected))
    assert model.impute(table.to_arrow()).schema == table.to_arrow().schema
    assert (model.impute(X.to_numpy()) == expected.to_numpy()).all()
    row = X.index[X["width"].isna()][0]
    assert model.impute(support.get_observed(X.loc[row])) == pytest.approx(
        expected.loc[row].to_dict()
    )
    numbers = X[["width", "height"]].to_numpy(np.float32)
    assert bn.TAN().fit(numbers, Y).impute(numbers).dtype == np.float32


def test_means_of_bins_follow_weights_batches_and_saving(tmp_path):
    table, labels = pd.DataFrame({"x": [1.0, 3, 11, 15]}), list("ppqq")
    blank = pd.DataFrame({"x": np.nan, "class": ["p", "q"]})
    model = bn.NaiveBayes(bins={"x": [10]}, parameters="mle").fit(table, labels, [3, 1, 1, 1])
    model.save(tmp_path / "model.bnc")
    assert_allclose(bn.load(tmp_path / "model.bnc").impute(blank)["x"], [1.5, 13])
    model = bn.NaiveBayes(parameters="mle")
    model.partial_fit(table[:2], labels[:2], classes=["p", "q"]).partial_fit(table[2:], labels[2:])
    assert_allclose(model.impute(blank)["x"], [2, 13])


def test_bins_without_means_use_their_midpoints():
    bins = Bins("x", np.array([0.0, 2, 6]), Unit())
    assert_allclose(bins.representative_values, [-1, 1, 4, 8])
    assert_allclose(replace(bins, span=(-10, 8)).representative_values, [-5, 1, 4, 7])
    low, high = replace(bins, edges=np.array([5.0])).representative_values
    assert 4.99 < low < 5 <= high < 5.01
