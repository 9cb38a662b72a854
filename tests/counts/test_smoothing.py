import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import bnclassify as bn
from bnclassify.core.families import Families
from bnclassify.counts.backoff import BackoffHierarchy
from bnclassify.counts.hierarchical_smoothing import SmoothedTables, smooth_tables
from bnclassify.counts.sources import RowCounts

SIZES = np.array([4, 5, 3])


def draw_codes(dependence, n=600):
    """Return codes in which feature 0 copies feature 1 with probability `dependence`."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, SIZES[:, None], (3, n))
    codes[0] = np.where(rng.random(n) < dependence, codes[1] % 4, codes[0])
    return codes.astype(np.int8)


def smooth_family(codes, family, **options) -> tuple[BackoffHierarchy, SmoothedTables]:
    backoff = BackoffHierarchy.from_families(
        Families.from_members([family], SIZES), drop_class=True
    )
    return backoff, smooth_tables(RowCounts(codes, SIZES), backoff, **options)


@pytest.mark.parametrize("dependence", [0.0, 0.2, 0.95])
def test_the_strength_has_the_best_leave_one_out_likelihood(dependence):
    backoff, tables = smooth_family(draw_codes(dependence), [0, 1])
    counts, marginal = (backoff.families.get_table(tables.counts, n) for n in (0, 1))
    coarser = (marginal - 1 + 1 / 4) / marginal.sum()

    def compute_loss(log_strength):
        m = np.exp(log_strength)
        probabilities = ((counts - 1).clip(0) + m * coarser) / (counts.sum(axis=1)[:, None] - 1 + m)
        return (log_strength - np.log(4)) ** 2 / 8 - (counts * np.log(probabilities)).sum()

    best = np.exp(minimize_scalar(compute_loss, bounds=np.log([0.25, 1e5])).x)
    assert backoff.families.get_table(tables.prior, 0).sum(axis=1) == pytest.approx(best, rel=0.03)


def test_leaving_a_row_out_is_smoothing_the_other_rows_with_the_same_strengths():
    codes = draw_codes(0.5, 80)
    backoff, tables = smooth_family(codes, [0, 2, 1], hold_out_shared=True)
    families, remaining_counts = (
        backoff.families,
        RowCounts(codes[:, 1:].copy(), SIZES).count(backoff.families),
    )

    def compute_table(index):
        counts, (coarser, classless) = (
            families.get_table(remaining_counts, index),
            backoff.backoff_indices[:, index],
        )
        strength = families.get_table(smooth_family(codes, [0, 2, 1])[1].prior, index).sum(
            axis=-1, keepdims=True
        )
        target = 1 / 4 if coarser < 0 else compute_table(coarser)[..., None, :]
        target = target if classless < 0 else 0.2 * target + 0.8 * compute_table(classless)
        return (counts + strength * target) / (counts.sum(axis=-1, keepdims=True) + strength)

    child, parent, label = codes[:, 0]
    held_out, other_class_means = (
        families.get_table(a, 0)[:, parent, child] for a in (tables.held_out, tables.mean)
    )
    assert_allclose(
        np.where(np.arange(3) == label, held_out, other_class_means),
        compute_table(0)[:, parent, child],
    )


@pytest.mark.parametrize("model", [bn.TAN(), bn.KDB(), bn.AODE()], ids=repr)
@pytest.mark.parametrize("weight", [100, 37.5])
def test_copies_of_every_row_do_not_weaken_the_smoothing(model, weight):
    X, y = bn.datasets.load_credit()
    plain = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(X, y, np.full(len(X), weight)).predict_proba(X), plain, atol=0.02)
