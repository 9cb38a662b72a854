"""The library's own warnings and errors."""

import numbers
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]
_NUMPY_SCALAR = re.compile(
    r"\bnp\.(?:(True|False)_|(?:str_|bytes_|u?int\d+|float\d+|longdouble|datetime64)"
    r"""\((b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*"|[^()]*)\))"""
)


type DeferredWarning = tuple[type[Warning], str]
"""A warning category and message, deferred so that those of one call can be merged."""


class BNClassifyWarning(UserWarning):
    """Base class of every warning that the library gives."""


class UnknownCategoryWarning(BNClassifyWarning):
    """A category that training did not show was summed out."""


class ImpossibleRowWarning(BNClassifyWarning):
    """A row has probability zero under every class, so the class prior stands in."""


class SimilarStatesWarning(BNClassifyWarning):
    """Some letters or genotypes in a column differ only by case, and were kept apart."""


class PooledStatesWarning(BNClassifyWarning):
    """A column is an identifier or free text, so its values were pooled as one state."""


class SuspectColumnWarning(BNClassifyWarning):
    """A column may not mean what its type says."""


class NotCachedError(ValueError):
    """A requested table is not among the cached counts."""


class LimitError(ValueError):
    """A job is past one of the stated limits of size."""

    rows: Sequence[int] = ()
    """The positions of the rows that exceed the limit, if only some do."""


class NotDefinedError(ValueError, AttributeError):
    """The quantity asked for does not exist for this model."""


def warn(message: str, category: type[Warning]) -> None:
    """Emit a warning that points at the first caller outside the library."""
    warnings.warn(_strip_numpy_types(message), category, skip_file_prefixes=(_PACKAGE,))


def format_value(value: object) -> str:
    """Return the repr of `value` for a message, with NumPy scalars written as Python's are."""
    return _strip_numpy_types(repr(value))


def _strip_numpy_types(text: str) -> str:
    return _NUMPY_SCALAR.sub(lambda match: match[1] or match[2], text)


def format_values(values: Iterable[object], max_count: int = 8) -> str:
    """Format the first `max_count` of `values` for a message."""
    items = list(values)
    text = ", ".join(format_value(item)[:80] for item in items[:max_count])
    return text if len(items) <= max_count else f"{text} and {len(items) - max_count:,} more"


def require(condition: object, message: str) -> None:
    """Raise a ValueError unless the condition holds."""
    if not condition:
        raise ValueError(_strip_numpy_types(message))


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise a ValueError unless the argument `name` is one of `choices`."""
    if not (isinstance(value, str | numbers.Integral | None) and value in choices):
        raise ValueError(
            f"{name} must be one of {format_values(choices)}; got {format_value(value)}."
        )


def check_integer(name: str, value: object, minimum: int) -> None:
    """Raise a ValueError unless the argument `name` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(
            f"{name} must be a whole number of at least {minimum}; got {format_value(value)}."
        )


def check_between(name: str, value: object, low: float, high: float = float("inf")) -> None:
    """Raise a ValueError unless the argument `name` is strictly between `low` and `high`."""
    if not (isinstance(value, numbers.Real) and low < float(value) < high):
        bounds = f"above {low}" if high == float("inf") else f"between {low} and {high}"
        raise ValueError(f"{name} must be a number {bounds}; got {format_value(value)}.")
