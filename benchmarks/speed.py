"""Time bnclassify beside the fastest peers, after checking that their answers agree.

    python benchmarks/speed.py [DIRECTORY] [--only WORD ...]

DIRECTORY holds real tables as CSV files with the class last.
RSCRIPT names an Rscript that has bnlearn.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
from harness import (
    format_seconds,
    get_codes,
    make_categories,
    make_numbers,
    mask_values,
    measure_megabytes,
    measure_seconds,
    parse_arcs,
    print_heading,
    print_row,
    run_bnlearn,
)
from numpy.testing import assert_allclose
from skbn import AnDE, MDLPDiscretizer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import bnclassify as bn


def print_comparison(job, own_result, peer, peer_result, per=(1, 1)):
    """Print one line. `theirs` is a call, or an answer from R; `per` divides the two times."""
    mine = measure_seconds(own_result) / per[0]
    other = (measure_seconds(peer_result) if callable(peer_result) else peer_result.seconds) / per[
        1
    ]
    quick = callable(peer_result) and other * per[1] < 4 and peer != "pyAgrum"
    memory = (
        f"{measure_megabytes(peer_result):.0f}"
        if quick
        else ""
        if callable(peer_result)
        else f"{peer_result.megabytes:.0f}"
    )
    print_row(
        job,
        format_seconds(mine),
        peer,
        format_seconds(other),
        f"{other / mine:.1f}x",
        f"{measure_megabytes(own_result):.0f}",
        memory,
    )


def compare_tan(X, y, shape):
    fit, predict = run_bnlearn(X, y, "tan_fit", "tan_predict")
    arcs = parse_arcs(fit.lines, [*X, y.name])
    # Ties may give another tree, but never another likelihood.
    exact, given = (
        bn.TAN(parameters="mle").fit(X, y),
        bn.BeliefNetwork(dag=list(arcs), parameters="mle").fit(X, y),
    )
    assert_allclose(exact.log_likelihood(X, y), given.log_likelihood(X, y), rtol=1e-9)
    shares = given.predict_proba(X)
    assert_allclose(
        shares[np.arange(len(X)), np.array(predict.lines, int)], shares.max(axis=1), atol=1e-6
    )
    model = bn.TAN().fit(X, y)
    print_comparison(f"TAN fit, {shape}", lambda: bn.TAN().fit(X, y), "bnlearn", fit)
    print_comparison(f"TAN predict, {shape}", lambda: model.predict(X), "bnlearn", predict)


def benchmark_trees():
    for size in ((1_000_000, 50), (5000, 500), (2000, 10)):
        compare_tan(*make_categories(*size), "{:,} x {}".format(*size))
    compare_tan(*make_categories(200_000, 20, states=30), "200,000 x 20, 30 states")
    compare_tan(*make_categories(200_000, 30, classes=20), "200,000 x 30, 20 classes")


def benchmark_naive():
    X, y = make_categories(1_000_000, 50)
    (fit,) = run_bnlearn(X, y, "naive_fit")
    assert_allclose(
        bn.NaiveBayes(parameters="mle").fit(X, y).log_likelihood(X, y), float(fit.lines[0])
    )
    print_comparison(
        "naive Bayes fit, 1,000,000 x 50", lambda: bn.NaiveBayes().fit(X, y), "bnlearn", fit
    )
    X, y = X[:100_000], y[:100_000]
    matrix = get_codes(X).to_numpy()
    peer, model = CategoricalNB().fit(matrix, y), bn.NaiveBayes().fit(X, y)
    same = bn.NaiveBayes(parameters="bayes", class_prior=np.exp(peer.class_log_prior_)).fit(X, y)
    assert_allclose(same.predict_proba(X), peer.predict_proba(matrix))
    print_comparison(
        "naive Bayes predict, 100,000 x 50",
        lambda: model.predict(X),
        "CategoricalNB",
        lambda: peer.predict(matrix),
    )


def benchmark_one_row():
    """Time a row as a service gets it, against the peer's best case: an array of codes."""
    X, y = make_categories(10_000, 40)
    matrix, case = get_codes(X).to_numpy(np.int64), X.iloc[0].to_dict()
    peer, model, line = CategoricalNB().fit(matrix, y), bn.TAN().fit(X, y), matrix[:1]
    for name, one in (("a dict", case), ("a list of one dict", [case]), ("a frame", X[:1])):
        assert_allclose(model.predict_proba(one), model.predict_proba(X)[:1])
        print_comparison(
            f"TAN predict, one row of 40 as {name}",
            lambda one=one: model.predict(one),
            "CategoricalNB",
            lambda: peer.predict(line),
        )


def build_lazy_propagation(model, X):
    """Return a call that gives pyAgrum's posteriors for some rows under a model's network."""
    with tempfile.TemporaryDirectory() as directory:
        names = model.export(Path(directory, "model.bif"))
        engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(Path(directory, "model.bif"))))
    target = names["variables"][model.target_name_]
    engine.addTarget(target)
    rows = [
        {
            names["variables"][name]: names["states"][name][value]
            for name, value in cells.dropna().items()
        }
        for _, cells in X.iterrows()
    ]

    def posteriors():
        return [
            (engine.setEvidence(cells), engine.posterior(target).toarray().copy())[1]
            for cells in rows
        ]

    return posteriors


