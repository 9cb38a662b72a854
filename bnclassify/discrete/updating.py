"""Bayesian updating of a user-supplied network, which acts as the prior."""

from typing import Any

import numpy as np

from bnclassify.counts.sources import RowCounts
from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.data.frames import read_frame
from bnclassify.data.targets import read_labelled_frame
from bnclassify.discrete.em import run_em
from bnclassify.discrete.model import DiscreteModel
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.parameter_estimator import ParameterEstimate
from bnclassify.utils.errors import format_values, require

_MIN_PARENT_PROBABILITY = 1e-12  # so that a row whose parents cannot occur keeps its probabilities


def update_network(
    model: DiscreteModel,
    X: Any,
    y: Any,
    sample_weight: Any,
    sample_size: float,
    handle_unknown: str,
    em_iterations: int,
) -> DiscreteModel:
    """Return `model` updated with `X` and `y`. The original network counts as `sample_size` rows.

    Each table counts the rows in which its family is complete. With `em_iterations`, the other rows
    add their expected counts, which later batches do not revise. The states do not change.
    """
    schema, families = model.schema, model.networks.families
    sample = read_labelled_frame(schema.align(read_frame(X)), y, sample_weight, unlabelled=True)
    if not sample.frame.n_rows:
        return model
    rows = schema.encode_labelled(sample, handle_unknown)
    unknown_labels = np.unique(
        sample.labels.codes[(rows.codes[-1] < 0) & ~sample.labels.find_missing()]
    )
    require(
        not len(unknown_labels),
        "y has the labels "
        f"{format_values(sample.labels.values[code] for code in unknown_labels)}, but the "
        f"network's classes are {format_values(schema.target.states)}. Correct them, or leave "
        "them empty.",
    )
    previous_totals = model.update_totals or SampleWeightTotals(0.0, 0.0)
    totals = previous_totals + SampleWeightTotals.from_rows(rows)
    counts = RowCounts(rows.codes, schema.sizes, rows.weights).count(families) / totals.unit_weight
    if isinstance(model.posterior, DirichletPosterior):
        counts += model.posterior.counts * (previous_totals.unit_weight / totals.unit_weight)
        joints = model.posterior.prior / families.sum_tables(model.posterior.prior)[0]
    else:
        parent_probabilities = families.sum_distributions(
            model.engine.compute_family_joints(families)
        ).clip(_MIN_PARENT_PROBABILITY)
        joints = parent_probabilities * np.exp(model.networks.log_tables)
    posterior = DirichletPosterior(families, counts, sample_size * joints)
    diagnostics = {}
    method = "em" if model.method == "em" else "bayes"
    if em_iterations and rows.codes.min() < 0:
        posterior, trace = run_em(
            posterior, totals.rescale_weights(rows), None, counts, em_iterations
        )
        method, diagnostics["em_log_likelihoods"] = "em", trace
    networks = ParameterEstimate.from_posterior(posterior, method, None).networks
    return DiscreteModel(
        schema, networks, method, posterior, diagnostics=diagnostics, update_totals=totals
    )
