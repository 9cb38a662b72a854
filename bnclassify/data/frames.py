"""Convert any supported container of rows to a list of named columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_list_like
from scipy import sparse

from bnclassify.data.arrow import convert_arrow_columns, convert_polars_columns
from bnclassify.data.columns import is_undeclared_categorical, normalize_array
from bnclassify.utils.arrays import Array, Ints
from bnclassify.utils.errors import format_values
from bnclassify.utils.runtime import compile_inline_kernel, run_parallel_ranges

_TILE_ROWS = 256  # a tile of this many rows fits in the CPU cache
_MIN_TRANSPOSED_SIZE = 2**18
_NUMPY_NAME_TYPES = (np.str_, np.integer, np.floating, np.bool_)
_NATIVE_TYPES = pd.DataFrame | pd.Series | np.ndarray | list | tuple | dict


@dataclass(frozen=True)
class Frame:
    """An input table. `columns` are the caller's arrays, and are never modified.

    Attributes
    ----------
    source : ndarray, DataFrame or None
        The array or float64 DataFrame that has exactly these columns, if there is one.
    is_single_record : bool
        Whether the input was one row as a dict, which may omit unobserved features.
    """

    names: Sequence[Hashable]
    columns: Sequence[Any]
    n_rows: int
    named: bool
    source: Any = None
    is_single_record: bool = False

    def take(self, rows: Array) -> Frame:
        """Return the rows at the indices `rows`."""
        selected = (column[rows] for column in self.columns)
        columns = [
            column.remove_unused_categories() if is_undeclared_categorical(column) else column
            for column in selected
        ]
        return Frame(self.names, columns, len(rows), self.named)


def is_dask(value: object) -> bool:
    """Return whether `value` is a Dask collection, without importing Dask."""
    return hasattr(type(value), "__dask_graph__")


def get_row_index(X: Any) -> pd.Index | None:
    """Return the index of `X` if it is a pandas DataFrame, and otherwise None."""
    return X.index if isinstance(X, pd.DataFrame) else None


def to_pandas(value: Any) -> Any:
    """Convert a Polars or Arrow table or series to pandas. Return any other `value` unchanged."""
    value = _convert_container(value)
    if isinstance(value, Frame):
        columns = zip(value.names, value.columns, strict=True)
        series = {name: pd.Series(column, dtype=column.dtype) for name, column in columns}
        return pd.DataFrame(series, copy=False)
    return value


def _convert_container(value: Any) -> Any:
    """Convert a Polars or Arrow table to a `Frame`, and other libraries' types to pandas."""
    if isinstance(value, _NATIVE_TYPES):
        return value
    if is_dask(value):
        raise TypeError(
            "This call does not take a Dask collection. Call .compute() on it first, or on a "
            "sample of it, if that fits in memory."
        )
    import narwhals as nw

    if isinstance(value, pa.RecordBatch | pa.RecordBatchReader | pa.Array):
        value = pa.chunked_array([value]) if isinstance(value, pa.Array) else pa.table(value)
    wrapped = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame) and wrapped.implementation.is_duckdb():
        wrapped = wrapped.collect("pyarrow")
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("A lazy frame has no rows yet. Call .collect() on it first.")
    if isinstance(wrapped, nw.Series):
        return to_pandas(wrapped.to_frame().to_native()).iloc[:, 0].rename(wrapped.name or None)
    if not isinstance(wrapped, nw.DataFrame):
        return value
    if wrapped.implementation.is_polars():
        columns = convert_polars_columns(wrapped.to_native())
    elif wrapped.implementation.is_pyarrow():
        columns = convert_arrow_columns(wrapped.to_native())
    else:
        return wrapped.to_pandas()
    return Frame(list(columns), list(columns.values()), len(wrapped), True)


def to_object_array(values: Any) -> Array:
    """Return `values` as a 1-D object array, so that each keeps its type."""
    return np.fromiter(values, object, len(values))


