"""Tree-augmented naive Bayes: the best tree, or forest, over the features."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnclassify.core.graphs import Parents
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.arborescence import find_maximum_branching
from bnclassify.structure.constraints import ArcRules, get_feature_index
from bnclassify.structure.scores import compute_pair_gains, compute_relevance, round_scores
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import check_choice, require


@dataclass(frozen=True)
class ChowLiu:
    """The Chow-Liu tree given the class or, under a penalty, the best forest.

    A tree's root is the feature with the highest information about the class, unless it has `root`.

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997), Bayesian network classifiers.
    """

    criterion: str
    root: Hashable
    rules: ArcRules
    data_requirement: ClassVar[DataRequirement] = DataRequirement.PAIR_COUNTS

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, ("loglik", "aic", "bic"))

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable."""
        constraints = self.rules.resolve_constraints(data, 2, augmented=True)
        information, usable = compute_relevance(data.counts)
        required, allowed = (matrix[:-1, :-1] for matrix in constraints.build_arc_masks(usable))
        has_required_parent = required.sum(axis=0) > 0
        weights = compute_pair_gains(data.counts, self.criterion)
        weights[~allowed | has_required_parent] = -np.inf
        weights[required] = 0.0
        if self.root is not None:
            root = get_feature_index(data.schema, self.root, "root")
            arcs = constraints.format_arcs(
                (p, root) for p in np.flatnonzero(required[:, root]).tolist()
            )
            require(not arcs, f"The root cannot have a feature as parent, but {arcs} is required.")
            weights[:, root] = -np.inf
        preference = np.where(has_required_parent, -np.inf, information)
        feature_parents = find_maximum_branching(
            weights, preference, spanning=self.criterion == "loglik"
        ).tolist()
        target = len(feature_parents)
        return [*([target] if link < 0 else [target, link] for link in feature_parents), []]


def find_gaussian_tree(correlations: Floats, row_counts: Floats) -> Ints:
    """Return each column's parent (-1 for the root) in the Gaussian Chow-Liu tree."""
    class_weights = row_counts.mean(axis=1) / row_counts.mean(axis=1).sum()
    information = (
        -np.einsum("c,cij->ij", class_weights, np.log((1 - correlations**2).clip(1e-12))) / 2
    )
    np.fill_diagonal(information, 0)
    return find_maximum_branching(information, round_scores(information.sum(axis=0)), spanning=True)
