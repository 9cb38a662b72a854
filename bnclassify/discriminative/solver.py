"""Maximum a posteriori coefficients, by Newton's method with conjugate gradients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from bnclassify.discriminative.deduplicated_rows import DeduplicatedRows
from bnclassify.discriminative.design_matrix import DesignMatrix, Term
from bnclassify.discriminative.prior import CoefficientPrior
from bnclassify.utils.arrays import Floats
from bnclassify.utils.runtime import track_progress

_PRIOR_LEARNING_STEPS = 5
_MAX_FINAL_STEPS = 8
_LOSS_TOLERANCE = 1e-4  # nats gained for each observation
_MAX_CG_STEPS = 12
_CG_TOLERANCE = 0.1
_VARIANCE_INFLATION = 2.0


@dataclass(frozen=True, eq=False)
class LogisticModelState:
    """The terms, prior and coefficients of a logistic model, and its scores on `rows`."""

    rows: DeduplicatedRows
    design: DesignMatrix
    prior: CoefficientPrior
    coefficients: Floats
    scores: Floats

    @classmethod
    def fit_intercept(cls, rows: DeduplicatedRows) -> LogisticModelState:
        """Return the intercept-only model of `rows`."""
        terms, intercepts = [Term((), ())], rows.compute_intercepts()[:, None]
        return cls(
            rows,
            DesignMatrix(terms, len(rows.totals)),
            CoefficientPrior.from_terms(terms),
            intercepts,
            intercepts.repeat(len(rows.totals), 1),
        )

    @property
    def loss(self) -> float:
        """The negative log posterior of the coefficients, up to a constant."""
        penalty = (self.coefficients**2 / self.prior.variances).sum() / 2
        return self.rows.compute_loss(self.scores) + float(penalty)

    def add_terms(self, terms: Sequence[Term]) -> LogisticModelState:
        """Return the model with `terms` added, after alternating Newton and prior updates."""
        terms = [term for term in terms if len(term.variances)]
        if not terms:
            return self
        design = DesignMatrix([*self.design.terms, *terms], len(self.rows.totals))
        new_count = design.coefficient_offsets[-1] - self.design.coefficient_offsets[-1]
        coefficients = np.pad(self.coefficients, ((0, 0), (0, new_count)))
        prior = CoefficientPrior.from_terms(design.terms, self.prior)
        state = replace(self, design=design, prior=prior, coefficients=coefficients)
        for step in track_progress(range(_PRIOR_LEARNING_STEPS), "Fitting"):
            state, curvatures = _run_newton_step(state)
            if 0 < step < _PRIOR_LEARNING_STEPS - 1:
                state = replace(
                    state, prior=state.prior.update_factors(state.coefficients, curvatures)
                )
        return state

    def finalize_coefficients(self) -> LogisticModelState:
        """Inflate the prior variances, and return the model with converged coefficients.

        The prior was learnt with a diagonal Hessian. That overcounts the degrees of freedom of
        correlated features, so the variances are too small, the more so the lower the loss.
        """
        rows, null_loss = self.rows, self.fit_intercept(self.rows).loss
        explained = max(1 - rows.compute_loss(self.scores) / max(null_loss, 1e-300), 0)
        variances = self.prior.base_variances * (1 + _VARIANCE_INFLATION * explained)
        state = replace(self, prior=replace(self.prior, base_variances=variances))
        for _ in track_progress(range(_MAX_FINAL_STEPS), "Converging"):
            previous_loss, state = state.loss, _run_newton_step(state)[0]
            if previous_loss - state.loss < _LOSS_TOLERANCE * rows.totals.sum():
                break
        return state


def _run_newton_step(state: LogisticModelState) -> tuple[LogisticModelState, Floats]:
    """Return `state` after one damped Newton step, and the likelihood's Hessian diagonal."""
    design, variances = state.design, state.prior.variances
    derivatives = state.rows.compute_derivatives(state.scores)
    gradient = design.project_rows(derivatives.residuals) - state.coefficients / variances
    curvatures = design.project_rows(derivatives.curvatures, squared=True)
    # Scaling by the diagonal preconditions the Hessian, and sets the norm that `cg` stops on.
    scale = np.sqrt(curvatures + 1 / variances)

    def multiply_hessian(scaled_step: Floats) -> Floats:
        step = scaled_step.reshape(scale.shape) / scale
        score_product = derivatives.multiply_hessian(design.compute_scores(step))
        return (design.project_rows(score_product) + step / variances) / scale

    hessian = LinearOperator((scale.size, scale.size), multiply_hessian, dtype=float)
    scaled_step, _ = cg(
        hessian, (gradient / scale).ravel(), rtol=_CG_TOLERANCE, atol=1e-6, maxiter=_MAX_CG_STEPS
    )
    step = scaled_step.reshape(scale.shape) / scale
    score_step, previous_loss = design.compute_scores(step), state.loss
    for step_size in 0.5 ** np.arange(12):
        trial = replace(
            state,
            coefficients=state.coefficients + step_size * step,
            scores=state.scores + step_size * score_step,
        )
        if previous_loss - trial.loss >= step_size * np.vdot(gradient, step) / 4:  # Armijo
            return trial, curvatures
    return state, curvatures
