"""Forward selection of interactions, each scored on the residuals of the current model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from bnclassify.core.graphs import Parents, find_markov_blanket
from bnclassify.discriminative.arc_search import Gains, GreedyArcSearch
from bnclassify.discriminative.basis_functions import FeatureBases
from bnclassify.discriminative.deduplicated_rows import DeduplicatedRows
from bnclassify.discriminative.design_matrix import FeatureSet, Term
from bnclassify.discriminative.interactions import (
    compute_bayes_factor_threshold,
    compute_log_bayes_factors,
)
from bnclassify.discriminative.solver import LogisticModelState

_MAX_INTERACTION_SIZE = 4  # features


@dataclass(frozen=True, eq=False)
class ForwardSelection:
    """Fits the main effects, and then adds significant interactions in stages."""

    rows: DeduplicatedRows
    bases: list[FeatureBases]
    arc_search: GreedyArcSearch | None

    def run_stages(self, parents: Parents) -> tuple[LogisticModelState, Parents]:
        """Return the fitted model, and `parents` extended to represent its interactions."""
        required, search = _list_representable_interactions(parents), self.arc_search
        parents = search.add_class_arcs(parents) if search else parents
        main_effects = [(feature,) for feature in find_markov_blanket(parents, len(self.bases))]
        state = self._add_terms(LogisticModelState.fit_intercept(self.rows), main_effects)
        pairs = search.list_candidate_pairs(state.scores.size) if search else set()
        for stage in range(search.stage_count if search else 1):
            gains = self._select_significant(
                state, _list_representable_interactions(parents) | pairs, required
            )
            if search and not stage:
                gains = self._drop_confounded(
                    state, gains, search.select_strong_pairs(parents, gains)
                )
            parents = search.add_stage_arcs(parents, gains, stage) if search else parents
            if not gains:
                break
            state = self._add_terms(state, _list_representable_interactions(parents) & set(gains))
        return state.finalize_coefficients(), parents

    def _add_terms(
        self, state: LogisticModelState, feature_sets: Iterable[FeatureSet]
    ) -> LogisticModelState:
        return state.add_terms(
            [Term.from_features(features, self.bases) for features in sorted(feature_sets)]
        )

    def _score_candidates(
        self, state: LogisticModelState, candidates: Iterable[FeatureSet]
    ) -> Gains:
        """Return the log Bayes factor of each of `candidates` that `state` does not have."""
        new_sets = sorted(set(candidates) - {term.features for term in state.design.terms})
        terms = [
            term
            for features in new_sets
            if len((term := Term.from_features(features, self.bases)).variances)
        ]
        factors = compute_log_bayes_factors(
            terms, self.rows.compute_derivatives(state.scores)
        ).tolist()
        return {term.features: factor for term, factor in zip(terms, factors, strict=True)}

    def _select_significant(
        self, state: LogisticModelState, candidates: set[FeatureSet], required: set[FeatureSet]
    ) -> Gains:
        """Return the significant `candidates`; `required` ones skip the multiplicity penalty."""
        factors = self._score_candidates(state, candidates)
        threshold = compute_bayes_factor_threshold(list(factors.values()))
        return {
            features: gain
            for features, gain in factors.items()
            if gain > (0 if features in required else threshold)
        }

    def _drop_confounded(
        self, state: LogisticModelState, gains: Gains, strong: set[FeatureSet]
    ) -> Gains:
        """Return `gains` without interactions that vanish once the `strong` ones are fitted."""
        if not strong or len(strong) == len(gains):
            return gains
        remaining = self._score_candidates(self._add_terms(state, strong), gains)
        return {
            features: gain
            for features, gain in gains.items()
            if features in strong or remaining[features] > 0
        }


def _list_representable_interactions(parents: Parents) -> set[FeatureSet]:
    """Return the sets of features that share a table with the class, and so can interact."""
    target = len(parents) - 1
    families = ({child, *child_parents} for child, child_parents in enumerate(parents))
    return {
        features
        for family in families
        if target in family
        for size in range(2, _MAX_INTERACTION_SIZE + 1)
        for features in combinations(sorted(family - {target}), size)
    }
