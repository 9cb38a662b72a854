import itertools
import re
import tracemalloc

import numpy as np
import pyagrum
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.utils import limits
from tests.io.samples import ALARM, BNLEARN, GENIE, HUGIN, SAMPLES, XMLBIF

PYAGRUM_COMMENT = (
    "<!- OUTCOME are not used in pyAgrum BIFXML (see fast property) but are kept for "
    "compatibility->"
)


@pytest.fixture
def read_network_text(tmp_path):
    def open_text(name, text, target="smoke", file_encoding="latin-1", **arguments):
        (tmp_path / name).write_bytes(text.encode(file_encoding))
        return bn.BeliefNetwork.from_file(tmp_path / name, target, **arguments)

    return open_text


def add_xdsl_node(node):
    return GENIE.replace("</nodes>", f"{node}</nodes>")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        *SAMPLES.items(),
        ("weka.BIF", XMLBIF),
        ("a.hugin", f"class Fire {{ inputs = ();{HUGIN}}}"),
        ("a.oobn", f"class Fire\n{{ inputs = (heat); outputs = ();{HUGIN}}} % class Fire\n"),
        ("spaces.bif", f" \n\t{XMLBIF}"),
        ("spaces.xdsl", f"\n{GENIE}"),
        ("pyagrum22.bifxml", XMLBIF.replace("</NAME>", f"</NAME>\n{PYAGRUM_COMMENT}\n")),
    ],
    ids=lambda value: value[:14],
)
def test_each_dialect_gives_the_same_network(name, text, newline, read_network_text):
    model = read_network_text(name, text.replace("\n", newline))
    rows = list(itertools.product(["yes", "no"], ["very high", "mid", "low"]))
    assert_allclose(model.cpd("alarm").loc[rows, ["on", "quiet"]], ALARM)
    assert_allclose(model.cpd("heat"), [[1 / 3] * 3])
    assert model.classes_.tolist() == ["no", "yes"]
    joint = np.array([0.9 * 0.25, 0.1 * 0.9])
    assert_allclose(model.predict_proba([["mid", "on"]]), [joint / joint.sum()])


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_files_that_pyagrum_wrote(suffix, tmp_path):
    pyagrum.initRandom(1)
    network = pyagrum.fastBN("a{x|y|z}->c<-b[4];c->d[3];a->d<-b;lone")
    pyagrum.saveBN(network, str(tmp_path / f"model.{suffix}"))
    model = bn.BeliefNetwork.from_file(tmp_path / f"model.{suffix}", "c")
    expected = pyagrum.getPosterior(network, target="b", evs={"d": "2", "a": "y"}).toarray()
    assert_allclose(model.query("b", {"d": "2", "a": "y"}), expected, atol=1e-5)


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize("prefix", ["", "\n  "])
def test_xmlbif_named_bif_may_start_with_a_byte_order_mark(prefix, encoding, read_network_text):
    text = prefix + XMLBIF.replace("ISO-8859-1", "UTF-8").replace("mid", "tiède")
    assert (
        "tiède"
        in read_network_text("a.bif", text, file_encoding="utf-8-sig", encoding=encoding).states_[
            "heat"
        ]
    )


def test_a_syntax_error_in_xml_has_its_own_line_and_does_not_blame_the_encoding(read_network_text):
    with pytest.raises(ValueError, match=r"mismatched tag: line 29, column \d+\.$"):
        read_network_text("a.xmlbif", "\n\n" + XMLBIF.replace("</NETWORK>", ""))


def test_an_oobn_file_has_one_class_and_is_not_written(read_network_text, tmp_path):
    with pytest.raises(ValueError, match="classes 'Fire', 'Pump'"):
        read_network_text("a.oobn", f"class Fire {{{HUGIN}}} class Pump {{}}")
    with pytest.raises(ValueError, match="suffix"):
        read_network_text("a.net", HUGIN).export(tmp_path / "a.oobn")


