"""Deterministic samples of coalitions, and the Shapley value estimator for them.

A player's value is its mean gain over coalitions in which every size is equally likely. A draw is
one coalition with its complement, which together split any interaction of two players exactly.
Draws come from a Sobol sequence, and a regression removes the variance due to coalition size.

A draw may also be *rotated*: it then contains every cyclic shift of its coalition. How often
it contains two players together depends only on their cyclic distance, so n/2 more
regressors remove every interaction of three players, where plain draws would need n**2/2.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.runtime import split_range

_EXTRA_DRAWS = 30  # for the three size regressors, and for the first standard error


@dataclass(frozen=True)
class CoalitionDesign:
    """An infinite, deterministic sequence of draws over `player_count` players."""

    player_count: int
    is_rotated: bool

    @property
    def draw_size(self) -> int:
        """The number of coalitions in a draw."""
        return 2 * self.player_count if self.is_rotated else 2

    @property
    def exact_size_count(self) -> int:
        """The number of smallest sizes that one draw covers exactly. Each is drawn once, first."""
        return 1 + self.is_rotated

    @property
    def min_draws(self) -> int:
        """The minimum number of draws for an estimate."""
        return (
            (self.player_count // 2 if self.is_rotated else 1)
            + self.exact_size_count
            + _EXTRA_DRAWS
        )

    def generate_coalitions(self, draws: slice) -> Flags:
        """Return the coalitions in `draws`, as a mask of shape (player_count, coalition_count)."""
        n, base = self.player_count, _get_base_coalitions(self, draws.stop)[:, draws]
        rotations = base.T[:, (np.arange(n)[:, None] + np.arange(self.draw_size // 2)) % n]
        return (
            np.concatenate((rotations, ~rotations), axis=2).transpose(1, 0, 2).reshape(n, -1).copy()
        )

    def estimate_values(self, gains: Floats) -> tuple[Floats, Floats]:
        """Return Shapley values and standard errors, from the mean `gains` of the first draws."""
        regressors, pseudoinverse, variance_weights = _build_regression(self, gains.shape[1])
        coefficients = gains @ pseudoinverse
        return coefficients[:, 0], np.sqrt(
            (gains - coefficients @ regressors) ** 2 @ variance_weights
        )


@lru_cache(maxsize=128)
def _build_regression(design: CoalitionDesign, draw_count: int) -> tuple[Floats, Floats, Floats]:
    """Return the regressors, their pseudoinverse, and each residual's weight in the variance.

    Each regressor but the first has a mean of exactly zero. The variance is the jackknife's, since
    some sizes vary more than others.
    """
    n, coalitions = design.player_count, _get_base_coalitions(design, draw_count).T
    sizes, min_sizes = coalitions.sum(axis=1), np.minimum(np.arange(n + 1), np.arange(n, -1, -1))
    # Three players give a parabola in the size. More of them change fastest at the small sizes.
    size_regressors = (
        min_sizes * (n - min_sizes) / n**2,
        np.log1p(min_sizes),
        np.log1p(min_sizes) ** 2,
    )
    by_size = np.column_stack(
        [*size_regressors, min_sizes[:, None] == np.arange(design.exact_size_count)]
    )
    columns = [np.ones(draw_count), *(by_size - by_size.mean(axis=0))[sizes].T]
    # The count at the last distance follows from the others.
    for distance in range(1, n // 2 if design.is_rotated else 0):
        pair_counts = (coalitions & np.roll(coalitions, distance, axis=1)).sum(axis=1)
        columns.append(pair_counts - sizes * (sizes - 1) / (n - 1))
    pseudoinverse = np.linalg.pinv(regressors := np.array(columns))
    leverage = (pseudoinverse * regressors.T).sum(axis=1)
    return regressors, pseudoinverse, (pseudoinverse[:, 0] / (1 - leverage).clip(1e-3)) ** 2


def _get_base_coalitions(design: CoalitionDesign, draw_count: int) -> Flags:
    """Return the smaller coalition of each of the first draws."""
    return _sample_sobol_coalitions(design, 1 << (draw_count - 1).bit_length())[:, :draw_count]


@lru_cache(maxsize=32)
def _sample_sobol_coalitions(design: CoalitionDesign, draw_count: int) -> Flags:
    from scipy.stats import qmc

    n, coalitions = design.player_count, np.empty((design.player_count, draw_count), bool)
    sequence = qmc.Sobol(min(n + 1, qmc.Sobol.MAXDIM), seed=0)
    for batch in split_range(draw_count, 256):
        points = sequence.random(batch.stop - batch.start)
        keys = points[:, 1 + np.arange(n) % (sequence.d - 1)]
        sizes = design.exact_size_count + (
            points[:, 0] * ((n + 1) / 2 - design.exact_size_count)
        ).astype(int)
        if not batch.start:
            sizes[: design.exact_size_count] = range(design.exact_size_count)
        coalitions[:, batch] = np.sort(keys, axis=1)[np.arange(len(keys)), sizes] > keys.T
    return coalitions
