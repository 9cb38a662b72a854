"""The chart of effects."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bnclassify as bn
from tests.support import DEFAULTS, make_mixed_table


def get_svg_texts(chart):
    return [text.strip() for text in ElementTree.fromstring(chart.to_svg()).itertext()]


def get_titles(chart):
    return [axes.get_title() for axes in chart.axes]


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
def test_every_model_draws_the_requested_features(model):
    chart = clone(model).fit(*make_mixed_table()).plot_effects(["width", "colour"])
    assert get_titles(chart)[:2] == ["width", "colour"]
    assert {"ant", "bee", "cow", "red"} <= set(get_svg_texts(chart))


def test_bars_and_steps_are_the_centred_log_odds_over_raw_values():
    X, y = make_mixed_table(n=1000, gaps=0)
    model = bn.NaiveBayes(bins=10).fit(X, y == "ant")
    bars, steps = model.plot_effects(["colour", "height"]).axes

    def compute_centred_log_odds(name, values):
        odds = [np.diff(np.log(model.query("kind", {name: v})))[0] for v in values]
        rows = X.assign(**dict.fromkeys(X.columns.drop(name), np.nan))
        return odds - np.diff(model.predict_log_proba(rows)).mean()

    labels = [label.get_text() for label in bars.get_yticklabels()]
    assert [bar.get_width() for bar in bars.patches] == pytest.approx(
        compute_centred_log_odds("colour", labels)
    )
    x, effect = steps.lines[0].get_data()
    assert effect[::2] == pytest.approx(compute_centred_log_odds("height", (x[::2] + x[1::2]) / 2))


def test_each_arc_is_a_heat_map():
    model = bn.TAN().fit(*make_mixed_table())
    axis_labels = [{axes.get_xlabel(), axes.get_ylabel()} for axes in model.plot_effects().axes[5:]]
    arcs = [set(arc) for arc in model.dag_.edges() if "kind" not in arc]
    assert sorted(map(sorted, axis_labels)) == sorted(map(sorted, arcs))


@pytest.mark.parametrize("n_classes", [2, 40])
def test_dates_durations_missing_states_and_many_categories(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 3000), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 20_000, 3000), "s"),
            "$x^$ <b>": rng.choice([f"$shop_{n}$" for n in range(100)], 3000),
            "amount": np.where(rng.random(3000) < 0.1, np.nan, rng.lognormal(0, 5, 3000)),
        }
    )
    model = bn.TAN(bins=12, missing="state").fit(X, rng.integers(0, n_classes, 3000))
    text = get_svg_texts(model.plot_effects())
    assert {"2021-01-01", "$x^$ <b>", "(empty)", "uneven scale"} <= set(text)
    assert ("89 others" if n_classes == 2 else "11 of 100") in text


def test_a_wide_model_draws_its_strongest_features():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 30)) < 0.5).add_prefix("x")
    chart = bn.NaiveBayes().fit(X, (X["x29"] & (X.index > 9)).to_numpy()).plot_effects()
    assert (get_titles(chart)[0], len(chart.axes)) == ("x29", 24)
    assert "Not drawn: 6 weaker features." in get_svg_texts(chart)


def test_infinite_effects_constant_columns_and_no_effect():
    X = pd.DataFrame({"a": list("ppqr"), "b": [1.0, 2, 3, 4], "same": 1, "empty": np.nan})
    y = [0, 0, 1, 1]
    assert "∞" in get_svg_texts(bn.NaiveBayes(parameters="mle").fit(X, y).plot_effects())
    for model in (bn.TAN(), bn.GaussianBayes(), bn.AODE(), bn.BeliefNetwork(dag=[])):
        assert get_titles(model.fit(X, y).plot_effects(list(X)))[:4] == list(X)
    assert "No feature moves them." in get_svg_texts(model.plot_effects())


@pytest.mark.parametrize(
    ("features", "message"),
    [("size", "Unknown feature 'size'"), (["kind"], "is the class"), ([], "at least one")],
)
def test_invalid_features_raise_value_error(features, message):
    with pytest.raises(ValueError, match=message):
        bn.NaiveBayes().fit(*make_mixed_table()).plot_effects(features)


def test_an_unbinned_column_may_be_empty_or_constant():
    X, y = make_mixed_table()
    model = bn.TAN(bins=None).fit(X.assign(nothing=np.nan, same=1.0), y)
    assert "width" in model.plot_effects().to_svg()
