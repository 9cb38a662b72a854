"""The protocol for class scores, its evaluation in chunks, and conversions of the scores."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.utils.arrays import Array, Floats, Ints, log_sum_exp
from bnclassify.utils.errors import ImpossibleRowWarning, format_values, warn
from bnclassify.utils.runtime import map_parallel, split_range

_CHUNK_COST = 2e7
_CHUNK_ROWS = 16_384


class RowCostEstimator(Protocol):
    """An object that estimates its processing time per row."""

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated nanoseconds per row of `rows`."""


class JointScorer(RowCostEstimator, Protocol):
    """An object that scores the classes of rows: a fitted model, or one draw of its parameters."""

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed values), of shape (n_classes, n_rows)."""


def split_into_chunks(scorer: RowCostEstimator, rows: EncodedRows) -> list[slice]:
    """Return slices of `rows` of bounded time and memory, independent of the number of threads."""
    return split_range(
        len(rows), int(min(max(_CHUNK_COST / scorer.estimate_cost(rows), 16), _CHUNK_ROWS))
    )


def map_row_chunks(
    scorer: RowCostEstimator,
    rows: EncodedRows,
    compute_chunk: Callable[[EncodedRows, slice], Array],
) -> Array:
    """Apply `compute_chunk` to chunks of `rows` in parallel, and concatenate the results."""
    if len(rows) < 2:
        return compute_chunk(rows.slice_rows(slice(None)), slice(0, len(rows)))
    parts, cost = split_into_chunks(scorer, rows), scorer.estimate_cost(rows) * len(rows)
    results = map_parallel(
        lambda part: compute_chunk(rows.slice_rows(part), part), parts, cost, "Predicting"
    )
    out = np.empty(0)
    for index, result in enumerate(results):
        if not index:
            out = np.empty((len(rows), *result.shape[1:]), result.dtype)
        out[parts[index]] = result
    return out


def predict_log_joint(scorer: JointScorer, rows: EncodedRows) -> Floats:
    """Return log P(class, observed cells), of shape (n_rows, n_classes)."""
    return map_row_chunks(scorer, rows, lambda chunk, _: scorer.compute_log_joint(chunk).T)


def map_class_scores(
    scorer: JointScorer, schema: Schema, rows: EncodedRows, transform: Callable[[Floats], Array]
) -> Array:
    """Apply `transform` to max-shifted class scores. A zero-probability row gets the prior."""
    impossible: list[int] = []

    def compute_chunk(chunk: EncodedRows, part: slice) -> Array:
        scores, impossible_rows = compute_shifted_scores(scorer, schema, chunk)
        impossible.extend((part.start + impossible_rows).tolist())
        return transform(scores)

    result = map_row_chunks(scorer, rows, compute_chunk)
    if impossible:
        warn_zero_probability(f"The rows at positions {format_values(sorted(impossible), 5)} have")
    return result


def compute_shifted_scores(
    scorer: JointScorer, schema: Schema, rows: EncodedRows
) -> tuple[Floats, Array]:
    """Return class scores shifted to a maximum of 0, and the zero-probability rows.

    Those rows get the scores of the prior.
    """
    scores = scorer.compute_log_joint(rows)
    (impossible_rows,) = ((maxima := scores.max(axis=0)) == -np.inf).nonzero()
    if len(impossible_rows):
        scores[:, impossible_rows] = scorer.compute_log_joint(schema.create_missing_rows(1))
        maxima = scores.max(axis=0)
    scores -= maxima
    return scores, impossible_rows


def warn_zero_probability(subject: str) -> None:
    """Warn that the prior replaces the posterior. `subject` starts the message."""
    warn(
        f"{subject} probability zero under every class, so the prior is given instead. "
        "Smoothed parameters, such as the default, rule nothing out.",
        ImpossibleRowWarning,
    )


def scores_to_probabilities(scores: Floats) -> Floats:
    """Return posteriors of shape (n_rows, n_classes), overwriting the max-shifted `scores`."""
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores.T


def normalize_log_weights(logs: Floats) -> Floats:
    """Return the softmax of `logs` along the first axis, or zeros where all are -inf."""
    return np.exp(logs - np.maximum(log_sum_exp(logs, axis=0), -np.finfo(float).max))


def scores_to_log_probabilities(scores: Floats) -> Floats:
    """Return log posteriors of shape (n_rows, n_classes) from scores."""
    return (scores - log_sum_exp(scores, axis=0)).T


def get_argmax_classes(scores: Floats) -> Array:
    """Return for each row the first class with the maximum of the max-shifted `scores`."""
    if scores.shape[1] < 256:
        return np.asarray(scores.argmax(axis=0))
    # On many rows this beats argmax, which is slow across a short first axis.
    best = np.zeros(scores.shape[1], np.int16)
    is_before_maximum = np.ones(scores.shape[1], bool)
    for class_scores in scores[:-1]:
        is_before_maximum &= class_scores < 0
        best += is_before_maximum
    return best


def scores_to_log_odds(joints: Floats, labels: Ints) -> Floats:
    """Return the log odds of each label, from class scores of shape (n_classes, n_rows)."""
    other_scores, label_indices = np.array(joints, order="C"), (labels, np.arange(joints.shape[1]))
    other_scores[label_indices] = -np.inf
    return np.asarray(joints[label_indices] - log_sum_exp(other_scores, axis=0))
