from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.utils.arrays import log
from tests import support
from tests.support import compute_joint_table, make_random_network


def set_entry(row, state, value):
    """Return a distribution with one entry set, and the others rescaled to sum to 1."""
    rest = np.where(np.arange(len(row)) == state, 0.0, row if row[state] < 1 else 1.0)
    return np.where(np.arange(len(row)) == state, value, rest / rest.sum() * (1 - value))


def enumerate_perturbed_posterior(network, evidence, entry, value):
    network = network.copy()
    cpd = network.get_cpds(entry.variable)
    given = (slice(None), *(cpd.state_names[v].index(entry.given[v]) for v in cpd.variables[1:]))
    state = cpd.state_names[entry.variable].index(entry.state)
    cpd.values[given] = set_entry(cpd.values[given], state, value)
    table, probability = compute_joint_table(network)
    probability *= (table[list(evidence)] == list(evidence.values())).all(axis=1).to_numpy()
    return probability[table["v0"] == "b"].sum() / probability.sum()


@pytest.mark.parametrize("seed", range(6))
def test_derivatives_equal_differences_of_enumeration(seed):
    network, evidence = make_random_network(seed, 5, 0.6), {"v1": "a", "v4": "b"}
    if seed % 2:  # a row with a one and zeros
        cpd = max(network.get_cpds(), key=lambda cpd: cpd.values.size)
        cpd.values[(slice(None), *[0] * (cpd.values.ndim - 1))] = np.eye(len(cpd.values))[1]
    result = bn.BeliefNetwork.from_pgmpy(network, "v0").sensitivity(evidence, "b")
    table = result.table
    assert table["derivative"].abs().is_monotonic_decreasing
    for entry in table[(table.index % 7 == 0) | table["probability"].isin([0, 1])].itertuples():
        p = entry.probability
        values = p, p + 1e-7 * (1 if p < 0.5 else -1), 2 * p / (1 + p), p / (2 - p)
        original, perturbed, doubled, halved = (
            enumerate_perturbed_posterior(network, evidence, entry, v) for v in values
        )
        assert result.probability == pytest.approx(original)
        assert entry.derivative == pytest.approx((perturbed - original) / (values[1] - p), abs=1e-5)
        assert_allclose([entry.doubled, entry.halved], [doubled, halved], atol=1e-12)


def test_an_entry_that_rules_the_class_out_has_a_derivative():
    model = bn.NaiveBayes(parameters="mle").fit(pd.DataFrame({"x": list("aaab")}), list("ppqq"))
    result = model.sensitivity({"x": "b"}, "p")
    entry = result.table[(result.table["probability"] == 0)].iloc[0]
    assert (result.probability, entry["given"]) == (0, {"class": "p"})
    assert entry["derivative"] == pytest.approx(0.5 / 0.25)


@pytest.mark.parametrize("model", [bn.AODE(), bn.GaussianBayes()], ids=repr)
def test_mixtures_and_numbers(model):
    evidence = {"colour": "red", "width": 1.0, "flag": True}
    result = model.fit(*support.make_mixed_table()).sensitivity(evidence)
    original = model._model
    tables = getattr(original, "tables", original)
    schema, networks = original.schema, tables.networks
    for entry in result.table[:5].itertuples():
        index = getattr(entry, "member", 0) * len(schema.sizes) + schema.get_position(
            entry.variable
        )
        values, states = np.exp(networks.log_tables), model.states_
        given = tuple(states[name].index(state) for name, state in entry.given.items())
        row, p = networks.families.get_table(values, index)[given], entry.probability
        row[:] = set_entry(row, states[entry.variable].index(entry.state), 2 * p / (1 + p))
        changed = replace(tables, networks=replace(networks, log_tables=log(values)))
        model._model = changed if tables is original else replace(original, tables=changed)
        assert model.query("kind", evidence)[result.label] == pytest.approx(entry.doubled)


def test_the_tornado_shows_the_widest_swings_once():
    table = pd.DataFrame({"$x$": list("aaabbb"), "z": list("uvvuvv")})
    result = bn.NaiveBayes(parameters="bayes").fit(table, list("pppqqp")).sensitivity({"$x$": "b"})
    axes = result.plot().axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    widths = np.abs([bar.get_width() for bar in axes.patches]).reshape(2, -1).sum(axis=0)
    assert [name[:7] for name in names] == ["P(class", "P($x$: ", "P($x$: "]
    assert (np.diff(widths) < 0).all()
    assert names[0].split(" = ")[0] in repr(result)
    assert "&lt;" in replace(result, label="<b>")._repr_html_()
