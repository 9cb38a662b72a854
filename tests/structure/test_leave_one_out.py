"""The searches on the leave-one-out loss, against a direct implementation of that loss."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.core.families import Families
from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.reader import TrainingDataReader
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from bnclassify.structure.semi_naive import SemiNaiveSearch
from bnclassify.structure.super_parent_screening import compute_screening_losses
from bnclassify.structure.super_parents import BestSuperParent
from tests.support import draw_rows, get_feature_arcs, make_random_network, mask_values


def generate_table(seed, missing_rate=0.0, n=600, n_nodes=7):
    rows = draw_rows(make_random_network(seed, n_nodes, 0.6), n, seed)
    return mask_values(rows.drop(columns="v0"), missing_rate), rows["v0"]


def build_training_data(X, y, weights=None):
    schema, rows = TrainingDataReader().read(X, y, weights)
    return TrainingData(schema, RowCounts(rows.codes, schema.sizes, rows.weights), rows)


def compute_reference_loss(data, parents):
    """Return the loss of {child: its other parents}, with a pseudo-count of one."""
    codes, sizes, weights = data.rows.codes, data.schema.sizes, data.rows.weights
    weights = np.ones(codes.shape[1]) if weights is None else weights
    one_hot = np.eye(sizes[-1])[codes[-1]]
    odds = weights @ one_hot - one_hot + 1
    for child, group in parents.items():
        is_pending = codes[child] >= 0
        for length in range(len(group), -1, -1):
            members = [*group[:length], child]
            is_observed = (codes[members] >= 0).all(axis=0)
            counts = np.zeros((*sizes[members], sizes[-1]))
            np.add.at(counts, tuple(codes[[*members, -1]][:, is_observed]), weights[is_observed])
            cells = tuple(codes[members][:, is_pending & is_observed])
            totals = (
                counts.sum(axis=-2)[cells[:-1]] - one_hot[is_pending & is_observed] + sizes[child]
            )
            odds[is_pending & is_observed] *= (
                counts[cells] - one_hot[is_pending & is_observed] + 1
            ) / totals
            is_pending &= ~is_observed
    return weights @ ((odds / odds.sum(axis=1, keepdims=True) - one_hot) ** 2).sum(axis=1)


@pytest.mark.parametrize("missing_rate", [0, 0.3])
@pytest.mark.parametrize("batch", [40, 2**18])
@pytest.mark.parametrize("strategy", ["auto", "by_batch", "by_change"])
def test_losses_match_the_reference_or_exceed_the_bound(missing_rate, batch, strategy):
    data = build_training_data(
        *generate_table(0, missing_rate), np.random.default_rng(0).integers(1, 4, 600)
    )
    leave_one_out, sizes, naive = (
        LeaveOneOut(data, 1.0, strategy, batch),
        data.schema.sizes,
        dict.fromkeys(range(6), ()),
    )
    assert leave_one_out.apply_change(StructureChanges.from_naive_bayes(sizes)) == pytest.approx(
        compute_reference_loss(data, naive)
    )
    triples = list(itertools.permutations(range(6), 3))
    terms = [term for f, *group in triples for term in ((f, 6), (f, 6, *group))]
    starts = np.arange(0, len(terms) + 1, 2)
    changes = StructureChanges(
        Families.from_members(terms, sizes), np.tile([-1, 1], len(triples)), starts
    )
    expected = np.array([compute_reference_loss(data, naive | {f: group}) for f, *group in triples])
    assert_allclose(leave_one_out.compute_losses(changes), expected)
    leave_one_out.sort_rows_by_loss()
    bound = expected.mean()
    assert_allclose(
        leave_one_out.compute_losses(changes, bound), np.where(expected > bound, np.inf, expected)
    )


def build_chains(groups):
    return {f: group[:index] for group in groups for index, f in enumerate(group)}


def iter_neighbors(search, parents):
    """Yield every network that is one move away."""
    if search == "arcs":
        graph = nx.DiGraph([(f, f) for f in parents] + [(*g, f) for f, g in parents.items() if g])
        for child, parent in itertools.permutations(parents, 2):
            if not parents[child] and not nx.has_path(graph, child, parent):
                yield parents | {child: [parent]}
        return
    groups = [[*g, f] for f, g in parents.items() if not any(f in o for o in parents.values())]
    assert build_chains(groups) == parents
    for group in [*groups, []]:
        others = [other for other in groups if other != group]
        if search == "forward":
            yield from (build_chains([*others, [*group, f]]) for f in range(6) if f not in parents)
            continue
        yield from (
            build_chains([*others, [f for f in group if f != removed]]) for removed in group
        )
        for other in others:
            if 0 < len(other) < len(group):
                yield build_chains([*(rest for rest in others if rest != other), group + other])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("missing_rate", [0, 0.1])
@pytest.mark.parametrize("search", ["arcs", "forward", "backward"])
def test_each_move_lowers_the_loss_until_a_local_optimum(search, missing_rate, seed, monkeypatch):
    data, reported_losses, apply = (
        build_training_data(*generate_table(seed, missing_rate)),
        [],
        LeaveOneOut.apply_change,
    )
    monkeypatch.setattr(
        LeaveOneOut,
        "apply_change",
        lambda *a: reported_losses.append(apply(*a)) or reported_losses[-1],
    )
    structure = SemiNaiveSearch(search, 1.0, batch_size=7)(data)
    parents = {child: group[1:] for child, group in enumerate(structure) if group}
    assert nx.is_directed_acyclic_graph(nx.DiGraph(parents))
    assert np.diff(reported_losses).max(initial=-1) < -0.25
    assert reported_losses[-1] == pytest.approx(compute_reference_loss(data, parents))
    assert all(
        compute_reference_loss(data, other) > reported_losses[-1] - 0.25
        for other in iter_neighbors(search, parents)
    )


@pytest.mark.parametrize("seed", range(6))
def test_arcs_never_close_a_cycle(seed):
    rng = np.random.default_rng(seed)
    y, X = rng.integers(0, 8, 3000), rng.integers(0, 2, (3000, 3, 2))
    for feature in range(3):  # each shares one bit of the class with the next, round a ring
        X[:, feature, 1] = X[:, feature - 1, 0] ^ (y >> feature & 1)
    model = bn.SemiNaiveBayes().fit(pd.DataFrame(X @ [1, 2]).astype("category"), y)
    assert len(get_feature_arcs(model)) == 2


def test_the_backward_search_can_drop_every_feature():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (4, 1))[:, :1], np.tile([0, 1], 8)
    assert not bn.SemiNaiveBayes(search="backward", parameters="bayes").fit(X, y).markov_blanket_


def generate_xor_table(seed, xor_count, n=500):
    """Return a table where x20 is independent of y, and `xor_count` features are x20 XOR y."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 2, (n, 60)), rng.integers(0, 2, n)
    X[:, 30 : 30 + xor_count] = (X[:, 20] ^ y)[:, None] ^ (rng.random((n, xor_count)) < 0.25)
    X[:, :6] = y[:, None] ^ (rng.random((n, 6)) < 0.42)
    return pd.DataFrame(X).add_prefix("x"), y


