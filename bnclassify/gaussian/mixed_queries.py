"""Prediction and queries for a conditional linear Gaussian network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.integration import (
    EliminationMode,
    FactorBuffer,
    GroupWorkspace,
    add_observed_log_densities,
    compute_factors,
)
from bnclassify.gaussian.nodes import GaussianNodes, NodeArrays
from bnclassify.gaussian.row_factors import VirtualEvidence
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.joint import normalize_log_weights
from bnclassify.inference.query_engine import (
    Marginals,
    QueryEngine,
    build_density_grid,
    enumerate_joint_states,
)
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import LimitError
from bnclassify.utils.runtime import raise_if_cancelled

_MAX_BATCH_ROWS = 1024  # rows that share one network of virtual evidence


@dataclass(frozen=True)
class MixedQueryEngine(QueryEngine):
    """Queries on tables for the discrete variables and Gaussian nodes for the continuous ones.

    Attributes
    ----------
    interventions : tuple of int
        The positions of the variables that are set by interventions.
    """

    schema: Schema
    engine: InferenceEngine
    nodes: GaussianNodes
    interventions: tuple[int, ...] = ()

    def apply_evidence(self, evidence: Evidence) -> MixedQueryEngine:
        """Return the network under the likelihoods and interventions in `evidence`."""
        interventions = self.interventions + evidence.interventions
        return replace(
            self, engine=self.engine.apply_evidence(evidence), interventions=interventions
        )

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Estimate the nanoseconds per row of `rows`."""
        missing, n_nodes = (
            ~self.schema.get_observed_mask(rows.slice_rows(slice(256)))[:-1],
            len(self.nodes.unit),
        )
        missing_fraction = missing.sum() / max(1, missing.size)
        node_cost = self.schema.sizes[-1] * (2 + 500 * missing_fraction) + 100
        return float(self.engine.estimate_cost(rows) + n_nodes * node_cost)

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed states) plus the log density of the continuous values."""
        return self.compute_log_marginal(rows, len(self.schema.features))

    def compute_log_density(self, rows: EncodedRows) -> Floats:
        """Return each class's log density of the continuous values, with categories summed out."""
        empty_rows = self.schema.create_missing_rows(len(rows))
        log_joint = self.compute_log_joint(replace(empty_rows, numbers=rows.numbers))
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(log_joint - self.engine.compute_log_joint(empty_rows))

    def score_observed(self, rows: EncodedRows) -> Floats:
        """Return each class's log density of the nodes that are observed with all their parents."""
        out, target = np.zeros((self.schema.sizes[-1], len(rows))), len(self.schema.features)
        add_observed_log_densities(self._arrays, rows.codes, self._standardize(rows), target, out)
        return out

    def compute_log_marginal(self, rows: EncodedRows, query_variable: int) -> Floats:
        """Return log P(`query_variable`, the other evidence), of shape (n_states, n_rows)."""
        codes, values = rows.codes, self._standardize(rows)
        discrete_parents, continuous_parents = self.nodes.distinct_parents
        incomplete = (codes[discrete_parents[discrete_parents != query_variable]] < 0).any(axis=0)
        incomplete |= np.isnan(values[continuous_parents]).any(axis=0)
        if incomplete.any():
            out = np.empty((self.schema.sizes[query_variable], len(rows)))
            complete_codes = codes.compress(~incomplete, axis=1)
            out[:, ~incomplete] = self.engine.compute_log_marginal(complete_codes, query_variable)
            for batch, factors in self._iter_factors(
                codes, values, np.flatnonzero(incomplete), query_variable, EliminationMode.SUM
            ):
                evidence = VirtualEvidence.from_factors(self.engine, codes, batch, *factors[1:4])
                out[:, batch] = evidence.compute_log_marginal(query_variable)
        else:
            out = self.engine.compute_log_marginal(codes, query_variable)
        add_observed_log_densities(self._arrays, codes, values, query_variable, out)
        return out

    def compute_marginals(self, rows: EncodedRows) -> Marginals:
        """Return every variable's posterior; for a continuous one, the moments of its mixture."""
        codes, values, nodes = rows.codes, self._standardize(rows), self.nodes
        sizes, offsets = self.schema.sizes, self.engine.state_offsets
        log_evidence, states = np.zeros((1, len(rows))), np.zeros((len(rows), offsets[-1]))
        observed, observed_rows = np.nonzero((codes >= 0) | (sizes == 1)[:, None])
        states[observed_rows, offsets[observed] + codes[observed, observed_rows].clip(0)] = 1.0
        mean = np.where(nodes.is_nonconstant[:, None], values, nodes.constants[:, None]).T
        variance = np.zeros(mean.shape)
        for batch, factors in self._iter_factors(
            codes, values, np.arange(len(rows)), -1, EliminationMode.MOMENTS
        ):
            # A factor of ones on each missing discrete variable exposes its posterior.
            missing, missing_rows = np.nonzero((codes[:, batch] < 0) & (sizes > 1)[:, None])
            scopes = np.full((len(missing), factors.scopes.shape[1]), -1)
            scopes[:, 0] = missing
            evidence = VirtualEvidence.from_factors(
                self.engine,
                codes,
                batch,
                np.append(factors.rows, batch[missing_rows]),
                np.vstack([factors.scopes, scopes]),
                np.append(factors.log_values, np.zeros(sizes[missing].sum())),
            )
            log_evidence[0, batch], posteriors = evidence.compute_posteriors()
            state_indices = _concatenate_ranges(offsets[missing], sizes[missing])
            state_rows = batch[missing_rows].repeat(sizes[missing])
            states[state_rows, state_indices] = posteriors[len(factors.log_values) :]
            # Each missing continuous value is a mixture over the states of its factor.
            key_nodes, key_factors = factors.moment_keys.T
            lengths, n_keys = np.diff(evidence.factors.offsets)[key_factors], len(key_nodes)
            weights = posteriors[
                _concatenate_ranges(evidence.factors.offsets[key_factors], lengths)
            ]
            keys, (means, variances) = np.arange(n_keys).repeat(lengths), factors.moments.T
            entries = factors.rows[key_factors], key_nodes
            mean[entries] = mixture_means = np.bincount(keys, weights * means, n_keys)
            squared_errors = variances + (means - mixture_means[keys]) ** 2
            variance[entries] = np.bincount(keys, weights * squared_errors, n_keys)
        add_observed_log_densities(self._arrays, codes, values, -1, log_evidence)
        raw_values = rows.numbers[nodes.positions].T
        mean = np.where(np.isnan(raw_values), nodes.origin + nodes.unit * mean, raw_values)
        return Marginals(log_evidence[0], states, mean, nodes.unit * np.sqrt(variance))

    def find_most_probable(self, row: EncodedRows) -> EncodedRows:
        """Return the completion of `row` with the maximum density. `row` must be possible."""
        ((batch, factors),) = self._iter_factors(
            row.codes, self._standardize(row), np.arange(1), -1, EliminationMode.MAXIMUM
        )
        evidence = VirtualEvidence.from_factors(self.engine, row.codes, batch, *factors[1:4])
        max_marginals = evidence.engine.compute_marginals(evidence.codes, maximise=True)[1][0]
        best = row.take([0])
        best.codes[:, 0] = [
            scores.argmax()
            for scores in np.split(max_marginals, self.engine.state_offsets[1:])[:-1]
        ]
        best.numbers[self.nodes.positions] = self.compute_marginals(best).mean.T
        return best

    def iterate_class_joints(self, row: EncodedRows) -> Iterator[tuple[int, Floats]]:
        """Yield the position of each missing feature, and its joint posterior with the class."""
        offsets, target = self.engine.state_offsets, len(self.schema.features)
        marginals = self.compute_marginals(enumerate_joint_states(row, [target], self.schema.sizes))
        posterior = normalize_log_weights(marginals.log_evidence)
        for position in np.flatnonzero(~self.schema.get_observed_mask(row)[:-1, 0]).tolist():
            likelihood = marginals.states[:, offsets[position] : offsets[position + 1]].T
            if self.nodes.continuous[position]:
                node, probable = self.nodes.positions.searchsorted(position), posterior > 1e-9
                points = build_density_grid(
                    marginals.mean[probable, node], marginals.sd[probable, node]
                )
                if len(points) > 1:
                    rows = row.take(np.zeros(len(points), np.intp))
                    rows.numbers[position] = points
                    likelihood = normalize_log_weights(
                        self.compute_log_joint(rows).T + np.log(np.gradient(points))[:, None]
                    )
            yield position, likelihood * posterior

    @cached_property
    def _arrays(self) -> NodeArrays:
        """The kernel arrays, with the targets of interventions deactivated."""
        arrays = self.nodes.kernel_arrays
        intervened = np.isin(self.nodes.positions, self.interventions)
        return arrays._replace(active=arrays.active & ~intervened)

    def _standardize(self, rows: EncodedRows) -> Floats:
        """Return ``(x - origin) / unit`` for each node. A constant is 0, and so never missing."""
        nodes = self.nodes
        unit = np.where(nodes.is_nonconstant, nodes.unit, np.inf)
        values = ScaledColumns(nodes.positions, nodes.origin, unit).standardize(
            rows, self.schema.names
        )[0]
        values[~nodes.is_nonconstant] = 0.0
        return values

    def _iter_factors(
        self, codes: Ints, values: Floats, rows: Ints, query_variable: int, mode: EliminationMode
    ) -> Iterator[tuple[Ints, FactorBuffer]]:
        """Yield batches of the indices `rows`, each with its factors, as many as fit one buffer."""
        max_missing = int(np.isnan(values).sum(axis=0).max(initial=0))
        workspace = GroupWorkspace.allocate(len(values), len(codes), max_missing)
        while len(rows):
            raise_if_cancelled()
            batch, buffer = rows[:_MAX_BATCH_ROWS], FactorBuffer.allocate(len(values), mode)
            n_done = compute_factors(
                self._arrays, codes, values, batch, query_variable, mode, workspace, buffer
            )
            if not n_done:
                raise LimitError(
                    "The missing numbers of a row depend on missing categories with more than "
                    f"{limits.MIXED_STATES:,} joint states, which is the limit. Fill in some "
                    "values, use a sparser model, such as TAN, or let the numbers be binned."
                )
            yield rows[:n_done], buffer.trim()
            rows = rows[n_done:]


def _concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the concatenation of ``range(start, start + length)`` for each start and length."""
    shifts = starts + lengths - lengths.cumsum()
    return np.asarray(np.arange(lengths.sum()) + shifts.repeat(lengths))
