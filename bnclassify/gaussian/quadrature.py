"""Integrals over the missing values in a tree of Student-t regressions.

They have no closed form, and an outlier gives the integrand several modes, which may be narrow and
distant. With each missing value written as ``scale * sinh(t)``, the curvature of the log density
in t has a bound that does not depend on the row. That gives a step at which the trapezoid rule is
exact to rounding. Few grid points contribute, and branch and bound finds them: wide cells first
cover the whole range, and each round splits the cells whose upper bound is near the maximum.

`nodes` holds one record of regression parameters for each class and column. A `group` is a copy of
the records of one integral: an observed parent, the missing values connected to it, and their
children. Its values are deviations from each node's mean.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from bnclassify.gaussian.quadrature_messages import (
    BELIEF,
    GRID_INDEX,
    HIGH,
    LOG_ZERO,
    LOW,
    MAX_T,
    N_CELL_FIELDS,
    UPWARD,
    MessageType,
    initialize_cells,
    send_message,
    send_observed_message,
)
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.errors import BNClassifyWarning, warn
from bnclassify.utils.runtime import compile_kernel, compile_subroutine, raise_if_cancelled

type GridStrategy = Literal["auto", "exhaustive", "branch_and_bound"]
"""Whether to evaluate every grid point or to prune. "auto" prunes unless all grids are small."""

WORKSPACE_FIELDS = "value", "scale", "curvature", "step", "max_t"
"""The fields of a node's record that the quadrature writes. `step` is 0 for an observed node."""

_RELATIVE_STEP = 0.85  # in units of the smallest standard deviation that the curvature allows
_PRUNING_MARGIN = 30.0  # nats below the maximum
_SMALL_GRID_SIZE = 128  # points, up to which pruning saves no time
_MAX_EXHAUSTIVE_POINTS = {"auto": _SMALL_GRID_SIZE, "exhaustive": math.inf, "branch_and_bound": 0}
_MAX_INITIAL_CELLS = 32
# Refinement of a node stops at this many cells, or this many pairs with its parent's cells.
_MAX_CELLS, _MAX_CELL_PAIRS = 2**18, 2**22
_CELL_PAIRS_PER_CALL = 2**23  # the kernel then returns, so that Python can handle Ctrl-C
_N_PAIRS, _N_TRUNCATED = range(2)  # `counters`: cell pairs evaluated; grids that reached a limit


class _Grids(NamedTuple):
    """Cells for each node of a group: node i has those from ``starts[i]`` to ``starts[i + 1]``."""

    cells: Floats
    starts: Ints
    strides: Ints  # the steps between consecutive cells
    spans: Ints  # the points in a cell: equal to the stride, or 1 once refinement has stopped
    pair_counts: Ints  # the cell pairs evaluated in the last message from the parent


def add_missing_integrals(
    nodes: Array, order: Ints, values: Floats, rows: Ints, strategy: GridStrategy, out: Floats
) -> None:
    """Add to ``out[:, rows]`` the log density of the observed `values` that have a missing parent.

    `order` is a topological order of the columns.
    """
    n_done, counters, max_points = 0, np.zeros(2, np.int64), float(_MAX_EXHAUSTIVE_POINTS[strategy])
    while n_done < len(rows) * len(nodes):
        raise_if_cancelled()
        n_done = _integrate_batch(nodes, order, values, rows, n_done, max_points, counters, out)
    if counters[_N_TRUNCATED]:
        warn(
            "Some missing values depend on extreme outliers or on nearly collinear columns, so "
            "they were integrated out on a coarser grid. Those rows' probabilities may be inexact.",
            BNClassifyWarning,
        )


