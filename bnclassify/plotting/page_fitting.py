"""Choosing the arrangement of a graph that best fits a page."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bnclassify.plotting import graphviz, layout
from bnclassify.plotting.columns import assign_columns
from bnclassify.plotting.graphviz import LayoutGeometry
from bnclassify.plotting.layout import Arrangement, Attributes
from bnclassify.plotting.plot_options import PlotOptions
from bnclassify.plotting.scene import Scene

_PAGE_SIZE, _LEGEND_HEIGHT = (1200, 950), 75  # points
_MIN_PAGE_RATIO = 0.68  # layouts under this fraction of the page tie, and the simplest is chosen
_MAX_SCREEN_PAGES = 1.25  # the accepted height, in pages, when no size is given
_COLUMN_GAP, _NODE_GAP = 40, 8  # points


class CandidateLayout(NamedTuple):
    """The node attributes and the arrangement of a graph, with the resulting geometry."""

    nodes: Mapping[int, Attributes]
    arrangement: Arrangement
    geometry: LayoutGeometry


def choose_layout(
    scene: Scene, node_variants: Iterable[Mapping[int, Attributes]], options: PlotOptions
) -> CandidateLayout:
    """Return the simplest layout that fits the page, or else the one that overflows least.

    For each of `node_variants` in turn, it tries layered arrangements and then columns.
    """
    width, height = _PAGE_SIZE if options.size is None else (72 * inches for inches in options.size)
    width, height = width - 2 * layout.PADDING, max(height - _LEGEND_HEIGHT, height / 2)

    def compute_layout(
        nodes: Mapping[int, Attributes], arrangement: Arrangement
    ) -> CandidateLayout:
        return CandidateLayout(
            nodes,
            arrangement,
            graphviz.compute_geometry(layout.to_dot(scene, nodes, arrangement, "")),
        )

    def compute_cost(candidate: CandidateLayout) -> tuple[bool, float]:
        page_ratio = max(
            candidate.geometry.width / width, candidate.geometry.height / height, _MIN_PAGE_RATIO
        )
        # On a screen, a tall drawing scrolls but a wide one shrinks.
        return options.size is None and candidate.geometry.width > width, page_ratio

    def has_acceptable_layout() -> bool:
        max_ratio = 1 if options.size else _MAX_SCREEN_PAGES
        return min(map(compute_cost, candidates)) <= (False, max_ratio)

    candidates: list[CandidateLayout] = []
    for nodes in node_variants:
        if candidates and nodes == candidates[-1].nodes:
            continue
        candidates += [
            compute_layout(nodes, arrangement)
            for arrangement in layout.list_arrangements(scene, options.direction)
        ]
        if not has_acceptable_layout() and options.direction == "auto":
            for arrangement in _generate_column_arrangements(
                scene, candidates[-1].geometry, width, height
            ):
                candidates.append(compute_layout(nodes, arrangement))
                if candidates[-1].geometry.width <= width:
                    break
        if has_acceptable_layout():
            break
    return min(candidates, key=compute_cost)


def _generate_column_arrangements(
    scene: Scene, geometry: LayoutGeometry, width: float, height: float
) -> Iterator[Arrangement]:
    """Yield column arrangements, from the most columns that may fit `width` down to two."""
    arcs = [(link.parent, link.child) for link in scene.links]
    boxes = dict(geometry.boxes)
    if scene.framed and not any(scene.target in arc for arc in arcs):  # it gets its own column
        width -= boxes.pop(scene.target)[2] + _COLUMN_GAP
    widths = sorted(box[2] for box in boxes.values())
    column_width = widths[len(widths) * 3 // 4] + _COLUMN_GAP
    nodes = sorted(boxes, key=lambda node: -scene.importances[node])
    heights = {node: boxes[node][3] + _NODE_GAP for node in nodes}
    # Match the page's aspect ratio, assuming that nodes cover half of the area.
    ideal_n_columns = math.ceil(
        math.sqrt(2 * width / height * sum(heights.values()) / column_width)
    )
    for n_columns in range(
        max(min(int((width + _COLUMN_GAP) / column_width), ideal_n_columns), 2), 1, -1
    ):
        yield Arrangement("LR", assign_columns(heights, arcs, n_columns, height))
