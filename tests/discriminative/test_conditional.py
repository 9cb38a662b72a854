"""Networks that are fitted to predict the class."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score

import bnclassify as bn
from tests import support
from tests.support import get_feature_arcs, make_mixed_table

CONDITIONAL = {"parameters": "conditional"}
MODELS = [
    bn.NaiveBayes(**CONDITIONAL),
    bn.TAN(**CONDITIONAL),
    bn.KDB(**CONDITIONAL),
    bn.KDB(k="auto", **CONDITIONAL),
    bn.BeliefNetwork(**CONDITIONAL),
]
parametrize_models = pytest.mark.parametrize("model", MODELS, ids=repr)


def make_smooth_table(row_count, seed=0):
    """Return rows, labels and their true probabilities. Only a and b interact; twin copies c."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 4)), columns=["a", "b", "c", "noise"])
    X["twin"] = X.c + 0.2 * rng.normal(size=row_count)
    X["group"] = rng.choice(list("pqr"), row_count)
    true_probabilities = expit(X.a * X.b + 1.5 * np.sin(X.c) + (X.group == "p") - 0.5).to_numpy()
    return X, (rng.random(row_count) < true_probabilities).astype(int), true_probabilities


def make_binary_table(row_count, names, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).integers(0, 2, (row_count, len(names))), columns=names
    )


def to_undirected(arcs):
    return {frozenset(arc) for arc in arcs}


def test_posteriors_approximate_the_true_probabilities():
    (X, y, _), (X_test, _, true_probabilities) = make_smooth_table(5000), make_smooth_table(2000, 1)
    error = np.abs(
        bn.TAN(**CONDITIONAL).fit(X, y).predict_proba(X_test)[:, 1] - true_probabilities
    ).mean()
    assert error < 0.04
    assert (
        np.abs(bn.TAN().fit(X, y).predict_proba(X_test)[:, 1] - true_probabilities).mean()
        > 1.5 * error
    )


def test_only_interacting_arcs_are_predictive():
    X, y, _ = make_smooth_table(3000)
    model = bn.TAN(**CONDITIONAL).fit(X, y)
    assert to_undirected(model.predictive_arcs_) == to_undirected(["ab"])
    assert frozenset(["c", "twin"]) in to_undirected(get_feature_arcs(model))
    assert len(get_feature_arcs(model)) == 5
    grid_rows = pd.concat(
        [X[:1].assign(c=c, twin=t) for c, t in itertools.product([-1, 1], repeat=2)]
    )
    odds = logit(model.predict_proba(grid_rows)[:, 1])
    assert odds[0] - odds[1] == pytest.approx(odds[2] - odds[3], abs=1e-9)
    dot_source = model.plot().to_dot()
    assert dot_source.count('style="dashed"') == 4
    assert "non-predictive arc" in dot_source


@parametrize_models
def test_class_marginal_equals_class_frequencies(model):
    X, y = make_mixed_table(gaps=0)
    model = clone(model).fit(X, y)
    assert_allclose(model.query("kind"), y.value_counts(normalize=True).sort_index(), atol=1e-9)


@parametrize_models
def test_feature_marginals_match_the_data(model):
    X, y = make_mixed_table(n=3000, gaps=0)
    model = clone(model).fit(X, y)
    for name in ("colour", "shape"):
        assert_allclose(
            model.query(name), X[name].value_counts(normalize=True).sort_index(), 0, 0.035
        )


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_pgmpy_agrees_with_missing_states_and_with_values_summed_out(model):
    X, y = make_mixed_table(gaps=0)
    X["width"] = X.width.mask(X.index % 7 == 0)
    model, rows = clone(model).fit(X, y), support.mask_values(X[:10], 0.4)
    evidence = [{"width": "(empty)"} | support.as_states(model, row) for _, row in rows.iterrows()]
    expected = [support.query_pgmpy(model.network_, "kind", row) for row in evidence]
    assert_allclose(model.predict_proba(rows), expected, atol=1e-12)


def test_a_correlated_feature_compensates_for_a_missing_value():
    (X, y, _), (X_test, _, true_probabilities) = make_smooth_table(5000), make_smooth_table(2000, 1)
    model = bn.TAN(**CONDITIONAL).fit(X, y)
    for name in ("c", "twin"):
        probabilities = model.predict_proba(X_test.assign(**{name: np.nan}))[:, 1]
        assert np.abs(probabilities - true_probabilities).mean() < 0.05


