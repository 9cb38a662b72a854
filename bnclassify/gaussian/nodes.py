"""Gaussian nodes: each is linear in its continuous parents, for each state of its discrete ones.

References
----------
Lauritzen and Wermuth (1989), Graphical models for associations between variables, some of which
are qualitative and some quantitative.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnclassify.core.families import Families, TableLayout
from bnclassify.core.graphs import sort_topologically
from bnclassify.utils.arrays import Flags, Floats, Ints, log_sum_exp
from bnclassify.utils.errors import require


class NodeArrays(NamedTuple):
    """`GaussianNodes` in the form that kernels accept. A node is an index into the families."""

    layout: TableLayout
    """The discrete parents of each node."""
    parents: Ints
    """The continuous parents of each node, padded with -1."""
    order: Ints
    """A topological order."""
    active: Flags
    """Whether each node has a density. False for constants and targets of interventions."""
    intercept: Floats
    slopes: Floats
    inverse_sd: Floats
    log_normalizer: Floats
    """The log density at the mean, in the column's original unit."""


@dataclass(frozen=True, eq=False)
class GaussianNodes:
    """The regression of each continuous variable, in terms of ``(x - origin) / unit``.

    Attributes
    ----------
    families : Families
        One for each continuous variable, in order. A cell is a joint state of discrete parents.
    origin, unit : ndarray of shape (n_nodes,)
    intercept, variance : ndarray of shape (n_cells,)
        A constant has zero variance in every cell, and zero slopes as a child and as a parent.
    slopes : ndarray of shape (n_cells, max_continuous_parents)
        On the continuous parents in their order, padded with zeros.
    """

    families: Families
    origin: Floats
    unit: Floats
    intercept: Floats
    slopes: Floats
    variance: Floats

    def __post_init__(self) -> None:
        n_nodes, n_cells = len(self.positions), int(self.families.offsets[-1])
        require(
            (np.diff(self.positions, prepend=-1) > 0).all()
            and (self.families.sizes[self.positions] == 1).all(),
            f"families must have continuous children in ascending order; got {self.positions}.",
        )
        arrays = self.origin, self.unit, self.intercept, self.variance, self.slopes
        shapes = [array.shape for array in arrays]
        expected = [(n_nodes,)] * 2 + [(n_cells,)] * 2 + [(n_cells, self.parents.shape[1])]
        require(
            shapes == expected,
            f"origin, unit, intercept, variance, slopes must have shapes {expected}; got {shapes}.",
        )
        require(
            (self.variance >= 0).all() and (self.unit > 0).all(),
            "variance must be >= 0 and unit > 0; got the minima "
            f"{self.variance.min(initial=np.inf)} and {self.unit.min(initial=np.inf)}.",
        )

    @cached_property
    def positions(self) -> Ints:
        """The schema position of each node."""
        return self.families.members[:, 0].copy()

    @cached_property
    def continuous(self) -> Flags:
        """Whether each variable is continuous."""
        return np.isin(np.arange(len(self.families.sizes)), self.positions)

    @cached_property
    def parents(self) -> Ints:
        """The continuous parents of each node, as node indices padded with -1."""
        variables = self.families.restrict_members(self.continuous).members[:, 1:]
        return np.where(variables >= 0, self.positions.searchsorted(variables), -1)

    @cached_property
    def is_nonconstant(self) -> Flags:
        """Whether each node has a positive variance in any cell."""
        return self.families.sum_tables(self.variance) > 0

    @property
    def constants(self) -> Floats:
        """The standardised value of each node, if it is constant."""
        return self.intercept[self.families.offsets[:-1]]

    @cached_property
    def distinct_parents(self) -> list[Ints]:
        """The discrete variables that are a parent of any node, and then the nodes that are."""
        return [np.unique(a[a >= 0]) for a in (self.kernel_arrays.layout.members, self.parents)]

    @cached_property
    def kernel_arrays(self) -> NodeArrays:
        """The nodes in the form that kernels accept."""
        order = sort_topologically([parents[parents >= 0].tolist() for parents in self.parents])
        sd, layout = np.sqrt(np.where(self.variance > 0, self.variance, 1)), self.families.layout
        log_units = np.log(self.unit)[self.families.cell_families]
        # Kernels locate a cell from the discrete parents alone.
        members = np.where(np.append(self.continuous, True)[layout.members], -1, layout.members)
        return NodeArrays(
            layout=layout._replace(members=members),
            parents=self.parents,
            order=np.array(order),
            active=self.is_nonconstant,
            intercept=self.intercept,
            slopes=np.ascontiguousarray(self.slopes),
            inverse_sd=1 / sd,
            log_normalizer=-np.log(2 * np.pi) / 2 - np.log(sd) - log_units,
        )

    def sample(self, codes: Ints, generator: np.random.Generator) -> Floats:
        """Draw the continuous values given the discrete `codes`, of shape (n_nodes, n_rows)."""
        members, strides, offsets, _ = self.kernel_arrays.layout
        samples = np.zeros((len(self.unit), codes.shape[1]))
        for node in self.kernel_arrays.order:
            cells = offsets[node] + (strides[node] * (members[node] >= 0)) @ codes[members[node]]
            noise = np.sqrt(self.variance[cells]) * generator.standard_normal(len(cells))
            linear_term = (self.slopes[cells].T * samples[self.parents[node]]).sum(axis=0)
            samples[node] = self.intercept[cells] + linear_term + noise
        return np.asarray(self.origin[:, None] + self.unit[:, None] * samples)


def compute_class_information(prior: Floats, mean: Floats, variance: Floats) -> Floats:
    """Return the mutual information in nats between the class and each class-conditional normal.

    `mean` and `variance` have the shape (n_classes, n_columns). Uses Gauss-Hermite quadrature.
    """
    present, information = prior > 0, np.zeros(mean.shape[1])
    prior, mean, sd = prior[present], mean[present, :, None], np.sqrt(variance[present, :, None])
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    for label, probability in enumerate(prior):
        log_density = -(((mean[label] + sd[label] * points - mean) / sd) ** 2) / 2 - np.log(sd)
        log_ratio = log_density[label] - log_sum_exp(
            log_density + np.log(prior)[:, None, None], axis=0
        )
        information += probability * log_ratio @ weights / weights.sum()
    return information.round(12).clip(0)
