"""The log odds given many subsets of a row's values, where the features form a forest.

Messages passed up the forest give the log odds of a subset. Passed down again, they say what
adding or dropping any one value would do. The subsets are the fastest axis, so every loop over
them is vectorised.

References
----------
Pearl (1982), Reverend Bayes on inference engines: a distributed hierarchical approach.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnclassify.core.graphs import sort_forest_nodes
from bnclassify.inference.forests import Forests
from bnclassify.utils.arrays import Flags, Floats, Ints, compute_offsets
from bnclassify.utils.runtime import (
    compile_fastmath_subroutine,
    compile_inline_kernel,
    compile_subroutine,
    raise_if_cancelled,
    split_range,
)

_LANES = 64  # subsets at once
_MAX_UNSCALED_FACTORS = 16  # in a product, before it is rescaled
_MIN_PRODUCT, _MIN_RATIO = 1e-200, 1e-100
_CALL_NANOSECONDS = 2e7  # then return to Python, which can handle Ctrl-C


class UnderflowError(ArithmeticError):
    """A probability is too small to represent outside log space."""


class _MessageSchedule(NamedTuple):
    """The order of the nodes, and their workspace rows. The last node is a one-state super-root."""

    order: Ints  # children first
    parents: Ints
    sizes: Ints
    state_rows: Ints  # the first of one row per state, or -1 for a leaf
    message_rows: Ints  # the first of one row per state of the parent
    rescales_parent: Flags  # whether the parent is scaled once it has this node's message
    log_prior: Floats


class _CoalitionWorkspace(NamedTuple):
    """Buffers for one data row and `_LANES` subsets."""

    codes: Ints
    output_rows: Ints  # each feature's row in the output, or -1
    in_subset: Floats  # one where the subset has the feature
    messages: Floats  # likelihoods and messages on the way up, and posteriors on the way down
    buffer: Floats
    class_sums: Floats  # a class's log joint and weight; the others' maximum, total and weight


@dataclass(frozen=True, eq=False)
class ForestCoalitionScorer:
    """Scores subsets of the feature values of rows, in one forest-structured network."""

    forest: Forests

    @property
    def subset_cost(self) -> float:
        """The estimated nanoseconds for one subset of one row."""
        return (
            4 * len(self._schedule.order) * len(self._schedule.log_prior)
            + len(self.forest.tables) / 16
        )

    def compute_log_odds(self, codes: Ints, labels: Ints, players: Ints, members: Flags) -> Floats:
        """Return the log odds of each row's label given each subset.

        `players` has the feature indices of each row. `members`, of shape (n_players, n_subsets),
        marks the players in each subset.
        """
        return self._score_rows(codes, labels, players, members, np.zeros(players.shape, bool))

    def compute_gains(
        self, codes: Ints, labels: Ints, players: Ints, members: Flags, requested: Flags
    ) -> Floats:
        """Return each `requested` player's marginal contribution to the log odds of each subset.

        At least one player must be requested.
        """
        ratios = self._score_rows(codes, labels, players, members, requested)
        return np.log(ratios, out=ratios)

    def _score_rows(
        self, codes: Ints, labels: Ints, players: Ints, members: Flags, requested: Flags
    ) -> Floats:
        schedule, starts = self._schedule, compute_offsets(requested.sum(axis=1))
        row_counts = len(schedule.order), schedule.message_rows[-1], 2, 5
        workspace = _CoalitionWorkspace(
            *np.empty((2, row_counts[0]), np.int64), *(np.zeros((k, _LANES)) for k in row_counts)
        )
        arrays = codes.T.astype(np.int64), labels, players, members, requested, starts
        arguments = self.forest, schedule, *map(np.ascontiguousarray, arrays)
        out = np.empty((starts[-1] or len(labels), members.shape[1]))
        n_tiles = len(labels) * -(-members.shape[1] // _LANES)
        for part in split_range(n_tiles, int(_CALL_NANOSECONDS / self.subset_cost / _LANES)):
            raise_if_cancelled()
            if not _score_subsets(
                *arguments, part.start, part.stop, workspace, out, bool(starts[-1])
            ):
                raise UnderflowError
        return out

    @cached_property
    def _schedule(self) -> _MessageSchedule:
        families, n = self.forest.families, len(self.forest.families) - 1
        parent_indices = families["parent"][:n]
        order, parents = sort_forest_nodes(parent_indices)[::-1], parent_indices % (n + 1)
        sizes = np.append(np.diff(self.forest.state_offsets)[:n], 1)
        factor_counts, rescales_parent = np.ones(n + 1, np.int64), np.zeros(n, bool)
        for node in order:
            factor_counts[parents[node]] += factor_counts[node]
            if factor_counts[parents[node]] > _MAX_UNSCALED_FACTORS or node == order[-1]:
                rescales_parent[node], factor_counts[parents[node]] = True, 1
        has_children = np.isin(np.arange(n + 1), parents)
        states = compute_offsets(sizes * has_children)
        messages = states[-1] + compute_offsets(sizes[parents] * has_children[:n])
        state_rows = np.where(has_children, states[:-1], -1)
        log_prior = self.forest.log_tables[families["start"][n] :]
        return _MessageSchedule(
            np.array(order), parents, sizes, state_rows, messages, rescales_parent, log_prior
        )


@compile_inline_kernel
def _score_subsets(
    forest: Forests,
    schedule: _MessageSchedule,
    codes: Ints,
    labels: Ints,
    players: Ints,
    members: Flags,
    requested: Flags,
    starts: Ints,
    start: int,
    stop: int,
    workspace: _CoalitionWorkspace,
    out: Floats,
    computes_gains: bool,
) -> bool:
    """Score tiles `start` to `stop` of the subsets of all rows. Return False on underflow.

    `out` receives the log odds of each row or, if `computes_gains`, the odds ratio of each
    requested player.
    """
    _, output_rows, in_subset, _, _, class_sums = workspace
    maximum, total = class_sums[2], class_sums[3]
    for job in range(start, stop):
        row, first = divmod(job, -(-members.shape[1] // _LANES))
        first, output_row, label = first * _LANES, starts[row], labels[row]
        n_lanes = min(_LANES, members.shape[1] - first)
        for feature in range(len(in_subset)):
            workspace.codes[feature], output_rows[feature] = max(codes[row, feature], 0), -1
            _fill_lanes(in_subset[feature], 0.0)
        for player, feature in enumerate(players[row]):
            membership, mask = members[player][first:], in_subset[feature]
            for lane in range(n_lanes if codes[row, feature] >= 0 else 0):
                mask[lane] = membership[lane]
            if requested[row, player]:
                output_rows[feature], output_row = output_row, output_row + 1
                _fill_lanes(out[output_row - 1][first : first + n_lanes], 0.0)
        # The other classes add up to the denominator of the odds, and the label comes last.
        _fill_lanes(maximum, -np.inf)
        _fill_lanes(total, 0.0)
        for step in range(len(schedule.log_prior)):
            class_index = (label + 1 + step) % len(schedule.log_prior)
            is_label = class_index == label
            if not _pass_up(forest, schedule, class_index, workspace):
                return False
            if not is_label:
                _accumulate_class(class_sums)
            if computes_gains and not _pass_down(
                forest, schedule, class_index, is_label, workspace, out, first, n_lanes
            ):
                return False
        for lane in range(0 if computes_gains else n_lanes):
            out[row, first + lane] = class_sums[0, lane] - maximum[lane] - math.log(total[lane])
    return True


@compile_subroutine
def _pass_up(
    forest: Forests, schedule: _MessageSchedule, label: int, workspace: _CoalitionWorkspace
) -> bool:
    """Pass likelihoods to the roots, and record the log joint of class `label` with each subset."""
    codes, _, in_subset, messages, _, class_sums = workspace
    logs, tables, lanes = class_sums[0], forest.tables, messages.shape[1]
    _fill_lanes(logs, schedule.log_prior[label])
    for row in range(schedule.message_rows[0]):
        _fill_lanes(messages[row], 1.0)
    for node in schedule.order:
        parent, state_row, is_observed = (
            schedule.parents[node],
            schedule.state_rows[node],
            in_subset[node],
        )
        first = forest.families[node].start + label * forest.families[node].class_stride
        for parent_state in range(schedule.sizes[parent]):
            start, parent_values = (
                first + parent_state * forest.families[node].parent_stride,
                messages[schedule.state_rows[parent] + parent_state],
            )
            entry = tables[start + codes[node]]
            if state_row < 0:
                for lane in range(lanes):
                    parent_values[lane] *= entry if is_observed[lane] else 1.0
                continue
            message, node_values = (
                messages[schedule.message_rows[node] + parent_state],
                messages[state_row + codes[node]],
            )
            _sum_weighted_rows(
                tables[start:], 1, messages[state_row : state_row + schedule.sizes[node]], message
            )
            for lane in range(lanes):
                observed_value, summed = entry * node_values[lane], message[lane]
                message[lane] = value = observed_value if is_observed[lane] else summed
                parent_values[lane] *= value
        if schedule.rescales_parent[node]:
            states = messages[
                schedule.state_rows[parent] : schedule.state_rows[parent] + schedule.sizes[parent]
            ]
            if not _rescale_states(states, workspace.buffer[0], logs):
                return False
    return True


@compile_subroutine
def _pass_down(
    forest: Forests,
    schedule: _MessageSchedule,
    label: int,
    is_label: bool,
    workspace: _CoalitionWorkspace,
    ratios: Floats,
    first_subset: int,
    n_lanes: int,
) -> bool:
    """Pass posteriors to the leaves, and add the effect of toggling each player to `ratios`."""
    codes, output_rows, in_subset, messages, buffer, class_sums = workspace
    tables, lanes, flip, is_in_range = forest.tables, messages.shape[1], buffer[0], True
    for node in schedule.order[::-1]:
        parent, state_row, is_observed, code = (
            schedule.parents[node],
            schedule.state_rows[node],
            in_subset[node],
            codes[node],
        )
        if state_row < 0 and output_rows[node] < 0:
            continue
        first = forest.families[node].start + label * forest.families[node].class_stride
        stride, size = forest.families[node].parent_stride, schedule.sizes[parent]
        _fill_lanes(flip, 0.0)
        for parent_state in range(size):
            parent_values = messages[schedule.state_rows[parent] + parent_state]
            if state_row < 0:
                entry = tables[first + parent_state * stride + code]
                inverse = 1 / entry
                for lane in range(lanes):
                    flip[lane] += parent_values[lane] * (inverse if is_observed[lane] else entry)
            else:
                message = messages[schedule.message_rows[node] + parent_state]
                for lane in range(lanes):
                    message[lane] = parent_values[lane] / message[lane]
        if state_row >= 0:
            parent_messages, prior = (
                messages[schedule.message_rows[node] : schedule.message_rows[node] + size],
                buffer[1],
            )
            for state in range(schedule.sizes[node]):
                _sum_weighted_rows(tables[first + state :], stride, parent_messages, prior)
                node_values, is_code = messages[state_row + state], 1.0 if state == code else 0.0
                for lane in range(lanes):
                    value = prior[lane] * node_values[lane]
                    flip[lane] += value * (1.0 if is_observed[lane] else is_code)
                    node_values[lane] = value * (is_code if is_observed[lane] else 1.0)
        if output_rows[node] >= 0:
            out, class_weight = ratios[output_rows[node]][first_subset:], class_sums[1]
            for lane in range(n_lanes):
                is_in_range &= (flip[lane] > _MIN_RATIO) & (flip[lane] < 1 / _MIN_RATIO)
            if is_label:
                for lane in range(n_lanes):
                    label_ratio, other_ratio = flip[lane], out[lane]
                    out[lane] = (other_ratio if is_observed[lane] else label_ratio) / (
                        label_ratio if is_observed[lane] else other_ratio
                    )
            else:
                for lane in range(n_lanes):
                    out[lane] = out[lane] * class_sums[4, lane] + flip[lane] * class_weight[lane]
    return is_in_range


@compile_subroutine
def _accumulate_class(class_sums: Floats) -> None:
    """Add a class to the running log-sum-exp, and record its weight and that of earlier classes."""
    logs, class_weight, maximum, total, previous_weight = (
        class_sums[0],
        class_sums[1],
        class_sums[2],
        class_sums[3],
        class_sums[4],
    )
    for lane in range(len(logs)):
        is_maximum = logs[lane] > maximum[lane]
        ratio = math.exp(-abs(logs[lane] - maximum[lane])) if total[lane] else 0.0
        old, new = total[lane] * (ratio if is_maximum else 1.0), 1.0 if is_maximum else ratio
        maximum[lane], total[lane] = logs[lane] if is_maximum else maximum[lane], old + new
        class_weight[lane], previous_weight[lane] = new / (old + new), old / (old + new)


@compile_subroutine
def _rescale_states(states: Floats, total: Floats, logs: Floats) -> bool:
    """Normalise `states` over its rows, and add the log of each lane's total to `logs`."""
    is_in_range = True
    _fill_lanes(total, 0.0)
    for state in range(len(states)):
        for lane in range(len(total)):
            total[lane] += states[state, lane]
            is_in_range &= states[state, lane] > _MIN_PRODUCT
    for state in range(len(states)):
        for lane in range(len(total)):
            states[state, lane] /= total[lane]
    for lane in range(len(total)):
        logs[lane] += math.log(total[lane])
    return is_in_range


@compile_fastmath_subroutine
def _sum_weighted_rows(weights: Floats, stride: int, rows: Floats, out: Floats) -> None:
    """Write to `out` the sum of `rows` times the strided `weights`, unrolled by four."""
    last = len(rows) - 1
    for a in range(0, len(rows), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        wa, wb = weights[a * stride], weights[b * stride] * (b > a)
        wc, wd = weights[c * stride] * (c > b), weights[d * stride] * (d > c)
        for lane in range(len(out)):
            value = wa * rows[a, lane] + wb * rows[b, lane] + wc * rows[c, lane]
            out[lane] = value + wd * rows[d, lane] + (out[lane] if a else 0.0)


@compile_subroutine
def _fill_lanes(values: Floats, value: float) -> None:
    for lane in range(len(values)):
        values[lane] = value