def test_missing_is_a_state_only_where_training_had_it():
    X, y, _ = make_smooth_table(2000)
    X["noise"] = X.noise.mask(y * np.random.default_rng(2).random(len(y)) > 0.5)
    model = bn.TAN(**CONDITIONAL).fit(X, y)
    assert [name for name, states in model.states_.items() if "(empty)" in states] == ["noise"]
    assert model.predict_proba(X[X.noise.isna()])[:, 1].mean() > 0.93
    marginalizing = bn.TAN(**CONDITIONAL, missing="marginalize").fit(X, y)
    assert "(empty)" not in marginalizing.states_["noise"]
    assert "(empty)" not in bn.TAN().fit(X, y).states_["noise"]


def test_rare_missing_states_do_not_dominate_masked_rows():
    (X, y, _), (X_test, labels, _) = make_smooth_table(3000), make_smooth_table(2000, 1)
    X.loc[np.flatnonzero(y)[:15], ["c", "twin", "noise", "group"]] = np.nan
    X_masked = support.mask_values(X_test, 0.6)
    conditional_loss, generative_loss = (
        log_loss(labels, estimator.fit(X, y).predict_proba(X_masked))
        for estimator in (bn.TAN(**CONDITIONAL), bn.TAN())
    )
    assert conditional_loss < 1.1 * generative_loss


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_order_and_units_do_not_matter(model):
    X, y = make_mixed_table(n=1000)
    expected = clone(model).fit(X, y).predict_proba(X)
    order = np.random.default_rng(0).permutation(len(X))
    transformed = X.iloc[:, ::-1].assign(width=1e6 * X.width - 3e7)
    other = clone(model).fit(transformed.iloc[order], y[order])
    assert_allclose(other.predict_proba(transformed), expected, atol=1e-9)


def test_predictions_are_independent_of_n_jobs():
    X, y, _ = make_smooth_table(70_000)
    X = X.join(make_binary_table(len(X), [f"flag{index}" for index in range(60)]))
    serial, parallel = (
        bn.TAN(**CONDITIONAL, n_jobs=index).fit(X, y).predict_proba(X[:50]) for index in (1, 2)
    )
    assert_array_equal(serial, parallel)


def test_integer_weights_equal_repeated_rows():
    X, y = make_mixed_table()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = X.index.repeat(weights)
    weighted, repeated = (
        bn.TAN(**CONDITIONAL).fit(X, y, weights),
        bn.TAN(**CONDITIONAL).fit(X.loc[rows], y[rows]),
    )
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_duplicate_rows_do_not_increase_the_sample_size():
    (X, y, _), (X_test, labels, _) = make_smooth_table(600), make_smooth_table(2000, 1)
    baseline, weighted = (
        bn.TAN(**CONDITIONAL, bins=16).fit(X, y, np.full(len(y), weight)) for weight in (1, 100)
    )
    assert_allclose(weighted.predict_proba(X_test), baseline.predict_proba(X_test), atol=1e-6)
    uneven = bn.TAN(**CONDITIONAL).fit(X, y, np.where(y, 30.0, 1.0))
    assert roc_auc_score(labels, uneven.predict_proba(X_test)[:, 1]) > 0.72


def test_uneven_weights_do_not_increase_the_sample_size():
    (X, y, _), (X_test, labels, _) = make_smooth_table(1000), make_smooth_table(2000, 1)
    weights = 50 * np.random.default_rng(3).exponential(size=len(y))
    baseline, uneven = (
        bn.TAN(**CONDITIONAL).fit(X, y, weight).predict_proba(X_test) for weight in (None, weights)
    )
    assert log_loss(labels, uneven) < 1.07 * log_loss(labels, baseline)


def test_a_frequency_table_gives_its_rates():
    X = pd.DataFrame(itertools.product("ab", "uv", [0, 1]), columns=["x", "z", "y"])
    counts = [900, 100, 300, 700, 200, 800, 600, 400]
    probabilities = bn.TAN(**CONDITIONAL).fit(X[["x", "z"]], X.y, counts).predict_proba(X[::2])
    assert_allclose(probabilities[:, 1], [0.1, 0.7, 0.8, 0.4], atol=0.005)


