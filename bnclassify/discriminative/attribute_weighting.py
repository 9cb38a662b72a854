"""Naive Bayes with one exponent for each feature, fitted on the conditional likelihood."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.data.schema import EncodedRows
from bnclassify.discriminative.joint_distribution import build_network
from bnclassify.discriminative.term_weights import minimize_log_loss
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.joint import predict_log_joint
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.utils.arrays import Floats

_MIN_LOG_PROBABILITY = np.log(1e-12)  # the loss has no gradient in the exponent of zero


@dataclass(frozen=True)
class AttributeWeightEstimator:
    """Raises each table of naive Bayes to the power that best predicts the class."""

    base_estimator: DirichletEstimator
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ROWS
    method: ClassVar[str] = "conditional"

    def __call__(self, families: Families, data: TrainingData) -> ParameterEstimate:
        """Return the naive Bayes tables of `families`, raised to their fitted exponents."""
        assert data.rows is not None
        estimate = self.base_estimator(families, replace(data, class_prior=None))
        log_tables, target = (
            estimate.networks.log_tables.clip(_MIN_LOG_PROBABILITY),
            len(families) - 1,
        )
        exponents = _fit_exponents(families, log_tables, data.rows)
        prior = families.get_table(log_tables, target)
        scores = [
            ((f,), exponent * families.get_table(log_tables, f))
            for f, exponent in enumerate(exponents)
        ]
        networks = build_network(
            [((), prior), *scores], estimate.networks.get_parents(), np.exp(prior), data
        )
        diagnostics = {"feature_weights": exponents}
        return ParameterEstimate(networks, self.method, estimate.posterior, diagnostics=diagnostics)


def _fit_exponents(families: Families, log_tables: Floats, rows: EncodedRows) -> Floats:
    """Return the exponents in [0, 1] of least log loss. Missing values contribute nothing.

    References
    ----------
    Zaidi, Cerquides, Carman and Webb (2013), Alleviating naive Bayes attribute independence
    assumption by attribute weighting.
    """
    sizes, labels, n_features = families.sizes, rows.codes[-1], len(families) - 1
    single_features = Families.from_variables(sizes, with_class=False)
    # The tables of all the features side by side, with one row per class.
    terms = np.hstack([families.get_table(log_tables, feature) for feature in range(n_features)])
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights

    def compute_scores(exponents: Floats) -> Floats:
        powers = np.append(exponents, 1).repeat(np.diff(families.offsets))
        return predict_log_joint(
            InferenceEngine(NetworkMixture(families, log_tables * powers, np.zeros(1))), rows
        ).T

    def project_residuals(residuals: Floats) -> Floats:
        residual_counts = [
            RowCounts(rows.codes, sizes, class_residuals).count(single_features)
            for class_residuals in residuals
        ]
        return single_features.sum_tables((terms * residual_counts).sum(axis=0))

    return minimize_log_loss(
        compute_scores,
        project_residuals,
        labels,
        np.ones(n_features),
        bounds=(0, 1),
        options={"maxiter": 200, "ftol": 1e-12, "gtol": 1e-6},
        row_weights=weights / weights.sum(),
    )
