"""A structure learner and a parameter estimator, run on a table, on batches or on Dask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from bnclassify.core.families import Families, check_model_size
from bnclassify.core.graphs import find_markov_blanket
from bnclassify.counts.backoff import add_backoff_families
from bnclassify.counts.feature_sets import (
    build_feature_sets_up_to,
    check_pairwise_feature_limit,
    count_feature_set_cells,
)
from bnclassify.counts.partitions import PartitionCounts
from bnclassify.counts.sources import CachedCounts, CountSource, RowCounts
from bnclassify.counts.statistics import SampleWeightTotals, SufficientStatistics
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.data.frames import is_dask, read_frame
from bnclassify.data.partitions import Partitions
from bnclassify.data.reader import TrainingDataReader, collect_state_warnings, emit_warnings
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.targets import read_labelled_frame
from bnclassify.learning.class_prior import read_class_prior
from bnclassify.learning.learner import MULTIPLE_PASSES_REASON, check_not_dask
from bnclassify.learning.model import Model
from bnclassify.learning.parameter_estimator import ParameterEstimator
from bnclassify.learning.table_model import NO_POSTERIOR_REASONS
from bnclassify.structure.base import StructureLearner
from bnclassify.structure.constraints import check_class_is_root
from bnclassify.utils import limits
from bnclassify.utils.errors import require

SIZE_ADVICE = "Use fewer features, parents, states or bins."
_DOMINANT_CLASS_FRACTION = 0.95


@dataclass(frozen=True)
class CountLearner(ABC):
    """Reads a table, learns a structure and estimates its parameters.

    Support for batches and Dask follows from the data requirements of `structure` and `parameters`.
    If counts of small feature sets suffice, those are cached and each batch relearns the structure.
    Otherwise later batches add to the tables of the first structure. If either needs the rows, Dask
    is unsupported, and if `parameters` does, so are batches.

    A model family implements `_build_model`, and overrides the counting of any extra statistics.
    """

    reader: TrainingDataReader
    structure: StructureLearner
    parameters: ParameterEstimator
    class_prior: Any

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability, among "batches" and "posterior"."""
        reasons = {
            "batches": f"{MULTIPLE_PASSES_REASON}, so use fit."
            * (self.parameters.data_requirement == DataRequirement.ROWS),
            "posterior": NO_POSTERIOR_REASONS.get(self.parameters.method, ""),
        }
        return {capability: reason for capability, reason in reasons.items() if reason}

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Model:
        """Return the model fitted to `X`, `y` and `sample_weight`."""
        if DataRequirement.ROWS in (
            self.structure.data_requirement,
            self.parameters.data_requirement,
        ):
            check_not_dask(X)
        if not is_dask(X):
            return self._fit_rows(X, y, sample_weight)
        self._check_width(X)
        partitions = Partitions(X, y, sample_weight, self.reader)
        statistics, rows = self._summarize_partitions(partitions), None
        if self._needs_sample:
            rows = statistics.weight_totals.rescale_weights(
                partitions.sample(statistics.schema, statistics.weight_totals.n_rows)
            )
        counts = self._count_partitions(partitions, statistics)
        return self._learn_model(self._build_training_data(statistics, counts, rows), statistics)

    def partial_fit(
        self, model: Any, X: Any, y: Any, sample_weight: Any, classes: Any, owner: str
    ) -> Model:
        """Return `model` updated with one batch, or a new model if `model` is None."""
        if model is None:
            return self._fit_rows(X, y, sample_weight, classes, batches=True)
        old = model.tables.statistics
        assert old is not None
        require(
            self.reader.has_unbinned_columns or not old.schema.continuous,
            f"bins was None for the first batch; got {self.reader.bins!r}. Restore it, or refit.",
        )
        batch = self.reader.read_next_batch(
            old.schema, X, y, sample_weight, classes, owner, old.count_categories()
        )
        if batch is None:
            return cast(Model, model)
        statistics = old.merge(
            self._count_batch(*batch, old), keep_all=not self._relearns_structure
        )
        reported = collect_state_warnings(old.schema)
        emit_warnings(
            warning
            for warning in collect_state_warnings(statistics.schema)
            if warning not in reported
        )
        rows = None
        if self._needs_sample:
            sample = read_labelled_frame(read_frame(X), y, sample_weight)
            rows = statistics.weight_totals.rescale_weights(
                statistics.schema.encode_labelled(sample, "marginalize")
            )
        data = self._build_training_data(statistics, statistics.counts, rows)
        if self._relearns_structure:
            return self._learn_model(data, statistics, model)
        families = self._validate_families(self._get_families(model, data.schema), data)
        return self._build_model(families, data, statistics, model)

    @abstractmethod
    def _build_model(
        self,
        families: Families,
        data: TrainingData,
        statistics: SufficientStatistics,
        previous: Any,
    ) -> Model:
        """Return the model with the structure `families`, given any `previous` batch's model."""

    @property
    def _needs_sample(self) -> bool:
        """Whether `_build_model` needs a sample of rows, even for a batch or a Dask DataFrame."""
        return False

    def _get_families(self, model: Any, schema: Schema) -> Families:
        """Return the structure of `model`, with the states of `schema`."""
        return Families(model.tables.networks.families.members, schema.sizes)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, batches: bool
    ) -> tuple[Schema, EncodedRows]:
        return self.reader.read(X, y, sample_weight, classes, streaming=batches)

    def _summarize_partitions(self, partitions: Partitions) -> SufficientStatistics:
        return partitions.summarize(self._count_batch)

    def _count_partitions(
        self, partitions: Partitions, statistics: SufficientStatistics
    ) -> PartitionCounts:
        return PartitionCounts.from_statistics(partitions, statistics)

    @property
    def _relearns_structure(self) -> bool:
        return (
            DataRequirement.FEATURE_COUNTS
            <= self.structure.data_requirement
            <= DataRequirement.TRIPLE_COUNTS
        )

    def _check_width(self, table: Any) -> None:
        if self.structure.data_requirement >= DataRequirement.PAIR_COUNTS:
            check_pairwise_feature_limit(max(getattr(table, "shape", ())[1:], default=0))

    def _fit_rows(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None, *, batches: bool = False
    ) -> Model:
        self._check_width(X)
        schema, rows = self._read_rows(X, y, sample_weight, classes, batches=batches)
        self._check_width(rows.codes[:-1].T)  # a list of rows has no shape until it is read
        scaled = SampleWeightTotals.from_rows(rows).rescale_weights(rows)
        counts = self._create_row_counts(schema, scaled)
        set_size = (
            self._choose_feature_set_size(schema, batches=batches)
            if self._relearns_structure
            else 1
        )
        statistics = self._build_statistics(
            schema, rows, counts, build_feature_sets_up_to(schema.sizes, set_size), None
        )
        statistics = replace(statistics, has_fixed_classes=classes is not None)
        source = statistics.counts if set_size == self.structure.data_requirement else counts
        model = self._learn_model(self._build_training_data(statistics, source, scaled), statistics)
        if batches and self.structure.data_requirement >= DataRequirement.ANY_COUNTS:
            _check_first_batch(model, rows)
        return model

    def _choose_feature_set_size(self, schema: Schema, *, batches: bool) -> int:
        """Return the size of the feature sets whose counts are cached.

        For a very wide table that is 1, and larger sets are counted on demand, unless `batches` is
        true.
        """
        set_size = (
            2
            if self.structure.data_requirement == DataRequirement.ANY_COUNTS
            else max(1, self.structure.data_requirement)
        )
        cells = count_feature_set_cells(schema.sizes, set_size)
        if batches or set_size == 1:
            check_model_size(cells, SIZE_ADVICE)
        return set_size if batches or cells <= limits.MODEL_CELLS // 2 else 1

    def _count_batch(
        self, schema: Schema, rows: EncodedRows, old: SufficientStatistics | None = None
    ) -> SufficientStatistics:
        """Count a partition, or a batch that is to be added to `old` statistics."""
        if old and not self._relearns_structure:
            families = Families(old.counts.families.members, schema.sizes)
        else:
            families = build_feature_sets_up_to(
                schema.sizes, self._choose_feature_set_size(schema, batches=old is not None)
            )
        counts = self._create_row_counts(
            schema, SampleWeightTotals.from_rows(rows).rescale_weights(rows)
        )
        return self._build_statistics(schema, rows, counts, families, old)

    def _create_row_counts(self, schema: Schema, rows: EncodedRows) -> RowCounts:
        return RowCounts(rows.codes, schema.sizes, rows.weights)

    def _build_statistics(
        self,
        schema: Schema,
        rows: EncodedRows,
        counts: CountSource,
        families: Families,
        old: SufficientStatistics | None,
    ) -> SufficientStatistics:
        families.check_size(schema.names, SIZE_ADVICE)
        cached_counts = CachedCounts.from_source(counts, families)
        return SufficientStatistics(
            schema,
            SampleWeightTotals.from_rows(rows),
            cached_counts,
            design_effects=rows.design_effects,
        )

    def _build_training_data(
        self, statistics: SufficientStatistics, counts: CountSource, rows: EncodedRows | None
    ) -> TrainingData:
        schema, effects = statistics.schema, statistics.pool_design_effects()
        prior = read_class_prior(self.class_prior, schema.target)
        return TrainingData(schema, counts, rows, prior, effects)

    def _learn_model(
        self, data: TrainingData, statistics: SufficientStatistics, previous: Model | None = None
    ) -> Model:
        sizes = data.schema.sizes
        leaves_rows_out = self.structure.data_requirement == DataRequirement.ROWS
        structure = self.structure(
            data.to_observations() if leaves_rows_out else data.to_effective_rows()
        )
        families = (
            structure
            if isinstance(structure, Families)
            else Families.from_parents(structure, sizes)
        )
        families = self._validate_families(families, data)
        if not self._relearns_structure or data.counts is not statistics.counts:
            statistics = self._add_tables(families, data, statistics)
        return self._build_model(
            families, replace(data, counts=statistics.counts), statistics, previous
        )

    def _add_tables(
        self, families: Families, data: TrainingData, statistics: SufficientStatistics
    ) -> SufficientStatistics:
        """Return `statistics` with the tables of `families` and of all their backoff families."""
        cached_families = (
            statistics.counts.families
            if self._relearns_structure
            else build_feature_sets_up_to(families.sizes, 1)
        )
        required_families = add_backoff_families(Families.concatenate([families, cached_families]))
        return replace(statistics, counts=CachedCounts.from_source(data.counts, required_families))

    def _validate_families(self, families: Families, data: TrainingData) -> Families:
        families.check_size(data.schema.names, SIZE_ADVICE)
        if data.class_prior is not None:
            target, *parents = families.get_members(len(families) - 1)
            check_class_is_root([(parent, target) for parent in parents], data.schema)
        return families


def _check_first_batch(model: Model, rows: EncodedRows) -> None:
    """Raise a ValueError if the search ignored features because `rows` is nearly all one class."""
    parents, counts = model.get_parents(), np.bincount(rows.codes[-1])
    if parents is None or counts.max() < _DOMINANT_CLASS_FRACTION * len(rows):
        return
    used_count = len(find_markov_blanket(parents, len(parents) - 1))
    require(
        used_count >= (len(parents) - 1 if counts.max() == len(rows) else 1),
        f"{counts.max():,} of the {len(rows):,} rows in the first batch have one class, "
        f"{model.schema.target.states[counts.argmax()]!r}, so the search cannot find the features "
        "that predict it, and later batches keep this structure. Shuffle the rows, start with a "
        "larger batch, or give the structure with BeliefNetwork(dag=...).",
    )
