"""Read one column of any dtype as factorized labels or as numbers."""

import datetime as dt
import numbers
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclassify.data.time_zones import get_zone_name
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import MISSING_TEXT, normalize_value
from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import compile_inline_kernel

UNDECLARED = "undeclared"
"""The name of an index of categories that only lists the values in use."""

_SAMPLE_ROWS = 4096
PLACEHOLDERS = {"-", "--", "\N{EM DASH}", ".", "n/a", "na", "n.a.", "#n/a", "null", "missing"}


@dataclass(frozen=True)
class FactorizedColumn:
    """A column as `codes` that index its distinct `values`; -1 is a missing value.

    `declared` says whether the dtype lists the values, in order and including unused ones.
    """

    codes: Ints
    values: list[Any]
    declared: bool = False

    def find_missing(self) -> Flags:
        """Return a mask of the rows whose value is missing."""
        is_missing = [normalize_value(value) in MISSING_TEXT for value in self.values]
        return self.map_values(is_missing, True, bool) if any(is_missing) else self.codes < 0

    def map_values(self, results: Any, missing: Any, dtype: Any) -> Array:
        """Return ``results[code]`` for each row as `dtype`, with `missing` for code -1."""
        return lookup_values(np.array([*results, missing], dtype), self.codes)

    def count_values(self, weights: Floats | None = None) -> Array:
        """Return the number of rows with each value, or the sum of their `weights`."""
        return np.bincount(self.codes.astype(np.intp) + 1, weights, len(self.values) + 1)[1:]


@dataclass(frozen=True)
class NumericColumn:
    """A column of numbers, dates or durations, in its original array or converted to floats."""

    array: Any
    unit: Unit


type Column = FactorizedColumn | NumericColumn


def lookup_values(table: Array, indices: Array) -> Array:
    """Return ``table[indices]``. -1 and unsigned indices past the end select the last entry."""
    if len(indices) < 16 * _SAMPLE_ROWS or table.dtype.kind != "i":
        return table.take(indices, mode="clip" if indices.dtype.kind == "u" else "wrap")
    # The kernel avoids the copy in which NumPy casts the indices to intp.
    out = np.empty(len(indices), table.dtype)
    _lookup_kernel(table, indices, out)
    return out


@compile_inline_kernel
def _lookup_kernel(table: Ints, indices: Array, out: Ints) -> None:
    last = np.uint64(len(table) - 1)
    for row in range(len(indices)):
        index = np.uint64(indices[row])
        out[row] = table[index if index < last else last]


def is_undeclared_categorical(array: Any) -> bool:
    """Return whether `array` is a Categorical whose categories are `UNDECLARED`."""
    return isinstance(array, pd.Categorical) and array.categories.name == UNDECLARED


def normalize_array(array: Any) -> Any:
    """Return `array` in a type that pandas can hash and index: dense, and in native byte order."""
    if isinstance(array, np.ndarray):
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    if type(array) is pd.arrays.NumpyExtensionArray or isinstance(array, pd.arrays.SparseArray):
        return normalize_array(np.asarray(array))
    arrow_type = getattr(array.dtype, "pyarrow_dtype", None)
    if isinstance(arrow_type, pa.Decimal32Type | pa.Decimal64Type):
        wide_type = pa.decimal128(arrow_type.precision, arrow_type.scale)
        return pd.arrays.ArrowExtensionArray(array.__arrow_array__().cast(wide_type))
    return array


def read_column(array: Any, name: Hashable) -> Column:
    """Return a NumPy or pandas `array` as numbers or labels. Errors call it `name`."""
    if isinstance(array, pd.Categorical):
        index = array.categories
        return FactorizedColumn(
            array.codes, _to_list(index.array), declared=index.name != UNDECLARED
        )
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        array = np.asarray(array)
    elif isinstance(getattr(array.dtype, "pyarrow_dtype", None), pa.DictionaryType):
        chunks = array.__arrow_array__()
        if any(chunk.dictionary.null_count for chunk in chunks.chunks):
            chunks = chunks.cast(chunks.type.value_type)
            return read_column(chunks.to_pandas(integer_object_nulls=True).array, name)
        codes, values = split_dictionary(chunks)
        is_text = values.type in (pa.large_string(), pa.string())
        categories = values.to_pylist() if is_text else _to_list(values.to_pandas().array)
        return FactorizedColumn(codes, categories, declared=True)
    elif isinstance(array.dtype, pd.ArrowDtype) and array.dtype.kind == "m":
        array = array.__arrow_array__().to_numpy()
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: split column {name!r} into real parts.")
    if kind in "iuf":
        return NumericColumn(array, Unit())
    if kind in "mM":
        return _read_temporal(
            pd.to_timedelta(array) if kind == "m" else pd.to_datetime(array), name
        )
    labels = _factorize(array, name)
    if labels.values and kind == "O":
        if all(
            isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
            for value in labels.values
        ):
            return NumericColumn(labels.map_values(labels.values, None, object), Unit())
        if all(isinstance(value, dt.date) for value in labels.values):
            zones = {str(getattr(value, "tzinfo", None)) for value in labels.values}
            return _read_temporal(pd.to_datetime(array, utc=len(zones) > 1), name)
        if all(isinstance(value, dt.timedelta) for value in labels.values):
            return _read_temporal(pd.to_timedelta(array), name)
    return labels


