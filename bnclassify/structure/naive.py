"""The structure of naive Bayes."""

from dataclasses import dataclass
from typing import ClassVar

from bnclassify.core.graphs import Parents, build_naive_parents
from bnclassify.counts.training_data import DataRequirement, TrainingData


@dataclass(frozen=True)
class NaiveStructure:
    """Each feature is a child of the class alone."""

    data_requirement: ClassVar[DataRequirement] = DataRequirement.FEATURE_COUNTS

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        return build_naive_parents(len(data.schema.sizes))
