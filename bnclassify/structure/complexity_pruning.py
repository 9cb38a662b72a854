"""Pruning a learnt graph until exact inference is within its memory limit."""

from collections.abc import Callable

import numpy as np

from bnclassify.core.families import Families
from bnclassify.inference.planning import QUERIED, SUMMED, make_plan
from bnclassify.structure.score_cache import ScoreCache, to_padded_indices
from bnclassify.utils.arrays import Flags, Ints

_MAX_ARC_GROUPS = 256  # testing a group of arcs costs one elimination plan


def _is_tractable(graph: Flags, sizes: Ints) -> bool:
    """Return whether the costliest query, the class with no evidence, is within the limit."""
    layout = Families(
        np.column_stack([np.arange(len(graph)), to_padded_indices(graph)]), sizes
    ).layout
    roles = np.array([QUERIED] + [SUMMED] * (len(graph) - 1), np.int8)
    plans = (make_plan(layout, 0, roles, use_min_fill=by_fill) for by_fill in (False, True))
    return any(plan_cost.n_message_entries < np.inf for _, plan_cost in plans)


def prune_intractable_arcs(
    cache: ScoreCache, graph: Flags, is_tractable: Callable[[Flags, Ints], bool] = _is_tractable
) -> Flags:
    """Return `graph` without the weakest arcs that make `is_tractable(graph, sizes)` false.

    Starting from the required arcs, the others are restored in descending order of their score,
    skipping any that make the graph intractable. If the required arcs alone are intractable,
    `graph` is returned unchanged.
    """
    if is_tractable(graph, cache.sizes) or not is_tractable(cache.required, cache.sizes):
        return graph
    children, parents = np.nonzero(graph & ~cache.required)
    losses = -cache.changes[cache.find_rows(graph)[children], parents]
    pruned, min_group_size = cache.required, max(1, len(losses) // _MAX_ARC_GROUPS)
    groups = [np.argsort(-np.round(losses / cache.tolerance), kind="stable")]
    while groups:
        group, trial = groups.pop(), pruned.copy()
        trial[children[group], parents[group]] = True
        if is_tractable(trial, cache.sizes):
            pruned = trial
        elif len(group) > min_group_size:
            groups += np.array_split(group, 2)[::-1]
    return pruned
