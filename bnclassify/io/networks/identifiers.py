"""Readable ASCII identifiers that every reader of network files accepts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable

_KEYWORDS = frozenset(
    [
        *("default", "discrete", "network", "probability", "property", "table", "type", "variable"),
        *("data", "experience", "net", "node", "potential", "states"),
    ]
)
_SIGNS = {
    **{"<=": "le", "≤": "le", ">=": "ge", "≥": "ge", "!=": "ne", "≠": "ne", "<": "lt", ">": "gt"},
    **{"+": "plus", "±": "plus_minus", "%": "percent", "&": "and"},
}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_MINUS = re.compile(r"(?<!\w)-(?=\.?\d)|-(?![\w.-]|\s+\w)|(?<=\de)-(?=\d)")


def make_variable_names(names: Iterable[Hashable], suffix: str) -> dict[Hashable, str]:
    """Map `names` to identifiers. The class comes last, and has priority in a collision.

    No two differ only by case, which GeNIe and pgmpy's BIF reader ignore.
    """
    *features, target = names
    make_name = _make_bif_identifier if suffix == ".bif" else _make_identifier
    identifiers = _make_unique_names(
        [target, *features], lambda text: make_name(text, "v"), str.lower
    )
    return {name: identifiers[name] for name in (*features, target)}


def make_state_names(states: Iterable[Hashable]) -> dict[Hashable, str]:
    """Map the `states` of one variable to unique identifiers."""
    return _make_unique_names(list(states), lambda text: _make_identifier(text, "s"), str)


def _make_unique_names(
    values: list[Hashable], make_name: Callable[[str], str], key: Callable[[str], str]
) -> dict[Hashable, str]:
    """Map `values` to names that are unique under `key`. A valid name is left unchanged."""
    names = {value: make_name(str(value)) for value in values}
    name_counts = Counter(map(key, names.values()))
    for index, value in enumerate(values):
        if not names[value] or name_counts[key(names[value])] > 1:
            names[value] = make_name(_replace_symbols_with_words(str(value))) or make_name(
                str(index)
            )
    assigned: set[str] = set()
    suffix_counts: Counter[str] = Counter()
    reserved = set(map(key, names.values()))
    for value in sorted(values, key=lambda value: names[value] != value):
        stem = name = names[value]
        while key(name) in (assigned if name == stem else reserved):
            suffix_counts[key(stem)] += 1
            name = f"{stem}_{suffix_counts[key(stem)] + 1}"
        assigned.add(key(name))
        reserved.add(key(name))
        names[value] = name
    return names


def _make_identifier(text: str, prefix: str) -> str:
    """Return the words of `text` joined by underscores, or "" if it has none."""
    text = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", text.replace("\N{MINUS SIGN}", "-"))
    text = "".join(map(_transliterate, unicodedata.normalize("NFKD", _MINUS.sub(" minus ", text))))
    name = "_".join(re.findall(r"\w+", text))
    is_valid = not name or (name[0].isalpha() and name.lower() not in _KEYWORDS)
    return name if is_valid else f"{prefix}_{name}"


def _make_bif_identifier(text: str, prefix: str) -> str:
    # pgmpy takes "table1" or "defaulted" for a keyword and a number, even inside a longer name.
    name = re.sub(r"(table|default)(?=\d)", r"\1_", _make_identifier(text, prefix))
    return re.sub("(table|default)(?=[eE])", lambda word: word[0].title(), name)


def _transliterate(character: str) -> str:
    """Return a letter without its accent, the name of a Greek one, and nothing for the rest."""
    if character.isascii():
        return character
    name = unicodedata.name(character, "")
    if letter := re.match(r"(?:LATIN|GREEK) \w+ (?:LETTER|LIGATURE) (.+?)(?: WITH .*)?$", name):
        letters = "ss" if character == "ß" else letter[1].split()[-1].lower()
        return letters.title() if character.isupper() else letters
    return "" if unicodedata.combining(character) else " "


def _replace_symbols_with_words(text: str) -> str:
    """Replace the symbols that an identifier would drop by words, to distinguish C from C#."""

    def get_symbol_name(sign: re.Match[str]) -> str:
        name = unicodedata.name(sign[0], "").lower().removesuffix(" sign")
        return f" { {'.': 'point', '-': 'dash', '#': 'hash', '*': 'star'}.get(sign[0], name) } "

    text = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", _MINUS.sub(" minus ", text))
    return re.sub(r"[^\w\s]", get_symbol_name, text)
