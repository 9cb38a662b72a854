"""Time every public feature on a small and a large table, and check growth and start-up.

    python benchmarks/features.py [--only WORD ...]

The real table is the bundled credit data, which mixes numbers and categories.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import (
    format_seconds,
    get_codes,
    make_categories,
    make_numbers,
    mask_values,
    measure_megabytes,
    measure_seconds,
    print_heading,
    print_row,
)
from scipy import sparse

import bnclassify as bn

SHAPES = {
    "1,000 x 20": {"rows": 1000, "columns": 20},
    "100,000 x 50": {"rows": 100_000, "columns": 50},
    "20,000 x 20, 25 classes": {"rows": 20_000, "columns": 20, "classes": 25},
    "20,000 x 20, 40 states": {"rows": 20_000, "columns": 20, "states": 40},
}


TENFOLD = {
    "rows": {"rows": 20_000},
    "columns": {"columns": 100},
    "classes": {"classes": 20},
    "states": {"states": 30},
}


def list_calls(X, y, directory):
    """Return every feature as a call on one table. A call's first run fits what it needs."""
    holed, weights = mask_values(X, 0.2), np.random.default_rng(0).random(len(X))
    floats, labels = make_numbers(*X.shape, classes=y.nunique())
    first, last = X.columns[[0, -1]]
    mixed = pd.concat([X.iloc[:, ::2], floats.iloc[:, 1::2].add_prefix("n")], axis=1)
    tan, growing, kdb, aode = (
        cache(lambda kind=kind: kind().fit(X, y)) for kind in (bn.TAN, bn.TAN, bn.KDB, bn.AODE)
    )
    full, tree = (
        cache(lambda kind=kind: bn.GaussianBayes(covariance=kind).fit(floats, labels))
        for kind in ("full", "tree")
    )
    unbinned = cache(lambda: bn.TAN(bins=None).fit(mixed, y))
    binary = cache(lambda: bn.TAN().fit(X, y == y.iloc[0]))
    network_file = cache(lambda: tan().export(directory / "model.bif")["variables"][y.name])
    some, holed_floats, holed_mixed = (
        mask_values(table[:1000], 0.2) for table in (X, floats, mixed)
    )
    case, partial_case = X.iloc[0], holed.iloc[0]
    evidence = partial_case.dropna().to_dict()
    costs = pd.DataFrame(1 - np.eye(y.nunique()), columns=sorted(y.unique()))
    words = sparse.random(len(X), 100 * X.shape[1], 0.01, "csr", rng=np.random.default_rng(0))
    models = [
        *(bn.NaiveBayes(), bn.NaiveBayes(weights="conditional"), bn.SPODE(), bn.TAN(), bn.AODE()),
        *(bn.KDB(), bn.KDB(k="auto"), bn.BeliefNetwork(), bn.AutoBayes()),
        *(bn.SemiNaiveBayes(search=search) for search in ("arcs", "forward", "backward")),
        *(kind(parameters="conditional") for kind in (bn.NaiveBayes, bn.TAN)),
    ]
    return {
        **{f"fit `{model!r}`": lambda model=model: model.fit(X, y) for model in models},
        "fit TAN with weights": lambda: bn.TAN().fit(X, y, weights),
        "fit TAN with 20% missing": lambda: bn.TAN().fit(holed, y),
        "fit TAN by EM, 20% missing": lambda: bn.TAN(em=True).fit(holed, y),
        "fit TAN on floats": lambda: bn.TAN().fit(floats, labels),
        "fit `TAN(bins=None)`, half floats": lambda: bn.TAN(bins=None).fit(mixed, y),
        "fit `GaussianBayes()`": lambda: bn.GaussianBayes().fit(floats, labels),
        "fit and predict `MultinomialBayes()`": lambda: (
            bn.MultinomialBayes().fit(words, y).predict(words)
        ),
        "`partial_fit` TAN, 1,000 rows": lambda: growing().partial_fit(X[:1000], y[:1000]),
        "predict 1,000 rows, 20% missing: TAN": lambda: tan().predict(some),
        "the same, KDB": lambda: kdb().predict(some),
        "the same, AODE": lambda: aode().predict(some),
        "the same, `TAN(bins=None)`": lambda: unbinned().predict(holed_mixed),
        "the same, Gaussian": lambda: full().predict(holed_floats),
        "the same, Gaussian tree": lambda: tree().predict(holed_floats),
        "`marginals` of those rows, TAN": lambda: tan().marginals(some),
        "`impute` them": lambda: tan().impute(some),
        "`decide` them": lambda: tan().decide(some, costs),
        "`contributions` of 10 rows": lambda: tan().contributions(X[:10]),
        "intervals of 1,000 rows": lambda: tan().predict_proba_interval(X[:1000]),
        "`query`": lambda: tan().query(first, {last: case[last]}),
        "`most_probable`": lambda: tan().most_probable(evidence),
        "`sensitivity`": lambda: tan().sensitivity(evidence).table,
        "`explain`": lambda: tan().explain(case),
        "`value_of_information`": lambda: tan().value_of_information(partial_case),
        "`sample` 10,000 rows": lambda: tan().sample(10_000),
        "`network_`": lambda: tan().network_,
        "`plot` to SVG": lambda: tan().plot().to_svg(),
        "`plot_effects`": lambda: binary().plot_effects(),
        "`scorecard`": lambda: binary().scorecard(),
        "`to_sql`": lambda: tan().to_sql("cases"),
        "`report`": lambda: tan().report(directory / "report.html", X, y),
        "`save` and `load`": lambda: (
            tan().save(directory / "model"),
            bn.load(directory / "model"),
        ),
        "`from_file`, BIF": lambda: bn.BeliefNetwork.from_file(
            directory / "model.bif", network_file()
        ),
        "`arc_confidence`, 20 resamples": lambda: bn.arc_confidence(bn.TAN(), X, y, n_resamples=20),
        "`compare` NaiveBayes, TAN, AODE": lambda: bn.compare(
            X, y, [bn.NaiveBayes(), bn.TAN(), bn.AODE()]
        ),
    }


