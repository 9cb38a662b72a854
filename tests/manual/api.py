"""Write docs/api.md from the docstrings, so that it can be read without building the site."""

import inspect
import re
from collections import Counter, defaultdict
from functools import cached_property

import bnclassify as bn
from bnclassify.estimators.base import Predictor
from bnclassify.estimators.classifier import Classifier
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.plotting.figures import Chart
from bnclassify.report.page import Report
from tests.manual.pages import ROOT

PAGE = ROOT / "docs" / "api.md"
BASES = {
    Predictor: "On every classifier",
    Classifier: "On every classifier but MultinomialBayes",
    NetworkClassifier: "On a single network",
}
INTRODUCTION = """\
<!-- Written from the docstrings by `python -m tests.manual docs/api.md`. -->

# API reference

The classifiers and functions are imported from `bnclassify`. A name that ends in an underscore is
an attribute of a fitted model. [Which model offers which call](calls.md) is a table of its own.

| short for | in full |
|---|---|
| TAN | tree-augmented naive Bayes |
| SPODE, AODE | super-parent one-dependence estimator; averaged one-dependence estimators |
| KDB | k-dependence Bayes |
| MLE, EM | maximum likelihood estimate; expectation-maximisation |
| AIC, BIC, MDL | Akaike's and the Bayesian information criterion; minimum description length |
| DAG, CPD | directed acyclic graph; conditional probability distribution, here a table |
"""


def get_public_objects(test):
    """Return the exported objects that pass a test, in the order of their names."""
    return [member for name in sorted(bn.__all__) if test(member := getattr(bn, name))]


def get_subclasses(base):
    return get_public_objects(lambda member: inspect.isclass(member) and issubclass(member, base))


def render_page():
    classifiers, errors = get_subclasses(Predictor), get_subclasses(Exception)
    results = [kind for kind in get_subclasses(object) if kind not in classifiers + errors]
    results += [Chart, Report]
    functions = get_public_objects(inspect.isfunction)
    functions += [getattr(bn.datasets, name) for name in bn.datasets.__all__]
    uses = Counter(
        entry
        for kind in classifiers
        for entry in _parse_entries(_split_sections(kind)["Parameters"])
    )
    shared = [entry for entry, count in uses.items() if count > 2]
    sections = {
        "Classifiers": [text for kind in classifiers for text in _render_class(kind, shared)],
        "Shared arguments": [_format_entries(shared)],
        **{title: _list_members(base, "###") for base, title in BASES.items()},
        "Functions": [text for f in functions for text in _render_function(f.__name__, f, "###")],
        "Results": [text for kind in results for text in _render_class(kind)],
        "Errors and warnings": [
            _format_entries((e.__name__, "", inspect.getdoc(e)) for e in errors)
        ],
    }
    contents = [f"- [{title}](#{title.lower().replace(' ', '-')})" for title in sections]
    contents[0] += ": " + ", ".join(f"[{k.__name__}](#{k.__name__.lower()})" for k in classifiers)
    blocks = [INTRODUCTION, "\n".join(contents)]
    for title, texts in sections.items():
        blocks += [f"## {title}", *texts]
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"


def _render_class(kind, shared=()):
    texts = [f"### {kind.__name__}"]
    if issubclass(kind, Predictor):
        texts.append(_format_signature(kind.__name__, kind))
    return [
        *texts,
        *_render_docstring(kind, shared),
        *_list_members(kind, "####", f"{kind.__name__}."),
    ]


def _list_members(kind, level, prefix=""):
    """Return a class's attributes and methods, less those that a section of their own has."""
    own_result = [base for base in kind.__mro__ if base.__module__.startswith("bnclassify")]
    owners = [base for base in own_result if base is kind or base not in BASES]
    attributes, methods, listed = [], [], _split_sections(kind)["Attributes"]
    for name in dict.fromkeys(name for base in owners for name in vars(base)):
        member = getattr(kind, name, None) if name[0] != "_" else None
        if inspect.ismethod(member) and not issubclass(kind, Predictor):
            continue  # only the library makes a result
        if isinstance(member, property | cached_property) and not re.search(
            rf"\b{name}\b.* : ", listed
        ):
            attributes.append((name, "", inspect.getdoc(member)))
        elif inspect.isroutine(member) and member.__module__.startswith("bnclassify"):
            methods += _render_function(prefix + name, member, level)
    return [_format_entries(attributes), *methods]


def _render_function(name, function, level):
    return [f"{level} {name}", _format_signature(name, function), *_render_docstring(function)]


def _format_signature(name, function):
    arguments = [
        argument.replace(annotation=argument.empty)
        for argument in inspect.signature(function).parameters.values()
        if argument.name != "self"
    ]
    if inspect.isclass(function):
        order = [name for name, _, _ in _parse_entries(_split_sections(function)["Parameters"])]
        arguments.sort(key=lambda argument: order.index(argument.name))
    return f"`{name}{inspect.Signature(arguments)}`".replace("'", '"')


def _render_docstring(thing, shared=()):
    for heading, text in _split_sections(thing).items():
        if heading in ("Parameters", "Attributes"):
            yield _format_entries(entry for entry in _parse_entries(text) if entry not in shared)
            if names := [f"`{entry[0]}`" for entry in _parse_entries(text) if entry in shared]:
                yield f"It takes the [shared arguments](#shared-arguments) {', '.join(names)}."
        elif heading in ("Returns", "Raises"):
            for name, kind, about in _parse_entries(text):
                yield f"**{heading}** `{name}`{f' ({kind})' * bool(kind)}. {_join_lines(about)}"
        elif heading == "Examples":
            yield "```pycon\n{}\n```".format(re.sub(r" *# doctest:.*", "", text))
        else:
            yield f"**{heading}.** " * bool(heading) + text.replace("``", "`")


def _split_sections(thing):
    """Return the sections of a numpydoc docstring by heading; the first has none."""
    pieces = ["", *re.split(r"\n+(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing))]
    return defaultdict(str, zip(pieces[::2], pieces[1::2], strict=True))


def _parse_entries(text):
    return re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n +.*)*)", text, re.MULTILINE)


def _format_entries(entries):
    return "\n".join(
        f"- `{name}`{f' ({_join_lines(kind)})' * bool(kind)}"
        f"{f': {_join_lines(about)}' * bool(about)}"
        for name, kind, about in entries
    )


def _join_lines(text):
    return " ".join(text.replace("``", "`").split())
