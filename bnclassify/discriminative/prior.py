"""The Gaussian prior on the coefficients, with scales that are learnt from the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnclassify.discriminative.deduplicated_rows import get_free_score_fraction
from bnclassify.discriminative.design_matrix import Term
from bnclassify.utils.arrays import Flags, Floats, Ints

_INITIAL_SCALES = 100.0, 0.5, 0.12  # of the intercept, main effects and interactions
_ROUGHNESS_BANDS = 1, 3, 8  # upper bounds, exclusive
_HYPERPRIOR_STRENGTHS = 2.0, 4.0, 4.0, 4.0  # shrink each factor to 1, in degrees of freedom
_MAX_FACTOR_RATIO = 5.0


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """Each coefficient's variance: a base variance times a factor for each of its four groups.

    The groups are all main effects or all interactions; the equally rough functions among those;
    one term; and the smooth or the rough part of one term. So scales are partially pooled.

    Attributes
    ----------
    base_variances : ndarray of shape (n_coefficients,)
    groups, factors : ndarray of shape (4, n_coefficients)
    is_learnt : ndarray of shape (n_coefficients,)
        False for the intercept and for special values, whose factors stay 1.
    """

    base_variances: Floats
    groups: Ints
    factors: Floats
    is_learnt: Flags

    @classmethod
    def from_terms(
        cls, terms: Sequence[Term], previous: CoefficientPrior | None = None
    ) -> CoefficientPrior:
        """Return the prior of `terms`, whose leading terms keep their factors in `previous`."""
        bases, groups, is_learnt = [], [], []
        for index, term in enumerate(terms):
            kind = min(len(term.features), 2)
            band = np.searchsorted(_ROUGHNESS_BANDS, term.roughness, "right")
            is_rough = band >= 2
            if kind == 1 and not term.bases[0].is_ordered:  # few categories, or many
                band[:] = len(_ROUGHNESS_BANDS) + 1 + (term.bases[0].functions is None)
            fixed_count = term.bases[0].special_count if kind else 1
            is_learnt.append(np.arange(len(band)) < len(band) - fixed_count)
            bases.append(_INITIAL_SCALES[kind] * term.variances)
            groups.append(np.broadcast_arrays(kind, 3 * band + kind, index, 2 * index + is_rough))
        base_variances = np.concatenate(bases)
        factors = np.ones((len(_HYPERPRIOR_STRENGTHS), len(base_variances)))
        if previous is not None:
            factors[:, : len(previous.base_variances)] = previous.factors
        return cls(base_variances, np.hstack(groups), factors, np.concatenate(is_learnt))

    @property
    def variances(self) -> Floats:
        """The variance of each coefficient."""
        variances: Floats = self.base_variances * self.factors.prod(axis=0)
        return variances

    def update_factors(self, coefficients: Floats, curvatures: Floats) -> CoefficientPrior:
        """Return the prior after one fixed-point step on the marginal likelihood.

        At the fixed point a group's squared `coefficients`, in units of their variance, sum to its
        degrees of freedom.

        References
        ----------
        MacKay (1992), The evidence framework applied to classification networks.
        """
        information = curvatures * self.variances
        degrees_of_freedom = (information / (1 + information)).sum(
            axis=0
        ) * get_free_score_fraction(len(coefficients))
        degrees_of_freedom, squares = (
            degrees_of_freedom * self.is_learnt,
            (coefficients**2).sum(axis=0) * self.is_learnt,
        )
        prior = replace(self, factors=self.factors.copy())
        for group, factor, strength in zip(
            self.groups, prior.factors, _HYPERPRIOR_STRENGTHS, strict=True
        ):
            observed = np.bincount(group, squares / prior.variances)[group] + strength / factor
            expected = np.bincount(group, degrees_of_freedom)[group] + strength
            factor *= (observed / expected).clip(
                1 / _MAX_FACTOR_RATIO, _MAX_FACTOR_RATIO
            ) ** self.is_learnt
        return prior
