"""The learner of ``parameters="conditional"``."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any, ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents, parents_to_arcs
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.counts.feature_sets import build_feature_sets_up_to
from bnclassify.counts.sources import CachedCounts, RowCounts
from bnclassify.counts.statistics import SampleWeightTotals, SufficientStatistics
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.binning.fine_cuts import find_fine_cuts
from bnclassify.data.reader import TrainingDataReader
from bnclassify.data.schema import EncodedRows
from bnclassify.discriminative.arc_search import GreedyArcSearch
from bnclassify.discriminative.basis_functions import FeatureBases
from bnclassify.discriminative.deduplicated_rows import DeduplicatedRows
from bnclassify.discriminative.forward_selection import ForwardSelection
from bnclassify.discriminative.joint_distribution import ScoreTable, build_network
from bnclassify.discriminative.model import DiscriminativeModel
from bnclassify.discriminative.monotone import StateOrder, fit_monotone_tables, read_state_orders
from bnclassify.discriminative.moralization import ArcPolicy
from bnclassify.discriminative.solver import LogisticModelState
from bnclassify.learning.class_prior import read_class_prior
from bnclassify.learning.count_learner import SIZE_ADVICE
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.learner import MULTIPLE_PASSES_REASON, check_not_dask
from bnclassify.learning.table_model import NO_POSTERIOR_REASONS
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.given_graph import GivenGraph
from bnclassify.utils.arrays import Ints
from bnclassify.utils.runtime import serial_blas

_TABLE_SIZE_ADVICE = (
    "parameters='conditional' cuts numbers finely, and joins the parents of each child of the "
    "class. Use fewer parents, or pass a number of bins."
)


@dataclass(frozen=True, kw_only=True)
class DiscriminativeLearner:
    """Chooses the arcs and fits the tables together, to predict the class.

    The graph starts with the arcs that `dag`, `rules` and `augmented` require. It gains the
    moralizing arcs and, with a `criterion`, those that the search finds. The other fields are the
    estimators' arguments of the same names.

    References
    ----------
    Roos, Wettig, Grünwald, Myllymäki and Tirri (2005), On discriminative Bayesian network
    classifiers and logistic regression.
    """

    reader: TrainingDataReader
    class_prior: Any
    rules: ArcRules = field(default_factory=ArcRules)
    max_parents: int | None = None
    augmented: bool = True
    dag: Any = ()
    criterion: str | None = None
    root: Hashable = None
    missing_capabilities: ClassVar[Mapping[str, str]] = {
        "batches": f"{MULTIPLE_PASSES_REASON}, so use fit.",
        "posterior": NO_POSTERIOR_REASONS["conditional"],
    }

    def fit(self, X: Any, y: Any, sample_weight: Any) -> DiscriminativeModel:
        """Return the model fitted to `X` and `y`."""
        check_not_dask(X)
        schema, rows = replace(self.reader, automatic_cuts=find_fine_cuts).read(
            X, y, sample_weight, None
        )
        totals, single_features = (
            SampleWeightTotals.from_rows(rows),
            build_feature_sets_up_to(schema.sizes, 1),
        )
        single_features.check_size(schema.names, SIZE_ADVICE)
        rows = totals.rescale_weights(rows)
        counts = RowCounts(rows.codes, schema.sizes, rows.weights)
        statistics = SufficientStatistics(
            schema,
            totals,
            CachedCounts.from_source(counts, single_features),
            design_effects=rows.design_effects,
        )
        prior = read_class_prior(self.class_prior, schema.target)
        data = TrainingData(schema, counts, rows, prior, statistics.pool_design_effects())
        networks, arcs = self._fit_network(data, rows)
        tables = counts.count(networks.families)
        posterior = DirichletPosterior(networks.families, tables, np.zeros(len(tables)))
        return DiscriminativeModel(
            schema, networks, "conditional", posterior, statistics, prior, non_predictive_arcs=arcs
        )

    def _fit_network(self, data: TrainingData, rows: EncodedRows) -> tuple[NetworkMixture, Ints]:
        """Return the network and its non-predictive arcs."""
        schema = data.schema
        required = GivenGraph(self.dag, self.rules, self.max_parents, self.augmented)
        parents = required(data.to_effective_rows())
        orders = read_state_orders(self.reader, schema)
        rules = ArcPolicy.from_constraints(self.rules.resolve_constraints(data, self.max_parents))
        parents = rules.moralize_graph(parents)
        Families.from_parents(parents, schema.sizes).check_size(schema.names, _TABLE_SIZE_ADVICE)
        effective_rows = (
            rows if data.design_effects is None else rows.divide_weights(data.design_effects)
        )
        distinct_rows = DeduplicatedRows.from_rows(effective_rows, schema.sizes)
        counts = RowCounts(effective_rows.codes, schema.sizes, effective_rows.weights)
        arc_search = (
            GreedyArcSearch(rules.set_root(self.root, schema), counts, schema, self.criterion)
            if self.criterion
            else None
        )
        with serial_blas:
            features = enumerate(schema.features)
            bases = [
                FeatureBases.from_codes(variable, distinct_rows.codes[f], distinct_rows.totals)
                for f, variable in features
            ]
            state, parents = ForwardSelection(distinct_rows, bases, arc_search).run_stages(parents)
            scores, class_counts = (
                list(_iter_score_tables(state, orders)),
                distinct_rows.counts.sum(axis=1),
            )
            if data.design_effects is not None:  # class weights only shift the intercept
                relative_effects = data.design_effects[:-1] / data.design_effects[-1]
                scores, class_counts = (
                    [*scores, ((), np.log(relative_effects))],
                    class_counts * relative_effects,
                )
            networks = build_network(scores, parents, class_counts, data, orders)
        return networks, _find_non_predictive_arcs(state, parents)


def _iter_score_tables(
    state: LogisticModelState, orders: Mapping[int, StateOrder]
) -> Iterator[ScoreTable]:
    """Yield each term's table over the states of the class and of its features."""
    design = state.design
    tables = (
        fit_monotone_tables(state, orders) if orders else design.compute_tables(state.coefficients)
    )
    for term, table in zip(design.terms, design.split_tables(tables), strict=True):
        class_tables = np.vstack([-table / 2, table / 2]) if len(state.rows.counts) == 2 else table
        yield term.features, term.index_by_state(class_tables)


def _find_non_predictive_arcs(state: LogisticModelState, parents: Parents) -> Ints:
    """Return the arcs between features that are in no interaction, as (parent, child) rows."""
    interacting_pairs = {
        pair for term in state.design.terms for pair in permutations(term.features, 2)
    }
    feature_arcs = (arc for arc in parents_to_arcs(parents) if len(parents) - 1 not in arc)
    return np.array(
        [arc for arc in feature_arcs if arc not in interacting_pairs], np.int64
    ).reshape(-1, 2)
