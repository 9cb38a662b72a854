"""Greedy search for arcs: predictive interactions first, then non-predictive dependencies."""

import math
from itertools import combinations

import numpy as np

from bnclassify.core.graphs import Parents
from bnclassify.counts.feature_sets import check_pairwise_feature_limit
from bnclassify.counts.sources import RowCounts
from bnclassify.data.schema import Schema
from bnclassify.data.variables import Bins
from bnclassify.discriminative.basis_functions import count_states
from bnclassify.discriminative.design_matrix import FeatureSet
from bnclassify.discriminative.moralization import ArcPolicy, MoralizationError, are_adjacent
from bnclassify.structure.arborescence import find_maximum_branching
from bnclassify.structure.scores import compute_pair_gains, compute_relevance, count_labelled_rows
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags

type Gains = dict[FeatureSet, float]
"""The log Bayes factor, in nats, of the interaction of each feature set."""

_MAX_TABLE_ENTRIES = 2**18  # per class, in a table that the search creates
_MAX_NON_PREDICTIVE_ENTRIES = 2**16  # per class, in the table of a non-predictive arc
_MAX_PAIRS, _MIN_PAIRS, _MAX_SCORE_LOOKUPS = 20_000, 1_000, 4e9
_COARSE_STATES = 12
_MIN_STRONG_GAIN_RATIO = 0.25  # of the greatest gain
_DEPENDENCE_WEIGHT = 5e-4  # of a nat of feature dependence, relative to a nat on the class


