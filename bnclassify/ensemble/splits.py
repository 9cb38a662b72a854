"""The binary splits of one boosted table, each chosen by its Newton gain."""

from typing import NamedTuple

import numpy as np

from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.runtime import compile_subroutine

L2_PENALTY = np.float32(3)
"""The constant added to each entry's curvature, which shrinks its Newton step."""

_CANDIDATE_COLUMNS = 12  # the expected number of columns tried per split
_COARSE_CUT_COUNT, _FINE_CUT_COUNT, _FINE_PROBABILITY = 16, 128, 0.2  # coarse cuts regularize
_MIN_REFINEMENT_GAIN = 10.0  # per entry; above it, the cut is refined at full resolution
_SAMPLE_FRACTION, _SAMPLE_SIZE_RANGE = 0.4, (30.0, 8000.0)
_GAIN_DECAY = 0.98  # of a column's gains, from one table to the next
_ZERO, _ONE = np.float32(0), np.float32(1)


class SplitCandidates(NamedTuple):
    """The columns to split on: codes, state counts, whether ordered, and decayed gains."""

    codes: Ints
    sizes: Ints
    is_ordered: Flags
    gains: Floats


class _GradientSample(NamedTuple):
    """Sampled rows, with the current table entry and likelihood derivatives of each."""

    rows: Array
    entries: Array
    gradients: Array
    curvatures: Array


@compile_subroutine
def choose_splits(
    columns: SplitCandidates,
    labels: Ints,
    posteriors: Array,
    generator: np.random.Generator,
    path: Ints,
    sides: Array,
) -> Array:
    """Write each split's column to `path` and its `sides`, and return each row's heap node.

    A row stays in the node where it meets a missing value. Only the first rows have `labels`.
    """
    sample, gains, total = _draw_sample(posteriors, labels, generator), columns.gains, 0.0
    for column in range(len(gains)):
        gains[column] = _GAIN_DECAY * gains[column] + 1e-9
        total += gains[column]
    cut_count = _FINE_CUT_COUNT if generator.random() < _FINE_PROBABILITY else _COARSE_CUT_COUNT
    nodes, trial_sides = np.ones(posteriors.shape[1], np.uint16), np.zeros(sides.shape[1], np.bool_)
    for depth in range(len(path) if len(sample.rows) else 0):
        entry_count, split_sides = 1 << depth, sides[depth]
        best_column, max_gain = -1, 0.0 if depth else -np.inf  # every table has a split
        for column in range(len(gains)):
            # Half of the candidates are drawn uniformly, and half in proportion to past gains.
            if (
                generator.random()
                < (gains[column] / total + 1 / len(gains)) * _CANDIDATE_COLUMNS / 2
            ):
                gain = _find_best_split(
                    columns, column, sample, entry_count, cut_count, generator, trial_sides
                )
                if gain > max_gain:
                    best_column, max_gain = column, gain
                    for state in range(len(split_sides)):
                        split_sides[state] = trial_sides[state] and state < columns.sizes[column]
        if best_column < 0:
            break
        if max_gain > _MIN_REFINEMENT_GAIN * entry_count and columns.is_ordered[best_column]:
            _find_best_split(
                columns, best_column, sample, entry_count, len(split_sides), generator, split_sides
            )
        path[depth], column_codes = best_column, columns.codes[best_column]
        gains[best_column] += max(max_gain, 0.0) / entry_count
        for row in range(len(nodes)):
            descends = (column_codes[row] >= 0) & (nodes[row] >= entry_count)
            nodes[row] += (
                nodes[row] + split_sides[np.uint32(max(column_codes[row], 0))]
            ) * descends
        for index in range(len(sample.rows)):
            entry = np.uint32(nodes[sample.rows[index]] - 2 * entry_count)
            sample.entries[index] = min(entry, 2 * entry_count)
    return nodes


