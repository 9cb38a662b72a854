import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteMLE
from scipy import stats
from scipy.special import softmax

import bnclassify as bn
from tests.support import (
    compute_joint_table,
    draw_rows,
    get_observed,
    make_random_network,
    mask_values,
)


def split_target(rows):
    return rows.drop(columns="v0"), rows["v0"]


def compute_kl_divergence(network, model):
    table, probability = compute_joint_table(network)
    return probability @ np.log(probability) - model.log_likelihood(
        *split_target(table), probability
    )


@pytest.mark.parametrize("seed", range(5))
def test_mle_equals_pgmpys(seed):
    network = make_random_network(seed)
    rows = draw_rows(network, 60, seed)
    fitted = bn.BeliefNetwork(dag=network, parameters="mle").fit(*split_target(rows)).network_
    structure = DiscreteBayesianNetwork(network.edges())
    structure.add_nodes_from(network)
    for cpd in DiscreteMLE().fit(structure, rows).parameters_:
        actual = fitted.get_cpds(cpd.variable)
        axes = [actual.variables.index(variable) for variable in cpd.variables]
        assert_allclose(actual.values.transpose(axes), cpd.values, atol=1e-14)


def test_hierarchical_rows_shrink_toward_tables_with_one_parent_fewer():
    X, y = bn.datasets.load_credit()
    fine = bn.SPODE(super_parent="purpose").fit(X, y).cpd("housing", counts=True)
    coarse = [
        bn.BeliefNetwork(dag=[(parent, "housing")])
        .fit(X, y)
        .cpd("housing")
        .loc[fine.index.get_level_values(parent)]
        .to_numpy()
        for parent in ("class", "purpose")
    ]
    counts, probabilities = fine["count"].to_numpy(), fine["probability"].to_numpy()
    residuals = counts - probabilities * counts.sum(axis=1, keepdims=True)
    strengths = residuals / (probabilities - 0.2 * coarse[0] - 0.8 * coarse[1])
    assert_allclose(strengths, strengths[0, 0], rtol=1e-6)
    assert strengths[0, 0] > 0


def test_hierarchical_beats_laplace_on_needless_parents():
    network = make_random_network(0, 6, density=0.2)
    X, y = split_target(
        draw_rows(network, 300).astype({v: pd.CategoricalDtype(network.states[v]) for v in network})
    )
    errors = [
        compute_kl_divergence(network, bn.KDB(k=3, parameters=p).fit(X, y))
        for p in ("hierarchical", "bayes")
    ]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("arguments", [{}, {"class_prior": [0.2, 0.3, 0.5]}])
def test_the_marginal_likelihood_is_the_product_of_predictives(arguments):
    network = make_random_network(2, 4)
    X, y = split_target(draw_rows(network, 30).astype("category"))
    classes, empty = ["a", "b", "c"], X[:1].mask(np.ones((1, 3), bool)).astype(X.dtypes)
    model = bn.BeliefNetwork(
        dag=[("v0", "v1"), ("v1", "v2"), ("v3", "v2")], parameters="bayes", alpha=0.7, **arguments
    )
    total = model.partial_fit(empty, y[:1], classes).log_marginal_likelihood_
    for row in range(len(X)):
        total += model.log_likelihood(X[row : row + 1], y[row : row + 1])
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.log_marginal_likelihood_ == pytest.approx(total)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (bn.NaiveBayes(parameters="mle"), "no prior"),
        (bn.NaiveBayes(weights="conditional"), "conditional"),
        (bn.TAN(), "lack a parent"),
        (bn.TAN(em=True), "em=True"),
        (bn.AODE(), "fixed weights"),
    ],
)
def test_an_undefined_marginal_likelihood_raises_with_the_reason(model, reason):
    model.fit(*bn.datasets.load_votes())
    with pytest.raises(bn.NotDefinedError, match=reason):
        _ = model.log_marginal_likelihood_


def test_averaged_arcs_equal_the_average_over_every_subset():
    X, y = split_target(draw_rows(make_random_network(4, 4), 40))
    logs, joints, subsets = [], [], np.array(list(itertools.product([False, True], repeat=3)))
    for subset in subsets:
        member = bn.BeliefNetwork(
            dag=[("v0", name) for name in X.columns[subset]], parameters="bayes"
        ).fit(X, y)
        logs.append(member.log_marginal_likelihood_ + np.log(np.where(subset, 0.3, 0.7)).sum())
        joints.append(np.exp(member.predict_joint_log_proba(X)))
    model = bn.NaiveBayes(arc_prior=0.3, parameters="bayes").fit(X, y)
    assert_allclose(model.arc_posteriors_, softmax(logs) @ subsets)
    assert_allclose(np.exp(model.predict_joint_log_proba(X)), np.average(joints, 0, softmax(logs)))
    assert model.log_marginal_likelihood_ == pytest.approx(np.logaddexp.reduce(logs))


