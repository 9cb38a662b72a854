"""Numba's disk cache, made safe across upgrades and on a disk that cannot be written."""

import hashlib
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType
from typing import Any

from numba.core.caching import FunctionCache, NullCache

# Numba raises RuntimeError when it finds no writable directory.
_UNUSABLE = (OSError, RuntimeError, EOFError, UnpicklingError)


class KernelCache(NullCache):
    """A kernel's cache, whose files are named after a hash of the package's source.

    Numba itself watches only the kernel's own file, and so misses a change to a function, a limit
    or a named tuple from another.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    @cached_property
    def _files(self) -> Any:
        renamed = FunctionType(self._function.__code__, {}, closure=self._function.__closure__)
        renamed.__qualname__ = f"{self._function.__name__}-{_hash_source()}"
        return FunctionCache(renamed)

    def load_overload(self, *arguments: Any) -> Any:
        """Return compiled code, or None."""
        with suppress(*_UNUSABLE):
            return self._files.load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        """Save compiled code, if that is possible."""
        with suppress(*_UNUSABLE):
            self._files.save_overload(*arguments)


@cache
def _hash_source() -> str:
    """Return a digest of every Python file in the package."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
