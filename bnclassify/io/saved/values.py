"""Serialization of Python values as JSON and raw arrays. Decoding executes no stored code."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.value_normalization import normalize_value
from bnclassify.utils.arrays import Array
from bnclassify.utils.errors import require

_ARRAY_TYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}

# Values that are written as text: their type, formatter and parser.
_TEXT_CODECS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "timestamp": (dt.datetime, lambda value: value.isoformat(), pd.Timestamp),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda value: str(pd.Timedelta(value)), pd.Timedelta),
}


@dataclass(frozen=True)
class Record:
    """A `kind` and its named `fields`: plain data, independent of any class."""

    kind: str
    fields: dict[str, Any]


def map_records(value: Any, transform: Callable[[Record], Any]) -> Any:
    """Return `value` with `transform` applied to each record in it, the innermost first."""
    if isinstance(value, Record):
        return transform(Record(value.kind, map_records(value.fields, transform)))
    if isinstance(value, dict):
        return {key: map_records(item, transform) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_records(item, transform) for item in value)
    return value


def encode_value(value: Any, arrays: list[Array], to_record: Callable[[Any], Record | None]) -> Any:
    """Return a value as JSON data. Its numeric arrays are appended to `arrays`."""
    value = (
        normalize_value(value)
        if isinstance(value, np.generic) and not isinstance(value, str)
        else value
    )
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value

    def encode_items(items: Iterable[Any]) -> list[Any]:
        return [encode_value(item, arrays, to_record) for item in items]

    for tag, (kind, format_text, _) in _TEXT_CODECS.items():
        if isinstance(value, kind):
            return {tag: format_text(value)}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_TYPES:
        arrays.append(np.ascontiguousarray(value, _ARRAY_TYPES[value.dtype.kind]))
        return {"array": [len(arrays) - 1, arrays[-1].dtype.str, list(value.shape)]}
    if isinstance(value, pd.Interval):
        return {"interval": encode_items((value.left, value.right, value.closed))}
    if isinstance(value, pd.Period):
        return {"period": [value.ordinal, value.freqstr]}
    if record := to_record(value):
        fields = dict(zip(record.fields, encode_items(record.fields.values()), strict=True))
        return {"record": [record.kind, fields]}
    if isinstance(value, Mapping) or (isinstance(value, pd.Series) and value.dtype != bool):
        return {"dict": [encode_items(pair) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": encode_items(value)}
    if isinstance(value, Iterable):
        return encode_items(value)
    raise TypeError(
        f"The value {value!r} cannot be saved, since a {type(value).__name__} is not plain data. "
        "Convert such states, names and arguments to text or numbers before fitting."
    )


def decode_value(data: Any, read_array: Callable[[int], bytearray]) -> Any:
    """Return the plain value for JSON `data`. `read_array` returns an array's bytes by index."""
    if isinstance(data, list):
        return [decode_value(item, read_array) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, body),) = data.items()
    if tag in _TEXT_CODECS:
        return _TEXT_CODECS[tag][2](body)
    match tag:
        case "array":
            array_index, dtype, shape = body
            require(dtype in _ARRAY_TYPES.values(), f"Unknown array type {dtype!r}.")
            return np.frombuffer(read_array(array_index), dtype).reshape(shape)
        case "record":
            return Record(
                body[0], {name: decode_value(item, read_array) for name, item in body[1].items()}
            )
        case "graph" | "network":  # version 1 gave these their own tags
            return Record(tag, {"parts": decode_value(body, read_array)})
        case "interval":
            return pd.Interval(*decode_value(body, read_array))
        case "period":
            return pd.Period(ordinal=body[0], freq=body[1])
        case "dict":
            return dict(decode_value(body, read_array))
        case "tuple":
            return tuple(decode_value(body, read_array))
    raise ValueError(f"Unknown kind of value {tag!r}.")