@pytest.mark.parametrize("suffix", ["bif", "net"])
@pytest.mark.parametrize(
    ("labels", "ages"),
    [
        (["[18,40]", "(40,90]"], [40, 40.5]),
        (["(18,40]", "(40,90]"], [19, 90]),
        (["[18,40)", "[40,90)"], [18, 40]),
        (["(-Inf,-0.5]", "(-0.5,1e+03]", "(1e+03, Inf]"], [-7, 1000, 1001]),
        (["<40", ">=40"], [39, 40]),
        (["[0;1.5[", "[1.5;3[", "[3;10]"], None),
    ],
    ids=str,
)
def test_unquoted_intervals_are_single_states(suffix, labels, ages, read_network_text, tmp_path):
    rows = [[0.1, 0.9], [0.7, 0.3], [0.4, 0.6]][: len(labels)]
    if suffix == "bif":
        lines = "".join(f"({label}) {a}, {b};" for label, (a, b) in zip(labels, rows, strict=True))
        text = f"""variable age {{ type discrete [ {len(labels)} ] {{ {", ".join(labels)} }}; }}
            variable y {{ type discrete [ 2 ] {{ no, yes }}; }}
            probability ( age ) {{ table {f"{1 / len(labels)} " * len(labels)}; }}
            probability ( y | age ) {{ {lines} }}"""
    else:
        network = pyagrum.BayesNet()
        network.add(pyagrum.LabelizedVariable("age", "", labels))
        network.add(pyagrum.LabelizedVariable("y", "", ["no", "yes"]))
        network.addArc("age", "y")
        network.cpt("age").fillWith(1).normalize()
        network.cpt("y")[:] = rows
        pyagrum.saveBN(network, str(tmp_path / "written.net"))
        text = (tmp_path / "written.net").read_text()
    model = read_network_text(f"a.{suffix}", text, "y")
    assert model.states_["age"] == labels
    assert_allclose(model.predict_proba([[age] for age in ages or labels]), rows)


@pytest.mark.parametrize("name", ["bnlearn.bif", "fire.xmlbif", "hugin.net", "genie.xdsl"])
def test_a_row_of_zeros_is_uniform(name, read_network_text):
    message = "uniform.*'alarm', the row for 'smoke' = 'no', 'heat' = 'mid'\\."
    with pytest.warns(bn.BNClassifyWarning, match=message):
        model = read_network_text(name, re.sub(r"0\.25,? 0\.75", "0 0", SAMPLES[name]))
    rows = list(itertools.product(["yes", "no"], ["very high", "mid", "low"]))
    assert_allclose(model.cpd("alarm").loc[rows], [*ALARM[:4], [0.5, 0.5], ALARM[5]])


def test_pyagrums_xdsl_is_refused_where_its_order_is_in_doubt(tmp_path):
    path = str(tmp_path / "model.xdsl")
    pyagrum.saveBN(pyagrum.fastBN("a->c->b"), path)
    assert bn.BeliefNetwork.from_file(path, "c").n_features_in_ == 2
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), path)
    with pytest.raises(ValueError, match=r"pyAgrum wrote it.*'c'"):
        bn.BeliefNetwork.from_file(path, "c")


@pytest.mark.parametrize("name", ["table", "default", "variable", "property", "<5", "a/b", "0.5"])
def test_bif_names_may_be_keywords_or_signs(name, read_network_text):
    model = read_network_text("a.bif", BNLEARN.replace("heat", name).replace("mid", name))
    assert model.states_[name][1] == name


def test_bif_variables_may_hold_spaces_or_differ_only_by_case(read_network_text):
    model = read_network_text(
        "a.bif", BNLEARN.replace("heat", "room heat").replace("alarm", "Smoke")
    )
    assert set(model.dag_.edges()) == {("smoke", "Smoke"), ("room heat", "Smoke")}


