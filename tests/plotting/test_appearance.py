"""Page fitting, appearance options, caller-supplied axes and fallback fonts."""

import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.figure import Figure

import bnclassify as bn
from bnclassify.plotting.graphviz import compute_geometry
from tests import support
from tests.plotting.test_plots import find_svg_groups, get_texts
from tests.support import make_mixed_table

PARENTS = {
    "star": lambda child, rng: 0,
    "bushy": lambda child, rng: rng.integers(min(child, 7)),
    "random": lambda child, rng: rng.integers(child),
    "chain": lambda child, rng: child - 1,
    "forest": lambda child, rng: None if child % 3 == 0 else child - child % 3,
    "naive": lambda child, rng: None,
}


def get_svg_size(graph):
    root = ElementTree.fromstring(graph.to_svg())
    return [float(root.get(side).removesuffix("pt")) for side in ("width", "height")]


def get_font_sizes(graph):
    nodes = find_svg_groups(graph, "node")
    return {float(text.get("font-size")) for node in nodes for text in node.iterfind(".//{*}text")}


def find_directed_arcs(graph):
    """Return the drawn arcs as (tail, head), in the direction of their arrowheads."""
    ends = (edge.find("{*}title").text.split("->") for edge in find_svg_groups(graph, "edge"))
    numbers = [tuple(int(end.split(":")[0][1:]) for end in pair) for pair in ends]
    reversed_edges = [
        line.split()[:3:2] for line in graph.to_dot().splitlines() if 'dir="back"' in line
    ]
    return {arc[::-1] if [f"n{end}" for end in arc] in reversed_edges else arc for arc in numbers}


@pytest.mark.parametrize("name_length", [6, 34, 90])
@pytest.mark.parametrize("shape", PARENTS)
def test_any_tree_of_80_features_fits_a_page_at_full_size(shape, name_length):
    rng = np.random.default_rng(0)
    names = [("monthly_balance_of_" * 5)[: name_length - 2] + f"{n:02}" for n in range(80)]
    arcs = {(PARENTS[shape](child, rng), child) for child in range(1, 80)}
    arcs = {arc for arc in arcs if arc[0] is not None}
    dag = [("class", name) for name in names] + [(names[a], names[b]) for a, b in arcs]
    X = pd.DataFrame(rng.integers(0, 2, (200, 80)), columns=names)
    graph = bn.BeliefNetwork(dag=dag).fit(X, rng.integers(0, 2, 200)).plot()
    width, height = get_svg_size(graph)
    assert width <= 1200
    assert height <= (1300 if name_length < 90 else 2400)
    assert min(get_font_sizes(graph)) == 12
    assert sorted("".join(get_texts(node)) for node in find_svg_groups(graph, "node")) == [
        "class",
        *names,
    ]
    assert {arc for arc in find_directed_arcs(graph) if 80 not in arc} == arcs


