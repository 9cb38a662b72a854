"""Boosting of oblivious trees, stored as tables, by Newton steps on the log loss."""

from typing import NamedTuple

import numpy as np

from bnclassify.ensemble.features import FINE_BINS, BinnedFeatures
from bnclassify.ensemble.splits import L2_PENALTY, SplitCandidates, choose_splits
from bnclassify.ensemble.table_member import Binnings, TableMember, round_scores
from bnclassify.ensemble.target_encoding import LEVEL_COUNT, MAX_DIRECT_STATES, TargetEncoding
from bnclassify.utils import limits
from bnclassify.utils.arrays import Array, Ints
from bnclassify.utils.runtime import (
    compile_kernel,
    compile_subroutine,
    map_parallel,
    split_range,
    track_progress,
)

_DEPTH = 6
_BATCH_SIZE, _MAX_BATCHES = 20, 40
_LEARNING_RATE, _RATE_DOUBLING_BATCHES = 0.05, 15  # a rising rate converges on noiseless data
_MAX_STEP = 8.0
_TOLERANCE = 1e-4  # the minimum decrease in log loss that counts as an improvement


class _TableBatch(NamedTuple):
    """For each table: the column of each split, each state's side, and a heap of node steps."""

    paths: Ints
    sides: Array
    steps: Array


