"""The table and tornado chart views of a sensitivity analysis."""

import html
from typing import TYPE_CHECKING, Any

from bnclassify.analysis.sensitivity import PosteriorDerivatives
from bnclassify.plotting import style
from bnclassify.plotting.style import drawing_lock, format_name, format_percent, format_state
from bnclassify.utils.errors import check_integer

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from bnclassify.plotting.figures import ChartOrAxes


class Sensitivity(PosteriorDerivatives):
    """Which table entries move a posterior most; the result of `sensitivity`.

    When an entry moves, the rest of its row gives way in proportion.

    Attributes
    ----------
    label : hashable
        The class whose posterior is examined.
    probability : float
        That posterior.
    table : DataFrame
        A row for each entry, the steepest first. `variable`, `state` and `given`, a dict of the
        parents' states, name the entry; in an ensemble, so does the number of its `member`.
        `probability` is its value, and `derivative` that of the posterior by it. `halved` and
        `doubled` are the exact posteriors if the entry's odds were halved or doubled. Rows of
        tables that this evidence does not use have no effect, and are left out.
    """

    def plot(self, max_entries: int = 15, *, ax: "Axes | None" = None) -> "ChartOrAxes":
        """Draw a tornado: the entries whose halved and doubled odds move the posterior furthest.

        It returns a `Chart`, or with `ax`, draws in those matplotlib axes and returns them.
        """
        check_integer("max_entries", max_entries, 1)
        ranges = (self.table["doubled"] - self.table["halved"]).abs()
        widest = self.table.loc[ranges.nlargest(2 * max_entries).index]
        # The two entries of a binary variable's row have mirrored bars, so one is dropped.
        duplicates = widest.assign(given=widest["given"].map(repr), swing=ranges.round(12))
        duplicates = duplicates.filter(["member", "variable", "given", "swing"]).duplicated()
        entries = widest[~duplicates][:max_entries]
        names = [
            f"{_format_entry(entry)} = {entry.probability:.3g}" for entry in entries.itertuples()
        ]
        with drawing_lock:
            from bnclassify.plotting.figures import (
                create_chart,
                finalize_chart,
                set_bar_chart_labels,
            )

            width = 4.6 + 0.068 * max(map(len, names), default=10)
            chart, axes = create_chart(width, 1.7 + 0.29 * len(names), ax)
            for change, colour in (("halved", style.VERMILION), ("doubled", style.BLUE)):
                widths, label = entries[change] - self.probability, f"odds of the entry {change}"
                axes.barh(
                    range(len(names)), widths, 0.66, self.probability, color=colour, label=label
                )
            axes.axvline(self.probability, color=style.CHARCOAL, lw=0.8)
            set_bar_chart_labels(axes, names, self._format_headline())
            chart.legend(
                loc="best" if ax else "outside upper right", ncols=2, frameon=False, fontsize=9
            )
            return finalize_chart(chart)

    def _format_headline(self) -> str:
        event = f"{format_name(self.target)} = {format_state(self.label)}"
        return f"P({event}) is {format_percent(self.probability)}"

    def _get_top_entries(self) -> "pd.DataFrame":
        top = self.table[:10]
        return top.loc[:, "probability":].set_axis([*map(_format_entry, top.itertuples())])

    def __repr__(self) -> str:
        table = self._get_top_entries().to_string(float_format="{:.4g}".format)
        return f"{self._format_headline()}\n\n{table}"

    def _repr_html_(self) -> str:
        table = self._get_top_entries().to_html(float_format="{:.4g}".format)
        return f"<p><b>{html.escape(self._format_headline())}</b></p>{table}"


def _format_entry(entry: Any) -> str:
    assignments = [(entry.variable, entry.state), *entry.given.items()]
    child, *parents = (
        f"{format_state(name, 24)}: {format_state(state, 20)}" for name, state in assignments
    )
    given = format_name(", ".join(parents), 70)
    member = f"member {entry.member}, " if hasattr(entry, "member") else ""
    return f"{member}P({child}{' | ' * bool(given)}{given})"
