"""BIF, the Bayesian Interchange Format of JavaBayes, bnlearn and pgmpy."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, product

from lark import Token

from bnclassify.core.nodes import (
    Axes,
    NodeDefinition,
    build_table_from_rows,
    check_count,
    get_table_shape,
    name_node_in_errors,
)
from bnclassify.io.networks import syntax
from bnclassify.io.networks.syntax import (
    BINS_PROPERTY,
    ExportNode,
    ParseTree,
    get_children,
    parse_name,
)
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import require

# The format allows any text between blocks. Braces are refused there, to catch a misspelt keyword.
_GRAMMAR = r"""
start: (network | variable | probability | _PROSE)*
network: _NETWORK names "{" PROPERTY* "}"
variable: VARIABLE names "{" (type | PROPERTY)* "}"
type: "type" KIND ["[" SIZE "]" "{" states "}"] ";"
probability: PROBABILITY "(" names ")" "{" (row | default | table | PROPERTY)* "}"
row: "(" states ")" values
default: "default" values
table: "table" values
names: (NAME | STRING | SEPARATOR)*
states: (STATE | STRING | SEPARATOR)*
values: NUMBERS+ ";"

_NETWORK: /network\b/
VARIABLE: /variable\b/
PROBABILITY: /probability\b/
_PROSE.-1: /\w+|(?!\/\*)[^\s{}]/
KIND: /\w+/
SIZE: /\d{1,9}/
NAME: /(?:[^\s,|(){};"\/]++|\/(?![\/*]))++/
STATE: /(?:<INTERVAL>|[^\s,|){};"\/]|\/(?![\/*]))++/
SEPARATOR: /[,|]/
NUMBERS: /[-+.,\d][-+.,\deE\s]*/
PROPERTY: /property\b(?:[^;"]++|"[^"]*+")*+;/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
""".replace("<INTERVAL>", syntax.INTERVAL)


def read_nodes(content: bytes, encoding: str | None) -> list[NodeDefinition]:
    """Return the nodes in the file's `content`."""
    document = syntax.parse_text(_GRAMMAR, content, encoding)
    variables = [_parse_variable(block) for block in get_children(document, "variable")]
    declared = {name for name, _, _ in variables}
    tables = []
    for block in get_children(document, "probability"):
        keyword, names = block.children[:2]
        family = _split_names(names, lambda words: all(word in declared for word in words))
        require(family, f"The table at line {keyword.line} names no variable.")
        tables.append((family[0], family[1:], partial(_parse_table, block), keyword.line))
    return syntax.build_nodes(variables, tables)


def write_nodes(nodes: Sequence[ExportNode]) -> Iterator[str]:
    """Yield the lines of a file."""
    yield "network model {\n}"
    for node in nodes:
        yield f"variable {node.name} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        if node.bins:
            yield f'  property {BINS_PROPERTY} = "{node.bins}";'
        yield "}"
    states = {node.name: node.states for node in nodes}
    for node in nodes:
        condition = f" | {', '.join(node.parents)}" if node.parents else ""
        yield f"probability ( {node.name}{condition} ) {{"
        labels = product(*(states[parent] for parent in node.parents))
        for label, row in zip(labels, node.table.reshape(-1, len(node.states)), strict=True):
            start = f"({', '.join(label)})" if label else "table"
            yield f"  {start} {syntax.format_numbers(row, ', ')};"
        yield "}"


def _parse_variable(block: ParseTree) -> tuple[str, list[str], str]:
    keyword, names = block.children[:2]
    name, types = " ".join(map(parse_name, names.children)), get_children(block, "type")
    with name_node_in_errors(name, keyword.line):
        require(name and len(types) == 1, "A variable needs a name and exactly one type.")
        kind, size, name_list = types[0].children
        if kind != "discrete":
            raise syntax.make_unsupported_error(str(kind))
        require(size, "It has no states.")
        states = _split_to_count(name_list, int(size))
        check_count(len(states), int(size), "states")
    properties = (part for part in block.children if isinstance(part, Token))
    return name, states, syntax.find_bins_property(properties)


def _parse_table(block: ParseTree, axes: Axes) -> Floats:
    rows, defaults, tables = (get_children(block, kind) for kind in ("row", "default", "table"))
    require(len(defaults) < 2 and len(tables) < 2, "It has two default rows, or two tables.")
    if tables:
        require(not rows, "It has both a table and labelled rows.")
        values, shape = _parse_values(tables[0]), get_table_shape(axes)
        check_count(len(values), math.prod(shape), "probabilities")
        return values.reshape(shape[-1], -1).T  # only here the node's state varies slowest
    labelled = (
        (_split_to_count(row.children[0], len(axes) - 1), _parse_values(row)) for row in rows
    )
    return build_table_from_rows(labelled, axes, _parse_values(defaults[0]) if defaults else None)


def _parse_values(entry: ParseTree) -> Floats:
    return syntax.parse_numbers(" ".join(entry.children[-1].children))


def _split_to_count(name_list: ParseTree, count: int) -> list[str]:
    return _split_names(name_list, lambda words: len(words) == count)


def _split_names(name_list: ParseTree, is_valid: Callable[[list[str]], bool]) -> list[str]:
    """Return a name per word; if `is_valid` rejects those, a name per phrase between commas.

    JavaBayes separates names by spaces; bnlearn and pgmpy leave spaces inside unquoted names.
    """
    tokens: list[Token] = name_list.children
    words = [parse_name(token) for token in tokens if token.type != "SEPARATOR"]
    if is_valid(words):
        return words
    runs = groupby(tokens, lambda token: token.type == "SEPARATOR")
    phrases = [" ".join(map(parse_name, run)) for separator, run in runs if not separator]
    return phrases if is_valid(phrases) else words
