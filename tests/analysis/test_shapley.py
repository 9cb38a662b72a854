from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb, logit
from sklearn.base import clone

import bnclassify as bn
from bnclassify.analysis.coalition_sampling import CoalitionDesign
from bnclassify.analysis.shapley import compute_shapley_values
from bnclassify.inference import coalitions
from tests.support import DEFAULTS, make_mixed_table


def compute_first_class_values(model, X, *options):
    return compute_shapley_values(
        model._model, model._encode(X), np.zeros(len(X), np.int64), *options
    )


def average_over_permutations(model, row, label):
    """Return Shapley values from their definition, by way of predict_proba."""
    n = row.shape[1]
    subsets = np.arange(2**n)[:, None] >> np.arange(n) & 1 > 0
    probabilities = model.predict_proba(row.iloc[[0] * 2**n].where(subsets))
    odds, values = logit(probabilities[:, list(model.classes_).index(label)]), np.zeros(n)
    orders = list(permutations(range(n)))
    for order in orders:
        subset_masks = np.cumsum([0, *(2**feature for feature in order)])
        values[list(order)] += np.diff(odds[subset_masks]) / len(orders)
    return values


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_are_the_mean_over_every_order(model, n_classes):
    X, y = make_mixed_table(gaps=0)
    y = y.replace({"cow": "bee"} if n_classes == 2 else {})
    model, rows = clone(model).fit(X, y), make_mixed_table(1, gaps=0.2)[0][5:9]
    actual = model.contributions(rows)
    assert actual.index.equals(rows.index)
    for number, label in enumerate(model.predict(rows)):
        row = rows[number : number + 1]
        assert_allclose(
            actual.iloc[number], average_over_permutations(model, row, label), atol=1e-5
        )
        explained = model.explain(row).contributions
        assert_allclose(explained, actual.iloc[number][explained.index], atol=1e-5)


@pytest.fixture(scope="module")
def credit():
    X, y = bn.datasets.load_credit()
    return X.iloc[:, :15], y


@pytest.mark.parametrize("model", [bn.TAN(), bn.NaiveBayes(), bn.KDB(parameters="bayes")], ids=repr)
def test_estimates_are_near_the_exact_values_and_add_up(model, credit):
    X, y = credit
    model = clone(model).fit(X, y)
    actual = model.contributions(X[:6], "bad")
    change = logit(model.predict_proba(X[:6])[:, 0]) - logit(model.query("class")["bad"])
    assert_allclose(actual.sum(axis=1), change)
    assert_allclose(actual, compute_first_class_values(model, X[:6], "exact"), atol=0.02, rtol=0)


def test_neither_the_order_of_columns_nor_the_other_rows_matter(credit):
    X, y = credit
    rows = X[:12].mask(np.random.default_rng(0).random((12, 15)) < 0.1)
    actual = bn.TAN().fit(X, y).contributions(rows)
    backwards = bn.TAN().fit(X.iloc[:, ::-1], y)
    assert_allclose(backwards.contributions(rows[::-2])[list(X)], actual[::-2], atol=1e-9)


def test_an_unconverged_row_gives_a_warning(credit):
    model = bn.KDB(parameters="bayes").fit(*credit)
    with pytest.warns(bn.BNClassifyWarning, match="known only to within"):
        compute_first_class_values(model, credit[0][:5], "auto", 100)


def test_no_rows_empty_rows_and_impossible_rows():
    model = bn.NaiveBayes(parameters="mle").fit([["u", "p"], ["v", "q"]], ["a", "b"])
    assert model.contributions(pd.DataFrame(columns=["x0", "x1"])).shape == (0, 2)
    with pytest.warns(bn.ImpossibleRowWarning):
        actual = model.contributions([["u", "q"], [None, None], ["u", None]])
    assert actual.to_numpy().tolist() == [[0, 0], [0, 0], [np.inf, 0]]
    with pytest.raises(ValueError, match="Unknown label 'c'"):
        model.contributions([["u", "p"]], "c")


@pytest.mark.parametrize("model", [bn.TAN(missing="state"), bn.GaussianBayes()], ids=repr)
def test_the_summary_chart_puts_the_largest_first(model):
    X, y = make_mixed_table()
    model = clone(model).fit(X, y)
    sizes = model.contributions(X[:50], "ant").abs().mean().nlargest(3)
    axes = model.plot_contributions(X[:50], "ant", max_features=3).axes[0]
    assert [t.get_text() for t in axes.get_yticklabels()] == [
        f"{n}  {v:.2f}" for n, v in sizes.items()
    ]
    assert "2 smaller features" in axes.get_xlabel()


