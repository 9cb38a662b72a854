import re
import sys
import warnings
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyagrum
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.io.networks.identifiers import make_state_names, make_variable_names
from bnclassify.plotting.positions import compute_node_corners
from tests import support
from tests.support import make_mixed_table

with warnings.catch_warnings(action="ignore"):
    from pgmpy import readwrite

every_format = pytest.mark.parametrize("suffix", ["bif", "bifxml", "xdsl", "net"])

KEYWORDS = [
    *("network", "variable", "type", "discrete", "probability", "property", "default", "table"),
    *("net", "node", "potential", "states", "data", "experience", "label", "position", "name"),
    *("continuous", "decision", "utility", "function", "instance", "temporal", "cpt", "NAME"),
]
AWKWARD = [
    *("Class", "CLASS", "lymph node", "anode", "defaulted", "table1", "vegetable e", "metadata"),
    *("my variable", "probability of rain", "e5", "E", "inf", "nan", "A+", "A-", "a|b", 'say "x"'),
    *("</name>&", "x;y", "// no", "50%", "two\nlines", "\x00", "年龄", "1.5", "1-5", "true"),
]


def check_readers(model, X, path):
    """Export `model` to `path`, and compare each reader's posteriors with the model's."""
    names, suffix = model.export(path), path.suffix[1:]
    target = names["variables"][model.target_name_]
    with warnings.catch_warnings(action="ignore"):
        reader = getattr(readwrite, f"{suffix.replace('bifxml', 'xmlbif').upper()}Reader")
        network = reader(str(path)).get_model()
    imported = bn.BeliefNetwork.from_file(path, target)
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(path)))
    # pyAgrum orders the rows of several parents in XDSL the other way from GeNIe and pgmpy.
    comparable = suffix != "xdsl" or max(dict(model.dag_.in_degree).values()) < 2
    for (_, row), probabilities in zip(X.iterrows(), model.predict_proba(X), strict=True):
        given = support.as_states(model, row).items()
        evidence = {names["variables"][name]: names["states"][name][state] for name, state in given}
        assert_allclose(support.query_pgmpy(network, target, evidence), probabilities, atol=1e-12)
        classes = list(names["states"][model.target_name_].values())
        assert_allclose(imported.query(target, evidence)[classes], probabilities, atol=1e-12)
        if comparable:
            engine.setEvidence(evidence)
            assert_allclose(engine.posterior(target).toarray(), probabilities, atol=1e-6)
    return names


@every_format
@pytest.mark.parametrize("k", [0, 2])
def test_other_tools_read_an_export(suffix, k, tmp_path):
    X, y = make_mixed_table()
    X["shape"] = X["shape"].map({"ring": "(0, 5]", "box": "very high", "star": "<=5", "dot": "高"})
    X["colour"] = X["colour"].map({"red": "a b", "green": "a_b", "blue": "table"})
    X = X.rename(columns={"width": "年龄", "height": "node size", "flag": "1st"}).assign(site="k")
    names = check_readers(bn.KDB(k=k).fit(X, y), X[:8], tmp_path / f"model.{suffix}")
    assert names["states"]["colour"]["a_b"] == "a_b"


@every_format
@pytest.mark.parametrize("words", [KEYWORDS, AWKWARD], ids=["keywords", "awkward"])
def test_any_word_may_name_a_child_a_parent_or_a_state(suffix, words, tmp_path):
    rng = np.random.default_rng(0)
    states = list({word.lower(): word for word in words if word != "nan"}.values())
    X = pd.DataFrame({word: rng.choice(["u", "v"], 200) for word in words})
    X["words"] = pd.Categorical.from_codes(rng.integers(0, len(states), 200), states)
    y = pd.Series(rng.choice(["p", "q"], 200), name="class")
    chain = ["words", *words]
    arcs = [*pairwise(chain), *(("class", name) for name in chain)]
    model = bn.BeliefNetwork(dag=arcs, parameters="bayes").fit(X, y)
    names = check_readers(model, X[:2], tmp_path / f"model.{suffix}")
    assert names["variables"]["class"] == "class"


