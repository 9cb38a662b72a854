"""The nodes and links that a drawing of a model includes."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
import numpy as np
from networkx.utils import UnionFind

from bnclassify.analysis.importance import compute_importances
from bnclassify.core.graphs import Arc, arcs_to_parents, find_markov_blanket
from bnclassify.learning.model import ArcStrengths, Model
from bnclassify.plotting.style import format_name
from bnclassify.structure.equivalence import find_reversible_arcs

SURE_PRESENCE = 0.9
"""The minimum fraction of resamples for an arc to be drawn as "sure"."""

_MAX_UNFRAMED_CLASS_ARCS = 8
_THIN_ARC_NODE_THRESHOLD = 40
_MIN_ARC_LIMIT = 60
_MIN_PAIR_LIMIT = 10


@dataclass
class Link:
    """An arc to draw, with an arrowhead if it is `directed`.

    `kind` is "plain", or "bidirectional" for an ensemble's pair of features. In a comparison it
    may be "only_first", "only_second", "reversed" or "compelled" (a collider fixes its direction
    in only one of the graphs). Among resamples it may be "likely" or "doubtful".
    """

    parent: int
    child: int
    strength: float
    kind: str = "plain"
    directed: bool = True
    is_non_predictive: bool = False
    """Whether the arc models only the features' distribution, not the class posterior."""


