import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import bnclassify as bn
from bnclassify.utils import limits
from tests.support import get_feature_arcs, get_observed, mask_values

CONTINUOUS = ["v", "w", "x", "z"]
ARCS = [
    *[("y", "a"), ("a", "b"), ("c", "y")],
    *[("y", "v"), ("a", "v"), ("v", "w"), ("b", "w")],
    *[("v", "x"), ("w", "x"), ("c", "x"), ("x", "z"), ("y", "z")],
]
MODELS = [
    bn.NaiveBayes(bins=None),
    bn.TAN(bins=None),
    bn.KDB(bins=None),
    bn.BeliefNetwork(bins=None),
    bn.BeliefNetwork(bins=None, dag=ARCS, parameters="mle"),
]
EACH_MODEL = pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:30])


def make_mixed_data(n=2000, seed=0):
    """Return rows from a network with the arcs `ARCS`."""
    rng = np.random.default_rng(seed)
    c = rng.integers(0, 2, n)
    y = (rng.random(n) < 0.3 + 0.4 * c).astype(int)
    a = (y + (rng.random(n) < 0.3) * rng.integers(0, 3, n)) % 3
    b = (rng.random(n) < 0.2 + 0.3 * a).astype(int)
    noise = rng.normal(size=(4, n))
    v = y + a + noise[0] * (1 + a / 2)
    w = 30 + (2 * b - 1) * v + noise[1]
    x = v - w * 0.5 + 2 * c + noise[2] * (1 + c)
    z = 100 * (x * (1 + y / 5) + 3 * noise[3])
    categorical = {
        name: np.array([*"pqr"])[codes] for name, codes in zip("abc", (a, b, c), strict=True)
    }
    X = pd.DataFrame({"z": z, "v": v, **categorical, "w": w, "x": x})[[*"zavbwcx"]]
    return X, pd.Series(y, name="y")


def iter_components(model, do=()):
    """Yield each joint state with its probability and its mean and covariance, from `cpd`."""
    tables = {name: model.cpd(name) for name in [*model.states_, *CONTINUOUS]}

    def get_cpd_row(name, assignment):
        key = tuple(assignment[parent] for parent in tables[name].index.names if parent)
        return tables[name].loc[key if len(key) > 1 else key[0] if key else "prior"]

    for states in itertools.product(*model.states_.values()):
        assignment = dict(zip(model.states_, states, strict=True))
        cpds = pd.DataFrame([get_cpd_row(name, assignment) for name in CONTINUOUS], CONTINUOUS)
        cpds = cpds.reindex(columns=["intercept", "sd", *(f"slope on {n}" for n in CONTINUOUS)])
        cpds.loc[[name for name in do if name in CONTINUOUS]] = [0, 1, 0, 0, 0, 0]
        total_effects = np.linalg.inv(np.eye(4) - cpds.iloc[:, 2:].fillna(0).to_numpy())
        root = total_effects * cpds["sd"].to_numpy()
        probability = np.prod(
            [
                get_cpd_row(name, assignment)[assignment[name]]
                for name in assignment
                if name not in do
            ]
        )
        yield assignment, probability, total_effects @ cpds["intercept"].to_numpy(), root @ root.T


def condition_components(components, evidence):
    """Return each joint state's joint density with `evidence`, and the conditional moments."""
    is_observed, records = np.isin(CONTINUOUS, [*evidence]), []
    values = np.array([evidence[name] for name in CONTINUOUS if name in evidence])
    for assignment, probability, mean, covariance in components:
        probability *= all(evidence.get(name, state) == state for name, state in assignment.items())
        observed_covariance = covariance[np.ix_(is_observed, is_observed)]
        if is_observed.any():
            probability *= stats.multivariate_normal(mean[is_observed], observed_covariance).pdf(
                values
            )
        gain = covariance[:, is_observed] @ np.linalg.inv(observed_covariance)
        conditional_mean, conditional_covariance = (
            mean + gain @ (values - mean[is_observed]),
            covariance - gain @ covariance[is_observed],
        )
        max_density = probability / np.sqrt(
            np.linalg.det(2 * np.pi * conditional_covariance[np.ix_(~is_observed, ~is_observed)])
        )
        moments = dict(zip(CONTINUOUS, conditional_mean, strict=True))
        moments |= {f"var {n}": conditional_covariance[i, i] for i, n in enumerate(CONTINUOUS)}
        records.append(assignment | moments | {"p": probability, "max_density": max_density})
    return pd.DataFrame(records)


