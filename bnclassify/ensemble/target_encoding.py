"""Ordered target encoding of high-cardinality categories and of their crosses."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import compile_kernel

MAX_DIRECT_STATES = 32
"""A category with more states is split only through its encoding, and is crossed with others."""

LEVEL_COUNT = 16
_MAX_UNENCODED_STATES = 8
_MAX_ENCODED_FEATURES, _MAX_CROSSED_FEATURES, _MAX_CLASSES = 64, 9, 3
_PRIOR_STRENGTH = 4.0  # in pseudo-rows


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    """The quantized count and class rates of each state of a feature, or of a feature pair.

    Attributes
    ----------
    feature : ndarray of shape (1,) or (2,)
    keys : ndarray of shape (n,)
        The combinations in the training rows, in ascending order.
    levels : ndarray of shape (n_statistics, n + 1)
        The quantile of each combination's count and rates. The last column is for unseen ones.
    """

    feature: Ints
    keys: Ints
    levels: Ints

    def __post_init__(self) -> None:
        require(
            self.feature.shape in ((1,), (2,)) and (self.feature >= 0).all(),
            f"feature must hold 1 or 2 indices >= 0; got {self.feature.tolist()}.",
        )
        require(
            self.keys.shape == (self.keys.size,) != (0,)
            and self.levels.shape[1:] == (self.keys.size + 1,),
            "keys and levels must have shapes (n,) and (n_statistics, n + 1) with n > 0; got "
            f"{self.keys.shape} and {self.levels.shape}.",
        )
        invalid = self.levels[(self.levels < 0) | (self.levels >= LEVEL_COUNT)][:5].tolist()
        require(not invalid, f"levels must be from 0 to {LEVEL_COUNT - 1}; got {invalid}.")

    def encode_rows(self, codes: Ints) -> Ints:
        """Return the levels of the rows of `codes`, or -1 where a value is missing."""
        keys = _pack_keys(codes, self.feature)
        key_indices = self.keys.searchsorted(keys)
        key_indices[self.keys.take(key_indices, mode="clip") != keys] = len(self.keys)
        return np.where(keys < 0, -1, self.levels[:, key_indices]).astype(codes.dtype)


def select_encoded_sets(categories: Ints, sizes: Ints, codes: Ints) -> list[Ints]:
    """Return the features and pairs to encode, given `categories` in order of relevance."""
    sets = list(categories[sizes[categories] > _MAX_UNENCODED_STATES][:_MAX_ENCODED_FEATURES, None])
    largest = categories[
        np.argsort(-sizes[categories].clip(max=MAX_DIRECT_STATES + 1), kind="stable")
    ]
    for pair in map(np.array, combinations(largest[:_MAX_CROSSED_FEATURES], 2)):
        if sizes[pair[0]] > MAX_DIRECT_STATES and sizes[pair[1]] > _MAX_UNENCODED_STATES:
            state_count = max(len(pd.unique(codes[feature])) for feature in pair)
            # A cross adds nothing if one feature determines the other, or if it is nearly unique.
            if 1.1 * state_count < len(pd.unique(_pack_keys(codes, pair))) < 0.8 * codes.shape[1]:
                sets.append(pair)
    return sets


def fit_target_encoding(
    feature: Ints, codes: Ints, first_copies: Ints, prior: Floats
) -> tuple[TargetEncoding, Ints]:
    """Return the encoding, and each training row's levels computed from earlier rows only.

    This prevents target leakage. Copies of a row must be adjacent in `codes`; `first_copies` gives
    the index of the first copy of each row.

    References
    ----------
    Prokhorenkova, Gusev, Vorobev, Dorogush and Gulin (2018), CatBoost: unbiased boosting with
    categorical features.
    """
    keys = _pack_keys(codes, feature)
    key_indices, distinct_keys = pd.factorize(keys, sort=True)
    totals = np.bincount(key_indices, minlength=len(distinct_keys) + 1)
    statistics: list[tuple[Array, Array]] = [
        (totals[key_indices] - np.bincount(first_copies)[first_copies], totals)
    ]
    classes_by_frequency = np.argsort(-prior, kind="stable")
    for label in classes_by_frequency[: _MAX_CLASSES if len(prior) > 2 else 1]:
        counts = np.tile([_PRIOR_STRENGTH * prior[label], _PRIOR_STRENGTH], (len(totals), 1))
        running = np.empty(len(key_indices))
        _compute_running_rates(key_indices, codes[-1] == label, counts, running)
        statistics.append((running[first_copies], counts[:, 0] / counts[:, 1]))
    training_levels, levels = (
        np.empty((len(statistics), len(values)), np.int16) for values in statistics[0]
    )
    for index, (row_values, key_values) in enumerate(statistics):
        sample = np.sort(row_values[:: len(row_values) // 2000 + 1])
        edges = np.unique(sample[np.arange(1, LEVEL_COUNT) * len(sample) // LEVEL_COUNT])
        training_levels[index], levels[index] = (
            edges.searchsorted(row_values),
            edges.searchsorted(key_values),
        )
    training_levels[:, keys < 0] = -1
    return TargetEncoding(feature, distinct_keys, levels), training_levels


def _pack_keys(codes: Ints, feature: Ints) -> Ints:
    first, last = codes[feature[0]].astype(np.int64), codes[feature[-1]]
    return np.where((first < 0) | (last < 0), -1, first << 32 | last)


@compile_kernel
def _compute_running_rates(key_indices: Ints, is_class: Flags, counts: Floats, out: Floats) -> None:
    for row, key in enumerate(key_indices):
        out[row] = counts[key, 0] / counts[key, 1]
        counts[key, 0] += is_class[row]
        counts[key, 1] += 1