def estimate_encoding_cost(arrays: Iterable[Any], *, binning: bool = False) -> float:
    """Return the estimated nanoseconds to encode `arrays`, and with `binning` to bin them."""
    costs = dict.fromkeys("biu", 4 if binning else 1.5) | {"f": 40 if binning else 1.5}
    return sum(
        len(array) * (0.1 if type(array) is pd.Categorical else costs.get(array.dtype.kind, 12))
        for array in arrays
    )


def as_labels(column: Column, name: Hashable) -> FactorizedColumn:
    """Return `column` factorized, even if it is numeric."""
    return column if isinstance(column, FactorizedColumn) else _factorize(column.array, name)


def as_floats(column: Column, unit: Unit, name: Hashable) -> Floats:
    """Return `column` as floats in `unit`, with NaN for missing values."""
    if isinstance(column, FactorizedColumn):
        parsed = parse_values(column.values, unit)
        for code in np.flatnonzero(np.isnan(parsed) & (column.count_values() > 0)):
            if not is_placeholder(normalize_value(str(column.values[code]))):
                raise _build_type_error(unit, name, normalize_value(column.values[code]))
        return column.map_values(parsed, np.nan, np.float64)
    array = column.array
    if column.unit.kind != unit.kind:
        present = array[~pd.isna(array)]
        if len(present):
            raise _build_type_error(unit, name, normalize_value(present[0]))
        return np.full(len(array), np.nan)
    if array.dtype.kind in "mM":
        return unit.to_seconds(array)
    if not isinstance(array, np.ndarray):
        array = array.to_numpy(np.float64, na_value=np.nan)
    return np.ascontiguousarray(array, np.float64)


def as_numbers(column: Column, unit: Unit, name: Hashable) -> Array:
    """Return `column` as small integers if they fit, which bin faster, and otherwise as floats."""
    array = column.array if isinstance(column, NumericColumn) and unit.kind == "number" else None
    if isinstance(array, np.ndarray) and array.dtype.kind in "iu":
        array = np.ascontiguousarray(array)
        if array.itemsize <= 2:
            return array
        # One pass shows the highest bit in use; a negative number sets them all.
        if len(array) > _SAMPLE_ROWS and 0 <= (bits := np.bitwise_or.reduce(array)) < 2**15:
            return array.astype(np.int8 if bits < 2**7 else np.int16)
    return as_floats(column, unit, name)


def parse_values(values: list[Any], unit: Unit) -> Floats:
    """Return each of `values` as a float in `unit`, or NaN if it does not parse."""
    texts = [normalize_value(str(value)) for value in values]
    return unit.parse([{"true": "1", "false": "0"}.get(text.lower(), text) for text in texts])


def is_placeholder(text: str) -> bool:
    """Return whether `text` denotes a missing value in a column of numbers or dates."""
    return text in MISSING_TEXT or text == "None" or text.lower() in PLACEHOLDERS


def get_narrow_float_type(column: Column) -> Any:
    """Return the scalar type of a float32 or float16 `column`, and None for any other."""
    dtype = column.array.dtype if isinstance(column, NumericColumn) else np.dtype(object)
    return np.dtype(f"f{dtype.itemsize}").type if dtype.kind == "f" and dtype.itemsize < 8 else None


