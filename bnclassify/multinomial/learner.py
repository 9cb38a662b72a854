"""Fit a multinomial model to word counts, at once or in batches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from scipy import sparse

from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.data.categories import merge_variables
from bnclassify.data.frames import Frame
from bnclassify.data.schema import Schema
from bnclassify.data.targets import choose_label_dtype, learn_target
from bnclassify.data.weights import RowWeighting, pool_design_effects
from bnclassify.learning.class_prior import read_class_prior
from bnclassify.multinomial.documents import attach_labels, read_counts
from bnclassify.multinomial.model import NO_DRAWS, MultinomialModel
from bnclassify.multinomial.temperature import calibrate_temperature
from bnclassify.multinomial.word_prior import fit_word_prior
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import format_values, require

_PROJECTION_COLUMNS = 12


@dataclass(frozen=True)
class MultinomialLearner:
    """Sums the word counts of each class. `alpha` is None for a fitted prior, and 0 for the MLE."""

    alpha: float | None
    class_prior: Any
    calibrates: bool
    missing_capabilities: ClassVar[Mapping[str, str]] = NO_DRAWS

    def fit(self, X: Any, y: Any, sample_weight: Any) -> MultinomialModel:
        """Return the model fitted to the count matrix `X` and the labels `y`."""
        return self.partial_fit(None, X, y, sample_weight, None, "")

    def partial_fit(
        self,
        model: MultinomialModel | None,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        owner: str,
    ) -> MultinomialModel:
        """Return `model` updated with the batch `X`, `y`; a new model if `model` is None."""
        batch_counts, words = (
            (model.encode(X, "", owner).counts, model.words) if model else read_counts(X)
        )
        batch_counts, sample = attach_labels(batch_counts, y, sample_weight)
        n_rows, n_words = batch_counts.shape
        if model and not n_rows:
            return model
        require(n_rows, "X has no rows to learn from: it has none, or each has a weight of zero.")
        target = learn_target(sample, classes, model.schema.target if model else None)
        weights = np.ones(n_rows) if sample.weights is None else sample.weights
        weight_totals = SampleWeightTotals(n_rows, float(weights.sum()))
        if model:
            old_target = model.schema.target
            target, old_codes, _ = cast(Any, merge_variables(old_target, target, 0, is_class=True))
            new_labels = [label for label in target.values if label not in old_target.values]
            require(
                not (model.has_fixed_classes and new_labels),
                f"y has labels that were not in classes: {format_values(new_labels)}.",
            )
            weight_totals += model.weight_totals
        labels, n_classes = sample.encode_labels(target), len(target.states)
        effect = 1.0
        if self.calibrates:
            effect = _compute_design_effect(batch_counts, labels, sample.weights, n_classes)
        if model:
            effect += (
                (model.design_effect - effect)
                * model.weight_totals.total_weight
                / weight_totals.total_weight
            )
        weight_unit = weight_totals.unit_weight * effect
        class_weights = _build_weighted_one_hot(weights / weight_unit, labels, n_classes)
        counts, document_counts = batch_counts.T @ class_weights, class_weights.sum(axis=0)
        if model:
            factors = np.full(
                len(old_codes), model.weight_totals.unit_weight * model.design_effect / weight_unit
            )
            recoding = _build_weighted_one_hot(factors, old_codes, n_classes)
            counts, document_counts = (
                counts + model.counts @ recoding,
                document_counts + model.document_counts @ recoding,
            )
        counts = sparse.csr_array(counts)
        prior = fit_word_prior(counts) if self.alpha is None else np.full(n_words, self.alpha)
        label_dtype = choose_label_dtype(
            target, model.schema.label_type if model else sample.label_type
        )
        updated = MultinomialModel(
            Schema((), target, False, label_dtype),
            words,
            counts.indptr,
            counts.indices,
            counts.data,
            document_counts,
            weight_totals,
            prior if prior.any() else None,
            read_class_prior(self.class_prior, target),
            model.has_fixed_classes if model else classes is not None,
            effect,
        )
        if not self.calibrates:
            return updated
        return calibrate_temperature(updated, model, batch_counts, labels, weights / weight_unit)


def _compute_design_effect(
    counts: sparse.csr_array, labels: Ints, weights: Floats | None, class_count: int
) -> float:
    """Return the weight of one effective document, pooled over the classes."""
    row_count, word_count = counts.shape
    # A few random sums of the counts distinguish documents, and preserve their neighbours.
    groups = np.arange(word_count) % _PROJECTION_COLUMNS
    projection = _build_weighted_one_hot(
        np.random.default_rng(0).random(word_count), groups, _PROJECTION_COLUMNS
    )
    columns = list((counts @ projection).toarray(order="F").T)
    frame = Frame(range(_PROJECTION_COLUMNS), columns, row_count, False)
    effects = RowWeighting(frame, labels, weights, class_count).compute_design_effects(columns)
    class_weights = np.bincount(labels, weights, class_count).astype(np.float64)
    pooled = pool_design_effects(effects, class_weights, row_count)
    return 1.0 if pooled is None else float(pooled[-1])


def _build_weighted_one_hot(weights: Floats, codes: Ints, n_classes: int) -> sparse.csr_array:
    """Return a matrix with ``weights[i]`` at ``(i, codes[i])`` and zeros elsewhere."""
    rows = np.arange(len(codes) + 1)
    return sparse.csr_array((weights, codes.astype(np.int32), rows), (len(codes), n_classes))
