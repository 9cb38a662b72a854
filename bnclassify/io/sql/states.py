"""SQL that encodes raw columns as state codes. -1 is marginalized; NULL is an invalid value."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlglot import exp

from bnclassify.data.columns import PLACEHOLDERS, FactorizedColumn
from bnclassify.data.value_normalization import MISSING_TEXT, normalize_value, to_canonical_value
from bnclassify.data.variables import Bins, Categories, Discrete
from bnclassify.io.sql.cte_builder import CteBuilder
from bnclassify.io.sql.expressions import (
    Sql,
    join_terms,
    make_case,
    make_comparison,
    make_is_null,
    make_literal,
)
from bnclassify.utils.errors import require

_SPACES = " \t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_TRY_CAST_DIALECTS = ("sqlite", "duckdb")  # casting text to a number never raises


def define_state_code(variable: Discrete, builder: CteBuilder, *, reject_unknown: bool) -> Sql:
    """Define and return the column of the state codes of `variable`."""
    missing_code = len(variable.states) - 1 if variable.missing_state else -1
    if isinstance(variable, Categories):
        return builder.define_column(
            _encode_category(variable, builder, missing_code, reject_unknown), "state"
        )
    text = builder.define_column(_read_text(builder, variable.name), "text")
    if variable.unit.kind == "date":
        valid_branch = _make_like(text, "____-__-__%"), _encode_date_bin(variable, builder, text)
    else:
        number = builder.define_column(_read_quantity(variable, builder), "number")
        special = enumerate(variable.special_values, variable.bin_count)
        codes = [
            (make_comparison(exp.EQ, number, value), make_literal(code)) for code, value in special
        ]
        valid_branch = (
            exp.Not(this=make_is_null(number)),
            _encode_bin(number, variable.edges.tolist(), codes),
        )
    missing_texts = sorted({*PLACEHOLDERS, *map(str.lower, MISSING_TEXT), "none"})
    is_missing = exp.In(this=exp.Lower(this=text), expressions=[*map(make_literal, missing_texts)])
    return builder.define_column(
        make_case([valid_branch, (is_missing, make_literal(missing_code))]), "state"
    )


def _read_text(builder: CteBuilder, name: Any) -> Sql:
    """Return the column `name` as trimmed text, with the empty string for NULL."""
    spaces = make_literal(_SPACES) if builder.dialect in (*_TRY_CAST_DIALECTS, "postgres") else None
    text = exp.Trim(this=_make_cast(builder.get_source_column(name), "text"), expression=spaces)
    return exp.Coalesce(this=text, expressions=[make_literal("")])


def _read_number(builder: CteBuilder, name: Any, *, is_percent: bool = False) -> Sql:
    """Return the column `name` as floats, with NULL for a non-numeric value."""
    raw = builder.get_source_column(name)
    if is_percent:
        digits = _make_replace(
            _make_replace(_read_text(builder, name), "%", ""), "\N{FULLWIDTH PERCENT SIGN}", ""
        )
        raw = exp.Nullif(this=exp.Trim(this=digits), expression=make_literal(""))
    number = _make_cast(raw, "double")
    if builder.dialect == "sqlite":  # it casts any text, but only numeric text equals its cast
        is_integer = make_comparison(exp.EQ, exp.Typeof(this=raw), "integer")
        return make_case(
            [(join_terms(exp.Or, [exp.EQ(this=number, expression=raw), is_integer]), number)]
        )
    if builder.dialect == "duckdb":  # via text, so that a float32 keeps its printed value
        number = exp.TryCast(this=_make_cast(raw, "text"), to=exp.DataType.build("double"))
    if builder.dialect in ("duckdb", "postgres", "snowflake", "spark", "databricks", "redshift"):
        return exp.Nullif(this=number, expression=_make_cast(make_literal("NaN"), "double"))
    return number


def _read_quantity(variable: Bins, builder: CteBuilder) -> Sql:
    if variable.unit.kind == "number":
        return _read_number(builder, variable.name, is_percent=variable.unit.percent)
    require(
        builder.dialect in ("duckdb", "postgres"),
        f"Column {variable.name!r} holds durations, which only the dialects 'duckdb' and "
        "'postgres' can read. Fit the model on a number, such as its total seconds.",
    )
    return exp.Extract(this=exp.var("EPOCH"), expression=builder.get_source_column(variable.name))


def _encode_bin(value: Sql, edges: Sequence[Any], special: Sequence[tuple[Sql, Sql]]) -> Sql:
    branches = (
        (make_comparison(exp.LT, value, edge), make_literal(n)) for n, edge in enumerate(edges)
    )
    return make_case([*special, *branches], make_literal(len(edges)))


def _encode_date_bin(variable: Bins, builder: CteBuilder, text: Sql) -> Sql:
    """Compare dates as ISO 8601 text, which every engine can give and which sorts as time does."""
    edges, zone = pd.DatetimeIndex(variable.unit.from_floats(variable.edges)), variable.unit.zone
    local_time = builder.define_column(
        _make_replace(_make_replace(text, "T", " "), "Z", "+00:00"), "clock"
    )
    special = pd.DatetimeIndex(variable.unit.from_floats(np.array(variable.special_values)))
    by_local_time = _encode_bin(
        local_time,
        _format_timestamps(edges),
        _match_timestamps(local_time, special, variable.bin_count),
    )
    if zone is None:
        return by_local_time
    if builder.dialect == "sqlite":
        utc = exp.Anonymous(this="STRFTIME", expressions=[make_literal("%Y-%m-%d %H:%M:%f"), text])
    else:
        instant = _make_cast(text, "timestamptz")
        utc = _make_cast(exp.AtTimeZone(this=instant, zone=make_literal("UTC")), "text")
    has_offset = join_terms(
        exp.Or, [_make_like(local_time, f"{'_' * 16}%{sign}%") for sign in "+-"]
    )
    utc = builder.define_column(make_case([(has_offset, utc)]), "utc")
    early, late = (
        _format_timestamps(
            edges.tz_localize(zone, np.full(len(edges), dst), "shift_forward").tz_convert(None)
        )
        for dst in (True, False)
    )
    # Near a cut point in the repeated hour at the end of DST, bins are not monotonic in UTC.
    ambiguous_ranges = [
        exp.Between(this=utc, low=make_literal(low), high=make_literal(high))
        for low, high in zip(early, late, strict=True)
        if low != high
    ]
    null_branches = [
        (condition, exp.Null()) for condition in (*ambiguous_ranges, make_is_null(utc))
    ]
    instants = special.tz_localize(zone, np.ones(len(special), bool), "shift_forward").tz_convert(
        None
    )
    by_instant = _encode_bin(utc, early, _match_timestamps(utc, instants, variable.bin_count))
    return make_case([(has_offset, make_case(null_branches, by_instant))], by_local_time)


def _match_timestamps(text: Sql, timestamps: Any, first_code: int) -> list[tuple[Sql, Sql]]:
    """Return a CASE branch for each of `timestamps`, which ignores trailing zeros in `text`."""
    bounds = zip(
        _format_timestamps(timestamps),
        _format_timestamps(timestamps + pd.Timedelta(1, "us")),
        strict=True,
    )
    return [
        (
            join_terms(
                exp.And, [make_comparison(exp.GTE, text, low), make_comparison(exp.LT, text, high)]
            ),
            make_literal(code),
        )
        for code, (low, high) in enumerate(bounds, first_code)
    ]


def _format_timestamps(timestamps: Any) -> list[str]:
    """Format `timestamps` without trailing zeros, so that equal times sort as equal text."""
    texts = (timestamp.isoformat(" ", "microseconds") for timestamp in timestamps)
    return [re.sub(r"( 00:00:00\.0*|:00\.0*|\.?0*)$", "", text) for text in texts]


def _encode_category(
    variable: Categories, builder: CteBuilder, missing_code: int, reject_unknown: bool
) -> Sql:
    """Match a value by its exact text, then case-insensitively, then as a number."""
    text = builder.define_column(_read_text(builder, variable.name), "text")
    exact, folded, numbers = {*MISSING_TEXT}, set[str](), dict[float, int]()
    can_try_cast = builder.dialect in _TRY_CAST_DIALECTS
    for canonical, codes in variable.vocabulary.indices_by_canonical_value.items():
        spellings = {str(normalize_value(variable.states[code])) for code in codes}
        if len(codes) > 1:
            exact |= spellings
            continue
        if isinstance(canonical, int | float) and (
            abs(canonical) < 2**53 or isinstance(canonical, float)
        ):
            numbers |= {float(canonical): codes[0]} if math.isfinite(canonical) else {}
            spellings |= {("false", "true")[int(canonical)]} if canonical in (0, 1) else set()
            spellings |= set() if can_try_cast else {f"{canonical:.17g}", repr(float(canonical))}
        for spelling in {*spellings, str(canonical)}:
            if spelling.isascii():
                folded.add(" ".join(spelling.lower().split()))
            if not spelling.isascii() or spelling.split(" ") != spelling.split():
                exact.update(_iter_case_variants(spelling))  # SQLite folds only ASCII case
    unknown_code = len(variable.values) if variable.pooled else None if reject_unknown else -1
    result = exp.Null() if unknown_code is None else make_literal(unknown_code)
    if can_try_cast and (numbers or variable.intervals):
        number = builder.define_column(_read_number(builder, variable.name), "number")
        equal = ((make_literal(value), make_literal(code)) for value, code in numbers.items())
        result = make_case(equal, _encode_interval(variable, number, result), operand=number)
    elif variable.intervals:
        result = exp.Null()
    single_spaced = _make_replace(_make_replace(text, "  ", " "), "  ", " ")
    lower = builder.define_column(exp.Lower(this=single_spaced), "lower")
    result = make_case(_build_branches(variable, folded - MISSING_TEXT), result, operand=lower)
    return make_case(_build_branches(variable, exact), result, operand=text)


def _encode_interval(variable: Categories, number: Sql, default: Sql) -> Sql:
    """Return the code of the interval state of `variable` that contains `number`, or `default`."""
    if not variable.intervals:
        return default
    unit, bounds = variable.intervals
    if unit.kind != "number":
        return exp.Null()
    largest = np.finfo(np.float64).max
    branches = [
        (
            exp.Between(this=number, low=make_literal(low), high=make_literal(high)),
            make_literal(code),
        )
        for code, (low, high) in enumerate(bounds.clip(-largest, largest).tolist())
    ]
    return make_case(branches[::-1], default)


def _iter_case_variants(text: str) -> Iterator[str]:
    for cased in (text, text.lower(), text.upper(), text.title(), text.capitalize()):
        if to_canonical_value(cased) == to_canonical_value(text):
            yield from (cased, unicodedata.normalize("NFD", cased))


def _build_branches(variable: Categories, spellings: Iterable[str]) -> list[tuple[Sql, Sql]]:
    """Pair each of `spellings` that `variable` can encode with its state code."""
    texts = sorted(spellings)
    codes = np.empty(len(texts), np.int64)
    unknown = variable.encode(FactorizedColumn(np.arange(len(texts)), texts), codes)
    known_indices = range(len(texts)) if unknown is None else np.flatnonzero(~unknown)
    return [(make_literal(texts[n]), make_literal(int(codes[n]))) for n in known_indices]


def _make_cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def _make_like(text: Sql, pattern: str) -> Sql:
    return make_comparison(exp.Like, text, pattern)


def _make_replace(text: Sql, old: str, new: str) -> Sql:
    return exp.Replace(this=text, expression=make_literal(old), replacement=make_literal(new))
