"""The candidate arrangements of a scene, and their DOT text."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import networkx as nx

from bnclassify.plotting import style
from bnclassify.plotting.columns import LayerAssignment
from bnclassify.plotting.plot_options import PlotOptions
from bnclassify.plotting.scene import Link, Scene

_FONT = "Helvetica,Arial,sans-serif"
_NODE_DEFAULTS = {"shape": "box", "fontname": _FONT, "fontsize": 12, "margin": "0.13,0.05"}
_MAX_LAYERS = {"TB": 12, "LR": 7}
_VERTICAL_DIRECTIONS = "TB", "BT"
_PORTS = {"tailport": "e", "headport": "w"}
_DIFFERENCE_COLOURS = {
    "only_first": style.BLUE,
    "only_second": style.VERMILION,
    "reversed": style.GREEN,
    "compelled": style.AMBER,
}
_CONFIDENCE_STYLES = {
    "plain": (style.CHARCOAL, 2.2, "solid", 8),
    "likely": (style.AMBER, 1.8, "solid", 4),
    "doubtful": (style.GREY, 1.0, "dashed", 1),
}

PADDING = 14.4
"""The margin around a drawing, in points."""

type Attributes = Mapping[str, object]


class Arrangement(NamedTuple):
    """A Graphviz `rankdir`, and explicit layers or None to layer the nodes by depth."""

    direction: str
    layers: LayerAssignment | None = None


def list_arrangements(scene: Scene, direction: str) -> list[Arrangement]:
    """Return the candidate layered arrangements for `direction`, the simplest first."""
    if direction != "auto":
        return [Arrangement(direction)]
    candidates, depths = [Arrangement("TB"), Arrangement("LR")], _compute_depths(scene)
    # Folding stays readable only for a forest of long chains.
    children, parents = {link.child for link in scene.links}, {link.parent for link in scene.links}
    is_chain_forest = len(children) == len(scene.links) >= 4 * len(children - parents)
    if is_chain_forest and scene.target not in parents:
        depth = len(set(depths.values()))
        for fold_direction, max_layers in _MAX_LAYERS.items():
            if (n_folds := math.ceil(depth / max_layers)) > 1:
                layer_by_node = {
                    node: _wrap_depth(node_depth, math.ceil(depth / n_folds))
                    for node, node_depth in depths.items()
                }
                candidates.append(Arrangement(fold_direction, LayerAssignment(layer_by_node)))
    return candidates


def to_dot(
    scene: Scene,
    nodes: Mapping[int, Attributes],
    arrangement: Arrangement,
    legend: str,
    options: PlotOptions | None = None,
) -> str:
    """Return `scene` as DOT. User text appears only in labels, which must already be escaped."""
    direction, layers = arrangement
    is_vertical = direction in _VERTICAL_DIRECTIONS
    graph: dict[str, object] = {
        "rankdir": direction,
        "bgcolor": style.WHITE,
        "fontname": _FONT,
        "pad": round(PADDING / 72, 2),
        "nodesep": 0.22 if is_vertical else 0.1 if layers else 0.16,
        "ranksep": 0.42 if is_vertical else 0.55,
        "compound": "true",
        "label": legend,
    }
    if options and options.size:
        graph["size"] = "{:g},{:g}".format(*options.size)
    lines = [
        f"graph {_format_attributes(graph)}",
        f"node {_format_attributes(_NODE_DEFAULTS)}",
        f"edge {_format_attributes({'arrowsize': 0.7})}",
    ]
    lines += [
        f"n{node} {_format_attributes({'id': f'node-{node}', **nodes[node]})}"
        for node in scene.nodes
    ]
    lines += [
        *_format_edges(scene, is_vertical, layers),
        *_format_layout_edges(scene, is_vertical, layers),
    ]
    if scene.framed:
        frame = {
            "label": "",
            "style": "rounded",
            "color": style.VERMILION,
            "penwidth": 1.2,
            "margin": 14,
            "peripheries": 1,
        }
        members = " ".join(f"n{node}" for node in sorted(scene.framed))
        lines.append(
            f"subgraph cluster_children {{ graph {_format_attributes(frame)}; {members} }}"
        )
    if options and options.title:
        # The graph's label holds the legend, so the title labels a cluster around all nodes.
        text = f"<<B>{style.escape_label(style.format_name(options.title))}</B>>"
        title_attributes = {
            "label": text,
            "labelloc": "b" if direction == "BT" else "t",
            "fontsize": options.font_size * 4 / 3,
            "fontcolor": style.CHARCOAL,
            "peripheries": 0,
        }
        lines[3:] = [
            f"subgraph cluster_all {{ graph {_format_attributes(title_attributes)}; "
            f"{'; '.join(lines[3:])} }}"
        ]
    return "digraph model {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _format_edges(scene: Scene, is_vertical: bool, layers: LayerAssignment | None) -> Iterator[str]:
    layer_by_node = layers.layer_by_node if layers else {}
    max_strength = max(scene.get_predictive_strengths(), default=0) or 1
    degree = Counter(end for link in scene.links for end in (link.parent, link.child))
    leaf_counts = Counter(link.parent for link in scene.links if degree[link.child] == 1)
    exits = {
        (link.parent, layer_by_node[link.child] > layer_by_node[link.parent])
        for link in scene.links
        if layer_by_node
    }
    leaves_placed: Counter[int] = Counter()
    for link in scene.links:
        tail, head = link.parent, link.child
        attributes = _build_edge_attributes(scene, link, max_strength)
        if layers:
            span = layer_by_node[head] - layer_by_node[tail]
            attributes["minlen"], ends = abs(span), ["tailport", "headport"]
            if span < 0:
                tail, head, ends = head, tail, ends[::-1]
                attributes.setdefault("dir", "back")
            if span and not is_vertical:
                # Do not end an arc at a port that outgoing arcs use, as they hide its arrowhead.
                is_port_used = (link.child, span < 0) in exits
                attributes |= {end: _PORTS[end] for end in ends[: 1 if is_port_used else 2]}
        elif degree[head] == 1 and leaf_counts[tail] > (8 if is_vertical else 16):
            attributes["minlen"] = 1 + leaves_placed[tail] % min(4, 1 + leaf_counts[tail] // 8)
            leaves_placed[tail] += 1
        yield f"n{tail} -> n{head} {_format_attributes(attributes)}"


def _format_layout_edges(
    scene: Scene, is_vertical: bool, layers: LayerAssignment | None
) -> Iterator[str]:
    """Yield the invisible edges that position components, and the edge to the frame."""
    depths, layer_by_node = _compute_depths(scene), layers.layer_by_node if layers else {}
    has_feature_parent = {link.child for link in scene.links if link.parent != scene.target}
    linked = {end for link in scene.links for end in (link.parent, link.child)}
    for left, right in layers.invisible_arcs if layers else ():
        yield f'n{left} -> n{right} [style="invis"]'
    isolated = [
        node
        for node in scene.nodes
        if node not in linked and node != scene.target and node not in layer_by_node
    ]
    isolated.sort(key=lambda node: -scene.importances[node])
    groups = [
        [node for node in isolated if (node in scene.framed) == is_framed]
        for is_framed in (True, False)
    ]
    entries = [
        node for node in scene.nodes if node in scene.framed and node in linked - has_feature_parent
    ]
    if framed_nodes := [
        node for node in scene.nodes if node in scene.framed and node in layer_by_node
    ]:
        start = layer_by_node.get(scene.target, -1)
        nearest = min(
            (layer_by_node[node] for node in framed_nodes),
            key=lambda layer: (layer == start, abs(layer - start - 0.1)),
        )
        entries = [node for node in framed_nodes if layer_by_node[node] == nearest]
    elif depths:
        # The edge to the frame should enter from above, so it targets a node in the top layer.
        heights = _compute_depths(scene, reverse=True)
        entries = [
            node for node in entries if heights[node] == max(heights[other] for other in entries)
        ]
    for group in groups:
        # Isolated nodes are stacked in columns, the most important first.
        n_rows = math.ceil(math.sqrt(len(group) * (2.5 if is_vertical else 0.25))) or 1
        n_columns = math.ceil(len(group) / n_rows)
        for upper, lower in zip(group, group[n_columns:], strict=False):
            yield f'n{upper} -> n{lower} [style="invis"]'
        if group and group[0] in scene.framed:
            entries = entries or group[:n_columns]
    if scene.framed:
        entries = entries or sorted(scene.framed)
        yield _format_frame_edge(scene.target, entries[len(entries) // 2], layer_by_node)


def _format_frame_edge(target: int, entry: int, layer_by_node: Mapping[int, int]) -> str:
    """Return the edge from the class `target` to node `entry`, clipped at the frame."""
    arrow = {"color": style.VERMILION, "penwidth": 2.2, "weight": 10}
    span = layer_by_node[entry] - layer_by_node[target] if target in layer_by_node else 1
    if span < 0:
        reversed_attributes = {"ltail": "cluster_children", "dir": "back", "minlen": -span}
        return f"n{entry} -> n{target} {_format_attributes(arrow | reversed_attributes)}"
    forward_attributes = {"lhead": "cluster_children", "minlen": span}
    return f"n{target} -> n{entry} {_format_attributes(arrow | forward_attributes)}"


def _build_edge_attributes(scene: Scene, link: Link, max_strength: float) -> dict[str, object]:
    attributes: dict[str, object] = (
        {} if link.directed and link.kind != "bidirectional" else {"dir": "none"}
    )
    if scene.is_resampled:
        colour, width, line_style, weight = _CONFIDENCE_STYLES[link.kind]
        presence = f"{link.strength:.0%}"
        attributes |= {
            "color": colour,
            "penwidth": width,
            "style": line_style,
            "weight": weight,
            "tooltip": presence,
        }
        label = {
            "label": f'" {presence}"',
            "fontname": _FONT,
            "fontsize": 9,
            "fontcolor": style.SLATE,
        }
        return attributes if link.kind == "plain" else attributes | label
    if link.strength or link.kind != "only_second":  # the arcs of a bare DAG have no strength
        attributes["tooltip"] = f"{link.strength:.3g} nats"
    class_links_to_all = (
        sum(link.parent == scene.target for link in scene.links) >= len(scene.nodes) - 1
    )
    relative_strength = min(link.strength / max_strength, 1)
    width = round(0.7 + (scene.max_arc_width - 0.7) * relative_strength**0.75, 2)
    colour, is_class_arc = style.SLATE, link.parent == scene.target and link.kind == "plain"
    if scene.compared_names:
        colour, width = (
            (_DIFFERENCE_COLOURS[link.kind], 2.2)
            if link.kind in _DIFFERENCE_COLOURS
            else (style.GREY, 1.0)
        )
    elif is_class_arc:
        colour = style.VERMILION + ("70" if class_links_to_all else "")
    elif link.is_non_predictive:
        colour, width = style.GREY, 1.0
    elif len(scene.links) > 1.5 * len(scene.nodes):  # in a dense graph, opacity shows strength
        colour += f"{round(70 + 185 * relative_strength):02X}"
    attributes |= {"color": colour, **({} if is_class_arc else {"weight": 4}), "penwidth": width}
    if link.kind == "only_second" or (
        link.is_non_predictive and not (scene.compared_names or is_class_arc)
    ):
        attributes["style"] = "dashed"
    return attributes


def _compute_depths(scene: Scene, *, reverse: bool = False) -> dict[int, int]:
    """Return each linked node's topological generation; empty if a comparison has a cycle."""
    graph = nx.DiGraph((link.parent, link.child) for link in scene.links)
    if not nx.is_directed_acyclic_graph(graph):
        return {}
    return {
        node: depth
        for depth, layer in enumerate(
            nx.topological_generations(graph.reverse() if reverse else graph)
        )
        for node in layer
    }


def _wrap_depth(depth: int, n_layers: int) -> int:
    """Map `depth` to one of `n_layers` layers, alternating between ascending and descending."""
    fold_index, offset = divmod(depth, n_layers)
    return n_layers - 1 - offset if fold_index % 2 else offset


def _format_attributes(attributes: Attributes) -> str:
    pairs = (
        f"{key}={value}" if key == "label" and value else f'{key}="{value}"'
        for key, value in attributes.items()
    )
    return f"[{', '.join(pairs)}]"
