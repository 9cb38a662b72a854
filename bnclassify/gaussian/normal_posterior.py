"""From moments to Gaussian parameters: their MLE, or their normal-inverse-Wishart posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.special import gammaln

from bnclassify.core.graphs import sort_forest_nodes
from bnclassify.gaussian.moments import Moments, get_diagonals, scale_matrices
from bnclassify.gaussian.multivariate import MultivariateDensity, WhitenedMultivariateDensity
from bnclassify.gaussian.student_regressions import ClassConditionalDensity, StudentTForest
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require

_VARIANCE_FLOOR = 1e-12  # as a fraction of the column's variance within classes
_EIGENVALUE_FLOOR = 1e-10  # of a correlation matrix


@dataclass(frozen=True, eq=False)
class NormalPrior:
    """A normal-inverse-Wishart prior.

    Attributes
    ----------
    mean, variance : ndarray of shape (n_columns,)
        The expected class mean and variance of each column. No correlation is expected.
    mean_strength, strength : float
        The equivalent sample sizes of `mean` and of `variance`.
    """

    mean: Floats
    variance: Floats
    mean_strength: float
    strength: float


class LinearGaussianForest(NamedTuple):
    """Linear Gaussians with one parent or none (-1). Parameters have the shape (n_classes, n)."""

    parents: Ints
    mean: Floats
    slope: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class NormalInverseWishartPosterior:
    """The posterior, or the MLE, of each class's mean and covariance over non-constant columns.

    Values are in the origin and unit of the source `Moments`.

    Attributes
    ----------
    columns : ndarray of shape (n,)
        The indices of the non-constant columns in the moments.
    mean : ndarray of shape (n_classes, n)
    scatter : ndarray of shape (n_classes, n, n) or, for independent columns, (n_classes, n, 1)
        The sums of products of deviations, with the prior's. Over `rows` it is the covariance.
    rows, mean_rows : ndarray of shape (n_classes, n)
        The sample sizes of `scatter` and of `mean`, including the prior's.
    prior : NormalPrior or None
        None for the MLE.
    max_degrees_of_freedom : float
        The maximum degrees of freedom of a predictive density. Low values give heavy tails.
    """

    columns: Ints
    mean: Floats
    scatter: Floats
    rows: Floats
    mean_rows: Floats
    prior: NormalPrior | None
    max_degrees_of_freedom: float = np.inf

    def __post_init__(self) -> None:
        shape, n = self.mean.shape, len(self.columns)
        shapes_match = shape == self.rows.shape == self.mean_rows.shape and shape[1:] == (n,)
        is_square = self.scatter.shape in ((*shape, 1), (*shape, n))
        require(
            shapes_match and is_square and self.columns.min(initial=0) >= 0,
            "mean, rows and mean_rows must have the shape (n_classes, n), and scatter one more "
            f"axis of 1 or n, for n non-negative columns; got {shape}, {self.rows.shape}, "
            f"{self.mean_rows.shape} and {self.scatter.shape} for columns={self.columns}.",
        )
        require(
            self.max_degrees_of_freedom > 2,
            f"The degrees of freedom must exceed 2; got {self.max_degrees_of_freedom}.",
        )

    @property
    def covariance(self) -> Floats:
        """The MLE, or the posterior mean, of each class's covariance."""
        return scale_matrices(self.scatter, 1 / np.sqrt(self.rows))

    def compute_log_evidence(self, parents: Ints | None, *, tied: bool) -> float:
        """Return the log marginal likelihood: jointly, or with each column's one parent or none."""
        prior = self.prior
        assert prior is not None
        mean_term = np.log(prior.mean_strength / self.mean_rows).sum() / 2
        row_counts, log_prior_scatter = (
            self.rows - prior.strength,
            np.log(prior.strength * prior.variance),
        )

        def compute_conditional_evidence(
            parent_counts: Ints, log_prior: Floats, log_posterior: Floats
        ) -> Floats:
            """Return the evidence of each column given its parents, from log scatters."""
            degrees_of_freedom = prior.strength + 2 + parent_counts
            ratio = (
                gammaln((degrees_of_freedom + row_counts) / 2)
                - gammaln(degrees_of_freedom / 2)
                - row_counts / 2 * np.log(np.pi)
            )
            return np.asarray(
                ratio
                + degrees_of_freedom / 2 * log_prior
                - (degrees_of_freedom + row_counts) / 2 * log_posterior
            )

        if parents is None:
            logs = 2 * np.log(get_diagonals(np.linalg.cholesky(self.scatter)))
            parent_counts = np.arange(len(self.columns))
            # Each coefficient on an earlier column adds a log ratio of prior to posterior scale.
            terms = (
                compute_conditional_evidence(parent_counts, log_prior_scatter, logs)
                + (log_prior_scatter - logs) * parent_counts[::-1] / 2
            )
            return float(mean_term + (terms[:1] if tied else terms).sum())
        has_parent = parents >= 0
        _, residual = self.compute_regressions(parents)
        slope_term = (log_prior_scatter - np.log(get_diagonals(self.scatter)))[
            :, parents[has_parent]
        ].sum() / 2
        return float(
            mean_term
            + slope_term
            + compute_conditional_evidence(
                has_parent * 1, log_prior_scatter, np.log(residual)
            ).sum()
        )

    def build_density(self, parents: Ints | None) -> ClassConditionalDensity:
        """Return the predictive density, joint or with each column's one parent; or a joint MLE."""
        if self.rows.max(initial=0) + 2 > self.max_degrees_of_freedom:
            rows = self.rows.clip(max=self.max_degrees_of_freedom - 2)
            scatter = scale_matrices(self.covariance, np.sqrt(rows))
            return replace(
                self, scatter=scatter, rows=rows, max_degrees_of_freedom=np.inf
            ).build_density(parents)
        inflation = 1 + 1 / self.mean_rows.clip(1e-300)
        if parents is None and self.prior is None:
            return MultivariateDensity(self.mean, self.covariance, None)
        if parents is None:
            rows = self.rows.mean(axis=1, keepdims=True)
            scale = scale_matrices(self.covariance, np.sqrt(inflation * rows / (rows + 2)))
            return MultivariateDensity(self.mean, scale, rows[:, 0] + 2)
        marginal_variance = get_diagonals(self.scatter) / self.rows
        return _build_student_forest(
            self.build_forest(parents), marginal_variance, self.rows, inflation
        )

    def build_forest(self, parents: Ints) -> LinearGaussianForest:
        """Return the MLE with each column's one parent."""
        slope, residual = self.compute_regressions(parents)
        return LinearGaussianForest(parents, self.mean, slope, residual / self.rows)

    def draw(
        self, parents: Ints | None, generator: np.random.Generator, *, tied: bool
    ) -> ClassConditionalDensity | LinearGaussianForest:
        """Return the densities under one draw from the posterior."""
        noise = generator.standard_normal(self.mean.shape) / np.sqrt(self.mean_rows)
        if parents is None:
            return self._draw_joint(noise, generator, tied=tied)
        slope, residual = self.compute_regressions(parents)
        variance = residual / generator.chisquare(self.rows + 2 + (parents >= 0))
        slope_sd = (parents >= 0) * np.sqrt(variance / get_diagonals(self.scatter)[:, parents])
        slope = slope + slope_sd * generator.standard_normal(slope.shape)
        shift, marginal_variance = noise * np.sqrt(variance), variance.copy()
        for child in sort_forest_nodes(parents):
            if (parent := parents[child]) >= 0:
                shift[:, child] += slope[:, child] * shift[:, parent]
                marginal_variance[:, child] += slope[:, child] ** 2 * marginal_variance[:, parent]
        forest = LinearGaussianForest(parents, self.mean + shift, slope, variance)
        if np.isinf(self.max_degrees_of_freedom):
            return forest
        # The drawn parameters are fixed, but the density keeps its Student-t tails.
        return _build_student_forest(
            forest, marginal_variance, np.full(shift.shape, self.max_degrees_of_freedom - 2), 1.0
        )

    def _draw_joint(
        self, noise: Floats, generator: np.random.Generator, *, tied: bool
    ) -> ClassConditionalDensity:
        """Draw each precision as its triangular root, by Bartlett's decomposition."""
        n, rows, bases = len(self.columns), self.rows.mean(axis=1), self._whiteners
        whiteners, mean, lower = np.empty_like(bases), self.mean.copy(), np.zeros((n, n))
        lower_indices = np.tril_indices(n, -1)
        for label, whitener in enumerate(whiteners):
            if tied and label:
                whitener[:] = whiteners[0]
            else:
                lower[lower_indices] = generator.standard_normal(len(lower_indices[0]))
                np.fill_diagonal(
                    lower, np.sqrt(generator.chisquare(rows[label] + 2 + np.arange(n)))
                )
                np.matmul(lower, bases[label], out=whitener)
            mean[label] += dtrsv(whitener.T, noise[label], trans=1)
        if np.isinf(degrees_of_freedom := self.max_degrees_of_freedom):
            return WhitenedMultivariateDensity(mean, whiteners, None)
        whiteners *= np.sqrt(degrees_of_freedom / (degrees_of_freedom - 2))
        return WhitenedMultivariateDensity(mean, whiteners, np.full(len(mean), degrees_of_freedom))

    @cached_property
    def _whiteners(self) -> Floats:
        scatter = self.covariance * self.rows.mean(axis=1)[:, None, None]
        return MultivariateDensity(self.mean, scatter, None).whiteners

    def compute_regressions(self, parents: Ints) -> tuple[Floats, Floats]:
        """Return each column's slope on its parent (-1 for none), and its residual scatter."""
        squares = get_diagonals(self.scatter)
        children = np.flatnonzero(parents >= 0)
        slope, residual = np.zeros(squares.shape), squares.copy()
        correlation = compute_correlations(self.scatter)[:, children, parents[children]]
        variance = squares / self.rows
        slope[:, children] = correlation * np.sqrt(
            variance[:, children] / variance[:, parents[children]]
        )
        residual[:, children] *= (1 - correlation**2).clip(_EIGENVALUE_FLOOR)
        return slope, residual


