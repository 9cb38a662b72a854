"""Naive Bayes on counts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnclassify.analysis.row_explanation import get_label_code
from bnclassify.data.indexes import build_flat_index
from bnclassify.estimators.arguments import add_shared_docs, get_pseudo_count
from bnclassify.estimators.base import Predictor
from bnclassify.inference.joint import warn_zero_probability
from bnclassify.multinomial.learner import MultinomialLearner
from bnclassify.multinomial.model import MultinomialModel
from bnclassify.multinomial.word_importance import (
    compute_word_contributions,
    get_word_names,
    rank_important_words,
)
from bnclassify.plotting.explanation import Explanation
from bnclassify.plotting.style import drawing_lock
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import check_choice, check_integer, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bnclassify.plotting.figures import ChartOrAxes


_MAX_PLOTTED_CLASSES = 12


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class MultinomialBayes(Predictor[MultinomialModel]):
    """Naive Bayes on counts, such as those of words. A sparse matrix is never made dense.

    Parameters
    ----------
    parameters : {"auto", "bayes", "mle"}, default "auto"
        "bayes" is the exact predictive distribution, a Dirichlet-multinomial. "auto" is the same
        distribution, with posteriors that are calibrated by leave-one-out log loss, since terms
        such as n-grams overlap. "mle" is a multinomial with each class's relative frequencies.
    alpha : float, optional
        Unless ``parameters="mle"``, the pseudo-count of every word. By default the prior is fitted
        by marginal likelihood.
    {shared}

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from bnclassify import MultinomialBayes
    >>> texts = ["my card is lost", "lost or stolen card", "the exchange rate", "rate for euros"]
    >>> model = make_pipeline(CountVectorizer(), MultinomialBayes())
    >>> model.fit(texts, ["card", "card", "rate", "rate"]).predict(["stolen card"])
    array(['card'], dtype=object)
    """

    _model_type = MultinomialModel

    parameters: str = "auto"
    alpha: float | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.input_tags.allow_nan, tags.classifier_tags.poor_score = False, True
        return tags

    @property
    def word_prior_(self) -> Floats:
        """The pseudo-count of each word; zeros under the MLE."""
        prior = self._model.prior
        return np.zeros(self.n_features_in_) if prior is None else prior.copy()

    @property
    def temperature_(self) -> float:
        """Posteriors divide log-likelihoods by ``temperature_ * length**length_exponent_``."""
        return self._model.temperature

    @property
    def length_exponent_(self) -> float:
        """How the divisor of log-likelihoods grows with a document's length: 0 or 0.5."""
        return self._model.length_exponent

    @property
    def word_counts_(self) -> Any:
        """The training counts, as a sparse array of shape (n_classes, n_words)."""
        return self._model.counts.T.tocsr() * self._model.design_effect

    def explain(self, row: Any, label: Hashable = None, *, words: Any = None) -> Explanation:
        """Return Bayes' rule for one document, and each word's part in the result.

        Parameters
        ----------
        row : sparse or dense row of counts, Series or dict
            One document. A dict maps words to counts.
        label : hashable, optional
            The class whose log odds against all the others are split; by default the predicted one.
        words : array-like of shape (n_words,), optional
            The name of each column, such as a vectorizer's ``get_feature_names_out()``. By default
            the column names of the training table, or else positions.

        Returns
        -------
        Explanation
            It prints as a table and draws as a waterfall.
        """
        model, names = self._model, get_word_names(self._model, words)
        if isinstance(row, Mapping):
            row = (
                pd.Series(row, dtype=float)
                .reindex(build_flat_index(names), fill_value=0)
                .to_numpy()
            )
        if isinstance(row, pd.Series):
            row = row.to_frame().T.infer_objects()
        document = model.encode(row if np.ndim(row) == 2 else [list(row)], "", "the model")
        require(len(document) == 1, f"Pass one row; got {len(document):,}.")
        log_prior, log_joint = model.log_class_prior, model.compute_calibrated_joint(document)[:, 0]
        columns, counts, terms = model.compute_word_scores(document)
        if np.isneginf(log_joint).all():
            warn_zero_probability("The document has")
            terms = np.zeros(terms.shape)
        predicted = int((log_prior + terms.sum(axis=0)).argmax())
        label_index = predicted if label is None else get_label_code(model.schema, label)
        parts = pd.DataFrame(
            {
                "state": [int(n) if n.is_integer() else n for n in counts],
                "contribution": compute_word_contributions(log_prior, terms, label_index),
            },
            build_flat_index(names[column] for column in columns),
        )
        return Explanation.from_contributions(model, log_prior, log_joint, label_index, parts)

    def plot(
        self, labels: Any = None, *, words: Any = None, max_words: int = 8, ax: "Axes | None" = None
    ) -> "ChartOrAxes":
        """Draw the most important words of each class.

        Parameters
        ----------
        labels : list, optional
            The classes to draw; by default up to the 12 commonest.
        words : array-like of shape (n_words,), optional
            The name of each column, as in `explain`.
        max_words : int, default 8
            How many words to draw for a class.
        ax : matplotlib Axes, optional
            Axes of your own to draw one class in, which are then returned.

        Returns
        -------
        Chart
            It shows in a notebook, and has ``save(path)``.
        """
        check_integer("max_words", max_words, 1)
        model, names = self._model, get_word_names(self._model, words)
        classes = model.schema.target.states
        codes = np.sort(
            np.argsort(-model.document_counts, kind="stable")[:_MAX_PLOTTED_CLASSES]
        ).tolist()
        if labels is not None:
            codes = [
                get_label_code(model.schema, label)
                for label in (labels if np.ndim(labels) else [labels])
            ]
            require(codes, "labels is empty. Name at least one class, or leave it out.")
        top_words = {
            classes[code]: rank_important_words(model, code, names, max_words) for code in codes
        }
        with drawing_lock:
            from bnclassify.plotting.words import draw_word_bars

            return draw_word_bars(top_words, (len(classes) - len(codes)) * (labels is None), ax)

    def _build_learner(self) -> MultinomialLearner:
        check_choice("parameters", self.parameters, ("auto", "bayes", "mle"))
        alpha = get_pseudo_count(self) or 0.0
        fits_prior, calibrates = alpha and self.alpha is None, self.parameters == "auto"
        return MultinomialLearner(None if fits_prior else alpha, self.class_prior, calibrates)
