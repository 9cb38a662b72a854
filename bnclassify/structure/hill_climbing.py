"""Hill climbing and tabu search over all directed acyclic graphs.

A graph is a Boolean matrix, indexed ``[child, parent]``.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from bnclassify.structure.score_cache import FamilyIndex, ScoreCache
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine, track_progress

_TABU_TENURE, _MAX_STALLED_STEPS = 25, 80


class _SearchOptions(NamedTuple):
    """The parameters of one hill climbing or tabu search.

    A changed pair of variables is tabu for `tenure` steps. The search stops after
    `max_stalled_steps` steps without a new best score. Gains within `tolerance` are ties, which go
    to the child that is first in `children`.
    """

    children: Ints
    tolerance: float
    tenure: int = 0
    max_stalled_steps: int = 0


class _SearchState(NamedTuple):
    """The current graph of a search, and the best graph so far.

    `reachable` is the transitive closure, and `last_changed` the step at which each pair last
    changed. For each child, `parents` lists its parents and then -1, `rows` is its family's row in
    the score cache (-1 if not expanded), and `bounds` is an upper bound on the gain of adding or
    removing a parent.
    """

    graph: Flags
    best_graph: Flags
    reachable: Flags
    last_changed: Ints
    parents: Ints
    rows: Ints
    bounds: Floats


def run_hill_climbing(cache: ScoreCache, start: Flags | None = None) -> Flags:
    """Add, remove or reverse the arc that raises the score most, until none does."""
    options = _SearchOptions(np.arange(len(cache.columns))[::-1].copy(), cache.tolerance)
    return _search_with_expansion(cache, cache.required if start is None else start, options)


def run_tabu_search(cache: ScoreCache) -> Flags:
    """Run hill climbing and then tabu search, and return the best graph visited.

    The first direction of an arc is a tie that can decide the result, so both tie orders are run.
    """
    variables, graphs = np.arange(len(cache.columns)), []
    for children in (variables[::-1].copy(), variables):
        local_optimum = _search_with_expansion(
            cache, cache.required, _SearchOptions(children, cache.tolerance)
        )
        options = _SearchOptions(
            children, cache.tolerance, min(_TABU_TENURE, len(variables)), _MAX_STALLED_STEPS
        )
        graphs.append(_search_with_expansion(cache, local_optimum, options))
    first_score, second_score = (cache.scores[cache.find_rows(graph)].sum() for graph in graphs)
    return graphs[1] if second_score > first_score + 100 * cache.tolerance else graphs[0]


def _search_with_expansion(cache: ScoreCache, start: Flags, options: _SearchOptions) -> Flags:
    """Repeat the search from `start`, expanding `cache`, until it visits only expanded families.

    On reaching an unexpanded family, a search freezes that child and continues, to collect other
    families that it is likely to need. So one request for counts serves many steps, and the last
    repetition is exact.
    """
    variable_count = len(start)
    for _ in track_progress(count(), "Searching"):
        last_changed, parents = np.full(
            (2, variable_count, variable_count), -options.tenure - 1, np.int32
        )
        rows, bounds = np.empty(variable_count, np.int64), np.empty(variable_count)
        state = _SearchState(
            start.copy(), start.copy(), start.copy(), last_changed, parents, rows, bounds
        )
        _search_cached_families(cache.index, options, state)
        (unexpanded,) = np.nonzero(rows < 0)
        if not len(unexpanded):
            break
        cache.expand_families(unexpanded, state.graph[unexpanded])
    return state.best_graph


@compile_inline_kernel
def _search_cached_families(
    index: FamilyIndex, options: _SearchOptions, state: _SearchState
) -> None:
    graph, variable_count = state.graph, len(state.graph)
    for child in range(variable_count):
        _look_up_family(index, state, child)
    _compute_reachability(state)
    deficit, step, last_improvement = 0.0, 0, 0
    while True:
        aspiration = deficit + options.tolerance
        gain, child, parent, reverse = _find_best_move(
            index.changes, options, state, step, aspiration
        )
        if gain <= aspiration and step == last_improvement:
            for row in range(variable_count):
                for column in range(variable_count):
                    state.best_graph[row, column] = graph[row, column]
        if child < 0 or (
            gain <= aspiration and step - last_improvement >= options.max_stalled_steps
        ):
            return
        graph[child, parent] = not graph[child, parent]
        graph[parent, child] = reverse
        _look_up_family(index, state, child)
        _look_up_family(index, state, parent)
        if graph[child, parent]:
            _add_reachability(state.reachable, parent, child)
        else:
            _compute_reachability(state)
        state.last_changed[child, parent] = state.last_changed[parent, child] = step
        step += 1
        deficit, last_improvement = (
            (0.0, step) if gain > aspiration else (deficit - gain, last_improvement)
        )


@compile_subroutine
def _find_best_move(
    changes: Floats, options: _SearchOptions, state: _SearchState, step: int, aspiration: float
) -> tuple[float, int, int, bool]:
    """Return the best move's gain, child and parent, and whether it is a reversal.

    A tabu pair may change only if its gain exceeds `aspiration`, which gives a new best score.
    """
    reachable, last_changed, rows, tabu_start = (
        state.reachable,
        state.last_changed,
        state.rows,
        step - options.tenure,
    )
    best_gain, best_child, best_parent, reverse = -np.inf, -1, -1, False
    for child in options.children:
        if rows[child] >= 0 and state.bounds[child] > best_gain + options.tolerance:
            bound = -np.inf
            for parent in range(len(rows)):
                gain = -np.inf if reachable[child, parent] else changes[rows[child], parent]
                bound = max(bound, gain)
                if gain > best_gain + options.tolerance and (
                    gain > aspiration or last_changed[child, parent] < tabu_start
                ):
                    best_gain, best_child, best_parent = gain, child, parent
            state.bounds[child] = bound
    for child in options.children:
        for slot in range(len(rows) if rows[child] >= 0 else 0):
            parent = state.parents[child, slot]
            if parent < 0:
                break
            gain = changes[rows[child], parent] + changes[rows[parent], child]
            is_allowed = rows[parent] >= 0 and (
                gain > aspiration or last_changed[child, parent] < tabu_start
            )
            if is_allowed and gain > best_gain + options.tolerance:
                # Reversing an arc closes a cycle if its tail reaches another parent of its head.
                path_count = 0
                for other in range(len(rows)):
                    path_count += state.graph[child, other] & reachable[parent, other]
                if path_count == 1:
                    best_gain, best_child, best_parent, reverse = gain, child, parent, True
    return best_gain, best_child, best_parent, reverse


@compile_subroutine
def _look_up_family(index: FamilyIndex, state: _SearchState, child: int) -> None:
    """Update the parent list of `child` in `state`, and its family's row in `index`."""
    key, slot = index.child_hashes[child], 0
    for parent in range(len(state.graph)):
        if state.graph[child, parent]:
            key += index.parent_hashes[parent]
            state.parents[child, slot] = parent
            slot += 1
    key_index = min(np.searchsorted(index.keys, key), len(index.keys) - 1)
    state.rows[child] = index.rows[key_index] if index.keys[key_index] == key else -1
    state.parents[child, slot], state.bounds[child] = -1, np.inf


@compile_subroutine
def _compute_reachability(state: _SearchState) -> None:
    for child in range(len(state.graph)):
        state.bounds[child] = np.inf
        for other in range(len(state.graph)):
            state.reachable[child, other] = child == other
    for child in range(len(state.graph)):
        for parent in state.parents[child]:
            if parent < 0:
                break
            _add_reachability(state.reachable, parent, child)


@compile_subroutine
def _add_reachability(reachable: Flags, parent: int, child: int) -> None:
    """Update the transitive closure `reachable` for a new arc from `parent` to `child`."""
    for ancestor in range(len(reachable)):
        if reachable[ancestor, parent] and not reachable[ancestor, child]:
            for descendant in range(len(reachable)):
                reachable[ancestor, descendant] |= reachable[child, descendant]
