"""Shrinkage toward the pooled covariance, and degrees of freedom, chosen by held-out loss.

A flag, a count or a long tail is not Gaussian, so the marginal likelihood overfits each class's
covariance. The log loss of the class does not assume that the model is correct.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from bnclassify.gaussian.moments import Moments, get_diagonals, scale_matrices
from bnclassify.gaussian.multivariate import MultivariateDensity, compute_student_log_normalizer
from bnclassify.gaussian.normal_posterior import (
    NormalInverseWishartPosterior,
    NormalPrior,
    compute_class_scatter,
    floor_eigenvalues,
)
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp

_PRIOR_ROWS = 2.0  # the minimum equivalent sample size of each prior
_RIDGES = 0.0, 0.1, 0.5  # weight of the diagonal prior, per degree of freedom
_POOLING_RATIOS = np.array([0, 1 / 32, 1 / 8, 1 / 2, 2, 8, 1e3])  # per row of a mean class
_MAX_DEGREES_OF_FREEDOM = np.inf, 30.0, 10.0, 4.0
_DENSITY_LOSS_WEIGHT = 0.01  # of the log loss per column, which breaks ties in the class loss
_MAX_ROW_LOSS = 30.0  # nats for one row

CANDIDATE_SHAPE = len(_RIDGES), len(_MAX_DEGREES_OF_FREEDOM), len(_POOLING_RATIOS)
"""The axes of the candidates."""


class ValidationSample(NamedTuple):
    """A sample of the training rows, on which the candidates are scored."""

    numbers: Floats
    """Of shape (n_columns, n_rows), in the origin and unit of the moments."""
    labels: Ints
    weights: Floats
    scores: Floats
    """Log P(class, categories), of shape (n_classes, n_rows)."""


class _ShrinkageTarget(NamedTuple):
    """The pooled covariance, its sample size, and each class's scatter with the minimum prior."""

    covariance: Floats
    rows: float
    scatter: Floats


