"""Plan execution: forward to sum or maximise, and backward for posteriors and expected counts."""

from typing import NamedTuple

import numpy as np

from bnclassify.core.families import TableLayout, locate_cells
from bnclassify.inference import tiles
from bnclassify.inference.planning import (
    EliminationPlan,
    PlanCost,
    order_eliminations,
    select_factors,
)
from bnclassify.inference.tiles import BackwardPass, Tile
from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel

MAX_BATCH_ROWS = 64
"""The maximum number of rows that run one plan together."""
_MIN_FILL_THRESHOLD = 2e5  # operations that justify a return to Python to plan by min-fill
_OPERATIONS_PER_CALL = 2e7  # then return to Python, which can handle Ctrl-C


class NetworkArrays(NamedTuple):
    """The flat tables of a mixture, in logs and not, and each table's smallest positive entry."""

    layout: TableLayout
    log_tables: Floats
    tables: Floats
    min_entries: Floats


class RowBatch(NamedTuple):
    """Rows of codes, and an `order` in which rows with the same roles are adjacent."""

    codes: Ints
    order: Ints
    roles: Ints
    """The role of each variable in each row, in that order."""
    starts_pattern: Flags
    """Whether each row needs another plan than the one before it."""


class EliminationWorkspace(NamedTuple):
    """Buffers for messages, their posteriors, one tile of a product and its factor indices."""

    messages: Floats
    beliefs: Floats
    product: Floats
    indices: Array


@compile_inline_kernel
def add_observed_entries(
    layout: TableLayout,
    tables: Floats,
    codes: Ints,
    query_variable: int,
    has_missing: Flags,
    buffer: Ints,
    out: Floats,
) -> None:
    """Add to `out` the entry of each fully observed family, for each state of `query_variable`."""
    members, strides, offsets, sizes = layout
    for first in range(0, codes.shape[1], len(buffer)):
        indices = buffer[: codes.shape[1] - first]
        for family in range(len(members)):
            if sizes[members[family, 0]] == 1:  # its probability is 1
                continue
            locate_cells(codes, first, members, strides, family, query_variable, indices)
            stride, may_be_missing = 0, False
            for slot in range(members.shape[1]):
                variable = members[family, slot]
                if variable >= 0:
                    may_be_missing |= has_missing[variable]
                    stride += strides[family, slot] if variable == query_variable else 0
            for state in range(out.shape[1]):
                table = tables[offsets[family] + state * stride :]
                sums = out[family // len(sizes), state][first:]
                if may_be_missing:
                    for row in range(len(indices)):
                        entry = table[np.uint32(max(indices[row], 0))]
                        sums[row] += entry if indices[row] >= 0 else 0.0
                else:
                    for row in range(len(indices)):
                        sums[row] += table[np.uint32(indices[row])]


@compile_inline_kernel
def run_elimination(
    networks: NetworkArrays,
    batch: RowBatch,
    job: int,
    initial_cost: PlanCost,
    plan: EliminationPlan,
    workspace: EliminationWorkspace,
    out: Floats,
    backward: BackwardPass | None,
) -> tuple[int, bool]:
    """Plan and run (network, row) jobs from `job`, adding their log probabilities to `out`.

    `out` has shape (n_networks, n_query_states, n_rows). If `initial_cost` has any factors, `plan`
    already holds the plan of the first job. Return the next job, and whether it is so costly that
    it needs a min-fill plan.
    """
    layout, (messages, beliefs, product, indices) = networks.layout, workspace
    n_rows, n_operations, cost = len(batch.order), 0.0, initial_cost
    maximise = False if backward is None else backward.maximise
    while job < len(out) * n_rows and n_operations < _OPERATIONS_PER_CALL:
        network, first = job // n_rows, job % n_rows
        roles = batch.roles[first]
        if batch.starts_pattern[first] if n_operations else not initial_cost.n_factors:
            n_tables, n_hidden = select_factors(layout, network, roles, plan)
            cost = order_eliminations(layout.sizes, roles, n_tables, n_hidden, None, plan)
            if (
                cost.n_message_entries > len(messages)
                or cost.n_operations > _MIN_FILL_THRESHOLD + 300 * n_hidden**2
            ):
                return job, True
        n_batch_rows = 1
        while first + n_batch_rows < n_rows and not batch.starts_pattern[first + n_batch_rows]:
            if n_batch_rows == MAX_BATCH_ROWS or (n_batch_rows + 1) * cost.n_message_entries > len(
                messages
            ):
                break
            n_batch_rows += 1
        rows, n_steps = batch.order[first : first + n_batch_rows], cost.n_factors - cost.n_tables
        for iteration in range(n_steps if backward is None else 2 * n_steps):
            step = iteration if iteration < n_steps else 2 * n_steps - 1 - iteration
            message, offset = plan.factors[cost.n_tables + step], 0
            size = layout.sizes[message.variable]
            while offset < message.n_entries * n_batch_rows:
                n_entries, in_log_space = tiles.measure_tile(
                    layout.sizes, networks.min_entries, plan, message, n_batch_rows, len(product)
                )
                tile = Tile(message, rows, offset, n_entries, size, in_log_space, maximise)
                tiles.initialize_product(tile, batch.codes[message.variable], product)
                index = message.bucket
                while index >= 0:
                    factor, index = plan.factors[index], plan.factors[index].sibling
                    stride = tiles.locate_tile(
                        tile, layout, batch.codes, roles, plan, factor, indices
                    )
                    tables = networks.log_tables if in_log_space else networks.tables
                    source = messages if factor.family_index < 0 else tables
                    tiles.multiply_factor(tile, factor, source, indices, stride, product)
                if backward is None or iteration < n_steps:
                    tiles.reduce_product(tile, product, messages, out[network])
                    for entry in range(0 if backward is None else n_entries):
                        beliefs[message.buffer_offset * n_batch_rows + offset + entry] = 0.0
                if backward is not None and iteration >= n_steps:
                    tiles.compute_posterior(tile, product, messages, beliefs, network, backward)
                    index = message.bucket
                    while index >= 0:
                        factor, index = plan.factors[index], plan.factors[index].sibling
                        target = beliefs if factor.family_index < 0 else backward.counts
                        if len(target):
                            stride = tiles.locate_tile(
                                tile, layout, batch.codes, roles, plan, factor, indices
                            )
                            tiles.scatter_posterior(tile, product, target, indices, stride)
                offset += n_entries
        job, n_operations = (
            job + n_batch_rows,
            n_operations + n_batch_rows * (cost.n_operations + len(roles)),
        )
    return job, False
