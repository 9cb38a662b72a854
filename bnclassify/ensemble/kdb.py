"""A KDB under a random order and random bins, with a weight for each feature and depth."""

from dataclasses import dataclass

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.hierarchical_smoothing import smooth_tables
from bnclassify.counts.sources import RowCounts
from bnclassify.ensemble.features import BinnedFeatures
from bnclassify.ensemble.member_weights import fit_term_weights
from bnclassify.ensemble.table_member import TableMember, list_prefixes, round_scores
from bnclassify.structure.scores import compute_pair_gains, compute_relevance
from bnclassify.utils.arrays import Array, Floats, Ints

_MAX_PARENTS = 3
_BIN_COUNT_RANGE = 3, 8
_MAX_HUBS, _MAX_HUB_STATES = 100, 64
_MAX_INFORMATION_ROWS, _MAX_WEIGHTING_ROWS = 20_000, 4000
_MAX_TABLE_ENTRIES, _MAX_MEMBER_SCORES = 2**14, 2**21
_REGULARIZATION_STRENGTH = 16.0  # toward the initial weights


@dataclass(frozen=True, eq=False)
class FeatureInformation:
    """Mutual information under a few quantile bins, in nats.

    Attributes
    ----------
    varying_features, relevance : ndarray of shape (n_varying,)
        The features that vary, and the mutual information of each with the class.
    hubs, dependence : ndarray of shape (n,) and (n, n)
        The indices of the candidate parents, and their pairwise information given the class.
    counts : RowCounts
        The counts from which `compute_relevance` was computed.
    """

    varying_features: Ints
    relevance: Floats
    hubs: Ints
    dependence: Floats
    counts: RowCounts

    @property
    def ranked_features(self) -> Ints:
        """The features that vary, the most relevant first."""
        return self.varying_features[np.argsort(-self.relevance, kind="stable")]

    @classmethod
    def from_codes(
        cls, features: BinnedFeatures, varying_features: Ints, codes: Ints
    ) -> FeatureInformation:
        """Estimate the information of `varying_features` on the leading rows of `codes`."""

        def count_coarsely(bin_count: int, indices: Ints) -> RowCounts:
            cuts = features.find_quantile_bins(indices, np.arange(1, bin_count) / bin_count) + 1
            leading_codes = codes[:, :_MAX_INFORMATION_ROWS].copy()
            return features.build_binnings(indices, cuts).build_row_counts(
                leading_codes, len(features.prior)
            )

        information, is_usable = compute_relevance(
            single_counts := count_coarsely(8, varying_features)
        )
        order = np.argsort(-information, kind="stable")
        hubs = order[(is_usable & (single_counts.sizes[:-1] <= _MAX_HUB_STATES))[order]][:_MAX_HUBS]
        gains = (
            compute_pair_gains(count_coarsely(4, varying_features[hubs]))
            if len(hubs) > 1
            else np.zeros((len(hubs),) * 2)
        )
        return cls(varying_features, information.clip(0), hubs, gains.clip(0), single_counts)


