"""Names for time zone objects, and the time zones that are written after dates in text."""

import datetime as dt
import re
from collections.abc import Sequence
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

type OffsetSample = tuple[dt.datetime, dt.timedelta | None]
"""An instant, and the UTC offset of some zone at that instant."""

# IST is absent: it means India, Ireland or Israel.
_OFFSET_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5},
    **{"WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8},
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4},
    **{"AST": -4, "ADT": -3, "NST": -3.5, "NDT": -2.5},
}
_ZONED_TIME = re.compile(
    r"(?P<clock>.*:\d\d(\.\d+)?( ?[AaPp]\.?[Mm]\.?)?) ?(?P<zone>"
    r"(GMT|UTC)?(?P<sign>[+-])(?P<hours>[01]?\d)(:?(?P<minutes>[0-5]\d))?"
    rf"|{'|'.join(_OFFSET_HOURS)}|[A-Z]{{1,4}}T)( \([^()]+\))?"
)
# Among zones with the same offsets, these are tried first.
_PREFERRED_ZONES = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney"),
)


def split_zone(text: str) -> tuple[str, str | None, float]:
    """Return a date without its time zone, that zone, and its UTC offset in seconds or NaN."""
    match = _ZONED_TIME.fullmatch(text)
    if not match:
        return text, None, float("nan")
    hours = _OFFSET_HOURS.get(match["zone"], float("nan"))
    if match["sign"]:
        hours = int(match["sign"] + "1") * (int(match["hours"]) + int(match["minutes"] or 0) / 60)
    return match["clock"], match["zone"], round(3600.0 * hours, 0)


def get_zone_name(zone: dt.tzinfo) -> str | None:
    """Return a name that pandas reads as `zone`, or None if no named zone has its offsets."""
    # The text of a dateutil zone is the path of its file: tzfile('/usr/.../America/New_York').
    path = str(zone).removeprefix("tzfile('").removesuffix("')").rpartition("zoneinfo/")[2]
    if not isinstance(zone, dt.timezone) and path in _list_zones():
        return path
    if (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset))
    start = dt.datetime(2023, 1, 1, tzinfo=dt.UTC)
    instants = (start + dt.timedelta(days) for days in range(0, 2 * 365, 3))
    return find_zone([(instant, instant.astimezone(zone).utcoffset()) for instant in instants])


def find_zone(samples: Sequence[OffsetSample]) -> str | None:
    """Return the name of a zone that has the offsets in `samples`: fixed, if they are equal."""
    offsets = {offset for _, offset in samples}
    if len(offsets) == 1 and (offset := offsets.pop()) is not None:
        return str(dt.timezone(offset))
    for name in _list_zones() if samples else ():
        zone = ZoneInfo(name)
        if all(instant.astimezone(zone).utcoffset() == offset for instant, offset in samples):
            return name
    return None


@cache
def _list_zones() -> dict[str, None]:
    names = available_timezones() - {"localtime"}  # which differs between machines
    return dict.fromkeys(name for name in (*_PREFERRED_ZONES, *sorted(names)) if name in names)
