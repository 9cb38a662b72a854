"""A member with one multivariate Student-t density for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bnclassify.data.schema import EncodedRows
from bnclassify.ensemble.features import BinnedFeatures
from bnclassify.ensemble.table_member import list_all_pairs
from bnclassify.gaussian.moments import Moments, get_diagonals, scale_matrices
from bnclassify.gaussian.multivariate import MultivariateDensity
from bnclassify.gaussian.normal_posterior import fit_normals
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require

_MAX_FEATURES, _DEGREES_OF_FREEDOM = 100, 15.0
_PRIOR_ROWS = 4.0


@dataclass(frozen=True, eq=False)
class StudentTMember:
    """The class densities over numeric features, evaluated at the mean of each bin.

    Attributes
    ----------
    feature : ndarray of shape (n,)
    bin_means : ndarray of shape (n, max_states + 1)
        The number for a missing value and then for each state. Infinity means none.
    mean, scale : ndarray of shape (n_classes, n) and (n_classes, n, n)
    special_states, special_scores : ndarray of shape (2, n_special) and (n_classes, n_special)
        The feature and the code of each special value, and its log likelihood ratios.
    """

    feature: Ints
    bin_means: Floats
    mean: Floats
    scale: Floats
    degrees_of_freedom: float
    special_states: Ints
    special_scores: Floats
    kind: ClassVar[str] = "gaussian"

    def __post_init__(self) -> None:
        feature_shape = (self.feature.size,)
        require(
            self.feature.shape == self.bin_means.shape[:-1] == self.mean.shape[1:] == feature_shape
            and self.scale.shape == self.mean.shape + feature_shape,
            f"feature, centres, mean and scale have inconsistent shapes: {self.feature.shape}, "
            f"{self.bin_means.shape}, {self.mean.shape} and {self.scale.shape}.",
        )
        shapes = self.special_states.shape, self.special_scores.shape
        count = self.special_states.size // 2
        require(
            shapes == ((2, count), (len(self.mean), count))
            and np.isin(self.special_states[0], self.feature).all(),
            f"special_states and special_scores do not match the densities; got shapes {shapes}.",
        )

    @cached_property
    def _density(self) -> MultivariateDensity:
        return MultivariateDensity(
            self.mean, self.scale, np.full(len(self.mean), self.degrees_of_freedom)
        )

    def matches_sizes(self, sizes: Ints) -> bool:
        """Return whether the member can score rows whose variables have `sizes` states."""
        is_covered = (self.feature >= 0) & (self.bin_means.shape[1] > sizes[:-1][self.feature])
        return bool(is_covered.all() and len(self.mean) == sizes[-1])

    def compute_scores(self, codes: Ints) -> Floats:
        """Return the log density of each row's observed numbers, of shape (n_classes, n_rows)."""
        scores = self._density.compute_log_density(
            _look_up_bin_means(codes[self.feature], self.bin_means)
        )
        # Special values are correlated within a row, so their log ratios are averaged.
        matches = codes[self.special_states[0]] == self.special_states[1, :, None]
        scores += self.special_scores @ matches / matches.sum(axis=0).clip(1)
        return scores

    def count_parameters(self) -> int:
        """Return the number of means and covariances."""
        return self.mean.size * (len(self.feature) + 3) // 2

    def list_arcs(self) -> Ints:
        """Return the arcs between features, as distinct (parent, child) rows."""
        return list_all_pairs(self.feature)


def fit_student_member(
    features: BinnedFeatures, ranked_features: Ints, codes: Ints
) -> StudentTMember | None:
    """Return densities shrunk toward the pooled covariance, if any numeric feature varies."""
    selected = ranked_features[features.is_numeric[ranked_features]][:_MAX_FEATURES]
    if not len(selected):
        return None
    rows = EncodedRows(
        codes[-1:], _look_up_bin_means(codes[selected], features.bin_means[selected])
    )
    moments = Moments.from_rows(
        rows, len(features.prior), dict(enumerate(selected.tolist())), pairs=True
    )
    (normals,) = fit_normals(moments, [None], "full")
    selected, feature_count = selected[normals.columns], len(normals.columns)
    if not feature_count:
        return None
    class_weights = get_diagonals(moments.weight)[:, normals.columns].mean(axis=1)[:, None, None]
    origin, unit = moments.scale.origin[normals.columns], moments.scale.unit[normals.columns]
    scatter, identity = (
        scale_matrices(normals.covariance, unit[None]) * class_weights,
        np.eye(feature_count),
    )
    # One pseudo-row per feature shrinks each class to the pooled covariance, and that to diagonal.
    pooled = scatter.sum(axis=0) / class_weights.sum()
    pooled *= (class_weights.sum() + feature_count * identity) / (
        class_weights.sum() + feature_count
    )
    scale = (scatter + feature_count * pooled) / (class_weights + feature_count) + 2e-3 * identity
    mean, special = origin + unit * normals.mean, _fit_special_values(features, selected, codes)
    return StudentTMember(
        selected, features.bin_means[selected], mean, scale, _DEGREES_OF_FREEDOM, *special
    )


def _fit_special_values(
    features: BinnedFeatures, selected: Ints, codes: Ints
) -> tuple[Ints, Floats]:
    """Return the special states of the `selected` features, and their log likelihood ratios."""
    ends = features.schema.sizes[:-1] - (features.missing_codes >= 0)
    states = [
        (f, code) for f in selected.tolist() for code in range(features.bin_counts[f], ends[f])
    ]
    prior = features.prior[:, None]
    counts = np.zeros((len(prior), len(states))) + _PRIOR_ROWS * prior
    for index, (feature, code) in enumerate(states):
        counts[:, index] += np.bincount(codes[-1, codes[feature] == code], minlength=len(prior))
    return np.array(states, np.int64).reshape(-1, 2).T, np.log(counts / counts.sum(axis=0) / prior)


def _look_up_bin_means(codes: Ints, bin_means: Floats) -> Floats:
    numbers = np.take_along_axis(bin_means, codes.astype(np.intp) + 1, axis=1)
    numbers[np.isinf(numbers)] = np.nan
    return numbers