def compute_mean_and_sd(joint_table, name):
    mean = np.average(joint_table[name], weights=joint_table["p"])
    squares = joint_table[f"var {name}"].clip(0) + (joint_table[name] - mean) ** 2
    return mean, np.sqrt(np.average(squares, weights=joint_table["p"]))


@EACH_MODEL
def test_queries_match_enumeration_of_all_states(model):
    X, y = make_mixed_data()
    model = clone(model).fit(X, y)
    rows = pd.concat(
        [mask_values(X[:12], 0.25), mask_values(X[12:24], 0.6), X[24:25], mask_values(X[25:26], 1)]
    )
    components, joints = list(iter_components(model)), np.exp(model.predict_joint_log_proba(rows))
    marginals, imputed = model.marginals(rows), model.impute(rows)
    for joint, (index, row) in zip(joints, rows.iterrows(), strict=True):
        joint_table = condition_components(components, get_observed(row))
        assert_allclose(joint, joint_table.groupby("y")["p"].sum(), rtol=1e-8)
        for name in model.states_:
            expected = joint_table.groupby(name)["p"].sum() / joint_table["p"].sum()
            assert_allclose(marginals.loc[index, name], expected, atol=1e-9)
            assert_allclose(model.query(name, get_observed(row)), expected, atol=1e-9)
        for name in CONTINUOUS:
            assert_allclose(
                marginals.loc[index, name], compute_mean_and_sd(joint_table, name), 1e-7, 1e-4
            )
            assert imputed.loc[index, name] == pytest.approx(
                compute_mean_and_sd(joint_table, name)[0]
            )
        best = model.most_probable(get_observed(row))
        assert best.to_dict() == pytest.approx(
            joint_table.loc[joint_table["max_density"].idxmax(), best.index].to_dict()
        )


def test_interventions_and_soft_evidence():
    model = clone(MODELS[-1]).fit(*make_mixed_data())
    do, evidence = {"w": 33.0, "a": "q"}, {"z": -1200.0}
    joint_table = condition_components(iter_components(model, do), do | evidence)
    assert_allclose(model.query("v", evidence, do=do), compute_mean_and_sd(joint_table, "v"))
    joint_table = condition_components(iter_components(model), evidence)
    joint_table["p"] *= joint_table["b"].map({"p": 1, "q": 5})
    soft = {"b": {"p": 1, "q": 5}}
    assert_allclose(
        model.query("w", evidence, likelihoods=soft), compute_mean_and_sd(joint_table, "w")
    )
    expected = joint_table.groupby(["a", "c"])["p"].sum() / joint_table["p"].sum()
    assert_allclose(model.query(["a", "c"], evidence, likelihoods=soft), expected)


def test_batch_matches_single_rows():
    X, y = make_mixed_data(6000)
    model, X_missing = clone(MODELS[-1]).fit(X, y), mask_values(X, 0.4)
    log_joints, marginals = model.predict_joint_log_proba(X_missing), model.marginals(X_missing)
    for row in range(0, 6000, 333):
        assert_allclose(
            log_joints[[row]], model.predict_joint_log_proba(X_missing.iloc[[row]]), atol=1e-10
        )
        assert_allclose(marginals.iloc[[row]], model.marginals(X_missing.iloc[[row]]), atol=1e-9)


def test_the_mle_is_weighted_least_squares_on_complete_families():
    X, y = make_mixed_data(20_000)
    X, weights = mask_values(X, 0.1), 1 + np.random.default_rng(0).random(len(X))
    cpd = clone(MODELS[-1]).fit(X, y, weights).cpd("x", counts=True)
    for state, rows in X.dropna(subset=[*"vwx"]).groupby("c"):
        root, design = np.sqrt(weights[rows.index]), rows[["v", "w"]].assign(one=1)
        solution, squares = np.linalg.lstsq(design.mul(root, axis=0), rows["x"] * root)[:2]
        names = ["slope on v", "slope on w", "intercept", "sd", "count"]
        expected = [*solution, np.sqrt(squares[0] / (root @ root)), root @ root]
        assert_allclose(cpd.loc[state, names], expected, rtol=1e-9)


