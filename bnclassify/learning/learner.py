"""The protocols of learners, which take training data and return a model."""

from collections.abc import Mapping
from typing import Any, Protocol

from bnclassify.data.frames import is_dask
from bnclassify.learning.model import PredictiveModel

MULTIPLE_PASSES_REASON = "This model needs several passes over X"


class Learner(Protocol):
    """Fits a model to training data. Every estimator delegates to one."""

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability: "batches", or one of its models'."""

    def fit(self, X: Any, y: Any, sample_weight: Any) -> PredictiveModel:
        """Return the model fitted to `X`, `y` and `sample_weight`."""


class BatchLearner(Learner, Protocol):
    """A learner that supports "batches"."""

    def partial_fit(
        self, model: Any, X: Any, y: Any, sample_weight: Any, classes: Any, owner: str
    ) -> PredictiveModel:
        """Return `model` updated with one batch, or a new model if `model` is None."""


def check_not_dask(X: Any) -> None:
    """Raise a TypeError if `X` is a Dask DataFrame."""
    if is_dask(X):
        raise TypeError(
            f"{MULTIPLE_PASSES_REASON}, so it needs its rows in memory and does not take a Dask "
            "DataFrame. Fit a sample from .compute(), or use a model that learns from counts, "
            "such as TAN."
        )
