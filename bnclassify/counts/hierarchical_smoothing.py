"""Hierarchical smoothing: each table is shrunk toward the one with a parent fewer."""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnclassify.core.families import TableLayout
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.sources import CountSource
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import (
    compile_fastmath_subroutine,
    compile_inline_kernel,
    compile_subroutine,
    run_parallel_ranges,
)

# The bounds of the strength, and the median of its weak log-normal prior.
_MIN_STRENGTH, _PRIOR_STRENGTH, _MAX_STRENGTH = 0.25, 4.0, 1e5
_PRIOR_PRECISION = 0.25
_BISECTION_STEPS = 9


# Backing off to a table without the class stops noise in a dependence from favouring a class.
_CLASSLESS_WEIGHT = 0.8


class SmoothedTables(NamedTuple):
    """Flat smoothed tables: those of the requested families, then of their backoff families.

    Attributes
    ----------
    counts, prior : ndarray
        Each cell's count and pseudo-count.
    mean : ndarray
        Its probability.
    held_out : ndarray
        Its probability with one of its own rows left out.
    """

    counts: Floats
    prior: Floats
    mean: Floats
    held_out: Floats


def smooth_tables(
    counts: CountSource,
    backoff: BackoffHierarchy,
    alpha: float | None = None,
    *,
    hold_out_shared: bool = False,
) -> SmoothedTables:
    """Return ``(n + m * coarser) / (N + m)`` for each cell.

    Each table has its own strength m, the one with the best leave-one-out likelihood. The coarser
    estimate lacks the last parent. Where that is a feature and the class is a parent too, most of
    it lacks the class instead. With `alpha`, every cell gets that pseudo-count.

    A row also affects the other classes, through the tables without the class. With
    `hold_out_shared`, the mean leaves out such a row: one with the same features and another class.
    """
    families = backoff.families
    tables = counts.count(families)
    out = SmoothedTables(tables, *(np.empty(len(tables)) for _ in range(3)))
    arguments = (
        families.layout,
        families.parent_counts,
        backoff.backoff_indices,
        float(alpha or 0),
        hold_out_shared,
        out,
    )

    def smooth_span(first: int, start: int, stop: int) -> None:
        _smooth_level(*arguments, first + start, first + stop)

    for end, first in pairwise(reversed(backoff.level_offsets)):
        run_parallel_ranges(
            partial(smooth_span, first), 20 * families.cell_counts[first:end], "Smoothing"
        )
    return out


@compile_inline_kernel
def _smooth_level(
    layout: TableLayout,
    parent_counts: Ints,
    backoff_indices: Ints,
    alpha: float,
    hold_out_shared: bool,
    out: SmoothedTables,
    start: int,
    stop: int,
) -> None:
    """Smooth families `start` to `stop` of one level. `out` already holds the coarser levels."""
    members, _, offsets, sizes = layout
    tables, prior, mean, held_out = out
    for family in range(start, stop):
        size, begin, end = sizes[members[family, 0]], offsets[family], offsets[family + 1]
        coarser, classless = backoff_indices[0, family], backoff_indices[1, family]
        is_shared = hold_out_shared and not (
            parent_counts[family] and members[family, 1] == len(sizes) - 1
        )
        backs_off = coarser >= 0 and alpha == 0
        counts, totals = tables[begin:end], mean[begin:end]
        targets, held_out_targets = prior[begin:end], held_out[begin:end]
        # For now the outputs hold each cell's two targets, and the total of its row.
        source, parent_state, n_parent_states = (
            offsets[coarser],
            0,
            sizes[members[family, parent_counts[family]]],
        )
        for first in range(0, end - begin, size):
            total = 0.0
            for state in range(size):
                total += counts[np.uint64(first + state)]
            for state in range(size):
                target_cell, source_cell = np.uint64(first + state), np.uint64(source + state)
                targets[target_cell] = mean[source_cell] if backs_off else 1 / size
                held_out_targets[target_cell] = held_out[source_cell] if backs_off else 1 / size
                totals[target_cell] = total
            source, parent_state = (
                (source, parent_state + 1)
                if parent_state + 1 < n_parent_states
                else (source + size, 0)
            )
        if classless >= 0:
            source, length = offsets[classless], offsets[classless + 1] - offsets[classless]
            for first in range(0, end - begin, length):
                for step in range(length):
                    target_cell, source_cell = np.uint64(first + step), np.uint64(source + step)
                    targets[target_cell] += _CLASSLESS_WEIGHT * (
                        mean[source_cell] - targets[target_cell]
                    )
                    held_out_targets[target_cell] += _CLASSLESS_WEIGHT * (
                        held_out[source_cell] - held_out_targets[target_cell]
                    )
        strength = alpha * size if alpha else 1.0
        low, high = math.log(_MIN_STRENGTH), math.log(_MAX_STRENGTH)
        for _ in range(_BISECTION_STEPS if backs_off else 0):
            middle = (low + high) / 2
            strength = math.exp(middle)
            if (
                _compute_slope(counts, totals, held_out_targets, strength)
                + _PRIOR_PRECISION * (math.log(_PRIOR_STRENGTH) - middle)
                > 0
            ):
                low = middle
            else:
                high = middle
        for cell in range(len(counts)):
            count, total = counts[cell], totals[cell] + strength
            row_weight, pseudo_count = _get_row_weight(count), targets[cell] * strength
            held_out_mean = (count - row_weight + strength * held_out_targets[cell]) / (
                total - row_weight
            )
            targets[cell], held_out_targets[cell] = pseudo_count, held_out_mean
            totals[cell] = held_out_mean if is_shared else (count + pseudo_count) / total


@compile_fastmath_subroutine
def _compute_slope(counts: Floats, totals: Floats, targets: Floats, strength: float) -> float:
    """Return the derivative of the leave-one-out log-likelihood with respect to log(`strength`)."""
    slope = 0.0
    for cell in range(len(counts)):
        count = counts[cell]
        row_weight, pseudo_count = _get_row_weight(count), strength * targets[cell]
        numerator, denominator = (
            count - row_weight + pseudo_count,
            totals[cell] - row_weight + strength,
        )
        slope += (
            count
            * (pseudo_count * denominator - strength * numerator)
            / (numerator * denominator if count > 0 else 1.0)
        )
    return slope


@compile_subroutine
def _get_row_weight(count: float) -> float:
    """Return the weight to leave out of a cell. A count well under 2 is one weighted row."""
    return min(count, max(1.0, 3.0 - count))
