"""One subplot of a grid. Margins are fixed in inches, since constrained layout is slow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from bnclassify.plotting import style
from bnclassify.plotting.axes import StateAxis
from bnclassify.plotting.figures import ChartOrAxes, get_text_options
from bnclassify.plotting.style import format_name, format_state
from bnclassify.utils.arrays import Array, Floats

CHARACTER_WIDTH = 0.062
"""The mean width of a tick label's character, in inches."""

type Box = tuple[float, float, float, float]
"""A left, top, width and height, in inches from the top left of a chart."""

_MAX_ROTATED_LENGTH = 12
_DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", [style.VERMILION, style.WHITE, style.BLUE]
).with_extremes(bad="#E2E5E9")


@dataclass(frozen=True)
class Panel:
    """Styled axes, with their left margin and their (width, height) in inches."""

    axes: Axes
    left_margin: float
    size: tuple[float, float]

    @classmethod
    def from_box(
        cls, chart: ChartOrAxes, box: Box, left: float, right: float, bottom: float
    ) -> Panel:
        """Add a panel inside `box` with margins in inches. If `chart` is an Axes, wrap it."""
        if isinstance(chart, Axes):
            dpi = chart.figure.dpi
            return cls(chart, 0.15, (chart.bbox.width / dpi, chart.bbox.height / dpi))
        x, top, width, height = box
        chart_width, chart_height = chart.get_size_inches()
        size = width - left - right, height - 0.36 - bottom
        corner = (x + left) / chart_width, 1 - (top + height - bottom) / chart_height
        axes = chart.add_axes(
            (*corner, size[0] / chart_width, size[1] / chart_height), facecolor=style.WHITE
        )
        for spine in axes.spines.values():
            spine.set(visible=False, color=style.GREY)
        axes.tick_params(color=style.GREY, labelcolor=style.CHARCOAL, labelsize=7.5, length=2.5)
        return cls(axes, left, size)

    def set_title(self, name: object) -> None:
        """Write `name` above the panel, aligned with the left of its box."""
        x, options = (
            (0.15 - self.left_margin) / self.size[0],
            get_text_options(size=9.5, weight="bold"),
        )
        self.axes.set_title(truncate_middle(name, 36), x=x, y=1, pad=8, ha="left", **options)

    def draw_heat_map(self, bounds: Array, values: Any, limit: float) -> None:
        """Draw `values`, clipped to ±`limit`, with column edges `bounds` and a colorbar."""
        options: dict[str, Any] = {"cmap": _DIVERGING, "norm": Normalize(-limit, limit)}
        rows, clipped_values = np.arange(len(values) + 1), values.clip(-limit, limit)
        mesh = self.axes.pcolormesh(bounds, rows, clipped_values, rasterized=True, **options)
        colorbar_axes = self.axes.inset_axes(
            (1 + 0.07 / self.size[0], 0.15, 0.08 / self.size[0], 0.7)
        )
        extend = "both" if (np.abs(values) > limit).any() else "neither"
        options = {"ticks": [-limit, 0, limit], "format": "{x:.2g}", "extend": extend}
        self.axes.figure.colorbar(mesh, colorbar_axes, **options)
        colorbar_axes.tick_params(length=0, labelsize=7, labelcolor=style.SLATE, pad=2)
        for spine in colorbar_axes.spines.values():
            spine.set_visible(False)
        for spine in self.axes.spines.values():
            spine.set(visible=True, linewidth=0.5)

    def draw_state_axis(self, axis: StateAxis, frequencies: Floats | None) -> None:
        """Draw the state labels under the panel, below a histogram of `frequencies` if given."""
        limits, bottom_axes = (axis.starts[0], axis.ends[-1]), self.axes
        bottom_axes.set(xlim=limits, xticks=[])
        if frequencies is not None:
            inch, widths = 1 / self.size[1], axis.ends - axis.starts
            bottom_axes = bottom_axes.inset_axes(
                (0, -0.33 * inch, 1, 0.28 * inch), xlim=limits, yticks=[]
            )
            # Clip the density so that one very frequent value does not flatten the histogram.
            density = (frequencies[axis.codes] / widths).clip(None, 8 / widths.sum())
            outline = np.column_stack((axis.starts, axis.starts, axis.ends, axis.ends)).ravel()
            heights = np.outer(density, [0, 1, 1, 0]).ravel()
            bottom_axes.fill(outline, heights, color=style.GREY, alpha=0.6, lw=0)
            bottom_axes.set_ylim(0, heights.max() or 1)
            bottom_axes.spines[["top", "left", "right"]].set_visible(False)
        bottom_axes.spines["bottom"].set(visible=True, color=style.GREY)
        bottom_axes.tick_params(color=style.GREY, length=2.5)
        self.set_state_ticks(bottom_axes, axis)
        options = get_text_options(size=6.5, color=style.SLATE)
        bottom_axes.set_xlabel(axis.note, loc="right", labelpad=1, **options)

    def set_state_ticks(self, axes: Axes, axis: StateAxis) -> None:
        """Set the x ticks of `axes` from `axis`, rotating the labels if they would overlap."""
        if compute_rotation_margin(axis, self.size[0]):
            labels = [
                format_state(label.replace("\n", " "), _MAX_ROTATED_LENGTH) for label in axis.labels
            ]
            angle = 90 if _is_crowded(axis, self.size[0]) else 40
            options = get_tick_options(
                rotation=angle, ha="right", va="center", rotation_mode="anchor"
            )
            axes.set_xticks(axis.ticks, labels, **options)
        else:
            axes.set_xticks(axis.ticks, axis.labels, **get_tick_options())


def compute_rotation_margin(axis: StateAxis, width: float) -> float:
    """Return the extra inches for rotated labels, or 0 if they fit `width` unrotated."""
    label_lengths = np.array([max(map(len, label.split("\n"))) for label in axis.labels])
    tick_gaps = np.diff(axis.ticks) / (axis.ends[-1] - axis.starts[0]) * width
    if (tick_gaps >= CHARACTER_WIDTH * ((label_lengths[1:] + label_lengths[:-1]) / 2 + 0.7)).all():
        return 0.0
    return (0.055 if _is_crowded(axis, width) else 0.035) * min(
        _MAX_ROTATED_LENGTH, int(label_lengths.max())
    )


def _is_crowded(axis: StateAxis, width: float) -> bool:
    return width / len(axis.ticks) < 0.17


def truncate_middle(name: object, max_length: int) -> str:
    """Truncate `name` to `max_length` in the middle, since similar names differ at either end."""
    text = format_name(name)
    return (
        text
        if len(text) <= max_length
        else f"{text[: (max_length - 1) // 2]}…{text[-(max_length // 2) :]}"
    )


def get_tick_options(**overrides: Any) -> dict[str, Any]:
    """Return the text properties of a tick label, plus `overrides`."""
    return get_text_options(size=7.5, **overrides)
