"""The basis functions of one feature from which its effects are built, smoothest first."""

from dataclasses import dataclass, replace

import numpy as np

from bnclassify.data.variables import Bins, Continuous, Variable
from bnclassify.utils.arrays import Array, Floats, Ints

_MAX_DENSE_CATEGORIES = 64  # above this, each category has an indicator function
_MAX_INTERACTION_CATEGORIES = 24  # only the most frequent categories interact
_MAX_INTERACTION_FUNCTIONS = 8  # only the smoothest functions of a number interact
_MISSING_VARIANCE = 2.0  # of the missing state, relative to 1 for the bins
_SPECIAL_VARIANCE = 4.0  # of each special value, on the same scale


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions of one feature whose coefficients are independent in the prior.

    Attributes
    ----------
    levels : ndarray of shape (n_states + 1,)
        The level of each state, then of a missing value, at which every function is zero.
    row_levels : ndarray of shape (n_rows,)
        The level of each training row.
    functions : ndarray of shape (n_levels, n_functions) or None
        Their values. None stands for the identity matrix.
    variances : ndarray of shape (n_functions,)
        The prior variance of each coefficient, up to a scale.
    is_ordered : bool
        Whether the levels are bins, so that later functions are rougher.
    special_count : int
        How many of the last functions are indicators of special values, whose prior is fixed.
    """

    levels: Ints
    row_levels: Array
    functions: Floats | None
    variances: Floats
    is_ordered: bool = False
    special_count: int = 0

    @property
    def level_count(self) -> int:
        """The length of the feature's axis in a table."""
        return int(self.levels[-1]) + 1

    @property
    def roughness(self) -> Ints:
        """The approximate number of sign changes of each function; 0 for categories."""
        return np.arange(len(self.variances)) * self.is_ordered


@dataclass(frozen=True, eq=False)
class FeatureBases:
    """A feature's basis for its main effect, and a truncated basis for its interactions."""

    main_effect: Basis
    interaction: Basis

    @classmethod
    def from_codes(cls, variable: Variable, codes: Ints, weights: Floats) -> FeatureBases:
        """Return the bases of `variable`, orthonormal under the `weights` of its `codes`."""
        state_count = len(variable.states)
        probabilities = count_states(codes, weights, state_count) + 0.5
        probabilities /= probabilities.sum()
        levels = np.arange(state_count + 1)
        row_levels = _look_up_levels(levels, codes)
        if isinstance(variable, Bins) and (len(variable.edges) > 1 or variable.special_values):
            is_smooth = len(variable.edges) > 1
            covariance = (
                _compute_smooth_covariance(variable.edges, probabilities)
                if is_smooth
                else np.eye(state_count)
            )
            functions, variances = _compute_principal_components(covariance, probabilities)
            main_effect = Basis(levels, row_levels, functions, variances, is_ordered=True)
            smoothest = slice(_MAX_INTERACTION_FUNCTIONS)
            interaction = replace(
                main_effect,
                functions=functions[:, smoothest].copy(),
                variances=variances[smoothest],
            )
            if variable.special_values:
                main_effect = _separate_special_values(
                    main_effect, variable, covariance, probabilities
                )
            return cls(main_effect, interaction)
        if state_count <= _MAX_DENSE_CATEGORIES:
            main_effect = Basis(
                levels,
                row_levels,
                *_compute_principal_components(np.eye(state_count), probabilities),
            )
        else:
            main_effect = Basis(levels, row_levels, None, np.append(np.ones(state_count), 1e-12))
        if state_count <= _MAX_INTERACTION_CATEGORIES:
            return cls(main_effect, main_effect)
        # Ties with the first excluded state are excluded, so state order has no effect.
        is_frequent = probabilities > np.sort(probabilities)[-_MAX_INTERACTION_CATEGORIES - 1]
        frequent_count = int(is_frequent.sum())
        pooled = np.append(
            np.where(is_frequent, is_frequent.cumsum() - 1, frequent_count), frequent_count + 1
        )
        covariance = np.diag(np.append(np.ones(frequent_count), 0.0))
        components = _compute_principal_components(
            covariance, count_states(pooled[:-1], probabilities, frequent_count + 1)
        )
        return cls(main_effect, Basis(pooled, _look_up_levels(pooled, codes), *components))


