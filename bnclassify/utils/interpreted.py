"""Run kernels as plain Python with Numba's semantics, for ``NUMBA_DISABLE_JIT=1``."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np

JIT_DISABLED = bool(numba.config.DISABLE_JIT)


class _KernelArray(np.ndarray[Any, Any]):
    """An array whose short integers widen when they are read, as in Numba's arithmetic."""

    def __getitem__(self, index: Any) -> Any:
        value = super().__getitem__(index)
        if isinstance(value, np.integer) and value.itemsize < 8:
            # NumPy adds int64 and uint64 as floats, but keeps the type of either beside an int.
            return np.int64(value) if value.dtype.kind == "i" else int(value)
        return value


class _Record(np.record):  # type: ignore[misc]
    """An element of a structured array, whose fields hide methods such as `mean`."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name in np.void.__getattribute__(self, "dtype").names
        return self[name] if is_field else super().__getattribute__(name)


def interpret_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap `function` to give its compiled results. Overflow and division by zero are silent."""

    @wraps(function)
    def run_kernel(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return _view_arrays(function(*_view_arrays(arguments, _KernelArray)), np.ndarray)

    return run_kernel


def interpret_as(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Return a decorator that replaces a Numba intrinsic with `function` if JIT is disabled."""
    return lambda intrinsic: function if JIT_DISABLED else intrinsic


def _view_arrays(value: Any, array_type: type[np.ndarray[Any, Any]]) -> Any:
    """Return `value` with each array in it, or in its tuples, viewed as `array_type`."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), (_view_arrays(item, array_type) for item in value))
    if not isinstance(value, np.ndarray):
        return value
    return value.view(
        np.dtype((_Record, value.dtype)) if value.dtype.names else value.dtype, array_type
    )