@pytest.mark.parametrize(
    "model", [bn.TAN(**CONDITIONAL), bn.NaiveBayes(weights="conditional")], ids=repr
)
def test_a_class_prior_reweights_the_posteriors(model):
    X, y = make_mixed_table()
    baseline, prior = clone(model).fit(X, y), np.array([0.1, 0.2, 0.7])
    fixed = clone(model).set_params(class_prior=prior).fit(X, y)
    expected = baseline.predict_proba(X) * prior / baseline.query("kind").to_numpy()
    assert_allclose(fixed.predict_proba(X), expected / expected.sum(axis=1, keepdims=True))
    assert_allclose(fixed.query("kind"), prior)


def test_exponents_keep_the_frequencies_when_copies_are_missing():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.2
    unusual = rng.random(len(y)) < np.where(y, 0.6, 0.01)
    column = np.where(unusual, rng.choice(list("uvw"), len(y)), "a")
    X = pd.DataFrame({f"copy{index}": column for index in range(12)})
    first_only = X.assign(**dict.fromkeys(X.columns[1:]))
    model = bn.NaiveBayes(weights="conditional").fit(X, y)
    assert model.score(first_only, y) > 0.78
    assert model.predict_proba(first_only)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize("model", MODELS[2:], ids=repr)
def test_more_parents_represent_a_cycle_of_interactions(model):
    X = make_binary_table(5000, list("abcd"))
    true_probabilities = expit(
        2 * (X.a ^ X.b) + 2 * (X.b ^ X.c) - 2 * (X.a ^ X.c) + 2 * (X.a ^ X.b ^ X.c) - 2
    )
    y = np.random.default_rng(1).random(len(X)) < true_probabilities
    multi_parent, tree = clone(model).fit(X, y), bn.TAN(**CONDITIONAL).fit(X, y)
    assert to_undirected(multi_parent.predictive_arcs_) == to_undirected(["ab", "bc", "ac"])
    errors = [
        np.abs(estimator.predict_proba(X)[:, 1] - true_probabilities).mean()
        for estimator in (multi_parent, tree)
    ]
    assert errors[0] < 0.03 < 0.1 < errors[1]


@pytest.mark.parametrize("estimator_class", [bn.TAN, bn.KDB, bn.BeliefNetwork])
def test_required_and_forbidden_arcs_are_obeyed(estimator_class):
    X, y, _ = make_smooth_table(2000)
    model = estimator_class(
        **CONDITIONAL, required=[("noise", "a")], forbidden=[("a", "b"), ("b", "a")]
    ).fit(X, y)
    assert ("noise", "a") in get_feature_arcs(model)
    assert frozenset("ab") not in to_undirected(get_feature_arcs(model))
    assert ("b", "a") in estimator_class(**CONDITIONAL, forbidden=[("a", "b")]).fit(
        X, y
    ).predictive_arcs_


def test_a_second_parent_is_found_where_required_arcs_fill_the_tree():
    X = make_binary_table(500, list("abcd"))
    model = bn.KDB(**CONDITIONAL, required=[("c", "a"), ("c", "b")]).fit(X, X.a ^ X.b)
    assert model.score(X, X.a ^ X.b) == 1


def test_the_root_has_no_other_parent():
    X, y, _ = make_smooth_table(500)
    assert bn.TAN(**CONDITIONAL, root="noise").fit(X, y).dag_.get_parents("noise") == ["class"]


