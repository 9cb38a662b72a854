"""Imputation of each missing value from its posterior."""

from collections.abc import Hashable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.analysis.marginals import map_marginals
from bnclassify.data.columns import is_undeclared_categorical
from bnclassify.data.frames import Frame, read_frame, to_object_array
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import Schema
from bnclassify.data.units import Unit
from bnclassify.data.variables import Bins, Categories, Continuous, Variable
from bnclassify.inference.query_engine import Marginals
from bnclassify.learning.model import Model
from bnclassify.utils.arrays import Array, Floats, Ints, compute_offsets


def impute_table(model: Model, X: Any, handle_unknown: str, owner: str) -> Any:
    """Return a copy of `X` with its missing values imputed, in the same container type."""
    schema, frame = model.schema, read_frame(X)
    if frame.is_single_record:
        given_indices = set(map(schema.get_position, frame.names))
        absent = [
            name for index, name in enumerate(schema.names[:-1]) if index not in given_indices
        ]
        columns = [*frame.columns, *(to_object_array([None]) for _ in absent)]
        frame = Frame([*frame.names, *absent], columns, 1, True, is_single_record=True)
    rows = schema.encode(frame, handle_unknown, owner, with_class=True)
    for index, variable in enumerate(schema.features):
        if not isinstance(variable, Continuous) and variable.missing_state:
            rows.codes[index, rows.codes[index] == len(variable.states) - 1] = -1
    missing = ~schema.get_observed_mask(rows)
    for position, unknown in rows.unknown.items():  # a new category is not a missing value
        missing[position] &= ~unknown
    estimates = map_marginals(model, rows, partial(_compute_point_estimates, schema))
    column_indices, filled = {id(column): index for index, column in enumerate(frame.columns)}, {}
    for position, column in schema.select_columns(frame, owner, with_class=True).items():
        variable, column_index = schema.variables[position], column_indices[id(column)]
        if is_undeclared_categorical(column):
            column = column.astype("string")
        # A column of categories cannot hold a mean, so it gets the most probable bin.
        as_number = isinstance(variable, Continuous) or (
            isinstance(variable, Bins) and not isinstance(column, pd.Categorical)
        )
        estimate = estimates[:, int(as_number), position]
        if len(missing_rows := np.flatnonzero(missing[position] & ~np.isnan(estimate))):
            if as_number and not isinstance(variable, Categories):
                values = _convert_to_column_type(estimate[missing_rows], variable.unit, column)
            else:
                values = _get_state_representations(variable, column, rows.codes[position])[
                    estimate[missing_rows].astype(int)
                ]
            filled[column_index] = _replace_values(column, missing_rows, values)
    return _rebuild_container(X, frame, filled)


def _compute_point_estimates(schema: Schema, marginals: Marginals) -> Floats:
    """Return the mode and the mean of each variable in each row; NaN where it has none."""
    estimates = np.full((len(marginals.states), 2, len(schema.sizes)), np.nan)
    offsets = compute_offsets(schema.sizes)
    estimates[:, 1, schema.continuous] = marginals.mean
    for position, variable in enumerate(schema.variables):
        if isinstance(variable, Continuous):
            continue
        # The states for missing and for pooled values are not values.
        is_binned = isinstance(variable, Bins)
        value_count = (
            len(variable.states) - variable.missing_state
            if is_binned
            else len(variable.values or ())
        )
        probabilities = marginals.states[:, offsets[position] : offsets[position] + value_count]
        if value_count:
            estimates[:, 0, position] = probabilities.argmax(axis=1)
        if isinstance(variable, Bins):
            estimates[:, 1, position] = _estimate_numbers(variable, probabilities)
    return estimates


def _estimate_numbers(variable: Bins, probabilities: Floats) -> Floats:
    """Return each row's mean over the bins, or a special value that is likelier than all bins."""
    bins, special = np.hsplit(probabilities, [variable.bin_count])
    with np.errstate(invalid="ignore"):
        means = (bins * variable.representative_values).sum(axis=1) / bins.sum(axis=1)
    candidates = np.column_stack((means, np.broadcast_to(variable.special_values, special.shape)))
    mode_indices = np.column_stack((bins.sum(axis=1), special)).argmax(axis=1)
    return np.asarray(candidates[np.arange(len(mode_indices)), mode_indices])


