"""A search on Dask persists the encoded partitions, and finds the graph that it finds in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pytest

import bnclassify as bn
from bnclassify.counts import partitions
from tests.support import draw_rows, make_random_network, mask_values


@pytest.mark.parametrize("search", ["order", "tabu", "hill_climb"])
@pytest.mark.parametrize("max_bytes", [0, 2**30])
def test_search_on_dask_matches_search_in_memory(search, max_bytes, monkeypatch):
    monkeypatch.setattr(partitions, "MAX_LOCAL_BYTES", max_bytes)
    rows, reads = draw_rows(make_random_network(1, 8), 3000), []
    names = [name for name in rows if name != "v0"]
    rows[names] = mask_values(rows[names], 0.03)
    rows["weight"] = np.random.default_rng(0).random(len(rows)) * 3

    def read_partition(part):
        reads.append(part)
        return rows[part::3]

    lazy = dd.from_delayed([dask.delayed(read_partition)(part) for part in range(3)], meta=rows[:0])
    actual, expected = (
        bn.BeliefNetwork(search=search).fit(table[names], table["v0"], table["weight"]).dag_
        for table in (lazy, rows)
    )
    assert set(actual.edges()) == set(expected.edges())
    assert (reads.count(0) <= 3) == bool(max_bytes)
