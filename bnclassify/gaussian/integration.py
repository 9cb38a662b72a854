"""The likelihood that a row's continuous values give to its discrete variables.

Nodes that are connected by missing continuous values form a group. For each joint state of the
group's unobserved discrete parents, its nodes are linear equations in those values, and a QR
factorisation by Givens rotations integrates them out. The result is a factor on those parents.

`values` has the shape (n_nodes, n_rows). `query_variable` is a discrete variable that is treated as
unobserved in every row, or -1.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bnclassify.core.families import locate_cells
from bnclassify.gaussian.nodes import NodeArrays
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, compile_kernel, compile_subroutine

_LOG_SQRT_2PI = math.log(2 * math.pi) / 2


class EliminationMode(IntEnum):
    """How missing continuous values are eliminated."""

    SUM = 0
    """They are integrated out."""
    MOMENTS = 1
    """They are integrated out, and their means and variances are recorded."""
    MAXIMUM = 2
    """They are set to their most probable values."""


class FactorBuffer(NamedTuple):
    """Output arrays for the factors of a batch of rows, and for the moments of missing values."""

    lengths: Ints
    """The number of entries written to `rows`, `log_values`, `moment_keys` and `moments`."""
    rows: Ints
    """The row of each factor."""
    scopes: Ints
    """The variables of each factor, ascending and padded with -1. The last varies fastest."""
    log_values: Floats
    """The concatenated log values of the factors."""
    moment_keys: Ints
    """For each missing value: its node, and the factor on whose states its moments depend."""
    moments: Floats
    """A mean and a variance for each key and each state of its factor."""

    @classmethod
    def allocate(cls, n_nodes: int, mode: EliminationMode) -> FactorBuffer:
        """Return an empty buffer that can hold any one row within `limits.MIXED_STATES`."""
        n, n_states = max(4096, 3 * n_nodes), limits.MIXED_STATES
        rows, scopes, keys = (np.empty((n, k), np.int64) for k in (1, n_states.bit_length(), 2))
        moments = np.empty((8 * n_states * (mode == EliminationMode.MOMENTS), 2))
        return cls(np.zeros(4, np.int64), rows[:, 0], scopes, np.empty(n_states), keys, moments)

    def trim(self) -> FactorBuffer:
        """Return views of the entries that have been written."""
        n_factors, n_values, n_keys, n_moments = self.lengths
        factors = self.rows[:n_factors], self.scopes[:n_factors], self.log_values[:n_values]
        moments = self.moment_keys[:n_keys], self.moments[:n_moments]
        return FactorBuffer(self.lengths, *factors, *moments)


class GroupWorkspace(NamedTuple):
    """Buffers for one row, and for one of its groups at a time."""

    values: Floats
    masks: Flags
    roots: Ints
    """The union-find forest of the groups."""
    members: Ints
    unknown_indices: Ints
    """Each missing node's index among the unknowns, or -1."""
    states: Ints
    triangle: Floats
    """The upper triangular factor R, with the right-hand side as an extra column."""
    equation: Floats

    @classmethod
    def allocate(cls, n_nodes: int, n_variables: int, max_missing: int) -> GroupWorkspace:
        """Return buffers for rows with up to `max_missing` missing continuous values."""
        roots, members, indices = np.empty((3, n_nodes), np.int64)
        row_buffers = np.empty(n_nodes), np.empty((3, n_nodes), bool), roots
        equations = np.empty((max_missing, max_missing + 1)), np.empty(max_missing + 1)
        return cls(*row_buffers, members, indices, np.empty(n_variables, np.int64), *equations)


@compile_kernel
def add_observed_log_densities(
    nodes: NodeArrays, codes: Ints, values: Floats, query_variable: int, out: Floats
) -> None:
    """Add to `out`, by state of `query_variable`, the log density of fully observed families."""
    members, strides, offsets, _ = nodes.layout
    cell_buffer, residuals = np.empty(1024, np.int32), np.empty(1024)
    for start in range(0, values.shape[1], len(cell_buffer)):
        cells = cell_buffer[: values.shape[1] - start]
        n = len(cells)
        for node in range(len(members)):
            stride, per_row = 0, False  # whether the cell differs between rows
            for slot in range(members.shape[1]):
                variable = members[node, slot]
                stride += strides[node, slot] if variable == query_variable >= 0 else 0
                per_row |= variable >= 0 and variable != query_variable
            if per_row:
                locate_cells(codes, start, members, strides, node, query_variable, cells)
            x = values[node][start : start + n]
            for state in range(len(out) if nodes.active[node] else 0):
                base, sums = offsets[node] + state * stride, out[state][start : start + n]
                intercept, log_normalizer = nodes.intercept[base:], nodes.log_normalizer[base:]
                slopes, inverse_sd = nodes.slopes[base:], nodes.inverse_sd[base:]
                # If all rows share one cell, the loops need no gathers and are vectorised.
                for row in range(n):
                    residuals[row] = (
                        x[row] - intercept[np.uint32(max(cells[row], 0)) if per_row else 0]
                    )
                for slot, parent in enumerate(nodes.parents[node]):
                    parent_x = values[parent][start : start + n]
                    for row in range(n if parent >= 0 else 0):
                        cell = np.uint32(max(cells[row], 0)) if per_row else np.uint32(0)
                        residuals[row] -= slopes[cell, slot] * parent_x[row]
                for row in range(n):
                    cell = np.uint32(max(cells[row], 0)) if per_row else np.uint32(0)
                    z = residuals[row] * inverse_sd[cell]
                    observed = z == z and not (per_row and cells[row] < 0)
                    sums[row] += log_normalizer[cell] - z * z / 2 if observed else 0.0


