import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from tests.support import compute_joint_table, draw_rows, make_random_network, mask_values

NETWORK = make_random_network(3, 5)


def create_given_model(**arguments):
    return bn.BeliefNetwork.from_pgmpy(NETWORK, "v0").set_params(**arguments)


@pytest.mark.parametrize("size", [None, 200])
def test_the_network_counts_as_equivalent_sample_size_rows(size, tmp_path):
    cases = mask_values(draw_rows(make_random_network(3, 5), 90, seed=1), 0.1)
    X, y = cases.drop(columns="v0"), cases["v0"]
    create_given_model(equivalent_sample_size=size).partial_fit(X[:3], y[:3]).save(
        tmp_path / "model"
    )
    model = bn.load(tmp_path / "model").partial_fit(X[3:], y[3:])
    table, probability = compute_joint_table(NETWORK)
    rows = pd.concat([table.assign(weight=(size or 10) * probability), cases.assign(weight=1.0)])
    for name in NETWORK:
        actual = model.cpd(name)
        family = [*(parent for parent in actual.index.names if parent), name]
        counts = rows.groupby(family)["weight"].sum().to_numpy().reshape(actual.shape)
        assert_allclose(actual, counts / counts.sum(axis=1, keepdims=True))
    low, high = model.predict_proba_interval(X[:1], n_draws=50)
    assert (low < high).all()


def test_unobserved_families_are_unchanged():
    names = ["v1", "v2", "v3", "v4"]
    model = create_given_model().partial_fit(
        pd.DataFrame([[None] * 3 + ["a"]], columns=names), [None]
    )
    for name in NETWORK:
        if NETWORK.get_parents(name):
            assert_allclose(model.cpd(name), create_given_model().cpd(name))


def test_an_unknown_label_raises_and_changes_nothing():
    cases, model = draw_rows(NETWORK, 2), create_given_model()
    with pytest.raises(ValueError, match="labels 'zebra'"):
        model.partial_fit(cases.drop(columns="v0"), ["a", "zebra"])
    assert np.array_equal(model.predict_proba(cases), create_given_model().predict_proba(cases))


def test_with_em_the_tables_beside_a_hidden_node_learn_too(tmp_path):
    def build_chain(true_positive_rate):
        copy = pd.DataFrame([[1, 0], [0, 1]], pd.Index(["a", "b"], name="y"), ["a", "b"])
        noisy = pd.DataFrame(
            [[true_positive_rate, 1 - true_positive_rate], [0.5, 0.5]],
            copy.index.rename("hidden"),
            ["a", "b"],
        )
        tables = {"y": pd.Series({"a": 0.5, "b": 0.5}), "hidden": copy, "x": noisy}
        return bn.BeliefNetwork.from_tables(tables, "y")

    cases = build_chain(0.2).sample(200, random_state=0).assign(hidden=None)
    X, y = cases.drop(columns="y"), cases["y"]
    build_chain(0.9).set_params(em=True).partial_fit(X[:50], y[:50]).save(tmp_path / "model")
    model = bn.load(tmp_path / "model").partial_fit(X[50:], y[50:])
    # The hidden node copies the class, so the answer is that of the complete cases.
    expected = build_chain(0.9).partial_fit(X.assign(hidden=y), y)
    assert_allclose(model.cpd("x"), expected.cpd("x"))
    assert not hasattr(model, "predict_proba_interval")


def test_with_em_an_impossible_row_changes_no_table():
    copy = pd.DataFrame([[1, 0], [0, 1]], pd.Index(["a", "b"], name="y"), ["a", "b"])
    tables = {"y": pd.Series({"a": 0.5, "b": 0.5}), "hidden": copy, "x": copy.rename_axis("hidden")}
    model = bn.BeliefNetwork.from_tables(tables, "y").set_params(em=True)
    model.partial_fit(pd.DataFrame({"hidden": None, "x": ["a", "b"]}), ["a", "a"])
    assert_allclose(model.cpd("x"), copy)
