"""The learner of conditional linear Gaussian networks, for ``bins=None``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from bnclassify.core.families import Families
from bnclassify.counts.partitions import PartitionCounts
from bnclassify.counts.sources import CountSource, RowCounts
from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.partitions import Partitions
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.calibration import (
    DENSITY_FACTORS,
    POOLINGS,
    CalibratingLearner,
    clip_outliers,
    estimate_tables,
    get_statistics,
)
from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.mixed_model import UNBINNED_LIMITATIONS, MixedModel
from bnclassify.gaussian.mixed_queries import MixedQueryEngine
from bnclassify.gaussian.node_estimation import (
    drop_class,
    find_non_normal_variables,
    fit_nodes,
    shrink_nodes,
)
from bnclassify.gaussian.partition_moments import PartitionMoments
from bnclassify.gaussian.row_moments import RowMoments
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.gaussian.scores import MomentSource
from bnclassify.inference.engine import InferenceEngine
from bnclassify.learning.model import Model
from bnclassify.utils.arrays import Floats


@dataclass(frozen=True)
class MixedLearner(CalibratingLearner[MixedModel]):
    """Learns a `MixedModel`, or only its tables if no variable is continuous."""

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reasons why its models lack the "tables" and "posterior" capabilities."""
        return UNBINNED_LIMITATIONS

    def _create_row_counts(self, schema: Schema, rows: EncodedRows) -> RowCounts:
        source = RowMoments(schema, rows) if schema.continuous else None
        return RowCounts(rows.codes, schema.sizes, rows.weights, source)

    def _count_partitions(
        self, partitions: Partitions, statistics: SufficientStatistics
    ) -> PartitionCounts:
        counts = super()._count_partitions(partitions, statistics)
        if not isinstance(cached := statistics.counts.continuous_statistics, FamilyMoments):
            return counts
        arguments = partitions, statistics.schema, cached, counts.divisors, cached.continuous
        return replace(counts, continuous_statistics=PartitionMoments(*arguments))

    def _get_families(self, model: Any, schema: Schema) -> Families:
        return Families.from_parents(model.get_parents(), schema.sizes)

    def _build_model(
        self,
        families: Families,
        data: TrainingData,
        statistics: SufficientStatistics,
        previous: Any,
    ) -> Model:
        if not isinstance(source := data.counts.continuous_statistics, MomentSource):
            return estimate_tables(self, families, data, statistics)
        is_node, smooth = (
            source.continuous[families.members[:, 0]],
            self.parameters.method != "mle",
        )
        source = _count_effective_moments(statistics) if smooth else source
        nodes = fit_nodes(families.take(is_node), source, smooth=smooth)
        members = families.members.copy()
        members[is_node, 1:] = -1
        tables = estimate_tables(self, Families(members, families.sizes), data, statistics)
        return MixedModel(tables, nodes)

    def _needs_calibration(self, model: Model) -> TypeGuard[MixedModel]:
        if not isinstance(model, MixedModel) or model.tables.method == "mle":
            return False
        source = _count_effective_moments(get_statistics(model))
        return bool(find_non_normal_variables(source, model.schema.sizes).any())

    def _shrink_densities(self, model: MixedModel, pooling: float, factor: float) -> MixedModel:
        families, source = model.nodes.families, _count_effective_moments(get_statistics(model))
        nodes = fit_nodes(families, source, smooth=True, pooling=pooling)
        class_free = fit_nodes(drop_class(families), source, smooth=True)
        return replace(model, nodes=shrink_nodes(nodes, class_free, factor))

    def _score_densities(
        self,
        model: MixedModel,
        counts: CountSource,
        statistics: Any,
        engine: InferenceEngine,
        rows: EncodedRows,
    ) -> Iterator[Floats]:
        """Yield the log density of `rows` for each pooling and factor.

        Integrating out missing parents is slow. So it is done once for each pooling, and its part
        of the density is multiplied by the factor.
        """
        source = counts.continuous_statistics
        assert isinstance(source, MomentSource)
        families, table_scores = model.nodes.families, engine.compute_log_joint(rows)
        class_free = fit_nodes(drop_class(families), source, smooth=True)
        rows = clip_outliers(
            rows, ScaledColumns(class_free.positions, class_free.origin, class_free.unit)
        )
        for pooling in POOLINGS:
            nodes = fit_nodes(families, source, smooth=True, pooling=pooling)
            queries = MixedQueryEngine(model.schema, engine, nodes)
            integrated = (
                queries.compute_log_joint(rows) - table_scores - queries.score_observed(rows)
            )
            for factor in DENSITY_FACTORS:
                shrunk = replace(queries, nodes=shrink_nodes(nodes, class_free, factor))
                yield shrunk.score_observed(rows) + factor * integrated


def _count_effective_moments(statistics: SufficientStatistics) -> MomentSource:
    source = statistics.count_effective_rows().continuous_statistics
    assert isinstance(source, MomentSource)
    return source
