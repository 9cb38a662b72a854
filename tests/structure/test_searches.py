"""The searches over all graphs, against pgmpy's scores and against brute force."""

import itertools
import math
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy import structure_score

import bnclassify as bn
from bnclassify.core.families import Families
from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.reader import TrainingDataReader
from bnclassify.structure.complexity_pruning import prune_intractable_arcs
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.order_search import run_order_search
from bnclassify.structure.score_cache import ScoreCache
from bnclassify.structure.scores import compute_gains
from tests.support import draw_rows, make_random_network, mask_values

SEARCHES = ["order", "tabu", "hill_climb"]


def generate_table(seed, n=3000, n_nodes=8):
    rows = draw_rows(make_random_network(seed, n_nodes, 0.5), n, seed)
    return rows.drop(columns="v0"), rows["v0"]


def learn_arcs(X, y, weights=None, **arguments):
    return set(bn.BeliefNetwork(**arguments).fit(X, y, weights).dag_.edges())


def create_local_bic(rows):
    scorer = structure_score.BIC(rows)
    return cache(lambda child, parents: scorer.local_score(child, tuple(sorted(parents))))


def sum_scores(local_score, names, edges):
    return sum(local_score(v, frozenset(a for a, b in edges if b == v)) for v in names)


def find_optimal_score(local_score, names, is_allowed):
    """Return the best score of any graph, by dynamic programming over sets of variables."""

    @cache
    def find_best_family_score(child, earlier):
        score = (
            local_score(child, earlier)
            if len(earlier) <= 3 and is_allowed(child, earlier)
            else -np.inf
        )
        return max(
            [score, *(find_best_family_score(child, earlier - {other}) for other in earlier)]
        )

    @cache
    def find_best_score(variables):
        ends = (
            find_best_score(variables - {v}) + find_best_family_score(v, variables - {v})
            for v in variables
        )
        return max(ends, default=0.0)

    return find_best_score(frozenset(names))


@pytest.mark.parametrize("is_constrained", [False, True])
def test_the_order_search_finds_the_optimum_that_hill_climbing_misses(is_constrained):
    required = [("v3", "v1"), ("v1", "v5")] * is_constrained
    forbidden = [("v0", "v2"), ("v4", "v6"), ("v6", "v4")] * is_constrained
    rules = {"required": required, "forbidden": forbidden, "max_parents": 3}

    def is_allowed(child, parents):
        find_best_family_score = {(parent, child) for parent in parents}
        return not find_best_family_score & {*forbidden} and all(
            a in find_best_family_score for a in required if a[1] == child
        )

    missed = 0
    for seed in range(4):
        X, y = generate_table(seed, n_nodes=7)
        local_score, names = create_local_bic(X.join(y)), [*X, "v0"]
        best_score = find_optimal_score(local_score, names, is_allowed)
        assert sum_scores(local_score, names, learn_arcs(X, y, **rules)) == pytest.approx(
            best_score, abs=1e-3
        )
        missed += (
            sum_scores(local_score, names, learn_arcs(X, y, search="hill_climb", **rules))
            < best_score - 1
        )
    assert missed


def test_the_order_search_reaches_the_score_of_a_large_true_graph():
    rng, columns, true = np.random.default_rng(0), {}, []
    for child in range(80):
        parents = rng.choice(child, 2, replace=False).tolist() if child >= 20 else []
        # A pedigree: each parent hands on one of its two alleles.
        probabilities = [columns[f"v{parent}"] / 2 for parent in parents] or [0.5, 0.5]
        columns[f"v{child}"] = sum(
            (rng.random(4000) < probability).astype(int) for probability in probabilities
        )
        true += [(f"v{parent}", f"v{child}") for parent in parents]
    X = pd.DataFrame(columns).astype("category")
    y = X.pop("v50")
    assert learn_arcs(X, y) == set(true) != learn_arcs(X, y, search="hill_climb")


@pytest.mark.parametrize("seed", range(2))
def test_hill_climbing_takes_the_best_move_at_each_step(seed):
    X, y = generate_table(seed, n_nodes=6)
    local_score, names = create_local_bic(X.join(y)), [*X, "v0"]
    # Tiers leave no two directions tied, so the path is unique.
    allowed, edges = list(itertools.combinations(names, 2)), set()
    while True:
        step = max(
            (edges ^ {arc} for arc in allowed), key=lambda g: sum_scores(local_score, names, g)
        )
        if sum_scores(local_score, names, step) <= sum_scores(local_score, names, edges):
            break
        edges = step
    assert learn_arcs(X, y, search="hill_climb", tiers=[[name] for name in names]) == edges


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("missing_rate", [0, 0.1])
def test_the_order_of_columns_and_rows_does_not_matter(search, missing_rate):
    X, y = generate_table(1)
    X = mask_values(X, missing_rate)
    X["twin"] = X["v3"]
    expected, rng = learn_arcs(X, y, search=search), np.random.default_rng(0)
    for _ in range(3):
        shuffled = X[rng.permutation(X.columns)].sample(frac=1, random_state=rng)
        assert learn_arcs(shuffled, y[shuffled.index], search=search, n_jobs=1) == expected


