"""Kernel compilation, the thread pool and the progress bar."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, cast

import joblib
import numba
import numpy as np
import threadpoolctl
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from bnclassify.utils.arrays import Array
from bnclassify.utils.errors import format_value
from bnclassify.utils.interpreted import JIT_DISABLED, interpret_kernel
from bnclassify.utils.kernel_cache import KernelCache

# Costs are rough nanoseconds. Threads lose time on a smaller job, or on shorter tasks, which
# mostly wait for the GIL. Longer tasks would keep Ctrl-C waiting.
_MIN_PARALLEL_COST = 3e6
_MIN_TASK_COST, _MAX_TASK_COST = 2.5e5, 5e7
_PROGRESS_DELAY_SECONDS = 3.0
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# A pool's threads see the defaults, so nested work runs serially and silently.
_threads: ContextVar[int] = ContextVar("threads", default=1)
_verbose: ContextVar[bool | str] = ContextVar("verbose", default=False)
_cancellation: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def compile_kernel[Result](
    function: Callable[..., Result], **options: bool
) -> Callable[..., Result]:
    """Compile a function of scalar loops; it releases the GIL and is cached on disk."""
    if JIT_DISABLED:
        return interpret_kernel(function)
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = KernelCache(function)
    return cast(Callable[..., Result], compiled)


def compile_inline_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a kernel that allocates nothing: it counts no references, and inlines what it calls.

    Small functions that pass named tuples to each other then run three times as fast.
    """
    return compile_kernel(function, _nrt=False, forceinline=True)


def compile_fastmath_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a non-allocating kernel whose sums may be reordered. Its inputs must have no NaN."""
    return compile_kernel(function, _nrt=False, fastmath=True)


def compile_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, which spares the time of a Python wrapper."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def compile_fastmath_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a subroutine whose sums may be reordered and fused with products."""
    return cast(Function, register_jitable(**_OPTIONS, fastmath={"reassoc", "contract"})(function))


def make_fork_safe(lock: Any) -> Any:
    """Make a fork wait for a reentrant lock, so that no child starts with it held for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


@cache
def _count_cores() -> int:
    """Return the core count, or any lower thread limit that is set in the environment."""
    limits = (os.environ.get(f"{name}_NUM_THREADS", "") for name in ("OMP", "NUMBA"))
    return min([int(joblib.cpu_count()), *(int(limit) for limit in limits if limit.isdecimal())])


@contextmanager
def configure_execution(n_jobs: int | None, verbose: bool | str) -> Iterator[None]:
    """Set the threads and the progress bar for the work done inside the block."""
    if n_jobs == 0 or not isinstance(n_jobs, int | np.integer | None):
        raise ValueError(
            f"n_jobs must be a number of threads, or -1 for all; got {format_value(n_jobs)}."
        )
    count = n_jobs or 1
    threads = _threads.set(count if count > 0 else max(1, _count_cores() + 1 + count))
    verbosity = _verbose.set(verbose)
    try:
        yield
    finally:
        _threads.reset(threads)
        _verbose.reset(verbosity)


def track_progress[Item](
    items: Iterable[Item], label: str, total: int | None = None
) -> Iterator[Item]:
    """Yield the items, with a progress bar if `verbose` asks for one."""
    verbose = _verbose.get()
    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if is_interactive if verbose == "auto" else verbose:
        with warnings.catch_warnings(action="ignore"):  # a notebook without widgets gets text
            from tqdm.auto import tqdm
        items = tqdm(
            items, label, total, leave=False, delay=_PROGRESS_DELAY_SECONDS * (verbose == "auto")
        )
    for item in items:
        raise_if_cancelled()
        yield item


def raise_if_cancelled() -> None:
    """In a pool's thread, raise CancelledError once Ctrl-C or an error has ended the call."""
    if (cancellation := _cancellation.get()) and cancellation.is_set():
        raise CancelledError


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], cost: float, label: str = ""
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item in order, from threads if `cost` (in ns) is large."""
    threads = min(_threads.get(), len(items))
    if cost < _MIN_PARALLEL_COST:
        yield from map(function, items)
    elif threads < 2 or cost < _MIN_TASK_COST * len(items):
        yield from track_progress(map(function, items), label, len(items))
    else:
        # A pool for each call is cheap, and survives a fork.
        cancellation = threading.Event()
        pool = ThreadPoolExecutor(threads, initializer=_cancellation.set, initargs=(cancellation,))
        try:
            yield from track_progress(pool.map(function, items), label, len(items))
        finally:
            cancellation.set()
            pool.shutdown(cancel_futures=True)


def run_parallel_ranges(
    function: Callable[[int, int], object], costs: Array, label: str = ""
) -> None:
    """Call ``function(start, stop)`` on ranges of about equal `costs` that cover all the items."""
    total = float(costs.sum())
    if total < _MIN_PARALLEL_COST:
        function(0, len(costs))
        return
    task_count = int(max(min(4 * _threads.get(), total / _MIN_TASK_COST), total / _MAX_TASK_COST))
    boundaries = np.searchsorted(
        np.cumsum(costs), np.arange(1, task_count) * (total / task_count), "right"
    )
    ranges = list(pairwise(sorted({0, *boundaries.tolist(), len(costs)})))
    list(map_parallel(lambda bounds: function(*bounds), ranges, total, label))


class _SerialBlas:
    """Limits BLAS to one thread while any of our own threads, or Dask's, is calling it."""

    def __init__(self) -> None:
        self._lock, self._entry_count = make_fork_safe(threading.RLock()), 0
        self._controller = cache(threadpoolctl.ThreadpoolController)

    def __enter__(self) -> None:
        with self._lock:
            if not self._entry_count:
                self._limit = self._controller().limit(limits=1, user_api="blas")
            self._entry_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if not self._entry_count:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()
make_fork_safe(global_compiler_lock)


def split_range(length: int, step: int) -> list[slice]:
    """Split ``range(length)`` into consecutive slices of at most `step` items."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
