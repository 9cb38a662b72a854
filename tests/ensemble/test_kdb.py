import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from bnclassify.core.families import Families
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.hierarchical_smoothing import smooth_tables
from bnclassify.counts.sources import RowCounts
from bnclassify.ensemble import kdb
from tests.ensemble.support import discretize_table


def fit_member(X, y):
    return kdb.fit_random_kdb(*discretize_table(X, y), np.random.default_rng(0))


def test_unweighted_member_is_a_smoothed_kdb_that_backs_off_at_a_missing_parent(monkeypatch):
    monkeypatch.setattr(kdb, "fit_term_weights", lambda terms, *_: np.ones(len(terms)))
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abc"), (50, 4)), rng.integers(0, 2, 50)
    member, test_codes = fit_member(X, y), rng.integers(-1, 3, (5, 40), np.int16)
    counts = RowCounts(discretize_table(X, y)[2], np.array([3, 3, 3, 3, 2]))
    families = {row[0]: [n for n in row if n >= 0] for row in member.members.tolist()}
    assert sorted(map(len, families.values())) == [1, 2, 3, 4]
    expected = np.zeros((2, 40))
    for (child, *parents), row in ((f, row) for f in families.values() for row in range(40)):
        observed_parents = (
            parents[: np.append(test_codes[parents, row], -1).argmin()]
            if (test_codes[parents, row] < 0).any()
            else parents
        )
        family = Families.from_members([[child, 4, *observed_parents]], counts.sizes)
        table = family.get_table(
            smooth_tables(counts, BackoffHierarchy.from_families(family, drop_class=True)).mean, 0
        )
        if test_codes[child, row] >= 0:
            expected[:, row] += np.log(3 * table[:, *test_codes[[*observed_parents, child], row]])
    assert_allclose(member.compute_scores(test_codes), expected - expected[0], atol=5e-3)


def test_the_weights_keep_copies_of_a_feature_from_counting_many_times():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    # With so many states the copies cannot be each other's parents, so only the weights can help.
    x = (y ^ (rng.random(2000) < 0.3)) * 35 + rng.integers(0, 35, 2000)
    X = np.char.add("s", np.tile(x[:, None], 10).astype(str))
    confidence = softmax(fit_member(X, y).compute_scores(discretize_table(X, y)[2]), axis=0).max(
        axis=0
    )
    assert 0.62 < confidence.mean() < 0.75


def test_weights_are_fitted_on_unbiased_leave_one_out_scores(monkeypatch):
    margins = []

    def record_margin(terms, labels, *_):
        margins.append(((terms[:, 1] - terms[:, 0]).sum(axis=0) * (2 * labels - 1)).mean())
        return np.ones(len(terms))

    monkeypatch.setattr(kdb, "fit_term_weights", record_margin)
    rng = np.random.default_rng(0)
    fit_member(rng.choice(list("abcdef"), (400, 30)), rng.integers(0, 2, 400))
    assert abs(margins[0]) < 0.5
