"""The base classes of fitted models, as prediction, explanation, plotting and saving use them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bnclassify.core.graphs import Arc, Parents
from bnclassify.data.frames import read_frame
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.targets import read_labelled_frame
from bnclassify.inference.joint import JointScorer
from bnclassify.inference.query_engine import QueryEngine
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import NotDefinedError, require

NOT_GENERATIVE_REASONS = dict.fromkeys(
    ("joint", "posterior"),
    "AutoBayes is fitted to the labels, so it is neither a joint distribution nor a posterior over "
    "parameters. Use a network such as TAN for it.",
)


@dataclass(frozen=True)
class ArcStrengths:
    """The arcs of a model, between positions in its schema.

    Attributes
    ----------
    parent, child : ndarray of shape (n_arcs,)
    strength : ndarray of shape (n_arcs,)
        The information in nats between the two, given the child's other parents.
    weight : ndarray of shape (n_arcs,)
        The weight of the members that have the arc; 1 in a single network.
    """

    parent: Ints
    child: Ints
    strength: Floats
    weight: Floats

    @classmethod
    def merge_duplicates(
        cls, parent: Ints, child: Ints, strength: Floats, weight: Floats
    ) -> ArcStrengths:
        """Merge duplicate arcs, summing `weight` and taking the weighted mean of `strength`."""
        base = int(max(parent.max(initial=0), child.max(initial=0))) + 1
        keys, arc_indices = np.unique(child * base + parent, return_inverse=True)
        positive_weights = weight.clip(1e-300)
        mean = np.bincount(arc_indices, strength * positive_weights) / np.bincount(
            arc_indices, positive_weights
        )
        return cls(
            keys % base, keys // base, mean.clip(0), np.bincount(arc_indices, weight).clip(0, 1)
        )


class PredictiveModel(ABC):
    """The interface that prediction needs. Instances are immutable, so threads may share them."""

    schema: Schema
    is_generative: ClassVar[bool] = True
    """Whether `compute_log_joint` is a joint distribution, and not just a score for each class."""

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability, such as "joint" or "posterior"."""
        return {} if self.is_generative else NOT_GENERATIVE_REASONS

    @property
    def n_features(self) -> int:
        """The number of columns that it reads."""
        return len(self.schema.features)

    @property
    def feature_names(self) -> Sequence[Hashable] | None:
        """The column names of the training table, or None if it had none."""
        return self.schema.names[:-1] if self.schema.named else None

    def encode(self, X: Any, handle_unknown: str, owner: str) -> EncodedRows:
        """Return the encoded rows of `X`. Errors name the estimator `owner`."""
        return self.validate_rows(self.schema.encode(read_frame(X), handle_unknown, owner))

    def encode_labelled(
        self, X: Any, y: Any, sample_weight: Any, handle_unknown: str, owner: str
    ) -> EncodedRows:
        """Return the encoded rows of `X` with the labels `y` and `sample_weight`."""
        sample = read_labelled_frame(self.schema.align(read_frame(X), owner), y, sample_weight)
        require(sample.frame.n_rows, "X has no rows to score.")
        return self.validate_rows(self.schema.encode_labelled(sample, handle_unknown, owner))

    @abstractmethod
    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed values), of shape (n_classes, n_rows)."""

    @abstractmethod
    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated prediction time per row of `rows`, in nanoseconds."""

    @abstractmethod
    def count_parameters(self) -> int:
        """Return the number of free parameters."""

    @property
    def class_scorer(self) -> JointScorer:
        """The source of class scores for posteriors: the model itself, unless it is calibrated."""
        return self

    def validate_rows(self, rows: EncodedRows) -> EncodedRows:
        """Return `rows`, or raise if marginalizing their missing values would exceed a limit."""
        return rows

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood. Requires the "posterior" capability."""
        raise NotDefinedError(self.missing_capabilities["posterior"])

    def draw_parameters(self, generator: np.random.Generator) -> JointScorer:
        """Return the model under one parameter draw. Requires the "posterior" capability."""
        raise NotDefinedError(self.missing_capabilities["posterior"])


class Model(PredictiveModel):
    """A fitted model of the columns of a table, which has a graph."""

    has_predictive_arcs: ClassVar[bool] = False
    """Whether its arcs were tested for predicting the class."""

    @abstractmethod
    def get_parents(self) -> Parents | None:
        """Return the parents of each variable, or None for an ensemble."""

    @abstractmethod
    def compute_arc_strengths(self) -> ArcStrengths:
        """Return the arcs with their strengths."""

    def find_non_predictive_arcs(self) -> set[Arc]:
        """Return the arcs between features that are known to change no complete row's posterior."""
        return set()

    @abstractmethod
    def compute_information(self) -> Floats:
        """Return each feature's mutual information with the class, in nats."""

    def get_training_range(self, position: int) -> tuple[float, float]:
        """Return the minimum and maximum of a continuous variable in the training rows."""
        return -np.inf, np.inf

    def subtract_chance(self, information: Floats) -> Floats:
        """Return each feature's `information` minus its expected value under independence."""
        return information

    @property
    def query_engine(self) -> QueryEngine:
        """The engine for queries about any variable. Requires the "joint" capability."""
        raise NotDefinedError(self.missing_capabilities["joint"])

    def sample_rows(self, n_rows: int, generator: np.random.Generator) -> EncodedRows:
        """Draw `n_rows` rows from the model. Requires the "joint" capability."""
        raise NotDefinedError(self.missing_capabilities["joint"])