@pytest.mark.parametrize("search", SEARCHES)
def test_weights_are_repeated_rows(search):
    X, y = generate_table(2, 1000)
    X, weights = mask_values(X, 0.05), np.random.default_rng(0).integers(0, 4, 1000)
    rows = X.index.repeat(weights)
    assert learn_arcs(X, y, weights, search=search) == learn_arcs(
        X.loc[rows], y[rows], search=search
    )


@pytest.mark.parametrize("search", SEARCHES)
def test_many_steps_share_one_request(search, monkeypatch):
    requests, count = [], RowCounts.count
    monkeypatch.setattr(RowCounts, "count", lambda *given: requests.append(1) or count(*given))
    blocks = [generate_table(seed, 2000)[0].add_prefix(f"b{seed}") for seed in range(12)]
    edges = learn_arcs(pd.concat(blocks, axis=1), np.arange(2000) % 2, search=search)
    assert len(requests) < len(edges) / 2


def test_qnml_is_near_its_exact_value():
    def compute_regret(n, states):
        halves = (math.comb(n, k) * (k / n) ** k * (1 - k / n) ** (n - k) for k in range(n + 1))
        sums = [1.0, sum(halves)]
        for known in range(1, states - 1):
            sums.append(sums[-1] + n / known * sums[-2])
        return math.log(sums[states - 1])

    sizes = np.array([3, 4, 5, 2])
    counts = RowCounts(np.random.default_rng(0).integers(0, sizes[:, None], (4, 300)), sizes)
    families = Families.from_members([[0, 1], [0, 1, 2, 3]], sizes)
    exact = [
        compute_regret(300, 3 * rows) - compute_regret(300, rows) - compute_regret(300, 3)
        for rows in (4, 40)
    ]
    penalties = compute_gains(counts, families) - compute_gains(counts, families, "qnml")
    assert penalties == pytest.approx(exact, abs=0.3)


def generate_grid_table(side=6, n=20_000):
    """Return rows of a network whose tables are small, but whose elimination is not."""
    rng, cells = np.random.default_rng(0), {}
    for row, column in itertools.product(range(side), repeat=2):
        above, left = (
            cells.get(neighbor, 0.5) for neighbor in ((row - 1, column), (row, column - 1))
        )
        cells[row, column] = rng.random(n) < 0.1 + 0.5 * above + 0.3 * left
    X = pd.DataFrame({f"c{row}{column}": values for (row, column), values in cells.items()})
    return X, X.pop("c33")


def test_an_intractable_graph_loses_its_weakest_arcs():
    def has_low_treewidth(graph, sizes):
        moral = nx.moral_graph(nx.DiGraph(graph.T))
        return nx.approximation.treewidth_min_fill_in(moral)[0] <= 4

    X, y = generate_grid_table()
    schema, rows = TrainingDataReader().read(X, y)
    data = TrainingData(schema, RowCounts(rows.codes, schema.sizes), rows)
    score_cache = ScoreCache(
        data.counts, ArcRules([("c00", "c01")]).resolve_constraints(data), "bic"
    )
    graph, names = run_order_search(score_cache), np.array(schema.names)[score_cache.columns]
    unpruned, pruned = (
        {(names[parent], names[child]) for child, parent in np.argwhere(matrix)}
        for matrix in (graph, prune_intractable_arcs(score_cache, graph, has_low_treewidth))
    )
    assert ("c00", "c01") in pruned
    assert 0.75 * len(unpruned) < len(pruned) < len(unpruned)
    assert {arc for arc in unpruned if arc[0][2] == arc[1][2]} <= pruned | {a[::-1] for a in pruned}


def test_a_learnt_network_answers_with_nearly_everything_missing():
    rng, columns = np.random.default_rng(0), []
    for child in range(200):
        parents = rng.choice(child, 3, replace=False) if child >= 70 else []
        probability = (
            0.05 + 0.3 * sum(columns[parent] for parent in parents) if len(parents) else 0.5
        )
        columns.append((rng.random(3000) < probability).astype(int))
    X = pd.DataFrame(dict(enumerate(columns))).add_prefix("v").astype("category")
    y = X.pop("v0")
    model = bn.BeliefNetwork(search="hill_climb").fit(X, y)
    leaves = [name for name in X if not model.dag_.out_degree(name)]
    row = X[:1].mask(np.array([~X.columns.isin(leaves)]))
    assert model.predict_proba(row).sum() == pytest.approx(1)
    assert len(model.dag_.edges()) > 200
