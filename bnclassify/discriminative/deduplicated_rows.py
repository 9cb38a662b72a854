"""The distinct training rows, and the likelihood of their classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from bnclassify.data.schema import EncodedRows
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp
from bnclassify.utils.errors import LimitError

_SCORE_ARRAY_COUNT = 4  # arrays of shape (n_classes, n_rows) that a fit holds at once


@dataclass(frozen=True, eq=False)
class DeduplicatedRows:
    """Each distinct row of features once, in an order that depends only on its values.

    Score arrays have shape (n_classes, n_rows), or (1, n_rows) of log odds for two classes.

    Attributes
    ----------
    codes : ndarray of shape (n_features, n_rows)
    counts : ndarray of shape (n_classes, n_rows)
        How many effective rows of each class have those features.
    """

    codes: Ints
    counts: Floats

    @classmethod
    def from_rows(cls, rows: EncodedRows, sizes: Ints) -> DeduplicatedRows:
        """Merge equal `rows`, so that integer weights and repeated rows are equivalent."""
        features, labels, class_count = rows.codes[:-1], rows.codes[-1], int(sizes[-1])
        keys = np.zeros(len(rows), np.int64)
        salts = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, len(features))
        for column, salt in zip(features, salts, strict=True):
            keys += column * salt
        _, first_rows, row_indices = np.unique(keys, return_index=True, return_inverse=True)
        if len(first_rows) * class_count > (max_scores := limits.ROW_SCORES // _SCORE_ARRAY_COUNT):
            raise LimitError(
                f"parameters='conditional' would store a score for each of {len(first_rows):,} "
                f"distinct rows and {class_count:,} classes; the limit is {max_scores:,}. Fit a "
                "sample of the rows, or use parameters='hierarchical'."
            )
        flat_indices = labels.astype(np.int64) * len(first_rows) + row_indices
        counts = np.bincount(flat_indices, rows.weights, class_count * len(first_rows)).reshape(
            class_count, -1
        )
        return cls(features.take(first_rows, axis=1), counts.astype(float))

    @cached_property
    def totals(self) -> Floats:
        """The number of observations of each row."""
        totals: Floats = self.counts.sum(axis=0)
        return totals

    @cached_property
    def scored_counts(self) -> Floats:
        """The counts of the classes that have scores: class 1 alone if there are two."""
        return self.counts[1:] if len(self.counts) == 2 else self.counts

    def compute_intercepts(self) -> Floats:
        """Return the scores that predict the class frequencies."""
        log_counts: Floats = np.log(self.counts.sum(axis=1) + 1e-6 * self.totals.sum())
        return np.diff(log_counts) if len(log_counts) == 2 else log_counts - log_counts.mean()

    def compute_loss(self, scores: Floats) -> float:
        """Return the negative conditional log-likelihood of `scores`."""
        if len(self.counts) == 2:  # np.logaddexp is several times slower
            log_normalizers = scores[0].clip(0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            log_normalizers = log_sum_exp(scores, axis=0)
        return float(self.totals @ log_normalizers - np.vdot(self.scored_counts, scores))

    def compute_derivatives(self, scores: Floats) -> LikelihoodDerivatives:
        """Return the gradient and Hessian of the log-likelihood at `scores`."""
        is_binary = len(self.counts) == 2
        probabilities = expit(scores) if is_binary else np.exp(scores - log_sum_exp(scores, axis=0))
        expected = self.totals * probabilities
        return LikelihoodDerivatives(self.scored_counts - expected, expected, probabilities)


@dataclass(frozen=True, eq=False)
class LikelihoodDerivatives:
    """Derivatives of the log-likelihood with respect to the scores; `residuals` is the gradient."""

    residuals: Floats
    expected_counts: Floats
    probabilities: Floats

    @property
    def curvatures(self) -> Floats:
        """The diagonal of the negative Hessian."""
        return self.expected_counts * (1 - self.probabilities)

    def multiply_hessian(self, step: Floats) -> Floats:
        """Return the negative Hessian times `step`, which is overwritten."""
        step -= np.einsum("cr,cr->r", self.probabilities, step)
        step *= self.expected_counts
        return step


def get_free_score_fraction(score_row_count: int) -> float:
    """Return the fraction of a row's scores that are free; softmax ignores their sum."""
    return max(score_row_count - 1, 1) / score_row_count
