"""The temperature that calibrates `MultinomialBayes`, by leave-one-out log loss.

Terms that overlap, such as a bigram and its words, count the same evidence several times. Dividing
a document's log-likelihoods by ``temperature * length**length_exponent`` corrects that.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline

from bnclassify.inference.joint import predict_log_joint
from bnclassify.learning.validation_folds import count_copies, select_copies
from bnclassify.multinomial.documents import Documents
from bnclassify.multinomial.model import LENGTH_EXPONENTS, LOG2_TEMPERATURES, MultinomialModel
from bnclassify.multinomial.word_prior import log_rising_factorial
from bnclassify.utils.arrays import Floats, Ints

_MAX_SCORES, _VALIDATION_ROWS = 2**16, (500, 4000)  # documents times classes; the range of rows
_MIN_GAIN = 5.0  # nats over the exact predictive; chance rarely gives as much
_LOSS_TOLERANCE = 0.5  # nats, or one standard error; it bounds the sharpening of separable data


def calibrate_temperature(
    model: MultinomialModel,
    previous: MultinomialModel | None,
    counts: sparse.csr_array,
    labels: Ints,
    weights: Floats,
) -> MultinomialModel:
    """Return `model` with the temperature of minimum loss, given its latest batch `counts`."""
    losses = _compute_losses(replace(model, class_prior=None), counts, labels, weights)
    if previous is not None and previous.losses is not None:
        # Earlier batches were scored by a model of fewer documents, so their losses decay.
        losses += previous.losses * (1 - weights.sum() / model.document_counts.sum())
    grid = np.arange(LOG2_TEMPERATURES[0], LOG2_TEMPERATURES[-1], 1 / 32)
    curves = np.expm1(CubicSpline(LOG2_TEMPERATURES, np.log1p(losses), axis=1)(grid))
    if curves[0, grid == 0] - curves.min() < _MIN_GAIN:
        return replace(model, losses=losses)
    index = curves.min(axis=1).argmin()
    temperature = float(2 ** grid[curves[index] <= curves.min() + _LOSS_TOLERANCE][-1])
    exponent = LENGTH_EXPONENTS[index]
    return replace(model, temperature=temperature, length_exponent=exponent, losses=losses)


def _compute_losses(
    model: MultinomialModel, counts: sparse.csr_array, labels: Ints, weights: Floats
) -> Floats:
    """Return the summed loss of a sample of documents, for each exponent and temperature."""
    indices, totals, fractions = _sample_documents(
        counts, labels, weights, len(model.document_counts)
    )
    counts, labels = counts[indices], labels[indices]
    removed = _count_removed_copies(model, counts, labels, totals)
    scores, lengths = score_left_out(model, counts, labels, removed)
    rows = np.arange(len(labels))
    priors = np.tile(model.document_counts + 1, (len(labels), 1))
    priors[rows, labels] -= removed
    # The only document of a class cannot be predicted at any temperature.
    weights = totals * fractions * (priors[rows, labels] > 1 + 1e-6)
    weights *= (weights / removed.clip(1)).sum() / (weights.sum() or 1)  # copies are no evidence
    # Relative to the true class, and with the classes first, which reduces faster.
    margins, log_priors = (
        np.ascontiguousarray(array.T - array[rows, labels], np.float32)
        for array in (scores, np.log(priors))
    )
    losses = np.empty((len(LENGTH_EXPONENTS), len(LOG2_TEMPERATURES)))
    for row, column in np.ndindex(losses.shape):
        divisors = 2.0 ** LOG2_TEMPERATURES[column] * lengths.clip(1) ** LENGTH_EXPONENTS[row]
        logits = margins / divisors.astype(np.float32) + log_priors
        maxima = logits.max(axis=0)
        shifted = np.maximum(logits - maxima, -80)  # subnormal results are slow
        losses[row, column] = weights @ (maxima + np.log(np.exp(shifted).sum(axis=0)))
    return losses


def _sample_documents(
    counts: sparse.csr_array, labels: Ints, weights: Floats, class_count: int
) -> tuple[Ints, Floats, Floats]:
    """Return the indices of sampled distinct documents, their weights and sampled fractions."""
    keys = labels + 1 / (2 + counts @ np.random.default_rng(0).random(counts.shape[1]))
    _, indices, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights)
    copies = count_copies(totals)
    period = np.ceil(copies.sum() / np.clip(_MAX_SCORES // class_count, *_VALIDATION_ROWS))
    fractions = select_copies(copies, period, 0)
    return indices[fractions > 0], totals[fractions > 0], fractions[fractions > 0]


def _count_removed_copies(
    model: MultinomialModel, counts: sparse.csr_array, labels: Ints, totals: Floats
) -> Floats:
    """Return the weight to leave out: every copy of a document, but for those due to chance."""
    removed, repeated = totals.copy(), np.flatnonzero(totals > 1)
    if len(repeated):
        joint = predict_log_joint(model, Documents.from_counts(counts[repeated]))
        label_log_joint = joint[np.arange(len(repeated)), labels[repeated]]
        removed[repeated] = (
            totals[repeated] - model.document_counts.sum() * np.exp(label_log_joint)
        ).clip(1)
    return removed


def score_left_out(
    model: MultinomialModel, counts: sparse.csr_array, labels: Ints, removed: Floats
) -> tuple[Floats, Floats]:
    """Return log-likelihoods and lengths, without `removed` copies of each training document.

    The word prior stays fixed. Words that no other document has are dropped, as in prediction.
    """
    assert model.prior is not None
    row_count = len(labels)
    rows, words = np.arange(row_count).repeat(np.diff(counts.indptr)), counts.indices
    if not len(words):
        return np.zeros((row_count, len(model.document_counts))), np.zeros(row_count)
    removed_counts = removed[rows] * counts.data
    values = counts.data * (model.counts.sum(axis=1)[words] > removed_counts * (1 + 1e-9))
    filtered = sparse.csr_array((values, words, counts.indptr), counts.shape, copy=True)
    filtered.eliminate_zeros()
    scores, lengths = (
        predict_log_joint(model, Documents.from_counts(filtered)),
        filtered.sum(axis=1),
    )
    scores -= model.log_class_prior
    prior, class_counts = model.prior[words], model.counts[words, labels[rows]]
    change = log_rising_factorial(
        (class_counts - removed_counts).clip(0) + prior, values
    ) - log_rising_factorial(class_counts + prior, values)
    totals = model.totals[labels]
    remaining = np.maximum(totals - removed * counts.sum(axis=1), model.prior.sum())
    scores[np.arange(row_count), labels] += (
        np.bincount(rows, change, row_count)
        + log_rising_factorial(totals, lengths)
        - log_rising_factorial(remaining, lengths)
    )
    return scores, lengths
