"""Messages along one Student-t regression, between the grid cells of a node and of its parent.

A cell is a run of consecutive grid points. Its log densities are upper bounds over those points,
and are exact for a single point. The loops over cells are vectorised, logarithms included.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import compile_fastmath_kernel, compile_subroutine
from bnclassify.utils.vector_math import exp, log1p

LOG_ZERO = -1e300
MAX_T = 300.0
"""The maximum t for which ``sinh(t)**2`` does not overflow."""

GRID_INDEX, LOW, HIGH, UPWARD, BELIEF, _LOSS, _MAX_TREE, N_CELL_FIELDS = range(8)
"""The rows of a `cells` array, which has one column for each cell.

GRID_INDEX is the first point's t divided by the step. LOW and HIGH are the deviations of the first
and last points from the node's mean. UPWARD is the log of the quadrature weight times the messages
from the children. BELIEF is the cell's log max-marginal minus the global maximum. The private rows
are buffers.
"""

_BLOCK_SIZE = 32  # cells that are evaluated or skipped together


class MessageType(IntEnum):
    """Sum-product or max-product to the parent, or max-marginals to the child."""

    SUM_UP, MAXIMUM_UP, BELIEFS_DOWN = range(3)


@compile_fastmath_kernel
def initialize_cells(
    node: Any, cells: Floats, start: int, stop: int, span: int, stride: int
) -> None:
    """Set the bounds and log weights of ``cells[:, start:stop]``, each of `span` points."""
    indices, upward = cells[GRID_INDEX][start:stop], cells[UPWARD][start:stop]
    step, scale = node.step, node.scale
    for field in range(LOW, HIGH + 1):
        bounds, shift = cells[field][start:stop], (span - 1) * (field - LOW)
        for cell in range(len(indices)):
            t = (indices[cell] + shift) * step
            exp_t = exp(min(abs(t), MAX_T))
            bounds[cell] = math.copysign(scale * (exp_t - 1 / exp_t) / 2, t)
    low, high = cells[LOW][start:stop], cells[HIGH][start:stop]
    log_weight, precision = math.log(step * scale * stride / span), scale**-2
    for cell in range(len(indices)):
        upward[cell] = log_weight + log1p(max(-low[cell], high[cell]) ** 2 * precision) / 2


@compile_fastmath_kernel
def send_observed_message(node: Any, cells: Floats, start: int, stop: int) -> None:
    """Add the log likelihood of an observed `node` to its parent's ``cells[:, start:stop]``."""
    low, high, upward = cells[LOW][start:stop], cells[HIGH][start:stop], cells[UPWARD][start:stop]
    value, slope, leverage_factor = node.value, node.slope, node.leverage_factor
    power, squared_scale = (node.dof + 1) / 2, node.variance * node.dof
    log_normalizer = node.log_normalizer
    for cell in range(len(upward)):
        left, right, max_leverage, min_leverage = _compute_regression_bounds(
            low[cell], high[cell], slope, leverage_factor
        )
        precision = 1 / (squared_scale * (1 + max_leverage))
        penalty = power * _compute_min_penalty(value, value, left, right, precision)
        upward[cell] += log_normalizer - penalty - log1p(min_leverage) / 2