def test_the_evidence_of_70_nodes_fits_a_page_with_every_state():
    network = support.make_random_network(0, 70, 0.05)
    graph = bn.BeliefNetwork.from_pgmpy(network, "v0").plot(evidence={"v1": "a"})
    assert get_svg_size(graph) <= [1200, 1500]
    assert min(get_font_sizes(graph)) >= 10
    n_displayed = sum(len(get_texts(node)) // 2 for node in find_svg_groups(graph, "node"))
    assert n_displayed == 1 + sum(network.get_cardinality(name) for name in network if name != "v1")
    for one, other in combinations(np.array([*compute_geometry(graph.to_dot()).boxes.values()]), 2):
        assert (2 * abs(one[:2] - other[:2]) >= one[2:] + other[2:]).any()


@pytest.mark.parametrize(
    ("direction", "expected_signs"),
    [("TB", [0, -1]), ("BT", [0, 1]), ("LR", [1, 0]), ("RL", [-1, 0])],
)
def test_arcs_follow_the_direction_option_below_the_title(direction, expected_signs):
    X, y = make_mixed_table()
    graph = bn.NaiveBayes().fit(X[["colour"]], y).plot(direction=direction, title="<Title>")
    boxes = compute_geometry(graph.to_dot()).boxes
    assert np.sign(np.subtract(boxes[0], boxes[1])[:2].round()).tolist() == expected_signs
    lines = ElementTree.fromstring(graph.to_svg()).iterfind(".//{*}text")
    assert min(lines, key=lambda line: float(line.get("y"))).text == "<Title>"


def test_size_font_size_and_labels():
    model = bn.TAN().fit(*bn.datasets.load_credit())
    assert (np.array(get_svg_size(model.plot(size=(3.5, 5)))) <= [3.5 * 72, 5 * 72]).all()
    assert get_font_sizes(model.plot(font_size=8)) == {8, 10}
    graph = model.plot(labels={"age": "Age <years>", "class": "Risk"}, evidence={"age": 30})
    names = {get_texts(node)[0] for node in find_svg_groups(graph, "node")}
    assert {"Age <years>", "Risk"} <= names
    assert graph.notes == ["Risk is a parent of every feature in the frame."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "up"}, "direction must be one of"),
        ({"size": 5}, "size must be a width and a height"),
        ({"font_size": '12" x="'}, "font_size must be"),
        ({"labels": ["a"]}, "labels must be a dict"),
        ({"labels": {"color": "Colour"}}, "Unknown variable 'color'"),
    ],
)
def test_an_invalid_option_raises_an_error_that_names_it(options, message):
    with pytest.raises(ValueError, match=message):
        bn.NaiveBayes().fit(*make_mixed_table()).plot(**options)


def test_every_chart_draws_in_the_users_axes(tmp_path):
    X, y = make_mixed_table()
    model, words = bn.TAN().fit(X, y), bn.MultinomialBayes().fit(np.eye(3, dtype=int), list("abc"))
    charts = [
        model.explain(X.iloc[0]).plot,
        model.sensitivity({"colour": "red"}).plot,
        bn.compare(X, y, {"naive": bn.NaiveBayes()}, cv=2).plot,
        lambda ax: model.plot_contributions(X[:30], ax=ax),
        lambda ax: model.plot_effects("width", ax=ax),
        lambda ax: model.plot_effects("shape", ax=ax),
        lambda ax: words.plot("a", ax=ax),
    ]
    figure = Figure(figsize=(16, 8))
    for chart, ax in zip(charts, figure.subplots(2, 4).flat, strict=False):
        assert chart(ax=ax) is ax
        assert ax.has_data()
    figure.savefig(tmp_path / "figure.png")
    with pytest.raises(ValueError, match="exactly one feature; got 0"):
        model.plot_effects(ax=ax)


PRIVATE_USE_CHARACTER = "\U000f1234"  # absent from installed fonts
SAVE_SCRIPT = f"""
import sys, warnings
import pandas as pd
from matplotlib import font_manager
import bnclassify as bn
font_manager.findSystemFonts = lambda: sys.argv[1:]
X = pd.DataFrame({{{PRIVATE_USE_CHARACTER!a}: list("uuvv")}})
model = bn.NaiveBayes().fit(X, list("ppqq"))
chart = model.explain(X[:1]).plot()
for suffix in ("svg", "png"):
    with warnings.catch_warnings(record=True, action="always") as caught:
        chart.save("chart." + suffix)
        model.plot().save("graph." + suffix)
    print(len(caught))
print(chart.axes[0].get_yticklabels()[1].get_fontfamily()[-1])
"""


def test_a_png_uses_an_installed_font_or_warns_once(tmp_path):
    builder, glyphs = FontBuilder(1000), [".notdef", "rare"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap({ord(PRIVATE_USE_CHARACTER): "rare"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Rare", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "rare.ttf")

    def run_save_script(*fonts):
        command = [sys.executable, "-c", SAVE_SCRIPT, *fonts]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()

    assert run_save_script()[:2] == ["0", "1"]
    assert run_save_script("rare.ttf") == ["0", "0", "Rare"]
