"""Naive Bayes."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnclassify.data.indexes import build_flat_index
from bnclassify.discrete.arc_averaging import ArcAveraging
from bnclassify.estimators.arguments import (
    add_shared_docs,
    build_dirichlet_estimator,
    reject_unused,
)
from bnclassify.estimators.learner_selection import select_learner
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.learning.learner import Learner
from bnclassify.learning.parameter_estimator import ParameterEstimator
from bnclassify.structure.base import StructureLearner
from bnclassify.structure.naive import NaiveStructure
from bnclassify.utils.errors import check_choice, require


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class NaiveBayes(NetworkClassifier):
    """Each feature depends on the class alone.

    Parameters
    ----------
    weights : {None, "conditional"}, default None
        "conditional" raises each feature's table to a power between 0 and 1, fitted on the
        conditional likelihood (WANBIA). It stops correlated features from counting twice.
    arc_prior : float, optional
        The prior probability of each arc. If given, the model is the exact average over all
        subsets of the features.
    {shared}

    Examples
    --------
    >>> from bnclassify import NaiveBayes, datasets
    >>> X, y = datasets.load_votes()
    >>> model = NaiveBayes(parameters="mle").fit(X, y)
    >>> model.cpd("physician-fee-freeze").round(2)  # doctest: +NORMALIZE_WHITESPACE
    physician-fee-freeze     n     y
    class
    democrat              0.95  0.05
    republican            0.01  0.99
    """

    missing: str = "auto"
    monotone: Any = None
    weights: str | None = None
    arc_prior: float | None = None

    @property
    def feature_weights_(self) -> pd.Series:
        """With ``weights="conditional"``, the exponent of each feature."""
        return self._get_feature_series("feature_weights", "weights='conditional'")

    @property
    def arc_posteriors_(self) -> pd.Series:
        """With `arc_prior`, the posterior probability that each feature depends on the class."""
        return self._get_feature_series("arc_posteriors", "arc_prior")

    def _get_feature_series(self, name: str, argument: str) -> pd.Series:
        return pd.Series(
            self._get_diagnostic(name, argument), build_flat_index(self._model.schema.names[:-1])
        )

    def _build_structure_learner(self) -> StructureLearner:
        return NaiveStructure()

    def _build_learner(self) -> Learner:
        return select_learner(self)

    def _get_arc_options(self) -> dict[str, Any]:
        reject_unused(self, ["weights", "arc_prior"], "parameters='conditional' sets the tables")
        return {}

    def _build_parameter_estimator(self) -> ParameterEstimator:
        check_choice("weights", self.weights, (None, "conditional"))
        method_count = (self.weights is not None) + (self.arc_prior is not None) + bool(self.em)
        require(method_count < 2, "weights, arc_prior and em each set the tables. Choose one.")
        if self.arc_prior is not None:
            return ArcAveraging(build_dirichlet_estimator(self), self.arc_prior)
        if not self.weights:
            return super()._build_parameter_estimator()
        from bnclassify.discriminative.attribute_weighting import AttributeWeightEstimator

        return AttributeWeightEstimator(build_dirichlet_estimator(self))
