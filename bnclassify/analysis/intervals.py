"""Credible intervals for class probabilities, from posterior draws of the parameters."""

from typing import Literal

import numpy as np

from bnclassify.analysis.row_draws import draw_cell_scores, have_observed_parents
from bnclassify.data.schema import EncodedRows
from bnclassify.inference.joint import (
    compute_shifted_scores,
    scores_to_probabilities,
    split_into_chunks,
)
from bnclassify.learning.model import PredictiveModel
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats
from bnclassify.utils.runtime import map_parallel, serial_blas, split_range


def compute_probability_intervals(
    model: PredictiveModel,
    rows: EncodedRows,
    level: float,
    n_draws: int,
    seed: int,
    *,
    strategy: Literal["auto", "whole_model"] = "auto",
    max_scores: int = 2**24,
) -> tuple[Floats, Floats]:
    """Return the bounds of the equal-tailed interval of each class probability of each row.

    With strategy="whole_model", every parameter is drawn. With "auto", rows of a discrete network
    that need no marginalization draw only the cells that they read. At most about `max_scores`
    drawn scores are in memory at once.
    """
    class_count, quantiles = int(model.schema.sizes[-1]), [(1 - level) / 2, (1 + level) / 2]
    bounds, reads_cells = np.empty((2, len(rows), class_count)), np.zeros(len(rows), bool)
    if strategy == "auto" and isinstance(model, TableModel):
        reads_cells = have_observed_parents(model, rows.codes)
    # `draw_cell_scores` also holds a few indices for each class, row and variable.
    for mask, draw_scores, width in (
        (reads_cells, draw_cell_scores, 4 * len(rows.codes)),
        (~reads_cells, _draw_model_scores, 0),
    ):
        indices = np.flatnonzero(mask)
        for span in split_range(
            len(indices), max_scores // (max(n_draws, width, 64) * class_count)
        ):
            draws = draw_scores(model, rows.take(indices[span]), n_draws, seed)
            draws -= draws.max(axis=0)
            scores_to_probabilities(draws)
            draws.sort()  # np.quantile is faster on sorted input, even counting the sort
            bounds[:, indices[span]] = np.quantile(draws, quantiles, 2, overwrite_input=True).mT
    return bounds[0], bounds[1]


def _draw_model_scores(
    model: PredictiveModel, rows: EncodedRows, n_draws: int, seed: int
) -> Floats:
    """Return class scores under draws of the whole model, of shape (n_classes, n_rows, n_draws)."""
    row_chunks = [(span, rows.slice_rows(span)) for span in split_into_chunks(model, rows)]
    scores = np.empty((int(model.schema.sizes[-1]), len(rows), n_draws))

    def score_draw(index: int) -> None:
        # Each draw has its own seed, so the draws do not depend on how the rows are chunked.
        joint = model.draw_parameters(np.random.default_rng([seed, index]))
        for span, chunk in row_chunks:
            scores[:, span, index] = compute_shifted_scores(joint, model.schema, chunk)[0]

    cost_per_draw = model.estimate_cost(rows) * len(rows) + 30.0 * model.count_parameters()
    with serial_blas:
        list(map_parallel(score_draw, range(n_draws), cost_per_draw * n_draws, "Drawing"))
    return scores
