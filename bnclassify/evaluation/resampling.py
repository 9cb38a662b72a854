"""The graph that a classifier learns from a resample of its rows."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnclassify.analysis.cpd_frames import build_dataframe
from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.duplicates import DistinctRows
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.targets import LabelledFrame
from bnclassify.data.variables import Categories
from bnclassify.data.weights import RowWeighting
from bnclassify.structure.base import StructureLearner
from bnclassify.utils.arrays import Floats, Ints

_INCLUSION_PROBABILITY = 1 - np.exp(-1)  # of a row in a bootstrap sample


def make_resampler(
    fitted: Any, sample: LabelledFrame, strategy: Literal["auto", "refit"] = "auto"
) -> Callable[[np.random.Generator], Parents]:
    """Return a function that resamples `sample` and returns the graph that `fitted` then learns.

    The `strategy` "refit" repeats the whole fit. "auto" runs only the structure search where that
    gives the same graph: with unweighted rows and no bins to learn.
    """
    schema: Schema = fitted._model.schema
    labels = np.empty(sample.frame.n_rows, np.int64)
    schema.target.encode(sample.labels, labels)
    learn_parents: Callable[[Ints, Floats | None], Parents]
    # Unless weights and repeats are frequencies, a row is drawn with all its duplicates.
    weighting = RowWeighting(sample.frame, labels, sample.weights, len(schema.classes))
    has_duplicates = weighting.compute_design_effects(sample.frame.columns) is not None
    groups = DistinctRows(sample.frame, labels, None).indices if has_duplicates else None
    if (
        strategy == "auto"
        and sample.weights is None
        and not has_duplicates
        and all(isinstance(variable, Categories) for variable in schema.features)
        and fitted.parameters != "conditional"
        and fitted.class_prior is None
    ):
        rows = schema.encode_labelled(sample, "error")
        learn_parents = partial(_search_structure, fitted._build_learner().structure, schema, rows)
    else:
        classes = build_flat_index(schema.target.states)
        y = pd.Series(pd.Categorical.from_codes(labels, classes), name=schema.target.name)
        learn_parents = partial(
            _refit_structure, fitted, _build_categorical_frame(sample, schema), y
        )

    def fit_resample(rng: np.random.Generator) -> Parents:
        weights = _draw_weights(rng, labels, sample.weights, groups)
        (row_indices,) = weights.nonzero()
        return learn_parents(row_indices, None if sample.weights is None else weights[row_indices])

    return fit_resample


def _search_structure(
    structure: StructureLearner, schema: Schema, rows: EncodedRows, row_indices: Ints, _: Any
) -> Parents:
    rows = rows.take(row_indices)
    structure_result = structure(TrainingData(schema, RowCounts(rows.codes, schema.sizes), rows))
    if isinstance(structure_result, Families):
        return [structure_result.get_members(child)[1:] for child in range(len(structure_result))]
    return structure_result


def _refit_structure(
    model: Any, X: pd.DataFrame, y: pd.Series, row_indices: Ints, weights: Floats | None
) -> Parents:
    copy = clone(model).set_params(n_jobs=1, verbose=False)
    parents: Parents = copy.fit(
        X.take(row_indices), y.take(row_indices), weights
    )._model.get_parents()
    return parents


def _build_categorical_frame(sample: LabelledFrame, schema: Schema) -> pd.DataFrame:
    """Return the features, with text as categoricals so that no fit parses it again."""
    columns = []
    for values, variable in zip(sample.frame.columns, schema.features, strict=True):
        column = pd.Series(values, dtype=values.dtype)
        if isinstance(variable, Categories) and pd.api.types.is_string_dtype(column.dtype):
            with suppress(UnicodeEncodeError):  # categories cannot hold a lone surrogate
                column = column.astype("category")
        columns.append(column)
    return build_dataframe(sample.frame.names, columns)


def _draw_weights(
    rng: np.random.Generator, labels: Ints, weights: Floats | None, groups: Ints | None
) -> Floats:
    """Return the weight of each row in one resample, which has a row of every class."""
    is_drawn = rng.random(len(labels)) < _INCLUSION_PROBABILITY
    is_drawn = is_drawn if groups is None else is_drawn[groups]
    class_counts = np.bincount(labels[is_drawn] + 1, minlength=labels.max() + 2)
    for label in np.flatnonzero(class_counts[1:] == 0):
        if len(rows := np.flatnonzero(labels == label)):
            is_drawn[rng.choice(rows)] = True
    if weights is None or groups is not None or (weights % 1).any() or weights.max() > 2**53:
        return np.where(is_drawn, 1.0 if weights is None else weights, 0.0)
    return np.asarray(
        is_drawn + rng.binomial(weights.astype(np.int64) - 1, _INCLUSION_PROBABILITY), np.float64
    )
