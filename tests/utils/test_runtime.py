"""Threads, forks, read-only installs, interrupts, progress and limits."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bnclassify as bn
from bnclassify.utils import runtime
from bnclassify.utils.runtime import configure_execution, map_parallel, track_progress
from tests.support import make_mixed_table


@pytest.mark.parametrize("kind", [bn.TAN, bn.AODE, bn.GaussianBayes])
def test_eight_threads_share_one_model(kind):
    X, y = make_mixed_table(n=20_000)
    expected, model = kind().fit(X, y).predict_proba(X), kind().fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        for shares in pool.map(model.predict_proba, [X] * 8):
            assert_array_equal(shares, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_forked_child_predicts():
    X, y = make_mixed_table(n=50_000)
    model = bn.TAN().fit(X, y)
    expected = model.predict_proba(X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(model.predict_proba(X), expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.parametrize("lock", [runtime.global_compiler_lock, runtime.serial_blas._lock])
def test_a_fork_while_another_thread_holds_a_lock(lock):
    held = threading.Event()

    def hold():
        with lock:
            held.set()
            threading.Event().wait(0.3)

    threading.Thread(target=hold).start()
    held.wait()
    child = multiprocessing.get_context("fork").Process(target=lock.acquire, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


SOURCES = {
    "__init__": "",
    "limits": "MOST = 1000",
    "parts": """
from typing import NamedTuple
from bnclassify.utils.runtime import compile_subroutine
class Pair(NamedTuple):
    first: int; second: int
@compile_subroutine
def double(n): return 2 * n
""",
    "main": """
from bnclassify import limits, parts
from bnclassify.parts import Pair, double
from bnclassify.utils.runtime import compile_kernel
@compile_kernel
def total(pair: Pair): return double(pair.first) + limits.MOST
print(total(Pair(first=1, second=7)), len(total.stats.cache_hits))
""",
}


@pytest.fixture
def run_kernel(tmp_path):
    """Return a function that edits a small package on our runtime, and runs its one kernel."""
    package, sources = tmp_path / "bnclassify", dict(SOURCES)
    shutil.copytree(Path(bn.__file__).with_name("utils"), package / "utils")

    def run(old="", new="", before=""):
        for name, source in sources.items():
            sources[name] = source.replace(old, new)
            if sources[name] != source or not (package / f"{name}.py").exists():
                (package / f"{name}.py").write_text(sources[name])
        command = [sys.executable, "-B", "-c", f"{before}\nimport bnclassify.main"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_the_cache_follows_what_a_kernel_uses_from_other_files(run_kernel):
    assert run_kernel() == ["1002", "0"]
    assert run_kernel() == ["1002", "1"]
    assert run_kernel("2 * n", "3 * n") == ["1003", "0"]
    assert run_kernel("MOST = 1000", "MOST = 2000") == ["2003", "0"]
    assert run_kernel("first: int; second: int", "second: int; first: int") == ["2003", "0"]
    assert run_kernel("Pair", "Couple") == ["2003", "0"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_runs_uncached(run_kernel):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_kernel(before=full) == ["1002", "0"]


def test_a_joblib_worker_keeps_to_its_share_of_threads():
    def threads():
        with configure_execution(-1, False):
            return set(map_parallel(lambda _: threading.current_thread().name, range(8), cost=1e9))

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(threads)()]) == [{"MainThread"}]


def test_an_install_with_nowhere_to_cache(tmp_path):
    # Files where the cache folders would go block even a user who may write anywhere.
    copy = shutil.copytree(
        Path(bn.__file__).parent,
        tmp_path / "bnclassify",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for module in list(copy.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(copy / "py.typed"))
    script = """
import bnclassify as bn
print(bn.__file__, bn.NaiveBayes(parameters="mle").fit([["u"], ["v"]], [3, 4]).predict([["v"]]))
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert output.strip() == f"{copy / '__init__.py'} [4]"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_drops_the_waiting_work(request):
    # A shell starts its background jobs with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    started = []

    def task(number):
        started.append(number)
        if number == 5:
            os.kill(os.getpid(), signal.SIGINT)
        threading.Event().wait(0.02)

    with configure_execution(2, False), pytest.raises(KeyboardInterrupt):
        list(map_parallel(task, range(500), cost=1e9))
    assert len(started) < 100


@pytest.mark.parametrize(("quiet", "shown"), [(1e6, False), (1e-6, True)])
def test_a_watcher_sees_progress_only_after_a_while(quiet, shown, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(runtime, "_PROGRESS_DELAY_SECONDS", quiet)
    with configure_execution(1, "auto"):
        for _ in track_progress(range(3), "Waiting"):
            threading.Event().wait(0.06)
    assert ("Waiting" in capsys.readouterr().err) == shown


def test_progress_can_be_asked_for(capfd):
    bn.BeliefNetwork(verbose=True).fit(*make_mixed_table())
    assert "Searching" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("model", "shape", "classes"),
    [
        (bn.AODE(order=2), (60, 1000), 2),
        (bn.FullBayes(), (60, 40), 2),
        (bn.GaussianBayes(), (6, 4000), 2),
        (bn.NaiveBayes(), (20_000, 1), 20_000),
    ],
    ids=repr,
)
def test_limits_are_refused_before_memory_is_taken(model, shape, classes):
    X, y = np.random.default_rng(0).integers(0, 3, shape), np.arange(shape[0]) % classes
    tracemalloc.start()
    try:
        with pytest.raises(bn.LimitError, match="limit is"):
            model.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_importing_leaves_the_heavy_libraries_alone():
    script = """
import sys, bnclassify
print({"pgmpy", "matplotlib", "pygraphviz", "dask", "jinja2"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
