"""The density of each missing value in one class, given the observed values in its row.

`values` has the shape (n_columns, n_rows). The results at observed entries are undefined.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from bnclassify.core.graphs import sort_forest_nodes
from bnclassify.gaussian.multivariate import (
    MissingPattern,
    MultivariateDensity,
    compute_student_log_normalizer,
)
from bnclassify.gaussian.student_regressions import (
    ClassConditionalDensity,
    StudentTForest,
    compute_forest_covariance,
)
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp
from bnclassify.utils.runtime import serial_blas, split_range

_GRID_T, _GRID_STEP = np.linspace(-3.6, 3.6, 121, retstep=True)
_GRID_POINTS = 2 * np.sinh(_GRID_T)  # in units of the scale, denser near the centre
_GRID_WEIGHTS = 2 * np.cosh(_GRID_T) * _GRID_STEP

type Conditionals = StudentTConditionals | TabulatedConditionals


@dataclass(frozen=True)
class StudentTConditionals:
    """Univariate Student-t densities, which are normal if `degrees_of_freedom` is infinite."""

    mean: Floats
    scale: Floats
    degrees_of_freedom: Floats

    @cached_property
    def variance(self) -> Floats:
        """The variance of each density."""
        return self.scale**2 / (1 - 2 / self.degrees_of_freedom)

    def evaluate_log_density(self, column: int, points: Floats) -> Floats:
        """Return the unnormalised log density of `column` in the first row, at `points`."""
        dof = min(self.degrees_of_freedom[column, 0], 1e15)
        squared_z = ((points - self.mean[column, 0]) / self.scale[column, 0]) ** 2
        return np.asarray(-(dof + 1) / 2 * np.log1p(squared_z / dof))


@dataclass(frozen=True)
class TabulatedConditionals:
    """Densities with no closed form. `log_densities` tabulates the first row's on `grid`."""

    mean: Floats
    variance: Floats
    grid: Floats
    log_densities: Floats

    def evaluate_log_density(self, column: int, points: Floats) -> Floats:
        """Return the unnormalised log density of `column` in the first row, at `points`."""
        return np.asarray(
            np.interp(points, self.grid[column], self.log_densities[column], -1e300, -1e300)
        )


def compute_conditionals(
    density: ClassConditionalDensity, label: int, values: Floats
) -> Conditionals:
    """Return the conditional density of each NaN in `values`, in class `label`."""
    mean = density.mean[label]
    dof = np.inf if density.degrees_of_freedom is None else density.degrees_of_freedom[label]
    if isinstance(density, MultivariateDensity):
        return _condition_multivariate(mean, density.scale[label], dof, values)
    if (density.parents >= 0).any():
        chunks = [
            _condition_forest(density, label, values[:, s]) for s in split_range(len(values.T), 64)
        ]
        mean, variance = np.concatenate([(chunk.mean, chunk.variance) for chunk in chunks], axis=2)
        return TabulatedConditionals(mean, variance, chunks[0].grid, chunks[0].log_densities)
    parameters = np.array([mean, np.sqrt(density.variance[label]), dof])
    return StudentTConditionals(*np.broadcast_to(parameters[..., None], (3, *values.shape)))


def find_conditional_mode(density: ClassConditionalDensity, label: int, values: Floats) -> Floats:
    """Return the single row `values` with its NaNs at their joint mode in class `label`.

    A forest may be multimodal, so the result is the local mode reached from the conditional means.
    """
    conditionals = compute_conditionals(density, label, values)
    mode = np.where(np.isnan(values), conditionals.mean, values)
    missing = np.flatnonzero(np.isnan(values))
    if isinstance(conditionals, TabulatedConditionals) and (n := len(missing)):
        sd = np.sqrt(conditionals.variance[missing])
        perturbations = 1e-5 * np.hstack([np.zeros((n, 1)), np.eye(n), -np.eye(n)])

        def compute_loss_and_gradient(shift: Floats) -> tuple[float, Floats]:
            rows = mode.repeat(2 * n + 1, axis=1)
            rows[missing] += sd * (shift[:, None] + perturbations)
            losses = -density.compute_log_density(rows)[label]
            return losses[0], (losses[1 : n + 1] - losses[n + 1 :]) / 2e-5

        result = minimize(compute_loss_and_gradient, np.zeros(n), jac=True, method="L-BFGS-B")
        mode[missing] += sd * result.x[:, None]
    return mode


