"""The fitted model of every classifier that is made of probability tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.core.network_mixture import NetworkMixture, fix_class_prior
from bnclassify.counts.feature_sets import build_feature_sets
from bnclassify.counts.sources import CachedCounts
from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.query_engine import DiscreteQueryEngine
from bnclassify.learning.model import ArcStrengths, Model
from bnclassify.learning.parameter_estimator import Posterior
from bnclassify.structure.chance_correction import correct_for_chance
from bnclassify.structure.scores import compute_relevance, compute_table_gains
from bnclassify.utils.arrays import Floats, log, log_sum_exp
from bnclassify.utils.errors import NotDefinedError, require

NO_POSTERIOR_REASONS = {
    "mle": "parameters='mle' picks one value for each parameter and has no prior. Use 'bayes'.",
    "em": "with em=True the posterior over the tables has no closed form.",
    "conditional": "conditional tables are fitted to the labels, and have no posterior.",
    "given": "this network was given, not learnt from data.",
}

TABLE_MODEL_FIELDS = "schema networks method posterior statistics class_prior"
"""The fields of a saved `TableModel`, to which a family adds its own."""


class NetworkModel(Model):
    """A Bayesian network, whose discrete variables are in `tables`."""

    tables: TableModel


@dataclass(frozen=True, eq=False)
class TableModel(NetworkModel):
    """One network or a mixture of networks, with the statistics of its training data.

    Attributes
    ----------
    method : str
        The estimation method: "bayes", or one of "mle", "em", "conditional" and "given".
    posterior : Posterior or None
        The counts and pseudo-counts of the tables; None for a given network.
    statistics : SufficientStatistics or None
        The counts that a later batch adds to; None for a given network, even after partial_fit.
    class_prior : ndarray or None
        The class probabilities, if they were fixed and not learnt.
    """

    schema: Schema
    networks: NetworkMixture
    method: str
    posterior: Posterior | None = None
    statistics: SufficientStatistics | None = None
    class_prior: Floats | None = None

    def __post_init__(self) -> None:
        families, sizes = self.networks.families, self.schema.sizes
        if not np.array_equal(families.sizes, sizes):
            raise ValueError(f"networks must have state counts {sizes}; got {families.sizes}.")
        require(
            self.method == "bayes" or self.method in NO_POSTERIOR_REASONS,
            f"method must be 'bayes' or one of {list(NO_POSTERIOR_REASONS)}; got {self.method!r}.",
        )
        other = self.posterior.families if self.posterior else families
        require(
            np.array_equal(other.members, families.members) and np.array_equal(other.sizes, sizes),
            f"posterior must have the {len(families)} families of networks; got {len(other)} "
            "with other members or state counts.",
        )
        if self.statistics and (names := self.statistics.schema.names) != self.schema.names:
            raise ValueError(f"statistics must have variables {self.schema.names}; got {names}.")

    @property
    def tables(self) -> TableModel:  # type: ignore[override]
        """The discrete variables, which here are all of them."""
        return self

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability, among "posterior" and scorecard "points"."""
        reasons = (
            {"posterior": NO_POSTERIOR_REASONS[self.method]}
            if self.method in NO_POSTERIOR_REASONS
            else {}
        )
        if self.schema.sizes[-1] != 2:
            reasons["points"] = (
                f"it needs two classes, but there are {self.schema.sizes[-1]}. Fit one class "
                "against the rest, or use plot_effects."
            )
        return reasons

    @cached_property
    def engine(self) -> InferenceEngine:
        """The inference engine of `networks`."""
        return InferenceEngine(self.networks)

    @cached_property
    def query_engine(self) -> DiscreteQueryEngine:
        """The engine for queries about any variable."""
        return DiscreteQueryEngine(self.engine)

    def validate_rows(self, rows: EncodedRows) -> EncodedRows:
        """Return `rows`, or raise if marginalizing their missing values would exceed a limit."""
        self.engine.check_size(rows.codes)
        return rows

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed values), of shape (n_classes, n_rows)."""
        return self.engine.compute_log_joint(rows)

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated prediction time per row of `rows`, in nanoseconds."""
        return self.engine.estimate_cost(rows)

    def get_parents(self) -> Parents | None:
        """Return the parents of each variable, or None for an ensemble."""
        return self.networks.get_parents() if len(self.networks) == 1 else None

    def compute_arc_strengths(self) -> ArcStrengths:
        """Return the arcs with their strengths."""
        return self._arcs

    @cached_property
    def _arcs(self) -> ArcStrengths:
        families = self.networks.families
        counts = CachedCounts(families, self._get_arc_counts())
        # With the arc's parent moved last, its strength is what it gains over the others.
        members = families.expand_arcs().members
        arc_families = np.arange(len(families)).repeat(families.parent_counts)
        last_slots = families.parent_counts[arc_families]
        parent = members[np.arange(len(arc_families)), last_slots]
        strength = np.empty(len(arc_families))
        for width in np.unique(last_slots).tolist():
            group = Families(members[last_slots == width], families.sizes)
            strength[last_slots == width] = _compute_table_information(
                group, counts.count(group), width - 1
            )
        arc_weights = np.exp(self.networks.log_weights)[arc_families // len(families.sizes)]
        return ArcStrengths.merge_duplicates(parent, members[:, 0], strength, arc_weights)

    def _get_arc_counts(self) -> Floats:
        """Return the joint table of each family, on which the strengths of arcs are measured."""
        if self.posterior and self.statistics:
            return self.posterior.counts
        return self.engine.compute_family_joints(self.networks.families)

    def compute_information(self) -> Floats:
        """Return each feature's mutual information with the class, in nats."""
        families = build_feature_sets(self.schema.sizes, 1)
        if self.statistics and len(families):
            usable = compute_relevance(self.statistics.counts)[1]
            return (
                _compute_table_information(families, self.statistics.counts.count(families), 0)
                * usable
            )
        return _compute_table_information(families, self.engine.compute_family_joints(families), 0)

    def subtract_chance(self, information: Floats) -> Floats:
        """Return each feature's `information` minus its expected value under independence."""
        if self.statistics is None:
            return information
        counts = self.statistics.count_effective_rows()
        return correct_for_chance(information, counts, self.schema.continuous)

    def count_parameters(self) -> int:
        """Return the number of free parameters."""
        fixed_count = (
            0 if self.class_prior is None else len(self.networks) * (len(self.class_prior) - 1)
        )
        return int(self.networks.families.n_parameters.sum()) - fixed_count

    def require_posterior(self, subject: str) -> Posterior:
        """Return the posterior of the tables, or raise a NotDefinedError that names `subject`."""
        if self.method != "bayes" or self.posterior is None:
            raise NotDefinedError(f"{subject} is not defined: {NO_POSTERIOR_REASONS[self.method]}")
        return self.posterior

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood."""
        posterior = self.require_posterior("The marginal likelihood")
        families, n_variables = posterior.families, len(self.schema.sizes)
        marginals = Families.from_variables(families.sizes)
        observed = families.sum_tables(posterior.counts).max(keepdims=True)
        if self.statistics:
            observed = marginals.sum_tables(self.statistics.counts.count(marginals))[
                families.members[:, 0]
            ]
        incomplete = np.flatnonzero(families.sum_tables(posterior.counts) < observed * (1 - 1e-9))
        if len(incomplete):
            name = self.schema.variables[families.members[incomplete[0], 0]].name
            raise NotDefinedError(
                f"The marginal likelihood has no closed form, since training rows have {name!r} "
                "but lack a parent of it. Use missing='state', or drop the incomplete rows."
            )
        terms = posterior.compute_log_evidence().reshape(-1, n_variables)
        if self.class_prior is not None:
            labels = families.get_table(posterior.effective_counts, n_variables - 1)
            terms[:, -1] = labels[labels > 0] @ log(self.class_prior[labels > 0])
        return float(log_sum_exp(terms.sum(axis=1)[:, None], axis=0)[0] - np.log(len(terms)))

    def draw_parameters(self, generator: np.random.Generator) -> InferenceEngine:
        """Return the networks under one posterior draw of their tables."""
        tables = self.require_posterior("A credible interval").draw_log_tables(generator)
        fix_class_prior(self.networks.families, tables, self.class_prior)
        return InferenceEngine(replace(self.networks, log_tables=tables))

    def sample_rows(self, n_rows: int, generator: np.random.Generator) -> EncodedRows:
        """Draw `n_rows` rows from the model."""
        return EncodedRows(self.networks.sample(n_rows, generator), np.empty((0, n_rows)))


def _compute_table_information(families: Families, tables: Floats, given_count: int) -> Floats:
    if not len(families):
        return np.empty(0)
    score_gains = compute_table_gains(families, tables, "loglik", given_count)
    information: Floats = score_gains / families.sum_tables(tables).clip(1e-300)
    return information.round(12).clip(0)
