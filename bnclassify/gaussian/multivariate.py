"""Multivariate normal and Student-t densities, which integrate missing values out exactly.

`values` has the shape (n_columns, n_rows), with NaN for a missing value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import betaln, gammaln

from bnclassify.gaussian.distances import compute_squared_distances
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import serial_blas, split_range


class MissingPattern:
    """The locations of the NaNs in `values`, for conditioning on the observed entries.

    Attributes
    ----------
    mask : ndarray of shape (n_columns, n_rows)
    counts : ndarray of shape (n_rows,)
        The number of missing values in each row.
    batches : list of tuple
        The indices of rows with equal counts, which are solved together, and their missing columns.
    """

    def __init__(self, values: Floats) -> None:
        self.mask = mask = np.isnan(values)
        self.counts = mask.sum(axis=0) if mask.any() else np.zeros(values.shape[1], np.int64)
        self.batches: list[tuple[Ints, Ints]] = []
        for count in np.unique(self.counts[self.counts > 0]).tolist():
            rows = np.flatnonzero(self.counts == count)
            columns = np.nonzero(mask[:, rows].T)[1].reshape(-1, count)
            self.batches += [
                (rows[s], columns[s]) for s in split_range(len(rows), 2**20 // count**2)
            ]

    def impute(self, centred: Floats, precision: Floats, variance: Floats | None = None) -> Floats:
        """Set the missing entries of `centred` to their conditional means under `precision`.

        Return half the log determinant of each row's conditional precision. If `variance` is given,
        write the conditional variances to it instead, and return zeros.
        """
        centred[self.mask] = 0.0
        gradient, half_log_determinants = precision @ centred, np.zeros(len(self.counts))
        for rows, columns in self.batches:
            block = precision[columns[:, :, None], columns[:, None, :]]
            entries = columns, rows[:, None]
            if variance is None:
                centred[entries] = -np.linalg.solve(block, gradient[entries][:, :, None])[:, :, 0]
                half_log_determinants[rows] = np.linalg.slogdet(block)[1] / 2
            else:
                covariance = np.linalg.inv(block)
                centred[entries] = -np.matvec(covariance, gradient[entries])
                variance[entries] = covariance.diagonal(axis1=1, axis2=2)
        return half_log_determinants


@dataclass(frozen=True, eq=False)
class MultivariateDensity:
    """One multivariate normal or Student-t density for each class.

    Attributes
    ----------
    mean : ndarray of shape (n_classes, n_columns)
    scale : ndarray of shape (n_classes, n_columns, n_columns)
    degrees_of_freedom : ndarray of shape (n_classes,) or None
        None for normal densities.
    """

    mean: Floats
    scale: Floats
    degrees_of_freedom: Floats | None

    @cached_property
    def whiteners(self) -> Floats:
        """The whitening matrices: the inverse of each scale matrix's Cholesky factor."""
        with serial_blas:
            return np.array([dtrtri(root, lower=1)[0] for root in np.linalg.cholesky(self.scale)])

    @cached_property
    def _log_normalizers(self) -> Floats:
        """The Student-t log normalising constants, by class and number of observed values."""
        assert self.degrees_of_freedom is not None
        dimensions = np.arange(self.mean.shape[1] + 1).clip(1)
        return compute_student_log_normalizer(self.degrees_of_freedom[:, None], dimensions)

    def estimate_row_cost(self, missing_fraction: float) -> float:
        """Estimate the nanoseconds to score a row that lacks `missing_fraction` of its values."""
        n_classes, n_columns = self.mean.shape
        conditioning_cost = n_classes * 30 * (missing_fraction * n_columns) ** 2
        return float(self.mean.size * (2 + n_columns / 15) + conditioning_cost)

    def compute_log_density(self, values: Floats) -> Floats:
        """Return the log density of each row's observed `values`, of shape (n_classes, n_rows)."""
        missing = MissingPattern(values)
        n_observed = len(values) - missing.counts
        out = np.empty((len(self.mean), values.shape[1]))
        for label, whitener in enumerate(self.whiteners):
            complete, mean, log_volume = values, self.mean[label], -np.log(np.diag(whitener)).sum()
            if missing.batches:
                # The marginal distance equals the joint distance at the conditional means.
                complete, mean = values - mean[:, None], np.zeros(len(mean))
                with serial_blas:
                    log_volume += missing.impute(complete, whitener.T @ whitener)
            distance = compute_squared_distances(complete, mean, whitener)
            if self.degrees_of_freedom is None:
                out[label] = -(distance + n_observed * np.log(2 * np.pi)) / 2 - log_volume
            else:
                dof = self.degrees_of_freedom[label]
                penalty = (dof + n_observed) / 2 * np.log1p(distance / dof)
                out[label] = self._log_normalizers[label][n_observed] - penalty - log_volume
        out[:, n_observed == 0] = 0.0
        return out

    def impute_missing(self, values: Floats, label: int) -> Floats:
        """Return `values` with each NaN replaced by its conditional mean in class `label`."""
        centred, whitener = values - self.mean[label][:, None], self.whiteners[label]
        if (missing := MissingPattern(values)).batches:
            missing.impute(centred, whitener.T @ whitener)
        return np.asarray(centred + self.mean[label][:, None])

    def sample(self, labels: Ints, generator: np.random.Generator) -> Floats:
        """Draw one row from each class in `labels`, of shape (n_rows, n_columns)."""
        samples = generator.standard_normal((len(labels), self.mean.shape[1]))
        for label, root in enumerate(np.linalg.cholesky(self.scale)):
            samples[labels == label] = samples[labels == label] @ root.T
        if self.degrees_of_freedom is not None:
            dof = self.degrees_of_freedom[labels]
            samples *= np.sqrt(dof / generator.chisquare(dof))[:, None]
        return np.asarray(self.mean[labels] + samples)


class WhitenedMultivariateDensity(MultivariateDensity):
    """Multivariate densities built from their whitening matrices, which avoids a factorisation."""

    def __init__(self, mean: Floats, whiteners: Floats, degrees_of_freedom: Floats | None) -> None:
        vars(self).update(mean=mean, whiteners=whiteners, degrees_of_freedom=degrees_of_freedom)

    @cached_property
    def scale(self) -> Floats:
        """The scale matrices."""
        return np.asarray(np.linalg.inv(self.whiteners.transpose(0, 2, 1) @ self.whiteners), float)


def compute_student_log_normalizer(
    degrees_of_freedom: Floats | float, n_columns: Ints | int
) -> Floats:
    """Return the log normalising constant of a standard Student-t in `n_columns` dimensions."""
    # The beta function keeps this ratio of gamma functions accurate for millions of rows.
    log_ratio = gammaln(n_columns / 2) - betaln(degrees_of_freedom / 2, n_columns / 2)
    return np.asarray(log_ratio - n_columns / 2 * np.log(degrees_of_freedom * np.pi))
