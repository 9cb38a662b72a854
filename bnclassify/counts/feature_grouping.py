"""Many small contingency tables as the marginals of a few large ones.

A pass over the rows takes the same time whatever the size of its table. So features of few states
are grouped, the table of two groups is counted once, and the tables of their pairs are its sums.
"""

import numpy as np

from bnclassify.core.families import Families, factorize_keys, hash_members
from bnclassify.counts.marginalization import Recoding, add_marginals
from bnclassify.counts.row_counts import add_row_counts, estimate_row_cost
from bnclassify.utils.arrays import Flags, Floats, Ints, compute_offsets

_MIN_ROWS_PER_CELL = 30  # with fewer, marginalising a group's table takes longer than its pass
_MAX_CACHED_CELLS = 2**14


def add_grouped_counts(
    codes: Ints, weights: Floats | None, families: Families, selected: Flags, out: Floats
) -> None:
    """Add the counts of the `selected` families to `out`, as marginals of larger tables."""
    has_missing = codes.min(axis=1) < 0
    sources = np.where(selected, _find_containing_pairs(families, has_missing), -1)
    if (remaining := selected & (sources < 0)).any():
        _count_through_groups(codes, weights, has_missing, families, remaining, out)
    add_marginals(families, out, sources, families, Recoding.identity(families.sizes), out)


def _find_containing_pairs(families: Families, has_missing: Flags) -> Ints:
    """Return for each variable, alone or with the class, a complete pair that contains it.

    The result has an index into `families` for each family, and -1 where there is no such pair.
    """
    members, target = families.members, len(families.sizes) - 1
    with_class = (members[:, 1:2] == target).any(axis=1)
    (pairs,) = (
        with_class & (families.parent_counts == 2) & ~families.contains_any(has_missing)
    ).nonzero()
    variable_pairs = np.full(target + 1, -1)
    variable_pairs[members[pairs, :3]] = pairs[:, None]
    return np.where(families.parent_counts == with_class, variable_pairs[members[:, 0]], -1)


def _count_through_groups(
    codes: Ints,
    weights: Floats | None,
    has_missing: Flags,
    families: Families,
    selected: Flags,
    out: Floats,
) -> None:
    """Marginalise the tables of feature groups, or count directly if groups save no time."""
    n_rows = codes.shape[1]
    sizes = families.sizes + has_missing  # a missing value becomes the first state
    requested = Families(families.members[selected], sizes)
    max_cells = min(n_rows / _MIN_ROWS_PER_CELL, _MAX_CACHED_CELLS)
    grouped, group_indices = group_families(requested, max_cells)
    cost = (
        len(grouped) * estimate_row_cost(grouped) * n_rows
        + grouped.cell_counts[group_indices].sum()
    )
    direct_cost = len(requested) * estimate_row_cost(requested) * n_rows
    if (
        cost > 0.8 * direct_cost
        or grouped.max_cell_count > 2**16
        or grouped.cell_counts.sum() > 2**24
    ):
        add_row_counts(codes, weights, families, selected, out)
        return
    values, sources = np.zeros(grouped.offsets[-1]), np.full(len(families), -1)
    sources[selected] = group_indices
    codes = codes + has_missing[:, None] if has_missing.any() else codes
    add_row_counts(codes, weights, grouped, np.ones(len(grouped), bool), values)
    starts = compute_offsets(sizes)
    states = np.arange(starts[-1]) - (starts[:-1] + has_missing).repeat(sizes)
    add_marginals(grouped, values, sources, families, Recoding(states, starts), out)


def group_families(families: Families, max_cells: float) -> tuple[Families, Ints]:
    """Return families of whole feature groups, and the index of the one containing each family.

    A group grows while any family of groups is sure to have at most `max_cells` cells.
    """
    n_features = ((families.members >= 0) & (families.members < len(families.sizes) - 1)).sum(1)
    max_states = (max_cells / families.sizes[-1]) ** (1 / n_features.max(initial=1))
    groups, n_states = list[list[int]](), np.inf
    for feature, size in enumerate(families.sizes[:-1].tolist()):
        n_states *= max(size, 2)
        if n_states > max_states:
            groups.append([])
            n_states = max(size, 2)
        groups[-1].append(feature)
    groups.append([len(families.sizes) - 1])
    variable_groups = np.append(np.arange(len(groups)).repeat(list(map(len, groups))), -1)
    group_sets = np.sort(variable_groups[families.members], axis=1)
    group_sets[:, 1:][group_sets[:, 1:] == group_sets[:, :-1]] = -1
    inverse, first = factorize_keys(hash_members(group_sets, len(groups)))
    members = Families.from_members([*groups, []], families.sizes).members[group_sets[first]]
    members = members.reshape(len(first), -1)
    packed = np.take_along_axis(members, np.argsort(members < 0, axis=1, kind="stable"), axis=1)
    return Families(packed, families.sizes), inverse