def has_large_integer_codes(column: NumericColumn) -> bool:
    """Return whether `column` holds integer codes, such as account numbers, too big for floats."""
    array = column.array
    if array.dtype.kind not in "iuO":
        return False
    # Checking the magnitude of a sample avoids factorizing ordinary columns.
    sample = NumericColumn(array[:: len(array) // _SAMPLE_ROWS + 1], column.unit)
    if not (np.abs(as_floats(sample, sample.unit, None)) >= 2**53).any():
        return False
    values = as_labels(column, None).values
    collision_count = len(values) - len(set(map(float, values)))
    return all(type(value) is int for value in values) and (
        len(values) <= 5 or collision_count > len(values) / 500
    )


def split_dictionary(chunks: Any) -> tuple[Ints, Any]:
    """Return the codes and the values of the dictionary-encoded Arrow column `chunks`."""
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    indices = array.indices
    if pa.types.is_unsigned_integer(indices.type):
        signed_type = np.min_scalar_type(-len(array.dictionary) - 1)
        indices = indices.cast(pa.from_numpy_dtype(signed_type), safe=False)
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy(), array.dictionary


def _factorize(array: Any, name: Hashable) -> FactorizedColumn:
    if isinstance(array, pd.arrays.ArrowStringArray):
        codes, values = split_dictionary(array.__arrow_array__().dictionary_encode())
        return FactorizedColumn(codes, values.to_pylist())
    if isinstance(array, np.ndarray) and array.dtype.kind in "biu" and len(array) > _SAMPLE_ROWS:
        array = np.ascontiguousarray(array)
        low, high = int(array.min()), int(array.max())
        # A small range of integers needs no hashing if the first rows contain all of it.
        if high - low < 100 and len(distinct := np.unique(array[:_SAMPLE_ROWS])) > high - low:
            codes = np.subtract(array, distinct[0], dtype=np.int8, casting="unsafe")
            return FactorizedColumn(codes, distinct.tolist())
    if isinstance(array, np.ndarray) and array.dtype == object and len(array) > _SAMPLE_ROWS:
        # CSV parsers reuse one object for equal strings, and addresses are faster to hash.
        addresses = np.frombuffer(array.tobytes(), np.intp)
        if len(pd.unique(addresses[:_SAMPLE_ROWS])) < _SAMPLE_ROWS // 4:
            address_codes, unique_addresses = pd.factorize(addresses, size_hint=_SAMPLE_ROWS)
            rows = np.empty(len(unique_addresses), np.intp)
            rows[address_codes] = np.arange(len(array))
            labels = _factorize_by_hash(array[rows], name)
            return FactorizedColumn(
                lookup_values(labels.codes.astype(np.int32), address_codes), labels.values
            )
    return _factorize_by_hash(array, name)


def _factorize_by_hash(array: Any, name: Hashable) -> FactorizedColumn:
    if narrow_type := array.dtype.kind == "f" and get_narrow_float_type(
        NumericColumn(array, Unit())
    ):
        array = as_floats(NumericColumn(array, Unit()), Unit(), name)
    try:
        codes, values = pd.factorize(array, size_hint=min(len(array), _SAMPLE_ROWS))
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"Column {name!r} holds lists or other containers, but each argument must be a "
            "string, a number or a date. Split it into columns, or drop it."
        ) from error
    distinct = values.astype(narrow_type) if narrow_type else _to_list(values)
    return FactorizedColumn(
        codes, [value if type(value) is str else normalize_value(value) for value in distinct]
    )


def _to_list(array: Any) -> Any:
    # Arrow's to_pylist is faster than pandas' tolist, which matters on wide tables.
    if isinstance(array, pd.arrays.ArrowStringArray):
        return array.__arrow_array__().to_pylist()
    return [value if isinstance(value, str) else normalize_value(value) for value in array.tolist()]


def _read_temporal(index: Any, name: Hashable) -> NumericColumn:
    if index.dtype.kind == "m":
        return NumericColumn(index, Unit("duration"))
    if index.tz is None:
        return NumericColumn(index, Unit("date"))
    zone = get_zone_name(index.tz)
    require(
        zone,
        f"Column {name!r} has the time zone {index.tz!r}, which matches no IANA time zone. "
        "Convert it to one with .dt.tz_convert.",
    )
    return NumericColumn(index, Unit("date", zone))


def _build_type_error(unit: Unit, name: Hashable, value: object) -> ValueError:
    converters = {
        "number": "to_numeric",
        "date": "to_datetime, with format= if day and month could be swapped, and with a UTC "
        "offset in place of an ambiguous time zone",
        "duration": "to_timedelta",
    }
    return ValueError(
        f"Column {name!r} holds {unit.kind}s{' as text' * isinstance(value, str)}, but has the "
        f"value {value!r}. Correct it, leave it empty, or convert the column with "
        f"pandas.{converters[unit.kind]}."
    )
