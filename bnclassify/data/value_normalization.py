"""Normalize values and names, so that equivalent spellings compare equal."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

MISSING_TEXT = frozenset({"", "?", "nan", "NaN", "NAN", "<NA>", "NaT"})
"""Text that is a missing value in any column."""

_ASCII_TRANSLATION = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {
    ord("\N{MINUS SIGN}"): ord("-")
}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_INTEGER = re.compile(r"[+-]?\d{1,100}")
_BOOLEANS = {"true": True, "false": False}
_SYMBOL = re.compile(r".|(?:(\w)[/|]?\1++ ?)++")  # a letter, or a genotype such as AaBb


def normalize_value(value: Any) -> Any:
    """Return `value` as a Python or pandas scalar. Text is stripped and in Unicode form NFC."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, np.float32 | np.float16):
        return float(str(value))  # 0.1 stays 0.1
    return value.item() if isinstance(value, np.generic) else value


def to_ascii(text: str) -> str:
    """Return `text` with its full-width characters and minus signs in ASCII."""
    return text if text.isascii() else text.translate(_ASCII_TRANSLATION)


def as_text(value: Any) -> Any:
    """Return a number as text, without ".0". Return any other `value` unchanged."""
    is_integer = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_integer else value) if isinstance(value, int | float) else value


def fold_word(value: Any) -> Any:
    """Return `value` with case and spacing folded. Single letters and genotypes keep their case."""
    if not isinstance(value, str):
        return value
    text = to_ascii(value)
    folded = " ".join(text.casefold().split())
    return text if _SYMBOL.fullmatch(folded) else folded


def to_canonical_value(value: Any) -> Any:
    """Return a key for `value` that ignores case and type, so that "1.0", 1 and "TRUE" match."""
    if isinstance(value, int | float):
        return value
    text = to_ascii(normalize_value(str(value)).removesuffix(" 00:00:00").casefold())
    if _NUMBER.fullmatch(text):
        return int(text) if _INTEGER.fullmatch(text) else float(text)  # exact for long codes
    return _BOOLEANS.get(text, " ".join(unicodedata.normalize("NFKC", text).split()))


def sort_values(values: Iterable[Any]) -> list[Any]:
    """Return `values` sorted, by their text if they are not comparable."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


def sort_naturally(values: Iterable[Any]) -> list[Any]:
    """Return `values` sorted, with text such as "<1", "2" and ">10" first and in numeric order."""

    def get_sort_key(value: Any) -> tuple[float, int]:
        if not (isinstance(value, str) and _NUMBER.fullmatch(number := value.strip("<>=≤≥+ "))):
            return np.inf, 0
        return float(number), -1 if value[0] in "<≤" else number != value

    values = sort_values(values)
    return sorted(values, key=get_sort_key) if re.search(r"\d", str(values)) else values


class Vocabulary:
    """An index of known values, matched exactly or else by a unique canonical value."""

    def __init__(self, known: Iterable[Hashable]) -> None:
        self.values = list(known)

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        normalized = {normalize_value(value): index for index, value in enumerate(self.values)}
        return normalized | {value: index for index, value in enumerate(self.values)}

    @cached_property
    def indices_by_canonical_value(self) -> dict[Hashable, list[int]]:
        """The indices of the known values, grouped by canonical value."""
        groups = defaultdict(list)
        for index, value in enumerate(self.values):
            groups[to_canonical_value(value)].append(index)
        return dict(groups)

    def find(self, value: Any, *, respell: bool = True) -> int:
        """Return the index of `value`, or -1. Without `respell`, only its type may differ."""
        if value in self._indices:
            return self._indices[value]
        for spelling in (normalize_value(value), str(value)):
            if spelling in self._indices:
                return self._indices[spelling]
        matches = self.indices_by_canonical_value.get(to_canonical_value(value), [])
        if len(matches) != 1:
            return -1
        both_text = isinstance(value, str) and isinstance(self.values[matches[0]], str)
        return -1 if both_text and not respell else matches[0]

    def find_known_spelling(self, value: Any, *, any_case: bool = True) -> Any:
        """Return the known value with which training would merge `value`, or None."""
        index = self.find(value, respell=False)
        if index < 0 and any_case and (similar := self.find(value)) >= 0:
            index = (
                similar
                if fold_word(normalize_value(self.values[similar]))
                == fold_word(normalize_value(value))
                else -1
            )
        return self.values[index] if index >= 0 else None

    def resolve_index(self, key: Any, count: int) -> int:
        """Return the index of the name `key`, or `key` itself if in ``range(count)``, or -1."""
        index = self.find(key) if isinstance(key, Hashable) else -1
        is_index = index < 0 and isinstance(key, int | np.integer) and 0 <= key < count
        return int(key) if is_index else index
