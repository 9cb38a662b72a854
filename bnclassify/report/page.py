"""Assembly of the report's HTML page."""

import base64
import hashlib
import html
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.schema import EncodedRows
from bnclassify.learning.model import Model
from bnclassify.plotting.graph import Graph
from bnclassify.plotting.style import drawing_lock, format_name
from bnclassify.plotting.summary import summarize_model
from bnclassify.report.evaluation import Evaluation
from bnclassify.report.graph_layout import convert_points_to_pixels, lay_out_cards
from bnclassify.report.live_model import serialize_model
from bnclassify.report.variable_details import CpdGetter, VariableDetails
from bnclassify.utils.errors import LimitError, NotDefinedError
from bnclassify.utils.files import PathLike, write_atomically

MAX_GRAPH_FEATURES = 120
"""The maximum number of features in the page's graph. The others appear only in its list."""

_N_SAMPLED_EXAMPLES = 3


class Report:
    """A page about a model, from `build_report`. A notebook shows it as it is."""

    def __init__(self, page: str) -> None:
        self._page = page

    def to_html(self) -> str:
        """Return the whole page, which needs no other file."""
        return self._page

    def save(self, path: PathLike) -> None:
        """Write the page to a file."""
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(self._page, "utf-8", "backslashreplace", "\n")

    def _repr_html_(self) -> str:
        # The iframe isolates the page's styles and script from the notebook's.
        return (
            '<iframe title="Model report" sandbox="allow-scripts" '
            f'style="width:100%;height:860px;border:0" srcdoc="{html.escape(self._page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return "<Report: show it in a notebook, or .save(path)>"


def build_report(
    title: str,
    model: Model,
    graph: Graph,
    cpd: CpdGetter | None,
    labelled: tuple[EncodedRows, pd.Index] | None,
) -> Report:
    """Render the report. With `labelled` rows and their index, it includes an evaluation."""
    with drawing_lock:
        import jinja2

    details = VariableDetails(model, cpd)
    evaluation = Evaluation(model, *labelled, details.effects.prior) if labelled else None
    live_model, arcs_svg, unavailable_reason = None, "", ""
    try:
        live_model = serialize_model(model)
    except (LimitError, NotDefinedError) as error:
        unavailable_reason = str(error)
    if live_model:
        arcs_svg, live_model["boxes"] = lay_out_cards(graph.scene, live_model["variables"])
        live_model["examples"] = _build_examples(model, evaluation)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template, styles, script = (
        resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "script.js")
    )
    page = environment.from_string(template).render(
        title=title,
        summary=summarize_model(model),
        outline=convert_points_to_pixels(graph.to_svg()),
        arcs=arcs_svg,
        notes=graph.notes,
        has_non_predictive_arcs=bool(model.find_non_predictive_arcs()),
        unavailable_reason=unavailable_reason,
        subject=details.subject,
        is_additive=details.effects.intercept is not None,
        has_interactions=any(len(term.features) > 1 for term in details.effects.terms),
        evaluation=evaluation,
        data={
            **details.to_page_data(),
            "live": live_model,
            "evaluation": evaluation and evaluation.to_page_data(),
        },
        styles=styles,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return Report(page)


def _build_examples(model: Model, evaluation: Evaluation | None) -> list[dict[str, Any]]:
    """Return the explained rows of `evaluation`, or without one, rows sampled from `model`."""
    if evaluation:
        return [
            {"label": f"Row {example.name}: {example.heading.lower()}", "codes": example.codes}
            for example in evaluation.examples
        ]
    sampled_codes = model.sample_rows(
        _N_SAMPLED_EXAMPLES, np.random.default_rng(0)
    ).codes.T.tolist()
    classes = model.schema.target.states
    return [
        {"label": f"Sampled row {number}: {format_name(classes[codes[-1]])}", "codes": codes[:-1]}
        for number, codes in enumerate(sampled_codes, 1)
    ]
