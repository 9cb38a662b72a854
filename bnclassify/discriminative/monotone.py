"""Monotonicity constraints on the log odds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bnclassify.data.column_rules import ColumnRule
from bnclassify.data.frames import Frame
from bnclassify.data.reader import TrainingDataReader
from bnclassify.data.schema import Schema
from bnclassify.data.variables import Bins, Categories, Variable
from bnclassify.discriminative.basis_functions import count_states
from bnclassify.discriminative.design_matrix import DesignMatrix
from bnclassify.discriminative.solver import LogisticModelState
from bnclassify.structure.constraints import get_feature_index
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import format_values, require
from bnclassify.utils.runtime import track_progress

_OUTER_ITERATIONS, _INNER_ITERATIONS = 8, 30
_PENALTY_GROWTH = 1.5  # per outer iteration
_MARGIN = 1e-10  # so that rounding cannot make a zero increment negative


class StateOrder(NamedTuple):
    """The log odds increase (`sign` 1) or decrease (-1) along the `states` of a feature."""

    states: list[int]
    sign: int


def read_state_orders(reader: TrainingDataReader, schema: Schema) -> dict[int, StateOrder]:
    """Return the orders of `reader.monotone` by feature index, without declared codes."""
    if (monotone := reader.monotone) is None:
        return {}
    require(
        isinstance(monotone, Mapping),
        f"monotone must be a dict such as {{{schema.names[0]!r}: 1}}; got {monotone!r}.",
    )
    require(
        len(schema.classes) <= 2 or not monotone,
        f"monotone needs two classes, but y has {len(schema.classes)}: "
        f"{format_values(schema.classes)}. Join some classes, or leave monotone out.",
    )
    orders, rules = {}, reader.build_column_rules(Frame(schema.names[:-1], (), 0, schema.named))
    for name, sign in monotone.items():
        feature = get_feature_index(schema, name, "variable in monotone:")
        require(
            isinstance(sign, Real) and not isinstance(sign, bool) and sign in (-1, 0, 1),
            f"monotone[{name!r}] must be 1 for rising or -1 for falling; got {sign!r}.",
        )
        states = _sort_states(schema.features[feature], rules[feature])
        if sign and len(states) > 1:
            orders[feature] = StateOrder(states, int(sign))
    return orders


def _sort_states(variable: Variable, rule: ColumnRule) -> list[int]:
    """Return the codes of the states that are in order, from the lowest to the highest."""
    if isinstance(variable, Categories):
        excluded = {variable.vocabulary.find(value) for value in rule.special_values or ()}
        return [code for code in range(len(variable.values)) if code not in excluded]
    assert isinstance(variable, Bins)
    bins, declared = range(variable.bin_count), rule.get_special_values(variable.unit)
    # A detected code lies outside the bins; `check_codes_fit_order` has checked its class rate.
    detected = dict(enumerate(variable.special_values if declared is None else (), len(bins)))
    lower_codes = [
        code for code, value in detected.items() if value < variable.representative_values[0]
    ]
    return [*lower_codes, *bins, *(code for code in detected if code not in lower_codes)]


@dataclass(frozen=True, eq=False)
class MonotoneConstraint:
    """The constraint that the log odds are monotone from each state of a feature to the next.

    An increment is a sum over the tables that contain the feature. It is non-negative for every row
    if the sum of each table's minimum is.

    Attributes
    ----------
    sign : int
        1 if the log odds may only rise, -1 if they may only fall.
    entries : list of ndarray of shape (n_states, n_others)
        For each of those tables, the main effect first: the flat indices of each state.
    """

    sign: int
    entries: list[Ints]

    @classmethod
    def from_design(
        cls, design: DesignMatrix, feature: int, order: StateOrder
    ) -> MonotoneConstraint:
        """Return the constraint that `order` puts on the tables of `feature` in `design`."""
        entries, (states, sign) = [], order
        for index, term in enumerate(design.terms):
            if feature in term.features:
                entry_indices = term.index_by_state(
                    np.arange(*design.table_offsets[index : index + 2])[None]
                )[0]
                state_entries = np.moveaxis(entry_indices, term.features.index(feature), 0)[states]
                entries.append(state_entries.reshape(len(states), -1))
        return cls(sign, entries)

    def compute_increments(self, tables: Floats) -> list[Floats]:
        """Return each table's signed increments, for each state of its other features."""
        return [self.sign * np.diff(tables[entries], axis=0) for entries in self.entries]

    def compute_min_increments(self, tables: Floats) -> Floats:
        """Return the lower bound of each increment; a negative one violates the order."""
        return np.asarray(
            np.sum([increment.min(axis=1) for increment in self.compute_increments(tables)], axis=0)
        )

    def enforce_order(self, tables: Floats, probabilities: Floats) -> None:
        """Remove violations by changing the main effect in `tables`, preserving its mean."""
        correction = np.append(0, (_MARGIN - self.compute_min_increments(tables)).clip(0).cumsum())
        tables[self.entries[0][:, 0]] += self.sign * (correction - probabilities @ correction)


