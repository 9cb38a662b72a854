"""The graph layout with a placeholder at each node, over which the page positions a card."""

import math
import re
from typing import Any

from bnclassify.plotting import graphviz, layout, page_fitting
from bnclassify.plotting.plot_options import PlotOptions
from bnclassify.plotting.scene import Scene

# In pixels; these must match page.css.
_CARD_WIDTH, _HEADER_HEIGHT, _ROW_HEIGHT, _INPUT_HEIGHT = 158, 27, 16, 22
_PAGE_INCHES, _NODES_PER_PAGE = (17.5, 13), 24


def lay_out_cards(
    scene: Scene, variables: list[dict[str, Any]]
) -> tuple[str, dict[int, list[int]]]:
    """Return the arcs as SVG, and the left, top, width and height of each node's card."""
    heights = {node: _compute_card_height(variables[node]) for node in scene.nodes}
    placeholder = {"label": "", "style": "invis", "fixedsize": "true", "width": _CARD_WIDTH / 72}
    nodes = {node: {**placeholder, "height": height / 72} for node, height in heights.items()}
    # A large graph can be panned, so the page area grows with the node count.
    scale = max(1.0, math.sqrt(len(nodes) / _NODES_PER_PAGE))
    options = PlotOptions(size=(scale * _PAGE_INCHES[0], scale * _PAGE_INCHES[1]))
    _, arrangement, geometry = page_fitting.choose_layout(scene, [nodes], options)
    boxes = {}
    for node, (x, y, *_) in geometry.boxes.items():
        left, top = x - _CARD_WIDTH / 2, geometry.height - y - heights[node] / 2
        boxes[node] = [
            round(left + layout.PADDING),
            round(top + layout.PADDING),
            _CARD_WIDTH,
            heights[node],
        ]
    svg = graphviz.to_svg(layout.to_dot(scene, nodes, arrangement, ""))
    return convert_points_to_pixels(re.sub(r' id="[^"]*"|<title>.*?</title>', "", svg)), boxes


def convert_points_to_pixels(svg: str) -> str:
    """Change the units of the width and height of Graphviz's `svg` from points to pixels."""
    return svg.replace('pt"', '"', 2)


def _compute_card_height(variable: dict[str, Any]) -> int:
    has_input = variable["form"] == "topStates" or variable["unit"] in ("number", "date")
    return int(_HEADER_HEIGHT + _ROW_HEIGHT * variable["rowCount"] + _INPUT_HEIGHT * has_input)
