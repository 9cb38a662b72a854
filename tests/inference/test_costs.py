import numpy as np
import pandas as pd

import bnclassify as bn
from bnclassify.inference.costs import estimate_query_cost
from bnclassify.structure import kdb


def test_query_cost_grows_with_graph_width():
    rng, sizes = np.random.default_rng(0), np.full(201, 4)
    costs = [
        estimate_query_cost(
            [*([200, *rng.permutation(v)[:k].tolist()] for v in range(200)), []], sizes
        )
        for k in (0, 1, 5)
    ]
    assert costs[0] < costs[1] < 1e4 < costs[2] == np.inf


def test_selective_kdb_rejects_a_graph_over_the_query_cost_limit(monkeypatch):
    rng = np.random.default_rng(0)
    y, columns = rng.integers(0, 2, 20_000), list(rng.integers(0, 2, (4, 20_000)))
    for n in range(4, 150):
        total = sum(columns[parent] for parent in rng.permutation(n)[:3])
        columns.append(1 * (rng.random(len(y)) < 0.05 + 0.29 * total + 0.03 * y))
    X, costs = pd.DataFrame(np.transpose(columns)), []
    for budget in (np.inf, 1000):
        monkeypatch.setattr(kdb, "MAX_QUERY_COST", budget)
        model = bn.KDB(k="auto").fit(X, y)._model
        costs.append(estimate_query_cost(model.get_parents(), model.schema.sizes))
    assert 0 < costs[1] <= 1000 < costs[0]
