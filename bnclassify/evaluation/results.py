"""The scores of several models on the same folds, and a test of their differences."""

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bnclassify.plotting.style import drawing_lock
from bnclassify.utils.errors import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bnclassify.plotting.figures import ChartOrAxes


LOSSES = ("error", "log_loss", "brier", "cost")
"""The scores for which lower is better. For any scikit-learn scorer, higher is."""

_FORMATS = {
    "float_format": "{:.3f}".format,
    "formatters": {"n_parameters": "{:,.0f}".format},
    "na_rep": "",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    folds : DataFrame
        The scores of each model on each fold.
    skipped : dict
        The default models that were past a limit of size, each with the reason.
    judged_by : str
        The score behind ``p_worse``.
    overlap : float
        The mean size of a test fold over that of its training rows, which sets how far the scores
        of two folds are correlated.
    """

    folds: pd.DataFrame
    skipped: dict[str, str]
    judged_by: str
    overlap: float

    @property
    def table(self) -> pd.DataFrame:
        """One row for each model.

        Each score is a mean over the folds, and its ``_std`` the standard deviation. ``p_worse`` is
        the probability that the model is worse than the best, ``n_parameters`` the mean size, and
        ``seconds`` the total time.
        """
        groups = self.folds.groupby("model", sort=False)
        columns: dict[str, pd.Series] = {}
        for score in self._score_names:
            columns |= {score: groups[score].mean(), f"{score}_std": groups[score].std()}
        columns |= {
            "p_worse": self._compute_p_worse(),
            "n_parameters": groups["n_parameters"].mean().round(),
            "seconds": groups["seconds"].sum(),
        }
        return pd.DataFrame(columns, columns["seconds"].index)

    def plot(self, score: str = "brier", *, ax: "Axes | None" = None) -> "ChartOrAxes":
        """Draw one of the scores against model size. A model with no size is a horizontal line.

        It returns a `Chart`, or with `ax`, draws in those matplotlib axes and returns them.
        """
        check_choice("score", score, self._score_names)
        with drawing_lock:
            from bnclassify.plotting.charts import draw_score_against_size

            return draw_score_against_size(
                self.table, score, "lower" if score in LOSSES else "higher", ax
            )

    @property
    def _score_names(self) -> list[str]:
        return list(self.folds.columns.drop(["model", "fold", "n_parameters", "seconds"]))

    def _compute_p_worse(self) -> pd.Series:
        """Return the results of the correlated t-test on each model's differences from the best.

        References
        ----------
        Corani and Benavoli (2015), A Bayesian approach for comparing cross-validated algorithms on
        multiple data sets.
        """
        sign = 1 if self.judged_by in LOSSES else -1
        models = self.folds.groupby("model", sort=False)[self.judged_by]
        losses = sign * pd.DataFrame({name: scores.to_numpy() for name, scores in models})
        if losses.isna().all(axis=None):
            return losses.mean()
        best = losses.mean().idxmin()
        differences = losses.sub(losses[best], axis=0)
        standard_errors = np.sqrt(differences.var() * (1 / differences.count() + self.overlap))
        # With no difference on any fold, either may be the better.
        p_worse = stdtr(
            differences.count() - 1,
            (differences.mean() / standard_errors).mask(differences.eq(0).all(), 0),
        )
        return p_worse.mask(p_worse.index == best, 0.0)

    def _format_notes(self) -> list[str]:
        return [
            f"p_worse is the probability that a model has a worse {self.judged_by} than the best.",
            *(f"{name} was skipped: it exceeds a size limit." for name in self.skipped),
        ]

    def _get_mean_table(self) -> pd.DataFrame:
        return self.table.drop(columns=[f"{score}_std" for score in self._score_names])

    def __repr__(self) -> str:
        return "\n".join([self._get_mean_table().to_string(**_FORMATS), *self._format_notes()])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._format_notes())
        return f"{self._get_mean_table().to_html(**_FORMATS)}{notes}"
