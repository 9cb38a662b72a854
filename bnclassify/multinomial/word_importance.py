"""The contributions of words to a prediction, and the most important words of each class."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bnclassify.data.indexes import build_flat_index
from bnclassify.inference.joint import scores_to_log_odds
from bnclassify.multinomial.model import MultinomialModel
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import require

_INTEGRATION_STEPS = 512


def get_word_names(model: MultinomialModel, words: Any) -> Sequence[Hashable]:
    """Return the name of each column: from `words`, from training, or else its index."""
    names = (model.words or range(model.n_features)) if words is None else list(words)
    require(
        len(names) == model.n_features,
        f"words has {len(names):,} names, but the model has {model.n_features:,} columns. Pass "
        "the vectorizer's get_feature_names_out().",
    )
    return names


def compute_word_contributions(log_prior: Floats, terms: Floats, label: int) -> Floats:
    """Split the change in the log odds of `label` among words, given their `terms` by class.

    Each word gets its Aumann-Shapley value: the integral of its partial derivative as all terms
    scale from 0 to 1. With two classes, that is its log-likelihood ratio.
    """
    is_impossible, values = np.isneginf(terms), np.zeros(len(terms))
    is_competitor = np.isfinite(log_prior + terms.sum(axis=0)) & (
        np.arange(len(log_prior)) != label
    )
    if is_impossible[:, label].any():
        return np.where(is_impossible[:, label], -np.inf, 0.0)
    if not is_competitor.any():
        return np.where(is_impossible.any(axis=1), np.inf, 0.0)
    if not len(terms) or np.isneginf(log_prior[label]):
        return values
    # Impossible classes are removed first, and the words that exclude them get that gain.
    start = np.where(is_competitor | (np.arange(len(is_competitor)) == label), log_prior, -np.inf)
    if is_impossible.any():
        credit = (is_impossible / is_impossible.sum(axis=0).clip(1)) @ np.exp(log_prior)
        gain = np.diff(scores_to_log_odds(np.column_stack((log_prior, start)), np.array(label)))
        values += gain * credit / (credit.sum() or 1)
    margins = terms[:, [label]] - terms[:, is_competitor]
    # The ranking of the other classes changes fastest near 0, so the grid is densest there.
    grid = np.linspace(0, 1, _INTEGRATION_STEPS + 1)[:, None] ** 3
    path = log_prior[is_competitor] - grid * margins.sum(axis=0)
    probabilities = softmax((path[1:] + path[:-1]) / 2, axis=1)
    integrals = margins @ (np.diff(grid, axis=0) * probabilities).sum(axis=0)
    residual = np.subtract(*np.logaddexp.reduce(path[[0, -1]], axis=1)) - integrals.sum()
    return np.asarray(values + integrals + residual / len(integrals))


def rank_important_words(
    model: MultinomialModel, label: int, names: Sequence[Hashable], count: int
) -> pd.Series:
    """Return the log probability ratios, class `label` to the rest, of up to `count` words.

    They are the words that add most to the KL divergence of the class from the rest.
    """
    class_counts = model.counts[:, [label]].toarray()[:, 0]
    # Without smoothing, a word absent from the other classes would have an infinite ratio.
    prior = np.full(len(class_counts), 0.5) if model.prior is None else model.prior
    class_probabilities, other_probabilities = (
        (counts + prior) / (counts + prior).sum()
        for counts in (class_counts, model.counts.sum(axis=1) - class_counts)
    )
    ratios = np.log(class_probabilities / other_probabilities)
    top = np.argsort(-class_probabilities * ratios * (class_counts > 0), kind="stable")[:count]
    top = top[(ratios[top] > 0) & (class_counts[top] > 0)]
    top = top[np.argsort(-ratios[top], kind="stable")]
    return pd.Series(ratios[top], build_flat_index(names[word] for word in top))
