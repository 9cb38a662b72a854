"""The waterfall, calibration and score-against-size charts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import betaincinv

from bnclassify.analysis.row_explanation import ExplanationValues
from bnclassify.plotting import style
from bnclassify.plotting.figures import (
    ChartOrAxes,
    add_legend,
    create_chart,
    finalize_chart,
    get_text_options,
    set_bar_chart_labels,
)
from bnclassify.plotting.style import format_name, format_state
from bnclassify.plotting.waterfall import WaterfallSteps
from bnclassify.utils.arrays import Flags, Floats


def draw_waterfall(breakdown: ExplanationValues, max_features: int, ax: Axes | None) -> ChartOrAxes:
    """Draw the contributions between the prior and posterior log odds, the largest first."""
    waterfall = WaterfallSteps.from_breakdown(breakdown, max_features)
    steps, log_odds, texts = waterfall.sizes, waterfall.cumulative_log_odds, waterfall.texts
    chart, axes = create_chart(
        5.2 + 0.075 * max(map(len, waterfall.names)), 1.5 + 0.29 * len(steps), ax
    )
    rows = np.arange(1, len(steps) + 1)
    colours = [style.BLUE if step >= 0 else style.VERMILION for step in steps]
    axes.barh(rows, np.diff(log_odds), 0.66, left=log_odds[:-1], color=colours)
    axes.vlines(
        log_odds, np.arange(len(log_odds)), np.arange(len(log_odds)) + 1, style.SLATE, lw=0.6
    )
    axes.plot(log_odds[[0, -1]], [0, len(steps) + 1], "o", color=style.CHARCOAL, ms=6)
    right_edges = [log_odds[0], *np.maximum(log_odds[1:], log_odds[:-1]), log_odds[-1]]
    for row, (text, right_edge) in enumerate(zip(texts, right_edges, strict=True)):
        axes.annotate(
            text,
            (right_edge, row),
            (6, 0),
            textcoords="offset points",
            va="center",
            **get_text_options(size=9),
        )
    span = max(log_odds.max(), 0) - min(log_odds.min(), 0) or 1
    axes.set_xlim(min(log_odds.min(), 0) - 0.05 * span, max(log_odds.max(), 0) + 0.17 * span)
    axes.axvline(0, color=style.GREY, lw=0.8, ls=":", zorder=0)
    set_bar_chart_labels(axes, waterfall.names, f"log odds of {format_state(breakdown.label)}")
    return finalize_chart(chart)


def draw_calibration_curve(probabilities: Floats, outcomes: Flags, event_name: str) -> ChartOrAxes:
    """Draw the frequency of `outcomes` in ten bins of `probabilities`, with Jeffreys intervals."""
    chart, axes = create_chart(4.4, 4.0)
    bins = np.minimum((probabilities * 10).astype(int), 9)
    _, bins, bin_counts = np.unique(bins, return_inverse=True, return_counts=True)
    mean_probabilities, event_counts = (
        np.bincount(bins, probabilities) / bin_counts,
        np.bincount(bins, outcomes),
    )
    # The 90% Jeffreys interval shows the uncertainty of a bin with few rows.
    low, high = (
        betaincinv(event_counts + 0.5, bin_counts - event_counts + 0.5, tail)
        for tail in (0.05, 0.95)
    )
    axes.plot([0, 1], [0, 1], color=style.GREY, lw=1, ls=":")
    axes.vlines(mean_probabilities, low, high, style.BLUE, lw=1.2, alpha=0.45)
    areas = 12 + 160 * bin_counts / bin_counts.max()
    axes.scatter(
        mean_probabilities, event_counts / bin_counts, areas, style.BLUE, zorder=3, clip_on=False
    )
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_xlabel(f"predicted probability of {event_name}", **get_text_options())
    axes.set_ylabel("observed frequency, with 90% intervals")
    return chart


def draw_score_against_size(
    table: pd.DataFrame, score: str, better_direction: str, ax: Axes | None
) -> ChartOrAxes:
    """Draw each model's `score` and its standard deviation against its parameter count."""
    chart, axes = create_chart(7.6, 4.6, ax)
    table = table[table[score].notna()]
    markers = "osD^vPXph*<>"
    for index, (name, row) in enumerate(table.sort_values(score, ascending=False).iterrows()):
        colour = (style.BLUE, style.VERMILION, style.GREEN, style.AMBER, style.CHARCOAL)[index % 5]
        label = f"{format_state(name)} ({row[score]:.3f})"
        if np.isnan(row["n_parameters"]):  # a baseline has no comparable parameter count
            axes.axhline(row[score], color=colour, lw=1.1, ls="--", label=label)
            continue
        size, deviation = max(row["n_parameters"], 1), row[f"{score}_std"]
        axes.errorbar(size, row[score], deviation, color=colour, alpha=0.35, lw=1.2)
        axes.plot(size, row[score], markers[index % len(markers)], color=colour, ms=7, label=label)
    axes.set(xscale="log", xlabel="free parameters")
    score_name = format_name(score).replace("_", " ")
    y_label = f"{score_name} ({better_direction} is better; bars are sd over folds)"
    axes.set_ylabel(y_label, **get_text_options())
    lines = [line for line in axes.get_lines() if str(line.get_label()).endswith(")")]
    labels = [str(line.get_label()) for line in lines]
    add_legend(chart, lines, labels, loc="best" if ax else "outside right center")
    return finalize_chart(chart)