def _build_student_forest(
    forest: LinearGaussianForest, marginal_variance: Floats, rows: Floats, inflation: Floats | float
) -> StudentTForest:
    """Return a forest's predictive densities, given the marginal variances and sample sizes."""
    parents, mean, slope, variance = forest
    degrees_of_freedom = rows + 2 + (parents >= 0)
    leverage = (parents >= 0) / ((marginal_variance * rows)[:, parents] * inflation)
    return StudentTForest(
        parents,
        mean,
        slope,
        variance * rows * inflation / degrees_of_freedom,
        leverage,
        degrees_of_freedom,
    )


def fit_normals(
    moments: Moments, priors: Sequence[NormalPrior | None], covariance: str
) -> list[NormalInverseWishartPosterior]:
    """Return the posterior under each prior (over the columns that vary), or for None the MLE."""
    columns = np.flatnonzero(moments.pooled.varies)
    scatter = compute_class_scatter(moments, columns, repair=covariance != "tree")
    return [_fit_posterior(moments, columns, scatter.copy(), prior, covariance) for prior in priors]


def _fit_posterior(
    moments: Moments, columns: Ints, scatter: Floats, prior: NormalPrior | None, covariance: str
) -> NormalInverseWishartPosterior:
    weight, mean = (
        get_diagonals(moments.weight)[:, columns],
        get_diagonals(moments.mean)[:, columns],
    )
    pooled = moments.pooled
    rows = mean_rows = weight
    if prior is None:
        mean = np.where(weight > 0, mean, pooled.mean[columns])
    else:
        mean_rows = weight + prior.mean_strength
        delta = (mean - prior.mean) * np.sqrt(weight * prior.mean_strength / mean_rows)
        scatter += delta[:, :, None] * (
            delta[:, None, :] if scatter.shape[2] > 1 else delta[:, :, None]
        )
        mean = prior.mean + (mean - prior.mean) * weight / mean_rows
    if covariance == "tied":
        scatter, rows = (a.sum(axis=0, keepdims=True).repeat(len(a), 0) for a in (scatter, rows))
    squares = get_diagonals(scatter)
    if prior is None:
        squares += (rows == 0) * pooled.variance[columns]  # a class with no observed value
        rows = np.where(rows > 0, rows, 1.0)
        np.maximum(squares, _VARIANCE_FLOOR * pooled.within[columns] * rows, out=squares)
    else:
        squares += prior.strength * prior.variance
        rows = rows + prior.strength
    if covariance in ("full", "tied"):
        scatter = floor_eigenvalues(scatter)
    return NormalInverseWishartPosterior(columns, mean, scatter, rows, mean_rows, prior)


