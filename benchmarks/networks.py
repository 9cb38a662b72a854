"""Check structure search on known networks, beside bnlearn.

    python benchmarks/networks.py DIRECTORY [searches] [climbing] [confidence] [cluster]

DIRECTORY holds networks as BIF files. RSCRIPT names an Rscript that has bnlearn.
"""

import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from harness import (
    format_seconds,
    measure_seconds,
    parse_arcs,
    print_heading,
    print_row,
    run_bnlearn,
)
from pgmpy.base import DAG

import bnclassify as bn

SMALL = ("child", "alarm", "insurance")
SEARCHED = (*SMALL, "hailfinder", "hepar2", "win95pts", "andes", "pigs")
RESAMPLES = 40  # as in peers.R


@cache
def read(name, rows=20_000):
    """Return a network as a classifier of its best-connected node, and shuffled columns from it."""
    path = Path(sys.argv[1], f"{name}.bif")
    first = path.read_text().split("variable", 1)[1].split()[0]
    model = bn.BeliefNetwork.from_file(path, first)
    dag, table = model.dag_, model.sample(rows, random_state=0)
    target = max(sorted(dag), key=dag.degree)
    features = np.random.default_rng(0).permutation(sorted(set(dag) - {target})).tolist()
    return bn.BeliefNetwork.from_file(path, target), table[features], table[target]


def compute_cpdag(arcs):
    """Return each pair of a graph's equivalence class, with its direction if it has one."""
    graph = DAG(list(arcs)).to_pdag()
    return {frozenset(arc): arc for arc in graph.directed_edges} | {
        frozenset(pair): () for pair in graph.undirected_edges
    }


def compute_shd(arcs, true):
    actual, expected = compute_cpdag(arcs), compute_cpdag(true)
    return sum(actual.get(pair) != expected.get(pair) for pair in actual | expected)


def compute_bic(arcs, X, y):
    return bn.BeliefNetwork(dag=list(arcs), parameters="mle").fit(X, y).bic(X, y)


def benchmark_searches():
    columns = "our BIC less the truth's", "bnlearn `tabu`", "our SHD", "with qNML", "its SHD"
    print_heading("network", "nodes", *columns, "our time", "its time")
    for name in SEARCHED:
        network, X, y = read(name)
        true = list(network.dag_.edges())
        (peer,) = run_bnlearn(X, y, "tabu")
        model = bn.BeliefNetwork()
        taken = measure_seconds(partial(model.fit, X, y))
        own_result, peer_result = model.dag_.edges(), parse_arcs(peer.lines, [*X, y.name])
        qnml = bn.BeliefNetwork(criterion="qnml").fit(X, y).dag_.edges()
        gains = (
            f"{round(compute_bic(arcs, X, y) - compute_bic(true, X, y)):+,}"
            for arcs in (own_result, peer_result)
        )
        distances = (compute_shd(arcs, true) for arcs in (own_result, qnml, peer_result))
        print_row(
            name,
            X.shape[1] + 1,
            *gains,
            *distances,
            format_seconds(taken),
            format_seconds(peer.seconds),
        )


def compare_times(title, job, call):
    print_heading(title, "our time", "bnlearn's", "ratio")
    for name in SMALL:
        _, X, y = read(name)
        (peer,) = run_bnlearn(X, y, job)
        taken = measure_seconds(partial(call, X, y))
        print_row(
            name,
            format_seconds(taken),
            format_seconds(peer.seconds),
            f"{peer.seconds / taken:.0f}x",
        )


def benchmark_climbing():
    compare_times("hill climbing", "hill_climb", bn.BeliefNetwork(search="hill_climb").fit)


def benchmark_confidence():
    model = bn.BeliefNetwork(search="hill_climb")
    call = partial(bn.arc_confidence, model, n_resamples=RESAMPLES)
    compare_times(f"{RESAMPLES} resamples", "boot_strength", call)


def benchmark_cluster(rows=1_000_000):
    import dask.dataframe as dd
    from distributed import Client, get_task_stream

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    print_heading(f"{rows:,} rows", "reads of the files", "passes", "two workers", "in memory")
    with Client(host="127.0.0.1", **options):
        for name in SMALL:
            _, X, y = read(name, rows)
            model, local = bn.BeliefNetwork(), bn.BeliefNetwork()
            with tempfile.TemporaryDirectory() as directory:
                for part in range(4):
                    X.join(y)[part::4].to_parquet(Path(directory, f"{part}.parquet"), index=False)
                table = dd.read_parquet(directory)
                fit = partial(model.fit, table[list(X)], table[y.name])
                with get_task_stream() as tasks:  # this fit also loads the kernels
                    fit()
                start = time.perf_counter()
                fit()
                taken = time.perf_counter() - start
            reads, passes = (
                sum(str(task["key"]).startswith(kind) for task in tasks.data) // table.npartitions
                for kind in ("_visit", "_count")
            )
            alone = measure_seconds(partial(local.fit, X, y))
            assert set(model.dag_.edges()) == set(local.dag_.edges())
            print_row(name, reads, passes, format_seconds(taken), format_seconds(alone))


if __name__ == "__main__":
    warnings.simplefilter("ignore", bn.SuspectColumnWarning)  # hailfinder has a node's exact copy
    for part in (benchmark_searches, benchmark_climbing, benchmark_confidence, benchmark_cluster):
        if part.__name__.removeprefix("benchmark_") in sys.argv[2:] or not sys.argv[2:]:
            part()
