"""Search over all directed acyclic graphs for the best score, by one of three methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from bnclassify.core.graphs import Parents
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.complexity_pruning import prune_intractable_arcs
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.hill_climbing import run_hill_climbing, run_tabu_search
from bnclassify.structure.order_search import run_order_search
from bnclassify.structure.score_cache import ScoreCache
from bnclassify.structure.scores import sort_parents_by_information
from bnclassify.utils.arrays import Flags
from bnclassify.utils.errors import check_choice

_SEARCHES: dict[str, Callable[[ScoreCache], Flags]] = {
    "order": run_order_search,
    "tabu": run_tabu_search,
    "hill_climb": run_hill_climbing,
}


@dataclass(frozen=True)
class GraphSearch:
    """The graph with the best `criterion` score that the algorithm `search` finds."""

    search: str
    criterion: str
    rules: ArcRules
    max_parents: int | None
    augmented: bool
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ANY_COUNTS

    def __post_init__(self) -> None:
        check_choice("search", self.search, tuple(_SEARCHES))
        check_choice("criterion", self.criterion, ("bic", "qnml", "aic", "bdeu", "k2"))

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        constraints = self.rules.resolve_constraints(
            data, self.max_parents, augmented=self.augmented
        )
        cache = ScoreCache(data.counts, constraints, self.criterion)
        graph = prune_intractable_arcs(cache, _SEARCHES[self.search](cache))
        return sort_parents_by_information(data.counts, cache.to_parents(graph))
