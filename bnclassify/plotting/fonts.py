"""Fallback fonts for text in PNG and PDF files. Importing this imports matplotlib."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from bnclassify.utils.errors import BNClassifyWarning, warn

_DEFAULT_FAMILY = "DejaVu Sans"  # bundled with matplotlib


def find_font_families(text: str) -> list[str]:
    """Return installed font families that cover `text`. Warn once if glyphs are still missing."""
    missing = frozenset(map(ord, text)) - _load_default_code_points() - {ord("\n")}
    families = [_DEFAULT_FAMILY]
    for path in _list_font_files() if missing else ():
        with suppress(OSError, RuntimeError):  # a damaged font, or a bitmap-only one
            font = FT2Font(path)
            if covered := {code_point for code_point in missing if font.get_char_index(code_point)}:
                font_manager.fontManager.addfont(path)  # matplotlib's cache may predate the font
                families.append(font.family_name)
                missing -= covered
        if not missing:
            break
    if missing:
        _warn_once()
    return families


@cache
def _load_default_code_points() -> frozenset[int]:
    return frozenset(FT2Font(font_manager.findfont(_DEFAULT_FAMILY)).get_charmap())


@cache
def _list_font_files() -> list[str]:
    """Return font paths, regular sans-serif first, without the placeholder Last Resort font."""
    paths = [path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _warn_once() -> None:
    warn(
        "No installed font has all the characters of these names, so some show as boxes in PNG "
        "and PDF files. Save as SVG, or install a font that has them, such as Noto Sans CJK.",
        BNClassifyWarning,
    )
