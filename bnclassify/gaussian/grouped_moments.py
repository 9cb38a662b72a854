"""The moments of columns for each joint state of discrete variables, in one pass over the rows."""

from typing import NamedTuple

import numpy as np

from bnclassify.core.families import Families, TableLayout, locate_cells
from bnclassify.data.schema import EncodedRows
from bnclassify.gaussian.moment_groups import GroupMoments, merge_group
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import compile_fastmath_kernel, compile_kernel

_CHUNK_VALUES = 2**16  # sorted at once, so that they stay in the CPU cache
_MIN_ROWS_PER_CELL = 64  # in a chunk, to amortize merging each cell


class _RowArrays(NamedTuple):
    codes: Ints
    numbers: Floats
    weights: Floats
    nullable_columns: Ints


class _SortWorkspace(NamedTuple):
    """A chunk of rows, sorted by cell. Each cell's `values` have the shape (n_columns, n_rows)."""

    indices: Ints
    strides: Ints
    starts: Ints
    values: Floats
    weights: Floats


def compute_grouped_moments(
    rows: EncodedRows,
    grouping: Families,
    columns: ScaledColumns,
    nullable_columns: Ints,
    *,
    pairs: bool,
) -> GroupMoments:
    """Return the moments of `columns` in each cell of the single family in `grouping`.

    A row that lacks a member of the family, or one of `nullable_columns`, is skipped. Only the
    lower triangle of the scatter is valid. Without `pairs`, only its diagonal is stored.
    """
    cell_count, width = int(grouping.cell_counts[0]), len(columns.positions)
    weights = np.empty(0) if rows.weights is None else rows.weights
    arrays = _RowArrays(rows.codes, rows.numbers, weights, nullable_columns)
    moments, buffer = (GroupMoments.zeros(n, width, pairs=pairs) for n in (cell_count, 1))
    min_rows = min(_MIN_ROWS_PER_CELL * cell_count, 2**21 // width)
    chunk_rows = min(max(_CHUNK_VALUES // width, 256, min_rows), len(rows))
    workspace = _SortWorkspace(
        np.empty(chunk_rows, np.int32),
        np.empty(chunk_rows, np.int32),
        np.empty(cell_count + 2, np.int32),
        np.empty(chunk_rows * width),
        np.ones(chunk_rows),
    )
    for first_row in range(0, len(rows), max(chunk_rows, 1)):
        _sort_rows(arrays, columns, grouping.layout, first_row, workspace)
        _accumulate_cells(workspace, len(weights) > 0, buffer, moments)
    return moments


@compile_kernel
def _sort_rows(
    arrays: _RowArrays,
    columns: ScaledColumns,
    grouping: TableLayout,
    first_row: int,
    out: _SortWorkspace,
) -> None:
    """Counting-sort the chunk that starts at `first_row`. Incomplete rows go to an extra cell."""
    # `indices` holds each row's cell, then its offset in `values`; `strides` first holds its rank.
    indices, strides, starts = (
        out.indices[: arrays.codes.shape[1] - first_row],
        out.strides,
        out.starts,
    )
    n, width, values = len(indices), len(columns.positions), out.values
    locate_cells(arrays.codes, first_row, grouping.members, grouping.strides, 0, -1, indices)
    for position in arrays.nullable_columns:
        column = arrays.numbers[position][first_row : first_row + n]
        for row in range(n):
            indices[row] = indices[row] if column[row] == column[row] else -1
    starts.fill(0)
    for row in range(n):
        indices[row] = indices[row] if indices[row] >= 0 else len(starts) - 2
        strides[row] = rank = starts[np.uint32(indices[row] + 1)]
        starts[np.uint32(indices[row] + 1)] = rank + 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for row in range(n if len(arrays.weights) else 0):
        out.weights[starts[indices[row]] + strides[row]] = arrays.weights[first_row + row]
    for row in range(n):
        start, stop = starts[np.uint32(indices[row])], starts[np.uint32(indices[row] + 1)]
        indices[row], strides[row] = start * width + strides[row], stop - start
    for i in range(width):
        column = arrays.numbers[columns.positions[i]][first_row : first_row + n]
        origin, factor = columns.origin[i], 1 / columns.unit[i]
        for row in range(n):
            values[np.uint32(indices[row] + i * strides[row])] = (column[row] - origin) * factor


@compile_fastmath_kernel
def _accumulate_cells(
    chunk: _SortWorkspace, is_weighted: bool, buffer: GroupMoments, out: GroupMoments
) -> None:
    """Compute the moments of each cell of `chunk` in `buffer`, and merge them into `out`."""
    width, has_pairs = out.mean.shape[1], out.scatter.shape[2] > 1
    for cell in range(len(out.weight)):
        start, n = chunk.starts[cell], chunk.starts[cell + 1] - chunk.starts[cell]
        weights, total = chunk.weights[start : start + n], 0.0
        for row in range(n):
            total += weights[row]
        if not total:
            continue
        buffer.weight[0], matrix = total, chunk.values[start * width : (start + n) * width]
        for i in range(width):
            column, mean = matrix[i * n :], 0.0
            for row in range(n):
                mean += column[row] * weights[row]
            buffer.mean[0, i] = mean = mean / total
            for row in range(n):
                column[row] = (column[row] - mean) * (np.sqrt(weights[row]) if is_weighted else 1.0)
            # Four dot products at a time, since loading `column` costs more than multiplying it.
            for first in range(0 if has_pairs else i, i + 1, 4):
                a, b = matrix[first * n :], matrix[min(first + 1, i) * n :]
                c, d = matrix[min(first + 2, i) * n :], matrix[min(first + 3, i) * n :]
                sum_a = sum_b = sum_c = sum_d = 0.0
                for row in range(n):
                    sum_a, sum_b = sum_a + column[row] * a[row], sum_b + column[row] * b[row]
                    sum_c, sum_d = sum_c + column[row] * c[row], sum_d + column[row] * d[row]
                for j in range(first, min(first + 4, i + 1)):
                    buffer.scatter[0, i, j * has_pairs] = (sum_a, sum_b, sum_c, sum_d)[j - first]
        merge_group(buffer, 0, out, cell)
