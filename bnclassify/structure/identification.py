"""Whether all the graphs of a Markov equivalence class give a causal query the same answer."""

from collections.abc import Callable, Collection, Iterator

import networkx as nx

from bnclassify.core.graphs import Arc, Parents, parents_to_arcs


def find_ambiguous_arcs(
    parents: Parents,
    undecided: Collection[Arc],
    outcomes: Collection[int],
    treatments: Collection[int],
    observed: Collection[int],
) -> list[Arc]:
    """Return undecided arcs whose direction changes P(outcomes | do(treatments), observed).

    The list is empty if and only if the query is identified. A treatment is ambiguous if a
    possibly causal path to an outcome or to the evidence leaves it by an undecided arc, unless
    setting it is the same as observing it in every graph (rule 2 of the do-calculus).

    Parameters
    ----------
    parents : list of lists
        One graph of the class.
    undecided : collection of (parent, child)
        Its arcs that some other graph of the class reverses.
    outcomes, treatments, observed : collection of int
        Disjoint sets of variables.
    """
    graph = _PartiallyDirectedGraph(parents, undecided)
    intervened, evidence = set(treatments), set(observed)

    def find_causal_neighbors(treatment: int) -> list[int]:
        targets = {*outcomes, *evidence}
        excluded = intervened | graph.parents[treatment]
        return [
            neighbor
            for neighbor in sorted(graph.undirected[treatment] - intervened)
            if not targets.isdisjoint(graph.find_possible_descendants(neighbor, excluded))
        ]

    while ambiguous := [t for t in sorted(intervened) if find_causal_neighbors(t)]:
        treatment = ambiguous[0]
        neighbors = find_causal_neighbors(treatment)
        backdoors = [
            start
            for start in (graph.parents[treatment] | graph.undirected[treatment]) - intervened
            if not set(outcomes).isdisjoint(
                graph.find_d_connected((treatment, start), intervened, evidence)
            )
        ]
        if backdoors:
            responsible = [neighbor for neighbor in neighbors if neighbor in backdoors] or neighbors
            return [
                (n, treatment) if n in parents[treatment] else (treatment, n) for n in responsible
            ]
        intervened.remove(treatment)
        evidence.add(treatment)
    return []


class _PartiallyDirectedGraph:
    """A graph whose undecided arcs have no direction, closed under Meek's rules."""

    def __init__(self, parents: Parents, undecided: Collection[Arc]) -> None:
        self.skeleton = nx.empty_graph(len(parents))
        self.skeleton.add_edges_from(parents_to_arcs(parents))
        self.parents = [
            {parent for parent in group if (parent, child) not in undecided}
            for child, group in enumerate(parents)
        ]
        self.undirected = [set[int]() for _ in parents]
        for parent, child in undecided:
            self.undirected[parent].add(child)
            self.undirected[child].add(parent)

    def find_possible_descendants(self, start: int, excluded: set[int]) -> Iterator[int]:
        """Yield the variables that an unshielded walk reaches without going against an arc."""

        def can_continue(previous: int, current: int, following: int) -> bool:
            is_shielded = following == previous or self.skeleton.has_edge(previous, following)
            return not is_shielded and following not in self.parents[current]

        return self._traverse((-1, start), excluded, can_continue)

    def find_d_connected(self, edge: Arc, excluded: set[int], evidence: set[int]) -> Iterator[int]:
        """Yield the variables that an open walk of definite status reaches, from a first edge."""

        def can_continue(previous: int, current: int, following: int) -> bool:
            if {previous, following} <= self.parents[current]:
                return current in evidence
            has_tail = current in self.parents[previous] or current in self.parents[following]
            # Rule 2 removes the arcs out of the treatment, so those shield nothing.
            is_removed = previous == edge[0] and previous in self.parents[following]
            is_adjacent = self.skeleton.has_edge(previous, following) and not is_removed
            is_shielded = following == previous or is_adjacent
            is_undirected = {previous, following} <= self.undirected[current]
            return current not in evidence and (has_tail or (is_undirected and not is_shielded))

        return self._traverse(edge, excluded, can_continue)

    def _traverse(
        self, edge: Arc, excluded: set[int], can_continue: Callable[[int, int, int], bool]
    ) -> Iterator[int]:
        """Search over edges, since whether a walk may continue depends on how it arrived."""
        visited, stack = {edge}, [edge]
        while stack:
            previous, current = stack.pop()
            yield current
            for following in self.skeleton[current].keys() - excluded:
                step = current, following
                if step not in visited and can_continue(previous, *step):
                    visited.add(step)
                    stack.append(step)
