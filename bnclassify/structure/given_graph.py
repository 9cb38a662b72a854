"""A structure that the user gives: as a graph, or as a function of the training counts."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents, arcs_to_parents
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.constraints import ArcRules, check_class_is_root, read_arcs
from bnclassify.structure.scores import (
    compute_gains,
    count_labelled_rows,
    round_scores,
    sort_parents_by_information,
)
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import format_values, require


class TrainingCounts:
    """The training data, as a function given as ``BeliefNetwork(dag=...)`` sees it.

    Each answer is over the rows in which all the variables that it names are observed.

    Attributes
    ----------
    features : list
        The names of the features.
    target : hashable
        The name of the class.
    """

    def __init__(self, data: TrainingData) -> None:
        *self.features, self.target = data.schema.names
        self._data = data

    def count(self, *names: Hashable) -> Floats:
        """Return the effective rows of each joint state, with an axis for each variable."""
        family = self._build_family(*names[-1:], *names[:-1])
        return np.array(family.get_table(self._data.counts.count(family), 0))

    def information(self, first: Hashable, second: Hashable, *given: Hashable) -> float:
        """Return the mutual information of two variables in nats, given any others."""
        counts, family = self._data.counts, self._build_family(first, *given, second)
        is_continuous = np.isin(family.members[0], self._data.schema.continuous)
        if is_continuous.any() and not is_continuous[0]:
            require(
                is_continuous[-1],
                "The information of two discrete variables cannot be given a number.",
            )
            family = self._build_family(second, *given, first)
        return float(
            round_scores(
                compute_gains(counts, family, given_count=len(given)) / count_labelled_rows(counts)
            )[0]
        )

    def _build_family(self, *names: Hashable) -> Families:
        schema = self._data.schema
        positions = [schema.get_position(name) for name in names]
        require(
            len(set(positions)) == len(names) > 0,
            f"Name distinct variables: {format_values(names)}.",
        )
        return Families.from_members([positions], schema.sizes)


@dataclass(frozen=True)
class GivenGraph:
    """The arcs of `dag`, or those that it returns if it is a function."""

    dag: Any
    rules: ArcRules
    max_parents: int | None
    augmented: bool

    @property
    def data_requirement(self) -> DataRequirement:
        """Arbitrary counts if `dag` is a function, and otherwise only those of its tables."""
        return DataRequirement.ANY_COUNTS if callable(self.dag) else DataRequirement.MODEL_COUNTS

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        schema = data.schema
        graph = self.dag(TrainingCounts(data)) if callable(self.dag) else self.dag
        require(graph is not None, "The function given as dag must return its arcs; got None.")
        arcs = read_arcs(graph, schema, "dag")
        if data.class_prior is not None:
            check_class_is_root(arcs, schema)
        constraints = self.rules.resolve_constraints(
            data, self.max_parents, augmented=self.augmented
        )
        # Constructing `Constraints` with `arcs` as required validates them.
        arcs = replace(constraints, required=[*dict.fromkeys(arcs + constraints.required)]).required
        return sort_parents_by_information(data.counts, arcs_to_parents(arcs, len(schema.sizes)))
