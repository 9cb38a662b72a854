"""Convert numbers, dates and durations between floats, NumPy types and text."""

import datetime as dt
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.time_zones import find_zone, split_zone
from bnclassify.data.value_normalization import to_ascii
from bnclassify.utils.arrays import Array, Floats
from bnclassify.utils.errors import require

DATE = re.compile(
    r"([a-z]+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](\d\d){1,2}"
    r"|(\d\d?\w{0,2}[ -][a-z]{3,9}|[a-z]{3,9}\.? \d\d?\w{0,2})[ ,.-]+(\d\d){1,2})([ T,].*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Unit:
    """What a numeric column measures. Dates and durations are stored as seconds.

    Attributes
    ----------
    zone : str or None
        For dates, the time zone of the stored local times.
    day_first : bool or None
        Whether 01/02/2024 is 1 February, if the training data determined that.
    percent : bool
        Whether the training data had percent signs. Then "8.9%" and 8.9 are equal.
    """

    kind: str = "number"
    zone: str | None = None
    day_first: bool | None = None
    percent: bool = False

    def __post_init__(self) -> None:
        require(
            self.kind in ("number", "date", "duration"),
            f"kind must be 'number', 'date' or 'duration'; got {self.kind!r}.",
        )
        if self.zone is not None:
            pd.Timestamp(0, tz=self.zone)

    def from_floats(self, values: Floats) -> Array:
        """Return the floats `values` as NumPy numbers, dates or durations."""
        if self.kind == "number":
            return values.copy()
        ticks = (values * 1e6).round().astype(np.int64)
        return ticks.view("M8[us]" if self.kind == "date" else "m8[us]")

    def format_value(self, value: float, digits: int) -> str:
        """Format `value` to the precision `digits`. With 17, the text parses back exactly."""
        if self.kind == "number" and digits >= 17:
            return repr(float(value) + 0.0).removesuffix(".0")
        if self.kind == "number":
            integer_digits = len(f"{abs(value):.0f}")
            precision = max(digits, integer_digits + 1) if integer_digits < 16 else digits
            return f"{value + 0.0:.{precision}g}"
        if self.kind == "duration":
            duration = pd.Timedelta(round(value * 1e6), "us")
            text = str(duration.round("s") if digits < 8 else duration)
            return text.removesuffix(" 00:00:00").removeprefix("0 days ")
        timestamp = pd.Timestamp(round(value * 1e6), unit="us")
        return str(timestamp.ceil("s") if digits < 8 else timestamp).removesuffix(" 00:00:00")

    def to_seconds(self, times: Any) -> Floats:
        """Return `times`, an index of dates or durations, as seconds."""
        if self.kind == "date":
            if times.tz is not None:
                times = (times.tz_convert(self.zone) if self.zone else times).tz_localize(None)
            times = times - pd.Timestamp(0, unit="s")
        return np.array(times.total_seconds(), np.float64)

    def parse(self, texts: list[str]) -> Floats:
        """Return each of `texts` as a float in this unit, or NaN if it does not parse."""
        ascii_texts = np.array(list(map(to_ascii, texts)), object)
        if self.percent:
            ascii_texts[:] = [text.removesuffix("%").rstrip() for text in ascii_texts]
        is_number = ~pd.isna(pd.to_numeric(ascii_texts, errors="coerce"))
        if self.kind == "number":  # Python rounds to the nearest float, and pandas may not
            return np.where(is_number, ascii_texts, np.nan).astype(np.float64)
        ascii_texts[is_number] = ""  # a bare number has no unit
        if self.kind == "duration":
            return self.to_seconds(pd.to_timedelta(ascii_texts, errors="coerce"))
        return self._parse_dates(ascii_texts)

    def _parse_dates(self, texts: Array) -> Floats:
        clocks, zones, offsets = _split_zones(texts)
        values = self._parse_clocks(clocks)
        if self.zone and (has_zone := ~pd.isna(zones)).any():
            instants = values[has_zone] - offsets[has_zone]  # NaN for an unknown abbreviation
            ticks = np.where(np.isnan(instants), pd.NaT.value, (instants * 1e6).round())
            values[has_zone] = self.to_seconds(pd.to_datetime(ticks.astype("M8[us]"), utc=True))
        return values

    def _parse_clocks(self, texts: Array) -> Floats:
        """Return the seconds of dates that have no time zone."""
        times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        values = self.to_seconds(times.tz_localize(None))
        unparsed = [
            index for index in np.flatnonzero(np.isnan(values)) if DATE.fullmatch(texts[index])
        ]
        if unparsed:
            order = infer_day_first(texts[unparsed]) if self.day_first is None else self.day_first
            for is_day_first in (False, True):  # pandas would also put the day first in 2024.01.02
                indices = [
                    index
                    for index in unparsed
                    if _starts_with_day(texts[index], order) is is_day_first
                ]
                options = {
                    "format": "mixed",
                    "errors": "coerce",
                    "utc": True,
                    "dayfirst": is_day_first,
                }
                times = pd.to_datetime(texts[indices], **options)
                values[indices] = self.to_seconds(times.tz_localize(None))
        return values


def infer_zone(texts: list[str], unit: Unit) -> str | None:
    """Return the time zone in which `texts` show local times, or else UTC.

    None means that the clocks are read as written: they have no zone, or all are in one whose
    abbreviation is unknown, such as IST.
    """
    clocks, zones, offsets = _split_zones(texts)
    known = np.flatnonzero(~np.isnan(offsets))
    unknown = set(zones[np.isnan(offsets)]) - {None}
    if not len(known) or (unknown and set(zones[known]) == {"GMT"}):  # Ireland has GMT and IST
        return None
    # Each offset is sampled, however rare it is.
    first_rows = known[np.unique(offsets[known], return_index=True)[1]]
    rows = np.union1d(first_rows, known[:: len(known) // 1000 + 1])
    instants = unit.parse(clocks[rows].tolist()) - offsets[rows]
    epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    samples = [
        (epoch + dt.timedelta(seconds=instant), dt.timedelta(seconds=offset))
        for instant, offset in zip(instants, offsets[rows], strict=True)
        if abs(instant) < 1e10  # not NaN, nor a sentinel such as the year 9999
    ]
    return find_zone(samples) or "UTC"


def _split_zones(texts: Any) -> tuple[Array, Array, Floats]:
    parts = np.array([split_zone(" ".join(text.split())) for text in texts], object).reshape(-1, 3)
    return parts[:, 0], parts[:, 1], parts[:, 2].astype(np.float64)


def infer_day_first(texts: Any) -> bool | None:
    """Return whether dates such as 20/08/2024 in `texts` start with the day; None if unclear."""
    orders = {_starts_with_day(text, None) for text in texts if _parse_day_and_month(text)} - {None}
    return orders.pop() if len(orders) == 1 else None


def _parse_day_and_month(text: str) -> tuple[int, int] | None:
    match = DATE.fullmatch(text)
    return (int(match["first"]), int(match["second"])) if match and match["first"] else None


def _starts_with_day(text: str, order: bool | None) -> bool | None:
    """Return whether `text` starts with the day; None if ambiguous or in conflict with `order`."""
    pair = _parse_day_and_month(text)
    if pair is None:
        return False
    date_order = pair[0] > 12 if max(pair) > 12 else order
    return date_order if order in (None, date_order) else None
