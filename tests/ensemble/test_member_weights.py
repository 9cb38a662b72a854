import numpy as np
from numpy.testing import assert_allclose

from bnclassify.ensemble.member_weights import fit_term_weights


def test_true_weights_are_recovered_and_clipped_at_zero():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(4, 3, 20_000)) * np.array([1, 10, 1, 1])[:, None, None]
    weights, prior = np.array([1.5, 0.03, 0.8, -0.1]), np.array([0.6, 0.3, 0.1])
    total = np.einsum("k,kcr->rc", weights, terms) + np.log(prior)
    labels = (total + rng.gumbel(size=total.shape)).argmax(axis=1)
    actual = fit_term_weights(terms, labels, prior, np.full(4, 0.3))
    assert_allclose(actual, weights.clip(0), rtol=0.06, atol=0.003)


def test_an_uninformative_term_keeps_its_initial_weight():
    actual = fit_term_weights(
        np.zeros((2, 2, 5)), np.zeros(5, int), np.full(2, 0.5), np.array([0.2, 0.7])
    )
    assert_allclose(actual, [0.2, 0.7])
