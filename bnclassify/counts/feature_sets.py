"""The sets of features that learners count first, and the cell budget that limits them."""

import operator
from itertools import accumulate
from math import comb

import numpy as np

from bnclassify.core.families import Families
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Ints
from bnclassify.utils.errors import LimitError

HIGH_CARDINALITY_THRESHOLD = 128
"""A feature with more states than this is joined to others only within a budget."""

HIGH_CARDINALITY_CELL_BUDGET = 2**23
"""That budget: the cells of all such tables together."""


def build_feature_sets(sizes: Ints, order: int) -> Families:
    """Return each set of `order` features within the budget, with the class as first parent."""
    features = last_features = np.arange(len(sizes) - 1)
    members = np.full((len(features), order + 1), len(features))
    members[:, 0] = features
    for slot in range(2, order + 1):
        rows, last_features = (last_features[:, None] < features).nonzero()
        members = members.take(rows, axis=0)
        members[:, slot] = last_features
    sets = Families(members, sizes)
    return (
        sets.take(~is_excluded)
        if np.count_nonzero(is_excluded := exceeds_cell_budget(sets))
        else sets
    )


def build_feature_sets_up_to(sizes: Ints, order: int) -> Families:
    """Return the sets of up to `order` features with the class, and each variable alone."""
    sets = [build_feature_sets(sizes, n) for n in range(order, 0, -1)]
    return Families.concatenate([*sets, Families.from_variables(sizes)])


def exceeds_cell_budget(sets: Families) -> Flags:
    """Return whether each of the feature `sets`, with the class, exceeds its cell budget.

    The sets with a high-cardinality feature divide `HIGH_CARDINALITY_CELL_BUDGET` equally.
    State counts only grow, so a set that one batch excludes is never needed after a later one.
    """
    if max(sets.sizes[:-1].tolist(), default=0) <= HIGH_CARDINALITY_THRESHOLD:
        return np.zeros(len(sets), bool)
    is_high_cardinality = np.append(sets.sizes[:-1] > HIGH_CARDINALITY_THRESHOLD, [False, False])
    n_features, n_low_cardinality = (
        len(is_high_cardinality) - 2,
        int((~is_high_cardinality).sum()) - 2,
    )
    set_counts = [
        max(1, comb(n_features, order) - comb(n_low_cardinality, order))
        for order in range(sets.members.shape[1])
    ]
    is_over_budget = (
        sets.cell_counts * np.take(set_counts, sets.parent_counts) > HIGH_CARDINALITY_CELL_BUDGET
    )
    return np.asarray(
        is_over_budget & (sets.parent_counts > 1) & is_high_cardinality[sets.members].any(axis=1)
    )


def count_feature_set_cells(sizes: Ints, order: int) -> float:
    """Return the total cells of `build_feature_sets`, or an upper bound, without building them."""
    *features, n_classes = sizes.tolist()
    low_cardinality_sizes = [size if size <= HIGH_CARDINALITY_THRESHOLD else 0 for size in features]

    def count_total_cells(feature_sizes: list[int]) -> float:
        sums = [1] * len(sizes)
        for _ in range(order):
            sums = [0, *accumulate(map(operator.mul, sums, feature_sizes, strict=False))]
        return float(sums[-1] * n_classes)

    return (
        min(
            count_total_cells(features),
            count_total_cells(low_cardinality_sizes) + HIGH_CARDINALITY_CELL_BUDGET,
        )
        if order > 1
        else count_total_cells(features)
    )


def check_pairwise_feature_limit(n_features: int) -> None:
    """Raise LimitError if `n_features` exceeds `limits.PAIRED_FEATURES`."""
    if n_features > limits.PAIRED_FEATURES:
        raise LimitError(
            f"This model looks at every pair of features, and X has {n_features:,}; the limit is "
            f"{limits.PAIRED_FEATURES:,}. Select features first, or use NaiveBayes."
        )
