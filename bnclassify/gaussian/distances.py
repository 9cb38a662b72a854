"""Squared Mahalanobis distances, from the inverse of a covariance's Cholesky factor."""

import numpy as np

from bnclassify.utils.arrays import Floats
from bnclassify.utils.runtime import (
    compile_fastmath_subroutine,
    compile_inline_kernel,
    compile_subroutine,
)

type _Vector4 = tuple[float, float, float, float]
_TILE = 128  # rows in one tile, which fits in the CPU cache


def compute_squared_distances(values: Floats, mean: Floats, whitener: Floats) -> Floats:
    """Return ``|whitener @ (x - mean)|²`` for each column x of `values`.

    `whitener` is lower triangular. The kernel skips its zeros and never stores the product. With
    50 features, prediction takes a third longer with ``matmul``, and a sixth longer with ``trmm``.
    """
    padded_size = -(-len(mean) // 4) * 4
    padded, out = np.zeros((padded_size, padded_size)), np.zeros(values.shape[1])
    padded[: len(mean), : len(mean)] = whitener
    inputs = np.ascontiguousarray(values), np.ascontiguousarray(mean), padded
    _add_squared_distances(*inputs, np.zeros((padded_size, _TILE)), np.empty(4 * _TILE), out)
    return out


@compile_inline_kernel
def _add_squared_distances(
    values: Floats, mean: Floats, whitener: Floats, tile: Floats, sums: Floats, out: Floats
) -> None:
    """Add the distances to `out`, keeping a 4 x 4 block of `whitener` in registers at a time."""
    for start in range(0, len(out), _TILE):
        totals = out[start : start + _TILE]
        for column in range(len(mean)):
            source, centred = values[column][start:], tile[column]
            for row in range(len(totals)):
                centred[row] = source[row] - mean[column]
        for i in range(0, len(whitener), 4):
            for entry in range(4 * _TILE):
                sums[entry] = 0.0
            for j in range(0, i + 4, 4):
                a, b = _load_vector(whitener[i], j), _load_vector(whitener[i + 1], j)
                c, d = _load_vector(whitener[i + 2], j), _load_vector(whitener[i + 3], j)
                columns = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
                for row in range(_TILE):
                    x = columns[0][row], columns[1][row], columns[2][row], columns[3][row]
                    sums[row] = _add_dot_product(sums[row], a, x)
                    sums[_TILE + row] = _add_dot_product(sums[_TILE + row], b, x)
                    sums[2 * _TILE + row] = _add_dot_product(sums[2 * _TILE + row], c, x)
                    sums[3 * _TILE + row] = _add_dot_product(sums[3 * _TILE + row], d, x)
            for lane in range(4):
                whitened = sums[lane * _TILE :]
                for row in range(len(totals)):
                    totals[row] += whitened[row] * whitened[row]


@compile_subroutine
def _load_vector(values: Floats, start: int) -> _Vector4:
    return values[start], values[start + 1], values[start + 2], values[start + 3]


@compile_fastmath_subroutine
def _add_dot_product(total: float, a: _Vector4, b: _Vector4) -> float:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