def enumerate_shapley_values(coalition_values, n):
    """Return the Shapley values of `n` players from `coalition_values`, indexed by bitmask."""
    bitmasks, values = np.arange(2**n), []
    for player in range(n):
        rest = bitmasks[bitmasks >> player & 1 == 0]
        weights = 1 / (n * comb(n - 1, np.bitwise_count(rest)))
        values.append((coalition_values[rest + 2**player] - coalition_values[rest]) @ weights)
    return np.array(values)


@pytest.mark.parametrize("n", [11, 12])
@pytest.mark.parametrize(("is_rotated", "order"), [(False, 2), (True, 3)])
def test_a_design_is_exact_for_interactions_of_a_few_players(n, is_rotated, order):
    rng, design = np.random.default_rng(0), CoalitionDesign(n, is_rotated)
    interactions = np.array([rng.permutation(n) < size for size in [1, 2, order] * 10])
    coefficients, coalitions = (
        rng.normal(size=len(interactions)),
        design.generate_coalitions(slice(0, design.min_draws)),
    )

    def evaluate_coalitions(flags):
        return coefficients @ (
            interactions.astype(int) @ flags == interactions.sum(axis=1)[:, None]
        )

    gains = np.array(
        [
            evaluate_coalitions(coalitions | one) - evaluate_coalitions(coalitions & ~one)
            for one in np.eye(n, dtype=bool)[..., None]
        ]
    )
    values, errors = design.estimate_values(gains.reshape(n, design.min_draws, -1).mean(axis=2))
    assert_allclose(values, coefficients / interactions.sum(axis=1) @ interactions, atol=1e-9)
    assert errors.max() < 1e-9


@pytest.mark.parametrize("model", [bn.TAN(), bn.KDB(parameters="bayes")], ids=repr)
def test_strong_interactions_with_missing_values_are_within_the_tolerance(model):
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 3, 2000), np.zeros((2000, 17), int)
    for column in range(17):
        copied = (X[:, column // 2] + y * (column % 3)) % 3
        X[:, column] = np.where(rng.random(2000) < 0.4, copied, rng.integers(0, 3, 2000))
    X = pd.DataFrame(X).astype("category").add_prefix("x")
    model, row = clone(model).fit(X, y), X[:1].copy()
    row.iloc[0, 3] = np.nan
    subset_masks = np.insert(np.arange(2**16)[:, None] >> np.arange(16) & 1 > 0, 3, False, axis=1)
    odds = logit(model.predict_proba(row.iloc[[0] * 2**16].where(subset_masks))[:, 0])
    actual = pd.Series(compute_first_class_values(model, row, "sampled")[0], X.columns)
    assert actual.pop("x3") == 0
    assert_allclose(actual, enumerate_shapley_values(odds, 16), atol=0.02, rtol=0)
    assert_allclose(actual.sum(), odds[-1] - odds[0])


def test_a_row_that_underflows_in_a_forest_is_solved_without_it(credit, monkeypatch):
    X, y = credit
    model = bn.TAN().fit(X, y)
    expected = model.contributions(X[:4])
    monkeypatch.setattr(coalitions, "_score_subsets", lambda *arguments: False)
    assert_allclose(model.contributions(X[:4]), expected, atol=0.02, rtol=0)


@pytest.mark.parametrize("kind", [bn.NaiveBayes, bn.TAN])
def test_each_of_many_certain_values_is_infinite(kind):
    y = np.arange(200) % 2
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 24))).add_prefix("x")
    X["x0"] = X["x7"] = y + 2 * X["x1"]
    actual = kind(parameters="mle").fit(X, y).contributions(X[:3])
    assert np.isposinf(actual[["x0", "x7"]]).all(axis=None)
    assert np.isfinite(actual.drop(columns=["x0", "x7"])).all(axis=None)


def test_with_one_class_nothing_contributes(credit):
    model = bn.TAN().fit(credit[0], ["only"] * 1000)
    assert not model.contributions(credit[0][:2]).to_numpy().any()