@every_format
def test_an_export_keeps_constant_parents_and_tiny_probabilities(suffix, tmp_path):
    tables = {
        "site": pd.Series({"here": 1.0}),
        "y": pd.DataFrame([[1e-30, 1.0]], pd.Index(["here"], name="site"), ["p", "q"]),
    }
    path = tmp_path / f"model.{suffix}"
    bn.BeliefNetwork.from_tables(tables, "y").export(path)
    assert_allclose(bn.BeliefNetwork.from_file(path, "y").cpd("y"), [[1e-30, 1]] * 2, rtol=1e-12)
    assert pyagrum.loadBN(str(path)).size() == 2


def read_node_boxes(path):
    """Return each node's left, top, right and bottom as the file's own program would draw it."""
    if path.suffix == ".xdsl":
        nodes = ElementTree.parse(path).iter("node")
        return {node.get("id"): [*map(int, node.findtext("position").split())] for node in nodes}
    text = path.read_text()
    width, height = map(int, re.search(r"node_size = \((\d+) (\d+)\)", text).groups())
    matches = re.findall(r"node (\w+)\n\{[^}]*position = \((\d+) (\d+)\)", text)
    return {n: [int(x), -int(y), int(x) + width, height - int(y)] for n, x, y in matches}


@pytest.mark.parametrize("suffix", ["xdsl", "net"])
@pytest.mark.parametrize("graphviz", [True, False])
@pytest.mark.parametrize("model", [bn.NaiveBayes(), bn.TAN(), bn.BeliefNetwork()], ids=repr)
def test_nodes_do_not_overlap_and_are_below_their_parents(
    model, graphviz, suffix, tmp_path, monkeypatch
):
    if not graphviz:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    path = tmp_path / f"model.{suffix}"
    names = model.fit(*bn.datasets.load_credit()).export(path)["variables"]
    boxes = read_node_boxes(path)
    assert set(boxes) == set(names.values())
    for a, b in combinations(boxes.values(), 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    assert all(boxes[names[a]][3] < boxes[names[b]][1] for a, b in model.dag_.edges())


def test_a_long_chain_under_the_class_is_placed_in_one_column():
    parents = [[200], *([node, 200] for node in range(199)), []]
    assert len({left for left, _ in compute_node_corners(parents, (80, 40))}) == 1


@pytest.mark.parametrize(
    "expected",
    [
        {"A+": "A_plus", "A-": "A_minus", "A": "A", "A−−": "A_minus_minus"},
        {"C": "C", "C#": "C_hash", "C++": "C_plus_plus", "$": "dollar", "**": "star_star"},
        {"<0": "lt_0", "≥5": "ge_5", "-1 to 2": "minus_1_to_2", "10%": "s_10_percent"},
        {"1.5": "s_1_point_5", "1-5": "s_1_dash_5", 2.5: "s_2_5", "1e-05": "s_1e_minus_05"},
        {"Straße": "Strasse", "Høj": "Hoj", "été": "ete", "TNF-α": "TNF_alpha", "高": "s_4"},
        {"a b": "a_b_3", "a_b": "a_b", "a_b_2": "a_b_2", "AA": "AA", "Aa": "Aa"},
    ],
)
def test_state_identifiers_stay_readable(expected):
    assert make_state_names(expected) == expected


def test_variables_differ_by_more_than_case_and_change_only_where_they_must():
    names = ["Class", "lymph node", "defaulted", "class"]
    assert [*make_variable_names(names, ".net").values()] == ["Class_2", "lymph_node", *names[2:]]
    assert make_variable_names(names, ".bif")["defaulted"] == "Defaulted"


def test_any_names_become_distinct_identifiers():
    rng = np.random.default_rng(0)
    pieces = ["a", "A", "_", "2", "_2", " ", "-", "+", ".", "é", "高", "s_", "table", "e"]
    for _ in range(200):
        values = list(dict.fromkeys("".join(rng.choice(pieces, n)) for n in rng.integers(0, 4, 40)))
        states, variables = (
            make_state_names(values).values(),
            make_variable_names(values, ".bif").values(),
        )
        assert len(set(states)) == len({name.lower() for name in variables}) == len(values)
        assert all(n.isascii() and n.isidentifier() and n[0] != "_" for n in (*states, *variables))
