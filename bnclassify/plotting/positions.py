"""Node coordinates for exported network files."""

import math
from contextlib import suppress

import networkx as nx

from bnclassify.core.graphs import Arc, Parents, parents_to_arcs
from bnclassify.plotting import graphviz, layout
from bnclassify.plotting.scene import Link, Scene

type Point = tuple[int, int]

_MARGIN = 20
# Graphviz routes an arc through each layer that it crosses; above these limits that takes minutes.
_MAX_NODES, _MAX_TOTAL_SPAN = 500, 2000


def compute_node_corners(parents: Parents, size: Point) -> list[Point]:
    """Return the top left corner of each node's box of `size`, with parents above children."""
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(parents)))
    graph.add_edges_from(parents_to_arcs(parents))
    generations = list(nx.topological_generations(graph))
    points = _compute_grid_positions(generations, size)
    if len(graph) <= _MAX_NODES:
        # Transitive arcs, which include most arcs from the class, do not affect the layers.
        reduced = nx.transitive_reduction(graph)
        if _estimate_total_span(reduced, generations) <= _MAX_TOTAL_SPAN:
            with suppress(ImportError):
                points = _compute_graphviz_positions(list(graph), sorted(reduced.edges), size)
    left, top = map(min, zip(*points.values(), strict=True))
    return [(points[node][0] - left + _MARGIN, points[node][1] - top + _MARGIN) for node in graph]


def _estimate_total_span(graph: nx.DiGraph, generations: list[list[int]]) -> int:
    """Return an upper bound on the total number of layers that the arcs span."""
    depths = {node: depth for depth, nodes in enumerate(generations) for node in nodes}
    for node in reversed(depths):
        if graph.out_degree(node) > graph.in_degree(node):
            depths[node] = min(depths[child] for child in graph[node]) - 1
    return sum(depths[child] - depths[parent] for parent, child in graph.edges)


def _compute_graphviz_positions(nodes: list[int], arcs: list[Arc], size: Point) -> dict[int, Point]:
    links = [Link(parent, child, 0.0) for parent, child in arcs]
    scene = Scene(nodes, nodes[-1], [0.0] * len(nodes), nodes, links, set())
    box = {"label": "", "fixedsize": "true", "width": size[0] / 72, "height": size[1] / 72}
    dot = layout.to_dot(scene, dict.fromkeys(nodes, box), layout.Arrangement("TB"), "")
    return {
        node: (round(x), round(-y))
        for node, (x, y, *_) in graphviz.compute_geometry(dot).boxes.items()
    }


def _compute_grid_positions(generations: list[list[int]], size: Point) -> dict[int, Point]:
    """Position each generation below the previous one, centred and wrapped into rows."""
    n_columns = max(8, math.isqrt(sum(map(len, generations))))
    rows = [
        generation[start : start + n_columns]
        for generation in generations
        for start in range(0, len(generation), n_columns)
    ]
    return {
        node: ((2 * index - len(row)) * (size[0] + _MARGIN) // 2, depth * (size[1] + 2 * _MARGIN))
        for depth, row in enumerate(rows)
        for index, node in enumerate(row)
    }
