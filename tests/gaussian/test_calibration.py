import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics import log_loss

import bnclassify as bn
from bnclassify.gaussian.normality import detect_non_normal
from bnclassify.gaussian.scale import Scale
from bnclassify.utils import limits
from tests.support import mask_values

NETWORKS = [cls(bins=None) for cls in (bn.NaiveBayes, bn.TAN, bn.KDB)]
NETWORKS.append(bn.BeliefNetwork(bins=None, search="hill_climb"))
MODELS = [*NETWORKS, bn.GaussianBayes(), bn.GaussianBayes(covariance="tree")]
EACH_MODEL = pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:32])


def make_table(row_count=1500, seed=0):
    """Return flags, counts, spikes and heavy tails that all measure one latent risk."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=row_count)
    y = (risk + rng.normal(size=row_count) > 1.3).astype(int)
    columns = {"group": np.where(risk + rng.normal(size=row_count) > 0, "high", "low")}
    for index in range(3):
        noisy = risk + 0.5 * rng.normal(size=(4, row_count))
        columns[f"flag{index}"] = (noisy[0] > 2.3).astype(float)
        columns[f"count{index}"] = rng.poisson(np.exp(noisy[1] - 1)).astype(float)
        columns[f"spike{index}"] = (noisy[2] > 1) * rng.exponential(size=row_count)
        columns[f"tail{index}"] = np.exp(noisy[3])
    return pd.DataFrame(columns), pd.Series(y, name="y")


def compute_relative_loss(model, X, y):
    return log_loss(y, model.predict_proba(X)) / stats.entropy(np.bincount(y))


@EACH_MODEL
@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_non_normal_columns_beat_the_class_prior(model, missing_fraction):
    (X, y), (X_test, y_test) = make_table(), make_table(3000, seed=1)
    model = clone(model).fit(mask_values(X, missing_fraction), y)
    assert compute_relative_loss(model, X_test, y_test) < 0.9
    assert compute_relative_loss(model, mask_values(X_test, 0.3), y_test) < 0.9


def test_redundant_categories_are_shrunk_too():
    def add_categories(X):
        return X[["tail0"]].assign(**{f"group{index}": X["group"] for index in range(10)})

    (X, y), (X_test, y_test) = make_table(), make_table(3000, seed=1)
    for model in bn.NaiveBayes(bins=None), bn.GaussianBayes():
        model.fit(add_categories(X), y)
        assert compute_relative_loss(model, add_categories(X_test), y_test) < 0.9
    fixed = bn.NaiveBayes(bins=None, parameters="bayes", alpha=2).fit(add_categories(X), y)
    counts = pd.crosstab(y, X["group"]).to_numpy() + 2
    assert_allclose(fixed.cpd("group0"), counts / counts.sum(axis=1, keepdims=True))


def test_a_flag_that_is_constant_in_a_class_keeps_its_variance_unless_mle():
    y = np.arange(4000) % 2
    X = pd.DataFrame({"flag": y * (np.random.default_rng(0).random(4000) < 0.9)}, dtype=float)
    within_sd = np.sqrt(X.groupby(y)["flag"].var().mean())
    assert bn.NaiveBayes(bins=None).fit(X, y).cpd("flag")["sd"].min() > 0.45 * within_sd
    least_squares = bn.NaiveBayes(bins=None, parameters="mle").fit(X, y).cpd("flag")
    assert_allclose(least_squares["sd"], X.groupby(y)["flag"].std(ddof=0), atol=1e-6)
    assert_allclose(least_squares["intercept"], X.groupby(y)["flag"].mean())


def test_a_flag_that_is_constant_in_a_state_or_copies_its_parent_keeps_a_variance():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    group = rng.choice(["never", "sometimes"], 4000)
    flag = 1.0 * (group == "sometimes") * (rng.random(4000) < 0.3)
    X = pd.DataFrame({"group": group, "flag": flag, "copy": flag})
    arcs = [("group", "flag"), ("flag", "copy")]
    model = bn.BeliefNetwork(bins=None, augmented=True, dag=arcs).fit(X, y)
    assert model.cpd("flag")["sd"].min() > 0.4 * flag.std()
    assert model.cpd("copy")["sd"].min() > 0.09 * flag.std()


@EACH_MODEL
@pytest.mark.parametrize("has_flag", [False, True])
def test_normal_classes_that_differ_in_variance_stay_near_the_true_posterior(model, has_flag):
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    means, sds = np.array([[0, 0, 0], [1, 0.5, 0]]), np.array([[1, 1, 1], [1, 2, 8]])
    X = pd.DataFrame(rng.normal(means[y], sds[y]), columns=[*"abc"])
    logs = stats.norm.logpdf(X.to_numpy()[2000:, None], means, sds).sum(axis=2)
    X = X.assign(flag=1.0 * (rng.random(4000) < 0.1)) if has_flag else X
    actual = clone(model).fit(X[:2000], y[:2000]).predict_proba(X[2000:])
    assert log_loss(y[2000:], actual) < log_loss(y[2000:], softmax(logs, axis=1)) + 0.02


def test_the_network_that_cpd_shows_is_the_one_that_predicts():
    X, y = make_table()
    X = X.drop(columns="group")
    model, rows = bn.TAN(bins=None).fit(X, y), X[:20]
    expected = np.log(model.cpd("y").to_numpy())
    for name in X:
        table = model.cpd(name)
        slopes = table.filter(like="slope on ").rename(columns=lambda c: c.split()[-1])
        means = table["intercept"].to_numpy() + rows[[*slopes]].to_numpy() @ slopes.to_numpy().T
        expected = expected + stats.norm.logpdf(rows[[name]], means, table["sd"])
    assert_allclose(model.predict_joint_log_proba(rows), expected)
    assert_allclose(model.query("y", rows.iloc[3].to_dict()), softmax(expected[3]))
    for name in X:
        mean, sd = model.query(name)
        assert abs(mean - X[name].mean()) < 0.1 * X[name].std()
        assert sd == pytest.approx(X[name].std(), rel=0.15)


@EACH_MODEL
@pytest.mark.parametrize("row_count", [400, 7000])
def test_integer_weights_equal_shuffled_repeats(model, row_count):
    (X, y), rng = make_table(row_count), np.random.default_rng(0)
    if isinstance(model, bn.KDB | bn.BeliefNetwork):
        model = bn.BeliefNetwork(bins=None, dag=clone(model).fit(X, y).dag_)
    weights = rng.integers(1, 4, row_count)
    indices = rng.permutation(np.arange(row_count).repeat(weights))
    expected = clone(model).fit(X.iloc[indices], y.iloc[indices]).predict_proba(X)
    assert_allclose(clone(model).fit(X, y, weights).predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("model", [MODELS[1], MODELS[4]], ids=repr)
def test_dask_and_other_units_give_the_same_model(model):
    dd = pytest.importorskip("dask.dataframe")
    X, y = make_table()
    X = mask_values(X, 0.05)
    expected = clone(model).fit(X, y).predict_proba(X)
    partitions = dd.from_pandas(X.assign(y=y), npartitions=3)
    actual = clone(model).fit(partitions[[*X]], partitions["y"]).predict_proba(X)
    assert_allclose(actual, expected, atol=1e-8)
    for unit in 1e-300, 1e300:
        scaled = X.assign(**(unit * X.select_dtypes("number")))
        assert_allclose(clone(model).fit(scaled, y).predict_proba(scaled), expected, atol=1e-8)


@EACH_MODEL
def test_batches_are_calibrated_and_continue_after_saving(model, tmp_path):
    (X, y), (X_test, y_test) = make_table(), make_table(3000, seed=1)
    X.loc[X.index[900::50], "group"] = "a late state"
    streamed, reloaded = clone(model), clone(model)
    for indices in np.split(np.arange(1500), [300, 301, 600, 900, 1200]):
        streamed.partial_fit(X.iloc[indices], y.iloc[indices])
        reloaded.partial_fit(X.iloc[indices], y.iloc[indices]).save(tmp_path / "model.bnc")
        reloaded = bn.load(tmp_path / "model.bnc")
    assert_allclose(reloaded.predict_proba(X_test), streamed.predict_proba(X_test))
    assert compute_relative_loss(streamed, X_test, y_test) < 0.85


@pytest.mark.filterwarnings("ignore::bnclassify.SuspectColumnWarning")
@pytest.mark.parametrize("ascending", [True, False])
def test_batches_of_one_class_each_beat_the_class_prior(ascending):
    (X, y), model = make_table(), bn.TAN(bins=None)
    for label in sorted({0, 1}, reverse=not ascending):
        for indices in np.array_split(np.flatnonzero(y == label), 3):
            model.partial_fit(X.iloc[indices], y.iloc[indices], classes=[0, 1])
    assert compute_relative_loss(model, *make_table(3000, seed=1)) < 0.9


def test_a_class_prior_changes_only_the_prior():
    X, y = make_table()
    learnt = bn.TAN(bins=None).fit(X, y)
    expected = softmax(learnt.predict_log_proba(X) - np.log(learnt.cpd("y").to_numpy()), axis=1)
    assert_allclose(bn.TAN(bins=None, class_prior="uniform").fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("model", [MODELS[1], MODELS[4]], ids=repr)
def test_a_held_out_outlier_does_not_fail_the_fit(model):
    X, y = make_table(300)
    X.loc[7, "tail0"] = 1e150
    assert np.isfinite(clone(model).fit(X, y).predict_log_proba(X)).all()


def test_rows_past_the_inference_limit_do_not_fail_the_fit(monkeypatch):
    X, y = make_table()
    X.loc[::10, "group"] = np.nan
    monkeypatch.setattr(limits, "MIXED_STATES", 2)
    model = bn.BeliefNetwork(bins=None, augmented=True, dag=[("group", "tail0")]).fit(X, y)
    with pytest.raises(bn.LimitError):
        model.predict(X)
    assert compute_relative_loss(model, *make_table(3000, seed=1)) < 0.85


@pytest.mark.parametrize("row_count", [200, 20_000])
def test_the_normality_test_rejects_only_non_normal_columns(row_count):
    rng, y = np.random.default_rng(0), np.arange(row_count) % 2
    normal = rng.normal(50 * y, 1 + 9 * y, (30, row_count))
    others = [
        rng.random(row_count) < 0.5,
        rng.poisson(0.5, row_count),
        rng.lognormal(size=row_count),
        rng.normal(size=row_count) * (rng.random(row_count) < 0.05),
        rng.normal(size=row_count) * y,
    ]
    numbers = np.vstack([normal, np.full(row_count, 0.1), *others])
    scale = Scale.from_columns(numbers, range(len(numbers)))
    groups = pd.DataFrame((numbers.T - scale.origin) / scale.unit).groupby(y)
    statistics = groups.count(), groups.mean(), groups.var(ddof=0) * groups.count()
    actual = detect_non_normal(*(frame.to_numpy(float) for frame in statistics), scale)
    assert actual.tolist() == [False] * 31 + [True] * 5
