"""Check and time queries on known networks beside pyAgrum, and on dense and wide models.

    python benchmarks/inference.py DIRECTORY

DIRECTORY holds networks as BIF files.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
from harness import (
    format_seconds,
    make_numbers,
    mask_values,
    measure_seconds,
    print_heading,
    print_row,
)
from networks import read
from speed import build_lazy_propagation

import bnclassify as bn

N_CASES = 40


def query_all_nodes(engine, names, cases):
    """Return pyAgrum's posteriors, with one engine whose evidence is replaced for each case."""
    answers = []
    for case in cases:
        engine.setEvidence(case)
        engine.makeInference()
        answers.append([engine.posterior(name).toarray().copy() for name in names])
    return answers


def each(call, items):
    return [call(item) for item in items]


def benchmark_class_posteriors(models):
    print_heading("network", "nodes", "largest difference", "our time a row", "pyAgrum's", "ratio")
    for path, (model, X, _) in models.items():
        X = mask_values(X[:5000], 0.3)
        peer = build_lazy_propagation(model, X[:100])
        difference = np.abs(model.predict_proba(X[:100]) - peer()).max()
        assert difference < 1e-6, (path, difference)
        own_result, peer_result = (
            measure_seconds(partial(model.predict_proba, X), 1) / len(X),
            measure_seconds(peer, 1) / 100,
        )
        times = (
            format_seconds(own_result),
            format_seconds(peer_result),
            f"{peer_result / own_result:.0f}x",
        )
        print_row(path.stem, X.shape[1] + 1, f"{difference:.0e}", *times)


def benchmark_marginals(models):
    ways = "1,000 rows", "one dict", "one-row DataFrame"
    print_heading("network", "largest difference", "pyAgrum, a case", *ways)
    for path, (model, X, _) in models.items():
        with tempfile.TemporaryDirectory() as directory:  # pyAgrum cannot read every name
            written = model.export(Path(directory, "model.bif"))
            engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(Path(directory, "model.bif"))))
        X, names, states = mask_values(X[:1000], 0.6), written["variables"], written["states"]
        cases = [case.dropna().to_dict() for _, case in X[:N_CASES].iterrows()]
        renamed = [{names[v]: states[v][state] for v, state in case.items()} for case in cases]
        peer = partial(query_all_nodes, engine, [names[v] for v in model.states_], renamed)
        expected = [np.concatenate(answer) for answer in peer()]
        difference = np.abs(model.marginals(X[:N_CASES]).to_numpy() - expected).max()
        assert difference < 1e-6, (path, difference)
        peer_result, tables = (
            measure_seconds(peer, 1) / N_CASES,
            [X[n : n + 1] for n in range(N_CASES)],
        )
        times = [
            measure_seconds(partial(each, model.marginals, items), 1) / count
            for items, count in (([X], len(X)), (cases, N_CASES), (tables, N_CASES))
        ]
        ratios = (
            f"{format_seconds(own_result)}, {peer_result / own_result:.1f}x" for own_result in times
        )
        print_row(path.stem, f"{difference:.0e}", format_seconds(peer_result), *ratios)


def make_dense_table(n_rows, n_columns):
    """Return a table in which each column depends on the class and on four earlier columns."""
    rng = np.random.default_rng(0)
    y, lines = rng.integers(0, 2, n_rows), []
    for column in range(n_columns):
        parents = [y, *(lines[n] for n in rng.permutation(column)[:4])]
        table = rng.beta(0.7, 0.7, [2] * len(parents))
        table[1] = 0.9 * table[0] + 0.1 * table[1]
        lines.append((rng.random(n_rows) < table[tuple(parents)]).astype(np.int8))
    return pd.DataFrame(np.transpose(lines)).add_prefix("x"), y


def benchmark_large_models():
    print_heading("call", "time")
    X, y = make_dense_table(20_000, 200)
    model = bn.KDB(k="auto").fit(X, y)
    for share in (0.1, 0.5):
        time = measure_seconds(partial(model.predict_proba, mask_values(X[:100], share)), 1)
        print_row(
            f'`KDB(k="auto")` on 200 features, 100 rows with {share:.0%} missing',
            format_seconds(time),
        )
    for columns, classes in ((10, 100), (100, 3), (100, 100)):
        X, y = make_numbers(30_000, columns, classes)
        model, case = bn.GaussianBayes().fit(X, y), X.iloc[0, :3].to_dict()
        shape = f"{columns} columns, {classes} classes"
        time = measure_seconds(partial(model.value_of_information, case), 1)
        print_row(f"`GaussianBayes.value_of_information`, {shape}", format_seconds(time))
        time = measure_seconds(lambda model=model, case=case: model.plot(evidence=case).to_svg(), 1)
        print_row(f"`GaussianBayes.plot(evidence=...)` to SVG, {shape}", format_seconds(time))


def main():
    models = {path: read(path.stem) for path in sorted(Path(sys.argv[1]).glob("*.bif"))}
    benchmark_class_posteriors(models)
    benchmark_marginals(models)
    benchmark_large_models()


if __name__ == "__main__":
    main()
