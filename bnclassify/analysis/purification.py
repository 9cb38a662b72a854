"""Purification of a sum of tables: each keeps only what no lower-order table can represent.

References
----------
Lengerich, Tan, Chang, Hooker and Caruana (2020), Purifying interaction effects with the functional
ANOVA.
"""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from bnclassify.utils.arrays import Flags, Floats, compute_offsets

type FeatureIndices = tuple[int, ...]

_ZERO_TOLERANCE = 1e-10
_INDEPENDENCE_WEIGHT = 0.01  # of the product of the marginals, mixed into the joint
_MAX_ITERATIONS = 300


def purify_tables(
    tables: Mapping[FeatureIndices, Floats],
    joint: Callable[[FeatureIndices], Floats],
    non_missing_masks: Mapping[int, Flags],
) -> dict[FeatureIndices, Floats]:
    """Return tables with the same sum, each of which averages zero along each of its features.

    Parameters
    ----------
    tables : dict
        Finite arrays of shape (n_classes, *states), keyed by sorted feature indices.
    joint : callable
        Returns the joint distribution of the features with the given indices.
    non_missing_masks : dict
        Which states of each feature are not the missing state. An interaction that only missing
        values have stays zero elsewhere, and so averages zero only where a value is missing.

    Returns
    -------
    dict
        The intercept is under ``()``. Interactions that are zero are left out.
    """
    pending, pure = dict(tables), {}
    for order in range(max(map(len, pending)), 0, -1):
        for features in sorted(key for key in pending if len(key) == order):
            table = pending.pop(features)
            margins = [joint((feature,)) for feature in features]
            if order == 1:
                parts = [table @ margins[0][:, None]]
                pure[features] = table - parts[0]
            else:
                masks = [non_missing_masks[feature] for feature in features]
                table, parts = _purify_interaction(table, joint(features), margins, masks)
                pure |= {features: table} if table.any() else {}
            for axis, part in enumerate(parts):
                remaining_features = features[:axis] + features[axis + 1 :]
                pending[remaining_features] = pending.get(remaining_features, 0) + part.squeeze(
                    axis + 1
                )
    return pending | pure


def _purify_interaction(
    table: Floats, joint: Floats, margins: list[Floats], non_missing_masks: list[Flags]
) -> tuple[Floats, list[Floats]]:
    """Return the pure interaction in `table`, and for each axis the part constant along it."""
    parts = []
    # Plain differences show exactly, under any weights, whether an interaction is there.
    for axis in range(1, table.ndim):
        parts.append(table.take([0], axis))
        table = table - parts[-1]
    table[np.abs(table) < _ZERO_TOLERANCE] = 0.0
    if not table.any():
        return table, parts
    is_complete = reduce(np.logical_and.outer, non_missing_masks)
    is_free = np.ones_like(is_complete) if table[:, is_complete].any() else ~is_complete
    # The joint alone does not identify the terms of perfectly correlated features.
    independent = reduce(np.multiply.outer, [margin + 1e-6 for margin in margins])
    fitted = _fit_lower_order_terms(
        table, (1 - _INDEPENDENCE_WEIGHT) * joint + _INDEPENDENCE_WEIGHT * independent, is_free
    )
    return table - sum(fitted), [
        part + correction for part, correction in zip(parts, fitted, strict=True)
    ]


def _fit_lower_order_terms(table: Floats, weights: Floats, is_free: Flags) -> list[Floats]:
    """Fit `table` by weighted least squares, with one term that is constant along each axis.

    A term is zero wherever it would change a cell outside `is_free`.
    """
    axes = range(1, table.ndim)
    shapes = [(*table.shape[:axis], 1, *table.shape[axis + 1 :]) for axis in axes]
    starts = compute_offsets(np.prod(shapes, axis=1))

    def unpack_terms(flat: Floats) -> list[Floats]:
        segments = np.split(flat, starts[1:-1])
        return [segment.reshape(shape) for segment, shape in zip(segments, shapes, strict=True)]

    def sum_each_axis(values: Floats) -> Floats:
        return np.concatenate([values.sum(axis).ravel() for axis in axes])

    # With this scale the normal equations have ones on their diagonal, and converge quickly.
    is_adjustable = sum_each_axis(np.broadcast_to(~is_free, table.shape).astype(float)) == 0
    scale = is_adjustable / np.sqrt(sum_each_axis(np.broadcast_to(weights, table.shape)))
    normal_operator = LinearOperator(
        (len(scale), len(scale)),
        lambda flat: scale * sum_each_axis(weights * sum(unpack_terms(scale * flat))),
        dtype=np.float64,
    )
    solution, _ = cg(
        normal_operator, scale * sum_each_axis(weights * table), rtol=1e-10, maxiter=_MAX_ITERATIONS
    )
    return unpack_terms(scale * solution)
