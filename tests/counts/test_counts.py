import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bnclassify.core.families import Families
from bnclassify.counts.feature_sets import (
    build_feature_sets,
    build_feature_sets_up_to,
    count_feature_set_cells,
)
from bnclassify.counts.sources import CachedCounts, RowCounts

STRATEGIES = ["auto", "rows", "feature_groups", "bitsets"]
SIZES = np.array([2, 5, 1, 3, 4, 3])
FAMILIES = Families.from_members(
    [[0], [1, 5], [4, 1], [2, 5, 3], [5, 3, 1], [4, 0, 2, 1], [3, 5, 4, 0]], SIZES
)


def draw_codes(n_rows, min_code=-1):
    return (
        np.random.default_rng(n_rows)
        .integers(min_code, SIZES[:, None], (6, n_rows))
        .astype(np.int8)
    )


def count_with_numpy(families, codes, weights=None):
    tables = []
    for index in range(len(families)):
        child, *parents = families.get_members(index)
        columns, table = codes[[*parents, child]], np.zeros(families.sizes[[*parents, child]])
        complete = (columns >= 0).all(axis=0)
        np.add.at(table, tuple(columns[:, complete]), 1 if weights is None else weights[complete])
        tables.append(table.ravel())
    return np.concatenate(tables)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("n_rows", [1, 63, 64, 1000, 150_001])
@pytest.mark.parametrize("min_code", [-1, 0])
def test_every_strategy_matches_numpy(n_rows, min_code, strategy):
    codes = draw_codes(n_rows, min_code)
    actual = RowCounts(codes, SIZES).count(FAMILIES, strategy)
    assert_array_equal(actual, count_with_numpy(FAMILIES, codes))
    weights = np.random.default_rng(0).random(n_rows)
    actual = RowCounts(codes, SIZES, weights).count(FAMILIES, strategy)
    assert_allclose(actual, count_with_numpy(FAMILIES, codes, weights))


@pytest.mark.parametrize("n_rows", [1, 65, 3000, 70_001])
@pytest.mark.parametrize("min_code", [-1, 0])
@pytest.mark.parametrize("n_classes", [1, 3, 40])
def test_bitsets_match_row_passes_on_families_with_shared_parents(n_rows, min_code, n_classes):
    rng, sizes = np.random.default_rng(n_rows), np.array([2, 5, 1, 3, 40, 4, 9, n_classes])
    codes = rng.integers(min_code, sizes[:, None], (len(sizes), n_rows)).astype(np.int8)
    codes[6] = np.minimum(codes[6], rng.geometric(0.7, n_rows) - 1)  # rare and unobserved states
    codes[3] = codes[3].clip(0)  # complete even if the others are not
    shared = [[0], [7], [7, 1], [3, 6, 5, 1], [4, 0], [2, 3], [7, 3, 0], [0, 5, 7]]
    runs = [[child, x, *rest] for child, *rest in shared for x in {*range(8)} - {child, *rest}]
    counts = RowCounts(codes, sizes)
    for families in (Families.from_members(runs + shared, sizes), Families.from_variables(sizes)):
        expected = counts.count(families, "rows")
        assert_array_equal(counts.count(families, "bitsets"), expected)
        assert_array_equal(counts.count(families), expected)


def test_cached_tables_serve_any_member_order():
    codes = draw_codes(500)
    reversed_families = Families.from_members(
        [FAMILIES.get_members(n)[::-1] for n in reversed(range(7))], SIZES
    )
    cached = CachedCounts.from_source(RowCounts(codes, SIZES), reversed_families)
    assert_array_equal(cached.count(FAMILIES), count_with_numpy(FAMILIES, codes))
    with pytest.raises(ValueError, match="not kept"):
        cached.count(build_feature_sets_up_to(SIZES, 1))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_feature_set_cell_count_matches_the_built_sets(order):
    assert (
        count_feature_set_cells(SIZES, order) == build_feature_sets(SIZES, order).cell_counts.sum()
    )
