"""A member with a kernel density for each class, with a nearest-neighbour bandwidth."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bnclassify.ensemble.features import BinnedFeatures
from bnclassify.ensemble.kdb import FeatureInformation
from bnclassify.ensemble.table_member import Binnings, list_all_pairs
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import compile_kernel, run_parallel_ranges

_MAX_FEATURES, _MAX_POINTS, _MAX_COORDINATES = 64, 2**15, 2**19
_NEIGHBOUR_COUNT, _POWER, _SOFTENING, _PRIOR_STRENGTH = 32, 4.0, 0.02, 50.0
_MAX_DISTANCE = 2**15 - 1  # distances fit in 16 bits, so that many are summed at once
_BLOCK_POINTS = 1024
_MISMATCH_DISTANCE = 1.5  # the distance between two states of a category, in standard deviations


@dataclass(frozen=True, eq=False)
class KernelDensityMember:
    """Stored training rows, under a city-block distance that skips missing values.

    A point at the fraction d of the distance to the farthest neighbour has the weight ``(d +
    softening) ** -power``, minus the weight of that neighbour.

    Attributes
    ----------
    binnings : Binnings
        The coordinate of each state on its feature's axis.
    mismatch : ndarray of shape (n,)
        The distance between any two states of a category; 0 for a number.
    points, labels : ndarray of shape (n, n_rows) and (n_rows,)
    pseudo_counts : ndarray of shape (n_classes,)
        The weight that is added to each class's kernel sum.
    """

    binnings: Binnings
    mismatch: Ints
    points: Ints
    labels: Ints
    pseudo_counts: Floats
    n_neighbours: int
    power: float
    softening: float
    kind: ClassVar[str] = "kernel"

    def __post_init__(self) -> None:
        shapes = self.mismatch.shape, self.labels.shape, self.points.shape
        feature_count, point_count = self.binnings.feature.size, self.labels.size
        expected = (feature_count,), (point_count,), (feature_count, point_count)
        require(
            shapes == expected,
            f"mismatch, labels and points must have shapes {expected}; got {shapes}.",
        )
        invalid = self.labels[(self.labels < 0) | (self.labels >= len(self.pseudo_counts))].tolist()
        require(not invalid, f"labels must index pseudo_counts; got {invalid[:5]}.")
        require(
            0 < self.n_neighbours <= point_count,
            f"n_neighbours must be from 1 to {point_count}; got {self.n_neighbours}.",
        )

    @cached_property
    def _int16_arrays(self) -> list[Ints]:
        return [np.ascontiguousarray(array, np.int16) for array in (self.points, self.mismatch)]

    def matches_sizes(self, sizes: Ints) -> bool:
        """Return whether the member can score rows whose variables have `sizes` states."""
        return self.binnings.matches_sizes(sizes[:-1]) and self.pseudo_counts.shape == (sizes[-1],)

    def compute_scores(self, codes: Ints, left_out: Ints | None = None) -> Floats:
        """Return unnormalized log densities of `codes`; `left_out` is a point to skip per row."""
        row_count, class_count = codes.shape[1], len(self.pseudo_counts)
        coordinates = np.ascontiguousarray(self.binnings.bin_codes(codes).T, np.int32)
        left_out = np.full(row_count, -1) if left_out is None else left_out
        distances = np.full((row_count, self.n_neighbours), _MAX_DISTANCE, np.int16)
        nearest = np.zeros(distances.shape, np.int64)

        def search_rows(start: int, stop: int) -> None:
            rows = slice(start, stop)
            _find_nearest_points(
                *self._int16_arrays,
                coordinates[rows],
                left_out[rows],
                distances[rows],
                nearest[rows],
            )

        run_parallel_ranges(search_rows, np.full(row_count, self.points.size / 10))
        relative_distances = (distances + 1.0) / (distances[:, -1:] + 1.0) + self.softening
        weights = relative_distances**-self.power - relative_distances[:, -1:] ** -self.power
        flat_indices = (
            self.labels[nearest].astype(np.int64) * row_count + np.arange(row_count)[:, None]
        )
        sums = np.bincount(flat_indices.ravel(), weights.ravel(), class_count * row_count)
        return np.asarray(
            np.log1p(sums.reshape(class_count, row_count) / self.pseudo_counts[:, None])
        )

    def count_parameters(self) -> int:
        """Return the number of stored coordinates and labels."""
        return self.points.size + len(self.labels)

    def list_arcs(self) -> Ints:
        """Return the arcs between features, as distinct (parent, child) rows."""
        return list_all_pairs(self.binnings.feature)


def fit_kernel_density(
    features: BinnedFeatures, information: FeatureInformation, codes: Ints
) -> KernelDensityMember:
    """Return a member of the leading rows of `codes`, with axes scaled by feature relevance."""
    selected = information.ranked_features[:_MAX_FEATURES]
    codes = np.ascontiguousarray(codes[:, : min(_MAX_POINTS, _MAX_COORDINATES // len(selected))])
    is_numeric, sizes = features.is_numeric[selected], features.schema.sizes[selected]
    axis_lengths = np.sqrt(np.sort(information.relevance)[::-1][:_MAX_FEATURES] + 1e-6)
    axis_lengths *= (_MAX_DISTANCE - len(selected)) / 6 / axis_lengths.sum()
    # Numbers are in standard deviations, up to three. A missing one lies at the mean.
    axes = (np.nan_to_num(features.bin_means[selected], posinf=0).clip(-3, 3) + 3) * axis_lengths[
        :, None
    ]
    coordinates = [
        axes[index, 1 : size + 1] if is_numeric[index] else np.arange(size)
        for index, size in enumerate(sizes)
    ]
    binnings = Binnings(selected, sizes, np.hstack(coordinates).astype(np.int32))
    points = binnings.bin_codes(codes)
    points = np.where((points < 0) & is_numeric[:, None], axes[:, :1], points).astype(np.int16)
    mismatch = np.where(is_numeric, 0, _MISMATCH_DISTANCE * axis_lengths + 1).astype(np.int16)
    totals = np.bincount(codes[-1], minlength=len(features.prior)) + 0.5
    kernel_parameters = min(_NEIGHBOUR_COUNT, codes.shape[1]), _POWER, _SOFTENING
    return KernelDensityMember(
        binnings,
        mismatch,
        points,
        codes[-1],
        _PRIOR_STRENGTH * totals / totals.sum(),
        *kernel_parameters,
    )


@compile_kernel
def _find_nearest_points(
    points: Ints,
    mismatches: Ints,
    coordinates: Ints,
    left_out: Ints,
    distances: Array,
    nearest: Ints,
) -> None:
    """Write each row's smallest `distances` in ascending order, and their `nearest` points."""
    buffer, last = np.empty(_BLOCK_POINTS, np.int16), distances.shape[1] - 1
    for start in range(0, points.shape[1], _BLOCK_POINTS):
        sums = buffer[: points.shape[1] - start]
        for row in range(len(coordinates)):
            sums[:] = 0
            for axis, mismatch in enumerate(mismatches):
                coordinate, axis_points = np.int16(coordinates[row, axis]), points[axis, start:]
                for index in range(len(sums) if coordinates[row, axis] >= 0 and mismatch else 0):
                    sums[index] += mismatch if axis_points[index] != coordinate else np.int16(0)
                for index in range(
                    len(sums) if coordinates[row, axis] >= 0 and not mismatch else 0
                ):
                    sums[index] += max(axis_points[index], coordinate) - min(
                        axis_points[index], coordinate
                    )
            row_distances, row_nearest, bound = distances[row], nearest[row], distances[row, last]
            for index in range(len(sums)):
                if sums[index] < bound and start + index != left_out[row]:
                    rank = last
                    while rank and row_distances[rank - 1] > sums[index]:
                        row_distances[rank], row_nearest[rank], rank = (
                            row_distances[rank - 1],
                            row_nearest[rank - 1],
                            rank - 1,
                        )
                    row_distances[rank], row_nearest[rank] = sums[index], start + index
                    bound = row_distances[last]
