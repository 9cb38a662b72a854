"""The families that contain the class, as the cliques of a junction tree."""

from collections.abc import Iterable, Iterator, Sequence

import networkx as nx
import numpy as np

from bnclassify.core.graphs import Parents, sort_topologically
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp

type Axes = tuple[int, ...]
type CliqueTables = dict[int, Floats]
"""A table for each clique, keyed by the variable whose family the clique is."""


class JunctionTree:
    """A junction tree whose cliques are the families of the class (the root) and its children.

    Each of those families must be a clique in `parents`, so a child's parents all lie in one
    earlier clique. Tables have the class as first axis, and their other axes in topological order.
    """

    def __init__(self, parents: Parents, sizes: Ints, information: Floats) -> None:
        self.root, self.parents, self.sizes = len(parents) - 1, parents, sizes
        # The most informative go first, so that the order of the columns does not matter.
        order = sort_topologically(parents, [*(-information).tolist(), -np.inf])
        self._rank = {variable: rank for rank, variable in enumerate(order)}
        self.children = [v for v in order if self.root in parents[v]]
        self.axes = {v: self._sort_axes([v, *parents[v]]) for v in (self.root, *self.children)}
        self.parent_cliques = {child: self.find_clique(parents[child]) for child in self.children}

    def _sort_axes(self, variables: Iterable[int]) -> Axes:
        return (self.root, *sorted(set(variables) - {self.root}, key=self._rank.__getitem__))

    def find_clique(self, variables: Iterable[int]) -> int:
        """Return the first clique that contains `variables`, which must be pairwise adjacent."""
        return max([self.root, *variables], key=self._rank.__getitem__)

    def create_zero_tables(self) -> CliqueTables:
        """Return a table of zeros for each clique."""
        return {clique: np.zeros(self.sizes[list(axes)]) for clique, axes in self.axes.items()}

    def expand_to_clique(self, table: Floats, axes: Sequence[int], clique: int) -> Floats:
        """Return `table`, whose variables are `axes`, reshaped to broadcast over `clique`."""
        clique_axes = self.axes[clique]
        transposed = table.transpose([axes.index(v) for v in clique_axes if v in axes])
        return transposed.reshape([self.sizes[v] if v in axes else 1 for v in clique_axes])

    def marginalize_table(self, table: Floats, clique: int, retained: Axes) -> Floats:
        """Return the `table` of `clique` summed over all variables but the `retained` ones."""
        summed_axes = tuple(axis for axis, v in enumerate(self.axes[clique]) if v not in retained)
        marginal: Floats = table.sum(axis=summed_axes)
        return marginal

    def get_separator(self, child: int) -> Axes:
        """Return the variables that the clique of `child` shares with its parent clique."""
        return self.axes[child][:-1]

    def iter_euler_tour(self) -> Iterator[tuple[int, int, Axes]]:
        """Yield the source, destination and separator of each step of a depth-first tour."""
        tree = nx.DiGraph(
            (parent_clique, child) for child, parent_clique in self.parent_cliques.items()
        )
        tree.add_node(self.root)
        for parent_clique, child, direction in nx.dfs_labeled_edges(tree, self.root):
            if child != self.root:
                ends = (parent_clique, child) if direction == "forward" else (child, parent_clique)
                yield *ends, self.get_separator(child)

    def normalize_potentials(self, potentials: CliqueTables) -> CliqueTables:
        """Return the log CPTs and the root's log joint that the log `potentials` define."""
        tables = dict(potentials)
        for child in reversed(self.children):
            total, parent_clique = log_sum_exp(tables[child], axis=-1), self.parent_cliques[child]
            tables[child] = tables[child] - total[..., None]
            tables[parent_clique] = tables[parent_clique] + self.expand_to_clique(
                total, self.get_separator(child), parent_clique
            )
        tables[self.root] = tables[self.root] - log_sum_exp(
            tables[self.root].reshape(-1, 1), axis=0
        )
        return tables

    def compute_joints(self, log_tables: CliqueTables) -> CliqueTables:
        """Return the joint of each clique, given the result of `normalize_potentials`."""
        joints = {self.root: np.exp(log_tables[self.root])}
        for child, parent_clique in self.parent_cliques.items():
            parent_joint = self.marginalize_table(
                joints[parent_clique], parent_clique, self.get_separator(child)
            )
            joints[child] = parent_joint[..., None] * np.exp(log_tables[child])
        return joints
