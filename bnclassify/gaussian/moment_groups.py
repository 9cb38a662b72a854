"""The weight, mean and scatter of groups of rows, and the merging of groups."""

from typing import NamedTuple

import numpy as np

from bnclassify.core.families import Families, check_model_size
from bnclassify.utils.arrays import Floats, Ints, compute_offsets
from bnclassify.utils.runtime import compile_kernel, compile_subroutine


class GroupMoments(NamedTuple):
    """The total weight, mean vector and scatter matrix of each group of rows."""

    weight: Floats
    mean: Floats
    scatter: Floats

    @classmethod
    def zeros(cls, group_count: int, width: int, *, pairs: bool = True) -> GroupMoments:
        """Return empty groups. Without `pairs`, `scatter` holds only its diagonal, as a column."""
        shape = group_count, width, width if pairs else 1
        return cls(np.zeros(group_count), np.zeros(shape[:2]), np.zeros(shape))

    def merge_groups(self, targets: Ints, target_count: int) -> GroupMoments:
        """Return `target_count` groups, with group i merged into group ``targets[i]``."""
        merged = GroupMoments.zeros(target_count, self.mean.shape[1])
        _merge_groups(GroupMoments(*map(np.ascontiguousarray, self)), targets, merged)
        return merged


@compile_kernel
def copy_groups(
    source: GroupMoments, groups: Ints, columns: Ints, targets: Ints, out: GroupMoments
) -> None:
    """Copy the ``columns[k]`` of group ``groups[k]`` in `source` to group ``targets[k]`` in `out`.

    Columns of -1 are skipped. Only the lower triangle of the scatter is read, or its diagonal if
    `source` has no pairs.
    """
    for k, group in enumerate(groups):
        target, selected, has_pairs = targets[k], columns[k], source.scatter.shape[2] > 1
        out.weight[target] = source.weight[group]
        for i in range(len(selected)):
            if selected[i] >= 0:
                out.mean[target, i] = source.mean[group, selected[i]]
                for j in range(len(selected)):
                    low, high = min(selected[i], selected[j]), max(selected[i], selected[j])
                    if low >= 0:
                        out.scatter[target, i, j] = source.scatter[group, high, low * has_pairs]


@compile_subroutine
def merge_group(source: GroupMoments, group: int, out: GroupMoments, target: int) -> None:
    """Merge `group` of `source` into `target` of `out`, by Chan, Golub and LeVeque's update."""
    weight, mean, target_mean = source.weight[group], source.mean[group], out.mean[target]
    if not weight:
        return
    fraction = weight / (out.weight[target] + weight)
    for i in range(len(mean)):
        between = out.weight[target] * fraction * (mean[i] - target_mean[i])
        addend, total = source.scatter[group, i], out.scatter[target, i]
        for j in range(len(total)):
            column = j if len(total) > 1 else i
            total[j] += addend[j] + between * (mean[column] - target_mean[column])
    out.weight[target] += weight
    for i in range(len(mean)):
        target_mean[i] += (mean[i] - target_mean[i]) * fraction


@compile_kernel
def _merge_groups(source: GroupMoments, targets: Ints, out: GroupMoments) -> None:
    for group, target in enumerate(targets):
        merge_group(source, group, out, target)


def check_moments_size(cell_count: int, width: int) -> None:
    """Raise `LimitError` if the moments of `width` columns in `cell_count` cells are too large."""
    check_model_size(
        cell_count * (1.0 + width + width**2), "Use fewer features or parents, or bins."
    )


def sum_by_group(values: Floats, groups: Ints, group_count: int) -> Floats:
    """Return `group_count` sums along axis 0, with ``values[i]`` added to sum ``groups[i]``."""
    width = int(np.prod(values.shape[1:]))
    indices = (groups[:, None] * width + np.arange(width)).ravel()
    totals = np.bincount(indices, values.ravel(), group_count * width)
    return totals.astype(np.float64, copy=False).reshape(group_count, *values.shape[1:])


def match_cells(source: Families, target: Families, codes: list[Ints] | None = None) -> Ints:
    """Return, for each cell of `source`, the cell of `target` with the same family and states.

    A variable that the target family lacks is ignored. `codes` maps each variable's source states
    to its target states.
    """
    owners = source.cell_families
    local_cells, cells = np.arange(len(owners)) - source.offsets[owners], target.offsets[owners]
    for slot, variables in enumerate(source.members.T):
        states = local_cells // source.strides[owners, slot] % source.shapes[owners, slot]
        if codes is not None:
            states = np.concatenate(codes)[
                compute_offsets(source.sizes)[variables.clip(0)][owners] + states
            ]
        matches = (target.members == variables[:, None]) & (target.members >= 0)
        cells += states * (target.strides * matches).sum(axis=1)[owners]
    return cells
