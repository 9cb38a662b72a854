"""Each step of a conditional fit, against a naive reference implementation."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from bnclassify.counts.sources import RowCounts
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.binning.cuts import SortedColumn
from bnclassify.data.binning.fine_cuts import find_fine_cuts
from bnclassify.data.reader import TrainingDataReader
from bnclassify.discriminative.basis_functions import FeatureBases
from bnclassify.discriminative.deduplicated_rows import DeduplicatedRows
from bnclassify.discriminative.design_matrix import Term
from bnclassify.discriminative.joint_distribution import build_network
from bnclassify.discriminative.monotone import StateOrder, fit_monotone_tables
from bnclassify.discriminative.solver import LogisticModelState
from tests.support import make_mixed_table


def fit_terms(class_count, feature_sets):
    """Return the distinct rows, the model of `feature_sets`, and its dense design matrix."""
    X, y = make_mixed_table(gaps=0)
    schema, rows = TrainingDataReader(bins=6).read(X, y if class_count == 3 else y == "ant")
    distinct_rows = DeduplicatedRows.from_rows(rows, schema.sizes)
    bases = [
        FeatureBases.from_codes(v, distinct_rows.codes[f], distinct_rows.totals)
        for f, v in enumerate(schema.features)
    ]
    state = (
        LogisticModelState.fit_intercept(distinct_rows)
        .add_terms([Term.from_features(features, bases) for features in feature_sets])
        .finalize_coefficients()
    )
    blocks = []
    for term in state.design.terms:
        block = np.ones((len(distinct_rows.totals), 1))
        for feature, basis in zip(term.features, term.bases, strict=True):
            values = basis.functions[distinct_rows.codes[feature]]
            block = (block[:, :, None] * values[:, None]).reshape(len(block), -1)
        blocks.append(block)
    return distinct_rows, state, np.hstack(blocks)


def compute_penalized_loss(flat, distinct_rows, state, matrix):
    coefficients = flat.reshape(state.coefficients.shape)
    scores = coefficients @ matrix.T
    scores = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    return (coefficients**2 / state.prior.variances).sum() / 2 - np.vdot(
        distinct_rows.counts, log_softmax(scores, 0)
    )


def test_design_matrix_products_match_the_dense_matrix():
    distinct_rows, state, matrix = fit_terms(3, [(0,), (2,), (1, 2), (0, 3, 4)])
    design, values = state.design, distinct_rows.counts
    assert_allclose(
        design.compute_scores(state.coefficients), state.coefficients @ matrix.T, atol=1e-10
    )
    assert_allclose(design.project_rows(values), values @ matrix, atol=1e-10)
    assert_allclose(design.project_rows(values, squared=True), values @ matrix**2)


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_solver_finds_the_optimum(class_count):
    problem = _, state, _ = fit_terms(class_count, [(0,), (1,), (2,), (3,), (0, 1)])
    optimum = minimize(compute_penalized_loss, np.zeros(state.coefficients.size), problem)
    assert compute_penalized_loss(state.coefficients, *problem) == pytest.approx(
        optimum.fun, abs=0.01
    )


def test_a_monotone_fit_is_the_constrained_optimum():
    problem = _, state, matrix = fit_terms(2, [(2,), (3,), (2, 3)])
    shapes = [(1, 1), (6, 1), (1, 6), (6, 6)]

    def sum_log_odds(tables):
        parts = zip(state.design.terms, state.design.split_tables(tables), shapes, strict=True)
        return sum(term.index_by_state(table).reshape(shape) for term, table, shape in parts)

    def compute_log_odds(flat):
        return sum_log_odds(state.design.compute_tables(flat[None]))

    # The data have the opposite order in the first feature.
    order = {"type": "ineq", "fun": lambda flat: np.diff(compute_log_odds(flat), axis=0).ravel()}
    optimum = minimize(
        compute_penalized_loss, np.zeros(matrix.shape[1]), problem, constraints=order
    )
    actual = sum_log_odds(fit_monotone_tables(state, {2: StateOrder(list(range(6)), 1)}))
    assert (
        np.diff(actual, axis=0).min()
        >= 0
        > np.diff(compute_log_odds(state.coefficients[0]), axis=0).min()
    )
    assert_allclose(actual, compute_log_odds(optimum.x), atol=0.05)


@pytest.mark.parametrize(
    "parents",
    [
        [[5], [5], [5], [5], [5], []],
        [[5, 1], [5], [5, 0, 1], [5, 2], [1, 3], []],
        [[], [], [5, 0], [0, 5, 2], [2], [0, 1]],
    ],
    ids=["naive", "two parents", "the class has parents"],
)
def test_the_network_has_the_posteriors_of_any_scores(parents):
    X, y = make_mixed_table(gaps=0)
    schema, rows = TrainingDataReader(bins=3).read(X, y)
    sizes, rng = schema.sizes, np.random.default_rng(0)
    clique_features = [
        [v for v in (child, *group) if v != 5]
        for child, group in enumerate(parents)
        if 5 in (child, *group)
    ]
    scores = [
        (features, 0.3 * rng.normal(size=sizes[[5, *features]])) for features in clique_features
    ]
    states = np.array(list(itertools.product(*map(range, sizes[:-1])))).T
    expected = softmax(
        sum(table[:, *states[features]].reshape(3, -1) for features, table in scores), 0
    )
    class_probabilities = expected[:, np.ravel_multi_index(rows.codes[:-1], sizes[:-1])].mean(
        axis=1
    )
    data = TrainingData(schema, RowCounts(rows.codes, sizes))
    networks = build_network(scores, parents, class_probabilities, data)
    joint = np.zeros(expected.shape)
    for label, variable in itertools.product(range(3), range(6)):
        codes = np.vstack([states, np.full(states.shape[1], label)])
        table = networks.families.get_table(networks.log_tables, variable)
        assert_allclose(np.exp(table).sum(axis=-1), 1)
        joint[label] += table[tuple(codes[[*parents[variable], variable]])]
    assert_allclose(softmax(joint, 0), expected, atol=1e-9)


def test_fine_cuts_find_a_narrow_step_and_ignore_a_common_value():
    values = np.append(np.zeros(9000), np.arange(1.0, 1001))
    labels = ((values > 500) & (values <= 520)).astype(int)
    column = SortedColumn.from_values(values, labels, None, 2)
    edges = column.compute_edges(find_fine_cuts(column))
    assert {500.5, 520.5} <= set(edges)
    assert len(edges) > 12
