"""The k-dependence structure (KDB), with k given or chosen by leaving one row out."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents, arcs_to_parents, sort_topologically
from bnclassify.counts.feature_sets import HIGH_CARDINALITY_CELL_BUDGET, HIGH_CARDINALITY_THRESHOLD
from bnclassify.counts.sources import CountSource
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.inference.costs import MAX_QUERY_COST, estimate_query_cost
from bnclassify.structure.constraints import ArcRules, Constraints
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from bnclassify.structure.regression_limits import compute_max_regressions
from bnclassify.structure.scores import (
    compute_max_table_cells,
    compute_pair_gains,
    compute_relevance,
    count_labelled_rows,
)
from bnclassify.utils import limits
from bnclassify.utils.errors import check_integer

_MAX_K = 5


@dataclass(frozen=True)
class KDependence:
    """Each feature has the class and up to k more informative features as parents."""

    k: int
    rules: ArcRules
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ANY_COUNTS

    def __post_init__(self) -> None:
        check_integer("k (if not 'auto')", self.k, 0)

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        constraints = self.rules.resolve_constraints(data, self.k + 1, augmented=True)
        max_cells = limits.MODEL_CELLS // len(data.schema.sizes)
        return _build_nested_structures(data.counts, constraints, [self.k], max_cells)[0][0]


@dataclass(frozen=True)
class SelectiveKDependence:
    """The KDB whose k and number of features minimize the leave-one-out loss.

    An unselected feature stays in the graph with no arcs. Required arcs are always kept.
    A graph that would be slow to query with half of its values missing is skipped.

    References
    ----------
    Martinez, Webb, Chen and Zaidi (2016), Scalable learning of Bayesian network classifiers.
    """

    rules: ArcRules
    alpha: float | None
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ROWS

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        constraints, target = (
            self.rules.resolve_constraints(data, augmented=True),
            len(data.schema.features),
        )
        constrained_children = [child for parent, child in constraints.required if parent != target]
        min_k = max(map(constrained_children.count, constrained_children), default=0)
        k_values = range(min_k, max(min_k, _MAX_K) + 1)
        nested, order = _build_nested_structures(
            data.counts, constraints, k_values, compute_max_table_cells(data.counts, 20)
        )
        families = [(child, *parents[child]) for parents in nested for child in order]
        changes = StructureChanges.from_additions(
            Families.from_members(families, data.schema.sizes), len(order)
        )
        losses = (
            LeaveOneOut(data, self.alpha)
            .compute_losses(changes, per_term=True)
            .reshape(len(k_values), -1)
        )
        losses[:, : max(map(order.index, constrained_children), default=0)] = np.inf

        def build_graph(last_feature: int) -> Parents:
            selected = set(order[: last_feature + 1])
            return [group if child in selected else [] for child, group in enumerate(nested[k])]

        def compute_candidate_cost(last_feature: int) -> float:
            return estimate_query_cost(build_graph(last_feature), data.schema.sizes)

        while True:
            k, last_feature = divmod(int(losses.argmin()), losses.shape[1])
            if k == 0 or compute_candidate_cost(last_feature) <= MAX_QUERY_COST:
                return build_graph(last_feature)
            losses[k, bisect(range(last_feature), MAX_QUERY_COST, key=compute_candidate_cost) :] = (
                np.inf
            )


def _build_nested_structures(
    counts: CountSource, constraints: Constraints, k_values: Sequence[int], max_cells: float
) -> tuple[list[Parents], list[int]]:
    """For each k, give every feature the class and its k most informative predecessors as parents.

    Features are ordered by their information about the class, as far as required arcs allow. A
    parent is skipped if its table would exceed `max_cells` or `limits.TABLE_CELLS`.

    Returns
    -------
    structures : list
        The parents for each of the ascending `k_values`.
    order : list of int
        The order of the features.

    References
    ----------
    Sahami (1996), Learning limited dependence Bayesian classifiers.
    """
    sizes, max_cells = counts.sizes.tolist(), min(max_cells, limits.TABLE_CELLS)
    information, usable = compute_relevance(counts)
    _, allowed = constraints.build_arc_masks(usable)
    parents = arcs_to_parents(constraints.required, len(sizes))
    order = sort_topologically(parents, [*(-information).tolist(), -np.inf])[1:]
    dependence = compute_pair_gains(counts) if k_values[-1] else np.zeros(allowed.shape)
    max_regressions = compute_max_regressions(count_labelled_rows(counts))
    structures: list[Parents] = [[[] for _ in sizes] for _ in k_values]
    for index, child in enumerate(order):
        target, *feature_parents = parents[child]
        earlier = np.array(order[:index], np.int64)
        earlier = earlier[allowed[earlier, child] & np.isfinite(dependence[earlier, child])]
        ranked = earlier[np.argsort(-dependence[earlier, child], kind="stable")].tolist()
        cells = math.prod(sizes[variable] for variable in (child, target, *feature_parents))
        for parent in ranked:
            if len(feature_parents) >= k_values[-1]:
                break
            has_many_states = (
                max(sizes[variable] for variable in (child, parent, *feature_parents))
                > HIGH_CARDINALITY_THRESHOLD
            )
            cell_limit = (
                min(max_cells, HIGH_CARDINALITY_CELL_BUDGET // len(sizes))
                if has_many_states
                else max_cells
            )
            cell_limit = max_regressions if child in constraints.continuous else cell_limit
            if parent not in feature_parents and cells * sizes[parent] <= cell_limit:
                feature_parents.append(parent)
                cells *= sizes[parent]
        for structure, k in zip(structures, k_values, strict=True):
            strongest = sorted(feature_parents[:k], key=lambda parent: -dependence[parent, child])
            structure[child] = [target, *strongest]
    return structures, order
