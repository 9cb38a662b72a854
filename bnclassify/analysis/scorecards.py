"""The log odds of a network as a table of points."""

import math
import numbers
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.analysis.effects import decompose_log_odds
from bnclassify.analysis.row_explanation import get_label_code
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.errors import check_between, require

BASE_LABEL = "(base)"


def build_scorecard(
    model: TableModel, base_score: float, base_odds: float, points_to_double: float, good: Any
) -> pd.DataFrame:
    """Return the base points, followed by the points of each state of each effect."""
    is_finite = isinstance(base_score, numbers.Real) and math.isfinite(base_score)
    require(is_finite, f"base_score must be a number; got {base_score!r}.")
    check_between("base_odds", base_odds, 0)
    check_between("points_to_double", points_to_double, 0)
    good_index = 1 if good is None else get_label_code(model.schema, good)
    effects = decompose_log_odds(model)
    assert effects.intercept is not None
    factor = points_to_double / math.log(2) * (1 if good_index else -1)
    base = base_score - points_to_double * math.log2(base_odds)
    base += factor * float(np.diff(effects.intercept)[0])
    rows: list[tuple[Any, ...]] = [(BASE_LABEL, "", base, 1.0)]
    for term in effects.terms:
        assert term.state_probabilities is not None
        points, is_main_effect = factor * term.class_effects[0] + 0.0, len(term.features) == 1
        names = tuple(variable.name for variable in term.variables)
        for codes in map(tuple, np.argwhere((points != 0) | is_main_effect).tolist()):
            states = tuple(v.states[code] for v, code in zip(term.variables, codes, strict=True))
            key = (names[0], states[0]) if is_main_effect else (names, states)
            rows.append((*key, points[codes], term.state_probabilities[codes]))
    card = pd.DataFrame(rows, columns=["feature", "state", "points", "share"], dtype=object)
    card = card.astype({"points": float, "share": float})
    card.attrs["good"] = model.schema.target.states[good_index]
    return card
