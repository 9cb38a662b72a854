from itertools import pairwise

import dask.dataframe as dd
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mutual_info_score

import bnclassify as bn
from tests.support import make_mixed_table

X, Y = make_mixed_table(gaps=0)


def build_chain(data):
    order = sorted(data.features, key=lambda name: -data.information(name, data.target))
    return [(data.target, name) for name in order] + list(pairwise(order))


def test_a_dag_function_receives_the_counts():
    def check_counts(data):
        assert_array_equal(data.count("shape", "kind"), pd.crosstab(X["shape"], Y))
        parts = [
            len(part) / len(X) * mutual_info_score(part["shape"], part["colour"])
            for _, part in X.groupby(Y)
        ]
        assert data.information("shape", "colour", "kind") == pytest.approx(sum(parts))
        return [("flag", "kind")]

    assert list(bn.BeliefNetwork(dag=check_counts).fit(X, Y).dag_.edges()) == [("flag", "kind")]


def test_a_dag_function_supports_dask_and_saving(tmp_path):
    model = bn.BeliefNetwork(dag=build_chain).fit(X, Y)
    table = dd.from_pandas(X.assign(kind=Y), npartitions=3)
    distributed = bn.BeliefNetwork(dag=build_chain).fit(table[list(X)], table["kind"])
    assert_allclose(distributed.predict_proba(X), model.predict_proba(X))
    model.save(tmp_path / "model.bnc")
    assert_allclose(
        bn.load(tmp_path / "model.bnc").fit(X, Y).predict_proba(X), model.predict_proba(X)
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda data: None, "must return its arcs"),
        (lambda data: [("flag", "shape"), ("shape", "flag")], "cycle"),
        (lambda data: data.information("flag", "flag"), "distinct"),
        (lambda data: data.count("colur"), "Unknown variable 'colur'"),
    ],
)
def test_an_invalid_dag_function_raises(function, message):
    with pytest.raises(ValueError, match=message):
        bn.BeliefNetwork(dag=function).fit(X, Y)