def fit_random_kdb(
    features: BinnedFeatures,
    information: FeatureInformation,
    codes: Ints,
    generator: np.random.Generator,
) -> TableMember:
    """Return a random KDB of `codes`, with term weights fitted on leave-one-out scores.

    A term is the log of how much one more parent changes a feature's probability. A row with a
    missing parent keeps the terms before it, and so backs off to fewer parents.

    References
    ----------
    Zhang, Petitjean and Buntine (2020), Bayesian network classifiers using ensembles and
    smoothing.
    """
    feature_count, class_count = len(information.varying_features), len(features.prior)
    bin_counts = generator.integers(*_BIN_COUNT_RANGE, (feature_count, 1), endpoint=True)
    quantiles = (np.arange(_BIN_COUNT_RANGE[1]) + generator.random((feature_count, 1))) / bin_counts
    cuts = features.find_quantile_bins(information.varying_features, quantiles)
    cuts = cuts + generator.integers(0, 2, quantiles.shape)
    binnings = features.build_binnings(
        information.varying_features, np.where(quantiles < 1, cuts, 0)
    )
    max_entries = min(
        _MAX_TABLE_ENTRIES,
        _MAX_MEMBER_SCORES // (feature_count * class_count),
        max(256, 2 * codes.shape[1]),
    )
    parents = _draw_parents(information, binnings.sizes, max_entries, generator)
    terms = Families(
        list_prefixes(np.column_stack((np.arange(feature_count), parents))), binnings.sizes
    )
    counts = binnings.build_row_counts(codes, class_count)
    ratios, other_class_ratios, same_class_ratios, fitted_count = _compute_log_ratios(counts, terms)

    row_count = min(_MAX_WEIGHTING_ROWS, 2**22 // (len(terms) * class_count) + 1, codes.shape[1])
    entries, is_observed = terms.offsets[:-1, None], np.ones((len(terms), row_count), bool)
    for members, strides in zip(terms.members.T, terms.strides.T, strict=True):
        states = counts.codes[members, :row_count] * (members >= 0)[:, None]
        entries = entries + strides[:, None] * states.clip(0)
        is_observed &= states >= 0
    scores, labels = other_class_ratios.T[:, entries], counts.codes[-1, :row_count]
    scores[labels, :, np.arange(row_count)] = same_class_ratios[entries, labels].T
    scores = np.ascontiguousarray((scores * is_observed).swapaxes(0, 1))
    initial_weights = 0.5 - terms.parent_counts * 0.5 / (_MAX_PARENTS + 1)
    weights = fit_term_weights(
        scores, labels, features.prior, initial_weights, _REGULARIZATION_STRENGTH
    )
    ratios *= weights.repeat(np.diff(terms.offsets))[:, None]
    return TableMember("kdb", binnings, terms.members, round_scores(ratios), fitted_count)


def _compute_log_ratios(counts: RowCounts, terms: Families) -> tuple[Array, Array, Array, int]:
    """Return each entry's log ratios, and last the number of entries that have rows.

    The three arrays of ratios use all rows; omit a row of another class; and omit a row of the same
    class.
    """
    class_count, sizes = counts.sizes[-1], np.diff(terms.offsets)
    with_class = Families(np.insert(terms.members, 1, len(terms.sizes), axis=1), counts.sizes)
    backoff = BackoffHierarchy.from_families(with_class, drop_class=True)
    smoothed, other_class = (
        smooth_tables(counts, backoff),
        smooth_tables(counts, backoff, hold_out_shared=True),
    )
    term = np.arange(len(terms)).repeat(sizes)
    entry, child_size = np.arange(len(term)) - terms.offsets[term], terms.shapes[term, 0]
    # Smoothed tables have the class as their first axis, and a member's have it last.
    class_entries = (class_count * terms.offsets[term] + entry)[:, None] + np.outer(
        sizes[term], range(class_count)
    )
    last_parent_size = terms.shapes[np.arange(len(terms)), terms.parent_counts][term]
    backoff_entries = (
        terms.offsets[term - 1]
        + entry // (child_size * last_parent_size) * child_size
        + entry % child_size
    )
    has_parent = terms.parent_counts[term] > 0

    def compute_ratios(probabilities: Floats) -> Array:
        log_ratios = np.log(probabilities[class_entries] * child_size[:, None])
        log_ratios[has_parent] -= log_ratios[backoff_entries[has_parent]]
        return np.asarray(log_ratios, np.float32)

    fitted_count = int(smoothed.counts[class_entries].any(axis=1).sum())
    return (
        compute_ratios(smoothed.mean),
        compute_ratios(other_class.mean),
        compute_ratios(smoothed.held_out),
        fitted_count,
    )


def _draw_parents(
    information: FeatureInformation, sizes: Ints, max_entries: int, generator: np.random.Generator
) -> Ints:
    """Return each hub's most dependent earlier hubs, under a random order and noisy gains."""
    hubs, parents = information.hubs, np.full((len(sizes), _MAX_PARENTS), -1)
    rank = generator.permutation(len(hubs))
    gains = (information.dependence + 1e-6) * generator.lognormal(0, 0.3, (len(hubs),) * 2)
    gains[rank[:, None] <= rank] = 0
    best_parents = np.argsort(-gains, axis=1, kind="stable")[:, :_MAX_PARENTS]
    is_small = sizes[hubs, None] * sizes[hubs[best_parents]].cumprod(axis=1) <= max_entries
    is_selected = is_small & (np.take_along_axis(gains, best_parents, axis=1) > 0)
    parents[hubs, : best_parents.shape[1]] = np.where(is_selected, hubs[best_parents], -1)
    return parents