def _separate_special_values(
    basis: Basis, variable: Bins, covariance: Floats, probabilities: Floats
) -> Basis:
    """Return a basis in which each special value has an indicator, and takes no smooth function."""
    special = variable.bin_count + np.arange(len(variable.special_values))
    regular_states = np.setdiff1d(np.arange(len(probabilities)), special)
    total = probabilities[regular_states].sum()
    smooth, variances = _compute_principal_components(
        covariance[np.ix_(regular_states, regular_states)], probabilities[regular_states] / total
    )
    functions = np.zeros((len(probabilities) + 1, len(variances) + len(special)))
    functions[regular_states, : len(variances)] = smooth[:-1]
    functions[:-1, len(variances) :] = (
        np.eye(len(probabilities))[:, special] - probabilities[special]
    )
    variances = np.append(variances, np.full(len(special), _SPECIAL_VARIANCE))
    return replace(basis, functions=functions, variances=variances, special_count=len(special))


def has_missing_state(variable: Variable) -> bool:
    """Return whether the last state of `variable` stands for a missing value."""
    return not isinstance(variable, Continuous) and variable.missing_state


def count_states(codes: Ints, weights: Floats | None, state_count: int) -> Floats:
    """Return the total of `weights` for each of the first `state_count` states in `codes`."""
    sums = np.bincount(codes + 1, weights, state_count + 1)[1 : state_count + 1]
    return sums.astype(float).round(6)  # so that equal weights tie


def _look_up_levels(levels: Ints, codes: Ints) -> Array:
    return levels.astype(np.min_scalar_type(levels[-1])).take(codes, mode="wrap")


def _compute_principal_components(
    covariance: Floats, probabilities: Floats
) -> tuple[Floats, Floats]:
    """Return the principal components of a random effect, and their variances.

    Over the data they have mean zero and are uncorrelated, so the likelihood nearly separates
    their coefficients, as the prior does.
    """
    roots = np.sqrt(probabilities)
    variances, vectors = np.linalg.eigh(
        roots[:, None] * _center_covariance(covariance, probabilities) * roots
    )
    selected = np.flatnonzero(variances > 1e-10)[::-1]
    functions = np.vstack([vectors[:, selected] / roots[:, None], np.zeros(len(selected))])
    return functions, variances[selected]


def _compute_smooth_covariance(edges: Floats, probabilities: Floats) -> Floats:
    """Return the prior covariance of an effect over the bins of `edges` and any further states.

    The effect is a trend in the value, a trend in its rank, a smooth curve and a random walk. The
    walk allows steps.
    """
    bin_count = len(edges) + 1
    bin_probabilities = probabilities[:bin_count] / probabilities[:bin_count].sum()
    # A position averages a bin's quantile and index, which spreads out the low-count bins.
    positions = (
        bin_probabilities.cumsum() - bin_probabilities / 2 + np.linspace(0, 1, bin_count)
    ) / 2
    distances = np.abs(positions[:, None] - positions) / np.ptp(positions)
    midpoints = _standardize_midpoints(edges, bin_probabilities)
    kernels = (
        np.outer(midpoints, midpoints),
        np.outer(positions, positions),
        (1 + 5 * distances) * np.exp(-5 * distances),
    )
    bin_covariance = sum(
        _normalize_covariance(kernel, bin_probabilities) for kernel in kernels
    ) + 0.6 * _normalize_covariance(-distances, bin_probabilities)
    covariance = _MISSING_VARIANCE * np.eye(len(probabilities))
    covariance[:bin_count, :bin_count] = _normalize_covariance(bin_covariance, bin_probabilities)
    return covariance


def _standardize_midpoints(edges: Floats, probabilities: Floats) -> Floats:
    """Return each bin's midpoint, centered, scaled, and with tails compressed by arcsinh."""
    edges = edges / np.abs(edges).max()
    bounds = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
    midpoints = (bounds[1:] + bounds[:-1]) / 2
    midpoints -= np.interp(0.5, probabilities.cumsum() - probabilities / 2, midpoints)
    values: Floats = np.arcsinh(midpoints / (2 * probabilities @ np.abs(midpoints)))
    return values.round(2)  # edges are rounded for their labels, differently in each unit


def _center_covariance(covariance: Floats, probabilities: Floats) -> Floats:
    means = covariance @ probabilities
    centered: Floats = covariance - means - means[:, None] + probabilities @ means
    return centered


def _normalize_covariance(covariance: Floats, probabilities: Floats) -> Floats:
    """Return `covariance` centered and scaled to a mean variance of 1 under `probabilities`."""
    centered = _center_covariance(covariance, probabilities)
    scaled: Floats = centered / (probabilities @ centered.diagonal())
    return scaled
