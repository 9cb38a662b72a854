"""The protocol of structure learners."""

from typing import Protocol

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.counts.training_data import DataRequirement, TrainingData


class StructureLearner(Protocol):
    """Chooses the parents of each variable."""

    @property
    def data_requirement(self) -> DataRequirement:
        """The counts or rows that the search reads."""

    def __call__(self, data: TrainingData) -> Parents | Families:
        """Return the parents of each variable, or the families of several networks to average."""
