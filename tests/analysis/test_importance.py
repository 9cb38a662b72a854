"""Importances leave out what chance gives, and feature selectors can use them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.feature_selection import RFE, RFECV
from sklearn.metrics import mutual_info_score

import bnclassify as bn

CONDITIONAL = bn.TAN(parameters="conditional")


def make_table(seed=0, row_count=2500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=list("abc"))
    y = rng.random(row_count) < expit(X @ [1.2, 0.8, 0.4])
    return X.assign(code=pd.Categorical(rng.integers(0, 400, row_count))), y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [CONDITIONAL, bn.TAN(), bn.AODE(), bn.TAN(bins=None), bn.GaussianBayes(), bn.AutoBayes()],
    ids=repr,
)
def test_a_column_of_random_codes_has_no_importance(model, seed):
    importances = clone(model).fit(*make_table(seed)).feature_importances_
    assert importances[3] < 0.04
    assert importances.argsort().tolist() == [3, 2, 1, 0]


def test_weights_do_not_make_noise_important():
    X, y = make_table()
    weights = np.where(np.arange(len(y)) % 5 == 0, 10, 1)
    X["code"] = pd.Categorical(X["code"].cat.codes % 150)
    assert bn.TAN().fit(X, y, weights).feature_importances_[3] < 0.06


def test_the_correction_is_the_mean_information_of_shuffled_codes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(0, 400, 2500), "flag": rng.integers(0, 2, 2500)})
    y = rng.random(2500) < expit(4 * (X["code"] % 2) + 2 * X["flag"] - 3)
    excess = np.array(
        [
            mutual_info_score(y, X[name])
            - np.mean([mutual_info_score(y, rng.permutation(X[name])) for _ in range(20)])
            for name in X
        ]
    )
    actual = bn.NaiveBayes(categorical_features="all").fit(X, y).feature_importances_
    assert_allclose(actual, excess / excess.sum(), atol=0.005)


def test_a_conditional_models_importance_is_the_size_of_its_effects():
    X, y = make_table(row_count=10_000)
    assert_allclose(
        clone(CONDITIONAL).fit(X[list("abc")], y).feature_importances_,
        [9 / 14, 4 / 14, 1 / 14],
        atol=0.03,
    )
    exclusive_or = (X["a"] > 0) ^ (X["b"] > 0)
    assert_allclose(
        clone(CONDITIONAL).fit(X[list("abc")], exclusive_or).feature_importances_,
        [0.5, 0.5, 0],
        atol=0.03,
    )


@pytest.mark.parametrize(
    "selector", [lambda m: RFE(m, n_features_to_select=2), lambda m: RFECV(m, cv=2)]
)
def test_a_selector_may_drop_the_columns_that_arguments_name(selector):
    X, y = make_table(row_count=600)
    X["code"] = X["code"].cat.codes % 3
    model = bn.TAN(
        parameters="conditional",
        monotone={"a": 1, "code": 1},
        special_values={"code": [-1]},
        bins={"c": 5},
        categorical_features=["code"],
        forbidden=[("code", "a")],
    )
    fitted = selector(model).fit(X, y)
    assert fitted.support_[:2].all()
    assert fitted.estimator_.monotone == {"a": 1, "code": 1}
    rows = pd.DataFrame({"a": np.linspace(-3, 3, 50), "b": 0.0, "c": 0.0, "code": 0})
    assert (np.diff(fitted.predict_proba(rows)[:, 1]) >= 0).all()
    with pytest.raises(ValueError, match="'aa'"):
        selector(model.set_params(monotone={"aa": 1})).fit(X, y)
