"""The log probability of the observed values of rows."""

import numpy as np

from bnclassify.data.schema import EncodedRows
from bnclassify.inference.joint import map_row_chunks
from bnclassify.learning.model import PredictiveModel
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp

_MAX_CANDIDATE_STATES = 64


def compute_log_evidence(model: PredictiveModel, rows: EncodedRows) -> Floats:
    """Return log P(observed values) of each row.

    Marginalized, an unknown category would be more probable than any state. It gets instead half
    the row's minimum probability over the `_MAX_CANDIDATE_STATES` rarest states.
    """
    unknown, unknown_counts = rows.unknown, np.zeros(len(rows))
    rows = EncodedRows(rows.codes.copy(), rows.numbers) if unknown else rows
    for position, mask in unknown.items():
        states = np.arange(model.schema.sizes[position])
        log_marginals = _marginalize_class(
            model, _set_codes(model.schema.create_missing_rows(len(states)), position, states)
        )
        states = states[np.argsort(log_marginals)[:_MAX_CANDIDATE_STATES]]
        unknown_rows = rows.take(np.flatnonzero(mask))
        candidate_scores = [
            _marginalize_class(model, _set_codes(unknown_rows, position, state)) for state in states
        ]
        rows.codes[position, mask] = states[np.argmin(candidate_scores, axis=0)]
        unknown_counts += mask
    return np.asarray(_marginalize_class(model, rows) - unknown_counts * np.log(2))


def _set_codes(rows: EncodedRows, position: int, states: Ints) -> EncodedRows:
    rows.codes[position] = states
    return rows


def _marginalize_class(model: PredictiveModel, rows: EncodedRows) -> Floats:
    return map_row_chunks(
        model, rows, lambda chunk, _: log_sum_exp(model.compute_log_joint(chunk), axis=0)
    )
