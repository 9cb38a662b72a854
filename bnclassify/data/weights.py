"""The single policy on how much evidence weighted and duplicate rows carry.

An integer weight is a number of copies, and copies are one observation. The observations of each
class are then worth Kish's effective sample size, ``sum(w)**2 / sum(w**2)``. The *design effect* is
the weight of one such effective row. A frequency table has a design effect of 1.

References
----------
Kish (1965), Survey sampling.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.data.duplicates import (
    MIN_ROWS,
    DistinctRows,
    DuplicationEstimate,
    are_duplicates_rare,
)
from bnclassify.data.frames import Frame
from bnclassify.utils.arrays import Array, Floats, Ints

_FREQUENCY_TABLE_FRACTION = 0.5
_MIN_CLASS_RATIO = 1.1


@dataclass(frozen=True)
class RowWeighting:
    """The weighting policy applied to the rows of `frame`. Each result is computed lazily."""

    frame: Frame
    labels: Ints
    weights: Floats | None
    class_count: int

    @cached_property
    def observations(self) -> Floats | None:
        """The number of independent observations that each row stands for; None for one each."""
        if self._copies:
            return self._copies.observations
        if self._is_survey and len(self.labels) >= MIN_ROWS:
            return None
        return self._relative_weights

    def compute_design_effects(self, encoded: Sequence[Array]) -> Floats | None:
        """Return the design effect of each class, or None if every row counts in full.

        `encoded` has the codes or numbers of each feature. Copies are equal in them, so a sample
        shows cheaply that most tables have none.
        """
        if not self._has_integer_weights and are_duplicates_rare(encoded, len(self.labels)):
            return None if self.weights is None else self._compute_kish_factors()
        factors = self._copies.factors[:-1] if self._copies else None
        if not self._is_survey:
            return factors
        return self._compute_kish_factors() * (1 if factors is None else factors)

    def _compute_kish_factors(self) -> Floats:
        weights, indices = self._relative_weights, self.labels.astype(np.intp) + 1
        assert weights is not None
        sums = np.bincount(indices, weights, self.class_count + 1)[1:]
        squares = np.bincount(indices, weights * weights, self.class_count + 1)[1:]
        return np.divide(squares, sums, np.ones(len(sums)), where=squares > 0)

    @cached_property
    def _relative_weights(self) -> Floats | None:
        return None if self.weights is None else self.weights / min(1.0, self.weights.mean())

    @cached_property
    def _has_integer_weights(self) -> bool:
        weights = self.weights
        return weights is not None and all(
            (part == np.rint(part)).all() for part in (weights[:64], weights)
        )

    @cached_property
    def _is_survey(self) -> bool:
        """Whether the weights are fractional and each row is one observation."""
        if self.weights is None or self._has_integer_weights:
            return False
        if len(self.labels) < MIN_ROWS or self._distinct_rows is None:
            return True
        rows = self._distinct_rows
        return rows.has_duplicates or not rows.is_frequency_table(_FREQUENCY_TABLE_FRACTION)

    @cached_property
    def _distinct_rows(self) -> DistinctRows | None:
        """The distinct rows, or None if nearly every row is one."""
        if self._has_integer_weights:
            return DistinctRows(self.frame, self.labels, self.weights)
        if are_duplicates_rare(self.frame.columns, len(self.labels)):
            return None
        return DistinctRows(self.frame, self.labels, None)

    @cached_property
    def _copies(self) -> DuplicationEstimate | None:
        rows = self._distinct_rows
        return rows.find_copies(self.class_count) if rows else None


def pool_design_effects(
    effects: Floats | None, class_weights: Floats, row_count: float
) -> Floats | None:
    """Return the design effect of each class, and last that of all the rows; None if all are 1.

    Classes whose effects hardly differ take the pooled one, which keeps their proportions.
    """
    if effects is None or row_count < MIN_ROWS:
        return None
    is_present = class_weights > 0
    pooled = float(effects @ (class_weights / class_weights.sum()))
    classes_differ = effects[is_present].max() > _MIN_CLASS_RATIO * effects[is_present].min()
    effects = np.append(np.where(is_present & classes_differ, effects, pooled), pooled)
    return None if np.allclose(effects, 1, 1e-12, 0) else effects


def divide_weights(weights: Floats | None, labels: Ints, effects: Floats) -> Floats | None:
    """Return weights in effective rows, given pooled `effects`; None if each row is one."""
    if (effects == 1).all():
        return weights
    divided = (1.0 if weights is None else weights) / effects[labels]
    return None if np.allclose(divided, 1, 1e-9, 0) else divided
