"""Smoothing of missing states, to allow for values that are missing completely at random."""

from collections.abc import Set

import numpy as np

from bnclassify.discriminative.junction_tree import CliqueTables, JunctionTree
from bnclassify.utils.arrays import Floats, log_sum_exp

_MASKED_ROW_FRACTION = 0.03  # the mixture weight of rows with masked values
_MASKING_RATES = 0.2, 0.8  # the probability that such a row has each value masked
_EPSILON = 1e-200


def smooth_missing_states(
    tree: JunctionTree, tables: CliqueTables, features: Set[int], monotone: Set[int]
) -> CliqueTables:
    """Return the log CPTs `tables` mixed with rows in which `features` are masked at random.

    Otherwise a missing state with few training rows would dominate the posterior of any row that
    has it. Posteriors of complete rows do not change, since the mixture scales their entries
    equally in each class. Neighbours of `monotone` features are not smoothed, which preserves the
    order when they are missing.
    """
    mixed = dict(tables)
    for clique, joint in tree.compute_joints(tables).items():
        members = tree.axes[clique]
        monotone_members = monotone & set(members)
        axes = [axis for axis, v in enumerate(members) if v in features and monotone_members <= {v}]
        if not axes:
            continue
        child = None if clique == tree.root else joint.ndim - 1
        joint = joint + _EPSILON
        masked = np.mean(
            [_mask_at_random(joint, axes, child, rate) for rate in _MASKING_RATES], axis=0
        )
        log_joint = np.log((1 - _MASKED_ROW_FRACTION) * joint + _MASKED_ROW_FRACTION * masked)
        mixed[clique] = (
            log_joint if child is None else log_joint - log_sum_exp(log_joint, child)[..., None]
        )
    return mixed


def _mask_at_random(joint: Floats, axes: list[int], child: int | None, rate: float) -> Floats:
    """Return `joint` with the fraction `rate` of each state moved to the last, along `axes`."""
    for axis in axes:
        masked_mass = (
            joint.sum(axis=axis) if child in (None, axis) else _marginalize_parent(joint, axis)
        )
        joint = (1 - rate) * joint
        np.moveaxis(joint, axis, 0)[-1] += rate * masked_mass
    return joint


def _marginalize_parent(joint: Floats, axis: int) -> Floats:
    """Sum the parent at `axis` out of `joint`, and temper the child's evidence on the class.

    A missing parent separates the child from the rest of the graph, which may carry the same
    evidence. For normal variables the exponent would be 1 minus their squared correlation.
    """
    marginal = joint.sum(axis=axis, keepdims=True)
    parent_marginal = marginal.sum(axis=-1, keepdims=True)
    information = np.vdot(
        joint, np.log(joint / joint.sum(axis=-1, keepdims=True) * (parent_marginal / marginal))
    )
    pooled = marginal.sum(axis=0, keepdims=True)
    exponent = np.exp(-2 * information)
    tempered = (marginal / parent_marginal) ** exponent * (
        pooled / pooled.sum(axis=-1, keepdims=True)
    ) ** (1 - exponent)
    result: Floats = (parent_marginal * tempered / tempered.sum(axis=-1, keepdims=True)).squeeze(
        axis
    )
    return result
