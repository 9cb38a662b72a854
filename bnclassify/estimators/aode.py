"""Averaged one-dependence estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.core.graphs import parents_to_arcs
from bnclassify.data.reader import TrainingDataReader
from bnclassify.discrete.learner import DiscreteLearner
from bnclassify.discrete.member_weighting import MemberWeighting
from bnclassify.discrete.model import DiscreteModel
from bnclassify.estimators.arguments import (
    add_shared_docs,
    build_dirichlet_estimator,
    reject_unbinned,
)
from bnclassify.estimators.belief import BeliefNetwork
from bnclassify.estimators.classifier import Classifier
from bnclassify.estimators.members import LazyMembers
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.estimators.one_dependence import SPODE
from bnclassify.structure.super_parents import (
    EverySuperParent,
)
from bnclassify.utils.arrays import Floats


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class AODE(Classifier[DiscreteModel]):
    """The average of the joint distributions of all SPODEs, each feature the super-parent of one.

    Parameters
    ----------
    order : {1, 2}, default 1
        How many super-parents each member has.
    weights : {"uniform", "information", "marginal_likelihood"}, default "uniform"
        Each member's share: equal; by its super-parents' mutual information with the class; or its
        posterior probability, which is Bayesian model averaging.
    {shared}

    Examples
    --------
    >>> from bnclassify import AODE, datasets
    >>> model = AODE().fit(*datasets.load_votes())
    >>> len(model.members_), model.members_[3].super_parent_
    (16, 'physician-fee-freeze')
    """

    _model_type = DiscreteModel

    order: int = 1
    weights: str = "uniform"
    missing: str = "marginalize"
    parameters: str = "hierarchical"
    alpha: float | None = None
    prior_network: Any = None
    equivalent_sample_size: float | None = None
    bins: Any = "auto"
    special_values: Any = None

    @property
    def members_(self) -> Sequence[NetworkClassifier]:
        """The networks that are averaged, each a fitted classifier."""
        model = self._model
        shared = self.get_params(deep=False)
        del shared["order"], shared["weights"]

        def build(index: int) -> NetworkClassifier:
            member, names = model.get_member(index), model.schema.names
            arcs = parents_to_arcs(member.networks.get_parents())
            super_parents = {parent for parent, _ in arcs} - {len(names) - 1}
            classifier: NetworkClassifier
            if len(super_parents) == 1:
                classifier = SPODE(super_parent=names[super_parents.pop()], **shared)
            else:
                classifier = BeliefNetwork(dag=[(names[a], names[b]) for a, b in arcs], **shared)
            classifier._model = member
            return classifier

        return LazyMembers(len(model.networks), build)

    @property
    def member_weights_(self) -> Floats:
        """The share of each member in the average."""
        return np.exp(self._model.networks.log_weights)

    def _build_learner(self) -> DiscreteLearner:
        reader = TrainingDataReader(
            self.categorical_features, self.bins, self.missing, special_values=self.special_values
        )
        reject_unbinned(self, reader)
        return DiscreteLearner(
            reader,
            EverySuperParent(self.order),
            MemberWeighting(build_dirichlet_estimator(self), self.weights, self.order),
            self.class_prior,
            self.prior_network,
        )
