"""The arithmetic of one step of elimination, done a tile at a time to stay in the cache.

A step works in plain probabilities while the smallest entries of its factors show that no product
can underflow, and in logarithms from then on. Rows that share a plan are the fastest axis of
every message.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnclassify.core.families import TableLayout
from bnclassify.inference.planning import OBSERVED, EliminationPlan
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.runtime import compile_subroutine

_UNDERFLOW_BOUND = 1e-290


class Tile(NamedTuple):
    """The part of a step that is computed at once: `n_entries` of a message, from `offset`.

    Its product has those entries by the `n_states` of the eliminated variable.
    """

    message: Any
    rows: Ints
    offset: int
    n_entries: int
    n_states: int
    in_log_space: bool
    maximise: bool


class BackwardPass(NamedTuple):
    """The input weights and the output arrays of a backward pass."""

    weights: Floats
    """The weight of each row, of shape (n_networks, n_rows)."""
    counts: Floats
    """Expected counts, laid out as the tables; or empty."""
    marginals: Floats
    """For each row, the states of each variable from its `state_offsets`; or empty."""
    state_offsets: Ints
    maximise: bool
    """Whether both passes take maxima in place of sums."""


@compile_subroutine
def measure_tile(
    sizes: Ints,
    min_entries: Floats,
    plan: EliminationPlan,
    message: Any,
    n_rows: int,
    capacity: int,
) -> tuple[int, bool]:
    """Return the entries per tile of `message`, and whether its products could underflow."""
    n_entries, bound, index = n_rows, 1.0, message.bucket
    for link in range(message.first_axis, message.end_axis):
        axis = plan.axes[link]
        if n_entries * sizes[axis.variable] * sizes[message.variable] > capacity:
            break
        n_entries *= sizes[axis.variable]
    while index >= 0 and bound > _UNDERFLOW_BOUND:
        factor, index = plan.factors[index], plan.factors[index].sibling
        bound *= factor.min_entry if factor.family_index < 0 else min_entries[factor.family_index]
    return n_entries, bound <= _UNDERFLOW_BOUND


@compile_subroutine
def initialize_product(tile: Tile, codes: Ints, product: Floats) -> None:
    """Set `product` to the indicator of the eliminated variable's code, or to ones if missing."""
    for entry in range(tile.n_entries * tile.n_states):
        product[entry] = 0.0 if tile.in_log_space else 1.0
    for row in range(len(tile.rows)):
        code, entry = codes[tile.rows[row]], row
        while code >= 0 and entry < tile.n_entries:
            for state in range(tile.n_states):
                if state != code:
                    product[np.uint32(entry * tile.n_states + state)] = (
                        -np.inf if tile.in_log_space else 0.0
                    )
            entry += len(tile.rows)


@compile_subroutine
def multiply_factor(
    tile: Tile, factor: Any, source: Floats, indices: Array, stride: int, product: Floats
) -> None:
    """Multiply `product` by `factor`, whose entries are at `indices` in `source`."""
    needs_log = factor.family_index < 0 and factor.min_entry > 0
    for entry in range(tile.n_entries):
        for state in range(tile.n_states):
            value = source[np.uint32(indices[entry] + state * stride)]
            if tile.in_log_space:
                product[np.uint32(entry * tile.n_states + state)] += (
                    math.log(value) if needs_log else value
                )
            else:
                product[np.uint32(entry * tile.n_states + state)] *= value


@compile_subroutine
def scatter_posterior(
    tile: Tile, product: Floats, target: Floats, indices: Array, stride: int
) -> None:
    """Add the posterior in `product` to the entries of `target` at `indices`."""
    for entry in range(tile.n_entries):
        for state in range(tile.n_states):
            value = product[np.uint32(entry * tile.n_states + state)]
            target[np.uint32(indices[entry] + state * stride)] += value


