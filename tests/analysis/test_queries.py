import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD
from scipy import stats

import bnclassify as bn
from bnclassify.analysis import queries
from bnclassify.utils import limits
from tests import support
from tests.support import (
    compute_joint_table,
    draw_rows,
    get_observed,
    make_random_network,
    mask_values,
)

X, Y = support.make_mixed_table()
MODELS = [
    bn.TAN(),
    bn.TAN(parameters="conditional"),
    bn.AODE(),
    bn.AODE(order=2),
    *support.GAUSSIANS,
]


def fit_copy(model):
    return type(model)(**model.get_params()).fit(X, Y)


def build_given_network(seed, n_nodes=6):
    network = make_random_network(seed, n_nodes)
    return network, bn.BeliefNetwork.from_pgmpy(network, "v0")


def enumerate_posterior(network, evidence):
    table, probability = compute_joint_table(network)
    for name, value in evidence.items():
        probability = probability * (table[name] == value).to_numpy()
    return table.assign(p=probability / probability.sum())


def fit_model_with_zero_probability():
    table = pd.DataFrame({"x": list("aab"), "z": list("uvv")})
    return bn.NaiveBayes(parameters="mle").fit(table, list("ppq"))


def fit_densely_coupled_roots(n=30):
    """Observing one child of each pair of roots ties all the roots together."""
    roots = [f"r{number}" for number in range(n)]
    pairs = [(a, b) for a in roots for b in roots if a < b]
    names = roots + [a + b for a, b in pairs]
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (40, len(names))), columns=names)
    model = bn.BeliefNetwork(dag=[(root, a + b) for a, b in pairs for root in (a, b)])
    return model.fit(table, table["r0"].to_numpy() ^ 1), table, roots