class _AugmentedLagrangian:
    """The augmented Lagrangian of one feature's constraint.

    The minimum over entries is not smooth, which stalls L-BFGS. So each table is constrained
    separately, with slack variables that sum to zero over the tables at each increment.
    """

    def __init__(self, constraint: MonotoneConstraint, information: float) -> None:
        self._constraint = constraint
        state_count = len(constraint.entries[0])
        self.shape = len(constraint.entries), state_count - 1
        # Comparable to the curvature of the likelihood in one state.
        self._penalty_weight = 2 * (information / state_count + 30)
        self._slack_scale = math.sqrt(self._penalty_weight)
        self._multipliers = [np.zeros(entries[1:].shape) for entries in constraint.entries]

    def _compute_multipliers(self, tables: Floats, slacks: Floats) -> list[Floats]:
        slacks = (slacks - slacks.mean(axis=0)) / self._slack_scale
        parts = zip(
            self._multipliers,
            self._constraint.compute_increments(tables),
            slacks[..., None],
            strict=True,
        )
        return [
            (previous - self._penalty_weight * (increment + slack)).clip(0)
            for previous, increment, slack in parts
        ]

    def __call__(self, tables: Floats, slacks: Floats, gradient: Floats) -> tuple[float, Floats]:
        """Return the penalty and its gradient in `slacks`; add that in `tables` to `gradient`."""
        multipliers = self._compute_multipliers(tables, slacks)
        for entries, multiplier in zip(self._constraint.entries, multipliers, strict=True):
            np.add.at(gradient, entries[:-1], self._constraint.sign * multiplier)
            np.add.at(gradient, entries[1:], -self._constraint.sign * multiplier)
        value = sum(np.vdot(multiplier, multiplier) for multiplier in multipliers)
        totals = (
            np.array([multiplier.sum(axis=1) for multiplier in multipliers]) / self._slack_scale
        )
        return float(value) / (2 * self._penalty_weight), totals.mean(axis=0) - totals

    def update_multipliers(self, tables: Floats, slacks: Floats) -> None:
        """Update the Lagrange multipliers, and increase the penalty weight."""
        self._multipliers = self._compute_multipliers(tables, slacks)
        self._penalty_weight *= _PENALTY_GROWTH


def fit_monotone_tables(state: LogisticModelState, orders: Mapping[int, StateOrder]) -> Floats:
    """Return the maximum a posteriori tables subject to `orders`.

    The method of multipliers nearly satisfies the constraints, and `enforce_order` does so exactly.
    """
    design, rows = state.design, state.rows
    used_features = {feature for term in design.terms for feature in term.features}
    constraints = {
        f: MonotoneConstraint.from_design(design, f, order)
        for f, order in orders.items()
        if f in used_features
    }
    tables = design.compute_tables(state.coefficients)
    if any(
        (constraint.compute_min_increments(tables[0]) < 0).any()
        for constraint in constraints.values()
    ):
        tables = _minimize_augmented_lagrangian(state, list(constraints.values()))
    for feature, constraint in constraints.items():
        states = orders[feature].states
        counts = count_states(rows.codes[feature], rows.totals, max(states) + 1)[states] + 0.5
        constraint.enforce_order(tables[0], counts / counts.sum())
    return tables


def _minimize_augmented_lagrangian(
    state: LogisticModelState, constraints: list[MonotoneConstraint]
) -> Floats:
    design, rows, variances = state.design, state.rows, state.prior.variances
    derivatives = rows.compute_derivatives(state.scores)
    scale = 1 / np.sqrt(design.project_rows(derivatives.curvatures, squared=True) + 1 / variances)
    penalties = [
        _AugmentedLagrangian(constraint, float(derivatives.curvatures.sum()))
        for constraint in constraints
    ]
    starts = np.cumsum([scale.size, *(math.prod(penalty.shape) for penalty in penalties)])

    def unpack_point(point: Floats) -> tuple[Floats, list[tuple[_AugmentedLagrangian, Floats]]]:
        scaled, *slacks = np.split(point, starts[:-1])
        pairs = zip(penalties, slacks, strict=True)
        return scaled * scale, [
            (penalty, flat_slacks.reshape(penalty.shape)) for penalty, flat_slacks in pairs
        ]

    def compute_objective(point: Floats) -> tuple[float, Floats]:
        coefficients, parts = unpack_point(point)
        scores, tables = design.compute_scores(coefficients), design.compute_tables(coefficients)
        table_gradient = np.zeros(tables.shape)
        values, slack_gradients = zip(
            *(penalty(tables[0], slacks, table_gradient[0]) for penalty, slacks in parts),
            strict=True,
        )
        value = rows.compute_loss(scores) + (coefficients**2 / variances).sum() / 2 + sum(values)
        gradient = coefficients / variances - design.project_rows(
            rows.compute_derivatives(scores).residuals
        )
        gradient = (gradient + design.project_tables(table_gradient)) * scale
        return value, np.concatenate([gradient, *slack_gradients], axis=None)

    point = np.append(state.coefficients / scale, np.zeros(starts[-1] - starts[0]))
    for _ in track_progress(range(_OUTER_ITERATIONS), "Enforcing monotone"):
        point = minimize(
            compute_objective,
            point,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _INNER_ITERATIONS},
        ).x
        coefficients, parts = unpack_point(point)
        tables = design.compute_tables(coefficients)[0]
        for penalty, slacks in parts:
            penalty.update_multipliers(tables, slacks)
    return np.asarray(tables[None])
