"""Freezing a network that was given, not learnt, so that cross-validation does not refit it."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from bnclassify.data.targets import choose_label_dtype
from bnclassify.data.variables import Categories
from bnclassify.estimators.base import Predictor
from bnclassify.utils.arrays import Array, Floats
from bnclassify.utils.errors import format_values, require


def is_given(model: Any) -> bool:
    """Return whether `model` came from `from_file`, `from_tables` or `from_pgmpy`."""
    return isinstance(model, Predictor) and model._is_given_network()


def freeze_given(model: Any, target: Categories, *, has_column_names: bool) -> Any:
    """Return `model` with its given network frozen against `fit`, or None if it has none."""
    if isinstance(model, Pipeline):
        name, last_step = model.steps[-1]
        frozen = freeze_given(last_step, target, has_column_names=True)
        return None if frozen is None else clone(model).set_params(**{name: frozen})
    if isinstance(model, FrozenEstimator) and isinstance(model.estimator, Predictor):
        return FrozenClassifier(model.estimator, target, has_column_names)
    return FrozenClassifier(model, target, has_column_names) if is_given(model) else None


class FrozenClassifier(FrozenEstimator):
    """A fitted classifier whose classes are labelled and ordered as in `y`. Any others come last.

    A file holds the classes 0 and 1 as text, and may have a class that `y` lacks.
    """

    def __init__(self, estimator: Any, target: Categories, has_column_names: bool) -> None:
        super().__init__(estimator)
        self.target, self.has_column_names = target, has_column_names
        network_target = estimator._model.schema.target
        columns = [network_target.vocabulary.find(label) for label in target.states]
        require(
            min(columns) >= 0 and len(set(columns)) == len(columns),
            f"y has the labels {format_values(target.states)}, but the classes of the given "
            f"network's target {network_target.name!r} are {format_values(network_target.states)}. "
            "Write y as the network does.",
        )
        extra_columns = [
            column for column in range(len(network_target.states)) if column not in columns
        ]
        labels = (*target.states, *(network_target.states[column] for column in extra_columns))
        self._columns = columns + extra_columns
        self.classes_ = np.fromiter(
            labels, choose_label_dtype(Categories(network_target.name, labels), "O")
        )

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`."""
        table = X if self.has_column_names else X.to_numpy(object)
        probabilities: Floats = self.estimator.predict_proba(table)[:, self._columns]
        return probabilities

    def predict(self, X: Any) -> Array:
        """Return the most probable of `classes_`."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
