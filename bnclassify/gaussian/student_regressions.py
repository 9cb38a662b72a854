"""Student-t densities in which each numeric column is a regression on at most one other."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.core.graphs import sort_forest_nodes
from bnclassify.gaussian.multivariate import MultivariateDensity, compute_student_log_normalizer
from bnclassify.gaussian.quadrature import WORKSPACE_FIELDS, GridStrategy, add_missing_integrals
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.runtime import compile_kernel


@dataclass(frozen=True, eq=False)
class StudentTForest:
    """One forest of Student-t regressions for each class.

    If u is the deviation of a column's parent from the parent's mean, the column has the location
    ``mean + slope * u`` and the squared scale ``variance * (1 + leverage_factor * u**2)``.

    Attributes
    ----------
    parents : ndarray of shape (n_columns,)
        Each column's parent, or -1.
    mean, slope, variance : ndarray of shape (n_classes, n_columns)
    leverage_factor, degrees_of_freedom : ndarray of shape (n_classes, n_columns)
    """

    parents: Ints
    mean: Floats
    slope: Floats
    variance: Floats
    leverage_factor: Floats
    degrees_of_freedom: Floats

    @cached_property
    def _nodes(self) -> Array:
        """The parameters as a structured array for the kernels, by class and column."""
        dof = self.degrees_of_freedom
        fields = {
            **{n: getattr(self, n) for n in ("mean", "slope", "variance", "leverage_factor")},
            "parent": self.parents,
            "dof": dof,
            "log_normalizer": compute_student_log_normalizer(dof, 1) - np.log(self.variance) / 2,
            **dict.fromkeys(WORKSPACE_FIELDS, 0.0),
        }
        nodes = np.empty(dof.shape, [(name, int if name == "parent" else float) for name in fields])
        for name, values in fields.items():
            nodes[name] = values
        return nodes

    @cached_property
    def _topological_order(self) -> Ints:
        return np.array(sort_forest_nodes(self.parents), np.int64)

    def estimate_row_cost(self, missing_fraction: float) -> float:
        """Estimate the nanoseconds to score a row that lacks `missing_fraction` of its values."""
        return float(self.mean.size * (1 + 5000 * missing_fraction * (self.parents >= 0).any()))

    def compute_log_density(self, values: Floats, strategy: GridStrategy = "auto") -> Floats:
        """Return the log density of each row's observed `values`, of shape (n_classes, n_rows).

        `strategy` selects the grid on which missing parents are integrated out.
        """
        out = _compute_observed_log_density(self._nodes, values, 10)
        if len(rows := np.flatnonzero(np.isinf(out.sum(axis=0)))):  # a batched product overflowed
            out[:, rows] = _compute_observed_log_density(self._nodes, values.take(rows, 1), 1)
        parent_values = values[np.unique(self.parents[self.parents >= 0])]
        if len(rows := np.flatnonzero(np.isnan(parent_values).any(axis=0))):
            add_missing_integrals(self._nodes, self._topological_order, values, rows, strategy, out)
        return out

    def sample(self, labels: Ints, generator: np.random.Generator) -> Floats:
        """Draw one row from each class in `labels`, of shape (n_rows, n_columns)."""
        samples = np.zeros((len(labels), len(self.parents)))
        for child in self._topological_order:
            u, node = samples[:, self.parents[child]], (labels, child)
            scale = np.sqrt(self.variance[node] * (1 + self.leverage_factor[node] * u**2))
            noise = generator.standard_t(self.degrees_of_freedom[node])
            samples[:, child] = self.slope[node] * u + scale * noise
        return np.asarray(self.mean[labels] + samples)


type ClassConditionalDensity = MultivariateDensity | StudentTForest


def compute_forest_covariance(parents: Ints, slope: Floats, variance: Floats) -> Floats:
    """Return each class's covariance matrix, from each column's `slope` and residual `variance`."""
    covariance = np.zeros((*slope.shape, slope.shape[1]))
    for child in sort_forest_nodes(parents):
        if (parent := parents[child]) >= 0:
            inherited = slope[:, child, None] * covariance[:, parent]
            inherited[:, child] = slope[:, child] * inherited[:, parent]
            covariance[:, child], covariance[:, :, child] = inherited, inherited
        covariance[:, child, child] += variance[:, child]
    return covariance


@compile_kernel
def _compute_observed_log_density(nodes: Array, values: Floats, batch_size: int) -> Floats:
    """Return the log density of the `values` that are observed and have no missing parent.

    To save logarithms, the terms of up to `batch_size` consecutive columns with equal degrees of
    freedom are multiplied first.
    """
    n_columns, n_rows = values.shape
    out = np.zeros((len(nodes), n_rows))
    tail_products, inflation_products = np.ones(n_rows), np.ones(n_rows)
    for label in range(len(nodes)):
        sums = out[label]
        for column in range(n_columns):
            node, x = nodes[label, column], values[column]
            mean, log_normalizer, dof = node.mean, node.log_normalizer, node.dof
            precision = 1 / (node.variance * dof)
            if node.parent >= 0:
                parent_x, parent_mean = values[node.parent], nodes[label, node.parent].mean
                slope, leverage_factor = node.slope, node.leverage_factor
                for row in range(n_rows):
                    u = parent_x[row] - parent_mean
                    z, inflation = x[row] - mean - slope * u, 1 + leverage_factor * u * u
                    sums[row] += log_normalizer if z == z else 0.0
                    tail_products[row] *= 1 + z * z * precision / inflation if z == z else 1.0
                    inflation_products[row] *= inflation if z == z else 1.0
            else:
                for row in range(n_rows):
                    z = x[row] - mean
                    sums[row] += log_normalizer if z == z else 0.0
                    tail_products[row] *= 1 + z * z * precision if z == z else 1.0
            ends_run = column + 1 == n_columns or nodes[label, column + 1].dof != dof
            if ends_run or (column + 1) % batch_size == 0:
                for row in range(n_rows):
                    sums[row] -= (dof + 1) / 2 * math.log(tail_products[row])
                    if inflation_products[row] != 1:
                        sums[row] -= math.log(inflation_products[row]) / 2
                    tail_products[row] = inflation_products[row] = 1.0
    return out
