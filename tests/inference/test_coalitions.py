"""Messages in a forest give what elimination gives for each subset of a row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.inference.coalitions import ForestCoalitionScorer, UnderflowError
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.forests import Forests


def build_network(parents, sizes, tables=None):
    families = Families.from_parents(parents, np.array(sizes))
    if tables is None:
        tables = np.random.default_rng(0).random(families.offsets[-1]) ** 4
    with np.errstate(divide="ignore"):
        return NetworkMixture(families, np.log(families.normalize_tables(tables)), np.zeros(1))


def compute_log_odds_by_elimination(networks, codes, label, members):
    subset_codes = np.vstack(
        [np.where(members, codes[:-1, None], -1), np.full(members.shape[1], -1)]
    )
    logs = InferenceEngine(networks).compute_log_marginal(
        subset_codes.astype(np.int8), len(codes) - 1
    )
    return logs[label] - logsumexp(np.delete(logs, label, 0), axis=0)


@pytest.mark.parametrize(("n", "n_classes"), [(9, 2), (9, 4), (900, 3)])
def test_odds_and_gains_are_those_of_elimination(n, n_classes):
    rng = np.random.default_rng(1)
    parents = [[n], [n, 0], [1, n], [n, 2], [n, 1], [3], [], [n, 6], [n, 4]]
    parents += [[n, rng.choice([node % 9, node - 1])] for node in range(9, n)]
    sizes = [3, 2, 6, 2, 1, 3, 2, 5, 3, *[4] * (n - 9), n_classes]
    networks, codes = build_network([*parents, []], sizes), rng.integers(0, sizes, (2, n + 1)).T
    codes[2, 1] = -1
    members, requested = rng.random((n, 70)) < rng.random(70), np.zeros((2, n), bool)
    requested[0, :9] = requested[1, [0, 3, 8]] = True
    scorer = ForestCoalitionScorer(Forests.from_networks(networks))
    arguments = codes, np.array([1, 0]), np.tile(np.arange(n), (2, 1)), members
    for row, odds in enumerate(scorer.compute_log_odds(*arguments)):
        assert_allclose(
            odds,
            compute_log_odds_by_elimination(networks, codes[:, row], 1 - row, members),
            atol=1e-9,
        )
    for row, player, gains in zip(
        *requested.nonzero(), scorer.compute_gains(*arguments, requested), strict=True
    ):
        is_player = np.c_[:n] == player
        sides = members | is_player, members & ~is_player
        after, before = (
            compute_log_odds_by_elimination(networks, codes[:, row], 1 - row, side)
            for side in sides
        )
        assert_allclose(gains, after - before, atol=1e-9)


def test_underflow_raises_an_error():
    tables = np.array([1, 1, *[1, 1e-20, 1e-20, 1] * 20, 1, 1])
    scorer = ForestCoalitionScorer(
        Forests.from_networks(build_network([[], *[[0]] * 20, []], [2] * 22, tables))
    )
    with pytest.raises(UnderflowError):
        scorer.compute_log_odds(
            np.zeros((22, 1), int), np.array([0]), np.c_[:21].T, np.ones((21, 1), bool)
        )
