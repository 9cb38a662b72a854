"""The forest strategy is compared with enumeration and with variable elimination."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import bnclassify as bn
from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.forests import Forests
from tests.inference.test_engine import build_network, enumerate_log_joint, marginalize
from tests.support import make_mixed_table


def build_random_forest(sizes, rng):
    """Return a forest in any order, in which the class is any parent or none."""
    n, parents = len(sizes) - 1, [[] for _ in sizes]
    order = rng.permutation(n).tolist()
    for position, child in enumerate(order):
        feature_parents = [order[rng.integers(position)]] if position and rng.random() < 0.9 else []
        parents[child] = rng.permutation(feature_parents + [n] * (rng.random() < 0.8)).tolist()
    return build_network(parents, sizes, rng.integers(100))


@pytest.mark.parametrize("n_networks", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_class_scores_equal_enumeration(seed, n_networks):
    rng = np.random.default_rng(seed)
    sizes, weights = rng.integers(1, 5, 8), np.log(rng.dirichlet(np.ones(n_networks)))
    members = [build_random_forest(sizes, rng) for _ in range(n_networks)]
    families = Families.concatenate([member.families for member in members])
    networks = NetworkMixture(families, np.concatenate([m.log_tables for m in members]), weights)
    codes = members[0].sample(30, rng).astype(np.int8)
    codes[rng.random(codes.shape) < np.linspace(0, 1, 30)] = -1
    assert Forests.from_networks(networks)
    for row, scores in zip(
        codes.T, InferenceEngine(networks).compute_log_marginal(codes, 7).T, strict=True
    ):
        member_scores = [
            marginalize(enumerate_log_joint(member, [*row[:7], -1]), 7) for member in members
        ]
        assert_allclose(scores, logsumexp(member_scores + weights[:, None], axis=0), atol=1e-12)


@pytest.mark.parametrize("model", [bn.TAN(), bn.SPODE(), bn.AODE()], ids=repr)
def test_forest_strategy_matches_elimination(model):
    networks, rng = model.fit(*make_mixed_table(0))._model.networks, np.random.default_rng(0)
    codes = networks.sample(300, rng).astype(np.int8)
    codes[rng.random(codes.shape) < 0.5] = -1
    assert Forests.from_networks(networks)
    actual, expected = (
        InferenceEngine(networks, strategy=strategy).compute_log_marginal(codes, len(codes) - 1)
        for strategy in ("forest", "plan_per_pattern")
    )
    assert_allclose(actual, expected, atol=1e-12)


def test_extreme_opposing_evidence_does_not_underflow():
    n = 2000
    families = Families.from_parents([[n]] * n + [[n + 1], []], np.full(n + 2, 2))
    tables = np.log([0.999, 0.001, 0.001, 0.999] * n + [0.1, 0.9, 0.6, 0.4] + [0.25, 0.75])
    codes = np.array([0] * (n // 2) + [1] * (n // 2) + [-1, -1], np.int8)[:, None]
    scores = InferenceEngine(NetworkMixture(families, tables, np.zeros(1))).compute_log_marginal(
        codes, n + 1
    )
    assert_allclose(scores[:, 0], n / 2 * np.log(0.999 * 0.001) + np.log([0.25, 0.75]))


@pytest.mark.parametrize(
    ("parents", "zeros"),
    [([[3], [3], [0, 1], []], 0), ([[], [0, 3], [3], [0]], 0), ([[3], [3, 0], [3, 1], []], 0.3)],
    ids=["two parents", "a parent of the class", "zeros"],
)
def test_unsupported_networks_are_not_forests(parents, zeros):
    assert Forests.from_networks(build_network(parents, [3] * 4, zeros=zeros)) is None
