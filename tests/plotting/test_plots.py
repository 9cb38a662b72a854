import multiprocessing
import re
import subprocess
import sys
import threading
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from tests.support import make_mixed_table

NAMES = ["lab:na", "lab:k", 'a"b', "<script>", "a\\N", "年龄", "x&amp;y]", "$a_b$"]


def find_svg_groups(graph, kind):
    root = ElementTree.fromstring(graph.to_svg())
    return [group for group in root.iterfind(".//{*}g") if group.get("class") == kind]


def get_texts(element):
    return [text.text for text in element.iterfind(".//{*}text")]


def find_drawn_arcs(graph):
    names = {
        node.find("{*}title").text: get_texts(node)[0] for node in find_svg_groups(graph, "node")
    }
    return {
        tuple(names[end] for end in edge.find("{*}title").text.split("->")): edge
        for edge in find_svg_groups(graph, "edge")
    }


def get_path_attribute(edge, attribute):
    return edge.find(".//{*}path").get(attribute)


def test_every_name_shows_as_its_exact_text():
    X = pd.DataFrame(np.random.default_rng(0).choice(NAMES[:3], (60, 8)), columns=NAMES)
    model = bn.TAN().fit(X, X["lab:k"].rename("<b>"))
    for graph in (model.plot(), model.plot(evidence={"年龄": 'a"b'})):
        assert sorted(get_texts(node)[0] for node in find_svg_groups(graph, "node")) == sorted(
            [*NAMES, "<b>"]
        )
    labels = get_texts(ElementTree.fromstring(model.explain(X.iloc[0]).plot().to_svg()))
    assert {f"{name}: {X.loc[0, name]}" for name in NAMES} <= set(labels)
    assert "<script>" not in model._repr_html_() + model.explain(X.iloc[0])._repr_html_()


@pytest.mark.parametrize("unusual", ["a\ud800b", "long " * 4000], ids=["surrogate", "long"])
@pytest.mark.parametrize("kind", [bn.TAN, bn.GaussianBayes])
def test_any_text_is_drawn_shortened(unusual, kind, tmp_path):
    def make_series(*values):
        return pd.Series([unusual + value for value in values] * 10, dtype=object)

    numbers = pd.Series(np.arange(40.0) % 7)
    X = pd.concat([make_series(*"aabc"), numbers, numbers**2], axis=1).set_axis(
        make_series(*"xyz")[:3], axis=1
    )
    y = make_series(*"ppqq").rename(unusual)
    model = kind().fit(X, y)
    explanation = model.explain(X[:1])
    drawings = [
        model.plot(class_arcs=False),
        model.plot(focus=X.columns[0], evidence={X.columns[0]: unusual + "a"}),
        model.plot(against=bn.NaiveBayes().fit(X, y)),
        explanation.plot(),
        bn.compare(numbers.to_frame(), [0, 1] * 20, {"long " * 4000: kind()}, cv=2).plot(),
    ]
    drawings[1].save(tmp_path / "graph.png")
    drawings[3].save(tmp_path / "chart.png")
    model.report(tmp_path / "report.html", X, y)
    pages = [drawing.to_svg() for drawing in drawings] + [str(model), model._repr_html_()]
    pages += [repr(explanation), explanation._repr_html_(), (tmp_path / "report.html").read_text()]
    for page in pages:
        assert unusual[:200] not in page
        assert b"a\\ud800b" in page.encode() or b"long long" in page.encode()


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.parametrize("chart", [False, True])
def test_a_child_forked_while_another_thread_draws_can_draw(chart):
    X, y = make_mixed_table()
    model, started, done = bn.TAN().fit(X, y), threading.Event(), threading.Event()
    drawing = model.explain(X.iloc[0]).plot() if chart else model.plot()

    def draw_until_done():
        while not done.is_set():
            drawing.to_svg()
            started.set()

    thread = threading.Thread(target=draw_until_done)
    thread.start()
    started.wait()
    try:
        for _ in range(3):
            child = multiprocessing.get_context("fork").Process(target=drawing.to_svg, daemon=True)
            child.start()
            child.join(30)
            assert child.exitcode == 0
    finally:
        done.set()
        thread.join()


