"""The sufficient statistics of numeric columns: weights, means and sums of squares by class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bnclassify.core.families import check_model_size
from bnclassify.data.schema import EncodedRows
from bnclassify.gaussian.scale import Scale
from bnclassify.utils.arrays import Array, Flags, Floats, Ints, compute_offsets
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import compile_kernel, map_parallel, serial_blas, split_range


class PooledMoments(NamedTuple):
    """Each column over all classes: its mean, its variance, and its variance within classes."""

    mean: Floats
    variance: Floats
    within: Floats
    varies: Flags


@dataclass(frozen=True, eq=False)
class Moments:
    """Moments that add up across batches, taken in the origin and unit of `scale`.

    Each array has the shape (n_classes, n_columns, n_columns). Entry ``[c, i, j]`` is taken over
    the rows of class c in which both columns are observed, so a missing value loses no row. Where
    pairs are not needed, the last axis has length one and stands for j = i.

    Attributes
    ----------
    weight, mean, squares : ndarray
        The weight of those rows, the mean of column i and its squared deviations.
    products : ndarray
        The products of the two columns' deviations.
    """

    scale: Scale
    weight: Floats
    mean: Floats
    squares: Floats
    products: Floats

    def __post_init__(self) -> None:
        shape = self.weight.shape
        shapes_match = shape == self.mean.shape == self.squares.shape == self.products.shape
        shapes_match &= self.scale.low.shape == self.scale.high.shape == shape[1:2]
        require(
            shapes_match and len(shape) == 3 and shape[2] in (1, shape[1]),
            "weight, mean, squares and products must share the shape (n_classes, n_columns, "
            f"n_columns or 1); got {shape}, {self.mean.shape}, {self.squares.shape} and "
            f"{self.products.shape}, with a scale of shape {self.scale.low.shape}.",
        )

    @classmethod
    def from_rows(
        cls, rows: EncodedRows, n_classes: int, variables: Mapping[int, Hashable], *, pairs: bool
    ) -> Moments:
        """Return the moments of `variables`, which maps schema positions to names."""
        names, positions = list(variables.values()), np.array([*variables], np.int64)
        shape = (n_classes, len(names), len(names) if pairs else 1)
        check_model_size(4.0 * np.prod(shape), "Use covariance='diagonal', or fewer columns.")

        def compute_chunk_moments(span: slice) -> Moments:
            labels = rows.codes[-1, span]
            order = np.argsort(labels, kind="stable")
            values = _gather_values(rows.numbers, positions, (order + span.start).view(np.uint64))
            weights = np.ones(len(order)) if rows.weights is None else rows.weights[span][order]
            moments = cls(scale := Scale.from_columns(values, names), *np.zeros((4, *shape)))
            if scale.origin.any():
                values -= scale.origin[:, None]
            values *= 1 / scale.unit[:, None]
            starts = compute_offsets(np.bincount(labels, minlength=n_classes))
            for label in np.flatnonzero(np.diff(starts)).tolist():
                class_rows = slice(starts[label], starts[label + 1])
                moments._fill_class(label, values[:, class_rows], weights[class_rows])
            return moments

        spans = split_range(len(rows), max(2**19 // max(1, shape[1]), 16 * n_classes * shape[2]))
        with serial_blas:
            chunk_moments = map_parallel(
                compute_chunk_moments, spans, 5.0 * rows.numbers.size, "Counting"
            )
            return reduce(Moments.merge, chunk_moments)

    def _fill_class(self, label: int, values: Floats, weights: Floats) -> None:
        has_pairs, observed = self.weight.shape[2] > 1, None
        weight, sums = np.full((len(values), 1), weights.sum()), values @ weights
        if np.isnan(sums).any():
            observed, values = (~np.isnan(values)).astype(np.float64), np.nan_to_num(values)
            weight, sums = (observed @ weights)[:, None], values @ weights
        center = sums[:, None] / weight.clip(1e-300)
        values -= center
        if observed is not None:
            values *= observed
        weighted = values if (weights == 1).all() else values * weights
        shift = np.zeros((len(values), 1))
        if has_pairs and observed is not None:
            weight = (observed * weights) @ observed.T
            shift = weighted @ observed.T / weight.clip(1e-300)
            squares = ((weighted * values) @ observed.T - weight * shift**2).clip(0)
        else:
            squares = np.einsum("ir,ir->i", weighted, values)[:, None]
        self.weight[label], self.mean[label], self.squares[label] = weight, center + shift, squares
        self.products[label] = (
            weighted @ values.T - weight * shift * shift.T if has_pairs else squares
        )

    def merge(self, other: Moments) -> Moments:
        """Return the moments of both batches, by the update of Chan, Golub and LeVeque."""
        scale = self.scale.merge(other.scale)
        first, second = self._change_scale(scale), other._change_scale(scale)
        weight = first.weight + second.weight
        fraction, delta = second.weight / weight.clip(1e-300), second.mean - first.mean
        between = delta * first.weight * fraction
        other_delta = delta.transpose(0, 2, 1) if delta.shape[2] > 1 else delta
        squares = first.squares + second.squares + between * delta
        products = first.products + second.products + between * other_delta
        return Moments(scale, weight, first.mean + delta * fraction, squares, products)

    def _change_scale(self, scale: Scale) -> Moments:
        ratio = (self.scale.unit / scale.unit)[:, None]
        shift = ((self.scale.origin - scale.origin) / scale.unit)[:, None]
        mean = np.where(self.weight > 0, self.mean * ratio + shift, 0)
        products = scale_matrices(self.products, ratio.T)
        return Moments(scale, self.weight, mean, self.squares * ratio**2, products)

    def scale_weights(self, factor: float | Floats) -> Moments:
        """Return the moments with every weight multiplied by `factor`."""
        weight, squares, products = (factor * a for a in (self.weight, self.squares, self.products))
        return replace(self, weight=weight, squares=squares, products=products)

    def recode_classes(self, codes: Ints, n_classes: int) -> Moments:
        """Return the moments among `n_classes` classes, with class i moved to ``codes[i]``."""
        arrays = np.zeros((4, n_classes, *self.weight.shape[1:]))
        arrays[:, codes] = self.weight, self.mean, self.squares, self.products
        return Moments(self.scale, *arrays)

    @cached_property
    def pooled(self) -> PooledMoments:
        """Each column's moments over all the classes."""
        weight, means, squares = map(get_diagonals, (self.weight, self.mean, self.squares))
        total = weight.sum(axis=0).clip(1e-300)
        mean = (weight * means).sum(axis=0) / total
        variance = (squares + weight * (means - mean) ** 2).sum(axis=0) / total
        # One pseudo-row of the total variance keeps this positive when each class has a single row.
        degrees_of_freedom = (weight - weight.clip(max=1)).sum(axis=0)
        significant_squares = np.where(squares > weight * (1e-13 * means) ** 2, squares, 0).sum(
            axis=0
        )
        # The total variance is capped, since distant classes inflate it without bound.
        overall = np.where(
            significant_squares > 0,
            np.minimum(variance, 100 * significant_squares / degrees_of_freedom.clip(1)),
            variance,
        )
        within = (squares.sum(axis=0) + overall / (1 + degrees_of_freedom)) / (
            1 + degrees_of_freedom
        )
        rounding_error = self.scale.rounding * np.abs(mean + self.scale.origin / self.scale.unit)
        return PooledMoments(mean, variance, within, np.sqrt(variance) > rounding_error)


@compile_kernel
def _gather_values(numbers: Floats, positions: Ints, rows: Array) -> Floats:
    """Return ``numbers[positions][:, rows]``, twice as fast as NumPy does."""
    out = np.empty((len(positions), len(rows)))
    for column in range(len(positions)):
        source, target = numbers[positions[column]], out[column]
        for row in range(len(rows)):
            target[row] = source[rows[row]]
    return out


def get_diagonals(matrices: Array) -> Floats:
    """Return the entries j = i of an array shaped like those of `Moments`."""
    return matrices[:, :, 0] if matrices.shape[2] == 1 else np.einsum("cii->ci", matrices)


def scale_matrices(matrices: Floats, factors: Floats) -> Floats:
    """Multiply entry ``[c, i, j]`` of `matrices` by ``factors[c, i] * factors[c, j]``."""
    column_factors = factors[:, None, :] if matrices.shape[2] > 1 else factors[:, :, None]
    return matrices * factors[:, :, None] * column_factors
