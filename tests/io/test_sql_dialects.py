"""The dialects that no engine here can run."""

import numpy as np
import pandas as pd
import pytest
from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

import bnclassify as bn


@pytest.mark.parametrize("name", [name.value for name in Dialects if name.value])
def test_shared_expression_nodes_do_not_change_any_dialect(name, monkeypatch):
    X = pd.DataFrame({"text": list("abcab") * 8, "number": np.arange(40) / 3, "flag": [1, 0] * 20})
    X["time"] = pd.date_range("2020-11-01", periods=40, freq="10min", tz="America/New_York")
    model = bn.TAN(parameters="mle").fit(X, np.arange(40) // 14)
    shared, write = model.to_sql("cases", name), exp.Select.sql
    monkeypatch.setattr(exp.Select, "sql", lambda query, to, copy: write(query.copy(), to))
    assert model.to_sql("cases", name) == shared
