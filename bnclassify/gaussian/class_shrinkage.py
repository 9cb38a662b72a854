"""Shrinkage of each class's distributions toward those that ignore the class.

A `factor` of 1 changes nothing, and near 0 the features carry no class information. The result is
still a joint distribution, so queries, samples and missing values need no other algorithm.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bnclassify.gaussian.moment_groups import match_cells, sum_by_group
from bnclassify.gaussian.moments import scale_matrices
from bnclassify.gaussian.node_estimation import drop_class
from bnclassify.gaussian.normal_posterior import NormalInverseWishartPosterior, floor_eigenvalues
from bnclassify.learning.dirichlet import DirichletPosterior


def shrink_tables(
    posterior: DirichletPosterior, factors: Iterable[float]
) -> Iterator[DirichletPosterior]:
    """Yield `posterior` with pseudo-counts from the class-free tables, of weight 1 - factor."""
    families, totals = posterior.families, posterior.counts + posterior.prior
    class_free = drop_class(families)
    cells = match_cells(families, class_free)
    pooled = families.normalize_tables(sum_by_group(totals, cells, class_free.offsets[-1])[cells])
    has_class_parent = (families.members[:, 1:] == len(families.sizes) - 1).any(axis=1)
    pooled *= families.sum_distributions(totals) * has_class_parent[families.cell_families]
    for factor in factors:
        yield replace(posterior, prior=posterior.prior + (1 / factor - 1) * pooled)


def shrink_normals(
    normals: NormalInverseWishartPosterior, factor: float
) -> NormalInverseWishartPosterior:
    """Scale the classes' differences in mean and covariance by `factor`.

    The mean and the covariance over all the classes do not change.
    """
    if factor == 1:
        return normals
    weights = normals.mean_rows.max(axis=1) / normals.mean_rows.max(axis=1).sum()
    offsets, covariance = normals.mean - weights @ normals.mean, normals.covariance
    between = np.tensordot(weights, scale_matrices(np.ones(covariance.shape), offsets), 1)
    shared = (1 - factor) * np.tensordot(weights, covariance, 1) + (1 - factor**2) * between
    scatter = scale_matrices(floor_eigenvalues(factor * covariance + shared), np.sqrt(normals.rows))
    return replace(normals, mean=normals.mean - (1 - factor) * offsets, scatter=scatter)
