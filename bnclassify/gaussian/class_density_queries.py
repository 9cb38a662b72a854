"""Queries on a naive network of categories times a class-conditional density of numeric columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.conditionals import (
    Conditionals,
    compute_conditionals,
    find_conditional_mode,
)
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.gaussian.student_regressions import ClassConditionalDensity
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.joint import normalize_log_weights
from bnclassify.inference.query_engine import (
    Marginals,
    QueryEngine,
    build_density_grid,
    enumerate_joint_states,
)
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import serial_blas


@dataclass(frozen=True)
class ClassDensityQueryEngine(QueryEngine):
    """Prediction and queries for a naive network times one density for each class.

    Attributes
    ----------
    columns : Columns
        The position, origin and unit of each column of `density`.
    constants : ndarray of shape (n_continuous,)
        The value of each continuous variable that is not in `columns`.
    numeric_arcs : ndarray of shape (2, n_arcs)
        The parent and the child of each arc, as indices into `columns`.
    """

    schema: Schema
    engine: InferenceEngine
    density: ClassConditionalDensity
    columns: ScaledColumns
    constants: Floats
    numeric_arcs: Ints

    def apply_evidence(self, evidence: Evidence) -> ClassDensityQueryEngine:
        """Return the distribution under the likelihoods and interventions in `evidence`."""
        target, names, row = len(self.schema.features), self.schema.names, evidence.row
        likelihoods = dict(evidence.log_likelihoods)
        for position in set(evidence.interventions) & set(self.schema.continuous):
            # An intervention equals an observation divided by the variable's conditional density.
            sources, children = self.columns.positions[self.numeric_arcs]
            parents, family = sources[children == position], self.schema.create_missing_rows(2)
            for parent in parents:
                require(
                    not np.isnan(row.numbers[parent, 0]),
                    f"To set {names[position]!r}, give its parent {names[parent]!r} a value too.",
                )
            family.numbers[parents] = row.numbers[parents]
            family.numbers[position, 1] = row.numbers[position, 0]
            log_parents, log_family = self.compute_log_density(family).T
            likelihoods[target] = likelihoods.get(target, 0.0) + log_parents - log_family
        return replace(
            self, engine=self.engine.apply_evidence(replace(evidence, log_likelihoods=likelihoods))
        )

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Estimate the nanoseconds per row of `rows`."""
        sample = rows.numbers[self.columns.positions, :256]
        density_cost = self.density.estimate_row_cost(np.isnan(sample).sum() / max(1, sample.size))
        # The term for each column limits a chunk of rows to the size of the CPU cache.
        return self.engine.estimate_cost(rows) + density_cost + 150.0 * len(sample)

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed categories) plus the log density of the numeric values."""
        return self.engine.compute_log_joint(rows) + self.compute_log_density(rows)

    def compute_log_density(self, rows: EncodedRows) -> Floats:
        """Return the log density of the observed numeric values, of shape (n_classes, n_rows)."""
        if not len(self.columns.positions):
            return np.zeros((self.schema.sizes[-1], len(rows)))
        values, log_units = self.columns.standardize(rows, self.schema.names)
        return self.density.compute_log_density(values) - log_units

    def compute_log_marginal(self, rows: EncodedRows, query_variable: int) -> Floats:
        """Return log P(`query_variable`, the other evidence), of shape (n_states, n_rows)."""
        if query_variable == len(self.schema.features):
            return self.compute_log_joint(rows)
        log_density, codes = self.compute_log_density(rows), rows.codes.copy()
        out = np.empty((self.schema.sizes[query_variable], len(rows)))
        for state in range(len(out)):
            codes[query_variable] = state
            out[state] = np.logaddexp.reduce(self._score_classes(codes, log_density), axis=0)
        return out

    def compute_marginals(self, rows: EncodedRows) -> Marginals:
        """Return the posterior of every variable in `rows`, as a mixture over the classes."""
        log_joint = self._score_classes(rows.codes, self.compute_log_density(rows))
        posterior, (positions, _, unit) = normalize_log_weights(log_joint), self.columns
        with serial_blas:
            states = posterior.T @ self._state_probabilities
        codes = np.repeat(rows.codes.T, self.schema.sizes, axis=1)
        state_codes = np.concatenate([np.arange(size) for size in self.schema.sizes])
        states = np.where(codes >= 0, codes == state_codes, states)
        values = self.columns.standardize(rows, self.schema.names)[0]
        mean, variance, total = np.zeros(values.shape), np.zeros(values.shape), np.zeros(len(rows))
        for label in np.flatnonzero(posterior.any(axis=1)).tolist():
            conditionals = compute_conditionals(self.density, label, values)
            total += posterior[label]
            # Welford's weighted update avoids cancellation.
            delta, fraction = conditionals.mean - mean, posterior[label] / total.clip(1e-300)
            mean += delta * fraction
            variance += posterior[label] * (delta**2 * (1 - fraction) + conditionals.variance)
        continuous, sds = self.schema.continuous, np.zeros(rows.numbers.shape)
        sds[positions] = unit[:, None] * np.sqrt(variance)
        sds = np.where(np.isnan(rows.numbers), sds, 0.0)[continuous]
        means = self._fill_missing(rows.numbers, mean)[continuous]
        return Marginals(np.logaddexp.reduce(log_joint, axis=0), states, means.T, sds.T)

    def find_most_probable(self, row: EncodedRows) -> EncodedRows:
        """Return the most probable completion of `row`, by comparing the mode of each class."""
        rows = enumerate_joint_states(row, [len(self.schema.features)], self.schema.sizes)
        max_marginals = self.engine.compute_marginals(rows.codes, maximise=True)[1]
        feature_scores = np.split(max_marginals, self.engine.state_offsets[1:-1], axis=1)[:-1]
        for codes, scores in zip(rows.codes[:-1], feature_scores, strict=True):
            codes[:] = np.where(codes < 0, scores.argmax(axis=1), codes)
        values = self.columns.standardize(row, self.schema.names)[0]
        modes = [find_conditional_mode(self.density, label, values) for label in range(len(rows))]
        rows.numbers[:] = self._fill_missing(rows.numbers, np.hstack(modes))
        log_joint = self.compute_log_joint(rows).diagonal()
        return rows.take([log_joint.argmax() if row.codes[-1, 0] < 0 else row.codes[-1, 0]])

    def iterate_class_joints(self, row: EncodedRows) -> Iterator[tuple[int, Floats]]:
        """Yield the position of each missing feature, and its joint posterior with the class."""
        posterior, offsets = (
            normalize_log_weights(self.compute_log_joint(row))[:, 0],
            self.engine.state_offsets,
        )
        values = self.columns.standardize(row, self.schema.names)[0]
        conditionals = [
            compute_conditionals(self.density, k, values) for k in range(len(posterior))
        ]
        columns = {position: i for i, position in enumerate(self.columns.positions.tolist())}
        for position in np.flatnonzero(~self.schema.get_observed_mask(row)[:-1, 0]).tolist():
            likelihood = self._state_probabilities[:, offsets[position] : offsets[position + 1]].T
            if position in columns:
                likelihood = _discretize_conditionals(conditionals, columns[position], posterior)
            yield position, likelihood * posterior

    @cached_property
    def _state_probabilities(self) -> Floats:
        """P(state | class) for every state of every variable, with one row for each class."""
        rows = enumerate_joint_states(
            self.schema.create_missing_rows(1), [len(self.schema.features)], self.schema.sizes
        )
        return self.engine.compute_marginals(rows.codes)[1]

    def _score_classes(self, codes: Ints, log_density: Floats) -> Floats:
        """Return the log joint by class and row, with -inf where `codes` observes another class."""
        scores = self.engine.compute_log_marginal(codes, len(codes) - 1) + log_density
        return np.where((codes[-1] < 0) | (codes[-1] == np.c_[: len(scores)]), scores, -np.inf)

    def _fill_missing(self, numbers: Floats, standardized: Floats) -> Floats:
        """Return `numbers` with NaNs replaced by `constants`, or by `standardized` in its units."""
        (positions, origin, unit), estimates = self.columns, numbers.copy()
        estimates[self.schema.continuous] = self.constants[:, None]
        estimates[positions] = origin[:, None] + unit[:, None] * standardized
        return np.where(np.isnan(numbers), estimates, numbers)


def _discretize_conditionals(
    conditionals: list[Conditionals], column: int, posterior: Floats
) -> Floats:
    """Return P(grid point | class) for `column`, on a grid that covers the probable classes."""
    moments = np.array([(c.mean[column, 0], c.variance[column, 0]) for c in conditionals])
    means, variances = moments[posterior > 1e-9].T
    points = build_density_grid(means, np.sqrt(variances))
    if len(points) < 2:
        return np.ones((1, len(posterior)))
    log_densities = np.array([c.evaluate_log_density(column, points) for c in conditionals]).T
    return normalize_log_weights(log_densities + np.log(np.gradient(points))[:, None])
