from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bnclassify.ensemble.table_member import Binnings, TableMember, list_prefixes

BINS = np.array([[0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 1, 2], [1, 0, 0, 1]])


@pytest.fixture
def tables():
    binnings = Binnings(np.array([0, 1, 2, 0]), np.full(4, 4), BINS.ravel())
    members = list_prefixes(np.array([[0, 1, 2], [2, 3, -1]]))
    values = np.random.default_rng(0).normal(size=(4 + 8 + 24 + 3 + 6, 3))
    return TableMember("conditional", binnings, members, values, len(values))


def test_scores_sum_one_entry_of_each_fully_observed_table(tables):
    codes = np.random.default_rng(0).integers(-1, 4, (4, 1200), np.int16)
    expected, start = np.zeros((1200, 3)), 0
    for family in ([0], [1, 0], [1, 2, 0], [2], [3, 2]):  # the axes: parents, then the child
        shape = BINS[family].max(axis=1) + 1
        table = tables.values[start : (start := start + shape.prod())].reshape(*shape, 3)
        states = codes[tables.binnings.feature[family]]
        entries = table[tuple(np.take_along_axis(BINS[family], states, axis=1))]
        expected += entries * (states >= 0).all(axis=0)[:, None]
    assert_allclose(tables.compute_scores(codes, "by_row").T, expected, atol=1e-5)
    assert_array_equal(
        tables.compute_scores(codes, "by_table"), tables.compute_scores(codes, "by_row")
    )
    assert_array_equal(tables.compute_scores(codes[:, :12]), tables.compute_scores(codes)[:, :12])


def test_arcs_run_to_the_child_of_a_kdb_and_otherwise_in_column_order(tables):
    assert tables.list_arcs().tolist() == [[0, 1], [0, 2], [1, 2]]
    assert replace(tables, kind="kdb").list_arcs().tolist() == [[0, 2], [1, 0], [2, 0]]


def test_damaged_tables_are_refused(tables):
    for name, invalid in (("members", tables.members + 9), ("values", tables.values[1:])):
        with pytest.raises(ValueError, match=r"unknown variable|values must be"):
            replace(tables, **{name: invalid})
    for name in ("feature", "n_states", "bins"):
        with pytest.raises(ValueError, match=name):
            replace(tables.binnings, **{name: getattr(tables.binnings, name) - 1})
    assert not tables.matches_sizes(np.array([4, 5, 4, 3]))
