"""The leave-one-out loss of many structures, by subtracting each row from its own counts."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from bnclassify.core.families import (
    Families,
    TableLayout,
    factorize_keys,
    hash_members,
    locate_cells,
)
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.feature_sets import build_feature_sets
from bnclassify.counts.hierarchical_smoothing import smooth_tables
from bnclassify.counts.training_data import TrainingData
from bnclassify.structure.scores import compute_relevance
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, Ints, compute_offsets, log_sum_exp
from bnclassify.utils.errors import LimitError
from bnclassify.utils.runtime import (
    compile_fastmath_subroutine,
    compile_inline_kernel,
    compile_subroutine,
    map_parallel,
    run_parallel_ranges,
)
from bnclassify.utils.vector_math import exp

_CELL_COST = 30.0  # rough nanoseconds to count and smooth one cell
_BLOCK_ROWS = 256

type ParallelStrategy = Literal["auto", "by_batch", "by_change"]


class StructureChanges(NamedTuple):
    """Changes to a structure, each a contiguous range of terms that add or remove a family.

    Attributes
    ----------
    families : Families
        The family of each term: a child, the class, and then any other parents.
    signs : ndarray
        Whether each term adds its family (1) or removes it (-1). Removals come first in a
        change, and consecutive changes with the same removals compute them once.
    starts : ndarray
        The offset of each change's terms, followed by the number of terms.
    """

    families: Families
    signs: Ints
    starts: Ints

    @classmethod
    def from_additions(cls, families: Families, family_count: int) -> StructureChanges:
        """Return changes that each add the next `family_count` of `families`."""
        return cls(
            families, np.ones(len(families), int), np.arange(0, len(families) + 1, family_count)
        )

    @classmethod
    def from_naive_bayes(cls, sizes: Ints) -> StructureChanges:
        """Return the one change that adds every feature, with the class as its parent."""
        return cls.from_additions(build_feature_sets(sizes, 1), len(sizes) - 1)

    def slice_changes(self, start: int, stop: int) -> StructureChanges:
        """Return the changes with indices from `start` to `stop`, exclusive."""
        span = slice(self.starts[start], self.starts[stop])
        starts = self.starts[start : stop + 1] - span.start
        return StructureChanges(self.families.take(span), self.signs[span], starts)


class _ScoredRows(NamedTuple):
    codes: Ints
    weights: Floats
    scores: Floats


class _LossRequest(NamedTuple):
    layout: TableLayout
    backoff_families: Ints  # each family without its last parent
    log_tables: Floats  # [0] for a row of another class, [1] with the row held out; zero-padded
    term_families: Ints  # the family of each term
    signs: Floats
    starts: Ints
    bound: float
    per_term: bool
    commit: bool


def choose_parallel_strategy(
    strategy: ParallelStrategy, score_count: int, cell_count: int
) -> ParallelStrategy:
    """Resolve "auto": "by_change" if updating `score_count` row scores dominates counting cells."""
    if strategy != "auto":
        return strategy
    return "by_batch" if score_count < 16 * _CELL_COST * cell_count else "by_change"


class LeaveOneOut:
    """The leave-one-out class scores of each training row, under a structure that can change.

    The tables are smoothed as in the final fit. The loss is the Brier score, summed over the rows.
    A row with a missing parent backs off to the family without that parent.

    Parameters
    ----------
    data : TrainingData
        The data, with its rows.
    alpha : float or None
        The pseudo-count of each cell, or None for hierarchical smoothing.
    strategy : {"auto", "by_batch", "by_change"}
        Whether each thread counts and scores its own batches, or the threads divide the changes
        of one batch at a time. "auto" calls `choose_parallel_strategy`.
    batch_cells : int
        The approximate number of table cells in a batch of changes.
    """

    def __init__(
        self,
        data: TrainingData,
        alpha: float | None,
        strategy: ParallelStrategy = "auto",
        batch_cells: int = 2**18,
    ) -> None:
        assert data.rows is not None
        counts, rows = data.counts, data.rows
        self.counts, self._alpha = counts, alpha
        self._strategy, self._batch_cells = strategy, batch_cells
        if len(rows) * counts.sizes[-1] > limits.ROW_SCORES:
            raise LimitError(
                f"Leaving one out holds a score for each row and class, and the limit is "
                f"{limits.ROW_SCORES:,}. Fit a sample of the rows, or use TAN."
            )
        target = len(counts.sizes) - 1
        prior = smooth_tables(
            counts,
            BackoffHierarchy.from_families(Families.from_members([[target]], counts.sizes)),
            alpha,
        )
        totals, labels = prior.counts + prior.prior, rows.codes[-1]
        scores = np.repeat(np.log(totals)[:, None], len(labels), axis=1)
        scores[labels, np.arange(len(labels))] = np.log(totals - prior.counts.clip(max=1))[labels]
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        self._rows, self._total_weight = (
            _ScoredRows(rows.codes, weights * (labels >= 0), scores),
            weights.sum(),
        )
        # An identifier has no information about a new row, so its terms get a sign of zero.
        self.information, self.usable = compute_relevance(counts)
        self._is_complete = rows.codes[:-1].min() >= 0
        # Once glibc has freed a block this large, it reuses one batch's memory for the next.
        # Mapping new pages for each batch would double the time of a search.
        np.empty(14 * batch_cells)

    def apply_change(self, change: StructureChanges) -> float:
        """Commit one `change` to the row scores, and return the new loss."""
        return float(self._score_batch(change, np.inf, per_term=False, commit=True)[-1])

    def sort_rows_by_loss(self) -> None:
        """Sort the rows by descending log loss, so that a bad change exceeds its bound early."""
        codes, weights, scores = self._rows
        log_losses = log_sum_exp(scores, axis=0) - scores[codes[-1], np.arange(len(weights))]
        order = np.argsort(-log_losses)
        self._rows = _ScoredRows(codes.take(order, 1), weights[order], scores.take(order, 1))

    def compute_losses(
        self, changes: StructureChanges, bound: float = np.inf, *, per_term: bool = False
    ) -> Floats:
        """Return the loss after each of `changes` alone, or with `per_term` after each term.

        Row losses are non-negative, so a change is abandoned once its partial sum exceeds `bound`.
        Its loss is then inf.
        """
        cells = compute_offsets(
            (changes.families.cell_counts * (changes.signs > 0)).astype(np.int64)
        )
        cell_count, score_count = max(1, cells[-1]), self._rows.scores.size * len(changes.signs)
        by_batch = choose_parallel_strategy(self._strategy, score_count, cell_count) == "by_batch"
        n_batches = -(-cell_count // self._batch_cells)
        if by_batch and cell_count > self._batch_cells // 4:
            n_batches += n_batches % 2  # balances the load on two threads
        batch_starts = np.unique(
            cells[changes.starts[:-1]] * n_batches // cell_count, return_index=True
        )[1]
        batches = list(pairwise([*batch_starts.tolist(), len(changes.starts) - 1]))

        def score_batch(batch: tuple[int, int]) -> Floats:
            return self._score_batch(
                changes.slice_changes(*batch), bound, per_term=per_term, commit=False
            )

        cost = _CELL_COST * cell_count * by_batch
        losses = np.concatenate([*map_parallel(score_batch, batches, cost, "Leaving one out")])
        losses = losses if per_term else losses[changes.starts[1:] - 1]
        # Rounding lets equal structures tie.
        return np.where(
            losses > bound, np.inf, (losses / self._total_weight).round(11) * self._total_weight
        )

    def _score_batch(
        self, changes: StructureChanges, bound: float, *, per_term: bool, commit: bool
    ) -> Floats:
        (families, signs, starts), rows = changes, self._rows
        term_families, first = factorize_keys(
            hash_members(families.members, len(families.sizes), ordered=True)
        )
        backoff = BackoffHierarchy.from_families(
            families.take(first), drop_class=self._alpha is None
        )
        smoothed = smooth_tables(self.counts, backoff, self._alpha, hold_out_shared=True)
        # Coarser tables are read only where a parent is missing.
        n_cells = backoff.families.offsets[len(first) if self._is_complete else -1]
        log_tables = np.zeros((2, n_cells + 1))
        np.log(smoothed.mean[:n_cells], out=log_tables[0, :-1])
        np.log(smoothed.held_out[:n_cells], out=log_tables[1, :-1])
        terms = term_families, 1.0 * signs * self.usable[families.members[:, 0]], starts
        request = _LossRequest(
            backoff.families.layout,
            backoff.backoff_indices[0],
            log_tables,
            *terms,
            bound,
            per_term,
            commit,
        )
        out = np.zeros(len(signs))

        def score_span(start: int, stop: int) -> None:
            index_buffer = (
                np.empty((3, _BLOCK_ROWS), np.int32),
                np.empty((2, len(rows.scores) + 4, _BLOCK_ROWS)),
            )
            _accumulate_losses(rows, request, start, stop, *index_buffer, out)

        costs = (np.diff(starts) * (1.0 if per_term else 0.4) + 0.4) * rows.scores.size
        run_parallel_ranges(score_span, costs, "Leaving one out")
        return out


@compile_inline_kernel
def _accumulate_losses(
    rows: _ScoredRows,
    request: _LossRequest,
    start: int,
    stop: int,
    index_buffer: Ints,
    score_buffer: Floats,
    out: Floats,
) -> None:
    codes, weights, scores = rows
    term_families, signs, starts = request.term_families, request.signs, request.starts
    for first_row in range(0, len(weights), _BLOCK_ROWS):
        labels = codes[len(codes) - 1][first_row : first_row + _BLOCK_ROWS]
        cached_start = cached_count = 0  # the removal terms already applied to score_buffer[0]
        for change in range(start, stop):
            begin, end = starts[change], starts[change + 1]
            if out[end - 1] > request.bound:
                continue
            removal_count, is_cached = 0, True
            while begin + removal_count + 1 < end and signs[begin + removal_count] < 0:
                is_cached &= (
                    term_families[begin + removal_count]
                    == term_families[cached_start + removal_count]
                )
                removal_count += 1
            skipped = removal_count if is_cached and removal_count == cached_count else 0
            cached_start, cached_count = begin, removal_count
            for term in range(begin + skipped, end):
                _locate_cells(
                    codes, first_row, len(labels), request, term_families[term], index_buffer
                )
                source, target = (
                    score_buffer[int(term > begin + removal_count)],
                    score_buffer[int(term >= begin + removal_count)],
                )
                for label in range(len(scores)):
                    class_scores = scores[label][first_row:] if term == begin else source[label]
                    _add_term(
                        class_scores,
                        signs[term],
                        request.log_tables,
                        label,
                        labels,
                        index_buffer,
                        target[label],
                    )
                if request.per_term or term + 1 == end:
                    out[term] += _compute_brier_loss(target, labels, weights[first_row:])
            for label in range(len(scores) if request.commit else 0):
                for row in range(len(labels)):
                    scores[label, first_row + row] = score_buffer[1, label, row]


@compile_subroutine
def _locate_cells(
    codes: Ints,
    first_row: int,
    row_count: int,
    request: _LossRequest,
    family: int,
    index_buffer: Ints,
) -> None:
    """Write to `index_buffer` each row's cell for class 0, and its stride between classes."""
    members, strides, offsets, _ = request.layout
    cells, steps, located = index_buffer[0], index_buffer[1], index_buffer[2][:row_count]
    zero_cell, child = (
        np.int32(request.log_tables.shape[1] - 1),
        codes[members[family, 0]][first_row:],
    )
    for row in range(row_count):
        cells[row], steps[row] = zero_cell, 0
    unresolved = np.int32(-1)
    while unresolved < 0:  # some row has the child, but a missing parent
        locate_cells(codes, first_row, members, strides, family, len(codes) - 1, located)
        offset, step, unresolved = (
            np.int32(offsets[family]),
            np.int32(strides[family, 1]),
            np.int32(0),
        )
        # Masks of all ones or all zeros replace branches, which would not be vectorised.
        for row in range(row_count):
            unassigned_mask = np.int32(np.int32(zero_cell - 1 - cells[row]) >> 31)
            assign_mask = np.int32(unassigned_mask & ~(located[row] >> 31))
            cells[row] += assign_mask & (offset + located[row] - zero_cell)
            steps[row] += assign_mask & step
            unresolved = np.int32(unresolved | (unassigned_mask & located[row] & ~child[row]))
        family = request.backoff_families[family]


