"""Estimation of the class-conditional densities of GaussianBayes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.variables import Continuous
from bnclassify.gaussian.covariance_shrinkage import CovarianceShrinkage, ValidationSample
from bnclassify.gaussian.model import COVARIANCE_TYPES, GaussianModel
from bnclassify.gaussian.moments import Moments, get_diagonals
from bnclassify.gaussian.normal_posterior import (
    NormalInverseWishartPosterior,
    NormalPrior,
    compute_correlations,
    fit_normals,
)
from bnclassify.gaussian.statistics import GaussianStatistics
from bnclassify.learning.model import Model
from bnclassify.learning.table_model import TableModel
from bnclassify.structure.chow_liu import find_gaussian_tree
from bnclassify.structure.scores import round_scores
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import check_between, check_choice, require
from bnclassify.utils.runtime import serial_blas

_VALIDATION_ROWS, _MAX_SCORES = (300, 2000), 2**14  # the range of rows; rows times classes


@dataclass(frozen=True)
class ClassDensityEstimator:
    """Learns the continuous variables from their moments. See `GaussianBayes` for the fields."""

    covariance: str
    parameters: str
    prior_mean: Any
    prior_variance: Any
    prior_strength: float | str
    prior_mean_strength: float | None

    def __post_init__(self) -> None:
        check_choice("covariance", self.covariance, COVARIANCE_TYPES)
        if self.prior_mean_strength is not None:
            check_between("prior_mean_strength", self.prior_mean_strength, 0)
        if self.prior_strength != "auto":
            check_between("prior_strength (if not 'auto')", self.prior_strength, 0)

    def compute_moments(
        self, schema: Schema, rows: EncodedRows, previous: Moments | None
    ) -> Moments:
        """Return the moments of a batch, which must be mergeable with any `previous` ones."""
        names = {position: schema.names[position] for position in schema.continuous}
        pairs = self.covariance != "diagonal"
        if previous and len(names) == previous.weight.shape[1] > 1:
            is_unchanged = pairs == (previous.weight.shape[2] > 1)
            require(
                is_unchanged,
                f"covariance has changed to {self.covariance!r} since the first batch. Call fit.",
            )
        return Moments.from_rows(rows, int(schema.sizes[-1]), names, pairs=pairs)

    @property
    def needs_validation_rows(self) -> bool:
        """Whether fitting needs a sample of the rows as well as their moments."""
        return self.parameters == "auto"

    def __call__(
        self, tables: TableModel, data: TrainingData, previous: Model | None
    ) -> GaussianModel:
        """Return the model of `tables` and the batch in `data`, which follows `previous`."""
        assert isinstance(tables.statistics, GaussianStatistics)
        schema, moments = tables.schema, tables.statistics.moments
        with serial_blas:
            if self.needs_validation_rows and moments.pooled.varies.any():
                return self._fit_by_shrinkage(
                    tables, tables.statistics.compute_effective_moments(), data, previous
                )
            posteriors = fit_normals(moments, self._build_priors(schema, moments), self.covariance)
            parents = self._find_parents(posteriors[0])
            models = [
                GaussianModel(tables, normals, self.covariance, parents) for normals in posteriors
            ]
            return (
                max(models, key=GaussianModel.compute_numeric_log_evidence)
                if models[1:]
                else models[0]
            )

    def _find_parents(self, normals: NormalInverseWishartPosterior) -> Ints:
        if self.covariance == "tree" and len(normals.columns) > 1:
            return find_gaussian_tree(compute_correlations(normals.scatter), normals.rows)
        return np.full(len(normals.columns), -1)

    def _fit_by_shrinkage(
        self, tables: TableModel, moments: Moments, data: TrainingData, previous: Model | None
    ) -> GaussianModel:
        assert data.rows is not None
        rows = (
            data.rows
            if data.design_effects is None
            else data.rows.divide_weights(data.design_effects)
        )
        shrinkage = CovarianceShrinkage(moments, self.covariance)
        parents = self._find_parents(shrinkage.build_candidate(0, 0, 0))
        forest = None if self.covariance in ("full", "tied") else parents
        losses = (
            shrinkage.compute_losses(_draw_validation_sample(tables, moments, rows), forest)
            * SampleWeightTotals.from_rows(rows).total_weight
        )
        if isinstance(previous, GaussianModel) and previous.shrinkage_losses is not None:
            losses += previous.shrinkage_losses
        # Rounding breaks ties toward the simplest candidate, whatever the unit.
        excess = round_scores((losses - losses.min()) / moments.weight.max(axis=(1, 2)).sum())
        best = map(int, np.unravel_index(excess.argmin(), losses.shape))
        return GaussianModel(
            tables, shrinkage.build_candidate(*best), self.covariance, parents, losses
        )

    def _build_priors(self, schema: Schema, moments: Moments) -> list[NormalPrior | None]:
        if self.parameters == "mle":
            return [None]
        pooled, origin, unit = moments.pooled, moments.scale.origin, moments.scale.unit
        with np.errstate(over="ignore"):
            mean = (_expand_to_columns(self.prior_mean, schema, "prior_mean") - origin) / unit
            variance = (
                _expand_to_columns(self.prior_variance, schema, "prior_variance") / unit / unit
            )
        mean = np.where(np.isnan(mean), pooled.mean, mean)[pooled.varies]
        variance = np.where(np.isnan(variance), pooled.within, variance)[pooled.varies]
        require(
            ((variance > 0) & (variance < 1e200) & (np.abs(mean) < 1e100)).all(),
            "prior_variance must be positive, and both it and prior_mean in the units of the "
            f"columns; got {self.prior_variance!r} and {self.prior_mean!r}.",
        )
        strengths = 2 ** np.arange(7) if self.prior_strength == "auto" else [self.prior_strength]
        distances = (get_diagonals(moments.mean)[:, pooled.varies] - mean) ** 2 / variance
        max_distance = distances.max(
            initial=1000, where=get_diagonals(moments.weight)[:, pooled.varies] > 0
        )
        mean_strength = float(self.prior_mean_strength or 1 / max_distance)
        return [NormalPrior(mean, variance, mean_strength, float(s)) for s in strengths]


def _draw_validation_sample(
    tables: TableModel, moments: Moments, rows: EncodedRows
) -> ValidationSample:
    """Return a uniform sample of `rows`, whose bounded size bounds the cost of validation."""
    schema, columns = tables.schema, np.flatnonzero(moments.pooled.varies)
    max_rows = int(np.clip(_MAX_SCORES // schema.sizes[-1], *_VALIDATION_ROWS))
    if len(rows) > max_rows:
        rows = rows.take(
            np.sort(np.random.default_rng(0).choice(len(rows), max_rows, replace=False))
        )
    numbers, scale = rows.numbers[np.array(schema.continuous)[columns]], moments.scale
    numbers = (numbers - scale.origin[columns, None]) / scale.unit[columns, None]
    # Validation uses the empirical class frequencies, whatever `class_prior` is.
    with np.errstate(invalid="ignore"):
        scores = np.nan_to_num(
            tables.compute_log_joint(rows) - tables.compute_log_joint(schema.create_missing_rows(1))
        )
    scores += np.log(get_diagonals(moments.weight).max(axis=1) + 1)[:, None]
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    # A row is left out with its duplicates, which are one effective row on average.
    weights = weights / min(1.0, weights.min())
    return ValidationSample(numbers, rows.codes[-1].astype(np.int64), weights, scores)


def _expand_to_columns(argument_value: Any, schema: Schema, argument: str) -> Floats:
    """Return an argument's value for each continuous variable, or NaN where it has none."""
    values = np.full(len(schema.names), np.nan)
    if isinstance(argument_value, Mapping | pd.Series):
        for name, value in argument_value.items():
            position = schema.get_position(name, f"column in {argument}:")
            is_continuous = isinstance(schema.variables[position], Continuous)
            require(is_continuous, f"{argument} names {name!r}, which is not a numeric feature.")
            values[position] = value
            require(
                np.isfinite(values[position]), f"{argument} must be finite; got {argument_value!r}."
            )
    elif argument_value is not None:
        values[schema.continuous] = argument_value
        require(
            np.isfinite(argument_value).all(), f"{argument} must be finite; got {argument_value!r}."
        )
    return values[schema.continuous]
