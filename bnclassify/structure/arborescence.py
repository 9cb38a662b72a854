"""The maximum-weight branching (directed forest) of a weighted directed graph.

References
----------
Edmonds (1967), Optimum branchings. Tarjan (1977), Finding optimum branchings.
"""

import numpy as np

from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel

_FORBIDDEN_SCORE = -(2**62)
_ROOT_PENALTY = -(2**60)


def find_maximum_branching(weights: Floats, preference: Floats, *, spanning: bool) -> Ints:
    """Return each node's parent (-1 for a root) in the maximum-weight directed forest.

    Parameters
    ----------
    weights : ndarray of shape (n, n)
        The weight of each ``[parent, child]`` arc; -inf forbids it.
    preference : ndarray of shape (n,)
        Breaks ties between forests in favour of roots with higher values; -inf forbids a root.
    spanning : bool
        Whether to minimize the number of roots, even if that takes arcs of negative weight.
    """
    node_count = len(weights)
    # With integer scores, `preference` can break ties exactly, and never outweigh an arc.
    scores, is_allowed = (
        np.full((node_count, node_count + 1), _FORBIDDEN_SCORE),
        np.isfinite(weights.T),
    )
    integer_weights = np.rint(np.fmin(np.fmax(weights.T, -1e3), 1e3) * 1e10).astype(np.int64)
    np.multiply(integer_weights, node_count + 1, out=scores[:, :node_count], where=is_allowed)
    rank = node_count + spanning * _ROOT_PENALTY - (-preference).argsort(kind="stable").argsort()
    np.copyto(scores[:, node_count], rank, where=preference > -np.inf)
    parents, workspace = np.empty(node_count, np.int64), np.full((6, 2 * node_count + 1), -1)
    _run_edmonds(scores, np.empty(scores.shape, np.int32), workspace, parents)
    return parents


@compile_inline_kernel
def _run_edmonds(scores: Ints, arc_heads: Ints, workspace: Ints, parents: Ints) -> None:
    """Fill `parents` by Chu-Liu-Edmonds on ``[child, parent]`` scores, with node n as the root.

    Each cycle is contracted to a group, numbered from n + 1. A group reuses its first member's row
    of `scores`, for the best arc from every node, and of `arc_heads`, for the member that it
    enters.
    """
    node_count = last_group = len(parents)
    node_groups, group_rows, enclosing, source, head, visited_from = (
        workspace[0], workspace[1], workspace[2], workspace[3], workspace[4], workspace[5]
    )  # fmt: skip
    for node in range(node_count):
        node_groups[node] = group_rows[node] = node
        for other in range(node_count + 1):
            arc_heads[node, other] = node
    node_groups[node_count] = visited_from[node_count] = node_count
    for start in range(node_count):
        group = node_groups[start]
        while visited_from[group] < 0 or visited_from[group] == start:
            row = group_rows[group]
            if visited_from[group] == start:
                last_group, member = last_group + 1, group
                while enclosing[member] < 0:
                    for other in range(node_count + 1):
                        if scores[group_rows[member], other] > scores[row, other]:
                            scores[row, other] = scores[group_rows[member], other]
                            arc_heads[row, other] = arc_heads[group_rows[member], other]
                    enclosing[member], member = last_group, node_groups[source[member]]
                group, group_rows[last_group] = last_group, row
                for node in range(node_count):
                    node_groups[node] = (
                        group if enclosing[node_groups[node]] >= 0 else node_groups[node]
                    )
            best, best_score = node_count, _FORBIDDEN_SCORE
            for other in range(node_count + 1):
                if node_groups[other] != group and scores[row, other] > best_score:
                    best, best_score = other, scores[row, other]
            for other in range(node_count + 1):
                is_forbidden = node_groups[other] == group or scores[row, other] == _FORBIDDEN_SCORE
                scores[row, other] = (
                    _FORBIDDEN_SCORE if is_forbidden else scores[row, other] - best_score
                )
            source[group], head[group], visited_from[group] = best, arc_heads[row, best], start
            group = node_groups[best]
    for group in range(last_group, -1, -1):
        subgroup = head[group]
        if subgroup >= 0:
            parents[subgroup] = source[group] if source[group] < node_count else -1
            while subgroup != group:  # this arc replaces the incoming arcs of the groups it enters
                head[subgroup], subgroup = -1, enclosing[subgroup]
