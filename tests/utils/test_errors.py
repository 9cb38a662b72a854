"""Messages show NumPy scalars as Python's."""

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.utils.errors import format_value


@pytest.mark.parametrize("value", [0, 1.5, True, "a", "it's (a)", "'\")", b"x"])
def test_a_numpy_scalar_is_formatted_as_its_python_value(value):
    assert format_value((np.array(value)[()], 1)) == repr((value, 1))


X = pd.DataFrame([["a", 1.5], ["b", 2.5]], columns=pd.Index(np.array(["u", "v"]), object))
Y = np.array([0, 1])
COSTS = pd.DataFrame([[0, np.nan]], index=[7], columns=[0, 1])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda model: model.sensitivity({}, np.int64(5)), "label 5. The classes are 0, 1"),
        (lambda model: model.query(np.str_("w")), "variable 'w'"),
        (lambda model: model.decide(X, COSTS), "has nan for the action 7 and the class 1"),
        (lambda model: model.predict(X.assign(v="old")), "Column 'v'"),
        (lambda _: bn.KDB(k=np.int64(-1)).fit(X, Y), "got -1"),
        (lambda _: bn.TAN(n_jobs=np.int64(0)).fit(X, Y), "got 0"),
        (lambda _: bn.TAN(bins={np.str_("w"): 2}).fit(X, Y), "names 'w'; X has 'u', 'v'"),
    ],
)
def test_messages_have_no_numpy_types(call, expected):
    with pytest.raises(ValueError, match=expected):
        call(bn.NaiveBayes().fit(X, Y))
