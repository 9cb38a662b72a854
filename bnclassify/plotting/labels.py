"""The Graphviz HTML labels of nodes, and the legend."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bnclassify.plotting import style
from bnclassify.plotting.scene import SURE_PRESENCE, Scene
from bnclassify.plotting.style import escape_label, format_name, format_percent, format_state

_BAR_LENGTH, _COMPACT_BAR_LENGTH = 5.3, 2.8  # multiples of the font size
_COMPACT_NODE_THRESHOLD = 25  # with more nodes, bars are shorter and padding is smaller
_MAX_STATES = 7


@dataclass(frozen=True)
class NodeBelief:
    """The content of a node under evidence: a posterior, or the observed value as text."""

    content: pd.Series | str
    observed: bool


def build_node_attributes(
    scene: Scene, node: int, belief: NodeBelief | None, font_size: float, wrap_width: int
) -> dict[str, object]:
    """Return the DOT attributes of `node`, with its name wrapped at `wrap_width` characters."""
    name, is_class = format_name(scene.names[node]), node == scene.target
    fill = style.get_importance_colour(scene.importances[node] / (max(scene.importances) or 1.0))
    lines, size = style.wrap_text(name, wrap_width), font_size * (1.25 if is_class else 1)
    min_width = max(_estimate_cjk_width(line, size) for line in lines)
    text_colour, border, line_style = style.CHARCOAL, style.SLATE, "rounded,filled"
    if is_class:
        fill, text_colour, border = style.VERMILION, style.WHITE, style.VERMILION
    elif node in scene.outside_blanket:
        fill, text_colour, border, line_style = (
            style.LIGHT_GREY,
            style.SLATE,
            style.GREY,
            "rounded,filled,dashed",
        )
    text = "<BR/>".join(map(escape_label, lines))
    text = f"<B>{text}</B>" if is_class or belief or node == scene.focus else text
    title = f'<FONT COLOR="{text_colour}" POINT-SIZE="{size:g}">{text}</FONT>'
    if belief is None:
        return {
            "label": f"<{title}>",
            "style": line_style,
            "fillcolor": fill,
            "color": style.CHARCOAL if node == scene.focus else border,
            "penwidth": 2.5 if node == scene.focus else 0.8,
            "width": round((min_width + 22) / 72, 2),
            "height": round((0.5 if is_class else 0.32) * font_size / 12, 2),
        }
    if belief.observed:
        border, fill = style.CHARCOAL, fill if is_class else style.AMBER
        title = title.replace(style.SLATE, style.CHARCOAL)
    is_compact = len(scene.nodes) > _COMPACT_NODE_THRESHOLD
    cell = (
        f'COLSPAN="3" BGCOLOR="{fill}" CELLPADDING="{2 if is_compact else 4}" '
        f'WIDTH="{min_width + 12}"'
    )
    head = f"<TR><TD {cell}>{title}</TD></TR>"
    table = f'BORDER="{2 if belief.observed else 1}" COLOR="{border}" BGCOLOR="{style.WHITE}"'
    rows = _format_belief_rows(
        belief, style.VERMILION if is_class else style.BLUE, font_size, is_compact, wrap_width
    )
    table += f' CELLBORDER="0" CELLSPACING="0" CELLPADDING="{1 if is_compact else 2}"'
    return {"label": f"<<TABLE {table}>{head}{rows}</TABLE>>", "shape": "plain"}


def _format_belief_rows(
    belief: NodeBelief, colour: str, font_size: float, is_compact: bool, wrap_width: int
) -> str:
    content = belief.content
    length = round(font_size * (_COMPACT_BAR_LENGTH if is_compact else _BAR_LENGTH))
    if isinstance(content, str):
        lines = "<BR/>".join(map(escape_label, style.wrap_text(content, wrap_width)))
        text = f'<FONT POINT-SIZE="{font_size:g}">{lines}</FONT>'
        return f'<TR><TD COLSPAN="3" CELLPADDING="4">{text}</TD></TR>' if content else ""
    values, omitted = list(content.items()), []
    if len(values) > _MAX_STATES:
        top_indices = set((-content.to_numpy()).argsort(kind="stable")[: _MAX_STATES - 1].tolist())
        omitted = [
            probability for index, (_, probability) in enumerate(values) if index not in top_indices
        ]
        values = [pair for index, pair in enumerate(values) if index in top_indices]
        values.append((f"{len(omitted)} others", sum(omitted)))
    rows, padding = "", f'CELLPADDING="{1 if is_compact else 3}"'
    for state, probability in values:
        filled = round(probability * length)
        parts = ((filled, colour), (length - filled, style.LIGHT_GREY))
        cells = "".join(_format_cell(fill, width, 9) for width, fill in parts if width)
        name = format_state(state, min(wrap_width, 40))
        rows += (
            f'<TR><TD ALIGN="RIGHT" WIDTH="{_estimate_cjk_width(name, font_size) + 8}" {padding}>'
            f"{_format_caption(name, font_size)}</TD>"
            f"<TD>{_format_fixed_row(cells, length, 9)}</TD>"
            f'<TD ALIGN="RIGHT">{_format_caption(format_percent(probability), font_size)}</TD></TR>'
        )
    return rows


def format_legend(scene: Scene, font_size: float, *, evidence: bool, width: int) -> str:
    """Return the HTML label with the legend and `scene.notes`, at most `width` points wide."""
    max_importance = max(scene.importances) / (sum(scene.importances) or 1.0)
    entries = [
        (
            _format_swatch(style.IMPORTANCE_COLOURS, 12, 11),
            f"importance, up to {max_importance:.0%} of the total",
        )
    ]
    if evidence:
        entries.append((_format_swatch([style.AMBER], 24, 11), "observed"))
    if scene.outside_blanket & set(scene.nodes):
        grey = _format_fixed_row(_format_cell(style.LIGHT_GREY, 24, 11, border=1), 24, 11)
        entries.append((grey, "outside the Markov blanket"))
    strengths = scene.get_predictive_strengths()
    has_non_predictive = not scene.compared_names and any(
        link.is_non_predictive for link in scene.links
    )
    kinds = {link.kind for link in scene.links}
    # Each is a symbol, its caption, and whether to show it.
    optional_entries: list[tuple[str, str, bool]] = []
    if scene.is_resampled:
        sure_caption = f"sure: in {SURE_PRESENCE:.0%} of resamples or more"
        optional_entries = [
            (_format_swatch([style.CHARCOAL], 25, 3), sure_caption, True),
            (_format_swatch([style.AMBER], 25, 2), "likely: in the consensus", "likely" in kinds),
            (_format_dashes(style.GREY, 1), "doubtful: not in the consensus", "doubtful" in kinds),
        ]
    elif scene.compared_names:
        first, second = map(format_name, scene.compared_names)
        compelled_caption = "in both, but only one fixes its direction"
        optional_entries = [
            (_format_swatch([style.GREY], 25, 2), "in both", True),
            (_format_swatch([style.BLUE], 25, 3), f"only in {first}", "only_first" in kinds),
            (_format_dashes(style.VERMILION, 3), f"only in {second}", "only_second" in kinds),
            (_format_swatch([style.GREEN], 25, 3), f"reversed in {second}", "reversed" in kinds),
            (_format_swatch([style.AMBER], 25, 3), compelled_caption, "compelled" in kinds),
        ]
    elif strengths:
        widths = (math.ceil(scene.max_arc_width * fraction) for fraction in (0.2, 0.4, 0.65, 1))
        ramp = "".join(f"<TD>{_format_swatch([style.SLATE], 15, n)}</TD>" for n in widths)
        caption = "predictive arc; strength" if has_non_predictive else "arc strength,"
        entries.append(
            (_format_fixed_row(ramp, 60, 5), f"{caption} up to {max(strengths):.2g} nats")
        )
    entries += [(symbol, text) for symbol, text, is_shown in optional_entries if is_shown]
    if has_non_predictive:
        entries.append((_format_dashes(style.GREY, 2), "non-predictive arc"))
    if not all(link.directed for link in scene.links):
        line = _format_swatch([style.SLATE], 25, 2)
        entries.append((line, "no arrowhead: the data cannot decide the direction"))
    cells = [
        f'<TD WIDTH="80">{symbol}</TD>'
        f'<TD ALIGN="LEFT">{_format_caption(text, font_size, style.SLATE)}</TD>'
        for symbol, text in entries
    ]
    n_columns = min(len(cells), max(1, int(width / (90 + 18 * font_size))))
    rows = ["".join(cells[start : start + n_columns]) for start in range(0, len(cells), n_columns)]
    for line in textwrap.wrap(" ".join(scene.notes), max(60, int(2 * width / font_size))):
        rows.append(
            f'<TD COLSPAN="{2 * n_columns}">{_format_caption(line, font_size, style.SLATE)}</TD>'
        )
    body = "".join(f"<TR>{row}</TR>" for row in ['<TD HEIGHT="8"></TD>', *rows])
    return f'<<TABLE BORDER="0" CELLSPACING="2" CELLPADDING="1">{body}</TABLE>>'


def _format_cell(colour: str, width: int, height: int, border: int = 0) -> str:
    size = f'FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}"'
    return f'<TD {size} BGCOLOR="{colour}" BORDER="{border}" COLOR="{style.GREY}"></TD>'


def _format_swatch(colours: Sequence[str], width: int, height: int) -> str:
    boxes = "".join(_format_cell(colour, width, height) for colour in colours)
    return _format_fixed_row(boxes, width * len(colours), height)


def _format_dashes(colour: str, height: int) -> str:
    return _format_swatch([colour, style.WHITE] * 2 + [colour], 5, height)


def _format_fixed_row(cells: str, width: int, height: int) -> str:
    """Return `cells` as a one-row table of fixed size, which its parent cell cannot stretch."""
    size = f'FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}" ALIGN="RIGHT"'
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0" {size}><TR>{cells}</TR></TABLE>'


def _format_caption(text: str, font_size: float, colour: str = style.CHARCOAL) -> str:
    return (
        f'<FONT POINT-SIZE="{font_size * 5 / 6:.3g}" COLOR="{colour}">{escape_label(text)}</FONT>'
    )


def _estimate_cjk_width(text: str, size: float) -> int:
    """Return the width in points of `text` if it has CJK, which Graphviz may mismeasure, else 0."""
    is_wide = [unicodedata.east_asian_width(character) in "WF" for character in text]
    return round(size * (sum(is_wide) + 0.55 * is_wide.count(False))) if any(is_wide) else 0