class GreedyArcSearch:
    """Adds arcs to a moral graph, keeping it moral, within `rules` and the table size limits.

    `criterion` is the score of non-predictive arcs; with "loglik" they span all the features.
    """

    def __init__(self, rules: ArcPolicy, counts: RowCounts, schema: Schema, criterion: str) -> None:
        check_pairwise_feature_limit(len(schema.features))
        coarse_counts = _coarsen_counts(counts, schema)
        self._rules, self._sizes, self._target = rules, counts.sizes, len(counts.sizes) - 1
        self._n_rows, self._spanning = count_labelled_rows(counts), criterion == "loglik"
        self._dependence = compute_pair_gains(coarse_counts, "aic" if self._spanning else criterion)
        self._information, self._usable = (
            compute_relevance(coarse_counts)[0],
            compute_relevance(counts)[1],
        )
        self._ranked_features: list[int] = np.argsort(-self._information, kind="stable").tolist()
        self._max_entries = min(
            _MAX_TABLE_ENTRIES * int(self._sizes[-1]), limits.MODEL_CELLS // (2 * len(self._sizes))
        )

    @property
    def stage_count(self) -> int:
        """1 for a forest; else 3: the forest, further arcs, and higher-order interactions."""
        return 1 if self._rules.max_parents <= 2 else 3

    def list_candidate_pairs(self, score_count: float) -> set[FeatureSet]:
        """Return the feature pairs that an arc may join.

        Only the most informative features are paired if testing every pair on `score_count` scores
        would exceed `_MAX_SCORE_LOOKUPS`.
        """
        max_pairs = min(max(_MAX_SCORE_LOOKUPS / score_count, _MIN_PAIRS), _MAX_PAIRS)
        features = [f for f in self._ranked_features if self._usable[f]][
            : int(math.sqrt(2 * max_pairs)) + 1
        ]
        allowed = self._get_allowed_arcs()
        allowed = allowed | allowed.T
        return {pair for pair in combinations(sorted(features), 2) if allowed[pair]}

    def add_class_arcs(self, parents: Parents) -> Parents:
        """Return `parents` with each feature a child of the class or, if forbidden, a parent."""
        for feature in self._ranked_features:
            parents = self._try_either_direction(parents, self._target, feature)
        return parents

    def select_strong_pairs(self, parents: Parents, gains: Gains) -> set[FeatureSet]:
        """Return the pairs of the best forest whose gain is a large fraction of the maximum."""
        forest, min_gain = (
            self.add_stage_arcs(parents, gains, 0),
            _MIN_STRONG_GAIN_RATIO * max(gains.values(), default=0),
        )
        pairs = (pair for pair in gains if len(pair) == 2 and are_adjacent(forest, *pair))
        return {pair for pair in pairs if gains[pair] >= min_gain}

    def add_stage_arcs(self, parents: Parents, gains: Gains, stage: int) -> Parents:
        """Return `parents` plus a forest if `stage` is 0, and else plus arcs by `gains`."""
        pairs: Gains = {features: gain for features, gain in gains.items() if len(features) == 2}
        return self._add_arcs_by_gain(parents, pairs) if stage else self._add_forest(parents, pairs)

    def _add_forest(self, parents: Parents, gains: Gains) -> Parents:
        """Add the maximum-weight forest under `gains` plus a small term for dependence."""
        weights = _DEPENDENCE_WEIGHT * self._dependence
        weights[
            np.outer(self._sizes[:-1], self._sizes[:-1]) > _MAX_NON_PREDICTIVE_ENTRIES
        ] = -np.inf
        for pair, gain in gains.items():
            arc_weight = max(weights[pair], 0) + gain / self._n_rows
            weights[pair] = weights[pair[::-1]] = round(arc_weight, 9)
        weights[~self._get_allowed_arcs()] = -np.inf
        preference = self._information.copy()
        for child, child_parents in enumerate(parents[:-1]):
            if feature_parents := [parent for parent in child_parents if parent != self._target]:
                weights[:, child], weights[feature_parents[0], child], preference[child] = (
                    -np.inf,
                    0,
                    -np.inf,
                )
        forest_parents = find_maximum_branching(weights, preference, spanning=self._spanning)
        for child, parent in enumerate(forest_parents.tolist()):
            if parent >= 0:
                parents = self._try_arc(parents, parent, child) or parents
        return parents

    def _add_arcs_by_gain(self, parents: Parents, gains: Gains) -> Parents:
        """Add every arc that the limits allow, in descending order of `gains`."""
        for pair in sorted(gains, key=lambda pair: -round(gains[pair], 6)):
            first, second = sorted(pair, key=self._ranked_features.index)
            parents = self._try_either_direction(parents, first, second)
        return parents

    def _get_allowed_arcs(self) -> Flags:
        sizes = self._sizes[:-1]
        is_small = np.outer(sizes, sizes) <= self._max_entries / self._sizes[-1]
        allowed: Flags = self._rules.allowed[:-1, :-1] & is_small & self._usable
        return allowed & self._usable[:, None]

    def _try_either_direction(self, parents: Parents, first: int, second: int) -> Parents:
        if are_adjacent(parents, first, second):
            return parents
        return (
            self._try_arc(parents, first, second)
            or self._try_arc(parents, second, first)
            or parents
        )

    def _try_arc(self, parents: Parents, parent: int, child: int) -> Parents | None:
        """Return `parents` with the arc and its moralizing arcs, or None if a limit forbids."""
        if not self._rules.can_add_arc(parents, parent, child):
            return None
        new_parents = list(parents)
        new_parents[child] = [*parents[child], parent]
        try:
            new_parents = self._rules.moralize_families(new_parents, [child])
        except MoralizationError:
            return None
        for variable, (old_group, new_group) in enumerate(zip(parents, new_parents, strict=True)):
            has_changed = new_group is not old_group and new_group != [self._target]
            if (
                has_changed
                and self._sizes[[variable, *new_group]].prod(dtype=float) > self._max_entries
            ):
                return None
        return new_parents


def _coarsen_counts(counts: RowCounts, schema: Schema) -> RowCounts:
    """Merge states into at most `_COARSE_STATES` groups. On fine bins, noise hides dependence."""
    codes, sizes = counts.codes.copy(), counts.sizes.copy()
    for feature in np.flatnonzero(sizes[:-1] > _COARSE_STATES):
        weights = count_states(codes[feature], counts.weights, sizes[feature])
        if isinstance(schema.features[feature], Bins):
            quantiles = (weights.cumsum() - weights / 2) / max(weights.sum(), 1e-300)
            groups = (quantiles * _COARSE_STATES - 1e-9).astype(np.int64)
        else:
            is_frequent = weights > np.sort(weights)[-_COARSE_STATES]
            groups = is_frequent * is_frequent.cumsum()
        groups = np.append(np.unique(groups, return_inverse=True)[1], -1).astype(codes.dtype)
        codes[feature], sizes[feature] = groups.take(codes[feature], mode="wrap"), groups.max() + 1
    return RowCounts(codes, sizes, counts.weights)
