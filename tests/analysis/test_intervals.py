"""Intervals of class probabilities, against closed forms and against draws made with SciPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bnclassify as bn
from bnclassify.analysis.intervals import compute_probability_intervals
from bnclassify.analysis.row_draws import draw_cell_scores, have_observed_parents
from tests.support import draw_rows, make_random_network, mask_values

N_DRAWS = 20_000


def make_table(row_count=40):
    rows = draw_rows(make_random_network(3, 5, 0.6), row_count, 0).astype("category")
    return rows.drop(columns="v0"), rows["v0"]


def test_a_class_whose_parents_are_known_has_beta_quantiles():
    X, y = make_table()
    model = bn.BeliefNetwork(dag=[("v1", "v0"), ("v1", "v2")], parameters="bayes").fit(X, y)
    shapes = pd.crosstab(X["v1"], y).loc[X["v1"][:6]].to_numpy() + 1
    beta = stats.beta(shapes, shapes.sum(axis=1, keepdims=True) - shapes)
    bounds = model.predict_proba_interval(X[:6], 0.9, n_draws=N_DRAWS)
    assert_allclose(bounds, [beta.ppf(0.05), beta.ppf(0.95)], atol=0.01)


@pytest.mark.parametrize(
    "model",
    [
        bn.NaiveBayes(parameters="bayes", alpha=0.2),
        bn.TAN(class_prior="uniform"),
        bn.AODE(),
        bn.AODE(weights="marginal_likelihood", parameters="bayes"),
        bn.SemiNaiveBayes(search="forward"),
        bn.BeliefNetwork(dag=[("v1", "v0"), ("v0", "v2"), ("v3", "v2"), ("v2", "v4")]),
    ],
    ids=repr,
)
def test_drawing_cells_agrees_with_drawing_the_whole_model(model):
    X, y = make_table()
    fitted, rows = model.fit(X, y)._model, model._encode(mask_values(X[:30], 0.1))
    rows = rows.take(np.flatnonzero(have_observed_parents(fitted, rows.codes)))
    assert len(rows) > 10
    expected = compute_probability_intervals(fitted, rows, 0.5, 3000, 0, strategy="whole_model")
    assert_allclose(
        compute_probability_intervals(fitted, rows, 0.5, N_DRAWS, 0), expected, atol=0.03
    )


@pytest.mark.parametrize("model", [bn.NaiveBayes(), bn.TAN()], ids=repr)
def test_tables_of_many_blocks_give_each_row_its_own_cells(model):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.integers(0, 70, (30_000, 3))).astype("category"), np.arange(30_000) % 2
    fitted, rows = model.fit(X, y)._model, model._encode(X[:200])
    scores = draw_cell_scores(fitted, rows, 1000, 0)
    assert_allclose(np.exp(scores).mean(axis=2), np.exp(fitted.compute_log_joint(rows)), rtol=0.2)
    assert_allclose(draw_cell_scores(fitted, rows.slice_rows(slice(7, 8)), 1000, 0), scores[:, 7:8])


def test_the_mean_of_the_drawn_joints_is_the_predictive():
    X, y = make_table()
    model = bn.AODE(class_prior="uniform").fit(X, y)
    scores = draw_cell_scores(model._model, model._encode(X), N_DRAWS + 3, 0)
    assert_allclose(np.exp(scores).mean(axis=2).T, np.exp(model.predict_joint_log_proba(X)), 0.04)


@pytest.mark.parametrize("estimator_class", [bn.TAN, bn.AODE])
def test_neither_threads_nor_other_rows_change_an_interval(estimator_class):
    X, y = bn.datasets.load_votes()
    rows = mask_values(X, 0.03)
    bounds = np.array(estimator_class(n_jobs=1).fit(X, y).predict_proba_interval(rows, n_draws=150))
    model = estimator_class(n_jobs=3).fit(X, y)
    assert np.array_equal(model.predict_proba_interval(rows, n_draws=150), bounds)
    subset = model._encode(rows[20:50])
    actual = compute_probability_intervals(model._model, subset, 0.95, 150, 0, max_scores=2000)
    assert_allclose(actual, bounds[:, 20:50], 1e-7)


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_gaussian_intervals_match_draws_of_an_inverse_wishart(covariance):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(14, 3)).cumsum(axis=1), np.arange(14) % 2
    model = bn.GaussianBayes(covariance=covariance, parameters="bayes", class_prior="uniform")
    fitted = model.fit(X, y)._model
    normals, rows = fitted.posterior, fitted._columns.standardize(model._encode(X), range(3))[0].T
    logs = []
    for label in range(2):
        if covariance == "full" or not label:
            wishart = stats.invwishart(normals.rows[label, 0] + 4, normals.scatter[label])
            roots = np.linalg.cholesky(wishart.rvs(N_DRAWS, random_state=rng))
        noise = rng.normal(size=(N_DRAWS, 3, 1)) / np.sqrt(normals.mean_rows[label, 0])
        whitened = np.linalg.solve(roots, (rows - normals.mean[label]).T[None]) - noise
        logs.append(-(whitened**2).sum(axis=1) / 2 - np.log(np.linalg.det(roots))[:, None])
    expected = np.quantile(special.expit(logs[1] - logs[0]), [0.25, 0.75], axis=0)
    bounds = np.array(model.predict_proba_interval(X, 0.5, n_draws=6000))
    assert_allclose(bounds[..., 1], expected, atol=0.03)


@pytest.mark.parametrize("covariance", ["full", "tree"])
def test_a_draw_from_many_rows_has_the_heavy_tails_of_the_predictive(covariance):
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, (40_000, 4)).cumsum(axis=1)
    y = (X[:, 0] + rng.normal(size=len(X)) > 0) * 1
    model = bn.GaussianBayes(covariance=covariance).fit(X, y)
    rows = model._encode(X[:20] * 4)
    assert model._model.posterior.max_degrees_of_freedom < 100
    drawn = np.mean(
        [model._model.draw_parameters(rng).compute_log_joint(rows) for _ in range(100)], axis=0
    )
    assert_allclose(drawn, model._model.compute_log_joint(rows), atol=0.04)
