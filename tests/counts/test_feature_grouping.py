"""Tables that are summed out of larger ones equal those that are counted directly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnclassify.core.families import Families
from bnclassify.counts.feature_grouping import add_grouped_counts, group_families
from bnclassify.counts.feature_sets import build_feature_sets_up_to
from bnclassify.counts.sources import RowCounts

SIZES = np.array([2, 3, 1, 2, 2, 4, 3, 40, 2, 2, 3, 2, 2, 2, 3, 2, 3])


def test_each_family_is_contained_in_one_of_few_grouped_families():
    families = build_feature_sets_up_to(SIZES, 2)
    grouped, group_indices = group_families(families, 4000)
    assert len(grouped) < len(families) / 4
    for index, group_index in enumerate(group_indices):
        members = grouped.get_members(group_index)
        assert len(set(members)) == len(members)
        assert set(families.get_members(index)) <= set(members)


@pytest.mark.parametrize("missing", [0.0, 0.2])
@pytest.mark.parametrize(
    "sizes", [SIZES, np.array([40] * 16 + [3])], ids=["few states", "many states"]
)
def test_weighted_grouped_counts_match_row_passes(sizes, missing):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, sizes[:, None], (len(sizes), 60_000)).astype(np.int8)
    codes[1:-1:2][rng.random(codes[1:-1:2].shape) < missing] = -1
    weights = rng.random(codes.shape[1])
    families = Families.concatenate(
        [build_feature_sets_up_to(sizes, 2), Families.from_members([[16, 4, 0], [5, 3]], sizes)]
    )
    counts = RowCounts(codes, sizes, weights)
    expected = counts.count(families, "rows")
    assert_allclose(counts.count(families, "feature_groups"), expected, rtol=1e-10)


def test_rows_with_no_label_still_count_for_a_feature_alone():
    sizes, rng = np.array([40] * 16 + [3]), np.random.default_rng(0)
    codes = rng.integers(0, sizes[:, None], (len(sizes), 60_000)).astype(np.int8)
    codes[-1, :100] = -1
    families = build_feature_sets_up_to(sizes, 2)
    tables = RowCounts(codes, sizes).count(families, "feature_groups")
    assert_allclose(families.get_table(tables, len(families) - 2), np.bincount(codes[-2]))


def test_all_selected_tables_may_be_marginals_of_tables_already_counted():
    sizes = np.array([2, 3, 2, 3, 3])
    codes = np.random.default_rng(0).integers(0, sizes[:, None], (5, 1000)).astype(np.int8)
    families = build_feature_sets_up_to(sizes, 2)
    expected = RowCounts(codes, sizes).count(families, "rows")
    selected = np.arange(len(families)) == len(families) - 1
    actual = np.where(selected[families.cell_families], 0.0, expected)
    add_grouped_counts(codes, None, families, selected, actual)
    assert_allclose(actual, expected)
