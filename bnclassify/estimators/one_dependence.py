"""Single networks in which each feature has at most one other as a parent."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from bnclassify.estimators.arguments import add_shared_docs, get_pseudo_count
from bnclassify.estimators.learner_selection import select_learner
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.learning.learner import Learner
from bnclassify.structure.base import StructureLearner
from bnclassify.structure.chow_liu import ChowLiu
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.super_parents import BestSuperParent, GivenSuperParent
from bnclassify.utils.errors import check_choice


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class SPODE(NetworkClassifier):
    """Each feature depends on the class and on one shared feature, the super-parent.

    Parameters
    ----------
    super_parent : hashable, optional
        The name of that feature. By default, the one with the least leave-one-out Brier score.
    {shared}

    Examples
    --------
    >>> from bnclassify import SPODE, datasets
    >>> model = SPODE(super_parent="housing").fit(*datasets.load_credit())
    >>> model.dag_.get_parents("age")
    ['class', 'housing']
    """

    super_parent: Hashable = None

    @property
    def super_parent_(self) -> Hashable:
        """The super-parent; None if no feature could be one."""
        super_parents = [parents[1] for parents in self._parents if len(parents) > 1]
        return self._model.schema.names[super_parents[0]] if super_parents else self.super_parent

    def _build_structure_learner(self) -> StructureLearner:
        if self.super_parent is None:
            return BestSuperParent(get_pseudo_count(self))
        return GivenSuperParent(self.super_parent)


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class TAN(NetworkClassifier):
    """Tree-augmented naive Bayes: each feature depends on the class and on one neighbour in a tree.

    Parameters
    ----------
    criterion : {"loglik", "aic", "bic"}, default "loglik"
        "loglik" gives the Chow-Liu tree on class-conditional mutual information. The others keep
        only arcs that pay for their parameters, which gives the best forest.
    root : hashable, optional
        The feature that the arcs point away from. By default, the one that says most about the
        class.
    {shared}

    Examples
    --------
    >>> from bnclassify import TAN, datasets
    >>> X, y = datasets.load_credit()
    >>> model = TAN().fit(X, y)
    >>> model.predict(X[:2])
    array(['good', 'bad'], dtype=object)
    """

    missing: str = "auto"
    monotone: Any = None
    criterion: str = "loglik"
    root: Hashable = None
    required: Any = None
    forbidden: Any = None
    tiers: Any = None

    def _build_structure_learner(self) -> StructureLearner:
        rules = ArcRules(self.required, self.forbidden, self.tiers)
        return ChowLiu(self.criterion, self.root, rules)

    def _build_learner(self) -> Learner:
        return select_learner(self)

    def _get_arc_options(self) -> dict[str, Any]:
        check_choice("criterion", self.criterion, ("loglik", "aic", "bic"))
        rules = ArcRules(self.required, self.forbidden, self.tiers)
        return {"rules": rules, "max_parents": 2, "criterion": self.criterion, "root": self.root}
