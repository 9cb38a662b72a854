import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import RocCurveDisplay, roc_auc_score
from sklearn.model_selection import TunedThresholdClassifierCV

import bnclassify as bn
from bnclassify.plotting.figures import create_chart
from tests.support import DEFAULTS, make_mixed_table

X, Y = make_mixed_table()
Y = Y.replace({"cow": "bee"})
COSTS = pd.DataFrame({"bee": [3, 0, 0.5], "ant": [0, 2, 0.5]}, ["ant", "bee", "refer"])


def test_the_min_cost_action_follows_the_thresholds_of_bayes_rule():
    model, rows = bn.TAN().fit(X, Y), X[::-3]
    bee = model.predict_proba(rows)[:, 1]
    expected = model.expected_costs(rows, COSTS)
    assert_allclose(expected, np.column_stack((3 * bee, 2 - 2 * bee, 0 * bee + 0.5)))
    actions = model.decide(rows, COSTS)
    assert actions.index.equals(rows.index)
    assert set(actions) == set(COSTS.index)
    assert (actions == np.select([bee < 1 / 6, bee > 3 / 4], ["ant", "bee"], "refer")).all()


def test_dask_decides_lazily():
    model, rows = bn.TAN().fit(X, Y), X.astype({"flag": "boolean"})
    lazy = model.decide(dd.from_pandas(rows, npartitions=3), COSTS)
    assert lazy.compute().tolist() == model.decide(X, COSTS).tolist()


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (COSTS.T, "one for each true class: 'ant', 'bee'"),
        (COSTS[["ant"]], "one for each true class"),
        (COSTS.replace(0.5, np.nan), "action 'refer' and the class 'bee'"),
        (COSTS.map(lambda cost: "$2" if cost == 2 else cost), r"'\$2' for the action 'bee'"),
        (COSTS.set_axis(list("aab")), "repeats the actions 'a'"),
        (COSTS[:0], "no rows"),
        (COSTS.to_numpy(), "must be a DataFrame"),
    ],
)
def test_invalid_costs_raise_a_specific_error(costs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bn.NaiveBayes().fit(X, Y).decide(X, costs)


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
def test_scikit_learns_thresholds_calibration_and_roc(model):
    assert TunedThresholdClassifierCV(model, cv=2).fit(X, Y).score(X, Y) > 0.7
    assert CalibratedClassifierCV(model, cv=2).fit(X, Y).score(X, Y) > 0.7
    fitted = clone(model).fit(X, Y)
    display = RocCurveDisplay.from_estimator(fitted, X, Y, ax=create_chart(4, 4)[1])
    assert display.roc_auc == pytest.approx(roc_auc_score(Y, fitted.predict_proba(X)[:, 1]))
