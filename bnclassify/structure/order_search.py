"""Search over orders of the variables."""

from itertools import count

import numpy as np

from bnclassify.core.graphs import sort_topologically
from bnclassify.structure.annealing import anneal_order
from bnclassify.structure.candidate_parent_sets import (
    CandidateParentSets,
    build_candidates,
    build_parent_mask,
)
from bnclassify.structure.hill_climbing import run_hill_climbing
from bnclassify.structure.score_cache import ScoreCache
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import track_progress

_STEPS_PER_VARIABLE = 20  # annealing steps per round
_INITIAL_TEMPERATURE = 8.0  # in parameter penalties, since a misdirected arc costs extra arcs
_REFINEMENT_FACTOR = 1 / 32  # scales the temperatures of the refinement run
_EXPANSIONS_PER_VARIABLE = 3  # families expanded per round
_MAX_STALLED_ROUNDS = 4  # consecutive rounds without a gain
_MIN_GAIN_PER_VARIABLE = 0.04  # in log-likelihood; a round that gains less has stalled


def run_order_search(cache: ScoreCache) -> Flags:
    """Search the orders of the variables, starting from that of hill climbing's graph.

    Given an order, each variable takes its best family among the variables before it, so one move
    can reverse many arcs. Each round anneals the order over the scored families, which
    needs no counts, and then expands those that occurred in the best graphs.

    References
    ----------
    Teyssier and Koller (2005), Ordering-based search: a simple and effective algorithm for
    learning Bayesian networks.
    Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld (2023), Fast scalable and accurate
    discovery of DAGs using the best order score search and grow-shrink trees.
    """
    graph, best_score, stalled_rounds = run_hill_climbing(cache), -np.inf, 0
    temperatures = (
        _INITIAL_TEMPERATURE
        * cache.parameter_penalty
        * np.linspace(1, 0, _STEPS_PER_VARIABLE * len(graph)) ** 2
    )
    for seed in track_progress(count(), "Searching"):
        candidates = build_candidates(cache)
        order = _sort_topologically(graph)
        # High temperatures escape local optima but may end lower, so a cold run refines `order`.
        refined = anneal_order(candidates, order, _REFINEMENT_FACTOR * temperatures[::4], seed)
        # A subgraph may be reversed, so odd stalled rounds start from the reversed order.
        start = (
            _sort_topologically(cache.required, -order.argsort()) if stalled_rounds % 2 else order
        )
        annealed = anneal_order(candidates, start, temperatures, seed)
        best_families = max(
            refined.families, annealed.families, key=lambda f: candidates.scores[f].sum()
        )
        graph, score = (
            build_parent_mask(candidates, best_families),
            candidates.scores[best_families].sum(),
        )
        stalled_rounds, best_score = (
            0 if score > best_score + _MIN_GAIN_PER_VARIABLE * len(graph) else stalled_rounds + 1,
            score,
        )
        if stalled_rounds == _MAX_STALLED_ROUNDS:
            break
        # After a stalled round, also expand the families of perturbed orders.
        priorities = np.maximum(annealed.optimized_scores, refined.optimized_scores)
        priorities = (
            np.maximum(priorities, annealed.perturbed_scores) if stalled_rounds else priorities
        )
        priorities[best_families] = np.inf
        selected_families = _select_families_to_expand(candidates, priorities)
        children, parents = _list_reversal_families(cache, graph)
        cache.expand_families(
            np.append(candidates.children[selected_families], children),
            np.vstack([build_parent_mask(candidates, selected_families), parents]),
        )
    return run_hill_climbing(cache, graph)


def _sort_topologically(graph: Flags, rank: Ints | None = None) -> Ints:
    """Return a topological order of `graph`, with ties broken by ascending `rank`."""
    parents = [np.flatnonzero(row).tolist() for row in graph]
    return np.array(sort_topologically(parents, None if rank is None else rank.tolist()))


def _select_families_to_expand(candidates: CandidateParentSets, priorities: Floats) -> Ints:
    """Return each variable's unexpanded candidate families with the highest `priorities`."""
    (visited,) = np.nonzero(~candidates.is_expanded & (priorities > -np.inf))
    visited = visited[
        np.lexsort(
            (-np.round(priorities[visited] / candidates.tolerance), candidates.children[visited])
        )
    ]
    children = candidates.children[visited]
    selected: Ints = visited[
        np.arange(len(visited)) - children.searchsorted(children) < _EXPANSIONS_PER_VARIABLE
    ]
    return selected


def _list_reversal_families(cache: ScoreCache, graph: Flags) -> tuple[Ints, Flags]:
    """Return the children and parent masks of the families that reversing each arc would create."""
    addable = cache.find_addable_parents(np.arange(len(graph)), graph)
    children, others = np.nonzero((graph & ~cache.required) | (graph.T & addable))
    parents = graph[children]
    parents[np.arange(len(children)), others] ^= True
    return children, parents