class Booster:
    """Boosts the tables of one bag on `training_codes`, and evaluates on `validation_codes`.

    It splits on `feature_indices`, and on `encodings`: pairs of a target encoding and its levels
    for the training rows.
    """

    def __init__(
        self,
        features: BinnedFeatures,
        feature_indices: Ints,
        encodings: list[tuple[TargetEncoding, Ints]],
        training_codes: Ints,
        validation_codes: Ints,
        generator: np.random.Generator,
    ) -> None:
        sizes = features.schema.sizes
        feature_indices = feature_indices[
            features.is_numeric[feature_indices] | (sizes[feature_indices] <= MAX_DIRECT_STATES)
        ]
        inputs = [
            (training_codes[feature_indices], validation_codes[feature_indices]),
            *((levels, encoding.encode_rows(validation_codes)) for encoding, levels in encodings),
        ]
        codes = np.vstack([np.hstack(pair) for pair in inputs]).astype(np.int16, order="C")
        encoded_count = len(codes) - len(feature_indices)
        self._encodings = tuple(encoding for encoding, _ in encodings)
        self._input_indices = np.append(encoded_count + feature_indices, np.arange(encoded_count))
        is_ordered = np.append(features.is_numeric[feature_indices], np.ones(encoded_count, bool))
        self._columns = SplitCandidates(
            codes,
            np.append(sizes[feature_indices], np.full(encoded_count, LEVEL_COUNT)),
            is_ordered,
            np.ones(len(codes)),
        )
        self._labels, self._validation_labels = (
            training_codes[-1].astype(np.int16),
            validation_codes[-1],
        )
        self._generator, self._batches = generator, list[_TableBatch]()
        self.posteriors = features.prior.astype(np.float32)[:, None].repeat(codes.shape[1], axis=1)

    def grow_batch(self) -> Array:
        """Add a batch of tables, and return the log loss of each validation row."""
        shape = (_BATCH_SIZE, _DEPTH)
        steps = np.zeros((_BATCH_SIZE, 2 << _DEPTH, len(self.posteriors)), np.float32)
        batch = _TableBatch(np.full(shape, -1), np.zeros((*shape, FINE_BINS + 1), bool), steps)
        learning_rate = _LEARNING_RATE * (1 + len(self._batches) / _RATE_DOUBLING_BATCHES)
        arguments = self._columns, self._labels, self.posteriors, learning_rate, self._generator
        for part in track_progress(
            split_range(_BATCH_SIZE, 2**24 // self.posteriors.size), "Tables"
        ):
            _fit_batch(*arguments, _TableBatch(*(array[part] for array in batch)))
        self._batches.append(batch)
        rows = len(self._labels) + np.arange(len(self._validation_labels))
        return np.asarray(-np.log(self.posteriors[self._validation_labels, rows]))

    def build_member(self, batch_count: int) -> TableMember:
        """Return the first `batch_count` batches as a member, with a table per path prefix."""
        paths, sides, steps = map(np.concatenate, zip(*self._batches[:batch_count], strict=True))
        is_split = paths >= 0
        columns, sides = paths[is_split], sides[is_split]
        splits = np.column_stack((columns, np.packbits(sides, axis=1)))
        _, first_splits, paths[is_split] = np.unique(
            splits.view(f"V{splits.strides[0]}").ravel(), True, True
        )
        sizes = self._columns.sizes[columns[first_splits]]
        bins = sides[first_splits][np.arange(FINE_BINS + 1) < sizes[:, None]].astype(np.int32)
        binnings = Binnings(self._input_indices[columns[first_splits]], sizes, bins)
        # A table's first member is its last axis, as the latest split is in the heap.
        earlier_splits = np.where(np.tri(_DEPTH, k=-1, dtype=bool), paths[:, None], -1)[is_split]
        members = np.column_stack((paths[is_split], earlier_splits[:, :-1]))
        values = round_scores(steps[:, 2:][is_split.repeat(2 << np.arange(_DEPTH), axis=1)])
        fitted_count = int(values.any(axis=1).sum())
        return TableMember("conditional", binnings, members, values, fitted_count, self._encodings)


def run_boosting(boosters: list[Booster]) -> list[TableMember]:
    """Return a member for each of `boosters`, stopping early on their pooled validation loss.

    References
    ----------
    Friedman, Hastie and Tibshirani (2000), Additive logistic regression: a statistical view of
    boosting.
    """
    batch_score_count = len(boosters) * _BATCH_SIZE * (2 << _DEPTH) * len(boosters[0].posteriors)
    cost = _BATCH_SIZE * sum(5e4 + 5.0 * booster.posteriors.size for booster in boosters)
    best_count, min_loss = 1, np.inf
    for count in track_progress(
        range(1, np.clip(limits.MODEL_CELLS // batch_score_count, 1, _MAX_BATCHES) + 1), "Boosting"
    ):
        losses = np.hstack(list(map_parallel(Booster.grow_batch, boosters, cost)))
        if len(losses) and losses.mean() < min_loss - _TOLERANCE:
            best_count, min_loss = count, losses.mean()
        if count >= 1.2 * best_count + 2:
            break
    return [booster.build_member(best_count) for booster in boosters]


@compile_kernel
def _fit_batch(
    columns: SplitCandidates,
    labels: Ints,
    posteriors: Array,
    learning_rate: float,
    generator: np.random.Generator,
    batch: _TableBatch,
) -> None:
    for table in range(len(batch.paths)):
        path, sides = batch.paths[table], batch.sides[table]
        nodes = choose_splits(columns, labels, posteriors, generator, path, sides)
        _apply_newton_steps(nodes, labels, posteriors, learning_rate, batch.steps[table])


@compile_subroutine
def _apply_newton_steps(
    nodes: Array, labels: Ints, posteriors: Array, learning_rate: float, steps: Array
) -> None:
    """Write each node's Newton step minus its parent's to `steps`, and update `posteriors`."""
    gradients, totals = np.zeros(steps.shape), np.zeros(len(nodes), np.float32)
    learning_rate *= 1 - 1 / len(posteriors)  # all the classes move at once
    for row in range(len(labels)):
        gradients[nodes[row], np.uint32(labels[row])] += 1
    for label in range(len(posteriors)):
        probabilities, gradient = posteriors[label], gradients[:, label]
        curvature, node_steps = np.zeros(len(steps)), np.zeros(len(steps))
        for row in range(len(labels)):
            gradient[nodes[row]] -= probabilities[row]
            curvature[nodes[row]] += probabilities[row] * (1 - probabilities[row])
        for node in range(len(steps) - 1, 1, -1):
            gradient[node // 2] += gradient[node]
            curvature[node // 2] += curvature[node]
            newton_step = gradient[node] / (curvature[node] + L2_PENALTY)
            node_steps[node] = learning_rate * min(max(newton_step, -_MAX_STEP), _MAX_STEP)
        factors = np.zeros(len(steps), np.float32)
        for node in range(1, len(steps)):
            has_rows = curvature[node] > 0  # an entry without rows keeps its parent's score
            node_steps[node] = node_steps[node] if has_rows else node_steps[node // 2]
            steps[node, label], factors[node] = (
                node_steps[node] - node_steps[node // 2],
                np.exp(node_steps[node]),
            )
        for row in range(len(nodes)):
            probabilities[row] = probabilities[row] * factors[nodes[row]] + np.float32(1e-15)
            totals[row] += probabilities[row]
    for label in range(len(posteriors)):
        for row in range(len(nodes)):
            posteriors[label, row] /= totals[row]
