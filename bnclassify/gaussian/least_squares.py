"""Regressions from moments: of the first column on the others, in each group."""

from typing import NamedTuple

import numpy as np

from bnclassify.gaussian.moment_groups import GroupMoments, sum_by_group
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import compile_kernel

VARIANCE_FLOOR = 1e-12
"""The minimum residual variance, as a fraction of the child's variance within groups."""

_COLLINEARITY_TOLERANCE = 1e-11  # unexplained fraction of a parent's variance


class RegressionResult(NamedTuple):
    """The slopes, residual sum of squares and rank of each regression."""

    slopes: Floats
    residual: Floats
    rank: Floats


def find_varying_columns(groups: GroupMoments) -> Flags:
    """Return whether each column of each group varies by more than rounding error."""
    rounding_error = groups.weight[:, None] * (1e-13 * groups.mean) ** 2
    return np.asarray(np.einsum("cii->ci", groups.scatter) > rounding_error)


def fit_regressions(scatter: Floats, used: Flags) -> RegressionResult:
    """Regress column 0 on the `used` columns. A collinear column gets a slope of zero."""
    n, width = used.shape
    result = RegressionResult(np.zeros((n, width - 1)), np.zeros(n), np.zeros(n))
    _solve_cholesky(scatter, used, np.empty((width, width)), np.empty(width, np.int64), result)
    return result


@compile_kernel
def _solve_cholesky(
    scatter: Floats, used: Flags, cholesky: Floats, parents: Ints, out: RegressionResult
) -> None:
    """Build a Cholesky factor with the child last, and solve with it."""
    for group in range(len(scatter)):
        matrix, rank, width = scatter[group], 0, used.shape[1]
        for step in range(1, width + 1 if used[group, 0] else 0):
            column, row = step % width, cholesky[rank]
            if not used[group, column]:
                continue
            residual = matrix[column, column]
            for i in range(rank):
                entry = matrix[column, parents[i]]
                for j in range(i):
                    entry -= row[j] * cholesky[i, j]
                row[i] = entry / cholesky[i, i]
                residual -= row[i] ** 2
            if not column:
                out.residual[group], out.rank[group] = max(residual, 0.0), rank
                for i in range(rank - 1, -1, -1):
                    out.slopes[group, parents[i] - 1] = slope = row[i] / cholesky[i, i]
                    for j in range(i):
                        row[j] -= slope * cholesky[i, j]
            elif residual > _COLLINEARITY_TOLERANCE * matrix[column, column]:
                row[rank], parents[rank], rank = np.sqrt(residual), column, rank + 1


def compute_log_likelihoods(groups: GroupMoments, owners: Ints, within_variances: Floats) -> Floats:
    """Return the maximum log-likelihood of each family; `owners` gives each group's family.

    A group with a row for each coefficient has an unbounded likelihood. So its variance is at
    least the family's pooled variance over ``(1 + degrees_of_freedom)**2``.
    A group in which the child is constant, as a flag often is, gets the pooled variance itself.
    """
    used, family_count = find_varying_columns(groups), len(within_variances)
    result = fit_regressions(groups.scatter, used)
    degrees_of_freedom = (groups.weight - 1 - result.rank).clip(0)
    total_degrees = sum_by_group(degrees_of_freedom, owners, family_count)
    # With no residual degree of freedom, the parents are taken to explain nothing.
    pooled = np.where(
        total_degrees >= 1,
        sum_by_group(result.residual, owners, family_count) / total_degrees.clip(1),
        within_variances,
    )
    min_variance = pooled[owners] / (1 + degrees_of_freedom * used[:, 0]) ** 2
    min_variance = np.maximum(min_variance, VARIANCE_FLOOR * within_variances[owners])
    variance = np.maximum(result.residual / groups.weight.clip(1e-300), min_variance)
    terms = groups.weight * np.log(2 * np.pi * variance) + result.residual / variance
    return -sum_by_group(terms, owners, family_count) / 2


def compute_within_variances(groups: GroupMoments, owners: Ints, family_count: int) -> Floats:
    """Return each family's variance of its child within groups or, if that is zero, overall."""
    child = GroupMoments(groups.weight, groups.mean[:, :1], groups.scatter[:, :1, :1])
    merged = child.merge_groups(owners, family_count)
    within_squares, total_squares = (
        part.scatter[:, 0, 0] * find_varying_columns(part)[:, 0] for part in (child, merged)
    )
    within_squares = sum_by_group(within_squares, owners, family_count)
    variance = np.where(within_squares > 0, within_squares, total_squares) / merged.weight.clip(
        1e-300
    )
    return np.where(variance > 0, variance, 1.0)
