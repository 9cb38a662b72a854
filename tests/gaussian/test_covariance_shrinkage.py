import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate
from sklearn.metrics import log_loss

import bnclassify as bn
from bnclassify.gaussian.covariance_shrinkage import CovarianceShrinkage, ValidationSample

EACH_COVARIANCE = pytest.mark.parametrize("covariance", ["full", "tied", "tree", "diagonal"])


def make_non_normal_table(row_count, seed=0):
    """Return rare flags, counts and long tails, of which only a few are informative."""
    rng = np.random.default_rng(seed)
    y = (rng.random(row_count) < 0.2).astype(int)
    flags = rng.random((row_count, 8)) < 0.01 + 0.02 * y[:, None]
    counts = rng.poisson(0.3 + 0.3 * y[:, None], (row_count, 4))
    tails = rng.lognormal(0.3 * y[:, None], 1.5, (row_count, 4))
    return pd.DataFrame(np.hstack([flags, counts, tails])).add_prefix("x"), pd.Series(y)


def compute_log_loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


@EACH_COVARIANCE
def test_flags_counts_and_long_tails_beat_the_class_frequencies(covariance):
    train, test = make_non_normal_table(3000), make_non_normal_table(3000, 1)
    prior_loss = log_loss(test[1], np.full(3000, 0.2))
    exact = bn.GaussianBayes(covariance=covariance, parameters="bayes")
    assert compute_log_loss(bn.GaussianBayes(covariance=covariance).fit(*train), *test) < prior_loss
    assert compute_log_loss(exact.fit(*train), *test) > prior_loss or covariance == "tied"


@pytest.mark.parametrize("covariance", ["full", "tree", "diagonal"])
def test_classes_that_differ_only_in_variance_are_not_pooled(covariance):
    rng, y = np.random.default_rng(0), np.arange(6000) % 2
    X = rng.normal(size=(6000, 4)) * (1 + y[:, None])
    models = (bn.GaussianBayes(covariance=covariance, parameters=p) for p in ("auto", "mle"))
    actual, expected = (
        compute_log_loss(model.fit(X[:3000], y[:3000]), X[3000:], y[3000:]) for model in models
    )
    assert actual < expected + 0.005


def test_the_held_out_distances_are_those_of_a_fit_without_the_row():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(60, 12)) + y[:, None]
    X[-2:] = [[-7], [7]]  # so that every fit has the same unit

    def build_shrinkage(rows):
        moments = bn.GaussianBayes().fit(X[rows], y[rows])._model.tables.statistics.moments
        return CovarianceShrinkage(moments, "full"), (X / moments.scale.unit).T

    shrinkage, numbers = build_shrinkage(np.arange(60))
    sample = ValidationSample(numbers, y, np.ones(60), np.zeros((3, 60)))
    distances = shrinkage._compute_held_out_distances(shrinkage._targets[0], sample)[0]
    for row, strength in np.ndindex(3, 7):
        normals = build_shrinkage(np.delete(np.arange(60), row))[0].build_candidate(0, 0, strength)
        offsets = numbers[:, row] - normals.mean
        covariance = normals.covariance * (1 + 1 / normals.mean_rows[..., None])
        expected = np.einsum("ci,cij,cj->c", offsets, np.linalg.inv(covariance), offsets)
        assert_allclose(distances[:, strength, row], expected, rtol=0.07)


@EACH_COVARIANCE
def test_the_density_integrates_to_one_and_matches_samples(covariance):
    X, y = make_non_normal_table(500)
    model = bn.GaussianBayes(covariance=covariance).fit(X[["x12", "x13"]], y)
    assert np.isfinite(model._model.posterior.max_degrees_of_freedom)
    grid = np.sinh(np.linspace(-12, 12, 4001))
    density = np.exp(model.score_samples(pd.DataFrame({"x12": np.nan, "x13": grid})))
    cdf = integrate.cumulative_simpson(density, x=grid, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=1e-6)
    samples = np.sort(model.sample(20_000, random_state=0)["x13"])
    assert np.abs(np.searchsorted(samples, grid) / 20_000 - cdf).max() < 0.015


@EACH_COVARIANCE
def test_intervals_contain_the_prediction(covariance):
    X, y = make_non_normal_table(500)
    model = bn.GaussianBayes(covariance=covariance).fit(X, y)
    low, high = model.predict_proba_interval(X[:50], 0.99, random_state=0)
    predicted = model.predict_proba(X[:50])
    assert ((low <= predicted) & (predicted <= high)).mean() > 0.95


@pytest.mark.parametrize("batch_size", [7, 1000])
def test_batches_approximate_one_fit_and_continue_after_saving(batch_size, tmp_path):
    (X, y), test = make_non_normal_table(2100), make_non_normal_table(3000, 1)
    model = bn.GaussianBayes()
    for start in range(0, 2000, batch_size):
        model.partial_fit(
            X[start : start + batch_size], y[start : start + batch_size], classes=[0, 1]
        )
    assert (
        compute_log_loss(model, *test)
        < compute_log_loss(bn.GaussianBayes().fit(X, y), *test) + 0.02
    )
    model.save(tmp_path / "model.bnc")
    models = (m.partial_fit(X[-9:], y[-9:]) for m in (model, bn.load(tmp_path / "model.bnc")))
    assert_allclose(*(m.predict_proba(X) for m in models))


def test_dask_gives_the_same_model():
    dd = pytest.importorskip("dask.dataframe")
    X, y = make_non_normal_table(5000)
    table = dd.from_pandas(X.assign(y=y), npartitions=7)
    models = bn.GaussianBayes().fit(table[[*X]], table["y"]), bn.GaussianBayes().fit(X, y)
    assert_allclose(*(model._model.shrinkage_losses for model in models), rtol=1e-7)
    assert_allclose(*(model.predict_proba(X) for model in models), atol=1e-9)


def test_a_given_prior_selects_the_exact_predictive():
    X, y = make_non_normal_table(200)
    models = (bn.GaussianBayes(parameters=p, prior_strength=3) for p in ("auto", "bayes"))
    assert len({model.fit(X, y).log_marginal_likelihood_ for model in models}) == 1
    with pytest.raises(AttributeError, match="parameters='bayes'"):
        _ = bn.GaussianBayes().fit(X, y).log_marginal_likelihood_


@EACH_COVARIANCE
@pytest.mark.parametrize("parameters", ["auto", "bayes", "mle"])
def test_a_distant_class_does_not_inflate_other_variances(covariance, parameters):
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    X = rng.normal(size=(600, 2)) + np.array([0, 6, 1e9])[y, None]
    model = bn.GaussianBayes(covariance=covariance, parameters=parameters).fit(X, y)
    assert_allclose(model.cpd("x0")["sd"], 1, rtol=0.15)
    assert model.score(X, y) == 1
