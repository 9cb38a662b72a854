"""Detect numbers, dates and durations in columns of text."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.data.columns import is_placeholder
from bnclassify.data.units import DATE, Unit, infer_day_first, infer_zone
from bnclassify.data.value_normalization import normalize_value, to_ascii
from bnclassify.utils.errors import DeferredWarning, SuspectColumnWarning, format_values

_MAX_CATEGORIES = 20  # up to this many values, categories work as well as bins
_MIN_MATCH_FRACTION = 0.8
_DURATION = re.compile(r"(-?\d+ days? \+?)?\d+:\d\d:\d\d(\.\d+)?|-?\d+ days?")
_AMOUNT = re.compile(
    r"[(+-]?([$€£¥]|[A-Z]{3} )? ?-?(\d+(,\d{2,3})*(\.\d+)?|\d+((\.\d{3}){1,2}|([' ]\d{3})*)(,\d+)?)"
    r"(?![A-Z]$|[-+])(?P<unit>\D{0,12})"
)
_NUMERIC_PREFIX = re.compile(r"([^\w\s#]{0,2}|[A-Za-z]{1,3}\.) ?\d.*")
_NUMERALS = re.compile(r"[-+.,\deE\N{MINUS SIGN}]+|[-+]?inf")
_CODE = re.compile(r"[A-Za-z]+-?\d.*")  # such as V53


class AmbiguousAmountsError(ValueError):
    """Text looks numeric but is ambiguous. `args` are the column name and example values."""


def join_amount_errors(errors: Sequence[AmbiguousAmountsError]) -> ValueError:
    """Return one error that names every column of ambiguous amounts."""
    problems = " ".join(
        f"Column {name!r} looks numeric, but has text such as {format_values(examples)}."
        for name, examples in (error.args for error in errors)
    )
    return ValueError(
        f"{problems} Read such a column as numbers, with na_values=, decimal= or thousands= in "
        "pandas.read_csv, or strip its units and use pandas.to_numeric. To use it as categories, "
        f"pass categorical_features={[error.args[0] for error in errors]}."
    )


def infer_text_unit(
    values: list[Any],
    name: Hashable,
    has_column_dtypes: bool,
    deferred_warnings: list[DeferredWarning],
) -> Unit | None:
    """Return the unit in which the distinct `values` parse, or None if they are categories.

    With `has_column_dtypes`, each column of the table has its own dtype, so text may be deliberate.
    Warnings are appended to `deferred_warnings`.
    """
    if not re.search(r"\d", "".join(map(str, values[:50]))):
        return None
    texts = [text for value in values if not is_placeholder(text := normalize_value(str(value)))]
    hint = f"To use it as categories, pass categorical_features=[{name!r}]."
    sample = texts[:: len(texts) // 1000 + 1]

    def matches_majority(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(text)) for text in sample) >= _MIN_MATCH_FRACTION * len(
            sample
        )

    if matches_majority(DATE) or matches_majority(_DURATION):
        unit = (
            Unit("date", None, infer_day_first(texts))
            if matches_majority(DATE)
            else Unit("duration")
        )
        is_parsed = ~np.isnan(unit.parse(sample))
        if len(texts) <= _MAX_CATEGORIES:
            is_readable = is_parsed.all()
        else:  # codes such as 12-34-56 only look like dates
            is_parsed_in_any_order = is_parsed | ~np.isnan(
                replace(unit, day_first=True).parse(sample)
            )
            is_readable = is_parsed_in_any_order.mean() >= _MIN_MATCH_FRACTION
        if is_readable and unit.kind == "date":
            return replace(unit, zone=infer_zone(texts, unit))
        return unit if is_readable else None
    if _are_percentages(texts):
        return Unit(percent=True)
    patterns = (
        [_NUMERALS, _NUMERIC_PREFIX, _AMOUNT] if len(texts) > _MAX_CATEGORIES else [_NUMERALS]
    )
    if not any(map(matches_majority, patterns)):
        return None
    numbers = Unit().parse(texts)
    non_numbers = [
        text for text, number in zip(texts, numbers.tolist(), strict=True) if number != number
    ]
    if not non_numbers:
        is_zero_padded = any(re.fullmatch(r"0\d+", text) for text in texts)
        are_integers = all(text.lstrip("+-").isdigit() for text in texts)
        if are_integers and (
            abs(numbers).max() >= 2**53 or (is_zero_padded and len(set(map(len, texts))) == 1)
        ):
            return None
        # Placeholders, fractions and a container with one type all explain why numbers became text.
        if not (are_integers and has_column_dtypes) or len(texts) < len(values):
            return Unit()
        problem = f"holds whole numbers as text, such as {texts[0]!r}"
    elif any(map(_CODE.fullmatch, non_numbers)):
        return None
    elif len(texts) > _MAX_CATEGORIES and _are_ambiguous_amounts(
        non_numbers, len(texts) - len(non_numbers)
    ):
        raise AmbiguousAmountsError(name, _choose_examples(texts, non_numbers))
    elif 2 * len(non_numbers) <= len(texts):
        problem = f"holds numbers beside text such as {non_numbers[0]!r}"
    else:
        example = next(filter(_NUMERIC_PREFIX.fullmatch, non_numbers), non_numbers[0])
        problem = f"has many values that start with a number or an amount, such as {example!r}"
    if len(texts) > _MAX_CATEGORIES * (2 if non_numbers else 1):
        advice = "and was not read as numbers. If they are quantities, convert them."
        deferred_warnings.append(
            (SuspectColumnWarning, f"Column {name!r} {problem}, {advice} {hint}")
        )
    return None


def has_few_rows_per_state(n_states: Any, n_rows: Any, min_rows_per_state: float = 3) -> Any:
    """Return whether there are over 32 states, with fewer than `min_rows_per_state` rows each."""
    return (n_states > 32) & (min_rows_per_state * n_states > n_rows)


def _are_percentages(texts: list[str]) -> bool:
    """Return whether all `texts` are like "8.9%". A bare 0.5 among them could be 0.5% or 50%."""
    unsuffixed = [text for text in texts if not to_ascii(text).endswith("%")]
    if len(unsuffixed) == len(texts) or Unit().parse(unsuffixed).any():  # NaN counts as true
        return False
    return not np.isnan(Unit(percent=True).parse(texts)).any()


def _choose_examples(texts: list[str], non_numbers: list[str]) -> list[str]:
    """Return examples of `non_numbers` for an error; among percentages, those that are not one."""
    numbers = Unit(percent=True).parse(non_numbers)
    invalid = [text for text, number in zip(non_numbers, numbers, strict=True) if np.isnan(number)]
    return invalid[:3] or [non_numbers[0], *sorted(set(texts) - set(non_numbers))[-1:]]


def _are_ambiguous_amounts(non_numbers: list[str], n_numbers: int) -> bool:
    """Return whether `non_numbers` are amounts such as $1,169 or 70 kg, or typos in numbers."""
    amounts = [match for match in map(_AMOUNT.fullmatch, non_numbers) if match]
    units = {amount["unit"].strip() for amount in amounts}
    if n_numbers > 5 * _MAX_CATEGORIES:
        return not all(map(_NUMERIC_PREFIX.fullmatch, non_numbers)) or bool(units)
    min_amount_count = 0 if units == {""} else 2  # one value such as 50plus is a category
    return len(amounts) > max(min_amount_count, len(non_numbers) / 2) and len(units) <= 3