@pytest.mark.parametrize("name", ["node", "net", "potential", "data", "decision", "node_1"])
def test_net_names_may_be_keywords(name, read_network_text):
    assert name in read_network_text("a.net", HUGIN.replace("heat", name)).states_


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ("subtype = number; state_values = (0 1 2.5);", ["0", "1", "2.5"]),
        ("subtype = interval; state_values = (-inf 1 2 inf);", ["< 1", "1 to 2", ">= 2"]),
        ("", ["0", "1", "2"]),
    ],
)
def test_hugin_states_with_no_labels(attributes, states, read_network_text):
    text = re.sub("node heat {[^}]*}", f'node heat {{ states = ("" "" ""); {attributes} }}', HUGIN)
    assert list(read_network_text("a.net", text).states_["heat"]) == states


@pytest.mark.parametrize("name", ["bnlearn.bif", "hugin.net", "fire.xmlbif"])
def test_names_in_another_encoding_need_it_named(name, read_network_text):
    text = SAMPLES[name].replace("mid", "tiède").replace(' encoding="ISO-8859-1"', "")
    with pytest.raises(ValueError, match=r"line \d+.*encoding='latin-1'"):
        read_network_text(name, text)
    assert "tiède" in read_network_text(name, text, encoding="latin-1").states_["heat"]
    assert "tiède" in read_network_text(name, text, file_encoding="utf-8-sig").states_["heat"]


def test_a_deterministic_node(read_network_text):
    node = """<deterministic id="d"><state id="a"/><state id="b"/><state id="c"/>
        <parents>heat alarm</parents><resultingstates>c a b b a c</resultingstates>
        </deterministic>"""
    assert read_network_text("a.xdsl", add_xdsl_node(node)).cpd("d").idxmax(axis=1).tolist() == [
        *"cabbac"
    ]


def test_a_noisy_max_node_is_the_worst_of_its_causes(read_network_text):
    off, leak = [0, 0, 1], [0.01, 0.04, 0.95]
    heat = {"mid": [0.5, 0.3, 0.2], "low": [0.1, 0.2, 0.7], "very high": off}
    alarm = {"quiet": [0.3, 0.1, 0.6], "on": off}
    parameters = " ".join(map(str, np.ravel([*heat.values(), *alarm.values(), leak])))
    node = f"""<noisymax id="harm"><state id="grave"/><state id="mild"/><state id="slight"/>
        <parents>heat alarm</parents><strengths>1 2 0 1 0</strengths>
        <parameters>{parameters}</parameters></noisymax>"""
    table = read_network_text("a.xdsl", add_xdsl_node(node)).cpd("harm")
    for warmth, sound in itertools.product(heat, alarm):
        expected = np.zeros(3)
        for a, b, c in itertools.product(range(3), repeat=3):
            expected[min(a, b, c)] += heat[warmth][a] * alarm[sound][b] * leak[c]
        assert_allclose(table.loc[warmth, sound], expected)


