"""The kinds of variable, and how each encodes a column as codes or floats."""

import math
import re
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from bnclassify.data.columns import (
    Column,
    FactorizedColumn,
    NumericColumn,
    as_floats,
    as_labels,
    as_numbers,
    get_narrow_float_type,
    parse_values,
)
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import MISSING_TEXT, Vocabulary, normalize_value
from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.errors import format_values, require

MISSING_STATE = "(empty)"
POOLED_STATE = "(other)"
_UNKNOWN_CODE = -2
_SCALAR_TYPES = frozenset({str, int, bool})
_NUMBER_TYPES = frozenset({int, float, np.int64, np.float64})
_INTERVAL = re.compile(r"([(\[])([^,]+), ?([^,]+)([)\]])")
# Maps this library's and pyAgrum's bin labels to pandas' interval notation.
_INTERVAL_FORMATS = {
    r"(.+) to (.+)": r"[\1, \2)",
    r"(?:<=|≤) ?(.+)": r"[-inf, \1]",
    r"< ?(.+)": r"[-inf, \1)",
    r"(?:>=|≥) ?(.+)": r"[\1, inf]",
    r"> ?(.+)": r"(\1, inf]",
    r"any": "[-inf, inf]",
    r"\[(.+);(.+)\[": r"[\1, \2)",
    r"\[(.+);(.+)\]": r"[\1, \2]",
}


