import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import bnclassify as bn
from tests.support import get_feature_arcs, make_mixed_table, mask_values

EACH_COVARIANCE = pytest.mark.parametrize("covariance", ["full", "tied", "tree", "diagonal"])
PRIOR = {"prior_mean": 0.5, "prior_variance": 2.0, "prior_strength": 3, "prior_mean_strength": 0.7}


def make_chain_data(n=300, n_columns=4, seed=0, step=1.0):
    """Return X and y in which each column is the previous one plus noise scaled by `step`."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    noise = (
        rng.normal(size=(n, n_columns))
        * (1 + 0.3 * y[:, None])
        * np.append(1, [step] * (n_columns - 1))
    )
    return pd.DataFrame(noise.cumsum(axis=1) + y[:, None]).add_prefix("x"), y


def make_mle_classifier(covariance):
    return bn.GaussianBayes(covariance=covariance, parameters="mle")


def make_bayes_classifier(covariance="full"):
    return bn.GaussianBayes(covariance=covariance, parameters="bayes")


def test_mle_equals_scikit_learn():
    X, y = make_chain_data()
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(X)
    assert_allclose(make_mle_classifier("diagonal").fit(X, y).predict_joint_log_proba(X), expected)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    assert_allclose(make_mle_classifier("tied").fit(X, y).predict_proba(X), expected)
    X, y = make_chain_data(60_000)  # enough rows for the divisor not to matter
    expected = QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert_allclose(make_mle_classifier("full").fit(X, y).predict_proba(X), expected, atol=2e-4)


def test_mle_with_missing_values_equals_scipys_marginals():
    X, y = make_chain_data()
    rows = mask_values(X[:30], 0.3).dropna(how="all").to_numpy()
    log_joints = make_mle_classifier("full").fit(X, y).predict_joint_log_proba(rows)
    for label in range(3):
        class_rows = X[y == label].to_numpy()
        for row, log_joint in zip(rows, log_joints, strict=True):
            observed = ~np.isnan(row)
            normal = stats.multivariate_normal(
                class_rows.mean(0)[observed], np.cov(class_rows[:, observed].T, bias=True)
            )
            assert log_joint[label] == pytest.approx(normal.logpdf(row[observed]) + np.log(1 / 3))


def test_the_tree_is_a_product_of_regressions():
    X, y = make_chain_data(3000)
    model = make_mle_classifier("tree").fit(X, y)
    assert {frozenset(arc) for arc in get_feature_arcs(model)} == {
        frozenset((f"x{n}", f"x{n + 1}")) for n in range(3)
    }
    class_rows, expected = X[y == 1], np.log(1 / 3)
    for name in X:
        design = class_rows[[p for p in model.dag_.get_parents(name) if p != "class"]].assign(one=1)
        residuals = class_rows[name] - design @ np.linalg.lstsq(design, class_rows[name])[0]
        expected += stats.norm(0, residuals.std(ddof=0)).logpdf(residuals)
        assert model.cpd(name).iloc[1, -1] == pytest.approx(residuals.std(ddof=0))
    assert_allclose(model.predict_joint_log_proba(class_rows)[:, 1], expected)


def test_the_predictive_equals_integration_over_the_posterior():
    x = np.array([0.3, 1.9, 1.1, -0.4])
    mean, log_variance = np.meshgrid(np.linspace(-25, 25, 2001), np.linspace(-5, 9, 401))
    sd = np.exp(log_variance / 2)
    weight = (
        stats.invgamma(2.5, scale=3).pdf(sd**2) * sd**2 * stats.norm(0.5, sd / 0.7**0.5).pdf(mean)
    )
    weight = weight * stats.norm(mean, sd).pdf(x[:, None, None]).prod(axis=0)
    expected = (weight * stats.norm(mean, sd).pdf(2.5)).sum() / weight.sum()
    for covariance in ("full", "tied", "tree", "diagonal"):
        model = bn.GaussianBayes(covariance=covariance, **PRIOR).fit(x[:, None], [0] * 4)
        assert np.exp(model.score_samples([[2.5]])[0]) == pytest.approx(expected, rel=1e-5)
        assert np.exp(model.log_marginal_likelihood_) == pytest.approx(
            weight.sum() * 0.025 * 0.035, rel=1e-5
        )


def test_the_joint_predictive_equals_an_average_over_scipys_draws():
    X = make_chain_data(8, 2)[0].to_numpy()
    mean_offset = X.mean(0) - 0.5
    scatter = (
        6 * np.eye(2)
        + 8 * np.cov(X.T, bias=True)
        + 8 * 0.7 / 8.7 * np.outer(mean_offset, mean_offset)
    )
    matrices = stats.invwishart(3 + 3 + 8, scatter).rvs(40_000, random_state=0) * (1 + 1 / 8.7)
    z = np.array([1.0, 2.0]) - (0.5 + mean_offset * 8 / 8.7)
    densities = np.exp(-(np.linalg.inv(matrices) @ z) @ z / 2) / np.sqrt(
        np.linalg.det(2 * np.pi * matrices)
    )
    for covariance in ("full", "tied", "tree"):
        model = bn.GaussianBayes(covariance=covariance, **PRIOR).fit(X, [0] * 8)
        assert np.exp(model.score_samples([[1.0, 2.0]])[0]) == pytest.approx(
            densities.mean(), rel=0.01
        )


@EACH_COVARIANCE
def test_the_marginal_likelihood_is_a_product_of_predictives(covariance):
    X, y = make_chain_data(130, step=0.5)
    model = bn.GaussianBayes(covariance=covariance, **PRIOR).fit(X[:100], y[:100])
    total = model.log_marginal_likelihood_
    for row in range(100, 130):
        total += model.log_likelihood(X[row : row + 1], y[row : row + 1])
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.log_marginal_likelihood_ == pytest.approx(total, abs=1e-8)


@EACH_COVARIANCE
@pytest.mark.parametrize("parameters", ["mle", "bayes", "auto"])
@pytest.mark.parametrize("step", [1.0, 0.1])
def test_a_missing_value_is_the_integral_over_its_values(covariance, parameters, step):
    X, y = make_chain_data(45, 5, step=step)
    model = bn.GaussianBayes(covariance=covariance, parameters=parameters).fit(X, y)
    grid = X.iloc[0, 2] + np.sinh(np.linspace(-7, 7, 501)) / 10
    for other_missing in ([], ["x1"], ["x1", "x3"]):
        row = X[:1].assign(**dict.fromkeys(other_missing, np.nan))
        densities = np.exp(model.predict_joint_log_proba(row.iloc[[0] * len(grid)].assign(x2=grid)))
        expected = integrate.simpson(densities, x=grid, axis=0)
        assert_allclose(
            np.exp(model.predict_joint_log_proba(row.assign(x2=np.nan)))[0], expected, rtol=1e-4
        )


@EACH_COVARIANCE
def test_the_predictive_tends_to_the_mle(covariance):
    distances = []
    for n in (30, 300, 30_000):
        X, y = make_chain_data(n)
        predictive = make_bayes_classifier(covariance).fit(X, y).predict_proba(X[:30])
        distances.append(
            np.abs(
                predictive - make_mle_classifier(covariance).fit(X, y).predict_proba(X[:30])
            ).max()
        )
    assert distances[0] > distances[1] > distances[2]
    assert distances[2] < 0.003


@EACH_COVARIANCE
def test_incomplete_rows_are_used_in_fit(covariance):
    X, y = make_chain_data(6000)
    X_missing = X.mask(np.arange(6000)[:, None] % 4 == np.arange(4))
    model = make_mle_classifier(covariance).fit(X_missing, y)
    assert_allclose(model.means_, X_missing.groupby(y).mean())
    assert (
        np.abs(
            model.predict_proba(X) - make_mle_classifier(covariance).fit(X, y).predict_proba(X)
        ).mean()
        < 0.015
    )


@EACH_COVARIANCE
def test_fewer_rows_than_features_and_one_row_in_a_class(covariance):
    rng = np.random.default_rng(0)
    y = np.array([0, 0, 0, 1, 1, 1, 2])
    X, X_test = 3.0 * y[:, None] + rng.normal(size=(2, 7, 40))
    assert bn.GaussianBayes(covariance=covariance).fit(X, y).predict(X_test).tolist() == y.tolist()


def test_categorical_features_are_naive_children():
    X, y = make_mixed_table()
    categorical, numeric = X[["colour", "shape", "flag"]], X[["width", "height"]]
    naive, normal = (
        bn.NaiveBayes(parameters="bayes").fit(categorical, y),
        make_bayes_classifier().fit(numeric, y),
    )
    expected = (
        naive.predict_joint_log_proba(X)
        + normal.predict_joint_log_proba(X)
        - np.log(naive.query("kind").to_numpy())
    )
    model = make_bayes_classifier().fit(X, y)
    assert_allclose(model.predict_joint_log_proba(X), expected)
    assert get_feature_arcs(model) == {("width", "height")}
    pd.testing.assert_frame_equal(model.cpd("shape"), naive.cpd("shape"))


def make_integer_chain_data():
    """Return integer values with NaNs. Adding 1e15 to them is exact."""
    X, y = make_chain_data(90)
    return mask_values((10 * X).round(), 0.1), y


EACH_AFFINE_TRANSFORM = pytest.mark.parametrize(
    ("origin", "unit"),
    [
        (1e15, 1),
        (-1e15, 1),
        (0, 1e-300),
        (0, 1e-160),
        (0, 1e300),
        (1e308, 1e305),
        (0, [1e-200, 1e200] * 2),
    ],
)


@EACH_COVARIANCE
@EACH_AFFINE_TRANSFORM
@pytest.mark.parametrize("parameters", ["mle", "bayes", "auto"])
def test_predictions_are_invariant_to_origin_and_unit(
    covariance, parameters, origin, unit, tmp_path
):
    X, y = make_integer_chain_data()
    X_transformed, options = origin + X * unit, {"covariance": covariance, "parameters": parameters}
    reference = bn.GaussianBayes(**options).fit(X, y)
    expected = (
        reference.predict_joint_log_proba(X)
        - (X.notna() * np.log(unit)).sum(axis=1).to_numpy()[:, None]
    )
    model = bn.GaussianBayes(**options).fit(X_transformed, y)
    assert_allclose(model.predict_joint_log_proba(X_transformed), expected, atol=1e-8, rtol=0)
    assert_allclose(model.means_, origin + reference.means_ * unit, rtol=1e-9)
    assert_allclose(model.cpd("x0")["sd"], reference.cpd("x0")["sd"] * np.ravel(unit)[0])
    model.save(tmp_path / "model.bnc")
    assert_allclose(
        bn.load(tmp_path / "model.bnc").predict_proba(X_transformed),
        model.predict_proba(X_transformed),
    )


@EACH_AFFINE_TRANSFORM
def test_batches_of_any_range_match_a_single_fit(origin, unit):
    X, y = make_integer_chain_data()
    X.iloc[:3] = [[1, 0, np.nan, 7]] * 3  # the first batch has zero range
    X_transformed, model = origin + X * unit, make_bayes_classifier()
    order = [0, 1, 2, *X[3:].sort_values("x1").index]
    for rows in np.split(order, [3, 4, 10, 50]):
        model.partial_fit(X_transformed.iloc[rows], y[rows])
    expected = make_bayes_classifier().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(X_transformed), expected, atol=1e-9)
    dd = pytest.importorskip("dask.dataframe")
    table = dd.from_pandas(X_transformed.assign(y=y), npartitions=7)
    model = make_bayes_classifier().fit(table[[*X]], table["y"])
    assert_allclose(model.predict_proba(X_transformed), expected, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_queries_are_equivariant_to_the_unit(unit):
    X, y = make_chain_data(60)
    reference, model = (make_bayes_classifier().fit(X * factor, y) for factor in (1, unit))
    row = X.iloc[0].mask(X.columns == "x1")
    assert_allclose(model.value_of_information(row * unit), reference.value_of_information(row))
    assert_allclose(
        model.log_marginal_likelihood_, reference.log_marginal_likelihood_ - X.size * np.log(unit)
    )
    samples = [fitted.sample(5, random_state=0)[[*X]] for fitted in (model, reference)]
    assert_allclose(samples[0], samples[1] * unit)
    assert "± 0<" not in model.plot(evidence={"x0": unit}).to_svg()


def test_a_column_constant_up_to_rounding_is_ignored():
    X, y = make_chain_data()
    model = bn.GaussianBayes().fit(X.assign(sum=np.where(y, 0.3, 0.1 + 0.2)), y)
    assert_allclose(
        model.predict_proba(X.assign(sum=0.3)), bn.GaussianBayes().fit(X, y).predict_proba(X)
    )


def test_a_missing_parent_of_an_outlier():
    X = pd.DataFrame(
        {
            "a": [9, 5, 7, 5, 5, 7, 7, 8, 5, 5],
            "b": [9, 6, 7, 6, 6, 7, 6, 8, 5, 6],
            "c": [9, 6, 8, 7, 5, 8, 7, 8, 5, 7],
        }
    )
    model = make_bayes_classifier("tree").fit(X, [*"pppppqqqqq"])
    assert_allclose(model.predict_proba([[5, np.nan, 200]]), [[0.5967, 0.4033]], atol=5e-5)


@EACH_COVARIANCE
@pytest.mark.parametrize("parameters", ["mle", "bayes", "auto"])
def test_samples_have_the_models_moments(covariance, parameters):
    X, y = make_chain_data(3000)
    model = bn.GaussianBayes(covariance=covariance, parameters=parameters).fit(X + 50, y)
    samples = model.sample(30_000, random_state=0)
    class_rows = samples.loc[samples["class"] == 2, [*X]]
    assert_allclose(class_rows.mean(), model.means_.loc[2], atol=0.15)
    assert_allclose(class_rows.cov(), model.covariances_[2], atol=0.5)


def test_infinity_raises_with_the_column_name():
    X, y = make_chain_data()
    X_infinite = X.assign(x2=X["x2"].mask(X.index == 5, np.inf))
    with pytest.raises(ValueError, match=r"'x2' has the value inf"):
        bn.GaussianBayes().fit(X_infinite, y)
    with pytest.raises(ValueError, match=r"'x2' has the value inf"):
        bn.GaussianBayes().fit(X, y).predict(X_infinite)


@EACH_COVARIANCE
def test_draws_of_the_parameters_average_to_the_predictive(covariance):
    X, y = make_chain_data(24, 3)
    classifier = bn.GaussianBayes(covariance=covariance, **PRIOR).fit(X, y)
    rows, rng = classifier._encode(X[:1]), np.random.default_rng(0)
    mean = np.mean(
        [
            np.exp(classifier._model.draw_parameters(rng).compute_log_joint(rows))
            for _ in range(2500)
        ],
        axis=0,
    )
    assert_allclose(mean.T, np.exp(classifier.predict_joint_log_proba(X[:1])), rtol=0.07)


def test_intervals_have_nominal_coverage():
    rng, covered = np.random.default_rng(0), []
    for seed in range(120):
        matrices = stats.invwishart(3 + 3, 6 * np.eye(2)).rvs(2, random_state=rng)
        normals = [
            stats.multivariate_normal(rng.multivariate_normal([0.5] * 2, m / 0.7), m)
            for m in matrices
        ]
        X = np.vstack([normal.rvs(8, random_state=rng) for normal in normals])
        model = bn.GaussianBayes(class_prior="uniform", **PRIOR).fit(X, [0] * 8 + [1] * 8)
        low, high = model.predict_proba_interval([[0.0, 1.0]], 0.9, n_draws=80, random_state=seed)
        first, second = (normal.pdf([0, 1]) for normal in normals)
        covered.append(low[0, 0] <= first / (first + second) <= high[0, 0])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.08)