NOISY = (
    '<noisymax id="n"><state id="a"/><state id="b"/><parents>smoke</parents>{}</noisymax></nodes>'
)
INVALID_EDITS = {
    "bnlearn.bif": [
        ("0.25, 0.75;", "0.25, 0.75", "line 24"),
        ("variable heat", "varable heat", "Unexpected '{' at line 6, column 14"),
        ("0.7, 0.3;\n}", "0.7, 0.3;", "ends too soon, after line 24"),
        ("[ 3 ]", "[ 999999999 ]", r"'heat' \(line 6\).*needs 999,999,999"),
        ("{ yes, no }", "{ yes, yes }", "'smoke'.*state 'yes' twice"),
        ("discrete [ 2 ] { on, quiet }", "continuous", "'alarm'.*'continuous'"),
        ("  default .05, .95;\n", "", "'alarm'.*no row for 'smoke' = 'no', 'heat' = 'low'"),
        ("(no, mid)", "(yes, mid)", "more than one row for 'smoke' = 'yes', 'heat' = 'mid'"),
        ("(no, mid)", "(no, warm)", "'heat' = 'warm', but the states of 'heat' are"),
        ("(no, mid)", "(no)", "1 states in the row label"),
        ("0.25, 0.75", "0.25", "1 probabilities in the row for"),
        (".05, .95", ".05", "default row"),
        ("0.25, 0.75", "0.25, 0.57", r"'alarm' \(line 18\).*'mid' sums to 0.82"),
        ("0.25, 0.75", "-0.25, 1.25", "not between 0 and 1"),
        ("0.25, 0.75", "0.2.5, 0.75", "'0.2.5' is not a number"),
        ("smoke, heat )", "smoke, hat )", "parent 'hat' is not among the nodes"),
        ("( smoke )", "( smoke | alarm )", "cycle through"),
        ("( smoke )", "( fog )", "line 12 is for 'fog', which is not declared"),
        ("( smoke )", "( heat )", "line 15 is for 'heat', which already has one"),
        ("probability ( smoke ) {\n  table 1e-01, 0.9;\n}", "", "no table for 'smoke'"),
        ("smoke", "fog", "no node 'smoke', only 'fog'"),
    ],
    "javabayes.bif": [(" 0.75 0.95", "", "'alarm'.*10 probabilities where it needs 12")],
    "hugin.net": [
        ("discrete node", "continuous node", r"'smoke' \(line 8\).*'continuous node'"),
        ("node heat", "decision heat", "'heat'.*'decision'"),
        ("node heat", "utility heat", "'heat'.*'utility'"),
        ("node heat", "instance pump : Pump (a = b; c) {} node heat", "'pump'.*'instance'"),
        ("data = ( 1 1 1 );", "model_data = (1);", "'heat'.*no data"),
        ("( 1 1 1 )", "( 0 0 0 )", "'heat'.*sums to 0"),
        ("( 0.1 0.9 )", "( 0.1 0.4 )", "'smoke'.*sums to 0.5"),
        ("( 0.1 0.9 )", "( nan inf )", "'smoke'.*not between"),
        ("( 0.1 0.9 )", "(( 0.1 0.9 )", "'smoke'.*parentheses"),
        ("(heat)", "(heat alarm)", "line 19 needs one variable"),
        ('label = "";', 'label = ""', "line 11"),
    ],
    "fire.xmlbif": [
        ('TYPE="nature"', 'TYPE="decision"', r"'smoke' \(line 10\).*'decision'"),
        ("<FOR>heat</FOR>", "", "line 20 needs exactly one <for>"),
        ("</NETWORK>", "", "mismatched tag: line 27"),
        ("DEFINITION", "PROBABILITY", "XMLBIF 0.2"),
        ("BIF", "html", "root element is 'html'"),
        ("ISO-8859-1", "nonsense", "encoding"),
        ("]>", '<!ENTITY a "aaaa">]>', "Line 6 declares an XML entity"),
        ("]>", '<!ENTITY a SYSTEM "fire.xmlbif">]>', "Line 6 declares an XML entity"),
    ],
    "genie.xdsl": [
        *(
            ("</nodes>", f'<{kind} id="odd"/></nodes>', rf"'odd' \(line 21\).*'{kind}'")
            for kind in ("decision", "utility", "mau", "equation", "noisyadder")
        ),
        ('diagtype="target"', 'dynamic="plate"', "'smoke'.*dynamic"),
        ('id="heat">', 'id="smoke">', "'smoke'.*same name"),
        ("smoke heat<", "smoke smoke<", "parent 'smoke' twice"),
        (
            "</nodes>",
            NOISY.format("<strengths>0 0</strengths><parameters>1 0 0 1 0 1</parameters>"),
            "'n'.*each parent state once",
        ),
        (
            "</nodes>",
            NOISY.format("<strengths>0 1</strengths><parameters>1 1 0 1 0 1</parameters>"),
            "'n'.*must sum to 1",
        ),
    ],
}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [(name, *edit) for name, edits in INVALID_EDITS.items() for edit in edits],
)
def test_an_error_names_its_line_or_node(name, old, new, message, read_network_text):
    with pytest.raises(ValueError, match=f"Cannot read .*{name}: .*({message})"):
        read_network_text(name, SAMPLES[name].replace(old, new))


