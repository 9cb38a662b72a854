"""Assignment of nodes to a few columns, for a graph whose layered layout exceeds the page.

Arcs may then point either left or right.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from bnclassify.core.graphs import Arc
from bnclassify.utils.arrays import Ints

_ARC_HEIGHT = 9  # the points of height that an arc adds to each column that it crosses
# Penalties, in points of height, for an arc that points left, crosses a column or stays within a
# column, and for a branch that reverses direction.
_BACKWARD_COST, _CROSSING_COST, _SAME_COLUMN_COST, _REVERSAL_COST = 1, 12, 80, 24
_N_SWEEPS = 3


class LayerAssignment(NamedTuple):
    """The layer (column) of each node, and invisible arcs that align components side by side."""

    layer_by_node: Mapping[int, int]
    invisible_arcs: Sequence[Arc] = ()


def assign_columns(
    heights: Mapping[int, float], arcs: Sequence[Arc], n_columns: int, max_height: float
) -> LayerAssignment:
    """Assign each node a column, minimizing arc lengths and column heights over `max_height`."""
    graph = nx.Graph(arcs)
    graph.add_nodes_from(heights)
    columns: dict[int, int] = {}
    invisible_arcs, rightmost_node = list[Arc](), -1
    for nodes in sorted(nx.connected_components(graph), key=len, reverse=True):
        component_arcs = [arc for arc in arcs if arc[0] in nodes]
        component_columns = (
            _ComponentColumnSearch(component_arcs, heights, n_columns, max_height).find_columns()
            if component_arcs
            else {min(nodes): 0}
        )
        start = columns.get(rightmost_node, -1) + 1
        if start + max(component_columns.values()) >= n_columns:
            start = 0
        if start:
            invisible_arcs.append(
                (rightmost_node, min(component_columns, key=component_columns.__getitem__))
            )
        columns |= {node: start + column for node, column in component_columns.items()}
        rightmost_node = max(component_columns, key=component_columns.__getitem__)
    return LayerAssignment(columns, invisible_arcs)


class _ComponentColumnSearch:
    """Local search for the columns of one component, indexed breadth-first from its barycentre."""

    def __init__(
        self, arcs: list[Arc], heights: Mapping[int, float], n_columns: int, max_height: float
    ) -> None:
        graph = nx.Graph(arcs)
        root = min(nx.barycenter(graph))
        tree_parents = {root: root, **dict(nx.bfs_predecessors(graph, root))}
        index_by_node = {node: index for index, node in enumerate(tree_parents)}
        self._nodes, self._n_columns, self._max_height = list(tree_parents), n_columns, max_height
        self._tree_parents = np.array([index_by_node[node] for node in tree_parents.values()])
        self._heights = np.array([heights[node] for node in tree_parents])
        self._arcs = np.array([[index_by_node[end] for end in arc] for arc in arcs]).T

    def find_columns(self) -> dict[int, int]:
        """Return each node's zero-based column, after reversing subtrees and then moving nodes."""
        root_columns = {(self._n_columns - 1) // 2, self._n_columns // 2, 0}
        columns = min(map(self._optimize_reversals, sorted(root_columns)), key=self._compute_cost)
        for node in list(range(len(columns))) * _N_SWEEPS:
            candidates = np.tile(columns, (self._n_columns, 1))
            candidates[:, node] = range(self._n_columns)
            columns = min([columns, *candidates], key=self._compute_cost)
        return dict(zip(self._nodes, (columns - columns.min()).tolist(), strict=True))

    def _optimize_reversals(self, root_column: int) -> Ints:
        """Return the columns after greedily reversing each subtree that lowers the cost."""
        reversals = [False] * len(self._nodes)
        columns = self._propagate_columns(root_column, reversals)
        best_cost = self._compute_cost(columns)
        for node in list(range(1, len(reversals))) * _N_SWEEPS:
            reversals[node] ^= True
            candidate = self._propagate_columns(root_column, reversals)
            if (cost := self._compute_cost(candidate)) < best_cost:
                columns, best_cost = candidate, cost
            else:
                reversals[node] ^= True
        return columns

    def _propagate_columns(self, root_column: int, reversals: list[bool]) -> Ints:
        """Put each node beside its tree parent, turning at `reversals` and at the outer columns."""
        columns, directions = [root_column], [1]
        for parent, is_reversed in zip(self._tree_parents[1:].tolist(), reversals[1:], strict=True):
            direction = -directions[parent] if is_reversed else directions[parent]
            directions.append(
                direction if 0 <= columns[parent] + direction < self._n_columns else -direction
            )
            columns.append(columns[parent] + directions[-1])
        return np.array(columns)

    def _compute_cost(self, columns: Ints) -> float:
        tails, heads = columns[self._arcs]
        indices, offsets = (
            np.arange(self._n_columns)[:, None],
            columns - columns[self._tree_parents],
        )
        crossing_counts = ((tails - indices) * (heads - indices) < 0).sum(axis=1)
        column_heights = (
            np.bincount(columns, self._heights, self._n_columns) + _ARC_HEIGHT * crossing_counts
        )
        return float(
            np.linalg.norm(column_heights, 4) / 3
            + np.linalg.norm(np.maximum(column_heights - self._max_height, 0))
            + _BACKWARD_COST * np.count_nonzero(heads < tails)
            + _CROSSING_COST * crossing_counts.sum()
            + _SAME_COLUMN_COST * np.count_nonzero(heads == tails)
            + _REVERSAL_COST * np.count_nonzero(offsets * offsets[self._tree_parents] < 0)
        )
