"""The fitted model of AutoBayes: a weighted sum of its members' log scores."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bnclassify.core.graphs import Parents, build_naive_parents
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.ensemble.features import copy_as_wide_codes
from bnclassify.ensemble.kernel_density import KernelDensityMember
from bnclassify.ensemble.student_density import StudentTMember
from bnclassify.ensemble.table_member import TableMember
from bnclassify.learning.model import ArcStrengths, Model
from bnclassify.utils.arrays import Flags, Floats, Ints, log
from bnclassify.utils.errors import require

type Member = TableMember | StudentTMember | KernelDensityMember


@dataclass(frozen=True, eq=False)
class MissingPatterns:
    """The features in which being missing is a state, and which of them go missing together.

    Attributes
    ----------
    feature, state : ndarray of shape (n,)
        The features, and the code of a missing value in each.
    unseen : ndarray of shape (n, 2 * n)
        ``[i, j]`` is True if no training row had features i and j both missing, and ``[i, n + j]``
        if none had i missing and j observed.
    """

    feature: Ints
    state: Ints
    unseen: Flags

    def __post_init__(self) -> None:
        feature_count = self.feature.size
        shapes = self.feature.shape, self.state.shape, self.unseen.shape
        expected = (feature_count,), (feature_count,), (feature_count, 2 * feature_count)
        require(
            shapes == expected,
            f"feature, state and unseen must have shapes {expected}; got {shapes}.",
        )

    @classmethod
    def from_codes(cls, codes: Ints, feature: Ints, state: Ints) -> MissingPatterns:
        """Return the patterns in `codes`, where `state` is the missing code of each `feature`."""
        is_missing = codes[feature] == state[:, None]
        indicators = np.vstack((is_missing, ~is_missing)).astype(np.float32)
        return cls(feature, state, indicators[: len(feature)] @ indicators.T == 0)

    def mask_unseen_patterns(self, codes: Ints) -> Ints:
        """Return a copy of `codes`, with missing states set to -1 in rows of an unseen pattern."""
        codes, feature_codes = copy_as_wide_codes(codes), codes[self.feature]
        is_missing = feature_codes == self.state[:, None]
        if is_missing.any():
            unseen_counts = self.unseen.astype(np.float32) @ np.vstack(
                (is_missing, ~is_missing & (feature_codes >= 0))
            )
            codes[self.feature] = np.where(
                is_missing & (unseen_counts * is_missing).any(axis=0), -1, feature_codes
            )
        return codes


@dataclass(frozen=True, eq=False)
class Ensemble(Model):
    """Members whose log scores are weighted and added to the log prior.

    Attributes
    ----------
    weights, knots : ndarray of shape (n_knots, n_members) and (n_knots,)
        The weights at each fraction of missing values, interpolated linearly between knots.
    importance : ndarray of shape (n_features,)
        The weight of each feature in that fraction.
    relevance : ndarray of shape (n_features,)
        Each feature's information about the class, corrected for chance.
    hubs, dependence : ndarray of shape (n,) and (n, n)
        The most relevant features, and the information between each two given the class.
    """

    schema: Schema
    prior: Floats
    members: tuple[Member, ...]
    weights: Floats
    knots: Floats
    importance: Floats
    patterns: MissingPatterns
    relevance: Floats
    hubs: Ints
    dependence: Floats
    is_generative: ClassVar[bool] = False

    def __post_init__(self) -> None:
        sizes, feature_count = self.schema.sizes, len(self.schema.features)
        features = np.hstack((self.hubs, self.patterns.feature))
        require(
            not self.schema.continuous
            and all(member.matches_sizes(sizes) for member in self.members)
            and ((features >= 0) & (features < feature_count)).all()
            and (self.prior.shape, self.relevance.shape) == ((sizes[-1],), (feature_count,))
            and self.weights.shape == (*self.knots.shape, len(self.members))
            and self.importance.shape == (feature_count,)
            and self.dependence.shape == self.hubs.shape * 2,
            f"The members, prior, weights, importance, relevance or hubs do not match the schema's "
            f"{feature_count} features and {sizes[-1]} classes.",
        )

    def extract_member(self, index: int) -> Ensemble:
        """Return the member at `index` as a standalone model."""
        return replace(self, members=(self.members[index],), weights=np.ones((len(self.knots), 1)))

    @property
    def normalized_weights(self) -> Floats:
        """The members' weights for complete rows, normalized to sum to 1."""
        return np.asarray(self.weights[0] / (self.weights[0].sum() or 1))

    def compute_knot_weights(self, codes: Ints) -> Floats:
        """Return the interpolation weights of `codes`, of shape (n_knots, n_rows)."""
        missing_fraction = np.einsum("f,fr->r", self.importance, codes[:-1] < 0)
        return np.array(
            [
                np.interp(missing_fraction, self.knots, indicator)
                for indicator in np.eye(len(self.knots))
            ]
        )

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return a log score for each class of each row. It is not a log probability."""
        codes = self.patterns.mask_unseen_patterns(rows.codes)
        weights = np.einsum("km,kr->mr", self.weights, self.compute_knot_weights(codes))
        scores = log(self.prior)[:, None].repeat(len(rows), axis=1)
        for member, weight in zip(self.members, weights, strict=True):
            scores += weight * member.compute_scores(codes)
        return scores

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return a cost per row that gives chunks large enough to amortize loading the tables."""
        return 5000.0

    def get_parents(self) -> Parents | None:
        """Return the parents of each variable, or None if there are several members."""
        if len(self.members) > 1:
            return None
        parents = build_naive_parents(len(self.schema.names))
        for parent, child in (
            pair for member in self.members for pair in member.list_arcs().tolist()
        ):
            parents[child].append(parent)
        return parents

    def compute_arc_strengths(self) -> ArcStrengths:
        """Return the arcs. Strengths are given the class alone, and zero beyond the hubs."""
        feature_count = len(self.relevance)
        pairs = [np.column_stack((np.full(feature_count, feature_count), np.arange(feature_count)))]
        pairs += [member.list_arcs() for member in self.members]
        arc_weights = np.repeat([1.0, *self.normalized_weights], [len(part) for part in pairs])
        parent, child = np.vstack(pairs).T
        hub_indices = np.full(feature_count + 1, -1)
        hub_indices[self.hubs] = np.arange(len(self.hubs))
        strength = np.pad(self.dependence, (0, 1))[hub_indices[parent], hub_indices[child]]
        strength[:feature_count] = self.relevance
        return ArcStrengths.merge_duplicates(parent, child, strength, arc_weights)

    def compute_information(self) -> Floats:
        """Return each feature's mutual information with the class, in nats."""
        return self.relevance

    def count_parameters(self) -> int:
        """Return the number of parameters of all the members."""
        return len(self.prior) - 1 + sum(member.count_parameters() for member in self.members)