def generate_wide_bif(n_parents, n_children):
    roots, children = [f"r{n}" for n in range(n_parents)], [f"c{n}" for n in range(n_children)]
    lines = [f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in roots + children]
    families = roots + [f"{child} | {', '.join(roots)}" for child in children]
    return "\n".join(lines + [f"probability ( {f} ) {{ default 0.5, 0.5; }}" for f in families])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bif", generate_wide_bif(40, 1), "'c0', with 40 parents"),
        ("a.bif", generate_wide_bif(22, 10), "in all"),
        ("a.bif", generate_wide_bif(70, 1), "'c0'.*70 parents"),
        ("a.xdsl", "<smile>" + "<a>" * 100_000, "nested"),
    ],
    ids=["table", "model", "parents", "depth"],
)
def test_a_small_file_cannot_take_much_memory(name, text, message, read_network_text, monkeypatch):
    monkeypatch.setattr(limits, "NETWORK_FILE_BYTES", 2**20)
    tracemalloc.start()
    try:
        with pytest.raises(bn.LimitError, match=message):
            read_network_text(name, text, "r0")
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_a_large_file_is_refused(read_network_text, monkeypatch):
    monkeypatch.setattr(limits, "NETWORK_FILE_BYTES", len(BNLEARN))
    read_network_text("a.bif", BNLEARN)
    with pytest.raises(bn.LimitError, match="bytes"):
        read_network_text("a.bif", BNLEARN + " ")


def test_deep_parentheses_need_no_recursion(read_network_text):
    text = HUGIN.replace("( 0.1 0.9 )", "(" * 100_000 + "0.1 0.9" + ")" * 100_000)
    assert_allclose(read_network_text("a.net", text).cpd("smoke"), [[0.9, 0.1]])


def mutate_text(text, rng):
    pieces = re.findall(r"\w+|\s+|.", text)
    invalid_tokens = ["1e999", "-1", "nan", "0", "9" * 30, '"', "\0", "\xff", "/*", "&a;", "", "\\"]
    for _ in range(rng.integers(1, 4)):
        start, other = rng.integers(len(pieces), size=2)
        edits = [[], [rng.choice(invalid_tokens)], [pieces[other]], pieces[other : other + 12]]
        pieces[start : start + rng.choice([0, 1, 1, 8])] = edits[rng.integers(4)]
    return "".join(pieces[: None if rng.random() < 0.95 else rng.integers(len(pieces))])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_a_valid_network_or_a_clear_error(name, read_network_text):
    rng, errors = np.random.default_rng(0), []
    for _ in range(400):
        try:
            model = read_network_text(name, mutate_text(SAMPLES[name], rng))
        except ValueError as error:
            errors.append(str(error).partition(f"{name}: ")[2])
        else:
            assert_allclose(np.exp(model.score_samples([[None] * model.n_features_in_])), 1)
    assert 200 < len(errors) < 395
    assert [
        message
        for message in errors
        if not re.search(r"[Ll]ine \d|no (table|node)|cycle|encoding", message)
    ] == []


def test_load_points_to_from_file(tmp_path, read_network_text):
    model = read_network_text("a.bif", BNLEARN)
    with pytest.raises(ValueError, match=r"BeliefNetwork\.from_file\(.*a\.bif"):
        bn.load(tmp_path / "a.bif")
    model.save(tmp_path / "saved.net")
    assert bn.load(tmp_path / "saved.net").cpd("alarm").equals(model.cpd("alarm"))
    with pytest.raises(ValueError, match=r"suffix.*'\.bif'"):
        read_network_text("a.dne", BNLEARN)
