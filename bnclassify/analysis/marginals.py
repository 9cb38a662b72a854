"""The posterior marginals of every variable in every row of a table."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd

from bnclassify.analysis.queries import MOMENT_NAMES, restore_moments
from bnclassify.data.frames import to_object_array
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.variables import Continuous
from bnclassify.inference.joint import map_row_chunks, warn_zero_probability
from bnclassify.inference.query_engine import Marginals
from bnclassify.learning.model import Model
from bnclassify.utils.arrays import Array, Floats, Ints, compute_offsets
from bnclassify.utils.errors import format_values


def build_marginals_frame(model: Model, rows: EncodedRows, index: pd.Index | None) -> pd.DataFrame:
    """Return every posterior of each row, under the columns (variable, state)."""
    schema = model.schema
    columns, order = _build_column_index(schema)

    def arrange_columns(posteriors: Marginals) -> Floats:
        return (
            np.hstack(posteriors[1:]).take(order, axis=1)
            if schema.continuous
            else posteriors.states
        )

    table = pd.DataFrame(
        map_marginals(model, rows, arrange_columns), index, columns.view(), copy=False
    )
    for position in schema.continuous:
        variable = schema.variables[position]
        if isinstance(variable, Continuous) and variable.unit.kind != "number":
            indices = np.flatnonzero(columns.codes[0] == position).tolist()
            restored = restore_moments(variable, *table.iloc[:, indices].to_numpy().T)
            for column_index, values in zip(indices, restored, strict=True):
                table.isetitem(column_index, values)
    return table


@lru_cache(maxsize=16)
def _build_column_index(schema: Schema) -> tuple[pd.MultiIndex, Ints]:
    """Return the (variable, state) columns, and each one's index in (states, means, sds)."""
    offsets, continuous_count = compute_offsets(schema.sizes), len(schema.continuous)
    labels = [variable.states for variable in schema.variables]
    indices = [
        range(start, start + size) for start, size in zip(offsets, schema.sizes, strict=False)
    ]
    for rank, position in enumerate(schema.continuous):
        labels[position] = MOMENT_NAMES
        indices[position] = range(
            offsets[-1] + rank, offsets[-1] + 2 * continuous_count, continuous_count
        )
    codes, states = pd.factorize(to_object_array([state for group in labels for state in group]))
    variable_codes = np.repeat(np.arange(len(labels)), [len(group) for group in labels])
    levels = [build_flat_index(schema.names), pd.Index(states, object, tupleize_cols=False)]
    return pd.MultiIndex(
        levels, [variable_codes, codes], names=["variable", "state"]
    ), np.concatenate(indices)


def map_marginals(
    model: Model, rows: EncodedRows, transform: Callable[[Marginals], Array]
) -> Array:
    """Apply `transform` to the marginals of chunks of `rows`. An impossible row gets the priors."""
    query_engine, impossible = model.query_engine, list[int]()
    query_engine.engine.check_size(rows.codes, every_variable=True)

    def process_chunk(chunk: EncodedRows, row_slice: slice) -> Array:
        posteriors = query_engine.compute_marginals(chunk)
        if len(impossible_rows := (posteriors.log_evidence == -np.inf).nonzero()[0]):
            impossible.extend((row_slice.start + impossible_rows).tolist())
            for values, prior in zip(
                posteriors,
                query_engine.compute_marginals(model.schema.create_missing_rows(1)),
                strict=True,
            ):
                values[impossible_rows] = prior
        return transform(posteriors)

    result = map_row_chunks(query_engine, rows, process_chunk)
    if impossible:
        warn_zero_probability(f"The rows at positions {format_values(sorted(impossible), 5)} have")
    return result
