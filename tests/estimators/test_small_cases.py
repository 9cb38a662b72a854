"""Inputs that trip Bayesian network libraries, each with its right answer."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn
from tests import support

T = pd.DataFrame({"colour": ["red"] * 3 + ["blue"] * 2, "size": list("SSLLS")})
Y = list("aaabb")


def naive(**more):
    return bn.NaiveBayes(parameters="bayes", alpha=1, **more)


def first(model, **cells):
    return model.predict_proba(pd.DataFrame([cells]))[0, 0]


def test_the_plain_case():
    assert first(naive().fit(T, Y), colour="red", size="S") == pytest.approx(128 / 153)


def test_an_unseen_category_is_summed_out():
    with pytest.warns(bn.UnknownCategoryWarning, match="'colour'.*'green'") as caught:
        assert first(naive().fit(T, Y), colour="green", size="S") == pytest.approx(8 / 13)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(ValueError, match=r"'colour'.*'green'"):
        first(naive(handle_unknown="error").fit(T, Y), colour="green", size="S")


def test_a_label_is_not_a_position():
    model = naive(categorical_features="all").fit(
        pd.DataFrame({"x": [10, 10, 20, 20]}), list("aabb")
    )
    with pytest.warns(bn.UnknownCategoryWarning):
        assert first(model, x=1) == pytest.approx(1 / 2)


def test_gaps_when_predicting():
    rows = pd.DataFrame({"colour": [np.nan, "red", pd.NA], "size": ["S", None, np.nan]})
    assert_allclose(naive().fit(T, Y).predict_proba(rows)[:, 0], [8 / 13, 64 / 79, 4 / 7])


def test_gaps_when_fitting():
    model = naive().fit(pd.concat([T, pd.DataFrame({"size": ["L"]})]), [*Y, "b"])
    assert model.cpd("colour").loc["b", "red"] == pytest.approx(1 / 4)
    assert model.cpd("size").loc["b", "L"] == pytest.approx(3 / 5)


def test_integers_turned_into_floats():
    model = naive(categorical_features="all").fit(
        pd.DataFrame({"x": [0, 1, np.nan, 1]}), list("abab")
    )
    assert first(model, x=1) == first(model, x=1.0) == pytest.approx(4 / 13)


def test_impossible_under_every_class():
    model = bn.NaiveBayes(parameters="mle").fit([["u", "p"], ["v", "q"]], ["a", "b"])
    with pytest.warns(bn.ImpossibleRowWarning) as caught:
        assert_allclose(model.predict_proba([["u", "q"], ["u", "p"]]), [[0.5, 0.5], [1, 0]])
    assert len(caught) == 1


def test_no_underflow():
    model = naive().fit([[0] * 2000, [1] * 2000], ["a", "b"])
    assert model.predict_proba([[0] * 1001 + [1] * 999])[0, 0] == pytest.approx(4 / 5)


def test_no_underflow_when_a_hub_is_summed_out():
    model = bn.SPODE(super_parent=0, parameters="bayes").fit([[0] * 3000, [1] * 3000], ["a", "b"])
    rows = [[hub] + [0] * 1500 + [1] * 1499 for hub in (None, 0, 1)]
    logs = model.predict_joint_log_proba(rows)
    assert_allclose(logs[0], np.logaddexp(logs[1], logs[2]))


def test_equal_factors():
    model = naive().fit(pd.DataFrame({"colour": T["colour"], "copy": T["colour"]}), Y)
    assert first(model, colour="red", copy="red") == pytest.approx(1024 / 1099)


def test_a_nearly_empty_row():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.cumsum(rng.random((500, 70)) < 0.3, axis=1) % 5).add_prefix("x")
    model = bn.TAN(categorical_features="all").fit(X, rng.integers(0, 2, 500))
    row = pd.DataFrame([{"x20": 1, "x69": 3}], columns=X.columns)
    expected = support.query_pgmpy(model.network_, "class", {"x20": 1, "x69": 3})
    assert_allclose(model.predict_proba(row)[0], expected)


def test_columns_are_matched_by_name():
    model = naive().fit(T, Y)
    assert first(model, size="S", extra=1, colour="red") == pytest.approx(128 / 153)
    assert first(model, **{" Size": "S", "COLOUR": "red"}) == pytest.approx(128 / 153)
    with pytest.raises(ValueError, match="lacks the columns 'size'"):
        first(model, colour="red")


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (pd.Series([True] * 3 + [False] * 2, dtype="boolean"), "b"),
        (pd.Series([7, 7, 7, 3, 3], dtype="Int64"), "i"),
        (pd.Series(Y, dtype="category"), "O"),
        (pd.Series([7, 7, 7, 3, 3], dtype="category"), "i"),
        (pd.Series([1.0, 1, 1, 2, 2], dtype="category"), "f"),
        (np.array(Y), "O"),
        (pd.Series([7, 7, 7, 3, 3], dtype=object), "i"),
        (np.array([1.0, 1, 1, 2, 2]), "f"),
    ],
)
def test_label_types(y, kind):
    predicted = naive().fit(T, y).predict(T)
    assert predicted.tolist() == list(y)
    assert predicted.dtype.kind == kind


@pytest.mark.parametrize("model", support.DEFAULTS, ids=repr)
def test_mixed_feature_types(model):
    X = T.assign(
        flag=[True, True, True, False, False],
        kind=pd.Categorical(list("xxxyy")),
        count=pd.array([1, 2, None, 8, 9], "Int64"),
        price=[0.5, 0.7, 0.1, 4.0, 5.0],
        day=pd.date_range("2024-01-01", periods=5),
    )
    X, y = pd.concat([X] * 6), Y * 6
    assert clone(model).fit(X, y).predict(X).tolist() == y


def test_declared_states():
    order = ["low", "mid", "high", "never"]
    X = pd.DataFrame({"level": pd.Categorical(["high", "low", "mid", "low", "mid"], order, True)})
    model = naive().fit(X, Y)
    assert model.states_["level"] == list(model.cpd("level")) == order
    assert list(model.query("level").index) == model.network_.states["level"] == order


@pytest.mark.parametrize("parameters", ["hierarchical", "bayes"])
def test_parent_order(parameters):
    X, y = support.make_mixed_table()
    shares = []
    for name in ("a", "z"):
        arcs = sorted((parent, "shape") for parent in (name, "flag", "kind"))
        renamed = X.rename(columns={"colour": name})
        model = bn.BeliefNetwork(dag=arcs, parameters=parameters).fit(renamed, y)
        shares.append(model.predict_proba(renamed))
    assert_allclose(*shares)


def test_weights_as_a_list():
    weighted = naive().fit(T, Y, sample_weight=[2, 1, 1, 1, 0])
    repeated = naive().fit(T.iloc[[0, 0, 1, 2, 3]], list("aaaab"))
    assert_allclose(weighted.predict_proba(T), repeated.predict_proba(T))


@pytest.mark.parametrize("model", support.DEFAULTS, ids=repr)
def test_rounded_priors(model):
    X, y = support.make_mixed_table()
    model = clone(model).set_params(class_prior=[0.7, 0.2, 0.1]).fit(X, y)
    assert_allclose(model.query("kind"), [0.7, 0.2, 0.1], atol=1e-6)
    with pytest.raises(ValueError, match="sum to 1"):
        model.set_params(class_prior=[0.5, 0.2, 0.1]).fit(X, y)


def test_constant_and_empty_columns():
    model = naive().fit(T.assign(site="k", void=np.nan), Y)
    assert {"site", "void"} <= set(model.dag_)
    assert first(model, colour="red", size="S", site="k", void=np.nan) == pytest.approx(128 / 153)


@pytest.mark.parametrize(
    "model", [m for m in support.JOINT_MODELS if m in support.DEFAULTS], ids=repr
)
def test_constant_and_empty_columns_change_no_model(model):
    X, y = support.make_mixed_table()
    padded = X.assign(void=np.nan, site="k")[["void", "site", *X]]
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(padded, y).predict_proba(padded), expected, atol=1e-9)


def test_one_class():
    model = naive().fit(T[:3], Y[:3])
    assert model.predict(T[:3]).tolist() == ["a"] * 3
    assert model.predict_proba(T[:3]).tolist() == [[1.0]] * 3


def test_tied_quantiles():
    X = pd.DataFrame({"x": [0, 0, 0, 0, 0, 0, 1.5, 9]})
    model = naive(bins=4).fit(X, list("aaaaaabb"))
    assert model.bin_edges_["x"].tolist() == [0.75, 5.25]
    assert first(model, x=-3) == first(model, x=0)
    assert first(model, x=100) == first(model, x=np.inf) == first(model, x=9)


def test_lone_nodes(tmp_path):
    model = bn.BeliefNetwork(dag=[("class", "colour")], parameters="bayes").fit(T, Y)
    assert first(model, colour="red", size="S") == pytest.approx(64 / 79)
    model.export(tmp_path / "t.bif")
    assert "size" in model.dag_
    assert "size" in model.network_
    assert ">size<" in model.plot().to_svg()
    assert "variable size" in (tmp_path / "t.bif").read_text()


def test_ties_do_not_depend_on_hashing():
    script = """