@compile_inline_kernel
def compute_factors(
    nodes: NodeArrays, codes: Ints, values: Floats, rows: Ints, query_variable: int,
    mode: EliminationMode, workspace: GroupWorkspace, out: FactorBuffer,
) -> int:  # fmt: skip
    """Write the factors of incomplete families, and return how many of `rows` fitted in `out`.

    In MOMENTS mode, a missing value with no observed descendant gets a factor of ones. That
    changes no probability, but exposes the joint posterior of the states that its moments need.
    """
    n, roots, x, members = len(nodes.order), workspace.roots, workspace.values, workspace.members
    missing, relevant, extended = workspace.masks[0], workspace.masks[1], workspace.masks[2]
    for n_done, row in enumerate(rows):
        checkpoint = out.lengths[0], out.lengths[1], out.lengths[2], out.lengths[3]
        for variable in range(len(codes)):
            workspace.states[variable] = -1 if variable == query_variable else codes[variable, row]
        for node in range(n):
            x[node] = values[node, row]
            missing[node] = math.isnan(x[node])
            relevant[node] = nodes.active[node] and not missing[node]
        _assign_groups(nodes, missing, relevant, roots)
        # The first pass visits the groups with evidence, and the second each barren missing node.
        for step in range(n if mode == EliminationMode.SUM else 2 * n):
            node, barren_node = step % n, -1
            if step < n:
                incomplete = missing[node] or _has_missing_parent(
                    nodes, node, missing, codes[:, row], query_variable
                )
                if not (relevant[node] and roots[node] == node and incomplete):
                    continue
                size = _list_members(nodes, relevant, roots, node, members)
            elif relevant[node] or not missing[node]:
                continue
            elif mode == EliminationMode.MAXIMUM:
                # Its maximum density does not depend on its continuous parents, so set them to 0.
                for other in range(n):
                    x[other] = np.nan if other == node else 0.0
                size, members[0] = 1, node
            else:
                for other in range(n):
                    extended[other] = relevant[other] or other == node
                _assign_groups(nodes, missing, extended, roots)
                size, barren_node = (
                    _list_members(nodes, extended, roots, roots[node], members),
                    node,
                )
            if not _write_factor(nodes, x, row, size, barren_node, mode, workspace, out):
                out.lengths[0], out.lengths[1], out.lengths[2], out.lengths[3] = checkpoint
                return n_done
    return len(rows)


@compile_subroutine
def _assign_groups(nodes: NodeArrays, missing: Flags, relevant: Flags, roots: Ints) -> None:
    """Extend `relevant` through `missing` parents, and write each node's group to `roots`."""
    for node in range(len(roots)):
        roots[node] = node
    for node in nodes.order[::-1]:
        for parent in nodes.parents[node]:
            if relevant[node] and parent >= 0 and missing[parent]:
                relevant[parent] = True
                roots[_find_root(roots, node)] = _find_root(roots, parent)
    for node in range(len(roots)):
        roots[node] = _find_root(roots, node)