@dataclass(frozen=True, eq=False)
class Categories:
    """A variable whose states are the column's distinct values.

    Attributes
    ----------
    pooled : bool
        Whether one extra state holds every other value. An identifier has only that state.
    missing_state : bool
        Whether a last state represents missing values.
    """

    name: Hashable
    values: tuple[Hashable, ...]
    pooled: bool = False
    missing_state: bool = False

    def __post_init__(self) -> None:
        if len(set(self.values)) < len(self.values):
            raise ValueError(f"{self.name!r} repeats a state; got {format_values(self.values)}.")

    @cached_property
    def states(self) -> tuple[Hashable, ...]:
        """The states, in the order of their codes. An empty column has one that is never seen."""
        states = list(self.values)
        extra = [POOLED_STATE] * self.pooled + [MISSING_STATE] * self.missing_state
        for state in extra or [MISSING_STATE] * (not states):
            while state in states:
                state = f"({state})"
            states.append(state)
        return tuple(states)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The lookup from a value to its code."""
        return Vocabulary(self.states)

    @cached_property
    def intervals(self) -> tuple[Unit, Floats] | None:
        """If the states are intervals, their unit and the minimum and maximum float in each."""
        parts: list[tuple[str, ...]] = []
        for text in map(str, self.values):
            for label, interval in _INTERVAL_FORMATS.items():
                text = (
                    label_match.expand(interval)
                    if (label_match := re.fullmatch(label, text))
                    else text
                )
            if not ((match := _INTERVAL.fullmatch(text)) or parts):
                return None
            parts.append(match.groups() if match else ("[", text, text, "]"))  # a special value
        ends = [end for part in parts for end in part[1:3]]
        infinite = np.array([float(end) if end.endswith("inf") else np.nan for end in ends])
        for unit in map(Unit, ("number", "date", "duration") if parts else ()):
            bounds = np.where(np.isnan(infinite), unit.parse(ends), infinite).reshape(-1, 2)
            if not np.isnan(bounds).any():
                excluded = [(part[0] == "(", part[3] == ")") for part in parts]
                return unit, np.where(excluded, np.nextafter(bounds, [np.inf, -np.inf]), bounds)
        return None

    def encode(self, column: Column, out: Ints) -> Flags | None:
        """Write the codes of `column` to `out`. Return a mask of unknown values, or None."""
        labels = as_labels(column, self.name)
        missing = len(self.states) - 1 if self.missing_state else -1
        if not self.missing_state and tuple(labels.values) == self.values:
            out[:] = labels.codes
            return None
        codes: Any = [self._find_code(value, missing) for value in labels.values]
        if (has_unknown := _UNKNOWN_CODE in codes) and self.intervals:
            codes = np.array(codes)
            unknown_codes = np.flatnonzero(codes == _UNKNOWN_CODE)
            unit, bounds = self.intervals
            numbers = parse_values([labels.values[code] for code in unknown_codes], unit)
            for code, (low, high) in enumerate(bounds):
                codes[unknown_codes[(low <= numbers) & (numbers <= high)]] = code
        out[:] = labels.map_values(codes, missing, out.dtype)
        if not (has_unknown and (unknown := out == _UNKNOWN_CODE).any()):
            return None
        out[unknown] = -1
        return np.asarray(unknown)

    def encode_scalar(self, value: Any) -> int | None:
        """Return the code of the scalar `value`, or None if it needs `encode`."""
        if value is None:
            return len(self.states) - 1 if self.missing_state else -1
        return self._codes.get(value) if type(value) in _SCALAR_TYPES else None

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        return {value: code for code, value in enumerate(self.values)}

    def _find_code(self, value: Any, missing: int) -> int:
        if self.values and (code := self.vocabulary.find(value)) >= 0:
            return code
        if self.pooled and normalize_value(value) != "":
            return len(self.values)
        return missing if normalize_value(value) in MISSING_TEXT else _UNKNOWN_CODE


@dataclass(frozen=True, eq=False)
class Bins:
    """A numeric variable whose states are intervals, each closed on the left.

    Attributes
    ----------
    values : tuple or None
        The single training value in each bin, if the column had few distinct values.
    span : tuple or None
        The minimum and maximum training value, if later batches may add bins beyond them.
    digits : int
        The minimum precision of the edges in the labels.
    means : ndarray or None
        The mean of the training values in each bin, if stored.
    special_values : tuple
        Values that belong to no bin. Each is a separate state, after the bins.
    """

    name: Hashable
    edges: Floats
    unit: Unit
    values: tuple[Hashable, ...] | None = None
    missing_state: bool = False
    span: tuple[float, float] | None = None
    digits: int = 17
    means: Floats | None = None
    special_values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        edges = self.edges
        is_increasing = (
            edges.ndim == 1 and np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all()
        )
        if not is_increasing:
            raise ValueError(
                f"The cut points of {self.name!r} must be finite and rising; got "
                f"{format_values(edges.flat)}."
            )
        count, values = self.bin_count, self.values
        if values is not None and not len(set(values)) == len(values) == count:
            raise ValueError(
                f"values of {self.name!r} must be {count} distinct values; got "
                f"{format_values(values)}."
            )
        if self.means is not None and self.means.shape != (count,):
            raise ValueError(
                f"means of {self.name!r} must have shape ({count},); got {self.means.shape}."
            )
        special = self.special_values
        require(
            all(map(math.isfinite, special)) and len(set(special)) == len(special),
            f"The special values of {self.name!r} must be finite and distinct; got {special}.",
        )

    @property
    def bin_count(self) -> int:
        """The number of bins, excluding special values and the missing state."""
        return len(self.edges) + 1

    @property
    def _missing_code(self) -> int:
        return self.bin_count + len(self.special_values) if self.missing_state else -1

    @cached_property
    def representative_values(self) -> Floats:
        """The representative value of each bin: its mean, or else its midpoint. NaN if unknown."""
        if self.means is not None:
            return self.means
        if self.values:
            return parse_values(list(self.values), self.unit)
        edges = self.edges
        if not (self.span or len(edges)):
            return np.array([np.nan])
        # An open bin is taken to be as wide as its neighbour.
        widths = np.diff(edges)[[0, -1]] if len(edges) > 1 else 4 * np.abs(np.spacing(edges))
        low, high = self.span or (edges[0] - widths[0], edges[-1] + widths[-1])
        return np.asarray(np.append(low, edges) / 2 + np.append(edges, high) / 2)

    @cached_property
    def states(self) -> tuple[Hashable, ...]:
        """The labels of the bins in rising order, then the special values and the missing state."""
        special = convert_to_states(self.special_values, self.unit)
        return (
            *(self.values or self._format_intervals()),
            *special,
            *[MISSING_STATE] * self.missing_state,
        )

    def _format_intervals(self) -> list[str]:
        for digits in range(min(self.digits, 17), 18):
            edges = [self.unit.format_value(edge, digits) for edge in self.edges.tolist()]
            if len(set(edges)) == len(edges):
                break
        if not edges:
            return ["any"]
        inner = [f"{low} to {high}" for low, high in pairwise(edges)]
        return [f"< {edges[0]}", *inner, f">= {edges[-1]}"]

    def encode(self, column: Column, out: Ints) -> Flags | None:
        """Write the bin of each value in `column` to `out`. A value may be the label of a bin."""
        if isinstance(column, FactorizedColumn):
            state_codes = {
                state: code for code, state in enumerate(self.states) if isinstance(state, str)
            }
            label_codes = np.array(
                [state_codes.get(normalize_value(value), -1) for value in column.values], np.int64
            )
            unmatched = [
                value if code < 0 else ""
                for value, code in zip(column.values, label_codes, strict=True)
            ]
            numbers = as_floats(FactorizedColumn(column.codes, unmatched), self.unit, self.name)
            self.encode(NumericColumn(numbers, self.unit), out)
            row_codes = column.map_values(label_codes, -1, out.dtype)
            np.copyto(out, row_codes, where=row_codes >= 0)
            return None
        values, edges = as_numbers(column, self.unit, self.name), self.edges
        if narrow_type := get_narrow_float_type(
            column
        ):  # a float32 0.1 is compared as the decimal 0.1
            with np.errstate(over="ignore"):
                rounded = edges.astype(narrow_type)
            is_below = rounded.astype(str).astype(np.float64) < edges
            edges = np.where(is_below, np.nextafter(rounded, narrow_type(np.inf)), rounded).astype(
                np.float64
            )
        is_integer = values.dtype.kind != "f"
        if len(edges) < min(64, len(values) / 200):
            out[:] = 0
            for edge in edges.tolist():  # comparisons vectorise; a binary search does not
                out += (values >= (math.ceil(edge) if is_integer else edge)).view(np.int8)
        else:
            out[:] = np.searchsorted(edges, values, "right")
        for code, value in enumerate(
            _round_to_column_dtype(self.special_values, column), self.bin_count
        ):
            out[values == value] = code
        if not is_integer:
            out[np.isnan(values)] = self._missing_code
        return None

    def encode_scalar(self, value: Any) -> int | None:
        """Return the bin of the scalar `value`, or None if it needs `encode`."""
        is_number = type(value) in _NUMBER_TYPES and self.unit.kind == "number"
        if value is None or (is_number and value != value):
            return self._missing_code
        if is_number and value in self.special_values:
            return self.bin_count + self.special_values.index(value)
        return bisect_right(self._edge_list, float(value)) if is_number else None

    @cached_property
    def _edge_list(self) -> list[float]:
        return list(self.edges.tolist())

    def map_codes_from(self, earlier: Discrete) -> Ints:
        """Return this variable's code for each state of `earlier`, from a previous batch."""
        last = [len(self.states) - 1]
        if not isinstance(earlier, Bins):
            return np.array(last)
        starts = np.append(earlier.span[0] if earlier.span else -np.inf, earlier.edges)
        special = self.bin_count + np.arange(len(earlier.special_values))
        codes = np.append(np.searchsorted(self.edges, starts, "right"), special)
        return np.append(codes, last) if earlier.missing_state else codes