@pytest.mark.parametrize(("xor_count", "missing_rate"), [(2, 0), (3, 0.1), (20, 0)])
def test_screening_matches_the_exhaustive_strategy(xor_count, missing_rate):
    X, y = generate_xor_table(0, xor_count)
    X = mask_values(X, missing_rate)
    assert bn.SPODE().fit(X, y).super_parent_ == "x20"
    data = build_training_data(X, y)
    expected = BestSuperParent(None, "exhaustive")(data)
    actual = BestSuperParent(None, "screening", finalist_count=2, child_count=3)(data)
    assert actual.members.tolist() == expected.members.tolist()


@pytest.mark.parametrize("n_children", [2, 32])
@pytest.mark.parametrize("pairs", [1, 20, 2**15])
def test_screening_uses_the_most_dependent_children(n_children, pairs):
    data, features = build_training_data(*generate_table(1)), np.array([4, 0, 5, 2, 1, 3])
    codes, sizes = data.rows.codes, data.schema.sizes

    def compute_entropy(*members):
        counts = np.unique(codes[[*members, -1]], axis=1, return_counts=True)[1]
        return -counts @ np.log(counts)

    def compute_trial_loss(parent):
        def compute_dependence(child):
            gain = (
                compute_entropy(child)
                + compute_entropy(parent)
                - compute_entropy(child, parent)
                - compute_entropy()
            )
            return gain - sizes[-1] * (sizes[child] - 1) * (sizes[parent] - 1)

        children = sorted(set(range(6)) - {parent}, key=compute_dependence)[-n_children:]
        return compute_reference_loss(data, {f: [parent] * (f in children) for f in range(6)})

    trials = compute_screening_losses(LeaveOneOut(data, 1.0), features, n_children, pairs)
    assert_allclose(trials, list(map(compute_trial_loss, features)))


def test_no_super_parent_is_scored_after_one_with_no_loss(monkeypatch):
    y, scored, losses = np.arange(200) % 2, [], LeaveOneOut.compute_losses
    X = y[:, None] ^ (np.random.default_rng(0).random((200, 510)) < 0.05)
    monkeypatch.setattr(LeaveOneOut, "compute_losses", lambda *a: scored.append(1) or losses(*a))
    BestSuperParent(None, batch_size=2000)(build_training_data(X, y))
    assert len(scored) == 1
    assert bn.SPODE().fit(X, y).score(X, y) == 1
