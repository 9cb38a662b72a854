"""The live network in Chromium, against `query`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bnclassify as bn
from tests import support
from tests.support import make_mixed_table

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::ResourceWarning")]

READ_PROBABILITIES = """() => [...document.querySelectorAll(".card [data-state]")].map((bar) => [
    +bar.closest(".card").dataset.variable, +bar.dataset.state, +bar.dataset.probability])"""
SET_EVIDENCE = """(findings) => findings.forEach(([variable, state]) => document.querySelector(
    `#cards [data-variable="${variable}"] [data-state="${state}"]`).click())"""


def find_card(page, name):
    return page.locator("#cards").get_by_role("group", name=name, exact=True)


def assert_matches_query(page, model, evidence):
    names, displayed = list(model.states_), page.evaluate(READ_PROBABILITIES)
    expected = [model.query(name, evidence).to_numpy() for name in names]
    assert {variable for variable, *_ in displayed} == set(range(len(names)))
    assert [probability for *_, probability in displayed] == pytest.approx(
        [expected[variable][state] for variable, state, _ in displayed], abs=1e-9
    )


def check_random_evidence(page, model):
    rng, states = np.random.default_rng(0), list(model.states_.items())
    assert_matches_query(page, model, {})
    for observed_fraction in (0.2, 0.5, 0.9):
        observed = np.flatnonzero(rng.random(len(states)) < observed_fraction).tolist() or [0]
        evidence = [(n, int(rng.integers(len(states[n][1])))) for n in observed]
        page.evaluate(SET_EVIDENCE, evidence)
        assert_matches_query(
            page, model, {states[n][0]: states[n][1][code] for n, code in evidence}
        )
        page.click("#clear-all")


@pytest.mark.parametrize(
    "model",
    [bn.TAN(), bn.TAN(parameters="conditional"), bn.KDB(), bn.FullBayes(), *support.AVERAGES[:2]],
    ids=repr,
)
def test_the_bars_equal_query(model, visit):
    model = clone(model).set_params(bins=4).fit(*make_mixed_table())
    check_random_evidence(visit(model.report()), model)


def test_the_bars_equal_query_in_70_nodes_of_which_the_class_has_parents(visit):
    network = support.make_random_network(0, 70, 0.05)
    target = max(network, key=lambda name: network.in_degree(name) * network.out_degree(name))
    model = bn.BeliefNetwork.from_pgmpy(network, target)
    check_random_evidence(visit(model.report()), model)


def test_evidence_too_unlikely_for_a_float_does_not_underflow(visit):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 8, (400, 500)), rng.integers(0, 2, 400)
    model = bn.NaiveBayes(parameters="bayes", categorical_features=list(range(500))).fit(X, y)
    assert np.exp(model.score_samples(X[:1])) == 0
    page = visit(model.report(X=X[:1], y=y[:1]))
    page.select_option("#examples", "0")
    displayed = [
        probability
        for variable, _, probability in page.evaluate(READ_PROBABILITIES)
        if variable == 500
    ]
    assert np.log(displayed[:2]) == pytest.approx(model.predict_log_proba(X[:1])[0], abs=1e-9)


def test_clicking_typing_and_clearing(visit):
    model = bn.TAN(bins={"width": [-1, 0.5, 2], "height": 20}).fit(*make_mixed_table())
    page = visit(model.report())
    find_card(page, "colour").get_by_text("red").click()
    find_card(page, "width").get_by_role("spinbutton").press_sequentially("-1")
    find_card(page, "height").get_by_role("spinbutton").fill("61.5")
    assert_matches_query(page, model, {"colour": "red", "width": -1, "height": 61.5})
    chips = page.locator("#findings button")
    assert chips.all_text_contents() == ["colour: red", "width: -1", "height: 61.5"]
    find_card(page, "colour").get_by_text("red").click()
    assert_matches_query(page, model, {"width": -1, "height": 61.5})
    page.get_by_label("Clear width").click()
    assert find_card(page, "width").get_by_role("spinbutton").input_value() == ""
    assert_matches_query(page, model, {"height": 61.5})
    chips.click()
    assert_matches_query(page, model, {})


def test_a_date_and_one_of_many_states(visit):
    rng = np.random.default_rng(0)
    days, town = rng.integers(0, 900, 900), rng.integers(0, 30, 900)
    X = pd.DataFrame({"day": pd.Timestamp("2020") + pd.to_timedelta(days, "D"), "town": town})
    model = bn.TAN(bins=5, categorical_features=["town"]).fit(X, days // 75 + town % 2)
    page = visit(model.report())
    find_card(page, "day").locator("input").fill("2021-03-04")
    find_card(page, "town").get_by_role("combobox").select_option(label="17")
    assert_matches_query(page, model, {"day": "2021-03-04", "town": 17})
    predicted = model.query("class", {"day": "2021-03-04", "town": 17}).idxmax()
    assert str(predicted) in page.locator("#answer .state span").all_text_contents()


def test_an_example_row_and_the_value_of_information(visit):
    X, y = make_mixed_table(gaps=0.3)
    model = bn.AODE().fit(X, y)
    page = visit(model.report(X=X, y=y))
    page.get_by_text("Try this row").nth(1).click()
    row = X.iloc[[model.predict_proba(X).max(axis=1).argmin()]]
    assert_matches_query(page, model, row)
    page.click("#clear-all")
    find_card(page, "colour").get_by_text("red").click()
    expected, rows = (
        model.value_of_information({"colour": "red"}),
        page.locator("#suggestions button"),
    )
    assert rows.locator("span").all_text_contents() == list(expected.index)
    nats = [float(row.get_attribute("data-nats")) for row in rows.all()]
    assert nats == pytest.approx(expected.to_numpy(), abs=1e-9)
    rows.first.click()
    page.keyboard.press("Enter")
    assert page.locator("#findings button").count() == 2


def test_impossible_evidence_shows_an_alert_and_can_be_cleared(visit):
    X = pd.DataFrame({"a": list("uuvv"), "b": list("sstt")})
    model = bn.NaiveBayes(parameters="mle").fit(X, list("ppqq"))
    page = visit(model.report())
    page.evaluate(SET_EVIDENCE, [(0, 0), (1, 1)])
    assert page.is_visible("#impossible")
    assert "NaN" not in page.inner_text("#network")
    page.get_by_label("Clear b").click()
    assert not page.is_visible("#impossible")
    assert_matches_query(page, model, {"a": "u"})


def test_two_reports_run_side_by_side_in_a_notebook(visit):
    report = bn.TAN().fit(*make_mixed_table()).report()
    first, second = visit(2 * report._repr_html_()).frames[1:]
    find_card(first, "colour").get_by_text("red").click()
    first.get_by_role("link", name="Effects").click()
    assert [frame.locator("#findings button").count() for frame in (first, second)] == [1, 0]
