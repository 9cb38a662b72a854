"""The blocked kernel gives the distances of a plain matrix product."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnclassify.gaussian.distances import compute_squared_distances


@pytest.mark.parametrize("n_columns", [1, 4, 7, 21])
@pytest.mark.parametrize("n_rows", [0, 1, 128, 300])
def test_distances_match_matmul(n_columns, n_rows):
    rng = np.random.default_rng(0)
    values, mean = rng.normal(size=(n_rows, n_columns)).T, rng.normal(size=n_columns)
    whitener = np.tril(rng.normal(size=(n_columns, n_columns)))
    expected = ((whitener @ (values - mean[:, None])) ** 2).sum(axis=0)
    assert_allclose(compute_squared_distances(values, mean, whitener), expected, rtol=1e-12)
