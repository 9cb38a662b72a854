"""What the benchmarks share: generated tables, a stopwatch, and a bridge to R's bnlearn."""

import os
import subprocess
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def make_categories(rows, columns, states=4, classes=3, seed=0, shift=0):
    """Return a table of category columns drawn from a random TAN. `shift` changes only the rows."""
    model, rng = np.random.default_rng(seed), np.random.default_rng([seed, shift])
    y, lines = rng.integers(0, classes, rows), []
    for column in range(columns):
        parent = lines[model.integers(column)] if column else 0
        table = model.dirichlet(np.full(states, 2.0), (classes, states)).cumsum(axis=-1)
        # Each row of the table gets its own unit interval, so that one search serves them all.
        ladder = (table + np.arange(classes * states).reshape(classes, states, 1)).ravel()
        drawn = np.searchsorted(ladder, y * states + parent + rng.random(rows))
        lines.append((drawn % states).astype(np.int16))
    names = [f"s{state:03}" for state in range(states)]
    X = pd.DataFrame(
        {f"x{n}": pd.Categorical.from_codes(line, names) for n, line in enumerate(lines)}
    )
    return X, pd.Series(
        pd.Categorical.from_codes(y, [f"c{n:03}" for n in range(classes)]), name="y"
    )


def make_numbers(rows, columns, classes=3, seed=0):
    """Return a table of correlated floats."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, classes, rows)
    X = rng.normal(size=(rows, columns))
    X[:, 1:] += 0.6 * X[:, :-1]
    X += rng.normal(scale=0.4, size=(classes, columns))[y]
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="y")


def get_codes(X):
    return X.apply(lambda column: column.cat.codes)


def mask_values(X, share):
    return X.mask(np.random.default_rng(0).random(X.shape) < share)


def measure_seconds(call, budget=2.0):
    """Return the best time of up to 16 calls. Only a call of over ten seconds is not repeated."""
    times = []
    while len(times) < 16 and sum(times) < (budget if times[1:] else 10):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_megabytes(call):
    """Return the peak of what a call allocates through Python and NumPy."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def format_seconds(duration):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if duration >= size or unit == "µs":
            return f"{float(f'{duration / size:.3g}'):g} {unit}"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


@dataclass
class Answer:
    seconds: float
    megabytes: float
    lines: list[str]


def run_bnlearn(X, y, *jobs):
    """Run jobs of peers.R on a table of category columns. R times them itself."""
    table = X.assign(**{y.name: y})
    with tempfile.TemporaryDirectory() as directory:
        directory = Path(directory)
        get_codes(table).to_numpy(np.int16).T.tofile(directory / "codes")
        (directory / "columns").write_text(
            "".join(f"v{n} {len(table[c].cat.categories)}\n" for n, c in enumerate(table))
        )
        script = Path(__file__).with_name("peers.R")
        subprocess.run([RSCRIPT, script, directory, str(len(table)), *jobs], check=True)
        outputs = [(directory / job).read_text().splitlines() for job in jobs]
    return [Answer(float(lines[0]), float(lines[1]), lines[2:]) for lines in outputs]


def parse_arcs(lines, names):
    return {tuple(names[int(end[1:])] for end in line.split()) for line in lines}
