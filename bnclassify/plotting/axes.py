"""The positions and tick labels of a feature's states along a chart axis."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from bnclassify.analysis.effects import Effect
from bnclassify.data.units import Unit
from bnclassify.data.variables import Bins, Categories, Discrete
from bnclassify.plotting.style import format_state
from bnclassify.utils.arrays import Floats, Ints

_MAX_CATEGORIES = 12
_MAX_LISTED_VALUES, _MAX_LABELLED_BINS = 8, 6
_SECONDS_PER_DAY = 86_400
_PERIOD_SECONDS = {
    "YS": 365 * _SECONDS_PER_DAY,
    "MS": 31 * _SECONDS_PER_DAY,
    "D": _SECONDS_PER_DAY,
    "h": 3600,
    "min": 60,
}


@dataclass(frozen=True)
class StateAxis:
    """The interval of a chart axis that each displayed state occupies.

    Attributes
    ----------
    codes, starts, ends : ndarray of shape (n_displayed,)
    ticks, labels : list
    n_contiguous : int
        The number of leading states that are adjacent bins.
    note : str
        A caption about a nonlinear scale or omitted states.
    """

    codes: Ints
    starts: Floats
    ends: Floats
    ticks: list[float]
    labels: list[str]
    n_contiguous: int = 0
    note: str = ""

    @property
    def midpoints(self) -> Floats:
        """The midpoint of each state's interval."""
        return (self.starts + self.ends) / 2


def build_state_axis(term: Effect, dimension: int = 0) -> StateAxis:
    """Return the axis for feature `dimension` of `term`. In a pair, every state has width 1."""
    variable, unit_width = term.variables[dimension], len(term.features) > 1
    frequencies = (
        term.state_probabilities.sum(axis=1 - dimension)
        if unit_width and term.state_probabilities is not None
        else term.state_probabilities
    )
    n_states = len(variable.states)
    # Omit special, missing and pooled states whose frequency is zero.
    n_regular = len(variable.values) if isinstance(variable, Categories) else variable.bin_count
    codes = np.flatnonzero(
        (np.arange(n_states) < n_regular) | (True if frequencies is None else frequencies > 0)
    )
    if isinstance(variable, Bins) and n_regular > (_MAX_LISTED_VALUES if variable.values else 1):
        axis = _build_bin_axis(
            variable, None if frequencies is None else frequencies[:n_regular], unit_width
        )
        return (
            _append_states(axis, build_category_axis(variable, codes[n_regular:]), unit_width)
            if len(codes) > n_regular
            else axis
        )
    if len(codes) > _MAX_CATEGORIES:
        order = np.argsort(
            -(abs(term.class_effects).max(0) if frequencies is None else frequencies), kind="stable"
        )
        truncated = build_category_axis(variable, np.sort(order[: _MAX_CATEGORIES - 1]))
        return replace(truncated, note=f"{len(truncated.codes)} of {len(codes):,}")
    return build_category_axis(variable, codes)


def build_category_axis(variable: Discrete, codes: Ints) -> StateAxis:
    """Return an axis with one labelled interval of width 1 for each state in `codes`."""
    starts = np.arange(len(codes), dtype=float)
    labels = [format_state(variable.states[code], 22) for code in codes]
    return StateAxis(codes, starts, starts + 1, (starts + 0.5).tolist(), labels)


