"""Write the table of docs/calls.md by asking a fitted model of each kind what it has."""

import inspect
import re
from collections import defaultdict
from functools import cache

import bnclassify as bn
from tests.manual.pages import ROOT

PAGE = ROOT / "docs" / "calls.md"
_ATTRIBUTES = ["dag_", "network_", "members_", "markov_blanket_", "log_marginal_likelihood_"]


@cache
def load_table():
    X, y = bn.datasets.load_credit()
    return X[["checking_status", "housing", "duration", "age"]][:200], y[:200]


@cache
def fit_models():
    """Return a fitted model and its features for each column of the table."""
    X, y = load_table()
    kinds = {
        "generative": bn.TAN(),
        "MLE": bn.TAN(parameters="mle"),
        "EM": bn.TAN(em=True),
        "conditional": bn.TAN(parameters="conditional"),
        "unbinned": bn.TAN(bins=None),
        "`AODE`": bn.AODE(),
        "`GaussianBayes`": bn.GaussianBayes(),
        "`AutoBayes`": bn.AutoBayes(),
    }
    labels = {"EM": y.where(y.index > 9)}  # with nothing missing, EM would be plain counting
    fitted = {name: (model.fit(X, labels.get(name, y)), X) for name, model in kinds.items()}
    given = bn.BeliefNetwork.from_pgmpy(kinds["generative"].network_, y.name)
    counts = X[["duration", "age"]]
    fitted |= {
        "given": (given, X),
        "`MultinomialBayes`": (bn.MultinomialBayes().fit(counts, y), counts),
    }
    return dict(sorted(fitted.items(), key=lambda item: item[0].startswith("`")))


def list_methods():
    """Return the names of the library's own methods that any classifier has."""
    actual = {
        name
        for model, _ in fit_models().values()
        for name, member in inspect.getmembers(type(model), inspect.isfunction)
        if member.__module__.startswith("bnclassify") and not name.startswith("_")
    }
    return sorted(actual)


def render_page():
    groups = defaultdict(list)
    for name in list_methods() + _ATTRIBUTES:
        groups[tuple(hasattr(model, name) for model, _ in fit_models().values())].append(
            f"`{name}`"
        )
    lines = [["call", *fit_models()], ["---", *[":-:"] * len(fit_models())]]
    for offered in sorted(groups, key=lambda offered: (sum(offered), offered), reverse=True):
        lines.append([", ".join(groups[offered]), *("yes" if has else "-" for has in offered)])
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return re.sub(r"^\| call \|.*\n(\|.*\n)*", text, PAGE.read_text("utf-8"), flags=re.MULTILINE)
