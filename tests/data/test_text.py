"""Parsing of text: spellings, numbers, dates, percentages and placeholders."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bnclassify as bn


def fit_column(values, y=None, **options):
    y = np.arange(len(values)) % 2 if y is None else list(y)
    return bn.NaiveBayes(parameters="bayes", **options).fit(pd.DataFrame({"x": values}), y)


def test_words_that_differ_by_case_are_one_state_or_class():
    assert_allclose(
        fit_column(["Good", "good", "bad", "bad"], "ppqq").predict_proba([["good"]])[0, 0], 0.75
    )
    words = ["NO", "no", "no", "New  York", "new york", "new york"]
    model = fit_column(words, words)
    assert model.states_ == {"x": ["new york", "no"], "class": ["new york", "no"]}
    model.partial_fit([["No"], ["Maybe"], ["MAYBE"], ["Maybe"]], ["nO"] * 4)
    assert model.states_ == {"x": ["Maybe", "new york", "no"], "class": ["new york", "no"]}
    assert model.cpd("x", counts=True)["count"].loc["no"].tolist() == [3, 0, 4]


@pytest.mark.parametrize(
    "states", [["AA", "Aa", "aa"], ["AaBb", "aabb"], ["A/a", "a/a"], ["M", "m"]]
)
def test_letters_and_genotypes_stay_distinct(states):
    with pytest.warns(bn.SimilarStatesWarning):
        assert fit_column(states).states_["x"] == states
    with pytest.warns(bn.SimilarStatesWarning):
        assert fit_column(states[:1]).partial_fit([states[1:2]], [0]).states_["x"] == states[:2]


def test_declared_categories_stay_distinct():
    states = ["polish", "Polish", "?"]
    assert fit_column(pd.Categorical(states, states)).states_["x"] == states


def test_superscripts_are_not_digits():
    model = fit_column(["m²", "m2"], ["10²", "102"]).partial_fit([["m2"]], [102])
    assert model.predict([["m²"], ["m2"]]).tolist() == ["10²", "102"]


@pytest.mark.parametrize(
    "states",
    [
        ["38", "250.01", *map(str, range(401, 419)), "428", "V53"],
        [*map(str, range(1, 600)), "E878", "V53"],
        ["<1", *map(str, range(1, 21)), ">20"],
        [*map(str, range(1, 30)), "30+", "never"],
        [f"{row}{seat}" for row in range(10, 14) for seat in "ABCDEF"],
    ],
)
def test_numbers_among_codes_are_categories_in_natural_order(states):
    assert fit_column(states[::-1] * 4).states_["x"] == states
    assert fit_column(states[5:] * 4).partial_fit(np.c_[states[:6]], [0] * 6).states_["x"] == states


@pytest.mark.parametrize(
    "form", ["10.0.{}.1", "555 123 40{}", "{0}-{0}-77", "{}-A", "{} Elm Road 4"]
)
def test_identifiers_that_hold_digits_are_not_refused(form):
    assert len(fit_column([form.format(n) for n in range(10, 40)] * 2).states_["x"]) == 30


@pytest.mark.parametrize("token", ["?", "-", "n/a", "\t?", "N/A ", "nan"])
@pytest.mark.parametrize("n", [3, 200])
def test_placeholders_among_numbers_are_missing_values(token, n):
    numbers, text = [*range(n), np.nan], [*map("\t{}".format, range(n)), token]
    expected = fit_column(numbers).predict_proba(np.c_[numbers])
    assert fit_column(text).states_ == fit_column(numbers).states_
    assert_array_equal(fit_column(text).predict_proba(np.c_[text]), expected)


@pytest.mark.parametrize(
    "values",
    [
        *(
            [form.format(n) for n in range(100, 130)]
            for form in ("$1,{}", "{},5", "{} kg", "{},5%")
        ),
        [f"{n:,}" for n in range(900, 1100, 5)],
        [*map(str, np.arange(200) / 4), "12o"],
        [*map(str, range(30)), "12,5"],
        [*map(str, np.arange(200) / 4), "refused"],
        [*map(str, np.arange(200) / 4), "#DIV/0!"],
    ],
)
def test_ambiguous_amounts_are_refused_with_the_cause(values):
    with pytest.raises(ValueError, match=r"'x' looks numeric.*categorical_features"):
        fit_column(values)
    assert len(fit_column(values, categorical_features=["x"]).states_["x"]) == len(values)


DAYS = pd.Series(pd.date_range("2020-01-01", periods=300))
FORMATS = ["%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%Y %I:%M %p"]
FORMATS += ["%d %b %Y", "%B %d, %Y", "%d-%b-%y"]


@pytest.mark.parametrize("form", FORMATS)
def test_dates_are_read_when_fitting_and_predicting(form, tmp_path):
    y, text = DAYS.dt.month % 2, DAYS.dt.strftime(form)
    model, expected = fit_column(text, y), fit_column(DAYS, y)
    assert model.states_ == expected.states_
    assert expected.predict(text.to_frame("x")).tolist() == y.tolist()
    model.save(tmp_path / "model")
    assert bn.load(tmp_path / "model").predict([[text[31]]]).tolist() == [0]  # 1 February


@pytest.mark.parametrize("extra", [[], ["13/01/2020", "01/13/2020"]])
def test_dates_whose_day_and_month_could_be_swapped_are_refused(extra):
    text = [*DAYS[DAYS.dt.day <= 12].dt.strftime("%d/%m/%Y"), *extra]
    with pytest.raises(ValueError, match=r"'x' holds dates as text.*format="):
        fit_column(text)
    with pytest.raises(ValueError, match=r"'x' holds dates as text.*format="):
        fit_column(DAYS).predict(np.c_[text])


def test_question_marks_and_nan_are_missing_values():
    model = bn.NaiveBayes().fit(np.array([["a"], [np.nan], ["?"], ["-"]]), list("+-+-"))
    assert model.states_ == {"x0": ["-", "a"], "class": ["+", "-"]}
    assert_allclose(model.predict_proba([["?"], ["nan"]]), 0.5)
    with pytest.raises(ValueError, match="missing labels"):
        fit_column(list("abab"), "pq?q")
    assert bn.NaiveBayes(em=True).fit(np.c_[list("abab")], list("pq?q")).classes_.tolist() == [
        "p",
        "q",
    ]


def test_mixed_labels_keep_their_types():
    assert fit_column(list("abc"), [0, 1, "unsure"]).predict(np.c_[list("abc")]).tolist() == [
        0,
        1,
        "unsure",
    ]


RATES = np.random.default_rng(0).normal(8, 5, 300).round(2)


@pytest.mark.parametrize("estimator", [bn.TAN, bn.GaussianBayes])
@pytest.mark.parametrize("form", ["{:.2f}%", " {:+} %", "{}\N{FULLWIDTH PERCENT SIGN}"])
@pytest.mark.parametrize("rates", [RATES, RATES // 10 * 10], ids=["many", "few"])
def test_percentages_are_the_numbers_that_they_show(estimator, form, rates, tmp_path):
    numbers, y = pd.DataFrame({"x": [*rates, np.nan]}), [*(rates > 9), True]
    text = pd.DataFrame({"x": [*map(form.format, rates), "n/a"]})
    expected = estimator().fit(numbers, y).predict_proba(numbers)
    estimator().fit(text, y).save(tmp_path / "model")
    for X in (text, numbers):
        assert_allclose(bn.load(tmp_path / "model").predict_proba(X), expected)


def test_percentages_and_bare_numbers_are_not_mixed_silently():
    with pytest.raises(ValueError, match=r"'x' holds numbers.*'8\.9%'"):
        fit_column(RATES / 100).predict([["8.9%"]])
    with pytest.raises(ValueError, match=r"'x' looks numeric.*%', '0\.089'"):
        fit_column([*map("{}%".format, RATES), "0.089"])


@pytest.mark.parametrize("on_dask", [False, True])
def test_all_ambiguous_columns_are_named_in_one_error(on_dask):
    forms = {"price": "$1,{}", "rate": "{}%", "mass": "{} kg", "share": "{},5%"}
    X = pd.DataFrame({name: map(form.format, range(100, 160)) for name, form in forms.items()})
    X = X.assign(y=X.index % 2)
    X = dd.from_pandas(X, npartitions=2) if on_dask else X
    with pytest.raises(ValueError, match=r"categorical_features=\['price', 'mass', 'share'\]"):
        bn.TAN().fit(X[list(forms)], X["y"])


@pytest.mark.parametrize(
    ("form", "message"),
    [("{}", "numbers beside text such as 'never'"), ("{} m2", "start with a number.*'1 m2'")],
)
def test_the_example_in_a_warning_matches_its_message(form, message):
    with pytest.warns(bn.SuspectColumnWarning, match=message):
        fit_column(["never", *map(form.format, range(1, 60))] * 4)


def test_percentages_are_imputed_as_percentages():
    X = pd.DataFrame({"x": ["2%", "4%", None] * 4})
    assert fit_column(X["x"]).impute(X)["x"][2] == "3%"