def benchmark_missing_values():
    X, y = make_categories(100_000, 50)
    model, X = bn.TAN().fit(X, y), mask_values(X, 0.2)
    peer = build_lazy_propagation(model, X[:200])
    assert_allclose(model.predict_proba(X[:200]), peer(), atol=1e-6)
    print_comparison(
        "TAN predict with 20% missing, a row of 50",
        lambda: model.predict_proba(X),
        "pyAgrum",
        peer,
        (len(X), 200),
    )


def benchmark_averaged():
    X, y = make_categories(100_000, 50)
    matrix = get_codes(X).to_numpy()

    def fit_peer():
        return AnDE(categorical_features=list(range(50))).fit(matrix, y)

    peer, model = fit_peer(), bn.AODE().fit(X, y)
    # It smooths the super-parent's table in its own way, so the two agree only closely.
    assert_allclose(
        bn.AODE(parameters="bayes").fit(X, y).predict_proba(X[:2000]),
        peer.predict_proba(matrix[:2000]),
        atol=2e-3,
    )
    print_comparison(
        "AODE fit, 100,000 x 50", lambda: bn.AODE().fit(X, y), "scikit-bayes", fit_peer
    )
    print_comparison(
        "AODE predict, a row of 50",
        lambda: model.predict(X),
        "scikit-bayes",
        lambda: peer.predict(matrix[:20_000]),
        (len(X), 20_000),
    )


def compare_hill_climbing(X, y, shape):
    (peer,) = run_bnlearn(X, y, "hill_climb")
    own_result, peer_result = (
        bn.BeliefNetwork(search="hill_climb", parameters="mle").fit(X, y).bic(X, y),
        float(peer.lines[0]),
    )
    # The first direction of an arc is a tie, so the two stop at different local optima.
    assert own_result >= peer_result - 1e-3 * abs(peer_result), (own_result, peer_result)
    print_comparison(
        f"hill climbing on BIC, {shape}",
        lambda: bn.BeliefNetwork(search="hill_climb").fit(X, y),
        "bnlearn",
        peer,
    )


def benchmark_search():
    compare_hill_climbing(*make_categories(100_000, 50), "100,000 x 51")


def benchmark_bins():
    X, y = make_numbers(1_000_000, 20)
    own_result, peer = (
        bn.NaiveBayes(bins="mdl").fit(X[:20_000], y[:20_000]),
        MDLPDiscretizer().fit(X[:20_000], y[:20_000]),
    )
    # Our cut points are rounded for their labels, so it is the bins of the rows that must agree.
    for (name, mine), peer_result in zip(
        own_result.bin_edges_.items(), peer.cut_points_, strict=True
    ):
        assert_allclose(*(np.digitize(X[name][:20_000], edges) for edges in (mine, peer_result)))
    print_comparison(
        "MDL bins, 1,000,000 x 20",
        lambda: bn.NaiveBayes(bins="mdl").fit(X, y),
        "scikit-bayes",
        lambda: MDLPDiscretizer().fit(X, y),
    )


def benchmark_gaussian():
    X, y = make_numbers(1_000_000, 50)
    for covariance, peer in (("diagonal", GaussianNB()), ("full", QuadraticDiscriminantAnalysis())):
        exact = bn.GaussianBayes(covariance=covariance, parameters="mle").fit(X, y)
        assert_allclose(
            exact.predict_proba(X[:5000]), peer.fit(X, y).predict_proba(X[:5000]), atol=1e-4
        )
        model = bn.GaussianBayes(covariance=covariance)
        name = "QDA" if covariance == "full" else "GaussianNB"
        job = f"Gaussian {covariance} fit and predict, 1,000,000 x 50"
        print_comparison(
            job, lambda m=model: m.fit(X, y).predict(X), name, lambda m=peer: m.fit(X, y).predict(X)
        )


def benchmark_real(directory):
    """Time the tables that bnlearn can take: no missing values, numbers, constants or free text."""
    for path in sorted(directory.glob("*.csv*")):
        table = pd.read_csv(path)
        plain = table.select_dtypes("number").empty and table.notna().all(axis=None)
        if plain and table.nunique().between(2, 100).all() and len(table) > 3000:
            table = table.astype("category")
            compare_tan(table.iloc[:, :-1], table.iloc[:, -1], path.name.split(".")[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    print_heading("job", "bnclassify", "peer", "its time", "ratio", "our peak MB", "its peak MB")
    for group in (
        benchmark_trees,
        benchmark_naive,
        benchmark_one_row,
        benchmark_missing_values,
        benchmark_averaged,
        benchmark_search,
        benchmark_bins,
        benchmark_gaussian,
    ):
        if not options.only or group.__name__.removeprefix("benchmark_") in options.only:
            group()
    if options.directory:
        benchmark_real(options.directory)


if __name__ == "__main__":
    main()