def test_a_feature_that_may_not_be_a_child_of_the_class_is_its_parent():
    X, y, _ = make_smooth_table(2000)
    model = bn.BeliefNetwork(**CONDITIONAL, forbidden=[("class", "group")]).fit(X, y)
    assert model.dag_.get_parents("class") == ["group"]
    assert (
        np.diff(model.predict_proba(X[:2].assign(**X.iloc[0]).assign(group=["q", "p"]))[:, 1]) > 0.1
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_given_graph_learns_the_posteriors_of_its_own_data(seed):
    network = support.make_random_network(seed, density=0.5)
    rows = support.draw_rows(network, 50_000)
    X, y = rows.drop(columns="v0"), rows.v0
    model = bn.BeliefNetwork(dag=network, **CONDITIONAL).fit(X, y)
    assert set(network.edges()) <= set(model.dag_.edges())
    assert model.network_.check_model()
    true_model = bn.BeliefNetwork.from_pgmpy(network, "v0")
    for X_test in (X[:2000], support.mask_values(X[:2000], 0.5)):
        assert np.abs(model.predict_proba(X_test) - true_model.predict_proba(X_test)).mean() < 0.012


def test_a_given_graph_is_moralized_or_rejected():
    X = make_binary_table(1000, list("abc"))
    y, arcs = X.a ^ X.b ^ X.c, [("class", "c"), ("a", "c"), ("b", "c")]
    model = bn.BeliefNetwork(dag=arcs, **CONDITIONAL).fit(X, y.rename("class"))
    assert len(model.dag_.edges()) == 6
    assert model.score(X, y) == 1
    with pytest.raises(ValueError, match="parents of 'c' need an arc between them"):
        bn.BeliefNetwork(dag=arcs, forbidden=[("a", "b"), ("b", "a")], **CONDITIONAL).fit(
            X, y.rename("class")
        )


def test_columns_with_many_categories_keep_them_and_are_not_joined():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 450, (20_000, 2)), rng.normal(size=450)
    true_probabilities = expit(effects[codes[:, 0]])
    X = pd.DataFrame(codes, columns=["city", "other"]).astype("category")
    model = bn.TAN(**CONDITIONAL).fit(X, rng.random(len(X)) < true_probabilities)
    assert not get_feature_arcs(model)
    assert np.abs(model.predict_proba(X)[:, 1] - true_probabilities).mean() < 0.06


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_monotone_holds_whatever_the_other_features_are(model):
    X, y, _ = make_smooth_table(1500)
    X["a"] = X.a.mask(X.index % 10 == 0)
    X["b"] += 1
    signs = {"a": 1, "b": -1, "c": 1, "noise": -1}
    fitted, unconstrained = (
        clone(model).set_params(monotone=signs).fit(X, y),
        clone(model).fit(X, y),
    )
    contexts = X.apply(np.random.default_rng(0).choice, size=60)

    def get_min_increment(classifier, name):
        grid = np.append(-9, classifier.bin_edges_[name])
        rows = contexts.loc[contexts.index.repeat(len(grid))].assign(**{name: np.tile(grid, 60)})
        return (signs[name] * np.diff(classifier.predict_proba(rows)[:, 1].reshape(60, -1))).min()

    assert all(
        get_min_increment(fitted, name) >= 0 > get_min_increment(unconstrained, name)
        for name in signs
    )


def test_a_correct_monotone_constraint_preserves_accuracy_in_an_interaction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((6000, 2)), columns=["a", "b"])
    true_probabilities = expit(8 * X.a * X.b - 2)
    model = bn.TAN(**CONDITIONAL, monotone={"a": 1, "b": 1}).fit(
        X, rng.random(len(X)) < true_probabilities
    )
    assert model.predictive_arcs_
    assert np.abs(model.predict_proba(X)[:, 1] - true_probabilities).mean() < 0.02


def test_save_and_load_round_trip(tmp_path):
    X, y, _ = make_smooth_table(1000)
    model = bn.TAN(**CONDITIONAL, monotone={"c": 1}).fit(support.mask_values(X, 0.05), y)
    model.save(tmp_path / "model.bnc")
    loaded = bn.load(tmp_path / "model.bnc")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.predictive_arcs_ == model.predictive_arcs_ != []
    assert loaded.get_params() == model.get_params()
    assert loaded.plot().to_dot() == model.plot().to_dot()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bn.TAN(monotone={"a": 1}), "needs parameters='conditional'"),
        (bn.TAN(**CONDITIONAL, monotone={"age": 1}), "Unknown variable in monotone: 'age'"),
        (bn.TAN(**CONDITIONAL, monotone={"a": 2}), r"monotone\['a'\] must be 1"),
        (bn.TAN(**CONDITIONAL, monotone=["a"]), "must be a dict"),
        (bn.TAN(**CONDITIONAL, em=True), "em would have no effect"),
        (bn.TAN(**CONDITIONAL, bins={"a": None}), "bins cannot be None"),
        (bn.NaiveBayes(**CONDITIONAL, weights="conditional"), "weights would have no effect"),
        (bn.AODE(**CONDITIONAL), "parameters"),
    ],
)
def test_bad_arguments_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*make_smooth_table(50)[:2])


def test_monotone_needs_two_classes():
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        bn.TAN(**CONDITIONAL, monotone={"width": 1}).fit(*make_mixed_table())


def test_partial_fit_is_unavailable():
    assert not hasattr(bn.TAN(**CONDITIONAL), "partial_fit")
