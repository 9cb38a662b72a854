"""AutoBayes as a whole, against known answers."""

import copy
import re
import tracemalloc
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, softmax
from scipy.stats import multivariate_t
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

import bnclassify as bn
from tests.support import make_mixed_table, mask_values


@pytest.fixture(scope="module")
def fitted():
    X, y = make_mixed_table(gaps=0)
    return bn.AutoBayes().fit(X, y), X, y


def test_the_gaussian_member_integrates_missing_values_out(fitted):
    model, X, _ = fitted
    member = next(member for member in model.members_ if member.kind_ == "gaussian")
    student = member._model.members[0]
    index = student.feature.tolist().index(list(X).index("width"))
    centers = student.bin_means[index, 1 + np.searchsorted(model.bin_edges_["width"], X["width"])]
    assert np.corrcoef(centers, X["width"])[0, 1] > 0.999
    densities = [
        multivariate_t(mean[index], scale[index, index], 15).logpdf(centers[:, None])
        for mean, scale in zip(student.mean, student.scale, strict=True)
    ]
    expected = softmax(np.transpose(densities) + np.log(model.query("kind").to_numpy()), axis=1)
    assert_allclose(member.predict_proba(X.assign(height=np.nan)), expected)


def test_the_ensemble_is_the_weighted_sum_of_its_members(fitted):
    model, X, _ = fitted
    assert {member.kind_ for member in model.members_} >= {"kdb", "conditional", "gaussian"}
    assert model.member_weights_.min() > 0
    assert model.member_weights_.sum() == pytest.approx(1)
    prior = np.log(model.query("kind").to_numpy())
    member_scores = np.array([member.predict_log_proba(X) - prior for member in model.members_])
    total = prior + model.sharpness_ * np.tensordot(model.member_weights_, member_scores, 1)
    assert_allclose(model.predict_log_proba(X), log_softmax(total, axis=1), atol=1e-9)


def test_members_draw_and_save(fitted, tmp_path):
    model, X, y = fitted
    for member in (*model.members_[1:3], model.members_[-1]):
        assert nx.is_directed_acyclic_graph(member.dag_)
        assert set(member.dag_.successors("kind")) == set(X)
        assert ">width<" in member.plot().to_svg()
        member.save(tmp_path / "member.bnc")
        assert_array_equal(bn.load(tmp_path / "member.bnc").predict(X), member.predict(X))
        with pytest.raises(TypeError, match="Fit an AutoBayes"):
            member.fit(X, y)


def test_it_reports_and_compares(fitted, tmp_path):
    model, X, y = fitted
    strongest = model.arc_strengths().drop("kind", level="parent").index[:4]
    assert {"-".join(sorted(arc)) for arc in strongest} == {"colour-shape", "height-width"}
    model.report(tmp_path / "report.html", X, y)
    assert "Brier score" in (tmp_path / "report.html").read_text("utf-8")
    scores = bn.compare(X, y, [bn.NaiveBayes(), bn.AutoBayes()], cv=3).table["brier"]
    assert scores.idxmin() == "AutoBayes"


@pytest.mark.parametrize(
    "call_method",
    [
        lambda model, X, y: model.score_samples(X),
        lambda model, X, y: model.predict_joint_log_proba(X),
        lambda model, X, y: model.predict_proba_interval(X),
        lambda model, X, y: model.bic(X, y),
        lambda model, X, y: model.sample(3),
        lambda model, X, y: model.query("colour"),
        lambda model, X, y: model.value_of_information({}),
        lambda model, X, y: model.explain(X.iloc[0]).likelihood,
        lambda model, X, y: model.log_marginal_likelihood_,
    ],
)
def test_methods_that_need_a_joint_distribution_raise(fitted, call_method):
    with pytest.raises(bn.NotDefinedError, match="joint"):
        call_method(*fitted)


def test_the_seed_decides_the_model(fitted):
    model, X, y = fitted
    same, other = (bn.AutoBayes(random_state=seed).fit(X, y).predict_proba(X) for seed in (0, 1))
    assert_array_equal(same, model.predict_proba(X))
    assert 0 < np.abs(other - same).mean() < 0.05
    with pytest.raises(ValueError, match="random_state"):
        bn.AutoBayes(random_state=-1).fit(X, y)


def test_column_order_is_irrelevant_when_counts_tie():
    rng = np.random.default_rng(0)
    y, column = np.repeat([0, 1], 30), rng.integers(0, 2, (2, 30))
    X = pd.DataFrame({name: rng.permuted(column, axis=1).ravel() for name in "abcde"})
    probabilities = [
        bn.AutoBayes().fit(X[list(order)], y).predict_proba(X) for order in ("abcde", "ecadb")
    ]
    assert_allclose(*probabilities)


