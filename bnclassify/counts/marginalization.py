"""Transposition, recoding and marginalisation of flat tables."""

from typing import NamedTuple

import numpy as np

from bnclassify.core.families import Families, TableLayout
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, run_parallel_ranges

_EXCLUDED = -(2**40)  # stays negative after any sum of strides


class Recoding(NamedTuple):
    """The new code of each old state, and the offset of each variable's states among them."""

    codes: Ints
    starts: Ints

    @classmethod
    def identity(cls, sizes: Ints) -> Recoding:
        """Return the recoding that changes no code."""
        return cls(np.arange(max(sizes.tolist())), np.zeros(len(sizes), np.int64))


def add_marginals(
    old: Families, values: Floats, sources: Ints, new: Families, recoding: Recoding, out: Floats
) -> Floats:
    """Add marginals of the `old` tables in `values` to the `new` tables in `out`, and return it.

    `sources` has for each `new` family the index of an `old` one that contains it, or -1 to skip
    it.
    """
    arguments, cells = (old.layout, values, sources, new.layout, recoding), old.cell_counts[sources]

    def add_span(start: int, stop: int) -> None:
        _add_marginals(*arguments, start, stop, np.empty(int(old.max_cell_count), np.int64), out)

    run_parallel_ranges(add_span, cells)
    return out


@compile_inline_kernel
def _add_marginals(
    old: TableLayout,
    values: Floats,
    sources: Ints,
    new: TableLayout,
    recoding: Recoding,
    start: int,
    stop: int,
    target_indices: Ints,
    out: Floats,
) -> None:
    """Add each cell of a source table to the cell of the same states in a new table.

    A cell is left out if one of those states has the new code -1.
    """
    (old_members, _, old_offsets, old_sizes), (members, strides, offsets, _) = old, new
    codes, code_starts = recoding
    for family in range(start, stop):
        source, n_cells, slot = sources[family], np.uint64(1), 0
        if source < 0:
            continue
        target_indices[0] = offsets[family]
        for axis in range(old_members.shape[1]):  # the fastest axis first
            variable, stride = old_members[source, slot], 0
            slot = old_members.shape[1] - 1 - axis
            for other in range(members.shape[1]):
                stride = strides[family, other] if members[family, other] == variable else stride
            if variable >= 0:
                for state in range(old_sizes[variable] - 1, -1, -1):
                    step, offset = (
                        stride * codes[code_starts[variable] + state],
                        np.uint64(state) * n_cells,
                    )
                    for cell in range(n_cells):
                        target_indices[offset + cell] = target_indices[cell] + (
                            step if step >= 0 else _EXCLUDED
                        )
                n_cells *= np.uint64(old_sizes[variable])
        for cell in range(n_cells):
            if (
                0 <= target_indices[cell] < offsets[family + 1]
            ):  # a corrupt file may repeat a variable
                out[np.uint64(target_indices[cell])] += values[
                    np.uint64(old_offsets[source]) + cell
                ]
