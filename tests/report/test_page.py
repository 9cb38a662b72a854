"""The report's content, checked without a browser."""

import json
import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import bnclassify as bn
from bnclassify.utils import limits
from tests import support
from tests.support import make_mixed_table


def parse_page_data(report):
    return json.loads(re.search(r'id="data">(.*?)</script>', report.to_html())[1])


@pytest.mark.parametrize("model", [*support.DEFAULTS, bn.TAN(bins=None)], ids=repr)
def test_every_model_writes_a_report_with_scores_and_effects(model, tmp_path):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    report = model.report(tmp_path / "report.html", X, y)
    page, data = (tmp_path / "report.html").read_text("utf-8"), parse_page_data(report)
    assert page == report.to_html()
    baseline = f'<dd class="baseline">baseline {(y == "ant").mean():.3f}</dd>'
    assert f"<dd>{model.score(X, y):.3f}</dd>{baseline}" in page
    assert f"<dd>{roc_auc_score(y, model.predict_proba(X), multi_class='ovr'):.3f}</dd>" in page
    assert "300 rows passed in" in page
    assert all(detail["effect"] for detail in data["details"][:-1])
    is_unsupported = not hasattr(model, "sample") or "width" not in model.states_
    assert (data["live"] is None) == ('id="unavailable-notice"' in page) == is_unsupported


def test_an_effect_is_the_change_in_log_odds():
    X, y = bn.datasets.load_credit()
    model = bn.NaiveBayes().fit(X, y)
    effect = parse_page_data(model.report())["details"][0]["effect"]["table"]
    posteriors = (
        model.query("class", {X.columns[0]: state}) for state in effect["keys"][0]["states"]
    )
    odds = [np.log(answer["good"] / answer["bad"]) for answer in posteriors]
    assert np.diff(effect["values"]) == pytest.approx(np.diff(odds), abs=0.011)


def test_explained_rows_have_the_users_index_even_after_an_empty_row():
    X, y = make_mixed_table()
    model = bn.TAN().fit(X, y)
    X.index = y.index = [f"case-{number}" for number in range(len(X))]
    closest = X.index[model.predict_proba(X).max(axis=1).argmin()]
    X, y = X.reindex(["empty", *X.index]), y.reindex(["empty", *y.index])
    assert f"The closest call: row {closest}," in model.report(X=X, y=y).to_html()


@pytest.mark.parametrize("limit", ["REPORT_ENTRIES", "REPORT_PRODUCTS"])
def test_exceeding_a_limit_shows_a_notice_and_keeps_the_other_sections(limit, monkeypatch):
    X, y = make_mixed_table()
    monkeypatch.setattr(limits, limit, 100)
    report = bn.KDB().fit(X, y).report(X=X, y=y)
    data = parse_page_data(report)
    assert "too large for the page to run" in report.to_html()
    assert data["live"] is None
    assert data["evaluation"]["curves"]
    assert all(
        detail["table"] or "cpd gives it" in detail["notes"][-1] for detail in data["details"]
    )


def test_rows_of_one_class_and_of_no_class():
    X, y = make_mixed_table()
    model = bn.TAN().fit(X, y)
    assert (
        parse_page_data(model.report(X=X[y == "ant"], y=y[y == "ant"]))["evaluation"]["curves"]
        == []
    )
    confusion = parse_page_data(model.report(X=X, y=y.replace("cow", "elk")))["evaluation"][
        "confusion"
    ]
    assert confusion["keys"][0]["states"][-1] == "(not a class)"
    assert sum(confusion["values"]) == len(X)


def test_the_page_carries_the_licences_of_its_libraries():
    page = bn.NaiveBayes().fit(*make_mixed_table()).report().to_html()
    assert re.search(r"d3-zoom\s+Copyright .*\s+Permission to use", page)
