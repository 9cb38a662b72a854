"""A matplotlib figure that saves and shows like a graph. Importing this imports matplotlib."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from bnclassify.plotting import style
from bnclassify.plotting.fonts import find_font_families
from bnclassify.utils.files import PathLike, write_atomically


class Chart(Figure):
    """A matplotlib Figure. A notebook shows it as it is, with no need of pyplot."""

    def to_svg(self) -> str:
        """Return the chart as an SVG element, with its text as text."""
        buffer = io.StringIO()
        with (
            style.drawing_lock,
            matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
        ):
            self.savefig(
                buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        svg = buffer.getvalue()
        return svg[svg.index("<svg") :]

    def save(self, path: PathLike) -> None:
        """Write the chart to a .svg, .png or .pdf file."""
        file_format = Path(path).suffix.lower()[1:]
        with write_atomically(path) as temporary_path:
            if file_format == "svg":
                temporary_path.write_text(self.to_svg(), "utf-8")
            else:
                self.savefig(temporary_path, format=file_format, dpi=144)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Write the chart as matplotlib does."""
        with style.drawing_lock, warnings.catch_warnings():
            # One warning replaces matplotlib's one per glyph. SVG text uses the viewer's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if options.get("format") != "svg" or matplotlib.rcParams["svg.fonttype"] != "none":
                _set_fallback_fonts(self)
            super().savefig(*arguments, **options)

    _repr_svg_ = to_svg


type ChartOrAxes = Chart | Any
"""A new chart, or the axes that the caller passed as `ax`."""


def create_chart(width: float, height: float, ax: Axes | None = None) -> tuple[ChartOrAxes, Axes]:
    """Return a new chart of the given size in inches and its axes, or ``(ax, ax)`` if given."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax must be one matplotlib Axes; got a {type(ax).__name__}.")
        return ax, ax
    chart = Chart(figsize=(width, height), layout="constrained", facecolor=style.WHITE)
    axes = chart.add_subplot(facecolor=style.WHITE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(style.GREY)
    axes.tick_params(color=style.GREY, labelcolor=style.CHARCOAL, labelsize=9)
    for text in (axes.xaxis.label, axes.yaxis.label):
        text.set(color=style.CHARCOAL, fontsize=10)
    return chart, axes


def finalize_chart(target: ChartOrAxes) -> ChartOrAxes:
    """Return `target`. A caller's axes get fallback fonts now, as `Chart.savefig` will not run."""
    if isinstance(target, Axes):
        _set_fallback_fonts(target)
    return target


def get_text_options(**overrides: Any) -> dict[str, Any]:
    """Return matplotlib text properties that disable mathtext and TeX, plus `overrides`."""
    return {"parse_math": False, "usetex": False, "color": style.CHARCOAL, **overrides}


def set_bar_chart_labels(axes: Axes, row_labels: list[str], x_label: str) -> None:
    """Label the rows of a horizontal chart from the top down, and its x axis."""
    axes.set_yticks(range(len(row_labels)), row_labels, **get_text_options())
    axes.set_ylim(max(len(row_labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(x_label, **get_text_options())


def add_legend(owner: ChartOrAxes, handles: list[Any], labels: list[str], **options: Any) -> None:
    """Add a frameless legend to a chart or axes, with `labels` drawn as literal text."""
    for text in owner.legend(handles, labels, frameon=False, **options).get_texts():
        text.set(**get_text_options(fontsize=9))


def _set_fallback_fonts(artist: Artist) -> None:
    """Append fallback font families to each non-ASCII text in `artist`."""
    texts = [text for text in artist.findobj(Text) if not text.get_text().isascii()]
    families = find_font_families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