def measure_call(call, memory=False):
    try:
        return format_seconds(measure_seconds(call, 0.2)) + (
            f", {measure_megabytes(call):.0f} MB" if memory else ""
        )
    except bn.LimitError:
        return "past a limit"


def measure_calls(tables, memory=False):
    print_heading("call", *tables)
    with tempfile.TemporaryDirectory() as root:
        columns = [list_calls(X, y, Path(tempfile.mkdtemp(dir=root))) for X, y in tables.values()]
        for name in columns[0]:
            print_row(name, *(measure_call(column[name], memory) for column in columns))


def benchmark_features():
    tables = {name: make_categories(**shape) for name, shape in SHAPES.items()}
    measure_calls(tables | {"credit": bn.datasets.load_credit()})


def benchmark_tenfold():
    """Time and memory as each dimension grows tenfold. It runs only on request."""
    base = {"rows": 2000, "columns": 10, "classes": 2, "states": 3}
    grown = {f"10x the {name}": make_categories(**base | shape) for name, shape in TENFOLD.items()}
    measure_calls({"2,000 x 10": make_categories(**base)} | grown, memory=True)


def benchmark_wide():
    print_heading("call", "time")
    X, y = make_categories(2000, 500)
    print_row(
        "fit TAN and `plot` to SVG, 2,000 x 500",
        measure_call(lambda: bn.TAN().fit(X, y).plot().to_svg()),
    )
    for model, columns in (
        (bn.SemiNaiveBayes(), 20),
        (bn.SemiNaiveBayes(), 200),
        (bn.SemiNaiveBayes(search="forward"), 200),
        (bn.SPODE(), 2000),
    ):
        X, y = make_categories(1000, columns)
        # A search ends once its loss is zero, which so many clean features allow.
        noisy = y.mask(np.arange(len(y)) % 5 == 0, y[::-1].to_numpy())
        times = (measure_call(partial(model.fit, X, labels)) for labels in (y, noisy))
        print_row(
            f"fit `{model!r}`, 1,000 x {columns:,}", "{}; {} with noisy labels".format(*times)
        )
    for model, (X, y) in (
        (bn.AODE(), make_categories(2000, 200)),
        (bn.GaussianBayes(), make_numbers(2000, 200)),
    ):
        model.fit(X, y)
        print_row(
            f"intervals of 100 rows x 200 from 100 draws, `{model!r}`",
            measure_call(lambda m=model, X=X: m.predict_proba_interval(X[:100], n_draws=100)),
        )


