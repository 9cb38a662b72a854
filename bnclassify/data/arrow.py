"""Convert the columns of Polars and Arrow tables to NumPy and pandas arrays."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclassify.data.columns import UNDECLARED, lookup_values, split_dictionary
from bnclassify.utils.arrays import Array, Ints
from bnclassify.utils.runtime import map_parallel

_HEAD_ROWS = 1024
_MIN_RECODED_ROWS = 8192
_UNSEEN_KEY = -2
_TEXT_TYPE = pa.large_string()


def convert_arrow_columns(table: pa.Table) -> dict[str, Any]:
    """Return the columns of `table` by name, except those that store a pandas index."""
    index_columns = (table.schema.pandas_metadata or {}).get("index_columns", ())
    columns = zip(table.column_names, table.columns, strict=True)
    return _convert_columns(
        _convert_arrow_column,
        {name: column for name, column in columns if name not in index_columns},
    )


def convert_polars_columns(table: Any) -> dict[str, Any]:
    """Return the columns of the Polars DataFrame `table` by name."""
    columns = table.to_dict()
    is_long = len(table) >= _MIN_RECODED_ROWS
    categoricals = {
        name: column
        for name, column in columns.items()
        if is_long and _get_dtype_name(column) == "Categorical"
    }
    converted = _convert_columns(
        _convert_polars_column,
        {name: column for name, column in columns.items() if name not in categoricals},
    )
    return {
        **columns,
        **converted,
        **dict(
            zip(categoricals, _convert_polars_categoricals([*categoricals.values()]), strict=True)
        ),
    }


def _convert_columns(convert: Any, columns: dict[str, Any]) -> dict[str, Any]:
    cost = sum(map(len, columns.values()))
    return dict(zip(columns, map_parallel(convert, list(columns.values()), cost), strict=True))


def _convert_arrow_column(column: Any) -> Any:
    arrow_type = column.type
    if arrow_type in (_TEXT_TYPE, pa.string(), pa.string_view()):
        return pd.arrays.ArrowStringArray(
            column if arrow_type == _TEXT_TYPE else column.cast(_TEXT_TYPE)
        )
    # NumPy would store 64-bit integers with nulls as floats, and lose precision.
    if pa.types.is_dictionary(arrow_type) or (
        column.null_count and arrow_type in (pa.int64(), pa.uint64())
    ):
        return pd.arrays.ArrowExtensionArray(column)
    if (
        pa.types.is_integer(arrow_type)
        or pa.types.is_floating(arrow_type)
        or pa.types.is_boolean(arrow_type)
    ):
        return column.to_numpy(zero_copy_only=False)
    return column.to_pandas(date_as_object=False).array


def _get_dtype_name(column: Any) -> str:
    return type(column.dtype).__name__


def _convert_polars_column(column: Any) -> Any:
    if _get_dtype_name(column) in ("Int128", "UInt128", "Object"):  # Arrow has none of these
        return np.fromiter(column.to_list(), object, len(column))
    # Polars shares categories between columns, so they do not declare this column's states.
    values = column.to_arrow()
    return _convert_arrow_column(
        values.dictionary_decode() if _get_dtype_name(column) == "Categorical" else values
    )


def _convert_polars_categoricals(columns: list[Any]) -> list[pd.Categorical]:
    """Convert Polars Categoricals from their physical keys, which is faster than through Arrow."""

    def recode(task: tuple[Any, Array, tuple[list[str], Ints]]) -> tuple[list[str], Ints]:
        column, keys, (categories, key_codes) = task
        codes = lookup_values(key_codes, keys)
        if codes.min() == _UNSEEN_KEY:
            rows = np.append(np.arange(_HEAD_ROWS), np.flatnonzero(codes == _UNSEEN_KEY))
            categories, key_codes = _build_key_table(column.gather(rows), keys[rows])
            codes = lookup_values(key_codes, keys)
        return categories, codes

    # Only the full passes run in threads: the short steps would contend for the GIL.
    pairs = zip(columns, map(_get_physical_keys, columns), strict=True)
    tasks = [
        (column, keys, _build_key_table(column[:_HEAD_ROWS], keys[:_HEAD_ROWS]))
        for column, keys in pairs
    ]
    recoded = list(map_parallel(recode, tasks, 0.5 * sum(map(len, columns))))
    return [
        pd.Categorical.from_codes(
            codes, pd.Index(categories, object, name=UNDECLARED), validate=False
        )
        for categories, codes in recoded
    ]


def _get_physical_keys(column: Any) -> Array:
    keys = column.to_physical()
    return np.asarray(((keys + 1).fill_null(0) if keys.null_count() else keys).to_numpy())


def _build_key_table(sample: Any, keys: Array) -> tuple[list[str], Ints]:
    """Return the sorted values in `sample`, and a table from physical key to index among them."""
    codes, values = split_dictionary(pa.chunked_array([sample.to_arrow()]))
    categories = sorted(values := values.to_pylist())
    ranks = {name: rank for rank, name in enumerate(categories)}
    key_codes = np.full(int(keys.max()) + 2, _UNSEEN_KEY, np.min_scalar_type(-len(categories) - 2))
    key_codes[keys] = np.array([*map(ranks.get, values), -1])[codes]
    return categories, key_codes
