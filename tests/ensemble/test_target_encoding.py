from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import spearmanr

from bnclassify.ensemble.target_encoding import fit_target_encoding, select_encoded_sets

PAIR, PRIOR = np.array([0, 1]), np.array([0.7, 0.3])


@pytest.fixture
def codes():
    rng = np.random.default_rng(0)
    return np.vstack((rng.integers(-1, 12, (2, 900)), rng.random(900) < 0.3)).astype(np.int16)


def test_levels_rank_the_counts_and_the_shrunk_rates_of_a_cross(codes):
    encoding, _ = fit_target_encoding(PAIR, codes, np.arange(900), PRIOR)
    complete = codes[:, (codes >= 0).all(axis=0)]
    groups = pd.Series(complete[-1] == 0).groupby(list(complete[:2]))
    count, hits = groups.transform("size"), groups.transform("sum")
    for levels, expected in zip(
        encoding.encode_rows(complete), (count, (hits + 2.8) / (count + 4)), strict=True
    ):
        assert (np.diff(levels[np.argsort(expected.round(9).to_numpy())]) >= 0).mean() > 0.99
        assert spearmanr(levels, expected).statistic > 0.97
    unseen_levels = encoding.encode_rows(np.array([[50, -1], [3, 3], [0, 0]], np.int16))
    assert_array_equal(unseen_levels, np.column_stack((encoding.levels[:, -1], [-1, -1])))


def test_no_row_sees_its_own_label_even_through_its_copies(codes):
    copies = codes.repeat(5, axis=1)
    _, training_levels = fit_target_encoding(PAIR, copies, np.arange(4500) // 5 * 5, PRIOR)
    assert abs(spearmanr(training_levels[1], copies[-1]).statistic) < 0.1


def test_only_repeated_non_redundant_crosses_are_encoded():
    rng = np.random.default_rng(0)
    town, job, name, sex = (rng.integers(0, size, 2000) for size in (60, 10, 1500, 2))
    codes = np.array([town, town // 5, job, name, sex])
    sets = select_encoded_sets(np.arange(5), codes.max(axis=1) + 1, codes)
    assert [features.tolist() for features in sets] == [[0], [1], [2], [3], [0, 2]]


def test_an_invalid_encoding_is_rejected(codes):
    encoding, _ = fit_target_encoding(PAIR, codes, np.arange(900), PRIOR)
    for change in (
        {"levels": encoding.levels + 99},
        {"keys": encoding.keys[1:]},
        {"feature": -PAIR},
    ):
        with pytest.raises(ValueError, match=next(iter(change))):
            replace(encoding, **change)
