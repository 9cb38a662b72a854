"""Gaussian Bayes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnclassify.analysis.cpd_frames import build_cpd_frame
from bnclassify.core.graphs import to_dag
from bnclassify.data.indexes import build_flat_index, build_state_index
from bnclassify.data.reader import TrainingDataReader
from bnclassify.data.variables import Continuous
from bnclassify.estimators.arguments import (
    add_shared_docs,
    find_non_default,
    get_pseudo_count,
    reject_unused,
)
from bnclassify.estimators.classifier import Classifier
from bnclassify.gaussian.class_densities import ClassDensityEstimator
from bnclassify.gaussian.cpd_frames import build_regression_frame
from bnclassify.gaussian.learner import GaussianLearner
from bnclassify.gaussian.model import GaussianModel
from bnclassify.learning.dirichlet_estimator import EffectivePriorEstimator, PseudoCountEstimator
from bnclassify.structure.naive import NaiveStructure
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import NotDefinedError, check_choice

if TYPE_CHECKING:
    from pgmpy.base import DAG


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class GaussianBayes(Classifier[GaussianModel]):
    """Numeric features are jointly Gaussian within a class; the others are its naive children.

    Parameters
    ----------
    covariance : {"full", "tied", "tree", "diagonal"}, default "full"
        One matrix for each class (as QDA), one for all (as LDA), a tree of regressions (Gaussian
        TAN), or no dependence (Gaussian naive Bayes).
    parameters : {"auto", "bayes", "mle"}, default "auto"
        "auto" shrinks each covariance toward the pooled one, and makes the tails heavier, as far
        as predicting the class asks. "bayes" is the exact Student-t predictive density under a
        normal-inverse-Wishart prior, and is what "auto" means once any of that prior is given.
        "mle" is the normal density with the sample means and 1/n covariances.
    prior_mean : float or dict, optional
        The expected class mean, for all columns or by name. By default each column's own mean.
    prior_variance : float or dict, optional
        The expected variance within a class. By default each column's own, pooled over classes.
    prior_strength : float or "auto", default "auto"
        How many rows the prior on the covariance is worth. "auto" takes the power of two with the
        greatest marginal likelihood.
    prior_mean_strength : float, optional
        How many rows the prior on the mean is worth. By default 0.001, or less if a class lies so
        far away that this would widen its variance.
    {shared}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bnclassify import GaussianBayes
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> GaussianBayes().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    _model_type = GaussianModel

    covariance: str = "full"
    parameters: str = "auto"
    missing: str = "marginalize"
    alpha: float | None = None
    prior_mean: Any = None
    prior_variance: Any = None
    prior_strength: float | str = "auto"
    prior_mean_strength: float | None = None

    @property
    def dag_(self) -> "DAG":
        """The dependence assumed, as a new pgmpy DAG under the user's own names."""
        return to_dag(self._model.get_parents(), self._model.schema.names)

    @property
    def means_(self) -> pd.DataFrame:
        """The mean of each numeric feature (columns) in each class (rows)."""
        schema = self._model.schema
        names = build_flat_index(schema.names[position] for position in schema.continuous)
        classes = build_state_index(schema.target)
        return pd.DataFrame(self._model.means, classes, names, copy=True)

    @property
    def covariances_(self) -> Floats:
        """The MLE or posterior mean covariances, of shape (n_classes, n_numeric, n_numeric)."""
        return self._model.covariances.copy()

    def cpd(
        self, name: Hashable, *, counts: bool = False, level: float | None = None
    ) -> pd.DataFrame:
        """Return the table of a categorical variable, or the regression of a numeric one.

        Parameters
        ----------
        name : hashable
            A feature, or the class.
        counts : bool, default False
            For a categorical variable, whether to add the counts behind each entry.
        level : float, optional
            For a categorical variable, the level of a credible interval to add for each entry.

        Returns
        -------
        DataFrame
            A row for each class. A numeric feature has its "mean" and "sd"; if it has numeric
            parents, also its slope on each and its "residual sd".
        """
        model = self._model
        position = model.schema.get_position(name)
        if not isinstance(model.schema.variables[position], Continuous):
            return build_cpd_frame(model.tables, position, counts=counts, level=level)
        if counts or level is not None:
            raise NotDefinedError(f"{name!r} is continuous, so it has no table to count or bound.")
        return build_regression_frame(model, position)

    def _build_learner(self) -> GaussianLearner:
        check_choice("parameters", self.parameters, ("auto", "bayes", "mle"))
        names = "prior_mean", "prior_variance", "prior_strength", "prior_mean_strength"
        if self.parameters == "mle":
            reject_unused(self, names, "a prior needs parameters='bayes'")
        method = self.parameters
        if method == "auto" and find_non_default(self, names):
            method = "bayes"
        tables = PseudoCountEstimator(get_pseudo_count(self) or 0)
        return GaussianLearner(
            TrainingDataReader(self.categorical_features, None, self.missing),
            NaiveStructure(),
            EffectivePriorEstimator(tables) if method == "auto" else tables,
            self.class_prior,
            ClassDensityEstimator(self.covariance, method, *(getattr(self, n) for n in names)),
        )
