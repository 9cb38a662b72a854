"""What every classifier shares: the scikit-learn protocol of fitting and predicting."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from bnclassify.analysis import decisions
from bnclassify.analysis.intervals import compute_probability_intervals
from bnclassify.analysis.likelihood import compute_log_evidence
from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.data.frames import get_row_index, is_dask
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import EncodedRows
from bnclassify.estimators.capabilities import require_capability
from bnclassify.estimators.column_arguments import drop_columns
from bnclassify.inference import joint
from bnclassify.io.saved import archive
from bnclassify.learning.learner import BatchLearner, Learner
from bnclassify.learning.model import PredictiveModel
from bnclassify.plotting.summary import Summary, build_summary
from bnclassify.utils.arrays import Array, Floats
from bnclassify.utils.errors import check_between, check_choice, check_integer
from bnclassify.utils.files import PathLike
from bnclassify.utils.runtime import configure_execution

ESTIMATORS: dict[str, type[Predictor[Any]]] = {}
"""The estimators of this package by name. Only these can be saved and loaded."""


@dataclass(kw_only=True, repr=False, eq=False)
class Predictor[Fitted: PredictiveModel](ClassifierMixin, BaseEstimator, ABC):
    """The fitting and prediction methods of every classifier.

    All that a fit learns is one immutable object, assigned when the fit has succeeded. The
    fitted attributes are views of it.
    """

    _model_type: ClassVar[type]
    handle_unknown: str = field(default="marginalize", init=False)
    class_prior: Any = None
    n_jobs: int | None = -1
    verbose: bool | str = "auto"

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _model(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    @_model.setter
    def _model(self, model: Fitted) -> None:
        self._fitted = model
        self.__dict__.pop("feature_names_in_", None)
        if model.feature_names is not None:  # a plain attribute, since SHAP assigns to it
            self.feature_names_in_ = np.fromiter(model.feature_names, object)

    @abstractmethod
    def _build_learner(self) -> Learner:
        """Validate the arguments, and return the learner that they describe."""

    def _get_unsupported_reason(self, capability: str) -> str | None:
        """Return why the classifier does not support `ability`, or None if it does."""
        if self.__sklearn_is_fitted__() and capability != "batches":
            return self._model.missing_capabilities.get(capability)
        with suppress(ValueError):  # bad arguments are for the call itself to report
            return self._build_learner().missing_capabilities.get(capability)
        return None

    def _configure_execution(self) -> AbstractContextManager[None]:
        check_choice("handle_unknown", self.handle_unknown, ("marginalize", "error"))
        check_choice("verbose", self.verbose, ("auto", True, False))
        return configure_execution(self.n_jobs, self.verbose)

    @property
    def classes_(self) -> Array:
        """The labels, sorted; the order of the columns of `predict_proba`."""
        return self._model.schema.classes.copy()

    @property
    def target_name_(self) -> Hashable:
        """The name of the class node: ``y.name``, else ``"class"``."""
        return self._model.schema.target.name

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return self._model.n_features

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        return self._model.count_parameters()

    @property
    def log_marginal_likelihood_(self) -> float:
        """log P(training data), with the parameters integrated out.

        It is conditional on the structure, the states and bins, and on any part of the prior that
        was fitted to the data. Where it has no closed form, `NotDefinedError` says why.
        """  # noqa: D403
        return self._model.compute_log_evidence()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the states, the bins, the structure and the parameters.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            A pandas, Polars, Arrow or Dask table, an array or a list of rows. Text, categories,
            numbers, dates and missing values are taken as they are.
        y : array-like of shape (n_rows,)
            The labels.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row, on any scale. A whole weight equals repeating the row. Evidence
            is weighed by the effective sample size.

        Returns
        -------
        self
            The fitted classifier. If the call fails, an earlier fit stays as it was.
        """
        with self._configure_execution():
            self._model = cast(
                Fitted, self._drop_eliminated_columns(X)._build_learner().fit(X, y, sample_weight)
            )
        if (columns := vars(self).get("_sibling_columns")) is not None:
            columns.update(self._model.feature_names or ())
        return self

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("bnclassify."):
            ESTIMATORS[cls.__name__] = cls

    def __sklearn_clone__(self) -> Self:
        # RFE fits clones on ever fewer columns. They share the columns that any has been fitted on,
        # which tells a column that was eliminated from a misspelt name.
        clone: Self = super().__sklearn_clone__()
        self._sibling_columns: set[Hashable] = vars(self).get("_sibling_columns", set())
        clone._sibling_columns = self._sibling_columns
        return clone

    def _drop_eliminated_columns(self, X: Any) -> Self:
        """Return the classifier without its arguments for columns that a selector has dropped."""
        seen_columns = vars(self).get("_sibling_columns")
        columns = (
            {name for name in getattr(X, "columns", ()) if isinstance(name, str)}
            if seen_columns
            else None
        )
        if not (seen_columns and columns and columns < seen_columns):
            return self
        changes = drop_columns(self.get_params(deep=False), seen_columns - columns)
        restricted: Self = copy.copy(self).set_params(**changes)
        return restricted

    @require_capability("batches")
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows to what has been learnt.

        Bins start from the first batch, or from `bins`. A new category grows the tables. A
        structure that was searched for is kept from the first batch; everything else is what one
        fit on all the rows would give.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The batch.
        y : array-like of shape (n_rows,)
            Its labels.
        classes : array-like, optional
            All the labels that will occur. Once given, any other label is an error.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row, on any scale. A whole weight equals repeating the row. Evidence
            is weighed by the effective sample size.

        Returns
        -------
        self
            The classifier. A bad batch raises and leaves it as it was.
        """
        learner, model = cast(BatchLearner, self._build_learner()), vars(self).get("_fitted")
        with self._configure_execution():
            model = learner.partial_fit(model, X, y, sample_weight, classes, type(self).__name__)
        self._model = cast(Fitted, model)
        return self

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            Columns are matched by name, and missing values are summed out. For a Dask DataFrame the
            result of each predict method is a lazy Dask collection.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels of the type that `fit` was given.
        """
        return self._apply_to_rows(X, _predict_labels)

    def predict_proba(self, X: Any) -> Floats:
        """Return P(class | observed values), of shape (n_rows, n_classes)."""
        return self._apply_to_rows(X, partial(_transform_scores, joint.scores_to_probabilities))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return log P(class | observed values), of shape (n_rows, n_classes)."""
        return self._apply_to_rows(X, partial(_transform_scores, joint.scores_to_log_probabilities))

    @require_capability("joint")
    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return log P(class, observed values), of shape (n_rows, n_classes)."""
        return self._apply_to_rows(X, joint.predict_log_joint)

    @require_capability("joint")
    def score_samples(self, X: Any) -> Floats:
        """Return log P(observed values), of shape (n_rows,). A low value marks an unusual row.

        A category that training did not show is less likely than any that it did.
        """
        return self._apply_to_rows(X, compute_log_evidence)

    @require_capability("posterior")
    def predict_proba_interval(
        self, X: Any, level: float = 0.95, *, n_draws: int = 1000, random_state: int = 0
    ) -> tuple[Floats, Floats]:
        """Return credible intervals of the class probabilities, from the posterior over parameters.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        level : float, default 0.95
            The probability inside each interval; the two tails are equal.
        n_draws : int, default 1000
            How many times the parameters are drawn.
        random_state : int, default 0
            The seed of those draws.

        Returns
        -------
        low, high : ndarray of shape (n_rows, n_classes)
            The ends of the intervals.
        """
        check_between("level", level, 0, 1)
        check_integer("n_draws", n_draws, 2)
        check_integer("random_state", random_state, 0)
        with self._configure_execution():
            return compute_probability_intervals(
                self._model, self._encode(X), level, n_draws, random_state
            )

    def expected_costs(self, X: Any, costs: pd.DataFrame) -> pd.DataFrame:
        """Return the expected cost of each action for each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        costs : DataFrame
            A row for each action, and a column for each true class, matched by name. An action
            need not be a class, and a gain is a negative cost.

        Returns
        -------
        DataFrame
            Rows by actions.
        """
        return self._apply_costs(decisions.compute_expected_costs, X, costs)

    def decide(self, X: Any, costs: pd.DataFrame) -> pd.Series:
        """Return each row's action of least `expected_costs`; the first, if several tie."""
        return self._apply_costs(decisions.choose_min_cost_actions, X, costs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted accuracy."""
        with self._configure_execution():
            model, rows = self._model, self._encode_labelled(X, y, sample_weight)
            is_correct = _transform_scores(joint.get_argmax_classes, model, rows) == rows.codes[-1]
        return float(np.average(is_correct, weights=rows.weights))

    @require_capability("joint")
    def log_likelihood(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the sum over rows of log P(label, observed values)."""
        likelihood, totals = self._compute_log_likelihood(X, y, sample_weight)
        return likelihood * totals.unit_weight

    @require_capability("joint")
    def aic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the log-likelihood less one for each parameter. Higher is better."""
        return self._compute_log_likelihood(X, y, sample_weight)[0] - self.n_parameters_

    @require_capability("joint")
    def bic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the log-likelihood less log(n) / 2 for each parameter. Higher is better."""
        likelihood, totals = self._compute_log_likelihood(X, y, sample_weight)
        return (
            likelihood - math.log(totals.total_weight / totals.unit_weight) / 2 * self.n_parameters_
        )

    def save(self, path: PathLike) -> None:
        """Write the model to one file, for `load`. A failed save leaves an old file intact."""
        estimator_type = type(self)
        if ESTIMATORS.get(estimator_type.__name__) is not estimator_type:
            raise TypeError(
                f"A file holds no code, so a {estimator_type.__name__} would come back as the "
                "class that it is derived from. Pickle it, or fit and save that class."
            )
        # Nor can it hold a function that chose the structure, so the learnt arcs replace it.
        arguments = {
            name: cast(Any, self).dag_ if name == "dag" and callable(value) else value
            for name, value in self.get_params(deep=False).items()
        }
        archive.write_archive(
            path,
            {"classifier": estimator_type.__name__, "arguments": arguments, "model": self._model},
        )

    def summary(self) -> Summary:
        """Return the main facts of the fitted model; ``print(model)`` shows them too.

        Returns
        -------
        str
            A few lines of text, which a notebook shows as a table.
        """
        with self._configure_execution():
            return build_summary(self._format_title(), self._model)

    def __str__(self) -> str:
        return str(self.summary()) if self.__sklearn_is_fitted__() else repr(self)

    def _is_given_network(self) -> bool:
        """Tell whether the model came from a file or from tables, and not from `fit`."""
        return False

    def _format_title(self) -> str:
        call = " ".join(repr(self).split())
        return call if len(call) <= 100 else f"{type(self).__name__}(...)"

    def _apply_costs(self, function: Callable[..., Any], X: Any, costs: Any) -> Any:
        function = partial(function, costs=decisions.read_costs(costs, self._model.schema.target))
        posteriors: Any = self.predict_proba(X)
        if is_dask(X):
            return posteriors.map_partitions(function, meta=function(posteriors._meta))
        return function(pd.DataFrame(posteriors, get_row_index(X)))

    def _encode(self, X: Any) -> EncodedRows:
        return self._model.encode(X, self.handle_unknown, type(self).__name__)

    def _encode_labelled(self, X: Any, y: Any, sample_weight: Any) -> EncodedRows:
        estimator_name = type(self).__name__
        return self._model.encode_labelled(X, y, sample_weight, self.handle_unknown, estimator_name)

    def _compute_log_likelihood(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[float, SampleWeightTotals]:
        """Return the log-likelihood with the weights as numbers of rows, as in fitting."""
        with self._configure_execution():
            rows = self._encode_labelled(X, y, sample_weight)
            logs, labels = joint.predict_log_joint(self._model, rows), rows.codes[-1]
        label_logs = np.where(labels >= 0, logs[np.arange(len(rows)), labels], -np.inf)
        totals = SampleWeightTotals.from_rows(rows)
        return float(
            np.average(label_logs, weights=rows.weights)
        ) * totals.total_weight / totals.unit_weight, totals

    def _apply_to_rows(
        self, X: Any, function: Callable[[PredictiveModel, EncodedRows], Array]
    ) -> Array:
        model = self._model
        if is_dask(X):
            import dask

            delayed_function = dask.delayed(
                partial(_apply_to_partition, model, function, self.handle_unknown)
            )
            meta = _apply_to_partition(model, function, self.handle_unknown, X._meta)
            lazy: Array = X.map_partitions(
                _call_function, delayed_function, meta=meta, enforce_metadata=False
            )
            return lazy
        with self._configure_execution():
            return function(model, self._encode(X))


def _transform_scores(
    transform: Callable[[Floats], Array], model: PredictiveModel, rows: EncodedRows
) -> Array:
    return joint.map_class_scores(model.class_scorer, model.schema, rows, transform)


def _predict_labels(model: PredictiveModel, rows: EncodedRows) -> Array:
    return model.schema.classes[_transform_scores(joint.get_argmax_classes, model, rows)]


def _apply_to_partition(
    model: PredictiveModel,
    function: Callable[[PredictiveModel, EncodedRows], Array],
    handle_unknown: str,
    X: pd.DataFrame,
) -> Any:
    result = function(model, model.encode(X, handle_unknown, "the model"))
    if result.ndim == 2:
        return pd.DataFrame(result, X.index, build_flat_index(model.schema.target.states))
    name = model.schema.target.name if function is _predict_labels else None
    return pd.Series(result, X.index, result.dtype, name)


def _call_function(X: pd.DataFrame, function: Callable[[pd.DataFrame], Any]) -> Any:
    return function(X)
