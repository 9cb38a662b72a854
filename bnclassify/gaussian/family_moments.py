"""The sufficient statistics of families with continuous members.

They are the weight, the means and the scatter of those members for each joint state of the discrete
ones. A continuous variable has one state in `Families`, so the layout is that of the counts.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.core.families import Families
from bnclassify.gaussian.moment_groups import (
    GroupMoments,
    check_moments_size,
    copy_groups,
    match_cells,
)
from bnclassify.gaussian.scale import Scale
from bnclassify.gaussian.scores import MomentSource
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False)
class FamilyMoments(MomentSource):
    """Cached moments of `families`, in the origin and unit of `scale`. Batches can be merged.

    Attributes
    ----------
    continuous : ndarray of shape (n_variables,)
    weight : ndarray of shape (n_cells,)
    mean : ndarray of shape (n_cells, width)
        Of each family's continuous members in their order, padded with zeros.
    scatter : ndarray of shape (n_cells, width, width)
        The sums of products of their deviations.
    """

    families: Families
    continuous: Flags
    scale: Scale
    weight: Floats
    mean: Floats
    scatter: Floats

    def __post_init__(self) -> None:
        shapes_match = self.continuous.shape == self.scale.low.shape == self.families.sizes.shape
        require(
            shapes_match and self.scale.high.shape == self.scale.low.shape,
            f"continuous, scale.low and scale.high must have the shape "
            f"{self.families.sizes.shape}; got {self.continuous.shape}, {self.scale.low.shape} "
            f"and {self.scale.high.shape}.",
        )
        n, width = self.families.offsets[-1], self.columns.shape[1]
        shapes = [array.shape for array in self.groups]
        require(
            shapes == [(n,), (n, width), (n, width, width)],
            f"weight, mean and scatter must have {n} cells and {width} columns; got {shapes}.",
        )

    @cached_property
    def columns(self) -> Ints:
        """The continuous members of each family, padded with -1."""
        return self.families.restrict_members(self.continuous).members

    @property
    def groups(self) -> GroupMoments:
        """The moments, with a group for each cell."""
        return GroupMoments(self.weight, self.mean, self.scatter)

    @property
    def varies(self) -> Flags:
        """Whether each family's first continuous member differs by more than rounding."""
        weight, mean, scatter = self.groups.merge_groups(
            self.families.cell_families, len(self.families)
        )
        magnitude = np.abs(mean[:, 0] + (self.scale.origin / self.scale.unit)[self.columns[:, 0]])
        return np.asarray(
            np.sqrt(scatter[:, 0, 0] / weight.clip(1e-300)) > self.scale.rounding * magnitude
        )

    def compute_moments(self, families: Families) -> FamilyMoments:
        """Return the moments of `families`. The class is marginalized where it is not a member."""
        return self.recode(None, families)

    def recode(self, codes: list[Ints] | None, families: Families) -> FamilyMoments:
        """Return the moments of `families`, where `codes` maps old states to new ones."""
        sources = self.families.find_indices(families)
        source_families, requested = (
            self.families.take(sources),
            families.restrict_members(self.continuous).members,
        )
        matches = (requested[:, :, None] == self.columns[sources, None, :]) & (
            requested[:, :, None] >= 0
        )
        columns = np.where(matches.any(axis=2), matches.argmax(axis=2), -1)
        shift = self.families.offsets[sources] - source_families.offsets[:-1]
        check_moments_size(
            max(source_families.offsets[-1], families.offsets[-1]), requested.shape[1]
        )
        owners, cells = source_families.cell_families, np.arange(source_families.offsets[-1])
        groups = GroupMoments.zeros(len(cells), requested.shape[1])
        copy_groups(self.groups, cells + shift[owners], columns[owners], cells, groups)
        groups = groups.merge_groups(
            match_cells(source_families, families, codes), families.offsets[-1]
        )
        return FamilyMoments(families, self.continuous, self.scale, *groups)

    def scale_weights(self, factor: float) -> FamilyMoments:
        """Return the moments with every weight multiplied by `factor`."""
        return replace(self, weight=factor * self.weight, scatter=factor * self.scatter)

    def divide_by_class(self, divisors: Floats) -> FamilyMoments:
        """Return the moments with each row's weight divided by the entry for its class."""
        selected = self.compute_moments(self.families.select_divisible(divisors))
        cell_divisors = divisors[selected.families.find_cell_classes()]
        return replace(
            selected,
            weight=selected.weight / cell_divisors,
            scatter=selected.scatter / cell_divisors[:, None, None],
        )

    def merge(self, other: FamilyMoments) -> FamilyMoments:
        """Return the moments of the rows of both, which must have the same families."""
        scale, n = self.scale.merge(other.scale), len(self.weight)
        stacked = map(
            np.concatenate, zip(self._change_scale(scale), other._change_scale(scale), strict=True)
        )
        groups = GroupMoments(*stacked).merge_groups(np.tile(np.arange(n), 2), n)
        return FamilyMoments(self.families, self.continuous, scale, *groups)

    def _change_scale(self, scale: Scale) -> GroupMoments:
        """Return the groups in the origin and unit of `scale`."""
        columns = self.columns[self.families.cell_families]
        ratio = (self.scale.unit / scale.unit)[columns]
        shift = ((self.scale.origin - scale.origin) / scale.unit)[columns]
        mean = np.where(self.weight[:, None] > 0, self.mean * ratio + shift, 0)
        return GroupMoments(self.weight, mean, self.scatter * ratio[:, :, None] * ratio[:, None, :])
