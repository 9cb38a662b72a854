"""The beeswarm chart of many rows' contributions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgba

from bnclassify.analysis.queries import get_observed_state
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.variables import Bins, Categories
from bnclassify.plotting import style
from bnclassify.plotting.figures import (
    ChartOrAxes,
    create_chart,
    finalize_chart,
    get_text_options,
    set_bar_chart_labels,
)
from bnclassify.utils.arrays import Floats

_RANK_COLORMAP = LinearSegmentedColormap.from_list(
    "values", [style.BLUE, "#C9CED3", style.VERMILION]
)
_MISSING_COLOUR = to_rgba(style.CHARCOAL)
_MAX_VECTOR_POINTS = 5000


def draw_beeswarm(
    schema: Schema,
    rows: EncodedRows,
    values: Floats,
    subject: str,
    max_features: int,
    ax: Axes | None,
) -> ChartOrAxes:
    """Draw a point for each row and observed feature, by descending mean absolute contribution.

    A numeric feature's points are coloured by rank. A categorical feature has no order, so the
    states with the lowest and the highest mean contribution are labelled instead.
    """
    # Infinite contributions are clipped to just beyond the largest finite one.
    limit = 1.2 * np.abs(values[np.isfinite(values)]).max(initial=0.0) or 1.0
    values, observed = values.clip(-limit, limit), schema.get_observed_mask(rows)
    mean_magnitudes = np.abs(values).mean(axis=0)
    top_features = np.argsort(-mean_magnitudes, kind="stable")[:max_features].tolist()
    names = [
        f"{style.format_state(schema.names[feature])}  {mean_magnitudes[feature]:.2f}"
        for feature in top_features
    ]
    chart, axes = create_chart(
        7.4 + 0.075 * max(map(len, names)), 1.3 + 0.38 * len(top_features), ax
    )
    scatter_options: dict[str, Any] = {
        "s": 9,
        "linewidths": 0,
        "rasterized": values[:, top_features].size > _MAX_VECTOR_POINTS,
    }
    has_numeric = False
    for chart_row, position in enumerate(top_features):
        observed_rows = np.flatnonzero(observed[position])
        feature_values, codes = values[observed_rows, position], rows.codes[position, observed_rows]
        y = chart_row + _compute_jitter(feature_values, limit)
        if not isinstance(variable := schema.variables[position], Categories):
            raw = rows.numbers[position, observed_rows] if position in schema.continuous else codes
            is_ranked = raw < (variable.bin_count if isinstance(variable, Bins) else np.inf)
            sorted_values = np.sort(raw[is_ranked])
            mid_ranks = sum(sorted_values.searchsorted(raw, side) for side in ("left", "right")) / 2
            colours = np.where(
                is_ranked[:, None],
                _RANK_COLORMAP(mid_ranks / max(len(sorted_values), 1)),
                _MISSING_COLOUR,
            )
            axes.scatter(feature_values, y, c=colours, **scatter_options)
            has_numeric = True
        elif len(observed_rows):
            axes.scatter(feature_values, y, color=style.SLATE, alpha=0.55, **scatter_options)
            _, first_rows, group, counts = np.unique(codes, True, True, True)
            means = np.where(
                counts >= counts.max() / 50, np.bincount(group, feature_values) / counts, np.nan
            )
            for state, sign in {np.nanargmin(means): -1, np.nanargmax(means): 1}.items():
                text = get_observed_state(
                    schema, rows.take([observed_rows[first_rows[state]]]), position
                )
                axes.annotate(
                    style.format_state(text, 18),
                    (sign * (sign * feature_values).max(), chart_row),
                    (5 * sign, 0),
                    textcoords="offset points",
                    **get_text_options(
                        size=8, color=style.SLATE, va="center", ha=["right", "left"][sign > 0]
                    ),
                )
    axes.axvline(0, color=style.GREY, lw=0.8, zorder=0)
    axes.margins(x=0.26)

    n_omitted = len(mean_magnitudes) - len(top_features)
    note = f"{len(rows):,} rows; beside each name is the mean size"
    note += f"; {n_omitted:,} smaller features are not drawn" * (n_omitted > 0)
    set_bar_chart_labels(axes, names, f"contribution to the log odds of {subject}\n{note}")
    if has_numeric:
        colorbar = axes.figure.colorbar(
            ScalarMappable(cmap=_RANK_COLORMAP), ax=axes, aspect=30, shrink=0.6
        )
        colorbar.set_ticks([0, 1], labels=["low", "high"], **get_text_options(size=9))
        colorbar.set_label("value of a number", labelpad=-14, **get_text_options(size=9))
        colorbar.ax.spines[:].set_visible(False)
    return finalize_chart(chart)


def _compute_jitter(values: Floats, limit: float) -> Floats:
    """Return vertical offsets whose range grows with the local density of `values`."""
    _, bins, counts = np.unique((values * 60 / limit).round(), False, True, True)
    thickness = np.sqrt(counts / counts.max(initial=20))[bins]
    return np.asarray(0.38 * thickness * np.random.default_rng(0).uniform(-1, 1, len(values)))