def read_frame(X: Any) -> Frame:
    """Read a data frame, an array, a list of rows, a dict of columns or one row as a dict."""
    if sparse.issparse(X):
        raise TypeError(
            "Sparse input is not supported, since an absent entry could be a zero or a missing "
            "value. For counts, such as of words, use MultinomialBayes; otherwise pass X.toarray()."
        )
    if isinstance(X, Mapping) and not any(map(is_list_like, X.values())):
        return Frame(
            [*map(convert_name, X)],
            list(to_object_array(X.values())[:, None]),
            1,
            True,
            is_single_record=True,
        )
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        keys = list(dict.fromkeys(chain.from_iterable(X)))
        values = to_object_array([row.get(key) for key in keys for row in X])
        return Frame(
            [*map(convert_name, keys)], list(values.reshape(len(keys), len(X))), len(X), True
        )
    if isinstance(X := _convert_container(X), Frame):
        return X
    # As objects, long integers stay exact in a column with missing values.
    if isinstance(X, Mapping):
        X = pd.DataFrame(
            {
                name: to_object_array(column) if isinstance(column, list) else column
                for name, column in X.items()
            }
        )
    elif isinstance(X, np.ndarray) and X.dtype.names:
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        if not X.columns.is_unique:
            duplicates = X.columns[X.columns.duplicated()].unique().tolist()
            raise ValueError(
                f"X has duplicate column names: {format_values(duplicates)}. Rename them."
            )
        series = [column for _, column in X.items()]
        columns = [normalize_array(column.array) for column in series]
        source = X if all(column.dtype == np.float64 for column in series) else None
        names = [*map(convert_name, X.columns)] if X.columns.dtype == object else X.columns.tolist()
        return Frame(names, columns, len(X), True, source)
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    # As objects, the numbers in a list that also has text are not converted to text.
    matrix = normalize_array(np.asarray(X, dtype=object if isinstance(X, list | tuple) else None))
    if matrix.ndim != 2:
        raise ValueError(
            f"X must be a table whose rows have equal lengths; got shape {matrix.shape}. Reshape "
            "your data: X.iloc[[i]] or [row] for one row, X[[name]] for one column."
        )
    names = [f"x{position}" for position in range(matrix.shape[1])]
    return Frame(names, list(_transpose(matrix)), len(matrix), False, matrix)


def convert_name(name: Hashable) -> Hashable:
    """Return `name` with a NumPy scalar converted to the Python type."""
    return name.item() if isinstance(name, _NUMPY_NAME_TYPES) else name


def _transpose(matrix: Array) -> Array:
    """Return `matrix` transposed. Small integers are copied to int8, as strided reads are slow."""
    if (
        matrix.size < _MIN_TRANSPOSED_SIZE
        or matrix.dtype != np.int64
        or not matrix.flags.c_contiguous
    ):
        return matrix.T
    out, overflows = np.empty(matrix.shape[::-1], np.int8), list[bool]()

    def transpose_tiles(start: int, stop: int) -> None:
        overflows.append(
            not _transpose_to_int8(
                matrix, start * _TILE_ROWS, min(stop * _TILE_ROWS, len(matrix)), out
            )
        )

    run_parallel_ranges(
        transpose_tiles, np.full(len(matrix) // _TILE_ROWS + 1, _TILE_ROWS * matrix.shape[1])
    )
    return matrix.T if any(overflows) else out


@compile_inline_kernel
def _transpose_to_int8(matrix: Ints, start: int, stop: int, out: Ints) -> bool:
    """Transpose rows `start` to `stop` into `out`, and return whether all values fit in int8."""
    for first in range(start, stop, _TILE_ROWS):
        tile, bits = matrix[first : min(first + _TILE_ROWS, stop)], 0
        for row in range(len(tile)):
            for column in range(len(out)):
                bits |= tile[row, column] + 128
        if bits >> 8:
            return False
        for column in range(len(out)):
            out_column = out[column][first:]
            for row in range(len(tile)):
                out_column[row] = tile[row, column]
    return True