@compile_subroutine
def _add_term(
    scores: Floats,
    sign: float,
    log_tables: Floats,
    label: int,
    labels: Ints,
    index_buffer: Ints,
    out: Floats,
) -> None:
    """Write `scores` plus a term's entries for class `label` to `out`; advance the cells."""
    cells, steps, indices, held_out_offset = (
        index_buffer[0],
        index_buffer[1],
        index_buffer[2],
        np.int32(log_tables.shape[1]),
    )
    for row in range(len(labels)):
        indices[row] = cells[row] + (held_out_offset if labels[row] == label else 0)
        cells[row] += steps[row]
    entries = log_tables.reshape(log_tables.size)
    for row in range(len(labels)):
        out[row] = scores[row] + sign * entries[np.uint32(indices[row])]


@compile_fastmath_subroutine
def _compute_brier_loss(score_buffer: Floats, labels: Ints, weights: Floats) -> float:
    """Return the weighted Brier loss of `score_buffer`, whose last 4 rows are scratch space."""
    row_count, n_classes = len(labels), len(score_buffer) - 4
    max_scores, total, squares, label_odds = (
        score_buffer[-1],
        score_buffer[-2],
        score_buffer[-3],
        score_buffer[-4],
    )
    for row in range(row_count):
        max_scores[row], total[row], squares[row], label_odds[row] = -np.inf, 0.0, 0.0, 0.0
    for label in range(n_classes):
        class_scores = score_buffer[label]
        for row in range(row_count):
            max_scores[row] = (
                class_scores[row] if class_scores[row] > max_scores[row] else max_scores[row]
            )
    for label in range(n_classes):
        class_scores = score_buffer[label]
        for row in range(row_count):
            odds = exp(class_scores[row] - max_scores[row])
            total[row] += odds
            squares[row] += odds * odds
            label_odds[row] += odds if labels[row] == label else 0.0
    loss = 0.0
    for row in range(row_count):
        inverse_total = 1 / total[row]
        loss += weights[row] * (
            1 + (squares[row] * inverse_total - 2 * label_odds[row]) * inverse_total
        )
    return loss