@compile_subroutine
def _draw_sample(
    posteriors: Array, labels: Ints, generator: np.random.Generator
) -> _GradientSample:
    """Sample rows in proportion to their derivatives, with inverse-probability weights.

    The derivatives are projected on one row's residual, so many classes cost no more than two.
    """
    row_count, reference_row = len(labels), 0
    for _ in range(200):
        reference_row = int(generator.random() * row_count)
        if generator.random() > posteriors[labels[reference_row], reference_row]:
            break
    direction = np.zeros(len(posteriors), np.float32)
    gradients, curvatures = np.zeros(row_count, np.float32), np.zeros(row_count, np.float32)
    for label in range(len(posteriors)):
        probabilities = posteriors[label]
        ratio = probabilities[reference_row] / max(
            1 - posteriors[labels[reference_row], reference_row], probabilities[reference_row]
        )
        direction[label] = component = np.float32(
            0.5 if label == labels[reference_row] else -ratio / 2
        )
        for row in range(row_count if abs(component) > 1e-3 else 0):
            gradients[row] += component * probabilities[row]
            curvatures[row] += component * component * probabilities[row]
    total = 1e-30
    for row in range(row_count):
        curvatures[row] = max(curvatures[row] - gradients[row] * gradients[row], _ZERO)
        gradients[row] = direction[np.uint32(labels[row])] - gradients[row]
        total += abs(gradients[row]) + curvatures[row]
    sample_size = min(
        max(_SAMPLE_FRACTION * row_count, _SAMPLE_SIZE_RANGE[0]), _SAMPLE_SIZE_RANGE[1]
    )
    rows, count, threshold = np.zeros(row_count, np.uint32), 0, generator.random()
    for row in range(row_count):  # systematic sampling, which needs no draw for each row
        probability = min(
            (abs(gradients[row]) + curvatures[row]) * np.float32(sample_size / total), _ONE
        )
        rows[count] = row
        gradients[count], curvatures[count] = (
            gradients[row] / probability,
            curvatures[row] / probability,
        )
        is_taken = 1 if threshold < probability else 0
        count, threshold = count + is_taken, threshold + float(is_taken - probability)
    return _GradientSample(rows[:count], np.zeros(count, np.uint32), gradients, curvatures)


@compile_subroutine
def _find_best_split(
    columns: SplitCandidates,
    column: int,
    sample: _GradientSample,
    entry_count: int,
    cut_count: int,
    generator: np.random.Generator,
    sides: Array,
) -> float:
    """Write the `sides` of the best of about `cut_count` cuts of `column`; return its gain."""
    column_codes, size, shift = columns.codes[column], columns.sizes[column], 0
    while columns.is_ordered[column] and size >> shift > cut_count:
        shift += 1
    # Bin 0 holds rows missing in this column; the last entry, those missing in an earlier split.
    offset = int((1 + generator.random()) * (1 << shift))
    bin_count = ((size - 1 + offset) >> shift) + 1
    histogram = np.zeros((bin_count, entry_count + 1, 2), np.float32)
    for index in range(len(sample.rows)):
        code, entry = column_codes[sample.rows[index]], sample.entries[index]
        bin_index = np.uint32(0 if code < 0 else (code + offset) >> shift)
        histogram[bin_index, entry, 0] += sample.gradients[index]
        histogram[bin_index, entry, 1] += sample.curvatures[index]
    # Categories are put in order of their Newton steps within one of the entries.
    order, keys = np.zeros(bin_count, np.uint32), np.zeros(bin_count)
    entry = sample.entries[int(generator.random() * len(sample.rows))]
    running = np.zeros((4, entry_count), np.float32)  # left sums, then totals
    for state in range(1, bin_count):
        key, position = float(state), state
        if not columns.is_ordered[column]:
            key = histogram[state, entry, 0] / (histogram[state, entry, 1] + L2_PENALTY)
            key += 1e-3 * generator.random()
        while position > 1 and keys[position - 1] > key:
            keys[position], order[position], position = (
                keys[position - 1],
                order[position - 1],
                position - 1,
            )
        keys[position], order[position] = key, state
        for index in range(entry_count):
            running[2, index] += histogram[state, index, 0]
            running[3, index] += histogram[state, index, 1]
    best_rank, max_objective, objective = 1, _ZERO, _ZERO
    for rank in range(1, bin_count):  # the last rank gives the objective without a split
        bin_sums, objective = histogram[order[rank]], _ZERO
        for index in range(entry_count):
            running[0, index] = gradient = running[0, index] + bin_sums[index, 0]
            running[1, index] = curvature = running[1, index] + bin_sums[index, 1]
            right_gradient, right_curvature = (
                running[2, index] - gradient,
                running[3, index] - curvature,
            )
            objective += gradient * gradient / (
                curvature + L2_PENALTY
            ) + right_gradient * right_gradient / (right_curvature + L2_PENALTY)
        if objective > max_objective and rank < bin_count - 1:
            best_rank, max_objective = rank, objective
    is_right = np.zeros(bin_count, np.bool_)
    for rank in range(best_rank + 1, bin_count):
        is_right[order[rank]] = True
    for state in range(size):
        sides[state] = is_right[(state + offset) >> shift]
    return float(max_objective - objective)
