"""The fitted model of MultinomialBayes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln, xlogy

from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.data.frames import Frame
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.inference.joint import JointScorer
from bnclassify.learning.model import PredictiveModel
from bnclassify.learning.table_model import NO_POSTERIOR_REASONS
from bnclassify.multinomial.documents import Documents, Words, attach_labels, read_counts
from bnclassify.multinomial.word_prior import log_rising_factorial
from bnclassify.utils.arrays import Floats, Ints, log, log_sum_exp
from bnclassify.utils.errors import NotDefinedError, require

NO_DRAWS = {"posterior": "MultinomialBayes makes no draws, since each would be a dense table."}

# The axes of `MultinomialModel.losses`.
LENGTH_EXPONENTS = 0.0, 0.5
LOG2_TEMPERATURES = np.arange(-6, 9)


@dataclass(frozen=True, eq=False)
class MultinomialModel(PredictiveModel):
    """The counts of words in each class. Its schema has the class alone.

    Attributes
    ----------
    words : tuple or None
        The names of the columns, if they had any.
    indptr, class_indices, values : ndarray
        The counts in CSR format, with a row for each word and a column for each class.
    document_counts : ndarray of shape (n_classes,)
        The number of documents in each class.
    prior : ndarray of shape (n_words,) or None
        The pseudo-count of each word; None for the MLE.
    class_prior : ndarray or None
        The class probabilities, if they were fixed and not learnt.
    has_fixed_classes : bool
        Whether the classes were fixed by the `classes` argument.
    design_effect : float
        The weight of one effective document, which is the unit of `values` and `document_counts`.
    temperature, length_exponent : float
        Posteriors divide the log-likelihoods by ``temperature * length**length_exponent``.
    losses : ndarray or None
        If those two were fitted, the leave-one-out loss of each candidate over the batches so far.
    """

    schema: Schema
    words: tuple[Any, ...] | None
    indptr: Ints
    class_indices: Ints
    values: Floats
    document_counts: Floats
    weight_totals: SampleWeightTotals
    prior: Floats | None
    class_prior: Floats | None
    has_fixed_classes: bool
    design_effect: float = 1.0
    temperature: float = 1.0
    length_exponent: float = 0.0
    losses: Floats | None = None

    def __post_init__(self) -> None:
        self.counts.check_format()
        sizes_match = [
            len(part) == self.n_features for part in (self.words, self.prior) if part is not None
        ]
        require(
            all(sizes_match),
            f"words and prior must have {self.n_features} entries, one for each word.",
        )
        require(
            self.document_counts.shape == self.counts.shape[1:],
            f"documents must have shape {self.counts.shape[1:]}; got {self.document_counts.shape}.",
        )
        shape = len(LENGTH_EXPONENTS), len(LOG2_TEMPERATURES)
        require(
            self.losses is None or self.losses.shape == shape,
            f"losses must have shape {shape}; got {getattr(self.losses, 'shape', None)}.",
        )
        require(
            self.design_effect > 0, f"design_effect must be positive; got {self.design_effect}."
        )
        require(
            0 < self.temperature < np.inf and 0 <= self.length_exponent <= 1,
            "temperature must be positive and length_exponent in [0, 1]; got "
            f"{self.temperature} and {self.length_exponent}.",
        )

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The count of each word (rows) in each class (columns)."""
        shape = len(self.indptr) - 1, len(self.schema.target.states)
        return sparse.csr_array((self.values, self.class_indices, self.indptr), shape)

    @cached_property
    def totals(self) -> Floats:
        """The total word count of each class, including the pseudo-counts."""
        return np.asarray(self.counts.sum(axis=0) + (0 if self.prior is None else self.prior.sum()))

    @cached_property
    def log_class_prior(self) -> Floats:
        """The log probability of each class."""
        documents = self.document_counts + (self.prior is not None)
        return log(documents / documents.sum() if self.class_prior is None else self.class_prior)

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The unsupported capabilities, each with its error message."""
        return NO_DRAWS

    @property
    def n_features(self) -> int:
        """The number of words."""
        return len(self.indptr) - 1

    @property
    def feature_names(self) -> Words | None:
        """The words, if the columns had names."""
        return self.words

    def encode(self, X: Any, handle_unknown: str, owner: str) -> Documents:
        """Return the count matrix `X` as unlabelled documents."""
        counts, _ = read_counts(X, self.words)
        require(
            counts.shape[1] == self.n_features,
            f"X has {counts.shape[1]} features, but {owner} is expecting {self.n_features} "
            "features as input. Use the vectorizer that made the training counts.",
        )
        return Documents.from_counts(counts)

    def encode_labelled(
        self, X: Any, y: Any, sample_weight: Any, handle_unknown: str, owner: str
    ) -> Documents:
        """Return the count matrix `X` as documents with labels `y` and `sample_weight`."""
        counts, sample = attach_labels(
            self.encode(X, handle_unknown, owner).counts, y, sample_weight
        )
        rows = self.schema.encode_labelled(
            replace(sample, frame=Frame([], [], counts.shape[0], False)), handle_unknown, owner
        )
        return Documents(rows.codes, rows.numbers, rows.weights, counts=counts)

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated nanoseconds to score one of `rows`."""
        mean_word_count = rows.counts.nnz / max(1, len(rows)) if isinstance(rows, Documents) else 0
        return (40 + 3 * mean_word_count) * len(self.document_counts)

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, counts | length), of shape (n_classes, n_rows)."""
        if not isinstance(rows, Documents):
            return self.log_class_prior[:, None].repeat(len(rows), axis=1)
        counts = self.drop_unused_words(rows.counts) if self.prior is None else rows.counts
        return np.ascontiguousarray((self.compute_log_likelihoods(counts) + self.log_class_prior).T)

    def compute_log_likelihoods(self, counts: sparse.csr_array) -> Floats:
        """Return log P(counts | class, length), of shape (n_rows, n_classes)."""
        shared_terms, terms, pair_indices = self._compute_pair_terms(counts)
        lengths = counts.sum(axis=1)
        pair_indicators = sparse.csr_array(
            (np.ones(counts.nnz), pair_indices, counts.indptr), (len(lengths), len(shared_terms))
        )
        scores = (
            pair_indicators @ terms
            + (pair_indicators @ shared_terms + gammaln(lengths + 1))[:, None]
        )
        return np.asarray(scores + self._compute_length_terms(lengths))

    @property
    def is_tempered(self) -> bool:
        """Whether its posteriors differ from those of `compute_log_joint`."""
        return (self.temperature, self.length_exponent) != (1, 0)

    @property
    def class_scorer(self) -> JointScorer:
        """The object whose `compute_log_joint` gives the class scores for posteriors."""
        return _TemperedScorer(self) if self.is_tempered else self

    def compute_divisors(self, lengths: Floats) -> Floats:
        """Return the divisor of the log-likelihoods for each document length in `lengths`."""
        return np.asarray(self.temperature * lengths.clip(1) ** self.length_exponent)

    def compute_calibrated_joint(self, rows: Documents) -> Floats:
        """Return the exact log P(counts | length) plus the calibrated log P(class | counts)."""
        exact = self.compute_log_joint(rows)
        if not self.is_tempered:
            return exact
        scores = self.class_scorer.compute_log_joint(rows)
        return scores - log_sum_exp(scores, axis=0) + log_sum_exp(exact, axis=0)

    def compute_word_scores(self, document: Documents) -> tuple[Ints, Floats, Floats]:
        """Return the word indices of `document`, their counts, and their log scores by class.

        The scores omit the terms common to all classes, and split the length term in proportion to
        the counts. They are tempered as the posterior is.
        """
        counts = document.counts
        if self.prior is None or self.is_tempered:
            counts = self.drop_unused_words(counts)
        _, terms, pair_indices = self._compute_pair_terms(counts)
        scores = terms[pair_indices]
        scores += (
            counts.data[:, None]
            / (counts.sum() or 1)
            * self._compute_length_terms(counts.sum(axis=1))
        )
        return counts.indices, counts.data, scores / self.compute_divisors(counts.sum(axis=1))

    def drop_unused_words(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return `counts` without the words that never occurred in training."""
        filtered = counts.copy()
        filtered.data *= self.indptr[counts.indices + 1] > self.indptr[counts.indices]
        filtered.eliminate_zeros()
        return filtered

    def _compute_pair_terms(self, counts: sparse.csr_array) -> tuple[Floats, Floats, Ints]:
        """Return the log-likelihood terms of each distinct (word, count) pair in `counts`.

        The results are the term common to all classes, the term of each class, and the pair index
        of each stored entry. Callers pass chunks of rows, which bounds the number of pairs.
        """
        count_codes, distinct_counts = pd.factorize(counts.data)
        pair_indices, pairs = pd.factorize(count_codes * self.n_features + counts.indices)
        words, pair_counts = pairs % self.n_features, distinct_counts[pairs // self.n_features]
        terms, shared_terms = self.counts[words], -gammaln(pair_counts + 1)
        entry_pairs = np.arange(len(pairs)).repeat(np.diff(terms.indptr))
        if self.prior is None:
            return shared_terms, pair_counts[:, None] * log(terms.toarray()), pair_indices
        prior_terms = log_rising_factorial(self.prior[words], pair_counts)
        terms.data = (
            log_rising_factorial(
                terms.data + self.prior[words][entry_pairs], pair_counts[entry_pairs]
            )
            - prior_terms[entry_pairs]
        )
        return shared_terms + prior_terms, terms.toarray(), pair_indices

    def _compute_length_terms(self, lengths: Floats) -> Floats:
        if self.prior is None:
            return np.asarray(-lengths[:, None] * np.log(np.where(self.totals, self.totals, 1)))
        distinct, length_indices = np.unique(lengths, return_inverse=True)
        return np.asarray(-log_rising_factorial(self.totals, distinct[:, None])[length_indices])

    def count_parameters(self) -> int:
        """Return the number of free parameters."""
        n_classes = len(self.document_counts)
        return n_classes * (self.n_features - 1) + (n_classes - 1) * (self.class_prior is None)

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood of the labels and of the words in their order."""
        if self.prior is None:
            raise NotDefinedError(
                f"The marginal likelihood is not defined: {NO_POSTERIOR_REASONS['mle']}"
            )
        word_term = log_rising_factorial(self.prior.repeat(np.diff(self.indptr)), self.values).sum()
        word_term -= log_rising_factorial(self.prior.sum(), self.totals - self.prior.sum()).sum()
        if self.class_prior is not None:
            return float(word_term + xlogy(self.document_counts, self.class_prior).sum())
        label_term = (
            gammaln(self.document_counts + 1).sum()
            - log_rising_factorial(
                len(self.document_counts), self.document_counts.sum(keepdims=True)
            )[0]
        )
        return float(word_term + label_term)


@dataclass(frozen=True)
class _TemperedScorer:
    """The class prior times a model's tempered likelihood. It is not a joint distribution."""

    model: MultinomialModel

    def estimate_cost(self, rows: EncodedRows) -> float:
        return self.model.estimate_cost(rows)

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        if not isinstance(rows, Documents):
            return self.model.compute_log_joint(rows)
        counts = self.model.drop_unused_words(rows.counts)
        scores = self.model.compute_log_likelihoods(counts)
        scores /= self.model.compute_divisors(counts.sum(axis=1))[:, None]
        return np.ascontiguousarray((scores + self.model.log_class_prior).T)
