import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from bnclassify.ensemble.boosting import Booster, run_boosting
from tests.ensemble.support import discretize_table


def create_booster(X, y):
    """Return a booster that holds out the second half of the rows, the codes and the prior."""
    features, information, codes = discretize_table(X, y)
    halves = np.hsplit(codes, 2)
    rng = np.random.default_rng(0)
    return Booster(features, information.varying_features, [], *halves, rng), codes, features.prior


def make_mixed_table(class_count):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 3))).assign(word=rng.choice(list("abcde"), 1000))
    y = (np.abs(2 * X[0] + X[1]) + (X["word"] == "c")).astype(int) % class_count
    return X.mask(rng.random(X.shape) < 0.1), y


@pytest.mark.parametrize("class_count", [2, 4])
def test_the_tables_give_the_posteriors_that_training_reached(class_count):
    booster, codes, prior = create_booster(*make_mixed_table(class_count))
    losses = [booster.grow_batch().mean() for _ in range(3)]
    assert losses == sorted(losses, reverse=True)
    scores = booster.build_member(3).compute_scores(codes) + np.log(prior)[:, None]
    assert_allclose(softmax(scores, axis=0), booster.posteriors, atol=5e-3)


def test_the_first_table_is_a_shrunk_newton_step():
    booster, codes, prior = create_booster(*make_mixed_table(4))
    booster.grow_batch()
    member, labels = booster.build_member(1), codes[-1, :500]
    sides = member.binnings.bin_codes(codes)[member.members[0, 0], :500]
    for side in (0, 1):
        counts = np.bincount(labels[sides == side], minlength=4)
        step = (counts - counts.sum() * prior) / (counts.sum() * prior * (1 - prior) + 3)
        assert_allclose(member.values[side], 0.05 * 3 / 4 * (step - step[0]), atol=3e-4)


def test_splits_find_a_sharp_threshold_and_a_set_of_states_among_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 30))).assign(word=rng.choice(list("abcdefgh"), 4000))
    y = ((X[7] > 0.37) & X["word"].isin(list("adeh"))).to_numpy()
    booster, codes, _ = create_booster(X, y)
    (member,) = run_boosting([booster])
    assert (member.compute_scores(codes).argmax(axis=0) == y)[2000:].mean() > 0.99
    root_features = member.binnings.feature[member.members[member.members[:, 1] < 0, 0]]
    assert np.isin(root_features[10:20], [7, 30]).mean() > 0.7


def test_boosting_stops_early_on_noise():
    rng = np.random.default_rng(0)
    booster, _, _ = create_booster(rng.normal(size=(1000, 5)), rng.integers(0, 2, 1000))
    (member,) = run_boosting([booster])
    assert len(member.members) <= 20 * 6


def test_a_clear_threshold_is_placed_exactly_by_the_first_split():
    x = np.random.default_rng(0).random((6000, 1))
    booster, codes, _ = create_booster(x, x[:, 0] > 0.3137)
    booster.grow_batch()
    member = booster.build_member(1)
    assert (member.binnings.bin_codes(codes)[member.members[0, 0]] == codes[-1]).all()
