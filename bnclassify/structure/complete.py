"""The structure that assumes no independence."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents, build_naive_parents
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.scores import compute_relevance

_ADVICE = "The full joint suits only a few features: use KDB, which bounds the parents."


@dataclass(frozen=True)
class CompleteStructure:
    """Each feature has the class and every more informative feature as parents."""

    data_requirement: ClassVar[DataRequirement] = DataRequirement.MODEL_COUNTS

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        sizes, parents = data.schema.sizes, build_naive_parents(len(data.schema.sizes))
        order = np.argsort(-compute_relevance(data.counts)[0], kind="stable")
        order = order[sizes[order] > 1].tolist()
        largest_family = Families.from_members([[*order[::-1], len(sizes) - 1]], sizes)
        largest_family.check_size(data.schema.names, _ADVICE)
        for index, child in enumerate(order):
            parents[child] += order[:index]
        return parents