@dataclass(frozen=True)
class CovarianceShrinkage:
    """The candidate posteriors of `moments`, over the non-constant columns."""

    moments: Moments
    covariance: str

    @cached_property
    def columns(self) -> Ints:
        """The indices of the non-constant columns."""
        return np.flatnonzero(self.moments.pooled.varies)

    @cached_property
    def _weight(self) -> Floats:
        return get_diagonals(self.moments.weight)[:, self.columns]

    @cached_property
    def _rows(self) -> Floats:
        return np.asarray(self._weight.max(axis=1) + _PRIOR_ROWS)

    @cached_property
    def _means(self) -> tuple[Floats, Floats]:
        """Each class's means and their sample sizes. An empty class gets the marginal moments."""
        pooled, columns = self.moments.pooled, self.columns
        class_means = get_diagonals(self.moments.mean)[:, columns]
        min_weight = np.minimum(pooled.within[columns] / pooled.variance[columns], 1)
        return np.where(self._weight > 0, class_means, pooled.mean[columns]), self._weight.clip(
            min_weight
        )

    @cached_property
    def _strengths(self) -> Floats:
        """The equivalent sample size of the pooled covariance in each candidate."""
        ratios = (
            _POOLING_RATIOS if self.covariance != "tied" else np.full(len(_POOLING_RATIOS), 1e18)
        )
        return np.asarray(ratios * self._rows.mean())

    @cached_property
    def _targets(self) -> list[_ShrinkageTarget]:
        scatter = compute_class_scatter(
            self.moments, self.columns, repair=self.covariance != "diagonal"
        )
        degrees_of_freedom = (self._weight - self._weight.clip(max=1)).sum(axis=0)
        targets = []
        for ridge in _RIDGES:
            pooled, prior = (
                scatter.sum(axis=0, keepdims=True),
                _PRIOR_ROWS + ridge * degrees_of_freedom,
            )
            get_diagonals(pooled)[:] += prior * self.moments.pooled.within[self.columns]
            pooled = floor_eigenvalues(
                scale_matrices(pooled, 1 / np.sqrt(degrees_of_freedom + prior)[None])
            )
            # A column with missing values is weighted as if it had all the rows of its class.
            factors = np.sqrt(self._rows[:, None] / (self._weight + _PRIOR_ROWS))
            class_scatters = scale_matrices(scatter + _PRIOR_ROWS * pooled, factors)
            targets.append(
                _ShrinkageTarget(
                    pooled[0], float((degrees_of_freedom + prior).mean()), class_scatters
                )
            )
        return targets

    def build_candidate(
        self, ridge_index: int, tail_index: int, pooling_index: int
    ) -> NormalInverseWishartPosterior:
        """Return the posterior of the candidate at these indices into `CANDIDATE_SHAPE`."""
        target, strength = self._targets[ridge_index], self._strengths[pooling_index]
        rows = np.broadcast_to((self._rows + strength)[:, None], self._weight.shape)
        covariance = (target.scatter + strength * target.covariance) / rows[..., None]
        rows = rows.clip(max=self._rows.sum())
        (mean, mean_rows), variance = self._means, get_diagonals(target.covariance[None])[0]
        prior = NormalPrior(self.moments.pooled.mean[self.columns], variance, 0.0, float(strength))
        scatter = covariance * rows[..., None]
        return NormalInverseWishartPosterior(
            self.columns, mean, scatter, rows, mean_rows, prior, _MAX_DEGREES_OF_FREEDOM[tail_index]
        )

    def compute_losses(self, sample: ValidationSample, parents: Ints | None) -> Floats:
        """Return the mean loss of each candidate: joint, or with each column's one parent."""
        if self.covariance != "diagonal" and np.isnan(sample.numbers).any():
            sample = sample._replace(numbers=self._impute_missing(sample.numbers))
        out = np.full(CANDIDATE_SHAPE, np.inf)
        if parents is None:
            for ridge_index, target in enumerate(self._targets):
                distances, log_determinants = self._compute_held_out_distances(target, sample)
                for tail_index, max_degrees in enumerate(_MAX_DEGREES_OF_FREEDOM):
                    log_densities = (
                        self._compute_student_log_density(distances, max_degrees)
                        - log_determinants / 2
                    )
                    out[ridge_index, tail_index] = self._compute_mean_loss(log_densities, sample)
            return out
        # A forest has so few parameters that its in-sample loss is nearly unbiased.
        for pooling_index, tail_index in product(
            range(len(_POOLING_RATIOS)), range(len(_MAX_DEGREES_OF_FREEDOM))
        ):
            log_densities = (
                self.build_candidate(0, tail_index, pooling_index)
                .build_density(parents)
                .compute_log_density(sample.numbers)
            )
            out[0, tail_index, pooling_index] = self._compute_mean_loss(
                log_densities[:, None], sample
            )[0]
        return out

    def _impute_missing(self, numbers: Floats) -> Floats:
        """Return `numbers` with each NaN replaced by its conditional mean, ignoring the class."""
        mean, weights = self.moments.pooled.mean[self.columns], self._rows / self._rows.sum()
        offsets = self._means[0] - mean
        total = self._targets[1].covariance + offsets.T * weights @ offsets
        return MultivariateDensity(mean[None], floor_eigenvalues(total[None]), None).impute_missing(
            numbers, 0
        )

    def _compute_held_out_distances(
        self, target: _ShrinkageTarget, sample: ValidationSample
    ) -> tuple[Floats, Floats]:
        """Return each row's leave-one-out squared Mahalanobis distances and log determinants.

        Both have the shape (n_classes, n_strengths, n_rows). On axes that make both the class's
        scatter and the pooled one diagonal, leaving a row out is a rank-one downdate.
        """
        (means, mean_rows), labels = self._means, sample.labels
        whitener = np.linalg.inv(np.linalg.cholesky(target.covariance))
        errors, means = whitener @ (sample.numbers - means[labels].T), means @ whitener.T
        class_weight, row_weight = self._rows[labels] - _PRIOR_ROWS, sample.weights.clip(max=1)
        inflation = class_weight / np.maximum(class_weight - row_weight, class_weight / 2)
        strengths = self._strengths[: 1 if self.covariance == "tied" else None, None]
        shape = len(means), len(strengths), len(labels)
        distances, log_determinants = np.empty(shape), np.empty(shape)
        for label, scatter in enumerate(target.scatter):
            eigenvalues, eigenvectors = np.linalg.eigh(whitener @ scatter @ whitener.T)
            in_class, eigenvalues = labels == label, eigenvalues.clip(1e-12) + strengths
            error, inverse = eigenvectors.T @ errors, 1 / eigenvalues
            offsets = (
                error * np.where(in_class, inflation, 1)
                + ((means - means[label]) @ eigenvectors).T[:, labels]
            )
            downdate = row_weight * inflation * (in_class + (strengths + _PRIOR_ROWS) / target.rows)
            determinant_ratio = (1 - downdate * (inverse @ error**2)).clip(1e-6)
            rows = (self._rows[label] + strengths - in_class * row_weight) / (
                1 + 1 / mean_rows[label].mean()
            )
            distances[label] = rows * (
                inverse @ offsets**2
                + downdate / determinant_ratio * (inverse @ (offsets * error)) ** 2
            )
            log_determinants[label] = np.log(eigenvalues).sum(axis=1)[:, None] + np.log(
                determinant_ratio
            )
            log_determinants[label] -= len(errors) * np.log(rows)
        return distances, log_determinants - 2 * np.log(np.diag(whitener)).sum()

    def _compute_student_log_density(self, distances: Floats, max_degrees: float) -> Floats:
        """Return the log of Student-t densities of unit covariance."""
        rows = np.minimum(self._rows[:, None] + self._strengths, self._rows.sum())
        rows, n = rows.clip(max=max_degrees - 2)[:, : distances.shape[1], None], len(self.columns)
        constant = compute_student_log_normalizer(rows + 2, n) + n / 2 * np.log1p(2 / rows)
        return np.asarray(constant - (rows + 2 + n) / 2 * np.log1p(distances / rows))

    def _compute_mean_loss(self, log_densities: Floats, sample: ValidationSample) -> Floats:
        """Return mean losses from log densities of shape (n_classes, n_candidates, n_rows)."""
        true_class, n = (
            (sample.labels, slice(None), np.arange(len(sample.labels))),
            len(self.columns),
        )
        joint = log_densities + sample.scores[:, None]
        class_loss = (log_sum_exp(joint, axis=0).T - joint[true_class]).clip(max=_MAX_ROW_LOSS)
        log_sd = np.log(self.moments.pooled.within[self.columns]).mean() / 2
        density_loss = (-log_densities[true_class] / n - log_sd).clip(max=_MAX_ROW_LOSS)
        return np.asarray(
            sample.weights
            @ (class_loss + _DENSITY_LOSS_WEIGHT * density_loss)
            / sample.weights.sum()
        )
