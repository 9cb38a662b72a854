"""Networks in which a few super-parents are parents of every other feature."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Literal

import numpy as np

from bnclassify.core.families import Families, check_model_size
from bnclassify.counts.feature_sets import count_feature_set_cells, exceeds_cell_budget
from bnclassify.counts.sources import CountSource
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.constraints import get_feature_index
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from bnclassify.structure.scores import compute_relevance
from bnclassify.structure.super_parent_screening import compute_screening_losses
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import check_choice
from bnclassify.utils.runtime import split_range, track_progress

_MAX_EXHAUSTIVE_CANDIDATES = 500


@dataclass(frozen=True)
class GivenSuperParent:
    """One network, whose super-parent is the feature `name`."""

    name: Hashable
    data_requirement: ClassVar[DataRequirement] = DataRequirement.MODEL_COUNTS

    def __call__(self, data: TrainingData) -> Families:
        """Return the family of each variable."""
        position = get_feature_index(data.schema, self.name, "super_parent")
        return _build_networks(np.array([[position]]), data.schema.sizes)


@dataclass(frozen=True)
class BestSuperParent:
    """One network, whose super-parent has the lowest leave-one-out loss.

    Attributes
    ----------
    alpha : float or None
        The pseudo-count of each cell, or None for hierarchical smoothing.
    strategy : {"auto", "exhaustive", "screening"}
        "exhaustive" scores every candidate. "screening" scores the `finalist_count` most
        informative, and as many more that are best as the parent of only `child_count` features.
    batch_size : int
        The maximum number of families in one request for counts.
    """

    alpha: float | None
    strategy: Literal["auto", "exhaustive", "screening"] = "auto"
    finalist_count: int = 32
    child_count: int = 32
    batch_size: int = 2**16
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ROWS

    def __call__(self, data: TrainingData) -> Families:
        """Return the family of each variable."""
        sets = list_super_parent_sets(data.counts, 1)
        # A tie goes to the more informative.
        sets = sets[np.argsort(-compute_relevance(data.counts)[0][sets].sum(axis=1), kind="stable")]
        is_screened = self._choose_strategy(len(sets)) == "screening"
        losses = np.full(len(sets), np.inf)
        initial_count = self.finalist_count if is_screened else len(sets)
        losses[:initial_count] = self._compute_losses(data, sets[:initial_count])
        if initial_count < len(sets) and losses.min() > 0:
            screening_losses = compute_screening_losses(
                LeaveOneOut(data, self.alpha), sets[:, 0], self.child_count, self.batch_size // 2
            )[initial_count:]
            finalists = (
                initial_count + np.argsort(screening_losses, kind="stable")[: self.finalist_count]
            )
            losses[finalists] = self._compute_losses(data, sets[finalists])
        return _build_networks(sets[[losses.argmin()]], data.schema.sizes)

    def _choose_strategy(self, candidate_count: int) -> str:
        automatic = "screening" if candidate_count > _MAX_EXHAUSTIVE_CANDIDATES else "exhaustive"
        return automatic if self.strategy == "auto" else self.strategy

    def _compute_losses(self, data: TrainingData, sets: Ints) -> Floats:
        leave_one_out, sizes = LeaveOneOut(data, self.alpha), data.schema.sizes
        losses, target = np.full(len(sets), np.inf), len(sizes) - 1
        for span in track_progress(
            split_range(len(sets), self.batch_size // len(sizes)), "Searching"
        ):
            families = _build_networks(sets[span], sizes)
            changes = StructureChanges.from_additions(
                families.take(families.members[:, 0] < target), target
            )
            losses[span] = leave_one_out.compute_losses(changes)
            if losses.min() == 0:  # the minimum possible loss
                break
        return losses


@dataclass(frozen=True)
class EverySuperParent:
    """One network for each set of `order` super-parents.

    References
    ----------
    Webb, Boughton and Wang (2005), Not so naive Bayes: aggregating one-dependence estimators.
    """

    order: int

    def __post_init__(self) -> None:
        check_choice("order", self.order, (1, 2))

    @property
    def data_requirement(self) -> DataRequirement:
        """The counts of every set of ``order + 1`` features."""
        return DataRequirement(self.order + 1)

    def __call__(self, data: TrainingData) -> Families:
        """Return the families of the networks, variable by variable."""
        sizes, width = data.schema.sizes, self.order + 1
        # Each set of features is a table in as many networks as it has features.
        check_model_size(
            count_feature_set_cells(sizes, width) * width,
            f"Use {'order=1, ' * (self.order > 1)}TAN, or fewer features, states or bins.",
        )
        return _build_networks(list_super_parent_sets(data.counts, self.order), sizes)


def list_super_parent_sets(counts: CountSource, order: int) -> Ints:
    """Return every set of `order` usable features, the more informative first in each."""
    information, usable = compute_relevance(counts)
    candidates = np.flatnonzero(usable)
    order = min(order, len(candidates))
    sets = np.array(list(combinations(candidates.tolist(), order)), np.int64, ndmin=2)
    return np.take_along_axis(sets, np.argsort(-information[sets], axis=1, kind="stable"), axis=1)


def _build_networks(sets: Ints, sizes: Ints) -> Families:
    """Return one network per row of `sets`. A table over the size limit drops its last parents."""
    n_networks, order = sets.shape
    target = len(sizes) - 1
    members = np.full((n_networks, target + 1, order + 2), -1, np.int64)
    members[:, :, 0] = np.arange(target + 1)
    members[:, :target, 1] = target
    members[:, :target, 2:] = sets[:, None, :]
    for index in range(order):
        members[np.arange(n_networks), sets[:, index], index + 2 :] = -1
    flat = members.reshape(-1, order + 2)
    for slot in range(order + 1, 1, -1):
        flat[exceeds_cell_budget(Families(flat, sizes)), slot] = -1
    return Families(flat, sizes)