@compile_subroutine
def reduce_product(tile: Tile, product: Floats, messages: Floats, out: Floats) -> None:
    """Sum or maximise `product` into its message. Add a message that no step consumes to `out`."""
    message, rows, offset, n_entries, n_states, in_log_space, maximise = tile
    start, n_rows = message.buffer_offset * len(rows), len(rows)
    min_entry = message.min_entry if offset else 0.0 if in_log_space else 1.0
    for entry in range(n_entries):
        maximum, total = -np.inf, 0.0
        for state in range(n_states):
            value = product[np.uint32(entry * n_states + state)]
            maximum, total = value if value > maximum else maximum, total + value
        if in_log_space and not maximise and maximum > -np.inf:
            total = 0.0
            for state in range(n_states):
                total += math.exp(product[np.uint32(entry * n_states + state)] - maximum)
            maximum += math.log(total)
        messages[np.uint32(start + offset + entry)] = maximum if in_log_space or maximise else total
        min_entry = maximum if 0 < maximum < min_entry else min_entry
    message.min_entry = min_entry
    for row in range(
        0 if message.is_consumed or offset + n_entries < message.n_entries * n_rows else n_rows
    ):
        value = 0.0
        for state in range(len(out)):
            if state < message.n_entries:  # else it does not depend on the query variable
                value = messages[start + state * n_rows + row]
                value = value if in_log_space else math.log(value)
            out[state, rows[row]] += value


@compile_subroutine
def compute_posterior(
    tile: Tile, product: Floats, messages: Floats, beliefs: Floats, network: int, back: BackwardPass
) -> None:
    """Convert `product` to a posterior, given its message's. Tied maxima go to the first state."""
    message, rows, offset, n_entries, n_states, in_log_space, maximise = tile
    start, row = message.buffer_offset * len(rows) + offset, 0
    for entry in range(n_entries):
        total = messages[start + entry]
        weight = beliefs[start + entry] if message.is_consumed else back.weights[network, rows[row]]
        if total == (-np.inf if in_log_space else 0.0):
            total, weight = 1.0, 0.0
        weight = weight if in_log_space or maximise else weight / total
        for state in range(n_states):
            value = product[np.uint32(entry * n_states + state)]
            if maximise:
                value = weight if value == total else 0.0
                weight -= value
            else:
                value = weight * (math.exp(value - total) if in_log_space else value)
            product[np.uint32(entry * n_states + state)] = value
            if len(back.marginals):
                back.marginals[rows[row], back.state_offsets[message.variable] + state] += value
        row = row + 1 if row + 1 < len(rows) else 0


@compile_subroutine
def locate_tile(
    tile: Tile,
    layout: TableLayout,
    codes: Ints,
    roles: Ints,
    plan: EliminationPlan,
    factor: Any,
    indices: Array,
) -> int:
    """Write each tile entry's index in `factor` to `indices`; return the summed axis's stride."""
    _, axes, nodes = plan
    message, offset, n_filled, family = (
        tile.message,
        tile.offset,
        len(tile.rows),
        factor.family_index,
    )
    for axis in range(message.first_axis, message.end_axis):
        nodes[axes[axis].variable].stride = 0
    for axis in range(factor.first_axis, factor.end_axis):
        nodes[axes[axis].variable].stride = axes[axis].stride * (n_filled if family < 0 else 1)
    start = factor.buffer_offset * n_filled if family < 0 else layout.offsets[family]
    for axis in range(message.first_axis, message.end_axis if offset else 0):
        variable = axes[axis].variable
        start += (
            offset
            // n_filled
            // axes[axis].stride
            % layout.sizes[variable]
            * nodes[variable].stride
        )
    for row in range(n_filled):
        index = start + row * (family < 0)
        for slot in range(0 if family < 0 else layout.members.shape[1]):
            variable = layout.members[family, slot]
            if variable >= 0 and roles[variable] == OBSERVED:
                index += layout.strides[family, slot] * codes[variable, tile.rows[row]]
        indices[row] = index
    axis = message.first_axis
    while n_filled < tile.n_entries:
        variable = axes[axis].variable
        size, stride = layout.sizes[variable], nodes[variable].stride
        for entry in range(n_filled * (size - 1)):
            indices[np.uint32(n_filled + entry)] = indices[entry] + stride
        n_filled, axis = n_filled * size, axis + 1
    summed_stride: int = nodes[message.variable].stride
    return summed_stride
