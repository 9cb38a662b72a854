"""The chart of the most important words of each class."""

from collections.abc import Hashable, Mapping

import pandas as pd
from matplotlib.axes import Axes

from bnclassify.plotting import style
from bnclassify.plotting.figures import (
    Chart,
    ChartOrAxes,
    create_chart,
    finalize_chart,
    get_text_options,
)
from bnclassify.utils.errors import require

_X_LABEL = "log of how much likelier a word is than in the other classes"
_TITLE_WIDTH = 21


def draw_word_bars(
    classes: Mapping[Hashable, pd.Series], n_omitted: int, ax: Axes | None
) -> ChartOrAxes:
    """Draw the log ratios of each class in `classes` as a bar panel, all on one scale."""
    if ax is not None:
        require(
            len(classes) == 1, f"With ax, labels must name exactly one class; got {len(classes)}."
        )
        result, axes = create_chart(0, 0, ax)
        _draw_class_bars(axes, *next(iter(classes.items())))
        axes.set_xlabel(_X_LABEL, **get_text_options())
        return finalize_chart(result)
    n_columns = min(len(classes), 4)
    n_rows, n_words = -(-len(classes) // n_columns), max(1, *map(len, classes.values()))
    size = max(6, 2.9 * n_columns), 0.5 + n_rows * (0.9 + 0.21 * n_words)
    chart = Chart(figsize=size, layout="constrained", facecolor=style.WHITE)
    max_ratio = max(max(ratios, default=1.0) for ratios in classes.values())
    for index, (label, ratios) in enumerate(classes.items(), 1):
        axes = chart.add_subplot(n_rows, n_columns, index)
        _draw_class_bars(axes, label, ratios)
        axes.set(xlim=(0, 1.05 * max_ratio), ylim=(n_words - 0.4, -0.6))
    note = f"; {n_omitted:,} more classes are not drawn" * (n_omitted > 0)
    chart.supxlabel(_X_LABEL + note, **get_text_options(size=10))
    return chart


def _draw_class_bars(axes: Axes, label: Hashable, ratios: pd.Series) -> None:
    axes.barh(range(len(ratios)), ratios, 0.7, color=style.BLUE)
    names = [style.format_state(word, 18) for word in ratios.index]
    axes.set_yticks(range(len(ratios)), names, **get_text_options(size=9))
    axes.invert_yaxis()
    title = "\n".join(style.wrap_text(style.format_state(label, 60), _TITLE_WIDTH))
    axes.set_title(title, loc="left", **get_text_options(size=9, weight="bold"))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(style.GREY)
    axes.tick_params(axis="x", color=style.GREY, labelcolor=style.SLATE, labelsize=8)
    axes.tick_params(axis="y", length=0)
