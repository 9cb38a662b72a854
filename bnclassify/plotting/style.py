"""Shared colours and text formatting. Hues are Okabe and Ito's, for colour-blind readers."""

import html
import re
import threading
import unicodedata

from bnclassify.data.variables import Categories
from bnclassify.utils.runtime import make_fork_safe

BLUE, VERMILION, AMBER, GREEN = "#0072B2", "#D55E00", "#E69F00", "#009E73"
CHARCOAL, SLATE, GREY, LIGHT_GREY, WHITE = "#1C2733", "#5B6773", "#A3ACB5", "#F1F3F5", "#FFFFFF"
IMPORTANCE_COLOURS = ("#F4F9FD", "#D7E8F6", "#AFD1EC", "#7FB6E0", "#539FD6")
"""From zero to maximum importance. Dark text is legible on all of them."""

drawing_lock = make_fork_safe(threading.RLock())
"""Held while Graphviz or matplotlib is imported or run, since both keep global state."""

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def get_importance_colour(relative_importance: float) -> str:
    """Return the node colour for `relative_importance`, a fraction of the maximum importance."""
    return IMPORTANCE_COLOURS[round(relative_importance**0.5 * (len(IMPORTANCE_COLOURS) - 1))]


def escape_unprintable(text: str) -> str:
    """Replace control characters and surrogates in `text` with their escape sequences."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def format_name(value: object, max_length: int = 120) -> str:
    """Return `value` as printable text, truncated to `max_length` characters."""
    text = escape_unprintable(str(value))
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_state(value: object, max_length: int = 40) -> str:
    """Return `value` as printable text of at most `max_length`, with floats to 6 digits."""
    return format_name(f"{value:.6g}" if isinstance(value, float) else value, max_length)


def describe_log_odds(target: Categories, max_length: int = 40) -> str:
    """Return the phrase that completes "the log odds of", for the class variable `target`."""
    if len(target.states) == 2:
        return " = ".join(
            format_state(value, max_length) for value in (target.name, target.states[1])
        )
    return "each class against the average class"


def wrap_text(text: str, width: int) -> list[str]:
    """Wrap `text` at `width`, between words where possible. A CJK character has width 2."""
    lines = [""]
    for word in re.findall(rf"[^\s_./\-\u2e80-\uffef]{{1,{width}}}[\s_./-]?|.", text):
        if lines[-1] and _measure_width(lines[-1] + word) > width + 1:
            lines.append("")
        lines[-1] += word
    return lines


def _measure_width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def escape_label(text: str) -> str:
    """Escape `text` for a Graphviz HTML label, where a backslash would start a substitution."""
    return html.escape(escape_unprintable(text)).replace("\\", "\\\\").replace("]", "&#93;") or " "


def format_percent(probability: float) -> str:
    """Format `probability` as a percentage, never rounding it to 0% or 100%."""
    if 0 < probability < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= probability < 1 else f"{probability:.1%}"