def test_the_first_drawing_prints_nothing():
    script = """
import os, bnclassify as bn
bn.NaiveBayes().fit([["u"], ["v"]], [3, 4]).plot().to_svg()
os.write(2, b"stderr restored")
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
        == b"stderr restored"
    )


def test_the_arcs_drawn_are_the_models_and_their_widths_increase_with_strength():
    model = bn.KDB().fit(*make_mixed_table())
    arcs = find_drawn_arcs(model.plot())
    assert set(arcs) == set(model.dag_.edges())
    widths = [
        float(get_path_attribute(arcs[arc], "stroke-width") or 1)
        for arc in model.arc_strengths().index
    ]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 2 * widths[-1]


def test_class_arcs_fold_on_a_wide_model():
    model = bn.TAN().fit(*bn.datasets.load_credit())
    assert len(find_drawn_arcs(model.plot())) == 19 + 1
    assert "every feature in the frame" in model.plot().to_svg()
    assert len(find_drawn_arcs(model.plot(class_arcs=True))) == 19 + 20


def test_features_outside_the_blanket_are_greyed():
    model = bn.BeliefNetwork(dag=[("kind", "colour"), ("colour", "shape")]).fit(*make_mixed_table())
    dashed = {
        get_texts(node)[0]
        for node in find_svg_groups(model.plot(), "node")
        if get_path_attribute(node, "stroke-dasharray")
    }
    assert dashed == {"shape", "width", "height", "flag"}


def test_evidence_focus_and_difference():
    X, y = make_mixed_table()
    model = bn.BeliefNetwork(
        dag=[("kind", "colour"), ("colour", "shape"), ("width", "height")]
    ).fit(X, y)
    texts_by_node = {
        get_texts(node)[0]: get_texts(node)[1:]
        for node in find_svg_groups(model.plot(evidence={"shape": "dot"}), "node")
    }
    assert texts_by_node["shape"] == ["dot"]
    assert texts_by_node["colour"][1::2] == [
        f"{probability:.1%}" for probability in model.query("colour", {"shape": "dot"})
    ]
    assert set(find_drawn_arcs(model.plot(focus="shape"))) == {("colour", "shape")}
    other = bn.BeliefNetwork(dag=[("kind", "colour"), ("shape", "colour"), ("flag", "width")]).fit(
        X, y
    )
    arcs = find_drawn_arcs(model.plot(against=other))
    assert len({get_path_attribute(edge, "stroke") for edge in arcs.values()}) == len(arcs) == 4


@pytest.mark.parametrize("model", [bn.TAN(), bn.AODE()], ids=repr)
def test_a_long_chain_is_folded_to_the_shape_of_a_page(model):
    rng = np.random.default_rng(0)
    X = (rng.random((500, 50)) < 0.1).cumsum(axis=1) % 2
    graph = model.fit(X, rng.integers(0, 2, 500)).plot()
    *_, width, height = map(float, ElementTree.fromstring(graph.to_svg()).get("viewBox").split())
    assert 0.4 < width / height < 2.5
    pairs = {frozenset(arc) for arc in find_drawn_arcs(graph) if "class" not in arc}
    assert pairs == {frozenset((f"x{n}", f"x{n + 1}")) for n in range(49)}


def test_a_long_waterfall_merges_zero_contributions():
    X, y = bn.datasets.load_credit()
    model = bn.BeliefNetwork(dag=[("class", "checking_status")]).fit(X, y)
    labels = get_texts(ElementTree.fromstring(model.explain(X.iloc[0]).plot().to_svg()))
    assert [label for label in labels if ": " in label] == ["checking_status: <0"]
    assert "19 other features" in labels


def test_a_very_wide_model_notes_the_omitted_features():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 500))
    graph = bn.TAN().fit(X, X[:, 499]).plot()
    assert len(find_svg_groups(graph, "node")) == 81
    assert "420 are left out" in " ".join(graph.notes)
    assert ">x499<" in graph.to_svg()


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_drawings_are_saved_in_each_format(suffix, start, tmp_path):
    X, y = make_mixed_table()
    model = bn.AODE().fit(X, y)
    for drawing in (model.plot(), model.explain(X.iloc[0]).plot()):
        drawing.save(tmp_path / f"picture.{suffix}")
        assert (tmp_path / f"picture.{suffix}").read_bytes().startswith(start)


def test_an_explanation_prints_only_the_most_probable_of_many_classes():
    X = pd.DataFrame({"word": [f"w{n % 30}" for n in range(300)]})
    explanation = bn.NaiveBayes().fit(X, [f"c{n % 30}" for n in range(300)]).explain(X[29:30])
    for text in (repr(explanation), explanation._repr_html_()):
        assert "and 20 more classes" in text
        assert len(set(re.findall(r"\bc\d+", text))) == 10


def test_the_credit_tables_ranges_are_drawn_in_order():
    graph = bn.NaiveBayes().fit(*bn.datasets.load_credit()).plot(evidence={})
    texts_by_node = {
        get_texts(node)[0]: get_texts(node)[1::2] for node in find_svg_groups(graph, "node")
    }
    assert texts_by_node["checking_status"] == ["<0", "0<=X<200", ">=200", "no checking"]