def test_it_learns_a_rule_that_no_pair_of_features_shows():
    X = np.random.default_rng(0).integers(0, 2, (1500, 9))
    y = X[:, :3].sum(axis=1) % 2
    assert bn.AutoBayes().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_posteriors_are_near_the_true_ones_with_and_without_missing_values():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    X = pd.DataFrame(rng.normal(size=(3000, 6)) + 0.8 * y[:, None])
    model = bn.AutoBayes().fit(X[:2000], y[:2000])
    for rows in (X[2000:], mask_values(X[2000:], 0.4)):
        true_probabilities = expit((0.8 * rows - 0.32).sum(axis=1))
        assert np.abs(model.predict_proba(rows)[:, 1] - true_probabilities).mean() < 0.03


def test_noise_gives_about_the_prior():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(800, 10)), rng.random(400) < 0.3
    probabilities = bn.AutoBayes().fit(X[:400], y).predict_proba(X[400:])[:, 1]
    assert np.abs(probabilities - y.mean()).mean() < 0.05


def test_missing_states_apply_only_to_training_patterns():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd")), np.arange(600) % 2
    X.loc[(y == 1) & (rng.random(600) < 0.8), ["a", "b"]] = np.nan
    X.loc[:99, "c"] = np.nan
    model = bn.AutoBayes().fit(X, y)
    assert [name for name in X if "(empty)" in model.states_[name]] == ["a", "b"]
    both_missing, one_missing = model.predict_proba(
        [[None, None, 0.0, 0.0], [None, 0.0, 0.0, 0.0]]
    )[:, 1]
    assert both_missing > 0.9
    # No training row had only "a" missing, so it is marginalized.
    assert one_missing == pytest.approx(model.query("class", {"b": 0.0, "c": 0.0, "d": 0.0})[1])
    assert one_missing < 0.5


def test_an_empty_row_gets_the_prior_and_constant_columns_change_nothing(fitted):
    model, X, y = fitted
    prior = (y.value_counts().sort_index() + 0.5) / (len(y) + 1.5)
    assert_allclose(model.predict_proba([[None] * 5])[0], prior)
    padded = X.assign(void=np.nan, site="k", level=3.0)
    assert_allclose(bn.AutoBayes().fit(padded, y).predict_proba(padded), model.predict_proba(X))


def test_a_class_with_one_row_and_extreme_values(fitted):
    _, X, y = fitted
    X = X.assign(width=X["width"].mask(X.index == 5, np.inf), height=X["height"] * 1e300)
    model = bn.AutoBayes().fit(X, y.mask(y.index == 0, "rare"))
    assert "rare" in model.classes_
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_accuracy_is_robust_to_the_scale_of_sample_weight(fitted, scale):
    _, X, y = fitted
    model = bn.AutoBayes().fit(X, y, np.full(len(X), scale))
    assert model.score(*make_mixed_table(1, gaps=0)) > 0.7


def test_a_random_state_may_be_none_or_numpys(fitted, tmp_path):
    _, X, y = fitted
    for state in (None, np.random.RandomState(0)):
        model = bn.AutoBayes(random_state=state)
        first = model.fit(X, y).predict_proba(X)
        model.save(tmp_path / "model.bnc")
        loaded = bn.load(tmp_path / "model.bnc")
        assert_array_equal(loaded.predict_proba(X), first)
        assert not np.array_equal(model.fit(X, y).predict_proba(X), first)
    assert_array_equal(loaded.fit(X, y).predict_proba(X), model.predict_proba(X))


