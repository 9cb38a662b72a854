"""Expectation-maximisation, for training rows with missing values or with no label."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.data.schema import EncodedRows
from bnclassify.inference.engine import InferenceEngine
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.utils.arrays import Floats
from bnclassify.utils.runtime import map_parallel, split_range, track_progress

_TOLERANCE = 1e-7  # in log-likelihood per row
_RESTART_COUNT, _TRIAL_ITERATIONS = 8, 15


@dataclass(frozen=True)
class ExpectationMaximisation:
    """Refines available-case tables by at most `max_iterations` iterations of EM.

    The pseudo-counts are fixed, so an iteration can lower the likelihood. Such an iteration is
    discarded and ends the run.

    References
    ----------
    Lauritzen (1995), The EM algorithm for graphical association models with missing data.
    """

    base_estimator: DirichletEstimator
    max_iterations: int
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ROWS
    method: ClassVar[str] = "em"

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the tables of `families`, estimated from `data.rows`."""
        assert data.rows is not None
        if data.rows.codes.min() >= 0:
            return self.base_estimator(families, data)
        available_case = self.base_estimator.compute_posterior(families, data)
        run_from = partial(run_em, available_case, data.rows, data.class_prior)
        start, *other_starts = _generate_initial_counts(available_case, data.rows)
        if other_starts:
            trial_iterations = min(self.max_iterations, _TRIAL_ITERATIONS)
            start = max(
                [start, *other_starts], key=lambda counts: run_from(counts, trial_iterations)[1][-1]
            )
        posterior, trace = run_from(start, self.max_iterations)
        estimate = ParameterEstimate.from_posterior(posterior, self.method, data.class_prior)
        return replace(estimate, diagnostics={"em_log_likelihoods": trace})


def _generate_initial_counts(available_case: DirichletPosterior, rows: EncodedRows) -> list[Floats]:
    """Return the initial counts of each EM restart.

    The states of a latent variable are symmetric, and EM preserves that symmetry. So the tables in
    which it is a parent get several random initializations.
    """
    families = available_case.families
    # A cell that starts at zero could never leave it.
    counts = available_case.counts + 1e-3 * (available_case.prior == 0)
    is_latent = np.append((rows.codes.max(axis=1) < 0) & (families.sizes > 1), False)
    has_latent_parent = (
        is_latent[families.members[:, 1:]].any(axis=1).repeat(np.diff(families.offsets))
    )
    if not has_latent_parent.any():
        return [counts]
    draws = np.random.default_rng(0).standard_exponential((_RESTART_COUNT, len(counts)))
    return list(
        counts + has_latent_parent * draws * (1 + families.sum_distributions(available_case.prior))
    )


def run_em(
    available_case: DirichletPosterior,
    rows: EncodedRows,
    class_prior: Floats | None,
    start: Floats,
    max_iterations: int,
) -> tuple[DirichletPosterior, Floats]:
    """Run EM from the counts `start`; return the best posterior and the log-likelihood trace."""
    total_weight = len(rows) if rows.weights is None else rows.weights.sum()
    best = candidate = replace(available_case, counts=start)
    trace: list[float] = []
    for _ in track_progress(range(max_iterations + 1), "EM"):
        engine = InferenceEngine(
            ParameterEstimate.from_posterior(candidate, "em", class_prior).networks
        )
        counts, likelihood = available_case.counts.copy(), 0.0
        spans = split_range(len(rows), max(1024, len(counts) // 64))
        cost = engine.estimate_cost(rows) * len(rows)
        for expected, span_likelihood in map_parallel(
            partial(_run_expectation_step, engine, rows), spans, cost
        ):
            counts += expected
            likelihood += span_likelihood
        if trace and likelihood < trace[-1]:
            break
        best, candidate = candidate, replace(available_case, counts=counts)
        trace.append(likelihood)
        if len(trace) > 1 and trace[-1] - trace[-2] <= _TOLERANCE * total_weight:
            break
    return best, np.array(trace)


def _run_expectation_step(
    engine: InferenceEngine, rows: EncodedRows, span: slice
) -> tuple[Floats, float]:
    """Return the expected counts of the incomplete families, and the log-likelihood."""
    part, expected = rows.slice_rows(span), np.zeros(len(engine.networks.log_tables))
    log_likelihoods = engine.compute_log_marginal(part.codes, -1, expected, part.weights)[0]
    return expected, float(
        (log_likelihoods if part.weights is None else log_likelihoods * part.weights).sum()
    )
