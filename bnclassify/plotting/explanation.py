"""The text, HTML and chart views of an explanation."""

import html
from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from bnclassify.analysis.row_explanation import ExplanationValues
from bnclassify.plotting.style import drawing_lock, format_name, format_percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bnclassify.plotting.figures import ChartOrAxes


_MAX_CLASSES = 10


class Explanation(ExplanationValues):
    """Why a row got its posterior; the result of `explain`. It prints as a table.

    The contributions are Shapley values, the same as those of `contributions`, and
    ``prior_log_odds + contributions.sum()`` is ``posterior_log_odds``.

    Attributes
    ----------
    label : hashable
        The class whose log odds, against all the others, are split.
    prior, likelihood, posterior : Series
        P(class), P(observed values | class) and P(class | observed values).
    evidence : float
        P(observed values).
    log_prior, log_likelihood, log_posterior, log_evidence : Series or float
        Their logarithms, which do not underflow.
    contributions : Series
        Each observed feature's change to the log odds, the largest first.
    states : Series
        The state or value of each of those features.
    prior_log_odds, posterior_log_odds : float
        Where the contributions start and end.
    """

    def plot(self, max_features: int = 15, *, ax: "Axes | None" = None) -> "ChartOrAxes":
        """Draw the contributions as a waterfall; past `max_features`, the smallest are joined.

        It returns a `Chart`, or with `ax`, draws in those matplotlib axes and returns them.
        """
        with drawing_lock:
            from bnclassify.plotting.charts import draw_waterfall

            return draw_waterfall(self, max(1, max_features), ax)

    def headline(self) -> str:
        """Return one line that says where the probability started and ended."""
        prior, posterior = (
            format_percent(float(probabilities[self.label]))
            for probabilities in (self.prior, self.posterior)
        )
        event = f"{format_name(self.prior.index.name)} = {format_name(self.label)}"
        return f"P({event}) went from {prior} to {posterior}"

    def _format_tables(self, formatter: Callable[..., str]) -> tuple[str, str]:
        """Format Bayes' rule for the most probable classes, and the contributions."""
        table, note = self.bayes_rule(), ""
        if (n_omitted := len(table) - _MAX_CLASSES) > 0:
            table = table.nlargest(_MAX_CLASSES, "posterior")
            note = f"\nand {n_omitted:,} more class{'es' * (n_omitted > 1)}, in bayes_rule()"
        return (
            formatter(_to_printable(table), float_format="{:.4g}".format) + note,
            formatter(_to_printable(self.to_frame()), float_format="{:z.3f}".format),
        )

    def __repr__(self) -> str:
        bayes_rule, contributions = self._format_tables(pd.DataFrame.to_string)
        sections = self.headline(), bayes_rule, contributions if len(self.states) else ""
        return "\n\n".join(sections).rstrip()

    def _repr_html_(self) -> str:
        bayes_rule, contributions = self._format_tables(pd.DataFrame.to_html)
        return f"<p><b>{html.escape(self.headline())}</b></p>{bayes_rule}{contributions}"


def _to_printable(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its index and string values escaped and truncated."""
    table = table.map(lambda value: format_name(value) if isinstance(value, str) else value)
    name = None if table.index.name is None else format_name(table.index.name)
    return table.set_axis(pd.Index([*map(format_name, table.index)], name=name))