@compile_subroutine
def _find_root(roots: Ints, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@compile_subroutine
def _has_missing_parent(
    nodes: NodeArrays, node: int, missing: Flags, codes: Ints, query_variable: int
) -> bool:
    result = False
    for variable in nodes.layout.members[node]:
        result |= variable >= 0 and variable != query_variable and codes[variable] < 0
    for parent in nodes.parents[node]:
        result |= parent >= 0 and missing[parent]
    return result


@compile_subroutine
def _list_members(nodes: NodeArrays, relevant: Flags, roots: Ints, root: int, out: Ints) -> int:
    """Write the group of `root` to `out` and return its size. Children first keeps R sparse."""
    size = 0
    for node in nodes.order[::-1]:
        if relevant[node] and roots[node] == root:
            out[size], size = node, size + 1
    return size


@compile_subroutine
def _write_factor(
    nodes: NodeArrays, values: Floats, row: int, size: int, barren_node: int,
    mode: EliminationMode, workspace: GroupWorkspace, out: FactorBuffer,
) -> bool:  # fmt: skip
    """Append the factor of the first `size` members to `out`; return False if it does not fit.

    If `barren_node` is not -1, the factor is all ones and only that node's moments are written.
    """
    members, states, sizes = workspace.members[:size], workspace.states, nodes.layout.sizes
    with_moments, unknown_indices = mode == EliminationMode.MOMENTS, workspace.unknown_indices
    factor, start, key, moment = out.lengths[0], out.lengths[1], out.lengths[2], out.lengths[3]
    if factor == len(out.rows) or key + size * with_moments > len(out.moment_keys):
        return False
    scope, n_axes, n_states, n_unknown = out.scopes[factor], 0, 1, 0
    for node in members:
        unknown_indices[node] = n_unknown if math.isnan(values[node]) else -1
        n_unknown += math.isnan(values[node])
        for variable in nodes.layout.members[node]:
            if variable >= 0 and states[variable] < 0 and sizes[variable] > 1:
                if n_states * sizes[variable] > len(out.log_values) - start:
                    return False
                axis, states[variable] = n_axes, 0
                while axis and scope[axis - 1] > variable:  # insertion sort
                    scope[axis], axis = scope[axis - 1], axis - 1
                scope[axis], n_axes, n_states = variable, n_axes + 1, n_states * sizes[variable]
    n_keys = with_moments * (n_unknown if barren_node < 0 else 1)
    if start == len(out.log_values) or moment + n_states * n_keys > len(out.moments):
        return False
    for state in range(n_states):
        log_density = _triangularize_equations(nodes, values, members, n_unknown, workspace)
        for i in range(0 if mode == EliminationMode.MAXIMUM else n_unknown):
            log_density += _LOG_SQRT_2PI - math.log(workspace.triangle[i, i])
        out.log_values[start + state], k = log_density if barren_node < 0 else 0.0, 0
        for node in members[: size * with_moments]:
            if unknown_indices[node] >= 0 and (barren_node < 0 or barren_node == node):
                out.moment_keys[key + k, 0], out.moment_keys[key + k, 1] = node, factor
                moments, k = out.moments[moment + k * n_states + state], k + 1
                _solve_moments(workspace, n_unknown, unknown_indices[node], moments)
        for variable in scope[:n_axes][::-1]:  # advance to the next joint state
            states[variable] = (states[variable] + 1) % sizes[variable]
            if states[variable]:
                break
    for axis in range(len(scope)):
        if axis < n_axes:
            states[scope[axis]] = -1
        else:
            scope[axis] = -1
    out.rows[factor], out.lengths[0], out.lengths[1] = row, factor + 1, start + n_states
    out.lengths[2], out.lengths[3] = key + n_keys, moment + n_states * n_keys
    return True


@compile_subroutine
def _triangularize_equations(
    nodes: NodeArrays, values: Floats, members: Ints, n_unknown: int, workspace: GroupWorkspace
) -> float:
    """Rotate the equations of `members` into the triangle, and return their maximum log density."""
    triangle, equation, indices = workspace.triangle, workspace.equation, workspace.unknown_indices
    (variables, strides, offsets, _), log_density = nodes.layout, 0.0
    for i in range(n_unknown):
        for j in range(i, n_unknown + 1):
            triangle[i, j] = 0.0
    for node in members:
        cell = offsets[node]
        for slot in range(variables.shape[1]):
            if variables[node, slot] >= 0:
                cell += strides[node, slot] * max(workspace.states[variables[node, slot]], 0)
        for i in range(n_unknown):
            equation[i] = 0.0
        inverse_sd, target = nodes.inverse_sd[cell], nodes.intercept[cell]
        if indices[node] >= 0:
            equation[indices[node]] = inverse_sd
            log_density += math.log(inverse_sd) - _LOG_SQRT_2PI  # no Jacobian for a missing value
        else:
            target -= values[node]
            log_density += nodes.log_normalizer[cell]
        for slot, parent in enumerate(nodes.parents[node]):
            if parent >= 0 and math.isnan(values[parent]):
                equation[indices[parent]] = -nodes.slopes[cell, slot] * inverse_sd
            elif parent >= 0:
                target += nodes.slopes[cell, slot] * values[parent]
        equation[n_unknown] = target * inverse_sd
        for i in range(n_unknown):
            if equation[i]:
                norm = math.sqrt(triangle[i, i] ** 2 + equation[i] ** 2)
                cos, sin = triangle[i, i] / norm, equation[i] / norm
                for j in range(i, n_unknown + 1):
                    upper, lower = triangle[i, j], equation[j]
                    triangle[i, j] = cos * upper + sin * lower
                    equation[j] = cos * lower - sin * upper
        log_density -= equation[n_unknown] ** 2 / 2
    return log_density


@compile_subroutine
def _solve_moments(workspace: GroupWorkspace, n_unknown: int, index: int, out: Floats) -> None:
    """Write the mean and variance of unknown `index` to `out`, from its row of R's inverse."""
    triangle, inverse_row = workspace.triangle, workspace.equation
    out[0] = out[1] = 0.0
    for i in range(index, n_unknown):
        entry = 1.0 if i == index else 0.0
        for j in range(index, i):
            entry -= inverse_row[j] * triangle[j, i]
        inverse_row[i] = entry / triangle[i, i]
        out[0] += inverse_row[i] * triangle[i, n_unknown]
        out[1] += inverse_row[i] ** 2
