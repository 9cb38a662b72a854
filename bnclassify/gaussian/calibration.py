"""Calibration of models whose unbinned numbers are not normal, by held-out log loss.

A normal density is overconfident on flags, counts and heavy tails. No statistic of the moments
tells by how much, so the class effects are shrunk by as much as held-out rows require.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeGuard

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.sources import CountSource
from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.categories import merge_variables
from bnclassify.data.frames import is_dask
from bnclassify.data.partitions import Partitions
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.class_shrinkage import shrink_tables
from bnclassify.gaussian.mixed_model import MixedModel
from bnclassify.gaussian.model import GaussianModel
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.inference.engine import InferenceEngine
from bnclassify.learning.count_learner import CountLearner
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.dirichlet_estimator import DirichletEstimator, EffectivePriorEstimator
from bnclassify.learning.model import Model
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.learning.table_model import TableModel
from bnclassify.learning.validation_folds import sample_rows, split_folds
from bnclassify.structure.scores import round_scores
from bnclassify.utils.arrays import Floats, log_sum_exp
from bnclassify.utils.errors import LimitError, require
from bnclassify.utils.runtime import serial_blas

# The axes of the candidates.
POOLINGS = 1.0, 0.5, 0.0
DENSITY_FACTORS = 1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.06, 0.03, 0.01, 0.002
_TABLE_FACTORS = 1.0, 0.8, 0.6, 0.4, 0.25, 0.1
_SHAPE = len(POOLINGS), len(DENSITY_FACTORS), len(_TABLE_FACTORS)

_UNVALIDATED = POOLINGS.index(1.0), DENSITY_FACTORS.index(0.3)  # until any row is held out
# Nats for each step along each axis, to avoid selecting on noise. Unpooled variances cost most,
# since their loss is quadratic in an outlier that the held-out rows may lack.
_PENALTIES = np.tensordot([5.0, 1.0, 1.0], np.indices(_SHAPE), 1)
_MAX_ROW_LOSS = 30.0
_MAX_SCORES, _VALIDATION_ROWS = 2**14, (1000, 6000)  # rows times classes; the range of rows

type UnbinnedModel = MixedModel | GaussianModel


@dataclass(frozen=True)
class CalibratingLearner[Fitted: (MixedModel, GaussianModel)](CountLearner):
    """A `CountLearner` that calibrates smoothed models with a non-normal continuous variable.

    `fit` cross-validates the candidates on the learnt graph. `partial_fit` scores each batch with
    the statistics of the earlier ones and adds up the losses, so it keeps no rows.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Model:
        """Return the calibrated model of `X` and `y`."""
        return self._calibrate(super().fit(X, y, sample_weight), None, X, y, sample_weight)

    def partial_fit(
        self, model: Any, X: Any, y: Any, sample_weight: Any, classes: Any, owner: str
    ) -> Model:
        """Return the model after one more batch."""
        updated = super().partial_fit(model, X, y, sample_weight, classes, owner)
        return updated if updated is model else self._calibrate(updated, model, X, y, sample_weight)

    def _calibrate(
        self, model: Model, previous: Model | None, X: Any, y: Any, sample_weight: Any
    ) -> Model:
        if not self._needs_calibration(model):
            return model
        rows = self._encode_rows(model, X, y, sample_weight)
        max_rows = int(np.clip(_MAX_SCORES // model.schema.sizes[-1], *_VALIDATION_ROWS))
        losses = np.zeros(_SHAPE)
        with serial_blas:
            if isinstance(previous, type(model)) and _has_two_classes(previous):
                if previous.calibration_losses is not None:
                    losses = previous.calibration_losses
                require(
                    losses.shape == _SHAPE,
                    f"calibration_losses must have the shape {_SHAPE}; got {losses.shape}.",
                )
                # Earlier batches were scored by models of fewer rows, so their losses decay.
                decay = _count_classes(previous).sum() / _count_classes(model).sum()
                losses = min(decay, 1) * losses + self._score_batch(previous, model, rows, max_rows)
            elif len(np.unique(rows.codes[-1])) > 1:
                losses = self._cross_validate(model, rows, max_rows)
            return self._apply_best(model, losses)

    def _encode_rows(self, model: Fitted, X: Any, y: Any, sample_weight: Any) -> EncodedRows:
        """Return the encoded rows, with their weights in effective rows."""
        statistics = get_statistics(model)
        totals, effects = statistics.weight_totals, statistics.pool_design_effects()
        if is_dask(X):
            rows = Partitions(X, y, sample_weight, self.reader).sample(model.schema, totals.n_rows)
        else:
            rows = model.encode_labelled(X, y, sample_weight, "marginalize", "the model")
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        weights = weights / totals.unit_weight / (1 if effects is None else effects[-1])
        return replace(rows, weights=weights, design_effects=statistics.design_effects)

    def _cross_validate(self, model: Fitted, rows: EncodedRows, max_rows: int) -> Floats:
        losses, schema = np.zeros(_SHAPE), model.schema
        for training, validation in split_folds(schema, rows, max_rows):
            losses += self._compute_losses(model, *self._count_fold(schema, training), validation)
        return losses

    def _score_batch(
        self, previous: Fitted, model: Fitted, rows: EncodedRows, max_rows: int
    ) -> Floats:
        """Return the losses of the `previous` model's candidates on the rows of a new batch."""
        statistics, codes = get_statistics(previous), np.empty_like(rows.codes)
        row_count = get_statistics(model).weight_totals.n_rows
        pairs = zip(previous.schema.variables, model.schema.variables, strict=True)
        for position, (old, new) in enumerate(pairs):
            is_class = new is model.schema.target
            merged, old_codes, new_codes = merge_variables(old, new, row_count, is_class=is_class)
            lookup = np.full(len(merged.states), -1)
            lookup[old_codes] = np.arange(len(old_codes))
            codes[position] = np.append(lookup[new_codes], -1)[rows.codes[position]]
        known = np.flatnonzero(np.append(_count_classes(previous) > 0, False)[codes[-1]])
        if not len(known) or _is_sorted_by_class(model, rows):
            return np.zeros(_SHAPE)
        rows = sample_rows(previous.schema, replace(rows, codes=codes).take(known), max_rows)
        return self._compute_losses(previous, statistics.count_effective_rows(), statistics, rows)

    def _compute_losses(
        self, model: Fitted, counts: CountSource, statistics: Any, rows: EncodedRows
    ) -> Floats:
        """Return each candidate's summed log loss on `rows`, with parameters from other rows."""
        assert isinstance(self.parameters, DirichletEstimator)
        assert rows.weights is not None
        families = model.tables.networks.families
        posterior = self.parameters.compute_posterior(families, TrainingData(model.schema, counts))
        # An explicit `alpha` of a network fixes its tables.
        shrinks_tables = isinstance(self.parameters, EffectivePriorEstimator)
        has_tables = len(model.schema.continuous) < len(model.schema.features)
        factors = _TABLE_FACTORS[: None if shrinks_tables and has_tables else 1]
        engine = _build_engine(posterior)
        try:
            shrunk = map(_build_engine, shrink_tables(posterior, factors[1:]))
            table_scores = np.stack(
                [e.compute_log_joint(rows) for e in chain([engine], shrunk)], axis=1
            )
            density_scores = list(self._score_densities(model, counts, statistics, engine, rows))
        except LimitError:  # some rows have too many missing values to sum out
            complete = rows.take(np.flatnonzero(model.schema.get_observed_mask(rows).all(axis=0)))
            if not 0 < len(complete) < len(rows):
                return np.zeros(_SHAPE)
            return self._compute_losses(model, counts, statistics, complete)
        losses, indices = [], np.arange(len(rows))
        for densities in density_scores:
            joint = table_scores + densities[:, None]
            row_losses = log_sum_exp(joint, axis=0).T - joint[rows.codes[-1], :, indices]
            losses.append(rows.weights @ np.fmin(row_losses, _MAX_ROW_LOSS))
        return np.broadcast_to(np.reshape(losses, (-1, _SHAPE[1], len(factors))), _SHAPE).copy()

    def _apply_best(self, model: Fitted, losses: Floats) -> Fitted:
        """Return `model` under the candidate of minimum penalised loss."""
        tables = model.tables
        penalised = losses - losses.min() + _PENALTIES
        pooling_index, density_index, table_index = map(
            int, np.unravel_index(round_scores(penalised).argmin(), _SHAPE)
        )
        if isinstance(model, MixedModel) and not losses.any():
            pooling_index, density_index = _UNVALIDATED
        assert isinstance(tables.posterior, DirichletPosterior)
        (posterior,) = shrink_tables(tables.posterior, [_TABLE_FACTORS[table_index]])
        networks = ParameterEstimate.from_posterior(
            posterior, tables.method, tables.class_prior
        ).networks
        tables = replace(tables, networks=networks, posterior=posterior)
        model = replace(model, tables=tables, calibration_losses=losses)
        return self._shrink_densities(
            model, POOLINGS[pooling_index], DENSITY_FACTORS[density_index]
        )

    @abstractmethod
    def _needs_calibration(self, model: Model) -> TypeGuard[Fitted]:
        """Return whether `model` is smoothed and has a variable that is not normal."""

    @abstractmethod
    def _score_densities(
        self,
        model: Fitted,
        counts: CountSource,
        statistics: Any,
        engine: InferenceEngine,
        rows: EncodedRows,
    ) -> Iterator[Floats]:
        """Yield the log density of `rows` for each candidate, with parameters from other rows."""

    @abstractmethod
    def _shrink_densities(self, model: Fitted, pooling: float, factor: float) -> Fitted:
        """Return `model` with its continuous variables under one candidate."""

    def _count_fold(self, schema: Schema, rows: EncodedRows) -> tuple[CountSource, Any]:
        """Return the `counts` and `statistics` of a training fold, for `_score_densities`."""
        return self._create_row_counts(schema, rows), None


def _build_engine(posterior: DirichletPosterior) -> InferenceEngine:
    return InferenceEngine(ParameterEstimate.from_posterior(posterior, "bayes", None).networks)


def estimate_tables(
    learner: CountLearner, families: Families, data: TrainingData, statistics: SufficientStatistics
) -> TableModel:
    """Return the model of the discrete variables."""
    estimate = learner.parameters(families, data)
    networks, method, posterior = estimate.networks, estimate.method, estimate.posterior
    return TableModel(data.schema, networks, method, posterior, statistics, data.class_prior)


def get_statistics(model: UnbinnedModel) -> SufficientStatistics:
    """Return the statistics that `model` was fitted from."""
    statistics = model.tables.statistics
    assert statistics is not None
    return statistics


def _count_classes(model: UnbinnedModel) -> Floats:
    return get_statistics(model).class_weights


def _has_two_classes(model: UnbinnedModel) -> bool:
    return bool(np.count_nonzero(_count_classes(model)) > 1)


def _is_sorted_by_class(model: UnbinnedModel, rows: EncodedRows) -> bool:
    """Return whether a batch lacks more classes than chance explains, which biases its losses."""
    assert rows.weights is not None
    counts = _count_classes(model)
    present = counts[np.unique(rows.codes[-1])].sum() / counts.sum()
    return bool(present < 0.99 and present ** rows.weights.sum() < 1e-4)


def clip_outliers(rows: EncodedRows, columns: ScaledColumns) -> EncodedRows:
    """Return `rows` with outliers clipped to values whose density is still a float."""
    positions, origin, unit = columns
    numbers = rows.numbers.copy()
    with np.errstate(over="ignore"):
        low, high = origin - 1e20 * unit, origin + 1e20 * unit
    numbers[positions] = numbers[positions].clip(low[:, None], high[:, None])
    return replace(rows, numbers=numbers)
