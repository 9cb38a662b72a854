"""The candidate parent sets from which the order search chooses."""

from typing import NamedTuple

import numpy as np

from bnclassify.structure.score_cache import ScoreCache, to_padded_indices
from bnclassify.utils.arrays import Flags, Floats, Ints, compute_offsets

_MAX_SUPERSETS = 24  # per expanded family, which bounds the time on wide tables


class CandidateParentSets(NamedTuple):
    """The candidate families of each variable, sorted by child and then by descending score.

    Attributes
    ----------
    starts : ndarray of shape (n_variables + 1,)
        The offset of each variable's families. The last of them has only the required parents.
    children, scores : ndarray of shape (n_families,)
    parents : ndarray of shape (n_families, width)
        Padded, in any slot, with the number of variables.
    is_expanded : ndarray of shape (n_families,)
        Whether the families that differ from each by one parent have been scored.
    uses, use_starts : ndarray
        The families in which each variable is a parent, and each variable's offset in them.
    tolerance : float
        Scores that differ by less are equal.
    """

    starts: Ints
    children: Ints
    scores: Floats
    parents: Ints
    is_expanded: Flags
    uses: Ints
    use_starts: Ints
    tolerance: float


def build_candidates(cache: ScoreCache) -> CandidateParentSets:
    """Return the expanded families of `cache`, their subsets, and their better supersets.

    Each parent is penalized by `tolerance` times its rank. So ties between graphs go to the one
    whose arcs leave the class and the most informative features.
    """
    variable_count, n_expanded, tolerance = len(cache.columns), len(cache.keys), cache.tolerance
    addition_gains = np.where(cache.parents, -np.inf, cache.changes)
    addition_gains.partition(cutoff := max(variable_count - _MAX_SUPERSETS, 0), axis=1)
    threshold = np.maximum(addition_gains[:, cutoff, None] - tolerance, tolerance)
    sources, toggled = np.nonzero(cache.changes > np.where(cache.parents, -np.inf, threshold))
    is_removal = cache.parents[sources, toggled]
    keys = cache.keys[sources] + np.where(is_removal, -1, 1) * cache.index.parent_hashes[toggled]
    scores = np.append(cache.scores, cache.scores[sources] + cache.changes[sources, toggled])
    _, unique_indices = np.unique(np.append(cache.keys, keys), return_index=True)
    sources = np.append(np.arange(n_expanded), sources)[unique_indices]
    toggled = np.append(np.full(n_expanded, -1), toggled)[unique_indices, None]
    parents = to_padded_indices(cache.parents)[sources]
    is_removed = parents == toggled
    added_parents = np.where(is_removed.any(axis=1, keepdims=True), -1, toggled)
    parents = np.hstack([np.where(is_removed, -1, parents), added_parents])
    children, scores = (
        cache.children[sources],
        scores[unique_indices] - tolerance * (parents + 1).sum(axis=1),
    )
    # The first families to be expanded were those with only the required parents.
    (improving,) = np.nonzero(
        (unique_indices < variable_count) | (scores > cache.scores[children] + tolerance)
    )
    rank = improving[
        np.lexsort((-np.round(4 * scores[improving] / tolerance), children[improving]))
    ]
    uses, slots = np.nonzero(parents[rank] >= 0)
    used_parents = parents[rank][uses, slots]
    return CandidateParentSets(
        compute_offsets(np.bincount(children[rank], minlength=variable_count)),
        children[rank],
        scores[rank],
        parents[rank] % (variable_count + 1),
        unique_indices[rank] < n_expanded,
        uses[used_parents.argsort(kind="stable")],
        compute_offsets(np.bincount(used_parents, minlength=variable_count)),
        tolerance / 4,
    )


def build_parent_mask(candidates: CandidateParentSets, families: Ints) -> Flags:
    """Return a ``[family, variable]`` mask of the parents of the candidates `families`."""
    mask = np.zeros((len(families), len(candidates.starts)), bool)
    np.put_along_axis(mask, candidates.parents[families], True, axis=1)
    return mask[:, :-1].copy()
