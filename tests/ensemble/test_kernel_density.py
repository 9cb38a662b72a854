from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bnclassify.ensemble.kernel_density import fit_kernel_density
from tests.ensemble.support import discretize_table


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 3))).assign(word=rng.choice(list("abc"), 1500))
    features, information, codes = discretize_table(
        X.mask(rng.random(X.shape) < 0.1), rng.integers(0, 3, 1500)
    )
    information = replace(information, relevance=np.array([4, 1, 1, 1.0]))
    return fit_kernel_density(features, information, codes), codes


@pytest.mark.parametrize("left_out", [None, np.arange(60)])
def test_density_is_the_sum_of_kernels_over_the_observed_features(fitted, left_out):
    member, codes = fitted
    coordinates, expected = member.binnings.bin_codes(codes[:, :60]).astype(int), []
    for row, point in enumerate(coordinates.T):
        differences = np.abs(member.points - point[:, None])
        differences[3] = member.mismatch[3] * (differences[3] > 0)
        distances = differences[point >= 0].sum(axis=0) + 1.0
        distances[row] = distances[row] if left_out is None else np.inf
        relative_distances = np.minimum(distances / np.sort(distances)[31], 1)
        weights = (relative_distances + 0.02) ** -4 - 1.02**-4
        expected.append(np.log(1 + np.bincount(codes[-1], weights) / member.pseudo_counts))
    assert_allclose(member.compute_scores(codes[:, :60], left_out).T, expected, atol=1e-9)


def test_a_more_relevant_feature_has_a_longer_axis(fitted):
    spreads = fitted[0].points[:3].std(axis=1)
    assert_allclose(spreads / spreads[1], [2, 1, 1], rtol=0.05)


def test_a_damaged_member_is_refused(fitted):
    member, _ = fitted
    for change in (
        {"labels": member.labels + 1},
        {"points": member.points[1:]},
        {"n_neighbours": 0},
    ):
        with pytest.raises(ValueError, match=next(iter(change))):
            replace(member, **change)
