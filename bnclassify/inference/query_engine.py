"""The interface for probabilistic queries, and its implementation for discrete networks."""

import heapq
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnclassify.data.schema import EncodedRows
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.joint import normalize_log_weights
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import LimitError

_GRID = 3 * np.sinh(np.linspace(-3.5, 3.5, 281))  # in scales, denser near the centre
_MAX_GRID_POINTS = 1200
_BRANCHES_PER_BATCH = 64  # partial assignments that are bounded at once


class Marginals(NamedTuple):
    """The posterior of every variable in each row. It is undefined for a zero-probability row."""

    log_evidence: Floats
    """Of shape (n_rows,)."""
    states: Floats
    """For each row, the probability of each state of each variable, concatenated."""
    mean: Floats
    """Of shape (n_rows, n_continuous)."""
    sd: Floats


class QueryEngine(ABC):
    """Answers queries on a joint distribution. In its rows the class may be observed too."""

    engine: InferenceEngine
    """The tables of the discrete variables."""

    @abstractmethod
    def apply_evidence(self, evidence: Evidence) -> QueryEngine:
        """Return the distribution under the likelihoods and interventions in `evidence`."""

    @abstractmethod
    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated nanoseconds per row of `rows`."""

    @abstractmethod
    def compute_log_marginal(self, rows: EncodedRows, query_variable: int) -> Floats:
        """Return log P(discrete `query_variable`, evidence), of shape (n_states, n_rows)."""

    @abstractmethod
    def compute_marginals(self, rows: EncodedRows) -> Marginals:
        """Return the posterior of every variable in each of `rows`."""

    @abstractmethod
    def find_most_probable(self, row: EncodedRows) -> EncodedRows:
        """Return the most probable completion of `row`, which must have positive probability."""

    def compute_log_density(self, rows: EncodedRows) -> Floats:
        """Return the log density of the observed numbers in each class, apart from the tables."""
        return np.zeros((self.engine.networks.families.sizes[-1], len(rows)))

    def iterate_class_joints(self, row: EncodedRows) -> Iterator[tuple[int, Floats]]:
        """Yield the position of each missing feature, and its joint posterior with the class.

        That has a column for each class, and a row for each state or for each point of a grid.
        """
        offsets, target = self.engine.state_offsets, len(row.codes) - 1
        logs, states, _, _ = self.compute_marginals(
            enumerate_joint_states(row, [target], np.diff(offsets))
        )
        joints = states.T * normalize_log_weights(logs)
        for position in np.flatnonzero(row.codes[:-1, 0] < 0).tolist():
            yield position, joints[offsets[position] : offsets[position + 1]]


@dataclass(frozen=True)
class DiscreteQueryEngine(QueryEngine):
    """Answers queries on one discrete network, or on a mixture."""

    engine: InferenceEngine

    def apply_evidence(self, evidence: Evidence) -> DiscreteQueryEngine:
        """Return the networks under the likelihoods and interventions in `evidence`."""
        return DiscreteQueryEngine(self.engine.apply_evidence(evidence))

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated nanoseconds per row of `rows`."""
        return 3 * self.engine.estimate_cost(rows) + 50.0 * len(self.engine.networks.families)

    def compute_log_marginal(self, rows: EncodedRows, query_variable: int) -> Floats:
        """Return log P(variable `query_variable`, evidence), of shape (n_states, n_rows)."""
        return self.engine.compute_log_marginal(rows.codes, query_variable)

    def compute_marginals(self, rows: EncodedRows) -> Marginals:
        """Return the posterior of every variable in each of `rows`."""
        empty = np.empty((len(rows), 0))
        return Marginals(*self.engine.compute_marginals(rows.codes), empty, empty)

    def find_most_probable(self, row: EncodedRows) -> EncodedRows:
        """Return the most probable completion of `row`, which must have positive probability.

        One network needs one pass. The members of a mixture may disagree, so it needs branch and
        bound: the mixture of their own maxima bounds every completion of a partial assignment.
        """
        engine, offsets = self.engine, self.engine.state_offsets
        sizes, counter = np.diff(offsets), itertools.count()
        best, best_log, n_visited_tables, queue = row.codes, -np.inf, 0, [(-np.inf, 0, row.codes)]
        while branches := [
            heapq.heappop(queue)[2]
            for _ in range(_BRANCHES_PER_BATCH)
            if queue and -queue[0][0] > best_log
        ]:
            codes = np.hstack(branches)
            n_visited_tables += codes.shape[1] * len(engine.networks.families)
            if n_visited_tables > limits.SEARCHED_TABLES:
                raise LimitError(
                    f"The members disagree too much about {(row.codes < 0).sum()} missing values "
                    "to find their most probable joint states. Give more evidence, ask one of "
                    "members_, or use marginals for each variable's own most probable state."
                )
            bounds, mode_weights = engine.compute_marginals(codes, maximise=True)
            modes = [mode_weights[:, a:b].argmax(axis=1) for a, b in itertools.pairwise(offsets)]
            candidates = np.array(modes, codes.dtype)
            logs = engine.compute_log_marginal(candidates, -1)[0]
            if logs.max() > best_log:
                best, best_log = candidates[:, [logs.argmax()]], logs.max() + 1e-9
            support = np.where(
                codes.T < 0, np.maximum.reduceat(mode_weights, offsets[:-1], axis=1), np.inf
            )
            for branch in np.flatnonzero((bounds > best_log) & (codes < 0).any(axis=0)):
                branch_variables = [int(support[branch].argmin())]
                children = enumerate_joint_states(
                    replace(row, codes=codes[:, [branch]]), branch_variables, sizes
                ).codes
                heapq.heappush(queue, (-bounds[branch], next(counter), children))
        return replace(row, codes=best)


def build_density_grid(centres: Floats, scales: Floats) -> Floats:
    """Return sorted grid points that resolve densities with these `centres` and `scales`."""
    points = np.unique(centres[:, None] + scales[:, None] * _GRID)
    return points[:: len(points) // _MAX_GRID_POINTS + 1]


def enumerate_joint_states(
    row: EncodedRows, positions: list[int], sizes: Ints, span: slice = slice(None)
) -> EncodedRows:
    """Return a copy of `row` for each joint state, within `span`, of the variables `positions`."""
    state_indices = np.arange(*span.indices(int(sizes[positions].prod())))
    rows = row.take(np.zeros(len(state_indices), np.intp))
    if positions:
        rows.codes[positions] = np.unravel_index(state_indices, tuple(sizes[positions]))
    return rows
