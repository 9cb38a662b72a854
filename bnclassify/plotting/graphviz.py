"""Layout and rendering with Graphviz."""

import os
import warnings
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, NamedTuple

from bnclassify.plotting.style import drawing_lock


class LayoutGeometry(NamedTuple):
    """The size of a layout, and each node's centre and size, in points from the bottom left."""

    width: float
    height: float
    boxes: dict[int, list[float]]


def compute_geometry(dot: str) -> LayoutGeometry:
    """Lay out `dot`, whose nodes must be named n0, n1 and so on."""
    header, *lines = (line.split() for line in render(dot, "plain").decode().split("\n"))
    nodes = (line for line in lines if line[:1] == ["node"])
    boxes = {int(node[1][1:]): [72 * float(inches) for inches in node[2:6]] for node in nodes}
    return LayoutGeometry(72 * float(header[2]), 72 * float(header[3]), boxes)


def to_svg(dot: str) -> str:
    """Render `dot` as an SVG element."""
    svg = render(dot, "svg").decode()
    return svg[svg.index("<svg") :]


def render(dot: str, file_format: str) -> bytes:
    """Render `dot` in `file_format`, one of Graphviz's output formats."""
    # Graphviz's warnings about fonts and small table cells do not affect the output.
    with drawing_lock, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        graph = _import_pygraphviz().AGraph(string=dot)
        if file_format == "png":
            size = graph.graph_attr.get("size")  # an explicit size implies print resolution
            graph.graph_attr.update(dpi="300" if size else "144", size=size or "40,40")
        return bytes(graph.draw(format=file_format, prog="dot"))


@cache
def _import_pygraphviz() -> Any:
    """Import pygraphviz and load its fonts, suppressing Fontconfig's messages."""
    try:
        import pygraphviz
    except ImportError as error:
        raise ImportError(
            f"Drawing needs pygraphviz, which did not load: {error}. On a slim Debian or Ubuntu "
            "image, run: apt-get install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1"
        ) from error
    # The wheel bundles a Fontconfig older than most systems' configuration files. On first reading
    # them, it writes harmless warnings directly to file descriptor 2.
    with ExitStack() as cleanup:
        with suppress(OSError), open(os.devnull, "w") as null_device:
            cleanup.callback(os.close, stderr := os.dup(2))
            cleanup.callback(os.dup2, stderr, 2)
            os.dup2(null_device.fileno(), 2)
        pygraphviz.AGraph(string="digraph { a }").draw(format="svg", prog="dot")
    return pygraphviz
