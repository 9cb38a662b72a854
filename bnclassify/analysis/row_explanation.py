"""Bayes' rule for one row, and each feature's contribution to the log odds."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclassify.analysis.queries import get_observed_state
from bnclassify.analysis.shapley import compute_shapley_values
from bnclassify.data.indexes import build_flat_index, build_state_index
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.inference.joint import (
    get_argmax_classes,
    map_class_scores,
    predict_log_joint,
    scores_to_log_odds,
    scores_to_log_probabilities,
)
from bnclassify.learning.model import Model, PredictiveModel
from bnclassify.utils.arrays import Floats, Ints, log_sum_exp
from bnclassify.utils.errors import NotDefinedError, format_values, require


def get_label_code(schema: Schema, label: Any) -> int:
    """Return the index of `label` among the classes, or raise `ValueError`."""
    code = schema.target.vocabulary.find(label)
    require(
        code >= 0,
        f"Unknown label {label!r}. The classes are {format_values(schema.classes.tolist())}.",
    )
    return code


def compute_contributions(
    model: Model, rows: EncodedRows, label: Any = None
) -> tuple[Ints, Floats]:
    """Return the class explained in each row, and each feature's contribution to its log odds.

    A row that every class rules out gets the prior, and so has no contributions.
    """
    schema, impossible = model.schema, np.isneginf(predict_log_joint(model, rows)).all(axis=1)
    labels = map_class_scores(model, schema, rows, get_argmax_classes).astype(np.int64)
    if label is not None:
        labels[:] = get_label_code(schema, label)
    values, possible_rows = np.zeros((len(rows), len(schema.features))), np.flatnonzero(~impossible)
    values[possible_rows] = compute_shapley_values(
        model, rows.take(possible_rows), labels[possible_rows]
    )
    return labels, values


@dataclass(frozen=True, eq=False, repr=False)
class ExplanationValues:
    """The computed values of an `Explanation`."""

    label: Hashable
    log_prior: pd.Series
    log_posterior: pd.Series
    contributions: pd.Series
    states: pd.Series
    prior_log_odds: float
    posterior_log_odds: float
    _log_joint: pd.Series | None

    @classmethod
    def from_row(cls, model: Model, row: EncodedRows, label: Any = None) -> Self:
        """Explain the log odds of `label`, by default the predicted class, in `row`."""
        schema = model.schema
        prior_scores, row_scores = (
            model.compute_log_joint(rows)[:, 0] for rows in (schema.create_missing_rows(1), row)
        )
        (label_index,), (values,) = compute_contributions(model, row, label)
        observed = np.flatnonzero(schema.get_observed_mask(row)[:-1, 0]).tolist()
        names = build_flat_index(schema.names[position] for position in observed)
        states = pd.Series([get_observed_state(schema, row, n) for n in observed], names, object)
        table = pd.DataFrame({"state": states, "contribution": values[observed]})
        return cls.from_contributions(model, prior_scores, row_scores, label_index, table)

    @classmethod
    def from_contributions(
        cls,
        model: PredictiveModel,
        prior_scores: Floats,
        row_scores: Floats,
        label: int,
        table: pd.DataFrame,
    ) -> Self:
        """Build from class log scores and a `table` of each feature's state and contribution."""
        is_possible = np.isfinite(row_scores).any()
        log_distributions = scores_to_log_probabilities(
            np.column_stack((prior_scores, row_scores if is_possible else prior_scores))
        )
        magnitudes = table["contribution"].abs().round(12).to_numpy()
        table = table.iloc[np.argsort(-magnitudes, kind="stable")]
        classes = build_state_index(model.schema.target)
        prior_log_odds, posterior_log_odds = scores_to_log_odds(
            log_distributions.T, np.array(label)
        ).tolist()
        return cls(
            model.schema.target.states[label],
            pd.Series(log_distributions[0], classes),
            pd.Series(log_distributions[1], classes),
            table["contribution"],
            table["state"],
            prior_log_odds,
            posterior_log_odds,
            pd.Series(row_scores, classes) if model.is_generative else None,
        )

    @property
    def prior(self) -> pd.Series:
        """P(class), before any value is seen."""
        return np.exp(self.log_prior)

    @property
    def posterior(self) -> pd.Series:
        """P(class | observed values)."""
        return np.exp(self.log_posterior)

    @property
    def log_likelihood(self) -> pd.Series:
        """The logarithm of `likelihood`."""
        return (self._get_log_joint() - self.log_prior).fillna(-np.inf)

    @property
    def likelihood(self) -> pd.Series:
        """P(observed values | class)."""
        return np.exp(self.log_likelihood)

    @property
    def log_evidence(self) -> float:
        """The logarithm of `evidence`."""
        return float(log_sum_exp(self._get_log_joint().to_numpy()[:, None], axis=0)[0])

    @property
    def evidence(self) -> float:
        """P(observed values)."""
        return float(np.exp(self.log_evidence))

    def _get_log_joint(self) -> pd.Series:
        if self._log_joint is None:
            raise NotDefinedError(
                "This model is not a joint distribution, so it has no likelihood or evidence. "
                "Its prior, posterior and contributions are defined."
            )
        return self._log_joint

    def bayes_rule(self) -> pd.DataFrame:
        """Return each class's prior and posterior, with the likelihood and evidence if defined."""
        table = pd.DataFrame({"prior": self.prior, "posterior": self.posterior})
        if self._log_joint is not None:
            table.insert(1, "likelihood", self.likelihood)
            table.insert(2, "evidence", self.evidence)
        return table

    def to_frame(self) -> pd.DataFrame:
        """Return each observed feature's state and contribution, and P(label) once it is added."""
        cumulative_log_odds: Floats = self.prior_log_odds + self.contributions.to_numpy().cumsum()
        table = pd.concat([self.states, self.contributions], axis=1)
        table["probability"] = np.exp(-np.logaddexp(0, -cumulative_log_odds))
        return table
