import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn
from tests.support import make_mixed_table


@pytest.mark.parametrize(
    "model", [bn.NaiveBayes(parameters="bayes"), bn.TAN(), bn.AODE(), bn.GaussianBayes()], ids=repr
)
def test_an_unknown_category_is_less_likely_than_any_state(model):
    X, y = make_mixed_table()
    model, rows = clone(model).fit(X, y), X[:20]
    known = [model.score_samples(rows.assign(shape=state)) for state in model.states_["shape"]]
    with pytest.warns(bn.UnknownCategoryWarning):
        actual = model.score_samples(pd.concat([rows.assign(shape="zzz"), rows]))
    assert_allclose(actual[:20], np.min(known, axis=0) - np.log(2))
    assert_allclose(actual[20:], model.score_samples(rows))
