import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnclassify as bn

MODELS = [
    bn.MultinomialBayes(),
    bn.MultinomialBayes(alpha=0.5),
    bn.MultinomialBayes(parameters="bayes"),
    bn.MultinomialBayes(parameters="mle"),
]


def make_documents(n=150, n_words=12, n_classes=3, strength=8.0, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.full(n_words, strength / n_words), n_classes)
    y = rng.integers(0, n_classes, n)
    return rng.multinomial(rng.integers(0, 25, n), probabilities[y]), y


@parametrize_with_checks([bn.MultinomialBayes()])
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_mle_is_a_multinomial_with_the_relative_frequencies():
    X, y = make_documents()
    actual = bn.MultinomialBayes(parameters="mle").fit(X, y).predict_joint_log_proba(X)
    for label in range(3):
        probabilities = X[y == label].sum(axis=0) / X[y == label].sum()
        expected = [stats.multinomial.pmf(row, row.sum(), probabilities) for row in X]
        assert_allclose(
            np.exp(actual[:, label]), np.mean(y == label) * np.array(expected), atol=1e-15
        )
    X, y = make_documents(strength=500)
    reference = MultinomialNB(alpha=0).fit(X, y).predict_proba(X)
    assert_allclose(bn.MultinomialBayes(parameters="mle").fit(X, y).predict_proba(X), reference)


@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
def test_the_predictive_is_a_dirichlet_multinomial(model):
    X, y = make_documents()
    model, rows = clone(model).fit(X, y), make_documents(20, seed=1)[0] + np.eye(20, 12, dtype=int)
    rows = rows[rows.any(axis=1)]
    for label, actual in enumerate(model.predict_joint_log_proba(rows).T):
        alpha = X[y == label].sum(axis=0) + model.word_prior_
        expected = stats.dirichlet_multinomial.logpmf(rows, alpha, rows.sum(axis=1))
        assert_allclose(actual, expected + np.log((np.sum(y == label) + 1) / (len(y) + 3)))


def test_the_prior_has_the_greatest_marginal_likelihood():
    X, y = make_documents(n_classes=6)
    model = bn.MultinomialBayes().fit(X, y)
    totals = model.word_counts_.toarray()

    def compute_log_evidence(prior):
        return stats.dirichlet_multinomial.logpmf(totals, prior, totals.sum(axis=1)).sum()

    assert compute_log_evidence(model.word_prior_) > max(
        compute_log_evidence(model.word_prior_ * s) for s in (0.98, 1.02)
    )
    reference = bn.MultinomialBayes(alpha=2).fit(X, y)
    difference = model.log_marginal_likelihood_ - reference.log_marginal_likelihood_
    assert difference == pytest.approx(
        compute_log_evidence(model.word_prior_) - compute_log_evidence(np.full(12, 2))
    )


def test_a_few_short_documents_separate_the_classes():
    X = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 0, 1]])
    assert bn.MultinomialBayes().fit(X, [0, 0, 1, 1]).predict_proba(X[:1])[0, 0] > 0.75


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_batches_weights_containers_and_files_give_one_model(model, tmp_path):
    X, y = make_documents()
    order = np.argsort(-y, kind="stable")  # so that classes first appear late
    X, y, weights = X[order], y[order], np.random.default_rng(0).integers(0, 3, len(y))
    expected = (
        clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X[weights > 0])
    )
    model, table = clone(model), pd.DataFrame(X, columns=list("abcdefghijkl"))
    model.partial_fit(table[:30], y[:30], sample_weight=4 * weights[:30] / 4).save(
        tmp_path / "model"
    )
    model = bn.load(tmp_path / "model").partial_fit(
        sparse.coo_array(X[30:]), y[30:], None, weights[30:]
    )
    tolerance = 0.02 if model.parameters == "auto" else 1e-6  # each batch measures its own copies
    assert_allclose(model.predict_proba(table.iloc[weights > 0, ::-1]), expected, atol=tolerance)


def test_a_sparse_matrix_is_never_made_dense_or_changed():
    rng = np.random.default_rng(0)
    entries = rng.integers(0, 2000, 9000), rng.integers(0, 2**18, 9000)
    X, y = sparse.csr_matrix((np.arange(9000.0) % 3, entries), (2000, 2**18)), np.arange(2000) % 200
    before = X.data.copy()
    tracemalloc.start()
    assert bn.MultinomialBayes().fit(X, y).score(X, y) > 0.9
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    assert_array_equal(X.data, before)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_words_add_up_to_the_change_in_log_odds(model, n_classes):
    X, y = make_documents(n_classes=n_classes)
    model, words = clone(model).fit(X, y), [f"word{n}" for n in range(12)]
    for row in X[:12]:
        explanation = model.explain(sparse.csr_array(row[None]), words=words)
        assert explanation.states.to_dict() == {w: n for w, n in zip(words, row, strict=True) if n}
        assert explanation.prior_log_odds + explanation.contributions.sum() == pytest.approx(
            explanation.posterior_log_odds
        )
        assert_allclose(explanation.posterior, model.predict_proba([row])[0])


def test_with_two_classes_a_word_contributes_its_likelihood_ratio():
    X = pd.DataFrame({"cheap": [9, 1], "meeting": [1, 5], "the": [10, 4]})
    model = bn.MultinomialBayes(parameters="mle").fit(X, ["spam", "work"])
    explanation = model.explain({"cheap": 2, "meeting": 1, "unheard": 4})
    assert explanation.contributions.to_dict() == pytest.approx(
        {"cheap": 2 * np.log(4.5), "meeting": np.log(0.1)}
        if explanation.label == "spam"
        else {"cheap": -2 * np.log(4.5), "meeting": np.log(10)}
    )
    assert "meeting: 1" in explanation.plot().to_svg()
    top_words = [axes.get_yticklabels()[0].get_text() for axes in model.plot().axes]
    assert top_words == ["cheap", "meeting"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, 0], "b": [2, -3]}), "column 'b' has the count -3"),
        ([[1, np.nan], [0, 1]], "column 1 has the count nan"),
        (["a text", "another"], "CountVectorizer"),
        (pd.DataFrame({"text": ["a", "b"]}), "'text' are not counts"),
    ],
)
def test_errors_identify_invalid_counts(X, message):
    with pytest.raises(ValueError, match=message):
        bn.MultinomialBayes().fit(X, [0, 1])


def test_other_classifiers_suggest_multinomial_bayes_for_sparse_input():
    with pytest.raises(TypeError, match="MultinomialBayes"):
        bn.TAN().fit(sparse.eye(3), [0, 1, 1])
