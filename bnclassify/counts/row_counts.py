"""Contingency tables by a pass over the rows, for any weights and any number of states."""

import numpy as np

from bnclassify.core.families import Families, TableLayout, locate_cells
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, run_parallel_ranges

_BLOCK_ROWS = 2**15  # their codes and weights stay in the cache from one table to the next


def estimate_row_cost(families: Families) -> float:
    """Return the nanoseconds to count one row in one of `families`."""
    return float(0.35 + 0.04 * families.members.shape[1])


def add_row_counts(
    codes: Ints, weights: Floats | None, families: Families, selected: Flags, out: Floats
) -> None:
    """Add the counts of the `selected` families to `out`, with one pass for each family."""
    arguments = codes, np.empty(0) if weights is None else weights, families.layout

    def count_span(start: int, stop: int) -> None:
        indices = start + selected[start:stop].nonzero()[0]
        _increment_cells(*arguments, indices, np.empty(2048, np.int32), out)

    run_parallel_ranges(
        count_span, estimate_row_cost(families) * codes.shape[1] * selected, "Counting"
    )


@compile_inline_kernel
def _increment_cells(
    codes: Ints, weights: Floats, layout: TableLayout, selected: Ints, buffer: Ints, out: Floats
) -> None:
    members, strides, offsets, _ = layout
    for block in range(0, codes.shape[1], _BLOCK_ROWS):
        end = block + _BLOCK_ROWS if block + _BLOCK_ROWS < codes.shape[1] else codes.shape[1]
        for family in selected:
            table = out[offsets[family] : offsets[family + 1]]
            for first in range(block, end, len(buffer)):
                cells, row_weights = buffer[: end - first], weights[first:]
                if locate_cells(codes, first, members, strides, family, len(codes), cells):
                    for row in range(len(cells)):  # a branch on missing rows would be mispredicted
                        weight, cell = row_weights[row] if len(weights) else 1.0, cells[row]
                        table[np.uint32(cell if cell > 0 else 0)] += weight * (cell >= 0)
                else:
                    for row in range(len(cells)):
                        table[np.uint32(cells[row])] += row_weights[row] if len(weights) else 1.0
