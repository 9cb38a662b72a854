"""Codes among numbers are states of their own, and never flatten a monotone feature."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn

CONDITIONAL = {"parameters": "conditional"}


def draw_labels(rates, seed=0):
    """Return labels whose frequency follows `rates` closely in any run of rows."""
    return np.diff(np.floor(np.cumsum(np.append(np.random.default_rng(seed).random(), rates)))) > 0


def make_scores():
    rng = np.random.default_rng(0)
    score = np.concatenate([[-9999] * 80, [-8888] * 80, np.sort(rng.integers(300, 851, 8000))])
    rates = np.select([score == -9999, score == -8888], [0.9, 0.025], 0.6 - (score - 300) / 1100)
    return pd.DataFrame({"score": score, "noise": rng.normal(size=len(score))}), draw_labels(rates)


def make_months(code=-7, code_rate=0.05):
    rng = np.random.default_rng(0)
    months = np.sort(np.where(rng.random(8000) < 0.3, code, rng.integers(0, 81, 8000)))
    rates = np.where(months == code, code_rate, 0.62 * np.exp(-months.clip(0) / 57))
    return pd.DataFrame({"months": months, "noise": rng.normal(size=8000)}), draw_labels(rates)


def predict_at(model, name, values):
    return model.predict_proba(pd.DataFrame({name: values, "noise": 0.0}))[:, 1]


@pytest.mark.parametrize(
    "model",
    [bn.TAN(**CONDITIONAL), bn.NaiveBayes(), bn.AODE(), bn.BeliefNetwork(), bn.AutoBayes()],
    ids=repr,
)
def test_a_repeated_value_apart_from_the_rest_keeps_its_rate(model):
    model = clone(model).fit(*make_scores())
    assert model.states_["score"][-2:] == [-9999, -8888]
    assert model.bin_edges_["score"].min() > 300
    tolerance = 0.15 if isinstance(model, bn.AutoBayes) else 0.05  # its boosted member shrinks
    assert_allclose(predict_at(model, "score", [-9999, -8888]), [0.9, 0.025], atol=tolerance)
    assert predict_at(model, "score", [380]) == pytest.approx(0.527, abs=0.05)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-9, -8, -7, *range(40)], [-9, -8, -7]),
        ([-1, *range(40)], [-1]),
        ([-9, -8, *range(0, 4000, 100)], [-9, -8]),
        ([*range(14), 96, 98], [96, 98]),
        ([-999.9, *np.linspace(0, 1, 50), 999], [-999.9, 999]),
        ([0, 1, 9], [9]),
        (range(-3, 40), []),
        (10.0 ** np.arange(-3, 5), []),
        ([6, 12, 18, 24, 36, 48, 60, 72], []),
        ([*range(40), np.inf], []),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_which_values_are_detected(values, expected, dtype):
    column = np.repeat(np.array(values, dtype), 10)
    model = bn.NaiveBayes().fit(column[:, None], np.arange(len(column)) % 2)
    assert model.states_["x0"][len(model.bin_edges_["x0"]) + 1 :] == expected
    for value in expected:
        assert model.query("x0", {"x0": dtype(value)}).idxmax() == value
        assert model.marginals(np.full((2, 1), value, dtype))["x0"].iloc[0].idxmax() == value


def test_an_outlier_is_no_code_and_an_empty_list_detects_none():
    X, y = make_scores()
    assert -9999 not in bn.NaiveBayes().fit(X[78:], y[78:]).states_["score"]
    assert -9999 not in bn.NaiveBayes(special_values={"score": []}).fit(X, y).states_["score"]


@pytest.mark.parametrize("special_values", [{"months": [-7]}, [-7], {"months": -7}])
@pytest.mark.parametrize("bins", ["auto", 40])
def test_a_declared_code_is_outside_the_order(special_values, bins):
    model = bn.TAN(**CONDITIONAL, monotone={"months": -1}, special_values=special_values, bins=bins)
    actual = predict_at(model.fit(*make_months()), "months", [-7, *range(81)])
    assert_allclose(actual[[0, 1, 11]], [0.05, 0.62, 0.52], atol=0.04)
    assert (np.diff(actual[1:]) <= 0).all()


@pytest.mark.parametrize(("code", "code_rate"), [(-7, 0.05), (-1, 0.05), (999, 0.6)])
@pytest.mark.parametrize("bins", ["auto", 10, {"months": [10, 40]}])
def test_an_undeclared_code_that_breaks_the_order_is_refused(code, code_rate, bins):
    model = bn.TAN(**CONDITIONAL, monotone={"months": -1}, bins=bins)
    with pytest.raises(ValueError, match=rf"special_values=\{{'months': \[{code}\]\}}"):
        model.fit(*make_months(code, code_rate))


@pytest.mark.parametrize(
    ("code", "code_rate", "special_values"),
    [(-7, 0.05, {"months": []}), (-7, 0.95, None), (-7, 0.58, None), (999, 0.02, None)],
)
def test_a_code_that_is_not_taken_out_stays_in_order(code, code_rate, special_values):
    model = bn.TAN(**CONDITIONAL, monotone={"months": -1}, special_values=special_values)
    model.fit(*make_months(code, code_rate))
    assert (np.diff(predict_at(model, "months", sorted([code, *range(81)]))) <= 0).all()
    if special_values is None:
        assert predict_at(model, "months", [code]) == pytest.approx(code_rate, abs=0.04)


LEVELS = ["low", "medium", "high"]
TENURES = ["< 1 year", "1 year", "2 years", "10+ years"]


def make_levels(levels, rates):
    return pd.DataFrame({"level": np.repeat(levels, 600)}), draw_labels(np.repeat(rates, 600))


@pytest.mark.parametrize("levels", [LEVELS, TENURES])
@pytest.mark.parametrize("convert", [lambda X: X, lambda X: X.astype("category"), pl.from_pandas])
def test_monotone_text_needs_a_declared_order(levels, convert):
    X, y = make_levels(levels, np.linspace(0.1, 0.8, len(levels)))
    with pytest.raises(ValueError, match=r"'level'.*ordered Categorical"):
        bn.TAN(**CONDITIONAL, monotone={"level": 1}).fit(convert(X), y)


@pytest.mark.parametrize(
    ("levels", "convert"),
    [
        (LEVELS, lambda X: X.astype(pd.CategoricalDtype(LEVELS, ordered=True))),
        (LEVELS, lambda X: pl.from_pandas(X).cast(pl.Enum(LEVELS))),
        (["<2", "2", ">10"], lambda X: X),
        (["no", "yes"], lambda X: X),
    ],
)
def test_monotone_follows_an_order_that_is_known(levels, convert):
    rates = np.linspace(0.1, 0.8, len(levels))
    X, y = make_levels(levels, rates)
    model = bn.TAN(**CONDITIONAL, monotone={"level": 1}).fit(convert(X), y)
    assert_allclose(model.predict_proba(X[::600])[:, 1], rates, atol=0.02)


def test_a_special_category_is_outside_the_order():
    levels, rates = [*LEVELS, "unknown"], [0.1, 0.4, 0.8, 0.2]
    X, y = make_levels(levels, rates)
    model = bn.TAN(**CONDITIONAL, monotone={"level": 1}, special_values={"level": ["unknown"]})
    model.fit(X.astype(pd.CategoricalDtype(levels, ordered=True)), y)
    assert_allclose(model.predict_proba(X[::600])[:, 1], rates, atol=0.02)


@pytest.mark.parametrize("bins", ["auto", {"score": [500, 700]}])
def test_batches_and_partitions_keep_the_states(bins):
    X, y = make_scores()
    model = bn.NaiveBayes(special_values=[-9999, -8888, 600], bins=bins, missing="state")
    X.loc[::7, "score"] = np.nan
    expected = clone(model).fit(X, y)
    table = dd.from_pandas(X.assign(y=y), npartitions=3)
    assert_allclose(
        clone(model).fit(table[list(X)], table["y"]).predict_proba(X), expected.predict_proba(X)
    )
    for start in range(len(X), 0, -4080):  # the codes and the lower scores come last
        model.partial_fit(X[start - 4080 : start], y[start - 4080 : start])
    counts = model.cpd("score", counts=True)["count"].sum()
    assert (
        counts[[-9999, -8888, 600]].tolist()
        == X["score"].value_counts()[[-9999, -8888, 600]].tolist()
    )
    assert counts["(empty)"] == X["score"].isna().sum()


@pytest.mark.parametrize("value_count", [4, 500])
def test_a_model_with_codes_survives_every_round_trip(value_count, tmp_path):
    X, y = make_scores()
    X["score"] = X["score"].where(X["score"] < 0, X["score"] * value_count // 850)
    model = bn.TAN(**CONDITIONAL).fit(X, y)
    assert model.states_["score"][-2:] == [-9999, -8888]
    model.save(tmp_path / "model.bnc")
    model.export(tmp_path / "model.bif")
    copies = [
        bn.load(tmp_path / "model.bnc"),
        bn.BeliefNetwork.from_pgmpy(model.network_, "class"),
        bn.BeliefNetwork.from_tables({name: model.cpd(name) for name in model.states_}, "class"),
        bn.BeliefNetwork.from_file(
            tmp_path / "model.bif", model.export(tmp_path / "model.bif")["variables"]["class"]
        ),
    ]
    values = [-9999, -8888, -9000, 1, 3, 250, 5000]
    for other in copies:
        assert_allclose(predict_at(other, "score", values), predict_at(model, "score", values))
    drawn = model.sample(2000, 0)
    assert (drawn["score"] == -9999).mean() == pytest.approx(0.01, abs=0.006)
    assert model.predict_proba(drawn)[drawn["score"] == -9999, 1].min() > 0.7


def test_the_scorecard_and_the_effects_show_each_code():
    model = bn.NaiveBayes(**CONDITIONAL).fit(*make_scores())
    card = model.scorecard().query("feature == 'score'").set_index("state")
    assert card.loc[-9999, "share"] == pytest.approx(80 / 8160)
    odds = np.diff(np.log(model.predict_proba(pd.DataFrame({"score": [-9999, -8888], "noise": 0}))))
    difference = card.loc[-9999, "points"] - card.loc[-8888, "points"]
    assert difference == pytest.approx(20 / np.log(2) * (odds[0, 0] - odds[1, 0]))
    texts = {text.get_text() for text in model.plot_effects("score").findobj(Text)}
    assert {"-9999", "-8888"} <= texts


def test_a_code_is_imputed_only_as_itself():
    X, y = make_months()
    X["has_history"] = X["months"] >= 0
    rows = pd.DataFrame({"months": np.nan, "noise": 0.0, "has_history": [False, True]})
    assert_allclose(bn.TAN().fit(X, y).impute(rows)["months"], [-7, 40], atol=2)


def test_a_date_may_be_a_code():
    X, y = make_months(-45_000, 0.9)
    X["months"] = pd.Timestamp("2023-03-17") + pd.to_timedelta(X["months"], "D")
    for special_values in (None, {"months": ["1900-01-01"]}, [-9]):
        model = bn.NaiveBayes(special_values=special_values).fit(X, y)
        assert model.states_["months"][-1] == "1900-01-01"
        assert model.predict_proba({"months": "1900-01-01"})[0, 1] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bn.TAN(special_values={"scor": [1]}), "special_values names 'scor'"),
        (bn.TAN(special_values={"score": ["n/a"]}), "'n/a' for column 'score'"),
        (bn.AutoBayes(special_values=[np.nan]), "missing='state'"),
        (bn.TAN(special_values=[-9999], bins=None), "'score' needs bins"),
    ],
)
def test_bad_special_values_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*make_scores())