@pytest.mark.parametrize("seed", range(8))
def test_marginals_equal_enumeration(seed):
    network, model = build_given_network(seed)
    rows = mask_values(draw_rows(network, 70, seed), 0.6, seed).set_axis(range(100, 170))
    actual = model.marginals(rows)
    assert actual.index.equals(rows.index)
    for index, row in rows[::9].iterrows():
        table = enumerate_posterior(network, get_observed(row))
        for name in network:
            expected = table.groupby(name)["p"].sum()
            assert_allclose(actual.loc[index, name][expected.index], expected, atol=1e-12)
        assert_allclose(model.marginals(get_observed(row)), actual.loc[[index]], atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_marginals_agree_with_predictions_and_queries(model):
    model = fit_copy(model)
    actual = model.marginals(X)
    assert_allclose(actual["kind"], model.predict_proba(X), atol=1e-12)
    for row in (X.index[X["shape"].isna()][0], X.index[X["width"].isna()][0]):
        for name in X:
            assert_allclose(actual.loc[row, name], model.query(name, X.loc[row]), atol=1e-9)
    assert_allclose(model.marginals(X.assign(kind=Y))["kind"], pd.get_dummies(Y), atol=0)
    assert model.marginals(X[:0]).columns.equals(actual.columns)


@pytest.mark.parametrize("model", support.GAUSSIANS, ids=repr)
@pytest.mark.parametrize("parameters", ["mle", "bayes"])
@pytest.mark.parametrize(("name", "other"), [("width", {"height": 80}), ("height", {"width": 4})])
def test_a_number_has_the_moments_of_the_integrated_density(model, parameters, name, other):
    model = bn.GaussianBayes(covariance=model.covariance, parameters=parameters).fit(X, Y)
    evidence = {"colour": "red", **other}
    grid = X[name].mean() + X[name].std() * np.linspace(-15, 15, 4001)
    rows = pd.DataFrame({**dict.fromkeys(X), **evidence, name: grid})
    joint = np.exp(model.predict_joint_log_proba(rows))
    joint /= joint.sum()
    mean = grid @ joint.sum(axis=1)
    sd = np.sqrt((grid - mean) ** 2 @ joint.sum(axis=1))
    information = sum(stats.entropy(joint.sum(axis)) for axis in (0, 1)) - stats.entropy(joint.flat)
    exact = (model.covariance, parameters) != ("tree", "bayes")
    assert_allclose(model.query(name, evidence), [mean, sd], rtol=1e-7 if exact else 1e-5)
    actual = model.value_of_information(evidence)[name]
    assert actual == pytest.approx(information, abs=1e-4 if exact else 1e-3)
    best = model.most_probable({**evidence, "shape": "box", "flag": True})
    point, label = np.unravel_index(
        model.predict_joint_log_proba(rows.assign(shape="box", flag=True)).argmax(), joint.shape
    )
    assert best["kind"] == model.classes_[label]
    assert best[name] == pytest.approx(grid[point], abs=0.02 * sd)


@pytest.mark.parametrize("noise", [1.0, 0.02])
def test_a_run_of_missing_numbers_in_a_small_tree(noise):
    rng = np.random.default_rng(0)
    table = pd.DataFrame((rng.normal(size=(14, 4)) * [1, 1, noise, 1]).cumsum(axis=1)).add_prefix(
        "x"
    )
    model = bn.GaussianBayes(covariance="tree", parameters="bayes").fit(table, [0, 1] * 7)
    for evidence in ({"x0": 1.0, "x3": -4.0}, {"x3": 3.0}, {"x0": -2.0}):
        for name in ("x1", "x2"):
            grid = np.linspace(-40, 40, 801)
            rows = pd.DataFrame({**dict.fromkeys(table), **evidence, name: grid})
            weights = np.exp(model.score_samples(rows))
            mean = np.average(grid, weights=weights)
            sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
            assert_allclose(model.query(name, evidence), [mean, sd], atol=2e-3 * sd)


@pytest.mark.parametrize("seed", range(5))
def test_joint_queries_with_soft_evidence_equal_pgmpy(seed):
    network, model = build_given_network(seed)
    states = model.states_["v2"]
    weights = np.linspace(0.9, 0.2, len(states))
    soft = TabularCPD("v2", len(states), weights[:, None], state_names={"v2": states})
    expected = support.VariableElimination(network).query(
        ["v4", "v0", "v2"], {"v1": "b"}, virtual_evidence=[soft], show_progress=False
    )
    likelihoods = {"v2": dict(zip(states[::-1], 50 * weights[::-1], strict=True))}
    actual = model.query(["v4", "v0", "v2"], {"v1": "b"}, likelihoods=likelihoods)
    assert actual.index.names == ["v4", "v0", "v2"]
    for (v4, v0, v2), probability in actual.items():
        assert probability == pytest.approx(expected.get_value(v4=v4, v0=v0, v2=v2))
    assert model.query(["v1", "v0"], {"v1": "b"})["a"].sum() == 0


@pytest.mark.parametrize("seed", range(5))
def test_do_cuts_the_arcs_into_a_variable(seed):
    network, model = build_given_network(seed)
    name = max(["v0", "v1", "v2", "v3"], key=network.in_degree)
    table, cpd = enumerate_posterior(network, {name: "b", "v5": "a"}), network.get_cpds(name)
    cpd_values = cpd.values[tuple(table[v].map(cpd.state_names[v].index) for v in cpd.variables)]
    for other in network:
        expected = (table["p"] / cpd_values).groupby(table[other]).sum()
        actual = model.query(other, {"v5": "a"}, do={name: "b"})
        assert_allclose(actual, expected / expected.sum(), atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_soft_evidence_and_do_in_every_model(model):
    model, evidence = fit_copy(model), {"height": 60}
    weights = pd.Series({"blue": 0.1, "green": 0.0, "red": 0.7})
    expected = model.query(["shape", "colour"], evidence).unstack()[weights.index] @ weights
    actual = model.query("shape", evidence, likelihoods={"colour": weights})
    assert_allclose(actual[expected.index], expected / expected.sum())
    # The class is a root, so setting it is observing it, and setting a feature says nothing of it.
    assert_allclose(model.query("shape", do={"kind": "bee"}), model.query("shape", {"kind": "bee"}))
    assert_allclose(model.query("kind", do={"shape": "box"}), model.query("kind"))
    both = {"width": 1.0, "height": 70}
    assert_allclose(model.query("kind", do=both), model.query("kind"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.query("class", {"x": "b", "z": "u"}), "impossible.*'x': 'b'"),
        (lambda m: m.query("x", {"x": "b", "class": "p"}), "impossible"),
        (lambda m: m.query("z", {"x": "b"}, likelihoods={"class": {"p": 1, "q": 0}}), "impossible"),
        (lambda m: m.most_probable({"x": "b", "z": "u"}), "impossible"),
        (lambda m: m.sensitivity({"x": "b", "z": "u"}), "impossible"),
        (lambda m: m.query("z", likelihoods={"x": {"a": 1}}), "each of its states"),
        (lambda m: m.query("z", likelihoods={"x": [1, 2]}), "each of its states"),
        (lambda m: m.query("z", likelihoods={"x": {"a": 1, "c": 1}}), "no state 'c'"),
        (lambda m: m.query("z", likelihoods={"x": {"a": 1, "b": -1}}), "not negative"),
        (lambda m: m.query("z", {"x": "a"}, do={"x": "b"}), "not both"),
        (lambda m: m.query("z", do={"x": None}), "no value"),
        (lambda m: m.query(["z", "z"]), "each once"),
        (lambda m: m.query([]), "one or more"),
        (lambda m: m.sensitivity({"class": "p"}), "Leave the class"),
    ],
)
def test_invalid_queries_raise_a_specific_error(call, message):
    with pytest.raises(ValueError, match=message):
        call(fit_model_with_zero_probability())


def test_an_impossible_row_of_a_table_gets_the_priors():
    model = fit_model_with_zero_probability()
    with pytest.warns(bn.ImpossibleRowWarning, match="positions 1 "):
        actual = model.marginals(pd.DataFrame({"x": ["a", "b"], "z": ["u", "u"]}))
    assert_allclose(actual["class"], [[1, 0], [2 / 3, 1 / 3]])


@pytest.mark.parametrize("seed", range(8))
def test_most_probable_equals_enumeration(seed):
    network, model = build_given_network(seed, 7)
    for evidence in ({}, {"v3": "b"}, {"v0": "a", "v6": "b"}):
        table = enumerate_posterior(network, evidence)
        expected = table.loc[table["p"].idxmax()].drop(["p", *evidence])
        assert model.most_probable(evidence).to_dict() == expected.to_dict()


@pytest.mark.parametrize("seed", range(6))
def test_most_probable_of_a_mixture_is_exact(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(list("abc"), (40, 6))).add_prefix("x")
    model = bn.AODE(parameters="bayes").fit(table, rng.choice(list("pq"), 40))
    joint = model.query([*table, "class"])
    assert joint[tuple(model.most_probable({}))] == pytest.approx(joint.max())


def test_value_of_information_with_costs_is_the_expected_saving():
    model, costs = fit_copy(bn.TAN()), np.array([[0, 5, 9], [3, 0, 4], [2, 2, 2.0]])
    after = sum(
        probability * (costs @ model.query("kind", {"colour": state})).min()
        for state, probability in model.query("colour").items()
    )
    actual = model.value_of_information(
        {}, costs=pd.DataFrame(costs, columns=model.classes_).iloc[:, ::-1]
    )
    assert actual.min() >= 0
    assert actual["colour"] == pytest.approx((costs @ model.query("kind")).min() - after)


def test_rows_past_the_memory_limit_are_named_before_any_work(monkeypatch):
    model, table, roots = fit_densely_coupled_roots()
    table = table.astype(float)
    table.loc[[3, 37], roots] = table.loc[5, roots[:10]] = np.nan
    with monkeypatch.context() as patch:
        patch.setattr("bnclassify.inference.engine.add_observed_entries", None)
        for call in (model.predict_proba, model.marginals, model.impute):
            with pytest.raises(bn.LimitError, match="positions 3, 37 need") as caught:
                call(table)
    with pytest.raises(bn.LimitError, match=r"30 unobserved.*sparser model"):
        model.predict(table[3:4])
    assert model.predict_proba(table.drop(caught.value.rows)).shape == (38, 2)


def test_queries_run_per_variable_where_one_pass_is_too_large():
    model = fit_densely_coupled_roots()[0]
    assert len(model.value_of_information({})) == model.n_features_in_
    assert "%" in model.plot(evidence={}, max_features=5).to_svg()


@pytest.mark.parametrize("model", [bn.TAN(), bn.AODE()], ids=repr)
def test_one_pass_equals_a_query_per_variable(model):
    model = fit_copy(model)._model
    row = model.schema.encode_row({"colour": "red"}, "error")
    for compute in (
        lambda strategy: queries.compute_value_of_information(model, row, None, strategy),
        lambda strategy: np.concatenate(queries.compute_posteriors(model, row, range(6), strategy)),
    ):
        assert_allclose(compute("auto"), compute("per_variable"), atol=1e-12)


def test_limits_of_joint_queries_and_searches(monkeypatch):
    model = fit_copy(bn.AODE())
    monkeypatch.setattr(limits, "JOINT_STATES", 10)
    monkeypatch.setattr(limits, "SEARCHED_TABLES", 1)
    with pytest.raises(bn.LimitError, match="12 joint states"):
        model.query(["shape", "colour"])
    with pytest.raises(bn.LimitError, match="members_"):
        model.most_probable({})


def test_a_discriminative_model_offers_no_joint_queries():
    model = bn.AutoBayes().fit(X, Y)
    for name in ("marginals", "impute", "most_probable", "sensitivity", "elimination"):
        assert not hasattr(model, name)
    with pytest.raises(bn.NotDefinedError):
        model.query("kind", do={"shape": "box"})


def test_elimination_prints_its_steps():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (50, 4)), columns=list("abcd"))
    arcs = [("class", "a"), ("a", "b"), ("b", "c"), ("c", "d")]
    model = bn.BeliefNetwork(dag=arcs).fit(table, table["a"].map({0: "p", 1: "q"}).to_numpy())
    assert repr(model.elimination("class", {"c": 1})).splitlines() == [
        "1. f1(a) = sum over b of P(b | a) P(c* | b)   [4 entries]",
        "2. f2(class) = sum over a of P(a | class) f1(a)   [4 entries]",
        "P(class | evidence) ~ P(class) f2(class)",
        "",
        "The products have 8 entries, and the largest 4.",
        "A star marks an observed variable.",
        "Left out, since nothing below them is observed: d.",
    ]
    assert model.elimination("class").table.empty
    assert "first of 5 members" in repr(fit_copy(bn.AODE()).elimination("shape"))


def test_a_date_has_a_date_for_its_mean():
    start, days = pd.Timestamp("2020-01-01"), pd.to_timedelta(X["height"], "D")
    plain, model = fit_copy(bn.GaussianBayes()), bn.GaussianBayes()
    table = X.assign(height=start + days)
    expected = pd.to_timedelta(plain.query("height"), "D")
    actual = model.fit(table, Y).query("height")
    assert abs(actual["mean"] - start - expected["mean"]) < pd.Timedelta("1min")
    assert abs(actual["sd"] - expected["sd"]) < pd.Timedelta("1min")
    assert [dtype.kind for dtype in model.marginals(table)["height"].dtypes] == ["M", "m"]
