"""Single networks in which a feature may have several others as parents."""

from dataclasses import dataclass
from typing import Any, cast

from bnclassify.estimators.arguments import add_shared_docs, get_pseudo_count
from bnclassify.estimators.learner_selection import select_learner
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.learning.learner import Learner
from bnclassify.structure.base import StructureLearner
from bnclassify.structure.complete import CompleteStructure
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.kdb import KDependence, SelectiveKDependence
from bnclassify.structure.semi_naive import SemiNaiveSearch
from bnclassify.utils.errors import check_integer


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class KDB(NetworkClassifier):
    """Each feature depends on the class and on up to k more informative features.

    Parameters
    ----------
    k : int or "auto", default 2
        The maximum number of feature parents. "auto" is selective KDB: one leave-one-out pass
        chooses k, up to 5, and how many of the most informative features to use.
    {shared}

    Examples
    --------
    >>> from bnclassify import KDB, datasets
    >>> KDB(k=2).fit(*datasets.load_credit()).k_
    2
    """

    missing: str = "auto"
    monotone: Any = None
    k: int | str = 2
    required: Any = None
    forbidden: Any = None
    tiers: Any = None

    @property
    def k_(self) -> int:
        """The largest number of feature parents in the fitted graph."""
        return max(map(len, self._parents)) - 1

    def _build_structure_learner(self) -> StructureLearner:
        rules = ArcRules(self.required, self.forbidden, self.tiers)
        if self.k == "auto":
            return SelectiveKDependence(rules, get_pseudo_count(self))
        return KDependence(cast(int, self.k), rules)

    def _build_learner(self) -> Learner:
        return select_learner(self)

    def _get_arc_options(self) -> dict[str, Any]:
        rules, max_parents = ArcRules(self.required, self.forbidden, self.tiers), None
        if self.k != "auto":
            check_integer("k (if not 'auto')", self.k, 0)
            max_parents = int(self.k) + 1
        return {"rules": rules, "max_parents": max_parents, "criterion": "loglik"}


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class SemiNaiveBayes(NetworkClassifier):
    """Naive Bayes, changed by a greedy search on the leave-one-out Brier score.

    Parameters
    ----------
    search : {"arcs", "forward", "backward"}, default "arcs"
        "arcs" adds the arcs of a forest. "forward" starts with no features and adds them, alone
        or joined to a group. "backward" starts with all of them, and removes or joins them. A
        feature that is not used stays in the graph with no arcs.
    {shared}

    Examples
    --------
    >>> from bnclassify import SemiNaiveBayes, datasets
    >>> model = SemiNaiveBayes(search="forward").fit(*datasets.load_votes())
    >>> "physician-fee-freeze" in model.markov_blanket_
    True
    """

    search: str = "arcs"

    def _build_structure_learner(self) -> StructureLearner:
        return SemiNaiveSearch(self.search, get_pseudo_count(self))


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class FullBayes(NetworkClassifier):
    """No independence at all. With ``parameters="mle"`` this is the empirical joint distribution.

    Parameters
    ----------
    {shared}

    Examples
    --------
    >>> from bnclassify import FullBayes
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> FullBayes(parameters="mle").fit(X, y).score(X, y)
    1.0
    """

    def _build_structure_learner(self) -> StructureLearner:
        return CompleteStructure()
