"""Gaussian nodes from their moments: by least squares, or smoothed."""

from dataclasses import replace

import numpy as np

from bnclassify.core.families import Families
from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.least_squares import (
    VARIANCE_FLOOR,
    compute_within_variances,
    find_varying_columns,
    fit_regressions,
)
from bnclassify.gaussian.moment_groups import GroupMoments, match_cells, sum_by_group
from bnclassify.gaussian.nodes import GaussianNodes
from bnclassify.gaussian.normality import detect_non_normal
from bnclassify.gaussian.scale import Scale
from bnclassify.gaussian.scores import MomentSource
from bnclassify.utils.arrays import Flags, Floats, Ints

_POOLED_ROWS = 4.0  # equivalent sample size of a family's pooled covariance in each cell
_MAX_VARIANCE_RATIO = 100.0  # of a column's total variance to its variance within cells
# The variance floors of a non-normal child: fractions of its family's mean residual variance, and
# of its own variance within cells.
_MIN_RESIDUAL_FRACTION, _MIN_VARIANCE_FRACTION = 0.25, 0.01


def fit_nodes(
    families: Families, source: MomentSource, *, smooth: bool, pooling: float = 0.0
) -> GaussianNodes:
    """Return the nodes of `families`, one for each continuous variable.

    Least squares divides the variance by the number of rows. A state that has no rows is smoothed
    even so, since it has no least squares fit. With `smooth`, a family that has a non-normal
    member moves each class's covariance by the fraction `pooling` toward that of all classes.
    """
    moments = source.compute_moments(families)
    marginals = source.compute_moments(Families(families.members[:, :1].copy(), families.sizes))
    scale, children = moments.scale, families.members[:, 0]
    mean, variance = np.zeros((2, len(families.sizes) + 1))
    mean[children] = marginals.mean[:, 0]
    variance[children] = (
        marginals.scatter[:, 0, 0] / marginals.weight.clip(1e-300) * marginals.varies
    )
    # Arcs to and from a constant column are ignored.
    is_active = ((variance[moments.columns] > 0) & (variance[children, None] > 0))[
        families.cell_families
    ]
    used = is_active & find_varying_columns(moments.groups)
    scatter = moments.scatter * (used[:, :, None] & used[:, None, :])
    groups = GroupMoments(moments.weight, moments.mean, scatter)
    pooled = _compute_pooled_covariance(groups, families, variance[moments.columns])
    center, rows = _shrink_means(moments, mean[moments.columns], np.einsum("fii->fi", pooled))
    non_normal = find_non_normal_variables(source, families.sizes) & smooth
    smoothed = (scatter + _POOLED_ROWS * pooled[families.cell_families]) * (1 + 1 / rows)[
        :, None, None
    ]
    degrees_of_freedom = (groups.weight - 1).clip(0) + _POOLED_ROWS
    if pooling:
        fraction = pooling * families.contains_any(non_normal)[families.cell_families, None, None]
        smoothed += fraction * (_pool_classes(families, smoothed, degrees_of_freedom) - smoothed)
    result = fit_regressions(smoothed, is_active)
    slopes, node_variance = result.slopes, result.residual / degrees_of_freedom
    if smooth:
        residual = families.sum_tables(result.residual) / families.sum_tables(degrees_of_freedom)
        minimum = np.maximum(
            _MIN_RESIDUAL_FRACTION * residual, _MIN_VARIANCE_FRACTION * pooled[:, 0, 0]
        )
        node_variance = np.maximum(
            node_variance, (minimum * non_normal[children])[families.cell_families]
        )
    else:
        result, has_rows = fit_regressions(scatter, used), groups.weight > 0
        center[has_rows], slopes[has_rows] = groups.mean[has_rows], result.slopes[has_rows]
        node_variance[has_rows] = result.residual[has_rows] / groups.weight[has_rows]
    min_variances = VARIANCE_FLOOR * compute_within_variances(
        groups, families.cell_families, len(families)
    )
    node_variance = (
        np.maximum(node_variance, min_variances[families.cell_families]) * is_active[:, 0]
    )
    intercept = center[:, 0] - (slopes * center[:, 1:]).sum(axis=1)
    intercept = np.where(is_active[:, 0], intercept, mean[children][families.cell_families])
    origin, unit = scale.origin[children], scale.unit[children]
    return GaussianNodes(families, origin, unit, intercept, slopes.copy(), node_variance)