@compile_fastmath_kernel
def send_message(
    node: Any, cells: Floats, starts: Ints, index: int, margin: float, message_type: int
) -> int:
    """Send a message between the missing `node`, at `index` in its group, and its parent.

    Node i has the `cells` from ``starts[i]`` to ``starts[i + 1]``. Blocks of cells whose log terms
    are more than `margin` below the maximum are skipped. Return the number of cell pairs evaluated.
    """
    start, stop = starts[index], starts[index + 1]
    low, high, upward = cells[LOW][start:stop], cells[HIGH][start:stop], cells[UPWARD][start:stop]
    losses, beliefs, tree = cells[_LOSS][start:stop], cells[BELIEF][start:stop], cells[_MAX_TREE]
    n_cells, first_leaf, power = stop - start, _build_max_tree(upward, tree), (node.dof + 1) / 2
    runs, mode, n_pairs = tree[2 * first_leaf :], 0, 0
    for parent_cell in range(starts[node.parent], starts[node.parent + 1]):
        belief = cells[BELIEF, parent_cell] if message_type == MessageType.BELIEFS_DOWN else 0.0
        if belief < -margin:
            continue
        left, right, max_leverage, min_leverage = _compute_regression_bounds(
            cells[LOW, parent_cell], cells[HIGH, parent_cell], node.slope, node.leverage_factor
        )
        precision = 1 / (node.variance * node.dof * (1 + max_leverage))
        while mode > 0 and high[mode - 1] >= left:
            mode -= 1
        while mode < n_cells - 1 and high[mode] < left:
            mode += 1
        # Collect runs of blocks within the margin. The penalty grows on both sides of the mode.
        penalty = power * _compute_min_penalty(low[mode], high[mode], left, right, precision)
        peak = upward[mode] - penalty
        runs[0], runs[1], n_bounds = mode // _BLOCK_SIZE, mode // _BLOCK_SIZE + 1, 2
        for side in (1, -1):
            block, end = mode // _BLOCK_SIZE + side, int(side > 0)
            while 0 <= block * _BLOCK_SIZE < n_cells:
                edge = block * _BLOCK_SIZE + (_BLOCK_SIZE - 1) * (side < 0)
                penalty = power * _compute_min_penalty(
                    low[edge], high[edge], left, right, precision
                )
                peak, k, n_skipped = max(peak, upward[edge] - penalty), first_leaf + block, 1
                threshold = peak - margin - belief + penalty - 1e-6
                if tree[1] < threshold:
                    break
                if tree[k] < threshold:
                    while k % 2 == (side < 0) and tree[k // 2] < threshold:
                        k, n_skipped = k // 2, 2 * n_skipped
                elif runs[end] == block + (side < 0):
                    runs[end] += side
                else:
                    runs[n_bounds], runs[n_bounds + 1] = block, block + 1
                    end, n_bounds = n_bounds + (side > 0), n_bounds + 2
                block += side * n_skipped
        # Terms are stored as non-negative losses from `max_upward`. Their bit patterns then have
        # the same order, and an integer minimum can be vectorised.
        min_bits, max_upward, total = 2**63 - 1, tree[1], 0.0
        for run in range(0, n_bounds, 2):
            a, b = int(runs[run]) * _BLOCK_SIZE, min(int(runs[run + 1]) * _BLOCK_SIZE, n_cells)
            n_pairs += b - a
            for cell in range(np.uint64(a), np.uint64(b)):
                penalty = power * _compute_min_penalty(
                    low[cell], high[cell], left, right, precision
                )
                losses[cell] = loss = abs(max_upward - upward[cell] + penalty)
                min_bits = min(min_bits, int(np.float64(loss).view(np.int64)))
        min_loss = np.int64(min_bits).view(np.float64)
        for run in range(0, n_bounds if message_type != MessageType.MAXIMUM_UP else 0, 2):
            a, b = int(runs[run]) * _BLOCK_SIZE, min(int(runs[run + 1]) * _BLOCK_SIZE, n_cells)
            for cell in range(np.uint64(a), np.uint64(b)):
                if message_type == MessageType.SUM_UP:
                    total += exp(min_loss - losses[cell])
                else:
                    beliefs[cell] = max(beliefs[cell], belief + (min_loss - losses[cell]))
        if message_type != MessageType.BELIEFS_DOWN:
            log_total = math.log(max(total, 1.0) ** 2 / (1 + min_leverage)) / 2
            cells[UPWARD, parent_cell] += node.log_normalizer + max_upward - min_loss + log_total
    return n_pairs


@compile_subroutine
def _build_max_tree(values: Floats, tree: Floats) -> int:
    """Fill `tree` with a segment tree of block maxima of `values`; return its first leaf index."""
    n_leaves = 1
    while n_leaves * _BLOCK_SIZE < len(values):
        n_leaves *= 2
    for k in range(2 * n_leaves - 1, 0, -1):
        tree[k] = LOG_ZERO if k >= n_leaves else max(tree[2 * k], tree[2 * k + 1])
        for value in values[(k - n_leaves) * _BLOCK_SIZE :][: _BLOCK_SIZE if k >= n_leaves else 0]:
            tree[k] = max(tree[k], value)
    return n_leaves


@compile_subroutine
def _compute_regression_bounds(
    low: float, high: float, slope: float, leverage_factor: float
) -> tuple[float, float, float, float]:
    """Return the min and max location and the max and min leverage, for a parent in [low, high]."""
    return (
        min(slope * low, slope * high),
        max(slope * low, slope * high),
        leverage_factor * max(-low, high) ** 2,
        leverage_factor * max(low, -high, 0.0) ** 2,
    )


@compile_subroutine
def _compute_min_penalty(
    low: float, high: float, left: float, right: float, precision: float
) -> float:
    """Return the minimum of ``log1p(precision * (x - mean)**2)``.

    It is taken over x in [`low`, `high`] and mean in [`left`, `right`].
    """
    return log1p(max(low - right, left - high, 0.0) ** 2 * precision)