def test_aode_weights_are_the_members_posteriors():
    X, y = split_target(draw_rows(make_random_network(5, 5), 40))
    model = bn.AODE(weights="marginal_likelihood", parameters="bayes").fit(X, y)
    logs = [
        bn.SPODE(super_parent=n, parameters="bayes").fit(X, y).log_marginal_likelihood_ for n in X
    ]
    assert_allclose(model.member_weights_, softmax(logs))
    assert model.log_marginal_likelihood_ == pytest.approx(np.logaddexp.reduce(logs) - np.log(4))


def test_conditional_weights_are_optimal_and_discount_copies():
    X, y = bn.datasets.load_votes()
    X = X.iloc[:, :4].assign(copy=X.iloc[:, 3]).dropna()
    y = y[X.index]
    plain, model = bn.NaiveBayes().fit(X, y), bn.NaiveBayes(weights="conditional").fit(X, y)
    terms = np.array([np.log(plain.cpd(name)[X[name]].T) for name in X])

    def compute_probabilities(exponents):
        return softmax(
            np.log(plain.cpd("class").to_numpy()) + np.tensordot(exponents, terms, 1), axis=1
        )

    def compute_likelihood(exponents):
        return np.log(
            compute_probabilities(exponents)[y.to_numpy()[:, None] == plain.classes_]
        ).sum()

    best = model.feature_weights_.to_numpy()
    assert_allclose(model.predict_proba(X), compute_probabilities(best))
    assert best[3] == pytest.approx(best[4])
    assert best[3] < 0.7
    for step in np.vstack([np.eye(5), -np.eye(5)]) * 0.01:
        assert compute_likelihood((best + step).clip(0, 1)) <= compute_likelihood(best) + 1e-6


def test_one_round_of_em_equals_enumeration():
    network = make_random_network(7, 5, density=0.6)
    rows = mask_values(draw_rows(network, 60), 0.3)
    # With every leaf observed no missing value is barren, so the textbook update applies.
    rows[network.get_leaves()] = draw_rows(network, 60)[network.get_leaves()]
    start = bn.BeliefNetwork(dag=network, parameters="bayes", alpha=1e-3, em=1)
    model = start.fit(*split_target(rows))
    available = {
        name: rows[[*model.network_.get_cpds(name).variables[1:], name]].dropna() for name in rows
    }
    first = model.network_
    for cpd in first.get_cpds():
        counts = np.zeros(cpd.values.shape)
        cells = tuple(
            available[cpd.variable][v].map(cpd.state_names[v].index) for v in cpd.variables
        )
        np.add.at(counts, cells, 1)
        cpd.values = (counts + 1e-3) / (counts + 1e-3).sum(axis=0)
    table, probability = compute_joint_table(first)
    weights = np.zeros(len(table))
    for _, row in rows.iterrows():
        matches = (
            probability
            * (table[list(get_observed(row))] == pd.Series(get_observed(row)))
            .all(axis=1)
            .to_numpy()
        )
        weights += matches / matches.sum()
    # Both are scaled up, since weights that average under 1 are relative.
    expected = bn.BeliefNetwork(dag=network, parameters="bayes", alpha=1)
    expected.fit(*split_target(table), 1000 * weights)
    assert_allclose(model.predict_joint_log_proba(table), expected.predict_joint_log_proba(table))


@pytest.mark.parametrize("parameters", ["mle", "bayes", "hierarchical"])
def test_em_raises_the_likelihood_and_corrects_for_missing_at_random(parameters):
    X, y = bn.datasets.load_votes()
    network = bn.TAN().fit(X.iloc[:, 2:6], y.rename("v0")).network_
    rows, rng = draw_rows(network, 5000), np.random.default_rng(0)
    conditioning, *hidden = X.columns[2:6]
    for name in hidden:
        rows.loc[(rows[conditioning] == "y") & (rng.random(5000) < 0.7), name] = None
    plain, refined = (
        bn.BeliefNetwork(dag=network, parameters=parameters, em=em).fit(*split_target(rows))
        for em in (False, True)
    )
    trace = refined.em_log_likelihoods_
    assert len(trace) > 3
    assert (np.diff(trace) >= 0).all()
    assert trace[-1] == pytest.approx(refined.log_likelihood(*split_target(rows)))
    assert compute_kl_divergence(network, refined) < compute_kl_divergence(network, plain) / 2


def test_em_learns_from_rows_with_no_label():
    network = (
        bn.NaiveBayes()
        .fit(bn.datasets.load_votes()[0].iloc[:, 2:8], bn.datasets.load_votes()[1].rename("v0"))
        .network_
    )
    X, y = split_target(draw_rows(network, 3000))
    few, all_rows = (
        bn.NaiveBayes().fit(X[:25], y[:25]),
        bn.NaiveBayes(em=True).fit(X, y.where(y.index < 25)),
    )
    assert compute_kl_divergence(network, all_rows) < compute_kl_divergence(network, few) / 10


