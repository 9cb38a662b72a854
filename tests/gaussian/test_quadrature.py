"""The integrals over missing values in a tree, compared with one very fine grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import bnclassify as bn
from bnclassify.gaussian.student_regressions import StudentTForest


def make_random_tree(rng, parents, n_train, min_variance):
    """Return the predictive density of one class, as if fitted to `n_train` rows."""
    n, has_parent = len(parents), parents >= 0
    slope = has_parent * rng.choice([-1, 1], n) * np.sqrt(1 - min_variance ** rng.random(n))
    dof = n_train * rng.uniform(0.5, 1, n) + 3
    arrays = rng.normal(size=n), slope, 1 - slope**2, has_parent / dof, dof
    return StudentTForest(parents, *(array[None] for array in arrays))


def integrate_on_fine_grid(tree, row, n_points, max_t):
    """Return the log density of `row` by the trapezoid rule for t in [-max_t, max_t]."""
    t, step = np.linspace(-max_t, max_t, n_points, retstep=True)
    width = np.sqrt(tree.degrees_of_freedom.min())
    points = [width * np.sinh(t) if np.isnan(x) else np.array([x]) for x in row - tree.mean[0]]
    log_messages = [np.log(width * step * np.cosh(t)) if np.isnan(x) else np.zeros(1) for x in row]
    points.append(np.zeros(1))
    log_messages.append(np.zeros(1))
    for node in reversed(range(len(row))):
        parent_points = points[tree.parents[node]][:, None]
        scale = np.sqrt(
            tree.variance[0, node] * (1 + tree.leverage_factor[0, node] * parent_points**2)
        )
        log_densities = stats.t.logpdf(
            points[node],
            tree.degrees_of_freedom[0, node],
            tree.slope[0, node] * parent_points,
            scale,
        )
        log_messages[tree.parents[node]] += logsumexp(log_densities + log_messages[node], axis=1)
    return log_messages[-1][0]


def make_outlier_row(rng, n, missing, max_exponent):
    row = rng.normal(size=n) * 10 ** (rng.uniform(0, max_exponent, n) * (rng.random(n) < 0.6))
    row[missing] = np.nan
    return row


@pytest.mark.parametrize("n_train", [2, 40, 2000])
@pytest.mark.parametrize("min_variance", [0.7, 0.002])
def test_one_missing_value_among_outliers(n_train, min_variance):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        tree = make_random_tree(rng, np.array([-1, 0, 1, 1, 1, 0]), n_train, min_variance)
        row = make_outlier_row(rng, 6, seed % 2, 5)
        expected = integrate_on_fine_grid(tree, row, 100_001, 24 if n_train < 100 else 14)
        assert_allclose(tree.compute_log_density(row[:, None]), expected, 1e-12, 1e-10)


@pytest.mark.parametrize(("n_train", "min_variance"), [(3, 0.05), (30, 0.3)])
def test_linked_missing_values_among_outliers(n_train, min_variance):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        tree = make_random_tree(rng, np.array([-1, 0, 1, 1, 2, 3, 4]), n_train, min_variance)
        row = make_outlier_row(rng, 7, [[1, 2], [0, 1, 3], [1, 2, 4], [1, 2, 3]][seed % 4], 2.5)
        expected = integrate_on_fine_grid(tree, row, 1001, 17 if n_train < 10 else 10)
        assert_allclose(tree.compute_log_density(row[:, None]), expected, 1e-12, 1e-9)


@pytest.mark.parametrize("strategy", ["auto", "branch_and_bound"])
@pytest.mark.parametrize(("n_train", "min_variance"), [(5, 0.3), (500, 0.7), (500, 0.02)])
def test_grid_strategy_matches_exhaustive_grid(strategy, n_train, min_variance):
    rng = np.random.default_rng(0)
    tree = make_random_tree(rng, np.array([-1, 0, 1, 1, 2]), n_train, min_variance)
    values = np.column_stack([make_outlier_row(rng, 5, [1, 2], 1.5) for _ in range(10)])
    expected = tree.compute_log_density(values, "exhaustive")
    assert_allclose(tree.compute_log_density(values, strategy), expected, 1e-12, 1e-9)


def test_many_outliers_in_a_row_do_not_overflow():
    rng = np.random.default_rng(0)
    tree, row = make_random_tree(rng, np.full(12, -1), 10, 1.0), np.full((12, 1), 1e40)
    tree.degrees_of_freedom[:] = 10
    assert_allclose(tree.compute_log_density(row), stats.t.logpdf(row, 10).sum())


@pytest.mark.parametrize("n_train", [30, 5000])
@pytest.mark.parametrize("outlier", [1.0, 1e5])
def test_missing_collinear_columns_do_not_change_the_density(n_train, outlier):
    tree = make_random_tree(np.random.default_rng(0), np.array([-1, 0, 1, 2, 3]), n_train, 0.3)
    tree.mean[:], tree.slope[:, 2:4], tree.variance[:, 2:4] = 0.0, 1.0, 1e-13
    arrays = tree.mean, tree.slope, tree.variance, tree.leverage_factor, tree.degrees_of_freedom
    reduced_tree = StudentTForest(np.array([-1, 0, 1]), *(array[:, [0, 1, 4]] for array in arrays))
    row = np.array([0.5, np.nan, np.nan, np.nan, outlier])
    expected = integrate_on_fine_grid(reduced_tree, row[[0, 1, 4]], 100_001, 14)
    assert_allclose(tree.compute_log_density(row[:, None]), expected, 1e-12, 1e-9)


def test_batch_matches_single_rows():
    rng = np.random.default_rng(0)
    tree = make_random_tree(rng, np.arange(-1, 6), 3, 0.01)
    rows = np.column_stack([make_outlier_row(rng, 7, [1, 2, 3, 4], 1) for _ in range(40)])
    expected = [tree.compute_log_density(row[:, None].copy())[0, 0] for row in rows.T]
    assert tree.compute_log_density(rows)[0].tolist() == expected


def test_oversized_grid_stays_coarse_and_warns():
    # With zero slopes, the integrand is flat between 1 and the outlier.
    n, row = 100_000.0, np.array([np.nan, np.nan, np.nan, 1e30])
    ones, has_parent = np.ones((1, 4)), np.array([[0, 1, 1, 1]])
    tree = StudentTForest(np.arange(-1, 3), 0 * ones, 0 * ones, ones, has_parent / n, n * ones)
    with pytest.warns(bn.BNClassifyWarning, match="coarser grid"):
        actual = tree.compute_log_density(row[:, None])
    assert_allclose(actual, integrate_on_fine_grid(tree, row, 1501, 68), rtol=1e-7)
