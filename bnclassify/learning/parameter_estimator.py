"""The protocols of parameter estimators and posteriors, and the result of an estimation."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture, fix_class_prior
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.utils.arrays import Floats, log


@runtime_checkable
class Posterior(Protocol):
    """The posterior distribution of the tables of `families`."""

    @property
    def families(self) -> Families:
        """The families of the tables."""

    @property
    def counts(self) -> Floats:
        """The training count of each cell."""

    @property
    def effective_counts(self) -> Floats:
        """The counts in effective rows."""

    @property
    def mean(self) -> Floats:
        """The predictive probabilities."""

    def compute_log_evidence(self) -> Floats:
        """Return each family's log-probability of its counts, with its table integrated out."""

    def draw_log_tables(self, generator: np.random.Generator) -> Floats:
        """Return the log probabilities of one posterior draw of the tables."""

    def compute_quantile(self, index: int, level: float) -> Floats:
        """Return the `level` quantile of each cell of the table of family `index`."""


@dataclass(frozen=True)
class ParameterEstimate:
    """The tables that were learnt. `TableModel` describes the fields."""

    networks: NetworkMixture
    method: str
    posterior: Posterior | None
    averaged: bool = False
    diagnostics: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_posterior(
        cls, posterior: Posterior, method: str, class_prior: Floats | None
    ) -> ParameterEstimate:
        """Return the posterior's mean, with its networks weighted equally."""
        families, tables = posterior.families, log(posterior.mean)
        fix_class_prior(families, tables, class_prior)
        n_networks = len(families) // len(families.sizes)
        weights = np.full(n_networks, -np.log(n_networks))
        return cls(NetworkMixture(families, tables, weights), method, posterior)


class ParameterEstimator(Protocol):
    """Estimates the tables of a structure."""

    @property
    def data_requirement(self) -> DataRequirement:
        """The data that it reads: the counts of the tables, or the rows."""

    @property
    def method(self) -> str:
        """The `method` of the estimates that it returns."""

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the tables of `families`, estimated from `data`."""
