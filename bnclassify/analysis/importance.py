"""Arc strengths and feature importances."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bnclassify.analysis.effects import compute_effects
from bnclassify.core.graphs import find_markov_blanket
from bnclassify.data.indexes import build_flat_index
from bnclassify.learning.model import Model
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats

# Models are immutable, and every plot and summary needs their importances.
_IMPORTANCES: WeakKeyDictionary[Model, Floats] = WeakKeyDictionary()


def compute_arc_strengths(model: Model) -> pd.Series:
    """Return the strength of each arc in nats, strongest first."""
    arcs, names = model.compute_arc_strengths(), build_flat_index(model.schema.names)
    index = pd.MultiIndex.from_arrays(
        [names[arcs.parent], names[arcs.child]], names=["parent", "child"]
    )
    return pd.Series(arcs.strength, index, name="strength").sort_values(
        ascending=False, kind="stable"
    )


def compute_importances(model: Model) -> Floats:
    """Return each feature's importance, up to a scale. It is zero outside the Markov blanket."""
    if model not in _IMPORTANCES:
        is_discriminative = isinstance(model, TableModel) and model.method == "conditional"
        values = (
            _sum_squared_effects(model)
            if is_discriminative
            else model.subtract_chance(model.compute_information())
        )
        if (parents := model.get_parents()) is not None:
            values = values * np.isin(
                np.arange(len(values)), find_markov_blanket(parents, len(values))
            )
        _IMPORTANCES[model] = values
    return _IMPORTANCES[model].copy()


def _sum_squared_effects(model: Model) -> Floats:
    """Return the mean square of each feature's effect, plus an equal part of its interactions."""
    importances = np.zeros(len(model.schema.features))
    for term in compute_effects(model).terms:
        squares = np.nan_to_num(term.class_effects**2, posinf=100).mean(axis=0)
        importances[list(term.features)] += np.average(
            squares, weights=term.state_probabilities
        ) / len(term.features)
    return importances.round(10)