import bnclassify as bn, pandas as pd
X = pd.DataFrame({name: list("uuvvuvuu") for name in ("p", "q", "r")})
for model in (bn.TAN(), bn.KDB(), bn.BeliefNetwork(), bn.SemiNaiveBayes()):
    model.fit(X, list("aabbabba"))
    print(list(model.dag_.edges()), model.predict_proba(X).tolist(), model.plot().to_svg())
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "012"
    }
    assert len(outputs) == 1


def test_a_huge_table_is_refused_and_never_proposed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.permutation(2000) % 200 for name in "abcdefg"})
    y = rng.integers(0, 2, 2000)
    given = bn.BeliefNetwork(dag=[(parent, "g") for parent in "abcdef"], categorical_features="all")
    with pytest.raises(bn.LimitError, match=r"'g'.*12,800,000,000,000,000 entries"):
        given.fit(X, y)
    assert bn.KDB(k=6, categorical_features="all").fit(X[list("abc")], y).k_ == 1
    assert not bn.BeliefNetwork(categorical_features="all").fit(X, y).dag_.edges()


@pytest.mark.parametrize("scales", [(1, 1), (1e6, 1), (1, 1e-9), (1e-12, 1e12)])
def test_gaussian_units(scales):
    X = np.array([[0, -1e6], [2e-6, 1e6], [4e-6, -1e6], [6e-6, 1e6]]) * scales
    model = bn.GaussianBayes(covariance="diagonal", parameters="mle").fit(X, list("aabb"))
    assert model.predict_proba([[2e-6 * scales[0], 0]])[0, 0] == pytest.approx(1 / (1 + np.exp(-4)))


@pytest.mark.parametrize("model", support.GAUSSIANS, ids=repr)
@pytest.mark.parametrize("parameters", ["mle", "bayes"])
def test_gaussian_zero_variance_and_singular_covariance(model, parameters):
    model = clone(model).set_params(parameters=parameters)
    for value in (5, 0.1):
        model.fit([[value]] * 4, list("aaab"))
        prior = 3 / 4 if parameters == "mle" else 4 / 6
        assert_allclose(model.predict_proba([[value], [6]])[:, 0], prior)
    X = np.array([0, 1, 2, 10, 11, 12.0])[:, None] * [1, 2]
    assert np.isfinite(model.fit(X, list("aaabbb")).predict_log_proba(X)).all()
    assert model.predict(X).tolist() == list("aaabbb")
