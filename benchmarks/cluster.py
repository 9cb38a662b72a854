"""Fit a TAN on generated Parquet files with a two-worker Dask cluster, beside just reading them.

python benchmarks/cluster.py [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
from distributed import Client, LocalCluster
from harness import format_seconds, make_categories, print_heading, print_row

import bnclassify as bn

PARTITION = 1_000_000


def write(directory, number):
    X, y = make_categories(PARTITION, 20, shift=number)
    X.assign(y=y).to_parquet(Path(directory, f"{number:05}.parquet"))


def get_peak_megabytes():
    """Return this process's peak resident memory, as Linux records it."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000


def measure_call(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def read(paths):
    dask.compute([dask.delayed(len)(part) for part in dd.read_parquet(paths).to_delayed()])


def fit(paths):
    table = dd.read_parquet(paths)
    model = bn.TAN().fit(table.drop(columns="y"), table["y"])
    assert model.cpd("y", counts=True)["count"].sum(axis=None) == PARTITION * len(paths)


def main():
    files = max(10, int(sys.argv[1] if sys.argv[1:] else 100_000_000) // PARTITION)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
    ):
        dask.compute([dask.delayed(write)(directory, number) for number in range(files)])
        paths = sorted(map(str, Path(directory).iterdir()))
        fit(paths[:8])  # so that every worker has loaded the kernels
        print_heading(
            "rows x 20", "reading", "TAN fit", "share of the reading rate", "largest process"
        )
        for some in (paths[: files // 10], paths):
            reading, fitting = measure_call(read, some), measure_call(fit, some)
            peak = max(get_peak_megabytes(), *client.run(get_peak_megabytes).values())
            print_row(
                f"{len(some) * PARTITION:,}",
                format_seconds(reading),
                format_seconds(fitting),
                f"{reading / fitting:.2f}",
                f"{peak:.0f} MB",
            )


if __name__ == "__main__":
    main()
