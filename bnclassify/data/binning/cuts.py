"""Cut points for a numeric column. A cut is an index into the sorted values."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from bnclassify.utils import limits
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine

_MIN_MDL_BINS, _FALLBACK_BINS = 3, 4
_INTEGER_PROBE_ROWS = 2048


@dataclass(frozen=True)
class SortedColumn:
    """The finite values of a column in ascending order, each with its class and weight."""

    values: Floats
    labels: Ints
    weights: Floats
    n_classes: int

    @classmethod
    def from_values(
        cls, values: Array, labels: Ints, weights: Floats | None, class_count: int
    ) -> SortedColumn:
        """Sort `values`, dropping NaN. An infinity becomes a value well beyond the finite ones."""
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            is_observed, bound = (
                ~np.isnan(values),
                3 * np.abs(values).max(initial=0.0, where=finite) or 1.0,
            )
            values, labels = values[is_observed].clip(-bound, bound), labels[is_observed]
            weights = None if weights is None else weights[is_observed]
        if len(values) > _INTEGER_PROBE_ROWS and (values[:_INTEGER_PROBE_ROWS] % 1 == 0).all():
            minimum, maximum = values.min().item(), values.max().item()
            # Counting sort is about ten times faster on integers in a short range.
            if (maximum - minimum) * class_count < len(values):
                totals = np.zeros((int(maximum - minimum) + 1, class_count))
                row_weights = np.empty(0) if weights is None else weights
                if _count_integer_values(values, labels, row_weights, minimum, totals):
                    nonzero = offsets, nonzero_labels = totals.nonzero()
                    return cls(
                        np.add(offsets, minimum, dtype=float),
                        nonzero_labels.astype(np.int16),
                        totals[nonzero],
                        class_count,
                    )
        order = np.argsort(values)
        weights = np.ones(len(order)) if weights is None else weights[order]
        return cls(
            values[order].astype(float, copy=False),
            labels[order].astype(np.int16),
            weights,
            class_count,
        )

    @cached_property
    def boundaries(self) -> Ints:
        """The indices at which the value increases, which are the candidate cuts."""
        return np.flatnonzero(self.values[1:] != self.values[:-1]) + 1

    def compute_edges(self, cuts: list[int] | Ints) -> Floats:
        """Return the bin edges midway between the values on each side of `cuts`."""
        indices = np.array(sorted(set(cuts)), np.int64)
        return compute_midpoints(self.values[indices - 1], self.values[indices])


type CutFinder = Callable[[SortedColumn], list[int]]
"""Returns the boundaries at which to cut a column."""


def compute_midpoints(below: Floats, above: Floats) -> Floats:
    """Return the midpoints of `below` and `above`, rounded so that labels show them exactly."""
    return np.array(
        list(map(_round_midpoint, below.tolist(), above.tolist(), strict=True)), np.float64
    )


def _round_midpoint(below: float, above: float) -> float:
    midpoint, tolerance = below / 2 + above / 2, 1e-3 * (above / 2 - below / 2)
    if not below < midpoint < math.inf:
        return above
    exponent = math.floor(math.log10(abs(midpoint))) if midpoint else 0
    # Try 10 digits to remove floating-point error alone, then the fewest within the tolerance.
    for digits in (10, 6, 7, 8, 9, 11, 12, 13, 14, 15):
        shift = digits - 1 - exponent
        scale = 10.0 ** min(abs(shift), 300)
        rounded = round(midpoint * scale) / scale if shift > 0 else round(midpoint / scale) * scale
        if abs(rounded - midpoint) <= (
            min(tolerance, 1e-14 * abs(midpoint)) if digits == 10 else tolerance
        ):
            return rounded
    return midpoint


def find_quantile_cuts(
    column: SortedColumn, bin_count: int, start: int = 0, stop: int | None = None
) -> Ints:
    """Return the distinct boundaries nearest to the `bin_count`-quantiles of a row range."""
    stop = len(column.values) if stop is None else stop
    boundaries = column.boundaries[slice(*np.searchsorted(column.boundaries, [start + 1, stop]))]
    if not len(boundaries):
        return boundaries
    cumulative_weights = np.cumsum(column.weights[start:stop])
    boundary_quantiles = cumulative_weights[boundaries - start - 1] / cumulative_weights[-1]
    return select_nearest_boundaries(
        boundaries, boundary_quantiles, np.arange(1, bin_count) / bin_count
    )


def select_nearest_boundaries(
    boundaries: Ints, boundary_quantiles: Floats, quantiles: Floats
) -> Ints:
    """Return the distinct `boundaries` nearest to `quantiles`. A tie goes to the lower one."""
    midpoints = (boundary_quantiles[1:] + boundary_quantiles[:-1]) / 2
    return np.unique(boundaries[np.searchsorted(midpoints, quantiles - 1e-9)])


def find_balanced_cuts(
    column: SortedColumn, bin_count: int, start: int = 0, stop: int | None = None
) -> list[int]:
    """Return the cuts of `bin_count` quantile bins, or of one bin for each distinct value.

    If ties would merge bins, the heaviest value gets one, and the other values share the rest.
    """
    stop = len(column.values) if stop is None else stop
    boundaries = column.boundaries[slice(*np.searchsorted(column.boundaries, [start + 1, stop]))]
    if len(boundaries) < bin_count:
        return list(boundaries.tolist())
    if len(cuts := find_quantile_cuts(column, bin_count, start, stop)) == bin_count - 1:
        return list(cuts.tolist())
    bounds = np.concatenate(([start], boundaries, [stop]))
    totals = np.add.reduceat(column.weights[:stop], bounds[:-1])
    heaviest = int((totals / totals.sum()).round(9).argmax())
    below, above = totals[:heaviest], totals[heaviest + 1 :]
    # Each side that has values gets at least one bin, and no more bins than it has values.
    min_count = max(int(len(below) > 0), bin_count - 1 - len(above))
    max_count = min(len(below), bin_count - 1 - (len(above) > 0))
    fraction = below.sum() / (below.sum() + above.sum())
    below_count = min(max(int((bin_count - 1) * fraction + 0.5 - 1e-9), min_count), max_count)
    first, last = bounds[heaviest : heaviest + 2].tolist()
    lower = [*find_balanced_cuts(column, below_count, start, first), first] if len(below) else []
    above_count = bin_count - 1 - below_count
    return lower + (
        [last, *find_balanced_cuts(column, above_count, last, stop)] if len(above) else []
    )


def find_mdl_cuts(column: SortedColumn) -> list[int]:
    """Return the recursive entropy cuts that pass the minimum description length criterion.

    References
    ----------
    Fayyad and Irani (1993), Multi-interval discretization of continuous-valued attributes for
    classification learning.
    """
    cuts: list[int] = []
    # With unit weights all counts are integers, so x log x comes from a faster lookup table.
    integers = np.arange(len(column.values) + 1.0 if (column.weights == 1).all() else 0.0)
    xlogx_table = integers * np.log(integers.clip(1))
    pending = deque([(0, len(column.values))])
    while pending and len(cuts) + 1 < limits.BINS:
        start, stop = pending.popleft()
        class_counts = np.zeros((4, column.n_classes))
        span = slice(start, stop)
        cut = _find_best_cut(
            column.values[span],
            column.labels[span],
            column.weights[span],
            xlogx_table,
            class_counts,
        )
        if cut and _passes_mdl_criterion(class_counts[2], class_counts[3] - class_counts[2]):
            cuts.append(start + cut)
            pending += [(start, start + cut), (start + cut, stop)]
    return cuts


def find_automatic_cuts(column: SortedColumn) -> list[int]:
    """Return the MDL cuts, or quartiles if none; a single cut is extended to four bins."""
    cuts = find_mdl_cuts(column)
    if not cuts:
        cuts = find_quantile_cuts(column, _FALLBACK_BINS).tolist()
    elif len(cuts) + 1 >= _MIN_MDL_BINS:
        return cuts
    for _ in range(_FALLBACK_BINS - 1 - len(cuts)):
        bins = list(pairwise([0, *sorted(cuts), len(column.values)]))
        bins.sort(key=lambda ends: -column.weights[slice(*ends)].sum())
        cuts += next(
            (half for ends in bins if (half := find_quantile_cuts(column, 2, *ends).tolist())), []
        )
    return cuts


def _passes_mdl_criterion(left: Floats, right: Floats) -> bool:
    class_counts = [np.maximum(counts, 0).tolist() for counts in (left + right, left, right)]
    total = sum(class_counts[0])
    if total <= 1:
        return False
    entropies = [
        _compute_xlogx(sum(side)) - sum(map(_compute_xlogx, side)) for side in class_counts
    ]
    present_counts = [sum(count > 1e-12 * total for count in side) for side in class_counts]
    weighted_entropies = [
        n * c / max(sum(side), 1e-300)
        for n, c, side in zip(present_counts, entropies, class_counts, strict=True)
    ]
    description_length = math.log(total - 1) + math.log(max(3 ** present_counts[0] - 2, 1))
    gain = entropies[0] - entropies[1] - entropies[2]
    return gain > max(
        description_length - weighted_entropies[0] + weighted_entropies[1] + weighted_entropies[2],
        1e-9,
    )


def _compute_xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@compile_inline_kernel
def _count_integer_values(
    values: Array, labels: Ints, weights: Floats, minimum: float, totals: Floats
) -> bool:
    """Add each value's and class's weight to `totals`; return False at a non-integer value."""
    for row in range(len(values)):
        offset = int(values[row] - minimum)
        if minimum + offset != values[row]:
            return False
        totals[np.uint32(offset), np.uint32(labels[row])] += weights[row] if len(weights) else 1.0
    return True


@compile_inline_kernel
def _find_best_cut(
    values: Floats, labels: Ints, weights: Floats, xlogx_table: Floats, class_counts: Floats
) -> int:
    """Return the first boundary of minimum class entropy, or 0 if there is none.

    The four rows of `class_counts` are zero on entry. They receive the class weights left of the
    scan, left of the last boundary scored, left of the best boundary, and in total.
    """
    row_count, class_count = len(values), class_counts.shape[1]
    total = 0.0
    for row in range(row_count):
        class_counts[3, labels[row]] += weights[row]
        total += weights[row]
    best_cut, min_entropy = 0, np.inf
    left_weight = class_terms = 0.0
    for row in range(1, row_count):
        class_counts[0, labels[row - 1]] += weights[row - 1]
        left_weight += weights[row - 1]
        if values[row] == values[row - 1]:
            continue
        # The best cut never lies inside a run of one class.
        is_untied = (row < 2 or values[row - 2] != values[row - 1]) and (
            row + 1 == row_count or values[row + 1] != values[row]
        )
        if is_untied and labels[row] == labels[row - 1]:
            continue
        for label in range(class_count):
            if class_counts[0, label] != class_counts[1, label]:
                class_terms += _sum_xlogx(
                    class_counts[0, label], class_counts[3, label], xlogx_table
                )
                class_terms -= _sum_xlogx(
                    class_counts[1, label], class_counts[3, label], xlogx_table
                )
                class_counts[1, label] = class_counts[0, label]
        entropy = _sum_xlogx(left_weight, total, xlogx_table) - class_terms
        if entropy < min_entropy - 1e-11 * total:
            best_cut, min_entropy = row, entropy
            for label in range(class_count):
                class_counts[2, label] = class_counts[0, label]
    return best_cut


@compile_subroutine
def _sum_xlogx(part: float, total: float, xlogx_table: Floats) -> float:
    """Return the sum of x log x at `part` and at ``total - part``."""
    rest = total - part
    if len(xlogx_table):
        return float(xlogx_table[np.uint64(part)] + xlogx_table[np.uint64(rest)])
    return (part * math.log(part) if part > 0 else 0.0) + (
        rest * math.log(rest) if rest > 0 else 0.0
    )
