"""The effect on the log odds of each feature, and of each set of features that share a table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bnclassify.analysis.purification import FeatureIndices, purify_tables
from bnclassify.core.class_factors import ClassFactor, build_class_factors
from bnclassify.core.families import Families
from bnclassify.data.schema import Schema
from bnclassify.data.variables import Bins, Categories, Continuous, Discrete
from bnclassify.inference.joint import predict_log_joint
from bnclassify.learning.model import Model
from bnclassify.learning.table_model import TableModel
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats, log_sum_exp
from bnclassify.utils.errors import LimitError

_GRID_POINTS = 80  # for the curve of a continuous feature


@dataclass(frozen=True, eq=False)
class Effect:
    """The contribution of each joint state of `features` to the log score of each class.

    Attributes
    ----------
    features : tuple of int
    variables : tuple
        The states along each axis. A continuous feature has a state for each point of a grid.
    scores : ndarray of shape (n_classes, *states)
        The difference between two classes' scores is the effect on the log odds between them.
        Minus infinity rules a class out.
    state_probabilities : ndarray of shape states, or None
        The probability of each joint state, if the model defines it.
    """

    features: FeatureIndices
    variables: tuple[Discrete, ...]
    scores: Floats
    state_probabilities: Floats | None

    @property
    def class_effects(self) -> Floats:
        """`scores`; with two classes, a single row with the log odds of the second class."""
        return np.diff(self.scores, axis=0) if len(self.scores) == 2 else self.scores

    @property
    def affects_complete_rows(self) -> bool:
        """Whether the effect is non-zero for any joint state that has no missing value."""
        return bool(
            np.abs(self.scores)
            .max(axis=0)[np.ix_(*map(_mask_non_missing_states, self.variables))]
            .any()
        )

    @property
    def mean_magnitudes(self) -> Floats:
        """The mean absolute value of each row of `class_effects`, with infinity counted as 10."""
        magnitudes = np.abs(np.nan_to_num(self.class_effects, neginf=10, posinf=10)).reshape(
            len(self.class_effects), -1
        )
        return np.average(
            magnitudes,
            1,
            None if self.state_probabilities is None else self.state_probabilities.ravel(),
        )


@dataclass(frozen=True, eq=False)
class Effects:
    """The effects of a model, those of single features first.

    Attributes
    ----------
    prior : ndarray of shape (n_classes,)
        The class probabilities, under which each effect's scores average zero.
    intercept : ndarray of shape (n_classes,), or None
        With it, the effects add up to the log scores of any complete row. None means that each
        effect is that of one feature when nothing else is known, and that they do not add up.
    """

    schema: Schema
    prior: Floats
    intercept: Floats | None
    terms: list[Effect]


def compute_effects(
    model: Model,
    features: Sequence[int] | None = None,
    strategy: Literal["auto", "marginal"] = "auto",
) -> Effects:
    """Return the exact decomposition of a single network, or else marginal effects.

    Each of `features` has a term, even if it is zero. The `strategy` "marginal" always returns
    marginal effects; "auto" also does if the decomposition exceeds `limits.EFFECT_CELLS`.
    """
    if strategy == "auto" and isinstance(model, TableModel) and len(model.networks) == 1:
        with suppress(LimitError):
            return decompose_log_odds(model, features or ())
    return compute_marginal_effects(model, features or range(len(model.schema.features)))


def decompose_log_odds(model: TableModel, required_features: Sequence[int] = ()) -> Effects:
    """Decompose the log odds into an intercept, centred main effects and pure interactions.

    A table's normaliser moves the log odds by the child's parents alone, so no table can be read
    as an effect until such parts have been gathered from all of them.
    """
    schema, factors = model.schema, build_class_factors(model.networks)
    shapes = [
        np.array(factor.log_table.shape, float) for factor in factors if len(factor.log_table) > 1
    ]
    # Each subset of a family has a table, whose fixed cost dominates where the tables are small.
    cell_count = sum(s[0] * (s[1:] + 1).prod() + 100 * 2.0 ** len(s) for s in shapes)
    if cell_count > limits.EFFECT_CELLS:
        raise LimitError(
            f"The effects of this network would have over {limits.EFFECT_CELLS:,} entries. Use "
            "fewer parents or fewer bins."
        )
    prior, joints = _compute_class_prior(model), _JointDistributions(model)
    variables = {n: v for n, v in enumerate(schema.features) if not isinstance(v, Continuous)}
    interacting = {feature for f in factors if len(f.features) > 1 for feature in f.features}
    tables: dict[FeatureIndices, Floats] = {(): np.zeros(len(prior))}
    infinite_tables: dict[FeatureIndices, Floats] = {}
    for factor in factors:
        features, log_scores = factor.features, factor.log_table
        if len(log_scores) == 1:
            continue
        if features == (factor.index,) and factor.index not in interacting:
            variables[factor.index], state_index = _add_unknown_state(variables[factor.index])
            if state_index is not None:  # marginalizing such a feature omits its table
                log_scores = np.insert(log_scores, state_index, 0.0, axis=1)
                joints.add_unknown_state(factor.index, state_index)
        finite, infinite = _center_log_scores(log_scores, prior)
        tables[features] = tables.get(features, 0) + finite
        if infinite.any():
            infinite_tables[features] = infinite_tables.get(features, 0) + infinite
    non_missing_masks = {
        feature: _mask_non_missing_states(variable) for feature, variable in variables.items()
    }
    tables = purify_tables(tables, joints, non_missing_masks)
    for feature in required_features:
        tables.setdefault((feature,), np.zeros((len(prior), schema.sizes[feature])))
    for features, infinite in infinite_tables.items():
        tables[features] = tables.get(features, 0) + infinite
    intercept = tables.pop(())
    terms = [
        Effect(
            key, tuple(variables[f] for f in key), _zero_impossible_states(tables[key]), joints(key)
        )
        for key in sorted(tables, key=lambda key: (len(key), key))
    ]
    return Effects(schema, prior, intercept, terms)


def compute_marginal_effects(model: Model, features: Sequence[int]) -> Effects:
    """Return the effect of each of `features` on the log odds when no other is observed."""
    schema, prior = model.schema, _compute_class_prior(model)
    samples = (
        model.sample_rows(2000, np.random.default_rng(0)).numbers if schema.continuous else None
    )
    terms = []
    for feature in features:
        variable = schema.features[feature]
        if isinstance(variable, Continuous):
            assert samples is not None
            grid = _build_grid(model, feature, samples[feature])
            edges = grid[1:] - np.diff(grid) * 0.499  # rising, even between neighbouring floats
            variable = Bins(variable.name, edges, variable.unit, tuple(grid.tolist()))
            rows = schema.create_missing_rows(len(grid))
            rows.numbers[feature] = grid
        else:
            rows = schema.create_missing_rows(len(variable.states))
            rows.codes[feature] = np.arange(len(rows))
        log_scores = predict_log_joint(model, rows).T
        finite, infinite = _center_log_scores(
            log_scores - np.log(prior.clip(1e-300))[:, None], prior
        )
        probabilities = None
        if model.is_generative:
            totals = log_sum_exp(log_scores, axis=0)
            probabilities = _normalize_counts(np.exp(totals - totals.max()))
            finite -= finite @ probabilities[:, None]
        terms.append(
            Effect(
                (feature,), (variable,), _zero_impossible_states(finite + infinite), probabilities
            )
        )
    return Effects(schema, prior, None, terms)


def _build_grid(model: Model, feature: int, samples: Floats) -> Floats:
    """Return an even grid over the central 99% of `samples`, within the training range."""
    bounds = np.quantile(samples, [0.005, 0.995])
    low, high = model.get_training_range(feature)
    # An empty column has no range, and nor do some saved models.
    if low == high or np.mean((low <= samples) & (samples <= high)) > 1 / 3:
        bounds = bounds.clip(low, high)
    return np.unique(np.linspace(bounds[0], bounds[1], _GRID_POINTS))


class _JointDistributions:
    """Cached joint distributions of features: from the training counts, or else the network."""

    def __init__(self, model: TableModel) -> None:
        self._model, self._cache = model, dict[FeatureIndices, Floats]()
        counts = (
            build_class_factors(model.networks, model.posterior.counts) if model.posterior else []
        )
        self._counts: dict[int, list[ClassFactor]] = {}
        for factor in counts:
            for feature in factor.features:
                self._counts.setdefault(feature, []).append(factor)
        self._row_count = counts[-1].log_table.sum() if counts else 0.0

    def __call__(self, features: FeatureIndices) -> Floats:
        if features not in self._cache:
            self._cache[features] = _normalize_counts(self._count_states(features))
        return self._cache[features]

    def add_unknown_state(self, feature: int, state_index: int) -> None:
        """Insert a state at `state_index` for the rows in which `feature` is marginalized."""
        counts = self._count_states((feature,))
        unknown = max(self._row_count - counts.sum(), 0.0)
        unknown *= unknown > 1e-9 * self._row_count
        self._cache[feature,] = _normalize_counts(np.insert(counts, state_index, unknown))

    def _count_states(self, features: FeatureIndices) -> Floats:
        model, sizes = self._model, self._model.schema.sizes
        family = Families.from_members([[features[-1], *features[:-1]]], sizes)
        if not model.posterior or features[0] not in self._counts:
            return model.engine.compute_family_joints(family).reshape(sizes[list(features)])
        if len(features) == 1 and model.statistics:  # a family omits incomplete rows
            return model.statistics.counts.count(family)
        superset = next(f for f in self._counts[features[0]] if set(features) <= set(f.features))
        summed_axes = [axis for axis, f in enumerate(superset.features, 1) if f not in features]
        return np.asarray(superset.log_table.sum(axis=(0, *summed_axes)))


def _compute_class_prior(model: Model) -> Floats:
    log_scores = predict_log_joint(model, model.schema.create_missing_rows(1))[0]
    return _normalize_counts(np.exp(log_scores - log_scores.max()))


def _normalize_counts(counts: Floats) -> Floats:
    return counts / counts.sum() if counts.any() else np.full(counts.shape, 1 / counts.size)


def _mask_non_missing_states(variable: Discrete) -> Flags:
    return np.arange(len(variable.states)) < len(variable.states) - variable.missing_state


def _add_unknown_state(variable: Discrete) -> tuple[Discrete, int | None]:
    """Return `variable` with a state for marginalized values, and its code if it is new."""
    if not variable.missing_state:
        return replace(variable, missing_state=True), len(variable.states)
    if isinstance(variable, Categories) and not variable.pooled:
        return replace(variable, pooled=True), len(variable.values)
    return variable, None


def _center_log_scores(log_scores: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Return the finite `log_scores` minus their mean under `prior`, and the infinite part."""
    is_finite = np.isfinite(log_scores)
    weights = is_finite * prior.reshape(-1, *[1] * (log_scores.ndim - 1))
    mean = (np.where(is_finite, log_scores, 0) * weights).sum(axis=0) / weights.sum(axis=0).clip(
        1e-300
    )
    return np.where(is_finite, log_scores - mean, 0.0), np.where(is_finite, 0.0, -np.inf)


def _zero_impossible_states(scores: Floats) -> Floats:
    """Return `scores` with zeros for the states that are impossible in every class."""
    return np.where(np.isneginf(scores).all(axis=0), 0.0, scores)