def convert_to_states(values: Sequence[float], unit: Unit) -> tuple[Hashable, ...]:
    """Return the state that represents each of `values`: a number, or formatted text."""
    if unit.kind != "number":
        return tuple(unit.format_value(value, 17) for value in values)
    return tuple(map(int, values) if all(value.is_integer() for value in values) else values)


def mask_values(column: Column, unit: Unit, name: Hashable, masked: Sequence[float]) -> Array:
    """Return `column` as numbers in `unit`, with NaN for the `masked` values."""
    values = as_numbers(column, unit, name)
    return (
        np.where(np.isin(values, _round_to_column_dtype(masked, column)), np.nan, values)
        if masked
        else values
    )


def _round_to_column_dtype(values: Sequence[float], column: Column) -> Sequence[float]:
    if not (values and (narrow_type := get_narrow_float_type(column))):
        return values
    with np.errstate(over="ignore"):
        return list(np.array(values).astype(narrow_type).tolist())


@dataclass(frozen=True, eq=False)
class Continuous:
    """A numeric variable that is not binned. In a CPT it has one state, which has no effect."""

    name: Hashable
    unit: Unit
    states: ClassVar[tuple[Hashable, ...]] = ("any",)


type Discrete = Categories | Bins
type Variable = Categories | Bins | Continuous
