"""Draws of a table follow its Dirichlet distribution."""

import numpy as np
import pytest
from scipy import stats

from bnclassify.core.families import Families
from bnclassify.learning.dirichlet import DirichletPosterior


def draw_probabilities(shapes, draw_count):
    families = Families.from_members([[0, 1]], np.array([len(shapes), draw_count]))
    posterior = DirichletPosterior(
        families, np.tile(shapes, draw_count), np.zeros(draw_count * len(shapes))
    )
    return np.exp(posterior.draw_log_tables(np.random.default_rng(0))).reshape(draw_count, -1)


@pytest.mark.parametrize("shapes", [(1.0, 1.0), (0.2, 1.3, 4.0), (0.5, 0.7), (900.0, 2.5)])
def test_each_probability_is_beta_distributed(shapes):
    for shape, drawn in zip(shapes, draw_probabilities(shapes, 200_000).T, strict=True):
        assert stats.kstest(drawn, stats.beta(shape, sum(shapes) - shape).cdf).pvalue > 1e-3


def test_tiny_pseudo_counts_do_not_underflow():
    drawn = draw_probabilities((1e-5, 3e-5, 0.0), 20_000)
    assert drawn.sum(axis=1) == pytest.approx(1)
    assert drawn.mean(axis=0) == pytest.approx([0.25, 0.75, 0], abs=0.01)