def test_naive_bayes_equals_scikit_learn():
    X, y = make_mixed_data()
    X = X[CONTINUOUS].to_numpy()
    assert_allclose(
        bn.NaiveBayes(bins=None, parameters="mle").fit(X, y).predict_joint_log_proba(X),
        GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(X),
    )


@pytest.mark.parametrize("search", ["order", "tabu"])
def test_the_search_finds_the_true_arcs(search):
    model = bn.BeliefNetwork(bins=None, search=search).fit(*make_mixed_data(20_000))
    assert set(map(frozenset, model.dag_.edges())) == set(map(frozenset, ARCS))


def test_the_tree_has_the_maximum_likelihood():
    X, y = make_mixed_data(500)
    X, options = X[[*"abvw"]], {"bins": None, "parameters": "mle"}
    scores = []
    for parents in itertools.product([None, "b"], [None, "a"], [*"abw"], [*"abv"]):
        arcs = [(parent, child) for parent, child in zip(parents, X, strict=True) if parent]
        if not any((child, parent) in arcs for parent, child in arcs):
            candidate = bn.BeliefNetwork(dag=arcs, augmented=True, **options).fit(X, y)
            scores.append(candidate.log_likelihood(X, y))
    assert bn.TAN(**options).fit(X, y).log_likelihood(X, y) == pytest.approx(max(scores))


@EACH_MODEL
def test_samples_follow_the_model(model):
    model = clone(model).fit(*make_mixed_data())
    samples, components = model.sample(40_000, random_state=0), list(iter_components(model))
    joint_table = condition_components(components, {"y": 1, "b": "q"})
    for name in CONTINUOUS:
        values, (mean, sd) = (
            samples.query("y == 1 and b == 'q'")[name],
            compute_mean_and_sd(joint_table, name),
        )
        assert_allclose([values.mean(), values.std()], [mean, sd], atol=0.04 * sd)


@EACH_MODEL
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e15, 1), (0, 1e-300), (0, 1e300)])
def test_batches_dask_and_saving_in_any_unit(model, origin, unit, tmp_path):
    X, y = make_mixed_data(900)
    X[CONTINUOUS] = (10 * X[CONTINUOUS]).round()
    X = mask_values(X, 0.05).sort_values(["a", "w"], ascending=False)  # later batches add states
    y, reference = y[X.index], clone(model).fit(X, y[X.index])
    X_transformed, expected = (
        X.assign(**(origin + unit * X[CONTINUOUS])),
        reference.predict_proba(X),
    )
    fixed = bn.BeliefNetwork(bins=None, dag=reference.dag_, parameters=model.parameters)
    streamed = clone(model) if isinstance(model, bn.NaiveBayes | bn.TAN) else fixed
    for rows in np.split(np.arange(900), [300, 301, 600]):
        streamed.partial_fit(X_transformed.iloc[rows], y.iloc[rows]).save(tmp_path / "model.bnc")
        streamed = bn.load(tmp_path / "model.bnc")
    # With a given graph, the first batch orders each variable's parents for smoothing.
    assert_allclose(
        streamed.predict_proba(X_transformed),
        expected,
        atol=0.05 if streamed.get_params().get("dag") else 1e-8,
    )
    dd = pytest.importorskip("dask.dataframe")
    partitions = dd.from_pandas(X_transformed.assign(y=y).reset_index(drop=True), npartitions=3)
    assert_allclose(
        clone(model).fit(partitions[[*X]], partitions["y"]).predict_proba(X_transformed),
        expected,
        atol=1e-8,
    )


@EACH_MODEL
@pytest.mark.parametrize("parameters", ["hierarchical", "mle"])
def test_constants_copies_and_empty_columns(model, parameters):
    X, y = make_mixed_data(300)
    model = clone(model).set_params(parameters=parameters)
    if model.get_params().get("dag"):
        model.set_params(dag=[*ARCS, ("same", "z"), ("a", "same"), ("v", "copy"), ("copy", "w")])
    X_extended = X.assign(same=0.1, none=np.nan)
    expected = (
        clone(model)
        .set_params(**{"dag": ARCS} if hasattr(model, "dag") and model.dag else {})
        .fit(X, y)
    )
    if not getattr(model, "dag", None):
        actual = clone(model).fit(X_extended, y).predict_proba(X_extended.assign(same=7))
        assert_allclose(actual, expected.predict_proba(X), atol=1e-9)
    X_extended = X_extended.assign(copy=2 * X["v"])
    model.fit(X_extended, y)
    assert np.isfinite(model.score_samples(mask_values(X_extended, 0.3))).all()
    assert_allclose(model.query("same"), [0.1, 0], atol=1e-15)


