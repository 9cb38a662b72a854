"""Graphs as lists of parents, and as pgmpy DAGs under the user's names."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import networkx as nx

from bnclassify.utils.arrays import Ints

if TYPE_CHECKING:
    from pgmpy.base import DAG

type Parents = list[list[int]]
"""The parents of each variable, the most important first."""

type Arc = tuple[int, int]


def to_dag(parents: Parents, names: Sequence[Hashable]) -> "DAG":
    """Return `parents` as a pgmpy DAG over `names`, including isolated nodes."""
    from pgmpy.base import DAG

    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from((names[p], names[child]) for p, child in parents_to_arcs(parents))
    return dag


def build_naive_parents(n_variables: int) -> Parents:
    """Return the structure in which the class, which is last, is each feature's only parent."""
    return [*([n_variables - 1] for _ in range(n_variables - 1)), []]


def parents_to_arcs(parents: Parents) -> list[Arc]:
    """Return the ``(parent, child)`` pairs."""
    return [(parent, child) for child, group in enumerate(parents) for parent in group]


def arcs_to_parents(arcs: Iterable[Arc], n_variables: int) -> Parents:
    """Return the parents of each variable, in the order of the arcs."""
    parents: Parents = [[] for _ in range(n_variables)]
    for parent, child in arcs:
        parents[child].append(parent)
    return parents


def sort_topologically(parents: Parents, rank: Sequence[float] | None = None) -> list[int]:
    """Return the variables with parents before children, breaking ties by lowest `rank`."""
    graph = nx.DiGraph(parents_to_arcs(parents))
    graph.add_nodes_from(range(len(parents)))
    key = None if rank is None else lambda variable: (rank[variable], variable)
    return list(nx.lexicographical_topological_sort(graph, key))


def sort_forest_nodes(parent_indices: Ints) -> list[int]:
    """Return the nodes of a forest, parents first. `parent_indices` has -1 for a root."""
    return list(_sort_forest_nodes_cached(tuple(parent_indices.tolist())))


@lru_cache(maxsize=4)  # called again for each posterior draw of the parameters
def _sort_forest_nodes_cached(parent_indices: tuple[int, ...]) -> list[int]:
    return sort_topologically([[parent] * (parent >= 0) for parent in parent_indices])


def find_markov_blanket(parents: Parents, variable: int) -> list[int]:
    """Return a variable's parents, its children and their other parents."""
    families = [[child, *group] for child, group in enumerate(parents)]
    return sorted({v for family in families if variable in family for v in family} - {variable})
