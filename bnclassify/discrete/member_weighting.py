"""The weights of the members of an average."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import entr

from bnclassify.core.families import Families
from bnclassify.counts.feature_sets import build_feature_sets
from bnclassify.counts.sources import CountSource
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.structure.scores import compute_gains, count_labelled_rows, round_scores
from bnclassify.structure.super_parents import list_super_parent_sets
from bnclassify.utils.arrays import Floats, Ints, log, log_sum_exp
from bnclassify.utils.errors import check_choice, require


@dataclass(frozen=True)
class MemberWeighting:
    """Estimates the tables and the weight of each network with `order` super-parents."""

    base_estimator: DirichletEstimator
    weights: str
    order: int
    data_requirement: ClassVar[DataRequirement] = DataRequirement.MODEL_COUNTS

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, ("uniform", "information", "marginal_likelihood"))
        require(
            self.weights != "marginal_likelihood" or self.method != "mle",
            "weights='marginal_likelihood' needs a prior, so parameters cannot be 'mle'.",
        )

    @property
    def method(self) -> str:
        """The `method` of the estimates that it returns."""
        return self.base_estimator.method

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the tables of `families`, with a weight for each network."""
        posterior, counts = (
            self.base_estimator.compute_posterior(families, data),
            data.to_effective_rows().counts,
        )
        estimate = ParameterEstimate.from_posterior(posterior, self.method, data.class_prior)
        if self.weights == "uniform":
            return estimate
        if self.weights == "information":
            scores = log(
                _compute_set_information(counts, list_super_parent_sets(counts, self.order))
            )
        else:
            scores = _compute_member_log_evidence(
                posterior, data.counts if posterior.design_effects is None else counts
            )
        networks = replace(
            estimate.networks, log_weights=scores - log_sum_exp(scores[:, None], axis=0)
        )
        return replace(estimate, networks=networks, averaged=self.weights == "marginal_likelihood")


def _compute_set_information(counts: CountSource, sets: Ints) -> Floats:
    """Return each set of features' mutual information with the class; ones if all are zero.

    References
    ----------
    Jiang and Zhang (2006), Weightily averaged one-dependence estimators.
    """
    members = np.column_stack((np.full(len(sets), len(counts.sizes) - 1), sets))
    information = round_scores(
        compute_gains(counts, Families(members, counts.sizes)) / count_labelled_rows(counts)
    )
    return information.clip(0) if information.max() > 0 else np.ones(len(sets))


def _compute_member_log_evidence(posterior: DirichletPosterior, counts: CountSource) -> Floats:
    """Return the log marginal likelihood of each network in which the class is every first parent.

    A table skips the rows with a missing parent, which biases its network's score upward. Each
    such row is penalized by its feature's conditional entropy given the class.
    """
    families, naive = posterior.families, build_feature_sets(counts.sizes, 1)
    tables = counts.count(naive)
    observed = np.append(naive.sum_tables(tables), count_labelled_rows(counts))
    entropy = naive.sum_tables(
        naive.sum_distributions(tables) * entr(naive.normalize_tables(tables))
    )
    entropy_per_row = np.append(entropy, 0) / observed.clip(1e-300)
    children = families.members[:, 0]
    skipped = observed[children] - families.sum_tables(posterior.effective_counts)
    terms = posterior.compute_log_evidence() - skipped * entropy_per_row[children]
    return np.asarray(terms.reshape(-1, len(counts.sizes)).sum(axis=1))
