import numpy as np
import pandas as pd

from bnclassify.ensemble import bagging


def shuffle_rows(weights, has_copies=True):
    rng = np.random.default_rng(0)
    codes = np.vstack([rng.integers(0, 9, (6, 300)), np.arange(300) % 2])
    return bagging.ShuffledRows.from_weights(
        codes, weights * 1.0, np.arange(6), rng, has_copies=has_copies
    )


def test_copies_of_a_row_are_held_out_together_and_are_one_observation():
    weights = np.arange(300) % 3 + 1
    rows = shuffle_rows(weights)
    assert len(rows.stratified_ids) == weights.sum()
    for ids in (rows.stratified_ids, rows.observation_ids):
        assert pd.Series(ids).groupby(list(rows.codes)).nunique().max() == 1
    codes, first_copies = rows.permute_observations(
        np.arange(weights.sum()), np.random.default_rng(0)
    )
    assert (codes[:, first_copies] == codes).all()
    assert sorted(np.bincount(first_copies)[np.unique(first_copies)]) == sorted(weights)


def test_chance_duplicates_are_separate_observations():
    weights = 1 + (np.arange(300) < 30)
    rows = shuffle_rows(weights, has_copies=False)
    assert len(set(rows.observation_ids)) == len(set(rows.stratified_ids)) == 330


def test_a_large_table_is_partitioned_among_bags():
    splits = bagging.split_bags(np.arange(5000), 4000, max_bag_rows=1500)
    assert max(len(training) for training, _ in splits) <= 1500
    assert not any(set(training) & set(validation) for training, validation in splits)
    assert set(np.hstack([rows for split in splits for rows in split])) == set(range(5000))
