import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn


@pytest.mark.parametrize("kind", [bn.TAN, bn.AODE, bn.MultinomialBayes])
def test_a_summary_is_text_that_a_notebook_shows_as_a_table(kind):
    X = np.random.default_rng(0).poisson(2, (60, 3))
    model = kind().fit(X, pd.Series(["<b>", "a & b"] * 30, name="label"))
    summary = pickle.loads(pickle.dumps(model.summary()))
    assert isinstance(summary, str)
    assert summary == repr(summary) == str(model) == f"{summary}"
    table = ElementTree.fromstring(summary._repr_html_())
    rows = [list(row.itertext()) for row in table.iter("tr")]
    assert rows[:2] == [[f"{kind.__name__}()"], ["target", "label: <b>, a & b"]]
    assert ["parameters", str(model.n_parameters_)] in rows
    assert [" ".join(row).split() for row in rows] == [*map(str.split, summary.splitlines())]