def test_default_smoothing_bounds_parameters_of_rare_states():
    X, y = make_mixed_data()
    X.loc[X.index[y == 0][:2], "b"], X.loc[X.index[y == 0][2], "b"] = "two", "one"
    model = bn.BeliefNetwork(bins=None, augmented=True, dag=[("b", "w"), ("v", "w")]).fit(X, y)
    cpd = model.cpd("w")
    assert cpd["sd"].between(0.7, 3).all()
    assert cpd["slope on v"].abs().max() < 1.5
    assert cpd["intercept"].between(25, 35).all()


def test_rare_states_add_no_spurious_arcs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=400), "a": rng.choice([*"pqrs"], 400, p=[0.99, 0.004, 0.003, 0.003])}
    )
    assert not get_feature_arcs(bn.BeliefNetwork(bins=None).fit(X, np.arange(400) % 2))


@EACH_MODEL
def test_a_distant_class_does_not_change_other_posteriors(model):
    X, y = make_mixed_data()
    y = y.mask(X.index < 100, 2)
    near, far = (clone(model).fit(X.assign(z=X["z"] + step * (y == 2)), y) for step in (1e6, 1e12))
    assert_allclose(near.predict_proba(X[100:]), far.predict_proba(X[100:]), atol=0.01)


def test_a_single_column_can_be_unbinned():
    X, y = make_mixed_data()
    model = bn.TAN(bins={"w": None, "v": 3}).fit(X, y)
    assert set(model.bin_edges_) == {"v", "x", "z"}
    assert [*model.cpd("w")] == ["intercept", "sd"]
    assert not model.dag_.get_children("w")


def test_unsupported_uses_of_unbinned_columns_raise(monkeypatch):
    X, y = make_mixed_data(300)
    for model, message in [
        (
            bn.BeliefNetwork(bins=None, dag=[("v", "y")]),
            "parent of a discrete variable: 'v' -> 'y'",
        ),
        (bn.BeliefNetwork(bins=None, criterion="k2"), "scores tables alone"),
        (bn.AODE(bins=None), "AODE needs bins"),
        (bn.FullBayes(bins={"v": None}), "FullBayes needs bins"),
        (bn.TAN(bins=None, em=True), "cannot go with em"),
        (bn.KDB(bins=None, k="auto"), "cannot go with"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y)
    with pytest.raises(ValueError, match="'x' has the value inf"):
        bn.TAN(bins=None).fit(X.assign(x=np.inf), y)
    model = clone(MODELS[-1]).fit(X, y)
    assert not any(
        hasattr(model, name)
        for name in ("network_", "export", "sensitivity", "to_sql", "scorecard")
    )
    monkeypatch.setattr(limits, "MIXED_STATES", 16)
    with pytest.raises(bn.LimitError, match="more than 16 joint states"):
        model.predict(mask_values(X[:1], 1).assign(z=0))


def test_value_of_information_matches_feature_importances():
    X, y = make_mixed_data(5000)
    model = bn.NaiveBayes(bins=None).fit(X, y)
    values = model.value_of_information({})[[*X]]
    assert_allclose(values / values.sum(), model.feature_importances_, atol=2e-3)


def test_a_binary_column_constant_in_one_state_gets_no_arc():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice([*"pq"], 300, p=[0.95, 0.05]), "x": rng.random(300) < 0.1})
    X["x"] = (X["x"] & (X["a"] == "p")).astype(float)
    assert not get_feature_arcs(bn.BeliefNetwork(bins=None).fit(X, np.arange(300) % 2))


def test_contributions_plots_and_report(tmp_path):
    X, y = make_mixed_data(500)
    model, rows = bn.KDB(bins=None).fit(X, y), mask_values(X[:5], 0.2)
    odds = np.diff(model.predict_log_proba(rows))[:, 0] - np.diff(np.log(model.query("y")))
    assert_allclose(model.contributions(rows, label=1).sum(axis=1), odds, atol=1e-9)
    assert " ± " in model.plot(evidence={"v": 1}).to_dot()
    model.plot_effects().save(tmp_path / "effects.svg")
    model.report(tmp_path / "report.html", X, y)
    assert "slope on" in (tmp_path / "report.html").read_text("utf-8")