@dataclass
class Scene:
    """The nodes, as schema positions, and the links of a drawing.

    Attributes
    ----------
    framed : set of int
        Children of the class whose arcs from it are replaced by one arc to a surrounding frame.
    outside_blanket : set of int
        Features outside the Markov blanket of the class.
    notes : list of str
        Captions that state what is omitted.
    """

    names: list[Any]
    target: int
    importances: list[float]
    nodes: list[int]
    links: list[Link]
    outside_blanket: set[int]
    framed: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    focus: int | None = None
    compared_names: tuple[str, str] | None = None
    """In a comparison, the names of the two models."""
    is_resampled: bool = False
    """Whether the strength of a link is the fraction of resamples that contain it."""
    is_ensemble: bool = False

    @classmethod
    def from_model(cls, model: Model, undecided: Container[Arc] = ()) -> Scene:
        """Return the full scene of `model`. Arcs in `undecided` get no arrowhead."""
        names, parents = list(model.schema.names), model.get_parents()
        target, arcs = len(names) - 1, model.compute_arc_strengths()
        blanket = range(target) if parents is None else find_markov_blanket(parents, target)
        importances = [*compute_importances(model).tolist(), 0.0]
        scene = cls(
            names, target, importances, list(range(len(names))), [], {*range(target)} - {*blanket}
        )
        if parents is None:
            scene.links = _build_ensemble_links(arcs, target)
            scene.is_ensemble = True
            scene.notes.append("Arcs are weighted by the members that have them.")
        else:
            arc_fields = arcs.parent.tolist(), arcs.child.tolist(), arcs.strength.tolist()
            non_predictive = model.find_non_predictive_arcs()
            scene.links = [
                Link(
                    *arc,
                    directed=arc[:2] not in undecided,
                    is_non_predictive=arc[:2] in non_predictive,
                )
                for arc in zip(*arc_fields, strict=True)
            ]
        return scene

    @classmethod
    def from_dag(cls, dag: Any) -> Scene:
        """Return the scene of a pgmpy DAG or networkx DiGraph, without a class or strengths."""
        names, numbered = list(dag), nx.convert_node_labels_to_integers(nx.DiGraph(dag))
        links = [Link(parent, child, 0.0) for parent, child in numbered.edges()]
        return cls(names, -1, [0.0] * len(names), list(numbered), links, set())

    def get_predictive_strengths(self) -> list[float]:
        """Return the strengths of the predictive links, which determine their widths."""
        return [link.strength for link in self.links if not link.is_non_predictive]

    @property
    def max_arc_width(self) -> float:
        """The width in points of the strongest arc, which is smaller in a large graph."""
        return 4.5 if len(self.nodes) <= _THIN_ARC_NODE_THRESHOLD else 2.8

    def rename_nodes(self, labels: Mapping[int, object]) -> None:
        """Replace the name of each node in `labels`."""
        self.names = [labels.get(node, name) for node, name in enumerate(self.names)]

    def mark_differences(self, other: Scene, names: tuple[str, str]) -> None:
        """Add the arcs of `other` and mark where the CPDAGs differ; `names` label the two."""
        are_graphs = not (self.is_ensemble or other.is_ensemble)
        reversible, other_reversible = (
            scene._find_reversible_arcs() if are_graphs else set() for scene in (self, other)
        )
        indices = self._add_nodes(other)
        unmatched = {(indices[link.parent], indices[link.child]): link for link in other.links}
        for link in self.links:
            arc = link.parent, link.child
            is_reversed = arc not in unmatched
            match = unmatched.pop(arc[::-1] if is_reversed else arc, None)
            if match is None:
                link.kind = "only_first"
            elif "bidirectional" not in (link.kind, match.kind):
                reversible_count = (arc in reversible) + (
                    (match.parent, match.child) in other_reversible
                )
                if reversible_count == 2:
                    link.directed &= not is_reversed
                elif is_reversed or reversible_count:
                    link.kind, link.directed = "reversed" if is_reversed else "compelled", True
        self.links += [
            Link(*arc, link.strength, "only_second", link.directed)
            for arc, link in unmatched.items()
        ]
        self.compared_names, self.outside_blanket = names, set()
        if are_graphs and all(link.kind == "plain" for link in self.links):
            self.notes.append("The two graphs are equivalent: they imply the same independences.")

    def _find_reversible_arcs(self) -> set[Arc]:
        arcs = ((link.parent, link.child) for link in self.links)
        return find_reversible_arcs(arcs_to_parents(arcs, len(self.names)))

    def _add_nodes(self, other: Scene) -> list[int]:
        """Add the nodes that only `other` has, and return this scene's index of each of its nodes.

        Nodes are matched by name. The two classes match each other if neither name is shared.
        """
        indices = {name: index for index, name in enumerate(self.names)}
        if other.target >= 0 and self.names[self.target] not in other.names:
            indices.setdefault(other.names[other.target], self.target)
        for name, importance in zip(other.names, other.importances, strict=True):
            if indices.setdefault(name, len(self.names)) == len(self.names):
                self.nodes.append(len(self.names))
                self.names.append(name)
                self.importances.append(importance)
        return [indices[name] for name in other.names]

    def restrict_to_blanket(self, focus: int) -> None:
        """Restrict the scene to `focus` and its Markov blanket."""
        children = {
            link.child
            for link in self.links
            if link.parent == focus and link.kind != "bidirectional"
        }
        incident_links = [
            link
            for link in self.links
            if focus in (link.parent, link.child) or link.child in children
        ]
        neighbours = {focus} | {end for link in incident_links for end in (link.parent, link.child)}
        self.links = [
            link for link in self.links if link.parent in neighbours and link.child in neighbours
        ]
        self.nodes, self.focus = [node for node in self.nodes if node in neighbours], focus
        self.notes.append(f"The neighbourhood of {format_name(self.names[focus])}.")

    def limit_size(self, max_features: int, class_arcs: bool | str, required: set[int]) -> None:
        """Keep `max_features` features, `required` first; frame class arcs and prune weak ones."""
        features = [node for node in self.nodes if node != self.target]
        if len(features) > max_features:
            self.notes.append(
                f"The strongest {max_features} of {len(features)} features are drawn; "
                f"{len(features) - max_features} are left out, with their arcs."
            )
            removed = set(features) - self._select_features(features, max_features, required)
            self.nodes = [node for node in self.nodes if node not in removed]
            self.links = [
                link
                for link in self.links
                if link.parent not in removed and link.child not in removed
            ]
        class_links = [
            link for link in self.links if link.parent == self.target and link.kind == "plain"
        ]
        # A frame around a small part of the graph would take more space than its arcs.
        is_crowded = len(class_links) > max(_MAX_UNFRAMED_CLASS_ARCS, len(self.nodes) / 3)
        if class_links and (is_crowded if class_arcs == "auto" else not class_arcs):
            self.framed = {link.child for link in class_links}
            self.links = [
                link for link in self.links if link.parent != self.target or link.kind != "plain"
            ]
            self.notes.append(
                f"{format_name(self.names[self.target])} is a parent of every feature in the frame."
            )
            if undecided := sum(not link.directed for link in class_links):
                self.notes.append(
                    f"The data cannot decide the direction of {undecided} of those arcs."
                )
        self._prune_links()
        self._orient_bidirectional_links()

    def _select_features(self, features: list[int], count: int, required: set[int]) -> set[int]:
        """Greedily select `count` features by importance and by arc strength to those selected."""
        neighbours = defaultdict(list)
        for link in self.links:
            neighbours[link.parent].append((link.child, link.strength))
            neighbours[link.child].append((link.parent, link.strength))
        priorities = {node: self.importances[node] for node in features}
        priorities |= {node: np.inf for node in features if node in required or node == self.focus}
        for _ in range(count):
            del priorities[selected := max(priorities, key=priorities.__getitem__)]
            for other, strength in neighbours[selected]:
                if other in priorities:
                    priorities[other] = max(
                        priorities[other], self.importances[other] + strength / 2
                    )
        return set(features) - set(priorities)

    def _prune_links(self) -> None:
        """On a dense graph, keep the strongest spanning forest and the strongest other arcs."""
        feature_links = [link for link in self.links if link.parent != self.target]
        components, forest, others = UnionFind(), list[Link](), list[Link]()
        feature_links.sort(key=lambda link: (link.is_non_predictive, -link.strength))
        if self.compared_names:  # differences are kept before the arcs that both graphs have
            feature_links.sort(key=lambda link: link.kind in ("plain", "bidirectional"))
        for link in feature_links:
            (others if components[link.parent] == components[link.child] else forest).append(link)
            components.union(link.parent, link.child)
        has_bidirectional = any(link.kind == "bidirectional" for link in feature_links)
        max_links = (
            max(_MIN_PAIR_LIMIT, len(forest))
            if has_bidirectional
            else max(_MIN_ARC_LIMIT, 2 * len(self.nodes))
        )
        if len(feature_links) <= max_links:
            return
        self.links = [link for link in self.links if link.parent == self.target] + (
            forest + others
        )[:max_links]
        self.notes.append(
            f"{max_links} of {len(feature_links):,} arcs between features are drawn: "
            "the strongest that join them up"
            f"{', then the strongest others' * (max_links > len(forest))}."
        )

    def _orient_bidirectional_links(self) -> None:
        """Point bidirectional links away from the most important nodes, for layout."""
        bidirectional = [link for link in self.links if link.kind == "bidirectional"]
        graph = nx.Graph((link.parent, link.child) for link in bidirectional)
        rank: dict[int, int] = {}
        for root in sorted(graph, key=lambda node: -self.importances[node]):
            if root not in rank:
                rank |= {node: index for index, node in enumerate(nx.bfs_tree(graph, root))}
        for link in bidirectional:
            link.parent, link.child = sorted((link.parent, link.child), key=rank.__getitem__)


def _build_ensemble_links(arcs: ArcStrengths, target: int) -> list[Link]:
    """Merge the two directions of each pair, weighted by the members that contain it."""
    low, high = np.minimum(arcs.parent, arcs.child), np.maximum(arcs.parent, arcs.child)
    pairs = ArcStrengths.merge_duplicates(low, high, arcs.strength, arcs.weight)
    arc_fields = (
        pairs.parent.tolist(),
        pairs.child.tolist(),
        (pairs.strength * pairs.weight).tolist(),
    )
    return [
        Link(target, first, weight)
        if second == target
        else Link(first, second, weight, "bidirectional")
        for first, second, weight in zip(*arc_fields, strict=True)
    ]
