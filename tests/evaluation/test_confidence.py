import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import bnclassify as bn
from bnclassify.data.frames import read_frame
from bnclassify.data.targets import read_labelled_frame
from bnclassify.evaluation.resampling import make_resampler
from tests.support import NETWORKS, make_mixed_table


def generate_collider_rows(n=2000):
    """Return rows of a -> y <- b, y -> c and d -> e, with some noise beside them."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((n, 7)) < 0.5, columns=list("abdpqrs"))
    y = pd.Series(rng.random(n) < 0.1 + 0.4 * X["a"] + 0.4 * X["b"], name="y")
    return X.assign(c=y ^ (rng.random(n) < 0.2), e=X["d"] ^ (rng.random(n) < 0.2)), y


def build_confidence(*graphs):
    """Return an `ArcConfidence` for `graphs` on a to e and y; "a-b" is an undecided arc."""
    X, y = generate_collider_rows(50)
    model = bn.NaiveBayes().fit(X[list("abcde")], y)._model
    parse_arcs = lambda text: [tuple(map("abcdey".index, arc[::2])) for arc in text]  # noqa: E731
    resamples = [
        (parse_arcs(g.split()), {*parse_arcs(a for a in g.split() if "-" in a)}) for g in graphs
    ]
    return bn.ArcConfidence(model, resamples)


def test_true_arcs_are_always_present_and_only_a_collider_has_a_direction():
    result = bn.arc_confidence(bn.BeliefNetwork(), *generate_collider_rows(), n_resamples=30)
    table = result.table
    assert table.index.names == ["parent", "child"]
    for arc, direction in {"ay": 1, "by": 1, "yc": 1, "cy": 0, "de": 0.5, "ed": 0.5}.items():
        assert table.loc[tuple(arc)].tolist() == pytest.approx([1, direction], abs=0.1)
    dag = result.consensus()
    assert len(dag) == 10
    assert set(dag.edges()) - {("d", "e"), ("e", "d")} == {("a", "y"), ("b", "y"), ("y", "c")}
    assert len(dag.edges()) == 4


def test_noise_is_joined_no_more_often_than_in_fresh_samples():
    rng, model = np.random.default_rng(0), bn.BeliefNetwork(search="hill_climb")

    def generate_noise():
        return pd.DataFrame(rng.random((500, 25)) < 0.5), rng.integers(0, 2, 500)

    independent_arc_count = np.mean(
        [len(model.fit(*generate_noise()).dag_.edges()) for _ in range(20)]
    )
    tables = [bn.arc_confidence(model, *generate_noise(), n_resamples=10).table for _ in range(5)]
    # A plain bootstrap finds about five times as many.
    assert np.mean([table["presence"].sum() / 2 for table in tables]) < 1.8 * independent_arc_count


@pytest.mark.parametrize("model", [*NETWORKS, bn.GaussianBayes(covariance="tree")], ids=repr)
def test_any_single_network_is_taken(model):
    X, y = make_mixed_table()
    result = bn.arc_confidence(model, X, y, n_resamples=3)
    assert set(result.consensus()) == {*X, "kind"}
    assert result.table.stack().between(0, 1).all()
    assert not hasattr(model, "classes_")


def test_the_seed_decides_the_result_and_threads_and_containers_do_not():
    X, y = make_mixed_table()
    X, model = X.astype({"flag": "boolean"}), bn.BeliefNetwork(n_jobs=1)
    table = bn.arc_confidence(model, X, y, 12).table
    assert_frame_equal(bn.arc_confidence(clone(model).set_params(n_jobs=3), X, y, 12).table, table)
    assert_frame_equal(bn.arc_confidence(model, pl.from_pandas(X), y, 12).table, table)
    assert not bn.arc_confidence(model, X, y, 12, 1).table.equals(table)


@pytest.mark.parametrize("model", NETWORKS, ids=repr)
def test_the_structure_search_alone_equals_a_refit(model):
    X, y = make_mixed_table()
    X = X[["colour", "shape", "flag"]]
    model, sample = clone(model).fit(X, y), read_labelled_frame(read_frame(X), y, None)
    for seed in range(4):
        actual, expected = (
            [*map(sorted, make_resampler(model, sample, strategy)(np.random.default_rng(seed)))]
            for strategy in ("auto", "refit")
        )
        assert actual == expected


def test_integer_weights_are_drawn_row_by_row():
    X, y = generate_collider_rows()
    grouped = X[list("abc")].join(y).value_counts().reset_index()
    X, y, weights = grouped[list("abc")], grouped["y"], grouped["count"]
    table = bn.arc_confidence(bn.BeliefNetwork(), X, y, 20, sample_weight=weights).table
    assert table["presence"].round().sum() == table["presence"][:6].sum() == 6


def test_a_class_of_one_row_is_in_every_resample():
    X, y = make_mixed_table()
    y[0], model = "dog", bn.TAN(class_prior=[0.25] * 4)
    assert bn.arc_confidence(model, X, y, 10).table.loc[("kind", "flag"), "presence"] == 1


def test_an_undecided_arc_counts_half_each_way():
    table = build_confidence("a>b", "a>b", "b-a", "", "c>d").table
    assert table.loc[("a", "b")].tolist() == pytest.approx([0.6, 2.5 / 3])
    assert table.loc[("b", "a")].tolist() == pytest.approx([0.6, 0.5 / 3])


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_that_of_the_best_fit_in_the_l1_norm(seed):
    rng = np.random.default_rng(seed)
    pairs = [f"{a}>{b}" for a in "abcde" for b in "bcdey" if a < b]
    counts = rng.integers(0, 22, len(pairs))
    result = build_confidence(*(" ".join(np.array(pairs)[counts > n]) for n in range(21)))
    presences = np.sort(counts / 21)
    cumulative = presences.searchsorted(np.linspace(0, 1, 2000), "right")
    noise_count = min(range(len(pairs) + 1), key=lambda level: np.abs(cumulative - level).sum())
    assert result.threshold == presences[noise_count - 1]
    assert len(result.consensus().edges()) == len(pairs) - noise_count


def test_the_consensus_has_no_cycle_and_no_needless_collider():
    ring = build_confidence("a>b b>c", "b>c c>a", "c>a a>b", "a>b b>c")
    assert set(ring.consensus().edges()) == {("a", "b"), ("b", "c")}
    assert not ring.consensus(0.8).edges()
    chain = build_confidence("a-b b-c c-d e>a", "d-c c-b b-a e>a", "c-b b-a c-d e>a").consensus(1)
    assert nx.is_arborescence(chain.subgraph("abcde"))


def test_the_plot_styles_arcs_by_presence():
    graphs = ["a>y b-c c>d"] * 3 + ["a>y b-c"] * 4 + ["a>y"] * 2 + ["a>y d>e"]
    dot = build_confidence(*graphs).plot().to_dot()
    sure, likely, doubtful = (
        next(line for line in dot.splitlines() if arc in line)
        for arc in ("n0 -> n5", "n1 -> n2", "n2 -> n3")
    )
    assert ("dashed" in sure, "dashed" in likely, "dashed" in doubtful) == (False, False, True)
    assert ('dir="none"' in sure, 'dir="none"' in likely) == (False, True)
    assert "70%" in likely
    assert "n3 -> n4 [color" not in dot
    assert all(word in dot for word in ("sure", "likely", "doubtful", "Not drawn: 1"))
    assert "<svg" in build_confidence("").plot().to_svg()
    assert "presence" in repr(build_confidence(""))


def test_bad_arguments_are_named():
    X, y = make_mixed_table()
    for model in (bn.AODE(), bn.AutoBayes(), bn.TAN, DecisionTreeClassifier()):
        with pytest.raises(TypeError, match="single network"):
            bn.arc_confidence(model, X, y)
    with pytest.raises(ValueError, match="n_resamples"):
        bn.arc_confidence(bn.TAN(), X, y, 0)
    with pytest.raises(ValueError, match="number from 0 to 1; got 85"):
        build_confidence("a>b").consensus(85)


@pytest.mark.parametrize("is_repeated", [False, True])
def test_duplicate_rows_are_drawn_together(is_repeated):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(0, 2, 300), name="y")
    X = pd.DataFrame(rng.normal(size=(300, 4)) + 0.35 * y.to_numpy()[:, None]).add_prefix("x")
    rows = X.index.repeat(20)
    data = (X.loc[rows], y[rows], None) if is_repeated else (X, y, np.full(300, 20))
    expected, actual = (
        bn.arc_confidence(bn.BeliefNetwork(bins=2), X, y, 20, sample_weight=weights).table
        for X, y, weights in ((X, y, None), data)
    )
    assert expected["presence"].between(0.2, 0.8).any()
    pd.testing.assert_frame_equal(actual, expected)
