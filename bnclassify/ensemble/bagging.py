"""The training and validation rows of each bag, invariant to row and column order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.util import hash_array

from bnclassify.utils.arrays import Array, Floats, Ints

MAX_BAG_ROWS = 100_000
_FOLD_COUNT = 8
_MIN_EXPANSION_LIMIT = 2**17


def find_varying_features(codes: Ints, weights: Floats) -> Ints:
    """Return the features that vary, ordered by a hash of their values."""
    features = np.flatnonzero(
        [
            column.max() > column.min(where=column >= 0, initial=column.max())
            for column in codes[:-1]
        ]
    )
    integer_weights = np.rint(weights % 2**32 * 2**16).astype(np.uint64)
    labels = codes[-1].astype(np.uint64)

    def hash_columns(row_keys: Array) -> Array:
        row_hashes = hash_array(row_keys + np.uint64(1)) * integer_weights
        return np.array(
            [_hash_column(codes[feature], np.uint64(1)) @ row_hashes for feature in features],
            np.uint64,
        )

    # Columns with the same counts in each class are told apart by the rest of their rows.
    keys = hash_columns(_hash_rows(codes, features, hash_columns(labels)) + labels)
    return features[np.argsort(keys, kind="stable")]


@dataclass(frozen=True, eq=False)
class ShuffledRows:
    """The rows in a random order, each repeated by its weight.

    Attributes
    ----------
    stratified_ids : ndarray of shape (n_rows,)
        The copies of a row share an id and are held out together, so that weights do not reward
        memorising. The ids are assigned class by class.
    observation_ids : ndarray of shape (n_rows,)
        The same partition, numbered in order of first occurrence.
    """

    codes: Ints
    stratified_ids: Ints
    observation_ids: Ints

    @classmethod
    def from_weights(
        cls,
        codes: Ints,
        weights: Floats,
        features: Ints,
        generator: np.random.Generator,
        *,
        has_copies: bool,
    ) -> ShuffledRows:
        """Shuffle the rows of `codes`. Only the total weight of each distinct row matters.

        Unless `has_copies`, each unit of weight is a separate observation.
        """
        labels, keys = (
            codes[-1],
            _hash_rows(codes, features, np.arange(len(features), dtype=np.uint64)),
        )
        _, first_rows, row_indices = np.unique(keys + labels.astype(np.uint64), True, True)
        totals = pd.Series(np.bincount(row_indices, weights), dtype=np.float64)
        if has_copies:  # each class's lower quartile becomes one copy, so few rows round to zero
            totals /= totals.groupby(labels[first_rows]).transform(
                "quantile", 0.25, interpolation="lower"
            )
        unit = max(
            min(1.0, totals.median()), totals.sum() / max(4 * len(totals), _MIN_EXPANSION_LIMIT)
        )
        cumulative_copies = np.floor(np.cumsum(totals.to_numpy() / unit) + 0.5).astype(np.int64)
        rows = generator.permutation(first_rows.repeat(np.diff(cumulative_copies, prepend=0)))
        observation_ids = pd.factorize(keys[rows])[0] if has_copies else np.arange(len(rows))
        first_copies = rows[np.unique(observation_ids, return_index=True)[1]]
        class_ranks = np.argsort(np.argsort(labels[first_copies], kind="stable"))
        return cls(codes.take(rows, axis=1), class_ranks[observation_ids], observation_ids)

    def permute_observations(self, rows: Ints, generator: np.random.Generator) -> tuple[Ints, Ints]:
        """Return the codes of `rows` permuted with copies adjacent, and each row's first copy."""
        sort_keys = generator.permutation(self.observation_ids.max() + 1)[
            self.observation_ids[rows]
        ]
        order = np.argsort(sort_keys, kind="stable")
        return self.codes.take(rows[order], axis=1), sort_keys[order].searchsorted(sort_keys[order])


def split_bags(
    stratified_ids: Ints, max_validation_rows: int, max_bag_rows: int = MAX_BAG_ROWS
) -> list[tuple[Ints, Ints]]:
    """Return the indices of the training rows and of the validation rows of each bag."""
    row_count = len(stratified_ids)
    # Small tables get more bags, to reduce variance. Large ones are partitioned among the bags.
    partition_count = -(-row_count // max_bag_rows)
    bag_count = (
        _FOLD_COUNT
        if row_count <= 2000
        else 4
        if row_count <= max_bag_rows // 2
        else partition_count + partition_count % 2
    )
    fold_count = _FOLD_COUNT * (2 if row_count > 8000 else 1)
    bags = []
    for bag in range(bag_count):
        rows = (bag * row_count // bag_count + np.arange(min(row_count, max_bag_rows))) % row_count
        is_held_out = stratified_ids[rows] % fold_count == bag % fold_count
        is_held_out &= (stratified_ids.max() >= _FOLD_COUNT) & ~is_held_out.all()  # too few rows
        bags.append((rows[~is_held_out], rows[is_held_out][: max_validation_rows // bag_count + 1]))
    return bags


def _hash_rows(codes: Ints, features: Ints, column_keys: Array) -> Array:
    keys = np.zeros(codes.shape[1], np.uint64)
    for feature, salt in zip(features, hash_array(column_keys), strict=True):
        keys += _hash_column(codes[feature], salt)
    return keys


def _hash_column(column: Ints, salt: np.uint64) -> Array:
    states = np.append(np.arange(int(column.max()) + 1) + 2, 1).astype(np.uint64)
    return np.asarray(hash_array(states + salt)[column])