CONTAINERS = {
    "pandas categories": lambda X: X,
    "Polars categories": pl.from_pandas,
    "Arrow categories": pa.table,
    "array of int64": lambda X: np.ascontiguousarray(get_codes(X), np.int64),
    "pandas objects": lambda X: X.astype(object),
    "pandas text": lambda X: X.astype("str"),
    "Polars text": lambda X: pl.from_pandas(X).cast(pl.String),
}


def benchmark_small_containers():
    X, y = make_categories(2000, 20)
    print_heading("TAN on 2,000 x 20", "fit", "predict", "predict one row")
    for name, build in CONTAINERS.items():
        table, model = build(X), bn.TAN()
        runs = (
            partial(model.fit, table, y),
            *(partial(model.predict, t) for t in (table, table[:1])),
        )
        print_row(name, *map(measure_call, runs))


def benchmark_containers():
    X, y = make_categories(1_000_000, 50)
    print_heading("TAN on 1,000,000 x 50", "fit", "ratio", "predict", "ratio")
    base = None
    for name, build in CONTAINERS.items():
        table, model = build(X), bn.TAN()
        fit = measure_seconds(lambda t=table, m=model: m.fit(t, y), 1)
        predict = measure_seconds(lambda t=table, m=model: m.predict(t), 1)
        base = base or (fit, predict)
        print_row(
            name,
            format_seconds(fit),
            f"{fit / base[0]:.1f}x",
            format_seconds(predict),
            f"{predict / base[1]:.1f}x",
        )
    weights = np.random.default_rng(0).random(len(X))
    fit = measure_seconds(lambda: bn.TAN().fit(X, y, weights), 1)
    print_row(
        "pandas categories, with weights", format_seconds(fit), f"{fit / base[0]:.1f}x", "", ""
    )
    text = pa.table(X.astype("str")).columns
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        encoding = measure_seconds(
            lambda: list(pool.map(pa.ChunkedArray.dictionary_encode, text)), 1
        )
    print_row("Arrow's own dictionary encoding of that text", format_seconds(encoding), "", "", "")


def benchmark_growth():
    print_heading(
        "fit and predict_proba, 50 columns",
        "200,000 rows",
        "2,000,000 rows",
        "growth",
        "peak MB",
        "codes and output MB",
    )
    small, large = make_categories(200_000, 50), make_categories(2_000_000, 50)
    for model in (bn.NaiveBayes(), bn.TAN(), bn.KDB(), bn.AODE()):
        runs = [lambda X=X, y=y, m=model: m.fit(X, y).predict_proba(X) for X, y in (small, large)]
        times = [measure_seconds(run) for run in runs]
        print_row(
            model.__class__.__name__,
            *map(format_seconds, times),
            f"{times[1] / times[0]:.1f}x",
            f"{measure_megabytes(runs[1]):.0f}",
            2 * (51 + 24),
        )


def benchmark_start_up():
    script = """
import time, sklearn.base
start = time.perf_counter()
import bnclassify as bn
X, y = bn.datasets.load_credit()
imported = time.perf_counter()
bn.TAN().fit(X, y).predict(X.mask(X == 4))
print(imported - start, time.perf_counter() - imported)
"""
    print_heading(
        "process",
        "import, after scikit-learn",
        "first TAN fit and predict, with numbers and missing values",
    )
    with tempfile.TemporaryDirectory() as cache:
        for name in ("after installing", "later"):
            output = subprocess.check_output(
                [sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )
            print_row(name, *(format_seconds(float(word)) for word in output.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+")
    only = parser.parse_args().only
    warnings.simplefilter("ignore", bn.BNClassifyWarning)
    for group in (
        benchmark_features,
        benchmark_wide,
        benchmark_containers,
        benchmark_small_containers,
        benchmark_growth,
        benchmark_start_up,
        benchmark_tenfold,
    ):
        if (
            group.__name__.removeprefix("benchmark_") in only
            if only
            else group is not benchmark_tenfold
        ):
            group()


if __name__ == "__main__":
    main()