@compile_kernel
def _integrate_batch(
    nodes: Array, order: Ints, values: Floats, rows: Ints, n_done: int,
    max_exhaustive_points: float, counters: Ints, out: Floats,
) -> int:  # fmt: skip
    """Process (row, class) pairs from number `n_done` on, and return the new `n_done`."""
    n, counters[_N_PAIRS] = len(order), 0
    relevant, roots, indices = np.empty(n, np.bool_), np.empty(n, np.int64), np.empty(n, np.int64)
    group = np.empty(n + 1, nodes.dtype)
    while n_done < len(rows) * len(nodes) and counters[_N_PAIRS] < _CELL_PAIRS_PER_CALL:
        row, label = rows[n_done // len(nodes)], n_done % len(nodes)
        x, n_done = values[:, row], n_done + 1
        for column in order:
            parent, relevant[column] = nodes[0, column].parent, not math.isnan(x[column])
            roots[column] = roots[parent] if parent >= 0 and not relevant[parent] else column
        # A missing value is relevant only if it has an observed descendant in its group.
        for column in order[::-1]:
            if relevant[column] and roots[column] != column:
                relevant[nodes[0, column].parent] = True
        for root in order:
            if roots[root] != root or not relevant[root] or not math.isnan(x[root]):
                continue
            parent, size = nodes[label, root].parent, 1
            group[0] = nodes[label, parent]
            group[0].value = x[parent] - group[0].mean if parent >= 0 else 0.0
            for column in order:
                if roots[column] == root and relevant[column]:
                    group[size], indices[column] = nodes[label, column], size
                    node, size = group[size], size + 1
                    node.value = x[column] - node.mean
                    node.parent = 0 if column == root else indices[node.parent]
            out[label, row] += _integrate_group(group[:size], max_exhaustive_points, counters)
    return n_done


@compile_subroutine
def _integrate_group(group: Array, max_exhaustive_points: float, counters: Ints) -> float:
    """Return the log density of the observed children in `group`, given its first node."""
    n_missing = _set_grid_parameters(group)
    grids, lower_bound = _build_initial_grids(group, max_exhaustive_points), LOG_ZERO
    while grids.spans.max() > 1:
        upper_bound = _propagate_upward(group, grids, False, counters)
        if lower_bound == LOG_ZERO or grids.starts[-1] > 2 * _SMALL_GRID_SIZE * n_missing:
            # Refining only the best cells down to points gives a lower bound on the maximum. With
            # wide cells each arc can be off by one cell, so their neighbours are included.
            greedy_grids, greedy_value = grids, upper_bound
            while greedy_grids.spans.max() > 1:
                greedy_grids = _refine_grids(group, greedy_grids, 0.0, 4 * n_missing - 2, counters)
                greedy_value = _propagate_upward(group, greedy_grids, False, counters)
            lower_bound = max(lower_bound, greedy_value)
        margin = max(upper_bound - lower_bound, 0.0) + _PRUNING_MARGIN
        grids = _refine_grids(group, grids, margin, 0, counters)
    return _propagate_upward(group, grids, True, counters)


@compile_subroutine
def _set_grid_parameters(group: Array) -> int:
    """Set `scale`, `step` and `max_t` for each missing node in `group`, and return their count."""
    # `max_loss` is the margin plus the loss in log density with every missing value at its mean.
    n_missing, max_loss = 0, _PRUNING_MARGIN
    for node in group[1:]:
        parent, squared_scale = group[node.parent], node.variance * node.dof
        explained = node.slope**2 / node.leverage_factor if node.leverage_factor else 0
        node.scale = math.sqrt(squared_scale + explained)
        u = 0.0 if math.isnan(parent.value) else parent.value
        residual = (0.0 if math.isnan(node.value) else node.value) - node.slope * u
        inflation = 1 + node.leverage_factor * u**2
        max_loss += (node.dof + 1) / 2 * math.log1p(residual**2 / squared_scale / inflation)
    for node in group[:0:-1]:
        # Few degrees of freedom need a finer step than their curvature suggests.
        curvature = (node.dof + 40) * node.scale**2 / (node.variance * node.dof)
        parent = group[node.parent]
        if math.isnan(node.value):
            node.step = _RELATIVE_STEP / math.sqrt(curvature + node.curvature)
            # Even for a nearly collinear node, the message is as smooth as its children's messages.
            curvature = min(curvature, 2 * node.curvature)
        parent.curvature += curvature * max(node.leverage_factor * parent.scale**2, 1)
    for node in group[1:]:
        if node.step:
            # Beyond `max_t`, the node's regression alone loses more than `max_loss`.
            parent = group[node.parent]
            u = parent.scale * math.sinh(parent.max_t) if parent.step else parent.value
            log_cosh = math.log1p(node.leverage_factor * u**2) / 2 + max_loss / node.dof
            node.max_t = math.acosh(math.exp(min(log_cosh, MAX_T)))
            n_missing += 1
    return n_missing


@compile_subroutine
def _build_initial_grids(group: Array, max_exhaustive_points: float) -> _Grids:
    """Cover each node's range with wide cells, or with points if no grid exceeds the maximum."""
    n_points = 0.0
    for node in group:
        n_points = max(n_points, 2 * node.max_t / node.step if node.step else 0.0)
    exhaustive = n_points <= max_exhaustive_points
    capacity = (int(n_points) if exhaustive else _MAX_INITIAL_CELLS) + 2
    grids, n = _allocate_grids(len(group), capacity * len(group)), 0
    for i, node in enumerate(group):
        stride = 1
        while not exhaustive and _MAX_INITIAL_CELLS * stride * node.step < 2 * node.max_t:
            stride *= 4
        half_width = (int(node.max_t / node.step / stride) + 1) * stride if node.step else 0
        for index in range(-half_width, max(half_width, 1), stride):
            grids.cells[GRID_INDEX, n], n = index, n + 1
        grids.starts[i + 1], grids.strides[i], grids.spans[i] = n, stride, stride
    return grids


@compile_subroutine
def _refine_grids(
    group: Array, old: _Grids, margin: float, n_neighbours: int, counters: Ints
) -> _Grids:
    """Return the `old` cells within `margin` of the maximum, with the widest split in four.

    `n_neighbours` new cells are added on each side of every retained cell.
    """
    cells, starts, _, _, pair_counts = old
    max_width, n_retained = 0.0, 0
    for i, node in enumerate(group):
        for cell in range(starts[i], starts[i + 1]):
            cells[BELIEF, cell] = LOG_ZERO if node.step else 0.0
        if node.step:
            pair_counts[i] = send_message(
                node, cells, starts, i, margin, MessageType.BELIEFS_DOWN.value
            )
        for cell in range(starts[i], starts[i + 1]):
            n_retained += cells[BELIEF, cell] >= -margin
        max_width = max(max_width, node.step * old.spans[i] * (old.spans[i] > 1))
    grids, n = _allocate_grids(len(group), (4 + 2 * n_neighbours) * n_retained), 0
    for i, node in enumerate(group):
        stride, span, index = old.strides[i], old.spans[i], -(2**62)
        if span > 1 and 4 * span * node.step > max_width:
            stride = span = span // 4
            # With this many cells near the maximum, the density is smooth or the grid infeasible.
            n_parent_cells = starts[node.parent + 1] - starts[node.parent]
            max_pairs = max(_MAX_CELL_PAIRS, 4 * _SMALL_GRID_SIZE * n_parent_cells)
            if not n_neighbours and (
                pair_counts[i] > max_pairs or starts[i + 1] - starts[i] > _MAX_CELLS
            ):
                stride, span, counters[_N_TRUNCATED] = 4 * stride, 1, counters[_N_TRUNCATED] + 1
        padding = n_neighbours * stride if node.step else 0
        for cell in range(starts[i], starts[i + 1]):
            index = max(index, int(cells[GRID_INDEX, cell]) - padding)
            end = cells[GRID_INDEX, cell] + old.strides[i] + padding
            while cells[BELIEF, cell] >= -margin and index < end:
                grids.cells[GRID_INDEX, n], n, index = index, n + 1, index + stride
        grids.starts[i + 1], grids.strides[i], grids.spans[i] = n, stride, span
    return grids


@compile_subroutine
def _allocate_grids(n_nodes: int, n_cells: int) -> _Grids:
    zeros = np.zeros((4, n_nodes + 1), np.int64)
    return _Grids(np.empty((N_CELL_FIELDS, n_cells + 8)), zeros[0], zeros[1], zeros[2], zeros[3])


@compile_subroutine
def _propagate_upward(group: Array, grids: _Grids, use_sum: bool, counters: Ints) -> float:
    """Return the log integral if `use_sum`, or else an upper bound on the log integrand."""
    cells, starts = grids.cells, grids.starts
    cells[LOW, 0] = cells[HIGH, 0] = group[0].value
    cells[UPWARD, 0] = 0.0
    for i, node in enumerate(group):
        if node.step:
            initialize_cells(
                node, cells, starts[i], starts[i + 1], grids.spans[i], grids.strides[i]
            )
    margin, message_type = (
        (_PRUNING_MARGIN, MessageType.SUM_UP.value)
        if use_sum
        else (0.0, MessageType.MAXIMUM_UP.value)
    )
    for i in range(len(group) - 1, 0, -1):
        node = group[i]
        if node.step:
            counters[_N_PAIRS] += send_message(node, cells, starts, i, margin, message_type)
        else:
            send_observed_message(node, cells, starts[node.parent], starts[node.parent + 1])
    return float(cells[UPWARD, 0])
