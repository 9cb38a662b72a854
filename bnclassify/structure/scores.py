"""Local scores of families, and the relevance of features to the class."""

import math

import numpy as np

from bnclassify.core.families import Families, TableLayout
from bnclassify.core.graphs import Parents
from bnclassify.counts.feature_sets import build_feature_sets
from bnclassify.counts.sources import CountSource
from bnclassify.data.text_parsing import has_few_rows_per_state
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine, run_parallel_ranges

BDEU_SAMPLE_SIZE = 1.0
_XLOGX = np.arange(4096.0) * np.log(np.arange(4096.0).clip(1))


def compute_gains(
    counts: CountSource,
    families: Families,
    criterion: str = "loglik",
    given_count: int = 0,
    row_count: float = 0,
) -> Floats:
    """Return each family's `criterion` score minus its score with only `given_count` parents.

    Both are scored on the rows where the whole family is observed, so a parent with missing values
    has no advantage. For "loglik" the gain is the number of rows times the (conditional) mutual
    information. The gain is -inf for a table over the size limit, and for a discrete variable with
    a continuous parent. If `row_count` is 0, the labelled rows are counted.
    """
    result = np.full(len(families), -np.inf)
    continuous_counts, is_discrete = counts.continuous_statistics, np.ones(len(families), bool)
    if continuous_counts:
        is_discrete = ~families.contains_any(continuous_counts.continuous)
        nodes = np.flatnonzero(continuous_counts.continuous[families.members[:, 0]])
        row_count = row_count or count_labelled_rows(counts)
        result[nodes] = continuous_counts.compute_gains(
            families.take(nodes), criterion, given_count, row_count
        )
    for batch_indices in families.iterate_batches(
        np.where(is_discrete, families.cell_counts, np.inf)
    ):
        batch = families if len(batch_indices) == len(families) else families.take(batch_indices)
        result[batch_indices] = compute_table_gains(
            batch, counts.count(batch), criterion, given_count
        )
    if criterion in ("aic", "bic", "qnml"):
        base = Families(families.members[:, : given_count + 1], families.sizes)
        row_count = max(row_count or count_labelled_rows(counts), 1)
        result -= is_discrete * (
            _compute_penalties(families, criterion, row_count)
            - _compute_penalties(base, criterion, row_count)
        )
    return result


def _compute_penalties(families: Families, criterion: str, row_count: float) -> Floats:
    """Return the complexity penalty of each family under "aic", "bic" or "qnml"."""
    if criterion != "qnml":
        return families.n_parameters * (1.0 if criterion == "aic" else math.log(row_count) / 2)
    # The regret of the family as one variable, less that of the parents (Silander and others,
    # 2018), each by the approximation of Szpankowski and Weinberger (2012).
    ratio = (
        np.array([families.cell_counts, families.cell_counts / families.shapes[:, 0]]) / row_count
    )
    excess = 2 / ratio / (1 + np.sqrt(1 + 4 / ratio))
    regrets = row_count * (ratio * np.log1p(excess) + np.log1p(1 / excess) - 1 / (1 + excess))
    regrets -= np.log(1 + excess + 2 / ratio) / 2
    return np.asarray(regrets[0] - regrets[1])


def compute_table_gains(
    families: Families, tables: Floats, criterion: str, given_count: int
) -> Floats:
    """Return `compute_gains` for the flat counts `tables`, without the complexity penalty."""
    given_count, out = min(given_count, families.members.shape[1] - 1), np.empty(len(families))
    prior = BDEU_SAMPLE_SIZE * (criterion == "bdeu"), float(criterion == "k2")

    def score_span(start: int, stop: int) -> None:
        pooled = np.empty(max(families.sizes.tolist()))
        _score_tables(families.layout, tables, given_count, prior, _XLOGX, start, stop, pooled, out)

    run_parallel_ranges(score_span, 4 * families.cell_counts)
    return out


def count_labelled_rows(counts: CountSource) -> float:
    """Return the number of labelled rows."""
    return float(counts.count(Families.from_members([[len(counts.sizes) - 1]], counts.sizes)).sum())


def compute_max_table_cells(counts: CountSource, cells_per_row: float) -> float:
    """Return the maximum number of cells in a searched table, given `cells_per_row`."""
    cell_budget = limits.MODEL_CELLS // (4 * len(counts.sizes))
    return min(cell_budget, 1024 + cells_per_row * count_labelled_rows(counts))


