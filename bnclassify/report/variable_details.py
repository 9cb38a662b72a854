"""The report's data for each variable: its importance, its table and its effect."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.analysis.effects import Effect, Effects, compute_effects
from bnclassify.analysis.importance import compute_importances
from bnclassify.analysis.queries import compute_class_conditionals
from bnclassify.data.indexes import build_flat_index, build_state_index
from bnclassify.data.variables import Bins, Continuous
from bnclassify.learning.model import Model
from bnclassify.plotting import style
from bnclassify.plotting.style import format_name
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats

type CpdGetter = Callable[[Hashable], pd.DataFrame]

_INFINITY_SENTINEL = 1e9  # JSON has no infinity
_DECIMALS = {"probability": 3, "effect": 2}


def serialize_table(caption: str, frame: pd.DataFrame, kind: str) -> dict[str, Any]:
    """Return `frame`, which has a row for each combination of its index levels, as JSON data."""
    values = frame.to_numpy(np.float64).ravel()
    if kind in _DECIMALS:
        values = values.clip(-_INFINITY_SENTINEL, _INFINITY_SENTINEL).round(_DECIMALS[kind])
    keys = [
        {
            "name": "" if name is None else format_name(name),
            "states": [*map(format_name, frame.index.get_level_values(level).unique())],
        }
        for level, name in enumerate(frame.index.names)
    ]
    return {
        "caption": caption,
        "keys": keys,
        "columns": [*map(format_name, frame.columns)],
        "values": np.where(np.isfinite(values), values, np.array(None)).tolist(),
        "kind": kind,
    }


class VariableDetails:
    """A model's tables and effects, the most important first, up to `limits.REPORT_ENTRIES`."""

    def __init__(self, model: Model, get_cpd: CpdGetter | None) -> None:
        self._model, self._get_cpd, self._remaining_entries = model, get_cpd, limits.REPORT_ENTRIES
        schema, importances = model.schema, compute_importances(model)
        self._importances = np.append(importances, 0.0)
        self.order: list[int] = np.argsort(-importances, kind="stable").tolist()
        entries = (schema.sizes[self.order] * schema.sizes[-1]).cumsum()
        features = [
            feature
            for feature, total in zip(self.order, entries, strict=True)
            if total <= self._remaining_entries
        ]
        self.effects: Effects = compute_effects(model, features or self.order[:1])
        self.subject = style.describe_log_odds(schema.target)
        main_effects = (term for term in self.effects.terms if len(term.features) == 1)
        self._terms = {term.features[0]: term for term in main_effects}

    def to_page_data(self) -> dict[str, Any]:
        """Return the details of all variables as JSON data for the script."""
        target = len(self.order)
        details = {
            position: self._serialize_variable(position) for position in (target, *self.order)
        }
        sizes = [
            np.abs(term.class_effects[np.isfinite(term.class_effects)])
            for term in self._terms.values()
        ]
        peaks = [np.quantile(size, 0.9) for size in sizes if size.size]
        return {
            "details": [details[position] for position in range(target + 1)],
            "order": self.order,
            "effectLimit": max(float(np.quantile(peaks or [0], 0.95)), 0.01),
        }

    def _serialize_variable(self, position: int) -> dict[str, Any]:
        importances, term = self._importances, self._terms.get(position)
        notes: list[str] = []
        effect = self._serialize_effect(term, notes) if term else None
        if not term and position < len(self.order):
            notes.append(
                "Its effect exceeds the page's size limit. In Python, plot_effects draws it."
            )
        return {
            "name": format_name(self._model.schema.names[position]),
            "importance": importances[position] / (importances.sum() or 1),
            "colour": style.get_importance_colour(importances[position] / (importances.max() or 1)),
            "table": self._serialize_cpd(position, notes),
            "effect": effect,
            "notes": notes,
        }

    def _serialize_cpd(self, position: int, notes: list[str]) -> dict[str, Any] | None:
        model, variable = self._model, self._model.schema.variables[position]
        name, is_continuous = format_name(variable.name), isinstance(variable, Continuous)
        if self._get_cpd:
            frame = self._get_cpd(variable.name)
        elif variable is model.schema.target:
            frame = pd.DataFrame([self.effects.prior], ["prior"], build_state_index(variable))
        elif model.is_generative and not is_continuous:
            frame = compute_class_conditionals(model, position)
        else:
            return None
        if not self._try_reserve_entries(frame.size, "table", "cpd gives it", notes):
            return None
        given = ", ".join(format_name(parent) for parent in frame.index.names if parent is not None)
        if is_continuous:
            return serialize_table(f"{name} given {given}" if given else name, frame, "number")
        if not given:
            return serialize_table(f"P({name})", frame.T, "probability")
        return serialize_table(f"P({name} | {given})", frame, "probability")

    def _serialize_effect(self, term: Effect, notes: list[str]) -> dict[str, Any] | None:
        (variable,), classes = term.variables, self._model.schema.target.states
        if not self._try_reserve_entries(
            term.class_effects.size, "effect", "plot_effects draws it", notes
        ):
            return None
        n_bins = variable.bin_count if isinstance(variable, Bins) else 0
        frequencies: Floats = (
            np.ones(len(variable.states))
            if term.state_probabilities is None
            else term.state_probabilities
        )
        n_regular = (
            n_bins + len(variable.special_values)
            if isinstance(variable, Bins)
            else len(variable.values)
        )
        # Omit missing and pooled states whose frequency is zero.
        is_displayed = (np.arange(len(frequencies)) < max(n_regular, 1)) | (frequencies > 0)
        columns = build_flat_index(["effect"] if len(term.class_effects) == 1 else classes)
        frame = pd.DataFrame(term.class_effects.T, build_state_index(variable), columns)[
            is_displayed
        ]
        return {
            "table": serialize_table(f"Effect on the log odds of {self.subject}", frame, "effect"),
            "frequencies": None
            if term.state_probabilities is None
            else frequencies[is_displayed].round(6).tolist(),
            "binCount": n_bins,
        }

    def _try_reserve_entries(
        self, n_entries: int, subject: str, alternative: str, notes: list[str]
    ) -> bool:
        """Deduct `n_entries` from the budget, or append a note to `notes` and return False."""
        if n_entries > self._remaining_entries:
            notes.append(
                f"The {n_entries:,} entries of its {subject} exceed the page's size limit. "
                f"In Python, {alternative}."
            )
            return False
        self._remaining_entries -= n_entries
        return True
