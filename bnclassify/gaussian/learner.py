"""The learner of GaussianBayes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.sources import CachedCounts, CountSource
from bnclassify.counts.statistics import SampleWeightTotals, SufficientStatistics
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.calibration import (
    DENSITY_FACTORS,
    CalibratingLearner,
    clip_outliers,
    estimate_tables,
)
from bnclassify.gaussian.class_densities import ClassDensityEstimator
from bnclassify.gaussian.class_shrinkage import shrink_normals
from bnclassify.gaussian.covariance_shrinkage import CovarianceShrinkage
from bnclassify.gaussian.model import GaussianModel
from bnclassify.gaussian.moments import Moments, get_diagonals
from bnclassify.gaussian.normality import detect_non_normal
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.gaussian.statistics import GaussianStatistics
from bnclassify.inference.engine import InferenceEngine
from bnclassify.learning.count_learner import SIZE_ADVICE
from bnclassify.learning.model import Model
from bnclassify.structure.scores import round_scores
from bnclassify.utils.arrays import Floats


@dataclass(frozen=True)
class GaussianLearner(CalibratingLearner[GaussianModel]):
    """Learns naive tables for the categories, and `densities` for the continuous variables."""

    densities: ClassDensityEstimator

    @property
    def _needs_sample(self) -> bool:
        return self.densities.needs_validation_rows

    def _build_statistics(
        self,
        schema: Schema,
        rows: EncodedRows,
        counts: CountSource,
        families: Families,
        old: SufficientStatistics | None,
    ) -> GaussianStatistics:
        families.check_size(schema.names, SIZE_ADVICE)
        is_discrete, totals = (
            ~np.isin(families.members[:, 0], schema.continuous),
            SampleWeightTotals.from_rows(rows),
        )
        tables = np.zeros(families.offsets[-1])
        tables[is_discrete[families.cell_families]] = counts.count(families.take(is_discrete))
        previous = old.moments if isinstance(old, GaussianStatistics) else None
        return GaussianStatistics(
            schema,
            totals,
            CachedCounts(families, tables),
            design_effects=rows.design_effects,
            moments=self.densities.compute_moments(schema, totals.rescale_weights(rows), previous),
        )

    def _build_model(
        self,
        families: Families,
        data: TrainingData,
        statistics: SufficientStatistics,
        previous: Any,
    ) -> GaussianModel:
        return self.densities(estimate_tables(self, families, data, statistics), data, previous)

    def _count_fold(self, schema: Schema, rows: EncodedRows) -> tuple[CountSource, Moments]:
        return self._create_row_counts(schema, rows), self.densities.compute_moments(
            schema, rows, None
        )

    def _needs_calibration(self, model: Model) -> TypeGuard[GaussianModel]:
        assert isinstance(model, GaussianModel)
        assert isinstance(model.tables.statistics, GaussianStatistics)
        moments = model.tables.statistics.compute_effective_moments()
        weight, mean, squares = map(get_diagonals, (moments.weight, moments.mean, moments.squares))
        non_normal = detect_non_normal(weight, mean, squares, moments.scale)
        return model.shrinkage_losses is not None and bool(non_normal.any())

    def _shrink_densities(
        self, model: GaussianModel, pooling: float, factor: float
    ) -> GaussianModel:
        return replace(model, posterior=shrink_normals(model.posterior, factor))

    def _score_densities(
        self,
        model: GaussianModel,
        counts: CountSource,
        statistics: Any,
        engine: InferenceEngine,
        rows: EncodedRows,
    ) -> Iterator[Floats]:
        """Yield the log density of `rows` for each factor, under the pooling that `model` chose."""
        moments = (
            statistics
            if isinstance(statistics, Moments)
            else statistics.compute_effective_moments()
        )
        if model.shrinkage_losses is None or not moments.pooled.varies.any():
            yield from np.zeros((len(DENSITY_FACTORS), model.schema.sizes[-1], len(rows)))
            return
        best = np.unravel_index(
            round_scores(model.shrinkage_losses - model.shrinkage_losses.min()).argmin(),
            model.shrinkage_losses.shape,
        )
        normals = CovarianceShrinkage(moments, model.covariance).build_candidate(*map(int, best))
        indices, local_parents = normals.columns, None
        if model.covariance in ("tree", "diagonal"):
            # A column may be constant in the training rows of a fold, and so have no index there.
            parents, lookup = np.full((2, len(model.schema.continuous) + 1), -1)
            parents[model.posterior.columns] = np.append(model.posterior.columns, -1)[
                model.column_parents
            ]
            lookup[indices] = np.arange(len(indices))
            local_parents = lookup[parents[indices]]
        positions = np.array(model.schema.continuous)[indices]
        columns = ScaledColumns(
            positions, moments.scale.origin[indices], moments.scale.unit[indices]
        )
        values = columns.standardize(clip_outliers(rows, columns), model.schema.names)[0]
        for factor in DENSITY_FACTORS:
            yield (
                shrink_normals(normals, factor)
                .build_density(local_parents)
                .compute_log_density(values)
            )
