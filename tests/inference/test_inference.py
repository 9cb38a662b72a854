import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD

import bnclassify as bn
from bnclassify.inference.joint import get_argmax_classes
from tests import support
from tests.support import (
    compute_joint_table,
    draw_rows,
    get_observed,
    make_random_network,
    mask_values,
)


def compute_joint_by_enumeration(network, variable, evidence):
    table, probability = compute_joint_table(network)
    matches = np.ones(len(table), bool)
    for name, value in evidence.items():
        matches &= table[name] == value
    return pd.Series(probability * matches).groupby(table[variable]).sum().to_numpy()


@pytest.mark.parametrize("seed", range(25))
def test_joints_equal_enumeration_and_pgmpy(seed):
    network = make_random_network(seed, 7, density=0.3 + 0.02 * seed)
    model = bn.BeliefNetwork.from_pgmpy(network, "v0")
    rows = mask_values(draw_rows(network, 12, seed).drop(columns="v0"), 0.1 + 0.03 * seed, seed)
    joints, probabilities = np.exp(model.predict_joint_log_proba(rows)), model.predict_proba(rows)
    for index, row in rows.iterrows():
        assert_allclose(
            joints[index],
            compute_joint_by_enumeration(network, "v0", get_observed(row)),
            rtol=1e-11,
        )
        assert_allclose(probabilities[index], support.query_pgmpy(network, "v0", get_observed(row)))


@pytest.mark.parametrize("seed", range(8))
def test_any_variable_can_be_queried(seed):
    network = make_random_network(seed)
    model = bn.BeliefNetwork.from_pgmpy(network, "v0")
    for evidence in ({}, {"v0": "a"}, {"v1": "b", "v5": "a"}, {"v0": "b", "v3": "a"}):
        for variable in network:
            expected = compute_joint_by_enumeration(network, variable, evidence)
            assert_allclose(model.query(variable, evidence), expected / expected.sum(), atol=1e-12)


def test_imports_a_network_with_zeros_and_unsorted_states():
    network = make_random_network(0, 2, density=1)
    (parent, child), states = next(iter(network.edges())), {"v0": ["z", "y"], "v1": ["q", "p"]}
    network.remove_cpds(*list(network.get_cpds()))
    network.add_cpds(
        TabularCPD(parent, 2, [[0.3], [0.7]], state_names=states),
        TabularCPD(child, 2, [[1, 0.5], [0, 0.5]], [parent], [2], states),
    )
    model = bn.BeliefNetwork.from_pgmpy(network, parent)
    assert model.query(parent, {child: states[child][1]})[states[parent][1]] == 1
    assert model.classes_.tolist() == sorted(states[parent])
    with pytest.raises(ValueError, match="no node 'v9'"):
        bn.BeliefNetwork.from_pgmpy(network, "v9")


def test_aode_is_the_mean_of_its_members_joints():
    X, y = support.make_mixed_table()
    for model in (bn.AODE(weights="information").fit(X, y), bn.AODE(order=2).fit(X, y)):
        joints = [np.exp(member.predict_joint_log_proba(X)) for member in model.members_]
        expected = np.average(joints, axis=0, weights=model.member_weights_)
        assert_allclose(np.exp(model.predict_joint_log_proba(X)), expected)
    assert len(model.members_) == 10
    member, alone = bn.AODE().fit(X, y).members_[1], bn.SPODE(super_parent="shape").fit(X, y)
    assert_allclose(member.predict_proba(X), alone.predict_proba(X))


def test_samples_follow_the_network():
    network = make_random_network(3, 4)
    rows = bn.BeliefNetwork.from_pgmpy(network, "v0").sample(40_000, random_state=0)
    table, probability = compute_joint_table(network)
    probabilities = rows[list(table)].value_counts(normalize=True)
    assert_allclose(
        probabilities.reindex(pd.MultiIndex.from_frame(table), fill_value=0),
        probability,
        atol=0.008,
    )


@pytest.mark.parametrize(
    "model", [bn.TAN(missing="state"), bn.AODE(), *support.GAUSSIANS], ids=repr
)
def test_model_is_calibrated_on_its_samples(model):
    model = type(model)(**model.get_params()).fit(*support.make_mixed_table())
    rows = model.sample(8000, random_state=1)
    pd.testing.assert_frame_equal(rows, model.sample(8000, random_state=1))
    assert model.score(rows, rows["kind"]) == pytest.approx(
        model.predict_proba(rows).max(1).mean(), abs=0.015
    )


def test_aic_and_bic_are_penalised_log_likelihoods():
    network = make_random_network(1, 4)
    rows = draw_rows(network, 50)
    model, X, y = bn.BeliefNetwork.from_pgmpy(network, "v0"), rows.drop(columns="v0"), rows["v0"]
    expected = sum(
        np.log(compute_joint_by_enumeration(network, "v0", get_observed(row)).sum())
        for _, row in rows.iterrows()
    )
    size = sum(cpd.values[1:].size for cpd in network.get_cpds())
    assert model.log_likelihood(X, y) == pytest.approx(expected)
    assert model.aic(X, y) == pytest.approx(expected - size)
    assert model.bic(X, y) == pytest.approx(expected - size * np.log(50) / 2)


@pytest.mark.parametrize("n_rows", [50, 1000])
def test_argmax_returns_the_first_tied_class(n_rows):
    scores = np.random.default_rng(0).integers(0, 3, (4, n_rows)) * 1.0
    expected = [column.index(max(column)) for column in scores.T.tolist()]
    assert get_argmax_classes(scores - scores.max(axis=0)).tolist() == expected