def compute_relevance(counts: CountSource) -> tuple[Floats, Flags]:
    """Return each feature's mutual information with the class, and whether it may be a parent.

    Constants and identifiers may not be parents, and get an information of 0.
    """
    families = build_feature_sets(counts.sizes, 1)
    tables = counts.count(families)
    sizes, observed = counts.sizes[:-1], families.sum_tables(tables)
    usable = (sizes > 1) & (observed > 0) & ~has_few_rows_per_state(sizes, observed)
    information = compute_table_gains(families, tables, "loglik", 0)
    if continuous_counts := counts.continuous_statistics:
        nodes = continuous_counts.continuous[:-1]
        information[nodes], usable[nodes] = continuous_counts.compute_relevance(
            families.take(nodes)
        )
    return round_scores(information * usable / observed.max(initial=1e-300)), usable


def compute_pair_gains(counts: CountSource, criterion: str = "loglik") -> Floats:
    """Return the matrix of gains per row of an arc between two features, given the class.

    A pair whose table is over the size limit gets -inf.
    """
    pairs = build_feature_sets(counts.sizes, 2)
    if counts.continuous_statistics:  # a continuous variable must be the child
        is_swapped = counts.continuous_statistics.continuous[pairs.members[:, 2], None]
        pairs = Families(np.where(is_swapped, pairs.members[:, ::-1], pairs.members), pairs.sizes)
    first, second = pairs.members[:, 0], pairs.members[:, 2]
    matrix = np.full((len(counts.sizes) - 1,) * 2, -np.inf)
    weights = round_scores(
        compute_gains(counts, pairs, criterion, given_count=1) / count_labelled_rows(counts)
    )
    matrix[first, second] = matrix[second, first] = weights
    return matrix


def sort_parents_by_information(counts: CountSource, parents: Parents) -> Parents:
    """Sort each variable's `parents`: the class, then by descending information with the child."""
    target = len(parents) - 1
    pairs = [(child, p) for child, group in enumerate(parents) if len(group) > 1 for p in group]
    values = compute_gains(
        counts, Families.from_members(pairs, counts.sizes)
    ) / count_labelled_rows(counts)
    strength = dict(zip(pairs, round_scores(values).tolist(), strict=True))
    return [
        sorted(group, key=lambda parent: (parent != target, -strength.get((child, parent), 0)))
        for child, group in enumerate(parents)
    ]


def round_scores(values: Floats) -> Floats:
    """Round `values` to 10 decimals, so that summation error does not break ties."""
    return values.round(10)


@compile_inline_kernel
def _score_tables(
    layout: TableLayout, tables: Floats, given_count: int, prior: tuple[float, float],
    xlogx: Floats,
    start: int, stop: int, pooled: Floats, out: Floats,
) -> None:  # fmt: skip
    """Write to `out` each table's score minus its score with only `given_count` parents.

    `prior` is a pseudo-count per table (BDeu) and one per cell (K2). If both are zero, the score
    is the maximised log-likelihood. `pooled` is a buffer for one row of the marginal table.
    """
    members, strides, offsets, sizes = layout
    for family in range(start, stop):
        size, begin, end = sizes[members[family, 0]], offsets[family], offsets[family + 1]
        length, gain = strides[family, given_count] if given_count else end - begin, 0.0
        alpha = prior[0] / (end - begin) + prior[1]
        pooled_alpha = prior[0] / (end - begin) * (length / size) + prior[1]
        for group in range(begin, end, length):
            group_total = 0.0
            for first in range(group, group + length, size):
                total = cell_terms = 0.0
                for state in range(size):
                    count = tables[np.uint64(first + state)]
                    total, cell_terms = (
                        total + count,
                        cell_terms + _score_count(count, alpha, xlogx),
                    )
                    pooled[state] = count + (pooled[state] if first > group else 0.0)
                gain += cell_terms - _score_count(total, size * alpha, xlogx)
                group_total += total
            gain += _score_count(group_total, size * pooled_alpha, xlogx)
            for state in range(size):
                gain -= _score_count(pooled[state], pooled_alpha, xlogx)
        out[family] = gain


@compile_subroutine
def _score_count(count: float, alpha: float, xlogx: Floats) -> float:
    """Return ``lgamma(count + alpha) - lgamma(alpha)``, or ``count * log(count)`` if `alpha` is 0.

    `xlogx` is a lookup table of the latter for small integers.
    """
    if alpha:
        return math.lgamma(count + alpha) - math.lgamma(alpha) if count else 0.0
    index = np.int32(count if count < len(xlogx) else 0.0)
    return float(xlogx[np.uint32(index)] if index == count else count * math.log(count))