def floor_eigenvalues(scatter: Floats) -> Floats:
    """Return scatter matrices in which no column is an exact function of the others."""
    if scatter.shape[2] == 1:
        return scatter
    correlation = _clip_eigenvalues(
        compute_correlations(scatter), np.full(len(scatter), _EIGENVALUE_FLOOR)
    )
    return scale_matrices(correlation, np.sqrt(get_diagonals(scatter)))


def compute_correlations(scatter: Floats) -> Floats:
    """Return the correlation matrix of each matrix in `scatter`."""
    return scale_matrices(scatter, 1 / np.sqrt(get_diagonals(scatter)))


def compute_class_scatter(moments: Moments, columns: Ints, *, repair: bool) -> Floats:
    """Return each class's scatter of `columns`, from pairwise-complete correlations.

    With `repair`, the matrices are made positive definite.
    """
    squares = get_diagonals(moments.squares)[:, columns]
    if moments.weight.shape[2] == 1 or len(columns) < 2:
        return squares[:, :, None]
    pairs = slice(None), columns[:, None], columns
    weight, products, roots = (
        moments.weight[pairs],
        moments.products[pairs],
        np.sqrt(moments.squares[pairs]),
    )
    scale = roots * roots.transpose(0, 2, 1)
    correlation = np.divide(products, scale, out=np.zeros(scale.shape), where=scale > 0).clip(-1, 1)
    column_weight = get_diagonals(weight)
    min_weight = np.minimum(column_weight[:, :, None], column_weight[:, None, :])
    if (weight < column_weight[:, :, None] * (1 - 1e-9)).any():
        # Two rows always correlate perfectly, so a pair that shares few rows is shrunk toward 0.
        correlation *= weight * (min_weight + 2) / ((weight + 2) * min_weight.clip(1e-300))
        get_diagonals(correlation)[:] = 1
        if repair:
            # Pairwise-complete correlations can be indefinite. The most negative eigenvalue
            # estimates their error, so its magnitude is the floor of every eigenvalue.
            correlation = _clip_eigenvalues(correlation, -np.linalg.eigvalsh(correlation)[:, 0])
    return scale_matrices(correlation, np.sqrt(squares))


def _clip_eigenvalues(correlation: Floats, floors: Floats) -> Floats:
    """Raise each matrix's eigenvalues to its floor. One that is already above is untouched."""
    is_below = np.linalg.eigvalsh(correlation)[:, 0] < floors
    if is_below.any():
        values, vectors = np.linalg.eigh(correlation[is_below])
        values = np.maximum(values, floors[is_below, None])
        correlation[is_below] = compute_correlations(
            (vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1)
        )
    return correlation
