"""The chart of a model's effects: a panel for each feature, and a heat map for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bnclassify.analysis.effects import Effect, Effects
from bnclassify.data.variables import Categories
from bnclassify.plotting import style
from bnclassify.plotting.axes import StateAxis, build_category_axis, build_state_axis
from bnclassify.plotting.figures import (
    Chart,
    ChartOrAxes,
    add_legend,
    create_chart,
    finalize_chart,
    get_text_options,
)
from bnclassify.plotting.panels import (
    CHARACTER_WIDTH,
    Box,
    Panel,
    compute_rotation_margin,
    get_tick_options,
    truncate_middle,
)
from bnclassify.plotting.style import format_state
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require

_MAX_FEATURES, _MAX_PAIRS, _MAX_CLASSES = 24, 12, 30
# With more classes than colours, main effects are drawn as heat maps.
_CLASS_COLOURS = style.BLUE, style.VERMILION, style.GREEN, style.AMBER
# In inches.
_PANEL_WIDTH, _PANEL_HEIGHT, _PAIR_HEIGHT, _HEADING_HEIGHT = 3.5, 2.6, 3.0, 0.8


def draw_effects(effects: Effects, features: Sequence[int] | None = None) -> Chart:
    """Draw `features` in the given order, or else the strongest, and their interactions."""
    main_effects, interactions, omitted = _select_terms(effects, features)
    n_panels = len(main_effects)
    n_columns = 4 if n_panels > 9 else 2 if n_panels == 4 else min(n_panels, 3) or 1
    n_rows = [-(-len(group) // n_columns) for group in (main_effects, interactions)]
    uses_heat_maps = len(effects.prior) > len(_CLASS_COLOURS)
    row_height = max(
        _PANEL_HEIGHT, 1.7 + 0.105 * min(len(effects.prior), _MAX_CLASSES) * uses_heat_maps
    )
    top = _HEADING_HEIGHT + 0.3 * (len(effects.prior) > 2 and not uses_heat_maps)
    interactions_top = top + n_rows[0] * row_height + 0.35 * bool(interactions)
    width = max(n_columns * _PANEL_WIDTH, 7)
    height = interactions_top + n_rows[1] * _PAIR_HEIGHT + 0.3 * bool(omitted)
    chart = Chart(figsize=(width, height), facecolor=style.WHITE)
    renderer = _EffectsRenderer(chart, effects, main_effects, interactions)
    renderer.draw_heading()
    column_width = width / n_columns

    def get_box(index: int, grid_top: float, box_height: float) -> Box:
        row, column = divmod(index, n_columns)
        return column * column_width, grid_top + row * box_height, column_width, box_height

    for index, term in enumerate(main_effects):
        renderer.draw_main_effect(term, get_box(index, top, row_height))
    if interactions:
        renderer.write_text(
            "What pairs add to the effects above. Grey pairs of values never occur.",
            interactions_top - 0.1,
            10,
        )
    for index, term in enumerate(interactions):
        renderer.draw_interaction(term, get_box(index, interactions_top, _PAIR_HEIGHT))
    if omitted:
        renderer.write_text(f"Not drawn: {omitted}.", height - 0.12)
    return chart


def draw_effect_in_axes(ax: Axes, effects: Effects, features: Sequence[int] | None) -> ChartOrAxes:
    """Draw the main effect of the single feature in `features` in `ax`."""
    require(
        len(features or ()) == 1,
        f"With ax, features must name exactly one feature; got {len(features or ())}.",
    )
    main_effects, (result, axes) = _select_terms(effects, features)[0], create_chart(0, 0, ax)
    _EffectsRenderer(result, effects, main_effects, []).draw_main_effect(
        main_effects[0], (0, 0, _PANEL_WIDTH, _PANEL_HEIGHT)
    )
    if 2 < len(labels := effects.schema.target.states) <= len(_CLASS_COLOURS):
        _add_class_legend(axes, labels)
    return finalize_chart(result)


def _add_class_legend(owner: ChartOrAxes, labels: Sequence[object], **options: Any) -> None:
    handles = [Line2D([], [], color=colour, lw=3) for colour in _CLASS_COLOURS[: len(labels)]]
    add_legend(owner, handles, [format_state(label, 20) for label in labels], **options)


def _select_terms(
    effects: Effects, features: Sequence[int] | None
) -> tuple[list[Effect], list[Effect], str]:
    """Return the main effects and interactions to draw, and a description of the omitted terms."""
    ranked = sorted(effects.terms, key=lambda term: -term.mean_magnitudes.max())
    ranked = [term for term in ranked if features is None or set(term.features) <= set(features)]
    main_effects, interactions = (
        [term for term in ranked if len(term.features) == n] for n in (1, 2)
    )
    if features is None:
        main_effects = main_effects[:_MAX_FEATURES]
        interactions = [term for term in interactions if term.affects_complete_rows]
    else:
        main_effects.sort(key=lambda term: features.index(term.features[0]))
    interactions = interactions[:_MAX_PAIRS]
    counts_by_order = np.bincount([min(len(term.features), 3) for term in ranked], minlength=4)[1:]
    kinds = "weaker feature{}", "weaker pair{}", "set{} of three or more features"
    omitted = zip(
        (counts_by_order - [len(main_effects), len(interactions), 0]).tolist(), kinds, strict=True
    )
    return (
        main_effects,
        interactions,
        ", ".join(f"{n:,} {kind.format('s' * (n > 1))}" for n, kind in omitted if n),
    )


@dataclass(frozen=True)
class _EffectsRenderer:
    """Draws the panels of one chart, on scales shared among its terms."""

    chart: ChartOrAxes
    effects: Effects
    main_effects: list[Effect]
    interactions: list[Effect]

    def write_text(self, text: str, top: float, size: float = 8.5, **options: Any) -> None:
        """Write `text` at the left margin, `top` inches below the top of the chart."""
        position = 0.15 / self.chart.get_figwidth(), 1 - top / self.chart.get_figheight()
        colour = style.CHARCOAL if size >= 10 else style.SLATE
        self.chart.text(*position, text, **get_text_options(size=size, color=colour, **options))

    def draw_heading(self) -> None:
        """Draw the title, the subtitle and the class legend."""
        target = self.effects.schema.target
        labels = target.states
        subject = style.describe_log_odds(target, 20)
        self.write_text(f"Effect on the log odds of {subject}", 0.33, 12, weight="bold")
        notes = ["Each feature alone, with the others unknown."] * (self.effects.intercept is None)
        if any(term.state_probabilities is not None for term in self.main_effects):
            notes.append("Each effect averages zero over the spread shown in grey.")
        if len(labels) > _MAX_CLASSES:
            notes.append(f"The {_MAX_CLASSES} commonest classes.")
        self.write_text(" ".join(notes) if self.main_effects else "No feature moves them.", 0.57)
        if 2 < len(labels) <= len(_CLASS_COLOURS):
            corner = 0.06 / self.chart.get_figwidth(), 1 - 0.62 / self.chart.get_figheight()
            _add_class_legend(
                self.chart, labels, loc="upper left", ncols=len(labels), bbox_to_anchor=corner
            )

    def draw_main_effect(self, term: Effect, box: Box) -> None:
        """Draw `term` in `box` as a heat map, a curve or bars, depending on its shape."""
        axis = build_state_axis(term)
        if len(term.scores) > len(_CLASS_COLOURS):
            self._draw_class_heat_map(term, axis, box)
        elif axis.n_contiguous:
            self._draw_curve(term, axis, box)
        else:
            self._draw_bars(term, axis, box)

    def draw_interaction(self, term: Effect, box: Box) -> None:
        """Draw `term` in `box` as a heat map, for the class with the largest mean effect."""
        assert term.state_probabilities is not None
        state_axes = [build_state_axis(term, 0), build_state_axis(term, 1)]
        class_index = int(term.mean_magnitudes.argmax())
        cells = np.ix_(state_axes[0].codes, state_axes[1].codes)
        values = np.ma.masked_where(
            term.state_probabilities[cells] == 0, term.class_effects[class_index][cells]
        )
        names = [
            truncate_middle(variable.name, 28)
            + f" ({axis.note})" * bool(axis.note and not axis.n_contiguous)
            for variable, axis in zip(term.variables, state_axes, strict=True)
        ]
        margins = [compute_rotation_margin(axis, 1.5) for axis in state_axes]
        if margins[0] < margins[1]:  # put the longer labels on the y axis
            state_axes, names, values = state_axes[::-1], names[::-1], values.T
        rows, columns = state_axes
        left = 0.5 + CHARACTER_WIDTH * min(16, max(map(len, rows.labels)))
        bottom = 0.5 + compute_rotation_margin(columns, box[2] - left - 0.62)
        panel = Panel.from_box(self.chart, box, left, 0.62, bottom)
        axes = panel.axes
        if len(term.class_effects) > 1:
            panel.set_title(
                f"for {format_state(self.effects.schema.target.states[class_index], 30)}"
            )
        panel.draw_heat_map(
            np.arange(len(columns.codes) + 1), values, _compute_scale_limit(term, self.interactions)
        )
        axes.set_yticks(
            rows.ticks, [format_state(label, 16) for label in rows.labels], **get_tick_options()
        )
        axes.yaxis.set_inverted(not rows.n_contiguous)
        axes.set_ylabel(names[0], **get_text_options(size=9, weight="bold"))
        panel.set_state_ticks(axes, columns)
        axes.set_xlabel(names[1], **get_text_options(size=9, weight="bold"))

    def _draw_curve(self, term: Effect, axis: StateAxis, box: Box) -> None:
        panel, n_bins = Panel.from_box(self.chart, box, 0.55, 0.33, 0.85), axis.n_contiguous
        panel.set_title(term.variables[0].name)
        axes, (low, high) = panel.axes, self._compute_limits(term)
        log_odds = term.class_effects[:, axis.codes]
        bounds = np.append(axis.starts[:n_bins], axis.ends[n_bins - 1])
        for class_log_odds, colour in zip(log_odds.clip(low, high), _CLASS_COLOURS, strict=False):
            if term.features[0] in self.effects.schema.continuous:
                x, y = axis.midpoints, class_log_odds
            else:
                x, y = bounds.repeat(2)[1:-1], class_log_odds[:n_bins].repeat(2)
            if len(log_odds) > 1:
                axes.plot(x, y, color=colour, lw=1.5)
                axes.plot(axis.midpoints[n_bins:], class_log_odds[n_bins:], "o", color=colour, ms=4)
                continue
            axes.plot(x, y, color=style.CHARCOAL, lw=1.3)
            for part, fill in ((y.clip(0), style.BLUE), (y.clip(None, 0), style.VERMILION)):
                axes.fill_between(x, part, color=fill, alpha=0.35, lw=0)
            widths = (axis.ends - axis.starts)[n_bins:]
            axes.bar(
                axis.midpoints[n_bins:],
                class_log_odds[n_bins:],
                widths,
                color=_get_sign_colours(class_log_odds[n_bins:]),
            )
        for class_index, state in np.argwhere(np.isinf(log_odds)).tolist():
            position = axis.midpoints[state], log_odds[class_index, state].clip(low, high)
            axes.text(*position, "∞", ha="center", va="center", **get_text_options(size=11))
        axes.axhline(0, color=style.GREY, lw=0.8, zorder=0)
        axes.set_ylim(low, high)
        axes.locator_params(axis="y", nbins=5)
        panel.draw_state_axis(axis, term.state_probabilities)

    def _draw_bars(self, term: Effect, axis: StateAxis, box: Box) -> None:
        """Draw a bar for each displayed state, and one row of ticks for the omitted states."""
        (variable,), (low, high) = term.variables, self._compute_limits(term)
        log_odds, omitted = term.class_effects.clip(low, high), _find_omitted_states(term, axis)
        if isinstance(variable, Categories) and len(omitted):
            axis = build_category_axis(
                variable, axis.codes[np.argsort(-log_odds[0, axis.codes], kind="stable")]
            )
        labels = axis.labels + [f"{len(omitted):,} others"] * bool(len(omitted))
        rows = np.arange(len(labels)) + 0.5
        panel = Panel.from_box(
            self.chart, box, max(0.55, 0.25 + CHARACTER_WIDTH * max(map(len, labels))), 0.75, 0.45
        )
        panel.set_title(variable.name)
        axes = panel.axes
        height = min(0.72, 0.16 * len(labels)) / len(log_odds)
        for class_index, class_log_odds in enumerate(log_odds):
            offset = (class_index - (len(log_odds) - 1) / 2) * height
            bar_lengths = class_log_odds[axis.codes]
            class_colour = _CLASS_COLOURS[class_index] if len(log_odds) > 1 else None
            colour = class_colour or _get_sign_colours(bar_lengths)
            axes.barh(axis.midpoints + offset, bar_lengths, height, color=colour)
            omitted_values = np.unique(class_log_odds[omitted].round(2))
            ends = rows[-1] + offset - height / 2, rows[-1] + offset + height / 2
            colour = class_colour or _get_sign_colours(omitted_values)
            axes.vlines(omitted_values, *ends, colour, lw=0.6, alpha=0.6)
            for row in np.flatnonzero(np.isinf(term.class_effects[class_index, axis.codes])):
                axes.text(
                    bar_lengths[row],
                    rows[row] + offset,
                    "∞",
                    va="center",
                    **get_text_options(size=11),
                )
        axes.axvline(0, color=style.GREY, lw=0.8, zorder=0)
        axes.set(xlim=(low, high), ylim=(len(labels), 0))
        axes.set_yticks(rows, labels, **get_tick_options())
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=4)
        if term.state_probabilities is not None:
            frequencies = np.append(
                term.state_probabilities[axis.codes], term.state_probabilities[omitted].sum()
            )[: len(rows)]
            frequency_axes = axes.inset_axes((1.04, 0, 0.5 / panel.size[0], 1), xlim=(0, 1))
            frequency_axes.barh(
                rows,
                frequencies / frequencies.max(),
                height * len(log_odds),
                color=style.GREY,
                alpha=0.4,
            )
            for row, frequency in zip(rows, frequencies, strict=True):
                text = "<1%" if 0 < frequency < 0.005 else f"{frequency:.0%}"
                frequency_axes.text(
                    0.05, row, text, va="center_baseline", **get_tick_options(color=style.SLATE)
                )
            frequency_axes.set_ylim(axes.get_ylim())
            frequency_axes.set_axis_off()

    def _draw_class_heat_map(self, term: Effect, axis: StateAxis, box: Box) -> None:

        classes = np.sort(np.argsort(-self.effects.prior, kind="stable")[:_MAX_CLASSES])
        labels = [
            truncate_middle(self.effects.schema.target.states[label], 15) for label in classes
        ]
        left = 0.3 + CHARACTER_WIDTH * max(map(len, labels))
        panel = Panel.from_box(
            self.chart, box, left, 0.62, 0.8 + compute_rotation_margin(axis, box[2] - left - 0.62)
        )
        panel.set_title(term.variables[0].name)
        # Odd columns are masked gaps between states, of zero width between adjacent bins.
        values = np.ma.array(
            term.class_effects[np.ix_(classes, axis.codes)].repeat(2, axis=1)[:, :-1]
        )
        values[:, 1::2] = np.ma.masked
        bounds = np.column_stack((axis.starts, axis.ends)).ravel()
        panel.draw_heat_map(bounds, values, _compute_scale_limit(term, self.main_effects))
        size = 7.5 if len(labels) < 12 else 6.5
        panel.axes.set_yticks(np.arange(len(labels)) + 0.5, labels, **get_text_options(size=size))
        panel.axes.invert_yaxis()
        panel.draw_state_axis(axis, term.state_probabilities)

    def _compute_limits(self, term: Effect) -> tuple[float, float]:
        """Return the axis limits shared by the main effects, widened to include `term`."""
        finite = term.class_effects[np.isfinite(term.class_effects)]
        limit = _compute_scale_limit(None, self.main_effects)
        return 1.08 * finite.min(initial=-limit), 1.08 * finite.max(initial=limit)


def _find_omitted_states(term: Effect, axis: StateAxis) -> Ints:
    """Return the codes of the states that have a nonzero frequency but are not on `axis`."""
    frequencies = (
        np.ones(term.scores.shape[1])
        if term.state_probabilities is None
        else term.state_probabilities
    )
    return np.setdiff1d(np.flatnonzero(frequencies), axis.codes)


def _compute_scale_limit(term: Effect | None, peers: list[Effect]) -> float:
    """Return an absolute effect that bounds 99% of the rows of `term` and of 75% of `peers`."""

    def compute_quantile(effect: Effect) -> float:
        weights = np.ones(effect.class_effects.shape) * (
            1 if effect.state_probabilities is None else effect.state_probabilities
        )
        sizes = np.abs(np.nan_to_num(effect.class_effects, posinf=0, neginf=0))
        return float(np.quantile(sizes, 0.99, weights=weights, method="inverted_cdf"))

    return max(
        float(np.quantile([*map(compute_quantile, peers)], 0.75)),
        compute_quantile(term) if term else 0,
        0.01,
    )


def _get_sign_colours(values: Floats) -> list[str]:
    return [style.BLUE if value >= 0 else style.VERMILION for value in values]
