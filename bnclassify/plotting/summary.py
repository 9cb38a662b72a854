"""The short text and HTML summary of a fitted model."""

import html

import numpy as np

from bnclassify.analysis.importance import compute_importances
from bnclassify.data.variables import Bins, Categories, Continuous
from bnclassify.learning.model import Model, PredictiveModel
from bnclassify.plotting.style import format_state

_KINDS = {Categories: "categorical", Bins: "binned", Continuous: "continuous"}


def summarize_model(model: PredictiveModel) -> dict[str, str]:
    """Return the summary of `model` as a mapping from heading to text."""
    schema, labels = model.schema, model.schema.target.states
    suffix = f" and {len(labels) - 6} more" * (len(labels) > 6)
    target = (
        f"{format_state(schema.target.name)}: {', '.join(map(format_state, labels[:6]))}{suffix}"
    )
    parameters = f"{model.count_parameters():,}"
    if not isinstance(model, Model):
        return {
            "target": target,
            "features": f"{model.n_features:,} counts",
            "parameters": parameters,
        }
    arcs = model.compute_arc_strengths()
    names = [format_state(name) for name in schema.names]
    kinds = [_KINDS[type(variable)] for variable in schema.features]
    feature_arcs = np.flatnonzero((arcs.parent != len(kinds)) & (arcs.child != len(kinds)))
    # An ensemble may have a pair in both directions, which is listed once.
    pairs: dict[frozenset[int], int] = {}
    for arc in feature_arcs[np.argsort(-arcs.strength[feature_arcs], kind="stable")[:6]]:
        pairs.setdefault(frozenset((arcs.parent[arc], arcs.child[arc])), arc)
    strongest = list(pairs.values())[:3]
    importances = compute_importances(model)
    top_features = [
        index for index in np.argsort(-importances, kind="stable")[:3] if importances[index] > 0
    ]
    fields = {
        "target": target,
        "features": ", ".join(
            f"{kinds.count(kind)} {kind}" for kind in _KINDS.values() if kind in kinds
        ),
        "arcs": f"{len(arcs.parent):,}, of which {len(feature_arcs):,} join features",
        "parameters": parameters,
        "most important": ", ".join(names[index] for index in top_features),
        "strongest arcs": ", ".join(
            f"{names[arcs.parent[index]]} -> {names[arcs.child[index]]}" for index in strongest
        ),
    }
    return {heading: text for heading, text in fields.items() if text}


class Summary(str):
    """A string that a console shows without quotes, and a notebook as a table."""

    _html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def build_summary(title: str, model: PredictiveModel) -> Summary:
    """Return the summary of `model` under `title`."""
    rows = summarize_model(model).items()
    summary = Summary("\n".join([title, *(f"  {heading:<15} {text}" for heading, text in rows)]))
    style = 'style="text-align:left"'
    body = "".join(
        f'<tr><th scope="row" {style}>{heading}</th><td {style}>{html.escape(text)}</td></tr>'
        for heading, text in rows
    )
    head = f'<tr><th colspan="2" {style}><code>{html.escape(title)}</code></th></tr>'
    summary._html = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return summary
