"""A network that was given is scored as it is."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import brier_score_loss, f1_score, log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bnclassify as bn

RNG = np.random.default_rng(0)
Y = pd.Series(RNG.integers(0, 2, 200), name="ill")
X = pd.DataFrame({"test": np.where(Y ^ (RNG.random(200) < 0.1), "high", "low")})
SPLITS = [(np.arange(100), np.arange(100, 200))]
# The network is wrong on purpose, so that a refit would change its scores.
POSTERIORS = np.where(X["test"][100:] == "high", 0.6, 0.4)


def build_network(priors=None):
    prior = pd.Series(priors or {"0": 0.5, "1": 0.5})
    rows = [[0.4, 0.6], [0.6, 0.4], [0.5, 0.5]][: len(prior)]
    test = pd.DataFrame(rows, prior.index.rename("ill"), ["high", "low"])
    return bn.BeliefNetwork.from_tables({"ill": prior, "test": test}, "ill")


def test_a_given_network_keeps_its_tables_beside_models_that_are_refitted(tmp_path):
    given = build_network()
    given.save(tmp_path / "given.bnc")
    models = {
        "given": given,
        "pgmpy": bn.BeliefNetwork.from_pgmpy(given.network_, "ill"),
        "loaded": bn.load(tmp_path / "given.bnc"),
        "frozen": FrozenEstimator(given),
        "pipeline": make_pipeline(FunctionTransformer(), given),
        "learnt": bn.BeliefNetwork(dag=given.dag_).fit(X, 1 - Y),
    }
    table = bn.compare(X, Y, models, SPLITS, scoring="f1").table
    frozen = table.drop(["learnt", "baseline"])
    assert frozen["log_loss"].tolist() == pytest.approx([log_loss(Y[100:], POSTERIORS)] * 5)
    assert frozen["f1"].tolist() == pytest.approx([f1_score(Y[100:], POSTERIORS > 0.5)] * 5)
    assert table.loc["given", "n_parameters"] == 3
    assert table.loc["learnt", "log_loss"] < table.loc["given", "log_loss"] - 0.05
    assert given.cpd("test").equals(build_network().cpd("test"))


def test_a_network_from_a_file_reads_an_array_by_position(tmp_path):
    build_network({"no": 0.5, "yes": 0.5}).export(tmp_path / "given.bif")
    given, y = bn.BeliefNetwork.from_file(tmp_path / "given.bif", "ill"), np.where(Y, "yes", "no")
    table = bn.compare(X.to_numpy(), y, [given, bn.TAN()], SPLITS).table
    assert table["log_loss"].iloc[0] == pytest.approx(log_loss(y[100:], POSTERIORS))


def test_a_class_that_y_lacks_keeps_its_probability():
    given = build_network({"0": 0.4, "1": 0.4, "00x": 0.2})
    costs = pd.DataFrame([[0, 1], [1, 0]])
    scores = bn.compare(X, Y, [given], SPLITS, costs=costs).table.iloc[0]
    expected = np.column_stack([0.8 * (1 - POSTERIORS), 0.8 * POSTERIORS, [0.2] * 100])
    arguments = Y[100:], expected
    assert scores["log_loss"] == pytest.approx(log_loss(*arguments, labels=[0, 1, 2]))
    assert scores["brier"] == pytest.approx(brier_score_loss(*arguments, labels=[0, 1, 2]) / 2)
    assert scores["cost"] == scores["error"] == (Y[100:] != (POSTERIORS > 0.5)).mean()


def test_values_that_the_network_lacks_are_reported():
    with pytest.raises(ValueError, match=r"labels 'no', 'yes'.*'ill' are '0', '1'"):
        bn.compare(X, np.where(Y, "yes", "no"), [build_network()])
    with pytest.warns(bn.UnknownCategoryWarning, match="'hihg'"):
        bn.compare(X.replace("high", "hihg"), Y, [build_network(), bn.TAN()])


def test_arc_confidence_refuses_a_given_network():
    with pytest.raises(ValueError, match="given, not learnt"):
        bn.arc_confidence(build_network(), X, Y)