def test_thousands_of_classes_are_refused_before_allocation():
    X = np.random.default_rng(0).normal(size=(50_000, 10))
    tracemalloc.start()
    with pytest.raises(bn.LimitError, match="5,000 classes"):
        bn.AutoBayes().fit(X, np.arange(len(X)) % 5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


def test_a_column_of_thousands_of_states_is_learnt_and_costs_only_its_own_tables():
    rng = np.random.default_rng(0)
    code, labels = np.arange(12_000) % 3000, rng.integers(0, 2, 3000)
    X = pd.DataFrame(rng.normal(size=(len(code), 6))).assign(code=pd.Categorical(code))
    model = bn.AutoBayes().fit(X[:9000], labels[code[:9000]])
    assert model.score(X[9000:], labels) > 0.99
    kdb = model._model.members[0]
    assert kdb.binnings.bins.size < 3000 + 6 * 257
    assert len(kdb.values) < 3000 + 6 * 2000


def test_a_kernel_density_is_kept_only_where_it_helps(fitted, tmp_path):
    rng = np.random.default_rng(0)
    baseline = bn.AutoBayes(store_rows=True).fit(*fitted[1:])
    assert "kernel" not in {member.kind_ for member in baseline.members_}
    centers, labels = rng.normal(size=(400, 8)), rng.integers(0, 3, 400)
    X, y = np.tile(centers, (4, 1)) + rng.normal(size=(1600, 8)) / 10, np.tile(labels, 4)
    model = bn.AutoBayes(store_rows=True).fit(X[:1200], y[:1200])
    assert model.members_[-1].kind_ == "kernel"
    assert log_loss(labels, model.predict_proba(X[1200:])) < 0.05
    model.save(tmp_path / "model.bnc")
    assert_array_equal(bn.load(tmp_path / "model.bnc").predict_proba(X), model.predict_proba(X))
    assert nx.is_directed_acyclic_graph(model.members_[-1].dag_)


def test_the_weights_shift_to_the_members_that_tolerate_missing_values():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 4000)
    X = pd.DataFrame((y + rng.normal(size=4000))[:, None] + rng.normal(size=(4000, 8)) / 20)
    X = X.round().astype(int).astype("category")
    model, rows = bn.AutoBayes().fit(X[:3000], y[:3000]), mask_values(X[3000:], 0.6)
    fixed = copy.copy(model)
    fixed._model = replace(model._model, weights=model._model.weights[[0, 0, 0]])
    losses = [log_loss(y[3000:], variant.predict_proba(rows)) for variant in (model, fixed)]
    assert losses[0] < losses[1] - 0.005


def test_it_learns_from_a_cross_of_two_categories_with_many_states(tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 70, (2, 25_000))
    X, y = pd.DataFrame({"a": a, "b": b}, dtype="category"), rng.integers(0, 2, (70, 70))[a, b]
    X = X.assign(noise=rng.normal(size=len(X)))
    model = bn.AutoBayes().fit(X[:20_000], y[:20_000])
    member = model.members_[2]
    assert member.score(X[20_000:], y[20_000:]) > 0.95
    assert member.dag_.has_edge("a", "b")
    member.save(tmp_path / "member.bnc")
    assert_array_equal(bn.load(tmp_path / "member.bnc").predict_proba(X), member.predict_proba(X))


def test_balanced_weights_keep_the_ranking():
    rng = np.random.default_rng(0)
    y, code = (rng.random(8000) < 0.05) * 1, pd.Categorical(rng.integers(0, 300, 8000))
    X = pd.DataFrame(rng.normal(size=(8000, 6)) + 0.5 * y[:, None]).assign(code=code)
    baseline, balanced = (
        roc_auc_score(
            y[4000:], bn.AutoBayes().fit(X[:4000], y[:4000], weights).predict_proba(X[4000:])[:, 1]
        )
        for weights in (None, compute_sample_weight("balanced", y[:4000]))
    )
    assert balanced > baseline - 0.02


def test_the_file_of_a_small_table_is_small(tmp_path):
    bn.AutoBayes().fit(*bn.datasets.load_credit()).save(tmp_path / "model.bnc")
    assert (tmp_path / "model.bnc").stat().st_size < 1e6


def test_choosing_among_many_noisy_columns_gives_no_false_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 1000)), rng.integers(0, 2, 400)
    model = bn.AutoBayes().fit(X[:100], y[:100])
    assert log_loss(y[100:], model.predict_proba(X[100:])) < 0.74


def test_no_rows_are_stored_by_default(tmp_path):
    rng = np.random.default_rng(0)
    centers, labels = rng.normal(size=(401, 8)), rng.integers(0, 3, 401)
    X, y = np.tile(centers, (3, 1)) + rng.normal(size=(1203, 8)) / 10, np.tile(labels, 3)
    for store_rows in (False, True):
        bn.AutoBayes(store_rows=store_rows).fit(X, y).save(tmp_path / "model.bnc")
        with zipfile.ZipFile(tmp_path / "model.bnc") as archive:
            shapes = re.findall(
                r'"array": \[\d+, "\S+", \[(.*?)\]', archive.read("model.json").decode()
            )
        assert any(str(len(X)) in shape.split(", ") for shape in shapes) == store_rows
        assert bn.load(tmp_path / "model.bnc").store_rows == store_rows