def find_non_normal_variables(source: MomentSource, sizes: Ints) -> Flags:
    """Return whether each variable is continuous and fails `detect_non_normal`."""
    positions, result = np.flatnonzero(source.continuous), np.zeros(len(sizes), bool)
    moments = source.compute_moments(
        Families.from_members([(p, len(sizes) - 1) for p in positions.tolist()], sizes)
    )
    weight, mean, squares = (array.reshape(len(positions), -1).T for array in moments.groups)
    scale = moments.scale
    scale = Scale(scale.low[positions], scale.high[positions], scale.rounding)
    result[positions] = detect_non_normal(weight, mean, squares, scale)
    return result


def shrink_nodes(nodes: GaussianNodes, class_free: GaussianNodes, factor: float) -> GaussianNodes:
    """Return the normalised product ``nodes**factor * class_free**(1 - factor)``.

    It multiplies each log-likelihood ratio between classes by about `factor`, and is still linear
    Gaussian. No variance exceeds the larger of the two that it comes from.
    """
    if factor == 1:
        return nodes
    cells = match_cells(nodes.families, class_free.families)
    class_weight, class_free_weight = (
        factor * class_free.variance[cells],
        (1 - factor) * nodes.variance,
    )
    fraction = np.divide(
        class_weight,
        class_weight + class_free_weight,
        np.ones(len(class_weight)),
        where=class_weight > 0,
    )
    return replace(
        nodes,
        intercept=fraction * nodes.intercept + (1 - fraction) * class_free.intercept[cells],
        slopes=(fraction * nodes.slopes.T + (1 - fraction) * class_free.slopes[cells].T).T.copy(),
        variance=nodes.variance * fraction / factor,
    )


def drop_class(families: Families) -> Families:
    """Return `families` without the class among their members."""
    return families.restrict_members(np.arange(len(families.sizes)) < len(families.sizes) - 1)


def _pool_classes(families: Families, scatter: Floats, degrees_of_freedom: Floats) -> Floats:
    """Return the scatter that each cell would have with the covariance of all the classes."""
    class_free = drop_class(families)
    cells, cell_count = match_cells(families, class_free), class_free.offsets[-1]
    fraction = degrees_of_freedom / sum_by_group(degrees_of_freedom, cells, cell_count)[cells]
    return sum_by_group(scatter, cells, cell_count)[cells] * fraction[:, None, None]


def _compute_pooled_covariance(
    groups: GroupMoments, families: Families, variances: Floats
) -> Floats:
    """Return each family's covariance within its cells, with one uncorrelated pseudo-row."""
    scatter = sum_by_group(groups.scatter, families.cell_families, len(families))
    degrees_of_freedom = families.sum_tables((groups.weight - 1).clip(0))[:, None]
    squares = np.einsum("fii->fi", scatter)
    # The total variance is capped, since distant cells inflate it without bound.
    capped = np.minimum(variances, _MAX_VARIANCE_RATIO * squares / degrees_of_freedom.clip(1))
    within_variance = squares / degrees_of_freedom.clip(1)
    squares += within_variance + np.where(squares > 0, capped, variances) / (1 + degrees_of_freedom)
    return np.asarray(scatter / (1 + degrees_of_freedom[..., None]))


def _shrink_means(
    moments: FamilyMoments, marginal_means: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Return each cell's smoothed means, and their equivalent sample sizes.

    The discrete parents are added one at a time. The means without a parent are the prior of those
    with it. It weighs one row, or less if the parent shifts them by over a standard deviation.
    """
    families, n = moments.families, len(moments.families)
    discrete_parents = families.restrict_members(~moments.continuous).members
    previous_level, center = Families(np.full((n, 1), -1), families.sizes), marginal_means
    for depth in range(discrete_parents.shape[1] + 1):
        level = Families(
            np.hstack([previous_level.members[:, :1], discrete_parents[:, :depth]]), families.sizes
        )
        groups = moments.groups.merge_groups(match_cells(families, level), level.offsets[-1])
        prior = center[match_cells(level, previous_level)]
        delta = groups.mean - prior
        between = sum_by_group(groups.weight[:, None] * delta**2, level.cell_families, n)
        between /= level.sum_tables(groups.weight).clip(1e-300)[:, None]
        ratios = np.divide(between, variances, np.zeros(between.shape), where=variances > 0)
        rows = groups.weight + 1 / ratios.max(axis=1).clip(1)[level.cell_families]
        previous_level, center = level, prior + delta * (groups.weight / rows)[:, None]
    cells = match_cells(families, previous_level)
    return center[cells], rows[cells]