def _condition_multivariate(
    mean: Floats, scale: Floats, dof: Floats | float, values: Floats
) -> StudentTConditionals:
    """Return the conditionals of a multivariate Student-t with `dof` degrees of freedom."""
    missing, variance = MissingPattern(values), np.zeros(values.shape)
    centred, n_observed = values - mean[:, None], len(values) - missing.counts
    with serial_blas:
        precision = np.linalg.inv(scale)
        missing.impute(centred, precision, variance)
        distance = (centred * (precision @ centred)).sum(axis=0).clip(0)
    # Distant observed values inflate the scale, and each observed value adds a degree of freedom.
    variance *= 1 + (distance - n_observed) / (dof + n_observed)
    return StudentTConditionals(
        mean[:, None] + centred, np.sqrt(variance), np.broadcast_to(dof + n_observed, values.shape)
    )


def _condition_forest(forest: StudentTForest, label: int, values: Floats) -> TabulatedConditionals:
    """Run belief propagation in a forest of Student-t regressions, on a fixed grid for each value.

    Two passes give the marginals of all missing values. The adaptive rule in `quadrature` gives
    only the total integral, so it would need one run for each point of each grid.
    """
    mean, dof, missing = forest.mean[label], forest.degrees_of_freedom[label], np.isnan(values)
    slope, variance, parents = forest.slope[label], forest.variance[label], forest.parents
    # A multivariate Student-t with the same slopes sets the centre and the scale of each grid.
    scale = compute_forest_covariance(parents, slope[None], variance[None])[0]
    proposal = _condition_multivariate(mean, scale, dof.min(), values)
    grid_scale = np.where(missing, proposal.scale, 1.0)[..., None]
    points = (proposal.mean - mean[:, None])[..., None]
    points = points + grid_scale * _GRID_POINTS * missing[..., None]
    log_weights, log_normalizer = (
        np.log(grid_scale * _GRID_WEIGHTS),
        compute_student_log_normalizer(dof, 1),
    )

    def compute_log_masses(
        child: int, rows: Ints, parent_missing: bool, child_missing: bool
    ) -> Floats:
        """Return log masses by row, parent point and child point. An observed node has 1 point."""
        parent = parents[child]
        u = points[parent, rows, : None if parent_missing else 1, None] * (parent >= 0)
        residual = points[child, rows, None, : None if child_missing else 1] - slope[child] * u
        squared_scale = variance[child] * (1 + forest.leverage_factor[label, child] * u**2)
        log_masses = -(dof[child] + 1) / 2 * np.log1p(residual**2 / (squared_scale * dof[child]))
        log_masses += log_normalizer[child] - np.log(squared_scale) / 2
        if child_missing:
            log_masses += log_weights[child, rows, None]
            # A density that is narrower than the grid spacing could have a total mass above 1.
            log_masses -= log_sum_exp(log_masses, axis=2).clip(0)[..., None]
        return np.asarray(log_masses)

    beliefs, order = np.zeros(points.shape), sort_forest_nodes(parents)
    has_missing_parent = missing[parents] & (parents >= 0)[:, None]
    for child in order[::-1]:
        for child_missing in (False, True):
            selected = has_missing_parent[child] & (missing[child] == child_missing)
            if len(rows := np.flatnonzero(selected)):
                log_masses = compute_log_masses(child, rows, True, child_missing)
                log_masses += beliefs[child, rows, None] if child_missing else 0
                beliefs[parents[child], rows] += log_sum_exp(log_masses, axis=2)
    for child in order:
        for parent_missing in (False, True):
            selected = missing[child] & (has_missing_parent[child] == parent_missing)
            if len(rows := np.flatnonzero(selected)):
                log_masses = compute_log_masses(child, rows, parent_missing, True)
                log_masses += beliefs[child, rows, None]
                log_masses -= log_sum_exp(log_masses, axis=2)[..., None]
                log_masses += beliefs[parents[child], rows, :, None] if parent_missing else 0
                beliefs[child, rows] = log_sum_exp(log_masses, axis=1)
    probabilities = np.exp(beliefs) * missing[..., None]
    centred_mean = (probabilities * points).sum(axis=2)
    return TabulatedConditionals(
        mean=centred_mean + mean[:, None],
        variance=(probabilities * (points - centred_mean[..., None]) ** 2).sum(axis=2),
        grid=points[:, 0] + mean[:, None],
        log_densities=beliefs[:, 0] - log_weights[:, 0],
    )
