"""Families, and the layout of their tables in one flat array."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.utils import limits
from bnclassify.utils.arrays import Array, Flags, Floats, Ints, compute_offsets
from bnclassify.utils.errors import LimitError, NotCachedError, require
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine


class TableLayout(NamedTuple):
    """The arrays of `Families` that kernels take."""

    members: Ints
    strides: Ints
    offsets: Ints
    sizes: Ints


class _TableMetrics(NamedTuple):
    depths: Ints
    cells: Floats
    strides: Ints
    offsets: Ints
    largest: float


@dataclass(frozen=True, eq=False)
class Families:
    """A list of families, each a child variable and its parents.

    The tables of all the families are concatenated in a flat array. Each has the axes
    ``(*parents, child)``. The least important parent comes last.

    Attributes
    ----------
    members : ndarray of shape (n_families, width)
        Each row is a child and then its parents, padded with -1.
    sizes : ndarray of shape (n_variables,)
        The number of states of each variable. The last variable is the class.
    """

    members: Ints
    sizes: Ints

    def __post_init__(self) -> None:
        if not (self.members.ndim == 2 and self.members.shape[1] and self.sizes.ndim == 1):
            raise ValueError(
                "members must be 2-D with at least one column, and sizes 1-D; "
                f"got shapes {self.members.shape} and {self.sizes.shape}."
            )

    @classmethod
    def from_members(cls, families: Sequence[Sequence[int]], sizes: Ints) -> Families:
        """Build from ``(child, *parents)`` sequences, for variables of the given `sizes`."""
        columns = list(zip_longest(*families, fillvalue=-1)) or [(-1,) * len(families)]
        return cls(np.array(columns, np.int64).T.copy(), sizes)

    @classmethod
    def from_parents(cls, parents: Sequence[Sequence[int]], sizes: Ints) -> Families:
        """Build one family for each variable, from its parents."""
        return cls.from_members([[child, *group] for child, group in enumerate(parents)], sizes)

    @classmethod
    def from_variables(cls, sizes: Ints, *, with_class: bool = True) -> Families:
        """Build one family with no parents for each variable."""
        return cls(np.arange(len(sizes) - (not with_class))[:, None], sizes)

    @classmethod
    def concatenate(cls, groups: Sequence[Families]) -> Families:
        """Concatenate the families of all `groups`, padding them to one width."""
        width = max(group.members.shape[1] for group in groups)
        members = np.full((sum(map(len, groups)), width), -1, np.int64)
        start = 0
        for group in groups:
            members[start : start + len(group), : group.members.shape[1]] = group.members
            start += len(group)
        return cls(members, groups[0].sizes)

    def __len__(self) -> int:
        return len(self.members)

    def take(self, indices: Array | slice) -> Families:
        """Return the families at `indices`, which may be a mask or a slice."""
        return Families(np.ascontiguousarray(self.members[indices]), self.sizes)

    def contains_any(self, variable_mask: Flags) -> Flags:
        """Return whether each family contains any variable in `variable_mask`."""
        return np.asarray(np.append(variable_mask, False)[self.members].any(axis=1))

    def select_containing(self, variable_mask: Flags) -> Families:
        """Return the families that contain any variable in `variable_mask`."""
        return self.take(self.contains_any(variable_mask))

    def restrict_members(self, variable_mask: Flags) -> Families:
        """Return each family with only its members in `variable_mask`. It may become empty."""
        is_retained = np.append(variable_mask, False)[self.members]
        lengths = is_retained.sum(axis=1)
        members = np.full((len(self), lengths.max(initial=1)), -1)
        members[np.arange(members.shape[1]) < lengths[:, None]] = self.members[is_retained]
        return Families(members, self.sizes)

    def select_divisible(self, divisors: Floats) -> Families:
        """Return the families that hold the class, or all of them if the `divisors` are equal."""
        is_class = np.arange(len(self.sizes)) == len(self.sizes) - 1
        return self if (divisors == divisors[0]).all() else self.select_containing(is_class)

    def find_cell_classes(self, first_slot: int = 0) -> Ints:
        """Return each cell's class, or -1 if the class is no member from `first_slot` on."""
        is_class = self.members[:, first_slot:] == len(self.sizes) - 1
        strides = (self.strides[:, first_slot:] * is_class).sum(axis=1)[self.cell_families]
        indices = np.arange(len(strides)) - self.offsets[self.cell_families]
        return np.where(strides > 0, indices // strides.clip(1) % self.sizes[-1], -1)

    def expand_arcs(self) -> Families:
        """Return for each arc its child's family, with the arc's parent moved to the end."""
        family_indices, slot = np.nonzero(self.members[:, 1:] >= 0)
        members, arcs, last = (
            self.members[family_indices],
            np.arange(len(family_indices)),
            self.parent_counts[family_indices],
        )
        members[arcs, slot + 1], members[arcs, last] = members[arcs, last], members[arcs, slot + 1]
        return Families(members, self.sizes)

    def find_indices(self, requested: Families) -> Ints:
        """Return for each `requested` family the index of one with the same variables.

        Failing that, the match may also contain the class. Raise NotKeptError if there is none.
        """
        keys, order = self._sorted_hashes
        requested_keys = hash_members(requested.members, len(self.sizes))
        is_absent = (
            keys.take(indices := keys.searchsorted(requested_keys), mode="clip") != requested_keys
        )
        if is_absent.any():
            requested_keys[is_absent] += hash_members(
                np.array([[len(self.sizes) - 1]]), len(self.sizes)
            )
            if (
                keys.take(indices := keys.searchsorted(requested_keys), mode="clip")
                != requested_keys
            ).any():
                raise NotCachedError(
                    "The model has not kept these counts: X had too many features to cache every "
                    "pair, or its arguments have changed. Call partial_fit on a new estimator."
                )
        return order[indices]

    @cached_property
    def _sorted_hashes(self) -> tuple[Ints, Ints]:
        keys = hash_members(self.members, len(self.sizes))
        order = keys.argsort()
        return keys[order], order

    def iterate_batches(self, cells: Floats) -> Iterator[Ints]:
        """Yield batches of family indices whose `cells` sum to at most `limits.TABLE_CELLS`.

        A family that exceeds the limit by itself is skipped.
        """
        (eligible,) = (cells <= limits.TABLE_CELLS).nonzero()
        ends, start = compute_offsets(cells[eligible].astype(np.int64)), 0
        while start < len(eligible):
            stop = int(ends.searchsorted(ends[start] + limits.TABLE_CELLS, "right")) - 1
            yield eligible[start:stop]
            start = stop

    def get_members(self, index: int) -> list[int]:
        """Return the family at `index`, as ``[child, *parents]``."""
        return [variable for variable in self.members[index].tolist() if variable >= 0]

    @cached_property
    def shapes(self) -> Ints:
        """The number of states of each member, and 1 for padding."""
        # By columns, since NumPy is slow to reduce a short last axis.
        shapes: Ints = np.concatenate((self.sizes, [1])).take(self.members.T).T
        return shapes

    @cached_property
    def _metrics(self) -> _TableMetrics:
        members, n = np.ascontiguousarray(self.members, np.int64), len(self.members)
        out = np.empty(n, np.int64), np.empty(n), np.empty_like(members), np.empty(n + 1, np.int64)
        largest = _compute_metrics(members, np.ascontiguousarray(self.sizes, np.int64), *out)
        require(largest >= 0, f"members has an unknown variable; there are {len(self.sizes)}.")
        return _TableMetrics(*out, largest)

    @property
    def parent_counts(self) -> Ints:
        """The number of parents in each family."""
        return self._metrics.depths

    @property
    def cell_counts(self) -> Floats:
        """The number of cells in each table, as a float so that it cannot overflow."""
        return self._metrics.cells

    @property
    def max_cell_count(self) -> float:
        """The number of cells in the largest table."""
        return self._metrics.largest

    @property
    def offsets(self) -> Ints:
        """The offset of each table in the flat array, then the total length."""
        if self.max_cell_count > limits.TABLE_CELLS:
            raise ValueError(
                f"A table has {self.max_cell_count:,.0f} cells; the limit is "
                f"{limits.TABLE_CELLS:,}."
            )
        return self._metrics.offsets

    @cached_property
    def cell_families(self) -> Ints:
        """The family of each cell."""
        return np.arange(len(self)).repeat(np.diff(self.offsets))

    @property
    def strides(self) -> Ints:
        """The stride of each member within its table, in cells."""
        return self._metrics.strides

    @property
    def layout(self) -> TableLayout:
        """The arrays that kernels take."""
        return TableLayout(self.members, self.strides, self.offsets, self.sizes)

    @cached_property
    def row_starts(self) -> Ints:
        """The offset of each conditional distribution in the flat array, then the total length."""
        children, offsets = self.shapes[:, 0], self.offsets
        return compute_offsets(children.repeat((offsets[1:] - offsets[:-1]) // children))

    @property
    def n_parameters(self) -> Floats:
        """The number of free parameters in each table."""
        counts: Floats = self.cell_counts - self.cell_counts / self.shapes[:, 0]
        return counts

    def get_table(self, values: Array, index: int) -> Array:
        """Return a view of table `index` in the flat `values`, with axes ``(*parents, child)``."""
        child, *parents = self.get_members(index)
        shape = self.sizes[[*parents, child]]
        return values[self.offsets[index] : self.offsets[index + 1]].reshape(shape)

    def sum_tables(self, values: Floats) -> Floats:
        """Return the sum of each table in the flat `values`."""
        return np.add.reduceat(values, self.offsets[:-1])

    def sum_distributions(self, values: Floats) -> Floats:
        """Return for each cell of `values` the sum of its conditional distribution."""
        starts = self.row_starts
        return np.add.reduceat(values, starts[:-1]).repeat(starts[1:] - starts[:-1])

    def normalize_tables(self, values: Floats) -> Floats:
        """Scale each distribution in `values` to sum to 1. One of all zeros becomes uniform."""
        totals = self.sum_distributions(values)
        if not totals.all():
            return self.normalize_tables(values + (totals == 0))
        return values / totals

    def check_size(self, names: Sequence[Hashable], advice: str) -> None:
        """Raise LimitError, ending with `advice`, if the tables would exceed the size limits."""
        if self.max_cell_count > limits.TABLE_CELLS:
            child, *parents = self.get_members(index := int(self.cell_counts.argmax()))
            raise LimitError(
                f"The table of {names[child]!r}, with {len(parents)} parents, would have "
                f"{self.cell_counts[index]:,.0f} entries; the limit is {limits.TABLE_CELLS:,}. "
                f"{advice}"
            )
        check_model_size(self.offsets[-1], advice)


def check_model_size(cells: float, advice: str) -> None:
    """Raise LimitError, ending with `advice`, if `cells` exceeds `limits.MODEL_CELLS`."""
    if cells > limits.MODEL_CELLS:
        raise LimitError(
            f"The tables would have {cells:,.0f} entries in all; the limit is "
            f"{limits.MODEL_CELLS:,}. {advice}"
        )


def hash_members(members: Ints, n_variables: int, *, ordered: bool = False) -> Ints:
    """Return a 64-bit hash of each row of `members`: as a set, or as a sequence if `ordered`."""
    factors = 1 + 2 * ordered * np.arange(members.shape[1])
    keys: Ints = _get_salts(n_variables).take(members) @ factors
    return keys


def factorize_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Return a label for each key, in order of appearance, and each label's first index."""
    labels, uniques = pd.factorize(keys)
    return labels, np.searchsorted(np.maximum.accumulate(labels), np.arange(len(uniques)))


@lru_cache(maxsize=16)
def _get_salts(n_variables: int) -> Ints:
    """Return a fixed random number for each variable, then zero for padding."""
    return np.append(np.random.default_rng(0).integers(-(2**63), 2**63 - 1, n_variables), 0)


@compile_inline_kernel
def _compute_metrics(
    members: Ints, sizes: Ints, depths: Ints, cells: Floats, strides: Ints, offsets: Ints
) -> float:
    """Fill the output arrays. Return the largest cell count, or -1 if a member is out of range."""
    largest, offsets[0] = 0.0, 0
    for family in range(len(members)):
        size, stride, depth, slot = 1.0, 1, 0, 0
        for step in range(members.shape[1]):
            variable, strides[family, slot] = members[family, slot], stride
            if variable < -1 or variable >= len(sizes):
                return -1.0
            if variable >= 0:
                size, stride = size * sizes[variable], stride * sizes[variable]
                depth += slot > 0
            slot = members.shape[1] - 1 - step
        depths[family], cells[family], offsets[family + 1] = depth, size, offsets[family] + stride
        largest = size if size > largest else largest
    return largest


@compile_subroutine
def locate_cells(
    codes: Ints,
    start: int,
    members: Ints,
    strides: Ints,
    family: int,
    skipped_variable: int,
    cells: Ints,
) -> bool:
    """Write to `cells` the index in the table of `family` of each row from `start`.

    A row with a missing member gets -1; return whether any does. `skipped_variable` is treated as
    being in state 0.
    """
    signs = np.int32(0)
    for slot in range(0, members.shape[1], 3):  # so that most families take one pass
        a, a_stride = _get_member_stride(members, strides, family, slot, skipped_variable)
        b, b_stride = _get_member_stride(members, strides, family, slot + 1, skipped_variable)
        c, c_stride = _get_member_stride(members, strides, family, slot + 2, skipped_variable)
        carry_mask = np.int32(-1 if slot else 0)
        for row in range(0 if slot and not a_stride + b_stride + c_stride else len(cells)):
            row_index = np.uint64(start + row)
            x, y = (
                np.int32(a_stride * codes[a, row_index]),
                np.int32(b_stride * codes[b, row_index]),
            )
            z, partial_cell = (
                np.int32(c_stride * codes[c, row_index]),
                np.int32(cells[row] & carry_mask),
            )
            sign_bits = np.int32(x | y | z | partial_cell)
            cells[row] = np.int32(-1) if sign_bits < 0 else np.int32(x + y + z + partial_cell)
            signs = np.int32(signs | sign_bits)
    return bool(signs < 0)


@compile_subroutine
def _get_member_stride(
    members: Ints, strides: Ints, family: int, slot: int, skipped_variable: int
) -> tuple[Any, Any]:
    """Return the member at `slot` and its stride, or zeros for padding and `skipped_variable`."""
    if slot < members.shape[1] and 0 <= members[family, slot] != skipped_variable:
        return np.uint64(members[family, slot]), np.int32(strides[family, slot])
    return np.uint64(0), np.int32(0)