def _convert_to_column_type(values: Floats, unit: Unit, column: Any) -> Any:
    """Return the floats `values` as the numbers, dates or text that `column` holds."""
    dtype = column.dtype
    observed = np.asarray(column[~pd.isna(column)], object) if dtype.kind == "O" else ()
    kind = pd.api.types.infer_dtype(observed)
    if kind == "decimal":
        decimal_digits = max([0, *(-v.as_tuple().exponent for v in observed if v.is_finite())])
        return [Decimal(f"{value:.{decimal_digits}f}") for value in values.tolist()]
    if unit.percent and kind == "string":
        return [f"{unit.format_value(value, 7)}%" for value in values.tolist()]
    if kind == "time" and unit.kind == "duration":
        return pd.to_datetime(values.round(6), unit="s").time
    if unit.kind != "number" and dtype.kind in "mM":
        times = pd.Index(unit.from_floats(values))
        zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
        if zone is not None:
            is_dst = np.ones(len(times), bool)
            times = times.tz_localize(unit.zone or zone, is_dst, "shift_forward").tz_convert(zone)
        return times
    if pd.api.types.is_string_dtype(dtype) and not pd.api.types.is_object_dtype(dtype):
        return [unit.format_value(value, 7) for value in values.tolist()]
    if unit.kind != "number":
        return pd.Index(unit.from_floats(values)).astype(object)
    return values.round() if dtype.kind in "iub" else values


def _get_state_representations(variable: Variable, column: Any, codes: Ints) -> Array:
    """Return each state of `variable` as it is written in `column`, if it occurs there."""
    states = to_object_array(variable.states)
    unique_codes, rows = np.unique(codes, return_index=True)
    states[unique_codes[unique_codes >= 0]] = to_object_array(list(column[rows[unique_codes >= 0]]))
    return states


def _replace_values(column: Any, missing_rows: Ints, values: Any) -> Any:
    """Return a copy of `column` with `values` at `missing_rows`; as objects, if its dtype fails."""
    if isinstance(column, pd.Categorical):
        new = [value for value in pd.unique(values) if value not in column.categories]
        column = column.add_categories(new) if new else column
    try:
        result = pd.array(column, column.dtype)
        result[missing_rows] = pd.array(values, column.dtype)
    except TypeError, ValueError, NotImplementedError:
        result = to_object_array(list(column))
        result[missing_rows] = to_object_array(list(values))
    return result


def _rebuild_container(X: Any, frame: Frame, filled: dict[int, Any]) -> Any:
    """Return `frame` with the `filled` columns, in the container type of `X` where possible."""
    if not isinstance(X, pd.DataFrame | np.ndarray | list | tuple) and not frame.is_single_record:
        import narwhals as nw

        if isinstance(table := nw.from_native(X, pass_through=True), nw.DataFrame):
            for column_index, column in filled.items():
                old, values = table[:, column_index], pd.Series(column).astype(object)
                new = nw.new_series(
                    old.name,
                    values.where(values.notna(), None).tolist(),
                    backend=table.implementation,
                )
                table = table.with_columns(new if old.dtype == nw.Unknown else new.cast(old.dtype))
            result = table.to_native()
            return result.cast(X.schema) if table.implementation.is_pyarrow() else result
    columns = [
        filled.get(column_index, column) for column_index, column in enumerate(frame.columns)
    ]
    if frame.is_single_record:
        return dict[Hashable, Any](zip(frame.names, (c[0] for c in columns), strict=True))
    if not frame.named:
        return np.column_stack(columns)
    index, names = (
        (X.index, X.columns)
        if isinstance(X, pd.DataFrame)
        else (None, build_flat_index(frame.names))
    )
    series = [pd.Series(column, index, column.dtype) for column in columns]
    return pd.DataFrame(dict(enumerate(series)), index).set_axis(names, axis=1)
