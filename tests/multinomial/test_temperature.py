import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import log_softmax, softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import log_loss

import bnclassify as bn
from bnclassify.multinomial.temperature import score_left_out


def make_documents(row_count=3000, class_count=5, word_count=60, seed=0):
    """Return multinomial counts, their labels and the true posteriors."""
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.full(word_count, 2.0), class_count)
    y = rng.integers(0, class_count, row_count)
    X = rng.multinomial(rng.integers(5, 20, row_count), probabilities[y])
    return X, y, softmax(X @ np.log(probabilities).T, axis=1)


def make_overlapping_documents():
    """Return `make_documents` with each word in four columns, which adds no evidence."""
    X, y, posteriors = make_documents()
    return np.tile(X, 4), y, posteriors


def test_overlapping_terms_get_nearly_the_true_posteriors():
    X, y, posteriors = make_overlapping_documents()
    default, exact = (
        bn.MultinomialBayes(parameters=name).fit(X[:2000], y[:2000]) for name in ("auto", "bayes")
    )
    best = log_loss(y[2000:], posteriors[2000:])
    assert log_loss(y[2000:], default.predict_proba(X[2000:])) < best + 0.05
    assert log_loss(y[2000:], exact.predict_proba(X[2000:])) > best + 0.5
    joint = exact.predict_joint_log_proba(X)
    assert_array_equal(default.predict_joint_log_proba(X), joint)
    assert_allclose(exact.predict_proba(X), softmax(joint, axis=1))


@pytest.mark.parametrize("max_ngram", [2, 3])
@pytest.mark.parametrize("uses_tfidf", [False, True])
def test_ngrams_are_near_the_best_temperature_for_the_test_rows(max_ngram, uses_tfidf):
    rng = np.random.default_rng(0)
    phrases = np.array([" ".join(f"w{n}" for n in row) for row in rng.integers(0, 300, (200, 3))])
    probabilities, y = rng.dirichlet(np.full(200, 0.3), 8), rng.integers(0, 8, 2400)
    texts = [" ".join(rng.choice(phrases, rng.integers(2, 6), p=probabilities[n])) for n in y]
    vectorizer = CountVectorizer(ngram_range=(1, max_ngram)).fit(texts[:1200])
    X = vectorizer.transform(texts)
    X = TfidfTransformer().fit_transform(X) if uses_tfidf else X
    model = bn.MultinomialBayes().fit(X[:1200], y[:1200])
    joint = model.predict_joint_log_proba(X[1200:])
    best = min(log_loss(y[1200:], softmax(joint / t, axis=1)) for t in np.geomspace(0.05, 30, 40))
    assert log_loss(y[1200:], model.predict_proba(X[1200:])) < best + 0.03


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("word_count", [4, 60])  # few words repeat documents by chance
def test_multinomial_data_keeps_the_exact_predictive(seed, word_count):
    X, y, _ = make_documents(word_count=word_count, seed=seed)
    model = bn.MultinomialBayes().fit(X, y)
    assert_allclose(model.predict_proba(X), softmax(model.predict_joint_log_proba(X), axis=1))


def test_left_out_scores_are_those_of_a_fit_without_the_document():
    X, y, _ = make_documents(12, class_count=2)
    weights = 1.0 + np.arange(12) % 2
    model = bn.MultinomialBayes(alpha=0.5).fit(X, y, weights)._model
    scores, lengths = score_left_out(model, sparse.csr_array(X, dtype=float), y, weights)
    for index in range(12):
        others = X * (weights * (np.arange(12) != index))[:, None]
        known = X[index] * others.any(axis=0)
        alphas = [others[y == label].sum(axis=0) + 0.5 for label in range(2)]
        assert lengths[index] == known.sum()
        assert_allclose(
            scores[index], stats.dirichlet_multinomial.logpmf(known, alphas, known.sum())
        )


@pytest.mark.parametrize("class_prior", [None, [0.6, 0.2, 0.1, 0.1, 0.0]])
def test_every_answer_follows_the_calibrated_posterior(class_prior):
    X, y, _ = make_overlapping_documents()
    X = np.column_stack([X, np.zeros(len(X), int)])
    model, rows = bn.MultinomialBayes(class_prior=class_prior).fit(X, y), X[:200].copy()
    prior = np.array(class_prior or (np.bincount(y) + 1) / (len(y) + 5))
    uniform = bn.MultinomialBayes(parameters="bayes", class_prior="uniform").fit(X, y)
    divisors = model.temperature_ * rows.sum(axis=1, keepdims=True) ** model.length_exponent_
    expected = prior * np.exp(log_softmax(uniform.predict_joint_log_proba(rows) / divisors, axis=1))
    expected /= expected.sum(axis=1, keepdims=True)
    rows[::2, -1] = 3  # a word that no class has used
    assert_allclose(model.predict_proba(rows), expected)
    assert_allclose(np.exp(model.predict_log_proba(rows)), expected)
    assert_array_equal(model.predict(rows), expected.argmax(axis=1))
    assert model.score(rows, y[:200]) == np.mean(expected.argmax(axis=1) == y[:200])
    costs = pd.DataFrame(np.random.default_rng(0).random((3, 5)))
    assert_array_equal(model.decide(rows, costs), (expected @ costs.T.to_numpy()).argmin(axis=1))
    for row, posterior in zip(rows[:4], expected, strict=False):
        explanation = model.explain(row)
        assert_allclose(explanation.posterior, posterior)
        assert explanation.prior_log_odds + explanation.contributions.sum() == pytest.approx(
            explanation.posterior_log_odds
        )
        assert explanation.log_evidence == pytest.approx(model.score_samples([row])[0])


def test_weights_equal_repeats_and_copies_do_not_validate_each_other():
    X, y, _ = make_overlapping_documents()
    rng = np.random.default_rng(0)
    weights = rng.integers(10, 30, 300)
    indices = rng.permutation(np.arange(300).repeat(weights))
    actual = bn.MultinomialBayes().fit(X[:300], y[:300], weights).predict_proba(X[300:])
    repeated = bn.MultinomialBayes().fit(X[indices], y[indices])
    assert_allclose(actual, repeated.predict_proba(X[300:]), atol=1e-6)
    unweighted = bn.MultinomialBayes().fit(X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], actual) < log_loss(y[300:], unweighted) + 0.1


def test_batches_are_calibrated_and_save_no_documents(tmp_path):
    (X, y, posteriors), model = make_overlapping_documents(), bn.MultinomialBayes()
    path, sizes = tmp_path / "model.bnc", []
    for indices in np.split(np.arange(2000), [1, 400, 401, 800, 1200, 1600]):
        expected = model.partial_fit(X[indices], y[indices]).predict_proba(X[2000:])
        model.save(path)
        model = bn.load(path)
        sizes.append(path.stat().st_size)
        assert_array_equal(model.predict_proba(X[2000:]), expected)
    assert log_loss(y[2000:], expected) < log_loss(y[2000:], posteriors[2000:]) + 0.05
    assert sizes[-1] < 1.2 * sizes[1]