def _build_bin_axis(variable: Bins, frequencies: Floats | None, unit_width: bool) -> StateAxis:
    """Return a linear axis, or one of unit-width bins if the distribution is too skewed."""
    edges, n_bins = variable.edges, len(variable.edges) + 1
    codes = np.arange(n_bins)
    if n_bins > _MAX_LABELLED_BINS and not unit_width:
        frequencies = np.ones(n_bins) if frequencies is None else frequencies + 1e-12
        # An outer bin is unbounded, so its width is set to match its neighbour's density.
        span, widths = edges[-1] - edges[0], np.diff(edges)[[0, -1]]
        margins = (widths * frequencies[[0, -1]] / frequencies[[1, -2]]).clip(
            span / 30, span / min(n_bins, 20)
        )
        is_uniform = np.ptp(np.diff(edges)) < widths[0] / 100
        margins = widths if is_uniform else margins
        bounds = np.array([edges[0] - margins[0], *edges, edges[-1] + margins[1]])
        cumulative = np.append(0, frequencies.cumsum()) / frequencies.sum()
        low, high = np.interp([0.2, 0.8], cumulative, bounds)
        if is_uniform or high - low > (bounds[-1] - bounds[0]) / 7:
            ticks = _choose_ticks(variable.unit, bounds[0], bounds[-1])
            return StateAxis(
                codes, bounds[:-1], bounds[1:], ticks, _format_ticks(variable, ticks), n_bins
            )
    max_ticks = 36 // (
        max(map(len, _format_ticks(variable, edges.tolist()[:: n_bins // 8 + 1]))) + 2
    )
    stride = (
        -(-(n_bins - 1) // int(np.clip(max_ticks, 2, 6)))
        if n_bins > _MAX_LABELLED_BINS or max_ticks < 4
        else 1
    )
    tick_indices = np.arange(1, n_bins)[(stride - 1) // 2 :: stride]
    labels, note = (
        _format_ticks(variable, edges[tick_indices - 1].tolist()),
        "uneven scale" * (n_bins > _MAX_LABELLED_BINS),
    )
    starts = codes.astype(np.float64)
    return StateAxis(codes, starts, starts + 1, starts[tick_indices].tolist(), labels, n_bins, note)


def _choose_ticks(unit: Unit, low: float, high: float) -> list[float]:
    """Return round numbers, dates or durations in [`low`, `high`] whose labels fit the axis."""
    period = next((name for name, span in _PERIOD_SECONDS.items() if high - low > 2 * span), None)
    if unit.kind == "date" and period:
        first, last = pd.DatetimeIndex(unit.from_floats(np.array([low, high])))
        start = first.floor("D" if period in ("YS", "MS") else period)
        ticks = replace(unit, zone=None).to_seconds(pd.date_range(start, last, freq=period))
    else:
        steps = (_SECONDS_PER_DAY, 3600, 60) if unit.kind == "duration" else ()
        step = next((step for step in steps if high - low > 2 * step), 1)
        locator = MaxNLocator(6, steps=[1, 2, 5])
        ticks = np.asarray(locator.tick_values(low / step, high / step), np.float64) * step
    ticks_in_range: list[float] = ticks[(low <= ticks) & (ticks <= high)].tolist()
    max_ticks = 36 // (
        max((len(unit.format_value(tick, 3)) for tick in ticks_in_range), default=1) + 2
    )
    return ticks_in_range[:: -(-len(ticks_in_range) // max(max_ticks, 2)) or 1]


def _append_states(axis: StateAxis, extra_axis: StateAxis, unit_width: bool) -> StateAxis:
    """Append the special and missing states of `extra_axis` to the bins, after a gap."""
    end, span = axis.ends[-1], axis.ends[-1] - axis.starts[0]
    # An axis fits about 34 characters; the bins get those that the extra labels do not use.
    lengths = np.array([len(label) + 1.5 for label in extra_axis.labels])
    character_width = span / max(34 - lengths.sum(), 12)
    offsets = 0.12 * span + character_width * (lengths.cumsum() - (lengths + lengths[0]) / 2)
    midpoints, width = (
        (end + extra_axis.midpoints, 1.0) if unit_width else (end + offsets, 0.08 * span)
    )
    n_bin_ticks = sum(tick < midpoints[0] - 0.22 * span for tick in axis.ticks)
    ticks, labels = midpoints.tolist(), extra_axis.labels
    if unit_width and span > _MAX_LABELLED_BINS:  # unit-width states fit only one shared label
        ticks, labels = [float(midpoints.mean())], ["\n".join(labels)]
    return replace(
        axis,
        codes=np.append(axis.codes, extra_axis.codes),
        starts=np.append(axis.starts, midpoints - width / 2),
        ends=np.append(axis.ends, midpoints + width / 2),
        ticks=[*axis.ticks[:n_bin_ticks], *ticks],
        labels=[*axis.labels[:n_bin_ticks], *labels],
    )


def _format_ticks(variable: Bins, values: list[float]) -> list[str]:
    """Format `values` with the fewest significant digits, at least 3, that keep them distinct."""
    if variable.unit.kind == "date" and np.diff(values).min(initial=np.inf) > 4 * _SECONDS_PER_DAY:
        values = [value // _SECONDS_PER_DAY * _SECONDS_PER_DAY for value in values]
    for digits in range(3, 18):
        labels = [variable.unit.format_value(value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return [label.replace(" ", "\n") if ":" in label else label for label in labels]
