"""Shared by the network formats: grammar and XML parsing, number lists, and exported nodes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from bnclassify.core.nodes import Axes, NodeDefinition
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import LimitError, format_values, require

type ParseTree = Any
"""A lark Tree. Only its grammar knows which of its children are tokens."""

BINS_PROPERTY = "bnclassify_bins"
"""The node property that holds its cut points. Other programs ignore it."""

INTERVAL_END = r"[-+]?(?:[Ii]nf|\.?\d[\w.+-]*+)"
INTERVAL = rf"[\[(] ?{INTERVAL_END}[,;] ?{INTERVAL_END}[\[\])]"
"""Matches an unquoted state such as ``(40,90]`` from R, or ``[0;1.5[`` from pyAgrum."""

_ENCODING_ADVICE = "If the file has another encoding, name it, as in encoding='latin-1'."
_LATE_DECLARATION = re.compile(rb"\A((?:\xef\xbb\xbf)?)(\s++)(<\?xml[^>]*+>)")
_PYAGRUM_COMMENT = re.compile(rb"<!- OUTCOME[^<>\n]*->")  # version 2.2 omits a hyphen at each end
_STRING = r"""
STRING: /"(?:[^"\\]++|\\.)*+"/s
%ignore /\s+/
"""


@dataclass(frozen=True)
class ExportNode:
    """A node that is ready for any format: its name, states and parents are plain identifiers.

    Attributes
    ----------
    table : ndarray
        Its probabilities, with the axes ``(*parents, node)``.
    corner, size : (int, int)
        The top left of its box, and the width and height, in pixels. y runs downwards.
    bins : str
        The value of its `BINS_PROPERTY`, or "" if it has none.
    """

    name: str
    states: list[str]
    parents: list[str]
    table: Floats
    corner: tuple[int, int]
    size: tuple[int, int]
    bins: str


def parse_text(grammar: str, content: bytes, encoding: str | None) -> ParseTree:
    """Parse `content` by `grammar`, which may use STRING. Invalid bytes matter only in names."""
    text = content.decode(encoding or "utf-8-sig", errors="replace")
    try:
        return _build_parser(grammar).parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ValueError(f"It ends too soon, after line {error.line}.") from None
        excerpt = text[error.pos_in_stream :][:40].splitlines()[0]
        raise ValueError(
            f"Unexpected {excerpt!r} at line {error.line}, column {error.column}."
        ) from None


@cache
def _build_parser(grammar: str) -> Lark:
    return Lark(grammar + _STRING, parser="lalr")


def get_children(block: ParseTree, kind: str) -> list[ParseTree]:
    """Return the children of `block` that match the grammar rule `kind`."""
    return [part for part in block.children if isinstance(part, Tree) and part.data == kind]


def parse_name(token: Token) -> str:
    """Return the text of `token` without quotes or escapes."""
    text = re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.type == "STRING" else str(token)
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise ValueError(
            f"The name {format_values([text])} at line {token.line} cannot be decoded. "
            f"{_ENCODING_ADVICE}"
        )
    return text


def parse_numbers(text: str) -> Floats:
    """Return the numbers in `text`, separated by spaces, commas or parentheses."""
    return np.fromiter(
        (_parse_number(word[0]) for word in re.finditer(r"[^\s,()]+", text)), np.float64
    )


def _parse_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"{format_values([word])} is not a number.") from None


def format_numbers(row: Iterable[float], separator: str = " ") -> str:
    """Format `row` at full precision with no exponent, which some readers reject."""
    return separator.join(np.format_float_positional(number, trim="0") for number in row)


def find_bins_property(properties: Iterable[str]) -> str:
    """Return the value of `BINS_PROPERTY` among texts such as ``name = value``, or ""."""
    matches = (re.search(rf'{BINS_PROPERTY} = "?([^";]*)', text) for text in properties)
    return next((match[1] for match in matches if match), "")


def build_nodes(
    variables: Sequence[tuple[str, list[str], str]],
    tables: Iterable[tuple[str, list[str], Callable[[Axes], Floats], int]],
) -> list[NodeDefinition]:
    """Join each (name, states, bins) of `variables` to its one (name, parents, reader, line)."""
    declared, by_name = dict.fromkeys(name for name, _, _ in variables), {}
    for name, parents, reader, line_number in tables:
        subject = f"The table at line {line_number} is for {format_values([name])}"
        require(name in declared, f"{subject}, which is not declared.")
        require(name not in by_name, f"{subject}, which already has one.")
        by_name[name] = parents, reader, line_number
    missing = [name for name in declared if name not in by_name]
    require(not missing, f"It has no table for {format_values(missing)}.")
    return [
        NodeDefinition(name, states, *by_name[name], bins=bins) for name, states, bins in variables
    ]


def read_table(tag: str, element: XmlElement, _: Axes) -> Floats:
    """Return the numbers in the single child of `element` that is named `tag`."""
    return parse_numbers(element.get_only_text(tag))


def make_unsupported_error(kind: str) -> ValueError:
    """Return the error for a kind of node that a belief network cannot hold."""
    return ValueError(
        f"It is of the kind {format_values([kind])}; only discrete chance nodes are read."
    )


class XmlElement(Element):
    """An XML element with its line number. Names are in lower case, with no namespace."""

    line = 0

    def get_only_text(self, tag: str) -> str:
        """Return the text of the child named `tag`, which must occur exactly once."""
        texts = self.get_texts(tag)
        require(len(texts) == 1, f"<{self.tag}> at line {self.line} needs exactly one <{tag}>.")
        return texts[0]

    def get_texts(self, tag: str) -> list[str]:
        """Return the text of each child named `tag`."""
        return [(child.text or "").strip() for child in self.get_elements(tag)]

    def get_elements(self, path: str) -> list[XmlElement]:
        """Return the elements that match the XPath `path`."""
        return [child for child in self.iterfind(path) if isinstance(child, XmlElement)]


class _DepthLimitedBuilder(TreeBuilder):
    """Builds `XmlElement` trees, up to `limits.XML_DEPTH` levels."""

    def __init__(self) -> None:
        super().__init__(element_factory=XmlElement)
        self.depth = 0
        self.expat: Any = None

    def start(self, tag: str, attributes: dict[str, str], /) -> Any:
        self.depth += 1
        line_number = self.expat.CurrentLineNumber
        if self.depth > limits.XML_DEPTH:
            raise LimitError(
                f"Line {line_number} is nested past the limit of {limits.XML_DEPTH} levels."
            )
        element: Any = super().start(
            _normalize_xml_name(tag), {_normalize_xml_name(k): v for k, v in attributes.items()}
        )
        element.line = line_number
        return element

    def end(self, tag: str, /) -> Any:
        self.depth -= 1
        return super().end(_normalize_xml_name(tag))


def _normalize_xml_name(name: str) -> str:
    return name.rpartition("}")[2].lower()


def parse_xml(root: str, content: bytes, encoding: str | None) -> XmlElement:
    """Parse XML whose root element must be `root`. Entities and external files are rejected."""
    builder = _DepthLimitedBuilder()
    parser = DefusedXMLParser(target=builder, encoding="utf-8" if encoding else None)
    builder.expat = expat = parser.parser
    expat.specified_attributes = True  # a DTD's defaults would be copied into every element
    try:
        content = content.decode(encoding).encode() if encoding else content
        # Leading whitespace is moved, not removed, so that line numbers stay correct.
        content = _PYAGRUM_COMMENT.sub(b"", _LATE_DECLARATION.sub(rb"\1\3\2", content))
        parser.feed(content)
        document: XmlElement = parser.close()
    except DefusedXmlException:
        line_number = expat.CurrentLineNumber
        raise ValueError(
            f"Line {line_number} declares an XML entity, and those are not read."
        ) from None
    except LimitError:
        raise
    except ParseError as error:
        is_ascii = content[expat.ErrorByteIndex :][:4].isascii()
        advice = "" if is_ascii else f" {_ENCODING_ADVICE}"
        raise ValueError(f"It is not well-formed XML: {error}.{advice}") from None
    except (LookupError, ValueError) as error:
        raise ValueError(f"It is not well-formed XML: {error}. {_ENCODING_ADVICE}") from None
    require(
        document.tag == root, f"Its root element is {format_values([document.tag])}, not {root!r}."
    )
    return document
