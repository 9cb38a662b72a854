"""Conditional linear Gaussian networks against R's bnlearn: time, score and least squares.

Usage: RSCRIPT=Rscript python benchmarks/mixed.py [rows]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import (
    RSCRIPT,
    format_seconds,
    make_categories,
    measure_seconds,
    print_heading,
    print_row,
)

import bnclassify as bn


def make_mixed_table(rows, n_categories=15, n_numbers=15, seed=0):
    """Return a random TAN of categories, and numbers that hang from it and from each other."""
    X, y = make_categories(rows, n_categories, states=3, seed=seed)
    codes = [*(X[name].cat.codes.to_numpy() for name in X), *[y.cat.codes.to_numpy()] * 5]
    rng, numbers = np.random.default_rng(seed), []
    for column in range(n_numbers):
        cells = np.zeros(rows, int)
        for parent in rng.choice(len(codes), rng.integers(1, 3), replace=False):
            cells = 3 * cells + codes[parent]
        values = rng.normal(size=9)[cells] + rng.uniform(0.7, 1.4, 9)[cells] * rng.normal(size=rows)
        for parent in rng.permutation(column)[: rng.integers(0, 3)]:
            values += (rng.uniform(0.3, 0.8) + rng.normal(0, 0.2, 9))[cells] * numbers[parent]
        numbers.append(values)
    return X.assign(**{f"n{column}": values for column, values in enumerate(numbers)}), y


def compute_fitted_means(model, table, name):
    """Return a number's regression at each row, from what `cpd` shows."""
    shown = model.cpd(name)
    splits = [parent for parent in shown.index.names if parent]
    lines = table[splits].join(shown, on=splits) if splits else shown.iloc[[0] * len(table)]
    means = lines["intercept"].to_numpy()
    for slope in shown.filter(like="slope on "):
        means = means + lines[slope].to_numpy() * table[slope.removeprefix("slope on ")].to_numpy()
    return means


def main(rows=100_000):
    X, y = make_mixed_table(rows)
    models = {
        search: bn.BeliefNetwork(bins=None, search=search)
        for search in ("hill_climb", "tabu", "order")
    }
    times = {
        search: measure_seconds(lambda m=model: m.fit(X, y)) for search, model in models.items()
    }
    table = X.assign(y=y)
    with tempfile.TemporaryDirectory() as directory:
        directory = Path(directory)
        table.to_csv(directory / "table.csv", index=False)
        for search, model in models.items():
            pd.DataFrame(list(model.dag_.edges())).to_csv(directory / f"{search}.arcs", index=False)
        subprocess.run([RSCRIPT, Path(__file__).with_suffix(".R"), directory], check=True)
        peer_result = pd.read_csv(directory / "results", sep=r"\s+", header=None, index_col=0)[1]
        arcs, means = (pd.read_csv(directory / name) for name in ("bnlearn.arcs", "means.csv"))

    print_heading(
        f"search and fit, {rows:,} x {X.shape[1]}", "time", "speed-up", "bnlearn's bic-cg"
    )
    print_row(
        "bnlearn `hc`, `bn.fit`",
        format_seconds(peer_result["seconds"]),
        "",
        f"{peer_result['bnlearn.arcs']:,.0f}",
    )
    for search, time in times.items():
        ratio, score = peer_result["seconds"] / time, peer_result[f"{search}.arcs"]
        print_row(f'`search="{search}"`', format_seconds(time), f"{ratio:.0f}x", f"{score:,.0f}")

    same = bn.BeliefNetwork(bins=None, dag=arcs.to_numpy().tolist(), parameters="mle").fit(X, y)
    apart = max(np.abs(compute_fitted_means(same, table[:1000], n) - means[n]).max() for n in means)
    bic = same.log_likelihood(X, y) - np.log(rows) / 2 * same.n_parameters_
    print(f"\nOn bnlearn's graph the fitted values differ by at most {apart:.1g}.")
    print(f"There are {same.n_parameters_} parameters, against {peer_result['parameters']:.0f}.")
    print(f"The BIC is {bic:,.1f}, against {peer_result['bnlearn.arcs']:,.1f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