def test_a_prior_network_counts_as_equivalent_sample_size_rows():
    network = make_random_network(1, 4, density=0.7)
    rows, (table, probability) = draw_rows(network, 15), compute_joint_table(network)
    arcs = [("v0", "v1"), ("v2", "v1"), ("v1", "v3")]
    model = bn.BeliefNetwork(
        dag=arcs, parameters="bayes", prior_network=network, equivalent_sample_size=20
    )
    weights = np.append(np.ones(15), 20 * probability)
    expected = bn.BeliefNetwork(dag=arcs, parameters="mle").fit(
        *split_target(pd.concat([rows, table])), weights
    )
    assert_allclose(
        model.fit(*split_target(rows)).predict_proba(table), expected.predict_proba(table)
    )
    with pytest.raises(ValueError, match=r"'v1'.*'new'"):
        model.fit(*split_target(rows.assign(v1="new")))


def test_cell_intervals_are_beta_quantiles():
    X, y = bn.datasets.load_votes()
    table = bn.NaiveBayes(parameters="bayes").fit(X, y).cpd("crime", counts=True, level=0.9)
    counts = pd.crosstab(y, X["crime"]).to_numpy()
    assert_allclose(table["count"], counts)
    assert_allclose(
        (table["low"], table["high"]), stats.beta(counts + 1, counts[:, ::-1] + 1).interval(0.9)
    )


def test_intervals_have_nominal_coverage():
    covered = []
    for seed in range(200):
        network = make_random_network(
            seed, 3, density=0.7
        )  # its tables are drawn from a flat prior
        rows = draw_rows(network, 25, seed).astype(
            {v: pd.CategoricalDtype(network.states[v]) for v in network}
        )
        X, y = split_target(rows)
        model = bn.BeliefNetwork(dag=network, parameters="bayes").partial_fit(
            X, y, network.states["v0"]
        )
        low, high = model.predict_proba_interval([["a", "b"]], 0.9, n_draws=120, random_state=seed)
        truth = bn.BeliefNetwork.from_pgmpy(network, "v0").predict_proba([["a", "b"]])
        covered.append(low[0, 0] <= truth[0, 0] <= high[0, 0])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("model", [bn.TAN(), bn.AODE(), bn.NaiveBayes(arc_prior=0.5)], ids=repr)
def test_intervals_are_seeded_and_do_not_depend_on_other_rows(model):
    X, y = bn.datasets.load_votes()
    low, high = model.fit(X, y).predict_proba_interval(X[:30], n_draws=100)
    assert_allclose(model.predict_proba_interval(X[7:8], n_draws=100), (low[7:8], high[7:8]))
    probabilities = model.predict_proba(X[:30])
    assert ((low <= probabilities) & (probabilities <= high)).mean() > 0.9


@pytest.mark.parametrize("labels", ["pq", "qr"])
def test_a_class_that_only_the_expert_knows_is_kept(labels):
    states = {"y": list("pqr"), "x": list("ab")}
    expert = DiscreteBayesianNetwork([("y", "x")])
    expert.add_cpds(
        TabularCPD("y", 3, [[0.5], [0.3], [0.2]], state_names={"y": states["y"]}),
        TabularCPD("x", 2, [[0.9, 0.5, 0.1], [0.1, 0.5, 0.9]], ["y"], [3], states),
    )
    model = bn.NaiveBayes(parameters="bayes", prior_network=expert)
    model.fit(pd.DataFrame({"x": list("ab")}), pd.Series(list(labels), name="y"))
    expected = {"pq": [5, 25, 18], "qr": [5, 15, 28]}[labels]
    assert_allclose(model.predict_proba(pd.DataFrame({"x": ["b"]}))[0] * 48, expected)


@pytest.mark.parametrize("parameters", ["mle", "bayes", "hierarchical"])
def test_em_finds_a_variable_that_is_never_observed(parameters):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1500)
    hidden = y ^ (rng.random(len(y)) < 0.05)
    X = pd.DataFrame({name: hidden ^ (rng.random(len(y)) < 0.1) for name in "abcd"})
    X["h"] = pd.Categorical([None] * len(y), ["off", "on"])
    arcs = [("class", "h"), *(("h", name) for name in "abcd")]
    first, second = (
        bn.BeliefNetwork(dag=arcs, em=True, parameters=parameters).fit(X, y) for _ in "12"
    )
    assert first.score(X, y) > 0.91
    assert_allclose(first.predict_proba(X), second.predict_proba(X), rtol=0)
