"""Estimators of tables from their counts: by maximum likelihood, or under a Dirichlet prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.hierarchical_smoothing import smooth_tables
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.parameter_estimator import ParameterEstimate


class DirichletEstimator(ABC):
    """A parameter estimator that adds pseudo-counts to the counts."""

    data_requirement: ClassVar[DataRequirement] = DataRequirement.MODEL_COUNTS

    @abstractmethod
    def compute_posterior(self, families: Families, data: TrainingData) -> DirichletPosterior:
        """Return the counts and pseudo-counts of `families` in `data`."""

    @property
    def method(self) -> str:
        """The `method` of the estimates that it returns."""
        return "bayes"

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the posterior mean tables of `families`."""
        return ParameterEstimate.from_posterior(
            self.compute_posterior(families, data), self.method, data.class_prior
        )


@dataclass(frozen=True)
class PseudoCountEstimator(DirichletEstimator):
    """Each cell gets the pseudo-count `alpha`. With 0, that is the MLE."""

    alpha: float

    @property
    def method(self) -> str:
        """The `method` of the estimates that it returns."""
        return "bayes" if self.alpha else "mle"

    def compute_posterior(self, families: Families, data: TrainingData) -> DirichletPosterior:
        """Return the counts and pseudo-counts of `families` in `data`."""
        tables = data.counts.count(families)
        return DirichletPosterior(families, tables, np.full(len(tables), self.alpha, float))


@dataclass(frozen=True)
class HierarchicalEstimator(DirichletEstimator):
    """Each table is shrunk toward those with one parent fewer."""

    def compute_posterior(self, families: Families, data: TrainingData) -> DirichletPosterior:
        """Return the counts and pseudo-counts of `families` in `data`."""
        smoothed = smooth_tables(
            data.counts, BackoffHierarchy.from_families(families, drop_class=True)
        )
        cells = slice(families.offsets[-1])
        tables, prior = smoothed.counts[cells], smoothed.prior[cells]
        del smoothed  # frees its other arrays before the copies, which release the coarser tables
        return DirichletPosterior(families, tables.copy(), prior.copy())


@dataclass(frozen=True)
class EffectivePriorEstimator(DirichletEstimator):
    """The prior of `base_estimator`, taken in effective rows and not in units of the weights."""

    base_estimator: DirichletEstimator

    def compute_posterior(self, families: Families, data: TrainingData) -> DirichletPosterior:
        """Return the counts and pseudo-counts of `families` in `data`."""
        if data.design_effects is None:
            return self.base_estimator.compute_posterior(families, data)
        # A class's weight cancels out only of the tables that are conditional on the class.
        classes = families.find_cell_classes(first_slot=1)
        prior, is_conditional = np.empty(len(classes)), classes[families.offsets[:-1]] >= 0
        for by_class in np.unique(is_conditional).tolist():
            is_selected, effective = (
                is_conditional == by_class,
                data.to_effective_rows(by_class=by_class),
            )
            prior[is_selected[families.cell_families]] = self.base_estimator.compute_posterior(
                families.take(is_selected), effective
            ).prior
        prior *= data.design_effects[classes]
        return DirichletPosterior(families, data.counts.count(families), prior, data.design_effects)
