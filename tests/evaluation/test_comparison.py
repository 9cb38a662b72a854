import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.svm import LinearSVC

import bnclassify as bn
from tests.support import make_mixed_table


@pytest.mark.parametrize("merged", [{}, {"cow": "bee"}])
def test_compare_equals_scikit_learns_cross_validation(merged):
    X, y = make_mixed_table()
    y = pd.factorize(y.replace(merged))[0]
    models = {
        "tan": bn.TAN(),
        "forest": RandomForestClassifier(20, random_state=0),
        "svm": LinearSVC(),
    }
    result = bn.compare(X, y, models, cv=3, scoring=["f1_macro", "neg_log_loss"])
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_validate(
        bn.TAN(),
        X,
        y,
        cv=folds,
        scoring=["accuracy", "neg_log_loss", "neg_brier_score", "roc_auc_ovr", "f1_macro"],
    )
    row = result.table.loc["tan"]
    assert row["error"] == pytest.approx(1 - expected["test_accuracy"].mean())
    assert row["log_loss"] == pytest.approx(-expected["test_neg_log_loss"].mean())
    assert row["brier_std"] == pytest.approx(expected["test_neg_brier_score"].std(ddof=1))
    assert row["auc"] == pytest.approx(expected["test_roc_auc_ovr"].mean())
    assert row["f1_macro"] == pytest.approx(expected["test_f1_macro"].mean())
    assert result.table.loc["baseline", "log_loss"] == pytest.approx(
        stats.entropy(np.bincount(y)), abs=1e-3
    )
    assert (result.table["error"].drop("baseline") < 0.45).all()
    assert pd.isna(result.table.loc["svm", "brier"])
    assert "forest (" in result.plot().to_svg()


def test_compare_skips_a_default_model_that_is_too_large():
    X, y = bn.datasets.load_credit()
    result = bn.compare(X[:200], y[:200], cv=2)
    assert list(result.skipped) == ["FullBayes"]
    assert {"AODE", "GaussianBayes", "TAN(parameters='conditional')"} <= set(result.table.index)


@pytest.mark.parametrize("cv", [np.int64(5), None])
def test_any_number_of_folds_is_stratified(cv):
    X, y = make_mixed_table()
    order = np.argsort(y.to_numpy())
    scores = [bn.compare(X.iloc[order], y[order], [bn.TAN()], n).folds["brier"] for n in (cv, 5)]
    assert scores[0].equals(scores[1])


def test_p_worse_is_the_correlated_t_test():
    X, y = make_mixed_table()
    result = bn.compare(X, y, {"a": bn.TAN(), "b": bn.NaiveBayes(), "same": bn.TAN()}, cv=6)
    briers, p_worse = (
        result.folds.pivot(index="fold", columns="model", values="brier"),
        result.table["p_worse"],
    )
    differences = briers["b"] - briers["a"]
    standard_error = np.sqrt((1 / 6 + (1 / 6) / (5 / 6)) * differences.var())
    assert p_worse["b"] == pytest.approx(stats.t.sf(0, 5, differences.mean(), standard_error))
    assert p_worse[["a", "same"]].tolist() == [0, 0.5]
    assert p_worse["baseline"] > 0.999


def test_the_cost_is_that_of_each_models_decisions():
    X, y = make_mixed_table()
    costs = pd.DataFrame([[0, 4, 4], [1, 1, 1]], ["ant", "refer"], ["ant", "bee", "cow"])
    train, test = np.arange(200), np.arange(200, 300)
    result = bn.compare(X, y, [bn.TAN()], [(train, test)], costs=costs)
    actions = bn.TAN().fit(X[:200], y[:200]).decide(X[200:], costs)
    expected = np.mean([costs.loc[pair] for pair in zip(actions, y[200:], strict=True)])
    assert result.table["cost"].tolist() == pytest.approx([expected, 1])
    assert "worse cost" in repr(result)


def test_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    patients = pd.Series(rng.integers(0, 30, 300)).map("p{}".format)
    X, y = (
        patients.to_frame("patient"),
        patients.map(dict(zip(sorted(set(patients)), [0, 1] * 15, strict=True))),
    )
    assert bn.compare(X, y, [bn.NaiveBayes()]).table["error"].iloc[0] < 0.05
    assert bn.compare(X, y, [bn.NaiveBayes()], groups=patients).table["error"].iloc[0] > 0.3
    with pytest.raises(ValueError, match="both sides"):
        bn.compare(
            X, y, [bn.NaiveBayes()], [(np.arange(200), np.arange(200, 300))], groups=patients
        )


def test_a_run_that_compiled_is_not_the_one_timed():
    fits = []

    class Compiling(DummyClassifier):
        def fit(self, X, y):
            if not fits:
                numba.njit(lambda: 0)()
            fits.append(len(X))
            return super().fit(X, y)

    bn.compare(*make_mixed_table(), [Compiling()], cv=2)
    assert len(fits) == 4


@pytest.mark.parametrize("where", ["value", "name", "label"])
def test_a_lone_surrogate_is_text_like_any_other(where):
    def run_evaluations(suffix):
        rng, words = np.random.default_rng(0), dict.fromkeys(["value", "name", "label"], "b")
        words[where] += suffix
        y = pd.Series(np.array(["a", words["label"]], object)[rng.integers(0, 2, 60)], dtype=object)
        text = pd.Series(
            np.array(["a", words["value"]], object)[rng.integers(0, 2, 60)], dtype=object
        )
        X = pd.DataFrame({0: text, 1: rng.normal(size=60) + 3 * (y == "a")})
        X.columns = pd.Index([words["name"], "number"], dtype=object)
        table = bn.compare(X, y, [bn.TAN(), LogisticRegression()], cv=2).table
        return table["brier"].tolist(), bn.arc_confidence(
            bn.TAN(), X, y, n_resamples=3
        ).table.to_numpy().tolist()

    assert run_evaluations("\ud800") == run_evaluations("z")
