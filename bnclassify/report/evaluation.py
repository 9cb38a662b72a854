"""The report's evaluation of a model on labelled rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.analysis.losses import compute_probability_metrics
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import EncodedRows
from bnclassify.inference import joint
from bnclassify.learning.model import Model
from bnclassify.plotting.explanation import Explanation
from bnclassify.plotting.style import drawing_lock, format_name, format_state
from bnclassify.plotting.waterfall import WaterfallSteps
from bnclassify.report.variable_details import serialize_table
from bnclassify.utils.arrays import Flags, Floats

_MAX_CLASSES = 40
_N_THRESHOLD_STEPS = 1000
_MAX_CURVE_POINTS = 300
_HEADINGS = {"accuracy": "accuracy", "auc": "AUC", "log_loss": "log loss", "brier": "Brier score"}


@dataclass(frozen=True)
class WaterfallBar:
    """A waterfall row, whose `start` and `length` are fractions of the chart's width."""

    name: str
    text: str
    kind: str
    start: float
    length: float


@dataclass(frozen=True)
class ExplainedRow:
    """An explained row. Its `name` is its label in the user's index."""

    heading: str
    name: str
    true_label: str
    codes: list[int]
    headline: str
    bars: list[WaterfallBar]


class Evaluation:
    """The scores, curves and examples for `rows`. A label of -1 is unknown to the model."""

    def __init__(self, model: Model, rows: EncodedRows, index: pd.Index, prior: Floats) -> None:
        self._model, self._rows, self._prior = model, rows, prior
        self._index = index
        self._labels = rows.codes[-1].astype(np.intp)
        self._probabilities = joint.map_class_scores(
            model, model.schema, rows, joint.scores_to_probabilities
        )
        self._predictions = self._probabilities.argmax(axis=1)
        self._classes = list(model.schema.target.states)
        if (self._labels < 0).any():
            self._classes.append("(not a class)")
        self._class_indices = self._labels % len(self._classes)
        counts = np.bincount(self._class_indices, minlength=len(self._classes))
        self._frequent_classes = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CLASSES])
        self.n_rows, self.examples = len(rows), self._select_examples()

    def compute_scores(self) -> dict[str, tuple[float, float]]:
        """Return each metric for the model and for a baseline that always predicts the prior."""
        model_scores, baseline_scores = (
            {
                "accuracy": float((probabilities.argmax(axis=1) == self._labels).mean()),
                **compute_probability_metrics(probabilities, self._labels),
            }
            for probabilities in (
                self._probabilities,
                np.broadcast_to(self._prior, self._probabilities.shape),
            )
        )
        return {
            heading: (model_scores[name], baseline_scores[name])
            for name, heading in _HEADINGS.items()
        }

    def render_calibration(self) -> str:
        """Return the calibration chart as SVG."""
        with drawing_lock:
            from bnclassify.plotting.charts import draw_calibration_curve

        probabilities, labels = self._probabilities, self._labels
        if probabilities.shape[1] == 2:
            return draw_calibration_curve(
                probabilities[:, 1], labels == 1, format_state(self._classes[1])
            ).to_svg()
        return draw_calibration_curve(
            probabilities.max(1), self._predictions == labels, "the predicted class"
        ).to_svg()

    def to_page_data(self) -> dict[str, Any]:
        """Return the confusion matrix and ROC data for the script, without row-level values."""
        model_classes = self._frequent_classes[
            self._frequent_classes < self._probabilities.shape[1]
        ]
        counts = pd.crosstab(self._class_indices, self._predictions)
        counts = counts.reindex(index=self._frequent_classes, columns=model_classes, fill_value=0)
        counts.index = build_flat_index(self._classes[code] for code in counts.index).rename("true")
        counts.columns = build_flat_index(self._classes[code] for code in counts.columns)
        caption = "Rows by true class, and predicted class across"
        caption += f" (the {_MAX_CLASSES} commonest)" * (len(self._classes) > _MAX_CLASSES)
        curves = [
            {
                "label": format_name(self._classes[code]),
                **_compute_roc_data(self._probabilities[:, code], self._labels == code),
            }
            for code in model_classes
            if 0 < (self._labels == code).sum() < self.n_rows
        ]
        return {"confusion": serialize_table(caption, counts, "count"), "curves": curves}

    def _select_examples(self) -> list[ExplainedRow]:
        confidence, is_correct = self._probabilities.max(axis=1), self._predictions == self._labels
        headings: dict[int, str] = {}
        if is_correct.any():
            headings[int(np.where(is_correct, confidence, -1).argmax())] = "The surest right answer"
        headings.setdefault(int(confidence.argmin()), "The closest call")
        if not is_correct.all():
            headings.setdefault(
                int(np.where(is_correct, -1, confidence).argmax()), "The surest mistake"
            )
        return [self._explain_row(row, heading) for row, heading in headings.items()]

    def _explain_row(self, row: int, heading: str) -> ExplainedRow:
        single_row = self._rows.take([row])
        single_row.codes[-1] = -1
        explanation = Explanation.from_row(self._model, single_row)
        return ExplainedRow(
            heading,
            format_name(self._index[[row]].tolist()[0]),
            format_name(self._classes[self._labels[row]]),
            single_row.codes[:, 0].tolist(),
            explanation.headline(),
            _build_waterfall_bars(WaterfallSteps.from_breakdown(explanation, 10)),
        )


def _build_waterfall_bars(steps: WaterfallSteps) -> list[WaterfallBar]:
    positions = (steps.cumulative_log_odds - steps.cumulative_log_odds.min()) / (
        np.ptp(steps.cumulative_log_odds) or 1
    )
    spans = pairwise([positions[0], *positions, positions[-1]])
    kinds = "end", *("up" if size >= 0 else "down" for size in steps.sizes), "end"
    return [
        WaterfallBar(name, text, kind, min(span), abs(span[1] - span[0]))
        for name, text, kind, span in zip(steps.names, steps.texts, kinds, spans, strict=True)
    ]


def _compute_roc_data(probabilities: Floats, is_positive: Flags) -> dict[str, Any]:
    """Return one class's ROC curve, and its true and false positive counts at each threshold."""
    from sklearn.metrics import auc, roc_curve

    points = np.column_stack(roc_curve(is_positive, probabilities)[:2])
    path_lengths = points.sum(axis=1)  # increases from 0 to 2
    steps = path_lengths.searchsorted(np.linspace(0, 2, _MAX_CURVE_POINTS))
    indices = np.unique([steps, (steps - 1).clip(0)])
    thresholds = np.arange(_N_THRESHOLD_STEPS + 1) / _N_THRESHOLD_STEPS
    true_positives, false_positives = (
        (mask.sum() - np.sort(probabilities[mask]).searchsorted(thresholds)).tolist()
        for mask in (is_positive, ~is_positive)
    )
    area = float(auc(*points.T))
    return {
        "area": area,
        "points": points[indices].round(4).tolist(),
        "truePositives": true_positives,
        "falsePositives": false_positives,
    }
