"""Naive Bayes averaged over every subset of its arcs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import NotDefinedError, check_between, require


@dataclass(frozen=True, eq=False)
class AveragedArcs:
    """The posterior when each arc of a naive Bayes model may be absent.

    The average over all subsets factorises: each table is a mixture of the one with the class as
    parent (`with_arcs`) and the one without (`without_arcs`).

    References
    ----------
    Dash and Cooper (2002), Exact model averaging with naive Bayesian classifiers.
    """

    with_arcs: DirichletPosterior
    without_arcs: DirichletPosterior
    arc_prior: float

    def __post_init__(self) -> None:
        actual, expected = len(self.without_arcs.families), len(self.families) - 1
        require(actual == expected, f"without_arcs must have {expected} families; got {actual}.")

    @property
    def families(self) -> Families:
        """The families of naive Bayes."""
        return self.with_arcs.families

    @property
    def counts(self) -> Floats:
        """The training count of each cell."""
        return self.with_arcs.counts

    @property
    def effective_counts(self) -> Floats:
        """The counts in effective rows."""
        return self.with_arcs.effective_counts

    @cached_property
    def _log_evidence_terms(self) -> tuple[Floats, Floats]:
        with_arc = self.with_arcs.compute_log_evidence()[:-1] + np.log(self.arc_prior)
        with np.errstate(divide="ignore"):
            without_arc = self.without_arcs.compute_log_evidence() + np.log1p(-self.arc_prior)
        return with_arc, np.logaddexp(with_arc, without_arc)

    @property
    def arc_posteriors(self) -> Floats:
        """The probability of each arc."""
        with_arc, total = self._log_evidence_terms
        return np.exp(with_arc - total)

    @property
    def mean(self) -> Floats:
        """The predictive probabilities."""
        tables, marginals = self.with_arcs.mean, self.without_arcs.mean
        for feature, arc_probability in enumerate(self.arc_posteriors):
            table = self.families.get_table(tables, feature)
            table += (1 - arc_probability) * (
                self.without_arcs.families.get_table(marginals, feature) - table
            )
        return tables

    def compute_log_evidence(self) -> Floats:
        """Return each variable's log-probability of its counts, with or without its arc."""
        return np.append(self._log_evidence_terms[1], self.with_arcs.compute_log_evidence()[-1])

    def draw_log_tables(self, generator: np.random.Generator) -> Floats:
        """Return the log probabilities of one posterior draw of the arcs and the tables."""
        tables, marginals = (
            self.with_arcs.draw_log_tables(generator),
            self.without_arcs.draw_log_tables(generator),
        )
        is_absent = generator.random(len(self.without_arcs.families)) >= self.arc_posteriors
        for feature in np.flatnonzero(is_absent).tolist():
            self.families.get_table(tables, feature)[:] = self.without_arcs.families.get_table(
                marginals, feature
            )
        return tables

    def compute_quantile(self, index: int, level: float) -> Floats:
        """Raise a NotDefinedError, since each cell is a mixture of two beta distributions."""
        raise NotDefinedError("Cells have no closed-form interval with arc_prior. Leave it out.")


@dataclass(frozen=True)
class ArcAveraging:
    """Estimates `AveragedArcs`, with the prior probability `arc_prior` for each arc."""

    base_estimator: DirichletEstimator
    arc_prior: float
    data_requirement: ClassVar[DataRequirement] = DataRequirement.MODEL_COUNTS
    method: ClassVar[str] = "bayes"

    def __post_init__(self) -> None:
        check_between("arc_prior", self.arc_prior, 0, 1)
        require(
            self.base_estimator.method != "mle",
            "arc_prior averages over a prior, so it cannot be 'mle'.",
        )

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the tables of naive Bayes."""
        marginals = Families.from_variables(families.sizes, with_class=False)
        if data.design_effects is not None:  # both sides of an arc must score the same rows
            pooled = np.full(len(data.design_effects), data.design_effects[-1])
            data = replace(data, design_effects=pooled)
        with_arcs, without_arcs = (
            self.base_estimator.compute_posterior(group, data) for group in (families, marginals)
        )
        averaged = AveragedArcs(with_arcs, without_arcs, float(self.arc_prior))
        estimate = ParameterEstimate.from_posterior(averaged, self.method, data.class_prior)
        return replace(estimate, diagnostics={"arc_posteriors": averaged.arc_posteriors})
