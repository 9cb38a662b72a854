"""Bins do not depend on the scale of weights, on copies of rows, or on how a number is stored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

import bnclassify as bn
from tests.support import make_mixed_table


def fit_edges(X, y, weights=None, **options):
    model = bn.NaiveBayes(**options).fit(X, y, weights)
    return {name: cuts.tolist() for name, cuts in model.bin_edges_.items()}


@pytest.mark.parametrize("digits", [1, 8])
def test_balanced_weights_keep_the_auc(digits):
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.02
    X = (rng.normal(size=(len(y), 10)) + 0.4 * y[:, None]).round(digits)
    unweighted, balanced = (
        roc_auc_score(y[1::2], bn.TAN().fit(X[::2], y[::2], weights).predict_proba(X[1::2])[:, 1])
        for weights in (None, compute_sample_weight("balanced", y[::2]))
    )
    assert balanced > unweighted - 0.02


@pytest.mark.parametrize("bins", ["auto", "mdl"])
def test_duplicate_rows_do_not_change_the_cuts(bins):
    X, y = bn.datasets.load_credit()
    expected, rng = fit_edges(X, y, bins=bins), np.random.default_rng(0)
    for weights in (100, 1e-3, rng.integers(1, 100, len(y)), np.where(y == "bad", 7, 1)):
        assert fit_edges(X, y, weights, bins=bins) == expected
    assert fit_edges(pd.concat([X] * 10), pd.concat([y] * 10), bins=bins) == expected


@pytest.mark.parametrize("digits", [1, 2, 8])
def test_copies_add_no_bins_to_a_lone_column(digits):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 1)).round(digits), rng.random(1000) < 0.5
    assert len(fit_edges(X, y, np.where(y, 100, 30))["x0"]) == len(fit_edges(X, y)["x0"]) == 3


def test_heavy_weights_keep_the_accuracy():
    X, y = bn.datasets.load_credit()
    unweighted, weighted = (
        bn.TAN().fit(X[:700], y[:700], w).score(X[700:], y[700:]) for w in (1, 100)
    )
    assert weighted > unweighted - 0.05


@pytest.mark.parametrize("fraction", [0.02, 0.3, 1])
def test_integer_weights_equal_repeats(fraction):
    (X, y), rng = make_mixed_table(), np.random.default_rng(1)
    weights = np.where(rng.random(len(y)) < fraction, rng.integers(0, 5, len(y)), 1)
    rows = np.repeat(np.arange(len(y)), weights)
    assert fit_edges(X, y, weights) == fit_edges(X.iloc[rows], y.iloc[rows])


@pytest.mark.parametrize("rates", [np.linspace(0.05, 0.95, 10), [0.1, 0.9] * 30, [0, 1] * 6])
def test_a_frequency_table_yields_its_rates(rates):
    x = np.arange(len(rates))[:, None]
    X, y = np.vstack([x, x]), np.repeat([1, 0], len(x))
    weights = 5000 * np.append(rates, np.subtract(1, rates))
    assert_allclose(bn.NaiveBayes().fit(X, y, weights).predict_proba(x)[:, 1], rates, atol=0.01)
    assert fit_edges(X, y, weights / weights.sum()) == fit_edges(X, y, weights / weights.mean())


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]", "float16"])
def test_a_short_float_is_the_number_that_it_prints_as(dtype):
    X = pd.DataFrame({"t": [37.0, 38.1]})
    model, short = bn.NaiveBayes(bins={"t": [38.1]}).fit(X, ["low", "high"]), X.astype(dtype)
    assert model.predict(short).tolist() == ["low", "high"]
    assert model.query("t", {"t": np.float32(38.1)}).idxmax() == ">= 38.1"
    assert model.predict([[np.float32(38.1)]]).tolist() == ["high"]
    assert bn.NaiveBayes().fit(short, ["low", "high"]).states_["t"] == [37.0, 38.1]


@pytest.mark.parametrize("scale", [1e-30, 0.1, 1, 1e9, 1e40])
def test_an_edge_is_the_number_that_its_label_shows(scale):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"round": np.arange(1, 9).repeat(25), "raw": rng.normal(size=200)}) * scale
    model = bn.NaiveBayes(bins=8).fit(X, np.arange(200) % 2)
    for name, cuts in model.bin_edges_.items():
        label_values = [
            float(state.removeprefix(">= ").split()[0]) for state in model.states_[name][1:]
        ]
        assert label_values == cuts.tolist()
    if scale == 0.1:
        assert model.query("round", {"round": 0.15}).idxmax() == "0.15 to 0.25"
        assert max(map(len, model.states_["raw"])) < 30


@pytest.mark.parametrize("convert", [lambda cut: cut, lambda cut: cut.astype(str)])
def test_raw_numbers_fall_in_the_intervals_of_pandas_cut(convert):
    X = pd.DataFrame({"x": convert(pd.cut([5, 5, 15, 15], [0, 10, 20]))})
    model = bn.NaiveBayes(parameters="bayes").fit(X, list("ppqq"))
    assert_allclose(model.predict_proba([[15], [10], [20]])[:, 1], [3 / 4, 1 / 4, 3 / 4])
    with pytest.warns(bn.UnknownCategoryWarning):
        assert_allclose(model.predict_proba([[0]]), 0.5)
    assert len(model.partial_fit([[3], [12]], list("pq")).states_["x"]) == 2


@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_a_network_from_pgmpy_takes_the_raw_rows(missing):
    X, y = bn.datasets.load_credit()
    X = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X["age"], "D"))
    X["age"] = X["age"].mask(X.index % 9 == 0) / 7
    tan = bn.TAN(missing=missing).fit(X, y)
    imported = bn.BeliefNetwork.from_pgmpy(tan.network_, "class")
    assert_allclose(imported.predict_proba(X), tan.predict_proba(X))


@pytest.mark.parametrize(
    ("batches", "labels"),
    [
        ([[1], [9], [1], [9]], ["p", "q", "p", "q"]),
        ([[1, 2], [8, 9]], ["pp", "qq"]),
        ([[n] for n in range(8)], list("ppqqppqq")),
        ([[5, 5], [1, 5, 9]], ["pp", "qpq"]),
        ([range(50, 100), range(50), range(100, 150)], ["p" * 50, "q" * 50, "r" * 50]),
    ],
)
def test_later_batches_add_bins_where_the_first_left_none(batches, labels, tmp_path):
    model = bn.NaiveBayes()
    for x, y in zip(batches, labels, strict=True):
        model.partial_fit(np.c_[list(x)], list(y)).save(tmp_path / "model")
        model = bn.load(tmp_path / "model")
    X, y = np.concatenate([list(x) for x in batches])[:, None], list("".join(labels))
    assert model.predict(X).tolist() == y
    batch_model = bn.NaiveBayes(bins=model.bin_edges_).fit(X, y)
    assert_array_equal(*(m.cpd("x0", counts=True)["count"] for m in (model, batch_model)))


@pytest.mark.parametrize("spike", [-1, 0.3, 2])
def test_remaining_bins_are_balanced_around_a_tied_value(spike):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(5000) < 0.7, spike, rng.random(5000))
    counts = np.bincount(np.searchsorted(fit_edges(x[:, None], x > 0.5, bins=5)["x0"], x, "right"))
    assert len(counts) == 5
    assert_allclose(np.sort(counts)[:4], (x != spike).sum() / 4, rtol=0.25)


@pytest.mark.parametrize("seed", range(20))
def test_a_number_of_bins_is_met_wherever_there_are_enough_values(seed):
    rng = np.random.default_rng(seed)
    x, bin_count = rng.choice(12, 300, p=rng.dirichlet(np.full(12, 0.3))), int(rng.integers(2, 10))
    assert len(fit_edges(x[:, None], x % 2, bins=bin_count)["x0"]) + 1 == min(
        bin_count, len(set(x))
    )
