"""The learner of a discrete network: a structure search composed with a parameter estimator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.sources import CachedCounts
from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.partitions import Partitions
from bnclassify.data.schema import EncodedRows, Schema, get_code_dtype
from bnclassify.discrete.expert_prior import ExpertNetwork
from bnclassify.discrete.model import DiscreteModel
from bnclassify.learning.count_learner import CountLearner
from bnclassify.utils.arrays import Floats, Ints


@dataclass(frozen=True)
class DiscreteLearner(CountLearner):
    """Learns a `DiscreteModel`.

    Attributes
    ----------
    prior_network : pgmpy DiscreteBayesianNetwork or None
        A network whose states and classes the model has, whether or not the data shows them.
    """

    prior_network: Any = None

    def _build_model(
        self,
        families: Families,
        data: TrainingData,
        statistics: SufficientStatistics,
        previous: Any,
    ) -> DiscreteModel:
        estimate = vars(self.parameters(families, data))
        return DiscreteModel(
            data.schema, statistics=statistics, class_prior=data.class_prior, **estimate
        )

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, batches: bool
    ) -> tuple[Schema, EncodedRows]:
        schema, rows = super()._read_rows(X, y, sample_weight, classes, batches=batches)
        if self.prior_network is None:
            return schema, rows
        schema, codes = ExpertNetwork(self.prior_network, schema).extend_schema(schema)
        columns = [np.append(new, -1)[old] for new, old in zip(codes, rows.codes, strict=True)]
        return schema, replace(
            rows,
            codes=np.array(columns, get_code_dtype(int(schema.sizes.max()))),
            design_effects=_recode_effects(rows.design_effects, codes[-1], schema),
        )

    def _summarize_partitions(self, partitions: Partitions) -> SufficientStatistics:
        statistics = super()._summarize_partitions(partitions)
        if self.prior_network is None:
            return statistics
        schema, codes = ExpertNetwork(self.prior_network, statistics.schema).extend_schema(
            statistics.schema
        )
        families = Families(statistics.counts.families.members, schema.sizes)
        counts = CachedCounts(families, statistics.counts.recode(codes, families))
        effects = _recode_effects(statistics.design_effects, codes[-1], schema)
        return replace(statistics, schema=schema, counts=counts, design_effects=effects)


def _recode_effects(effects: Floats | None, codes: Ints, schema: Schema) -> Floats | None:
    """Return design effects under a wider `schema`, given the new code of each old class."""
    if effects is None:
        return None
    recoded = np.ones(schema.sizes[-1])
    recoded[codes] = effects
    return recoded
