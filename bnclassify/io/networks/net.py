"""NET, the language of Hugin, which SamIam also writes. An .oobn file wraps it in a class."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise

import numpy as np
from lark import Token

from bnclassify.core.nodes import (
    Axes,
    NodeDefinition,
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
from bnclassify.utils.errors import format_values, require

# A value is a flat run of text. Its parentheses say nothing that the order does not, so no rule
# is recursive and no file can nest.
_GRAMMAR = r"""
start: _item* | definition+
definition: "class" NAME "{" (_item | attribute)* "}"
_item: net | node | potential | instance
net: "net" _body
node: [DOMAIN] KIND NAME _body
potential: POTENTIAL "(" names ["|" names] ")" _body
instance: "instance" NAME BINDINGS _body
names: NAME*
_body: "{" attribute* "}"
attribute: NAME "=" (STRING | TEXT | COMPARISON)* ";"

DOMAIN.1: /(discrete|continuous|temporal)\b/
KIND.1: /(node|decision|utility|function)\b/
POTENTIAL: "potential"
NAME: /[^\s(){}|=;:"%]+/
BINDINGS: /:[^{}]*/
TEXT: /[^\s;"%{}=<>!](?:[^;"%{}=<>!]++|;(?=<INTERVAL_END>[\[\])]))*+/
COMPARISON: /[<>!=]=|[<>]/
%ignore /%[^\n]*/
""".replace("<INTERVAL_END>", syntax.INTERVAL_END)
_UNQUOTED_STATE = re.compile(rf"(?:{syntax.INTERVAL}|[^\s(),])++")

type Attributes = dict[str, list[Token]]


def read_nodes(content: bytes, encoding: str | None) -> list[NodeDefinition]:
    """Return the nodes in the file's `content`."""
    document = syntax.parse_text(_GRAMMAR, content, encoding)
    if classes := get_children(document, "definition"):
        require(
            len(classes) == 1,
            "It defines the classes "
            f"{format_values(parse_name(block.children[0]) for block in classes)}, and only a "
            "file with one class is read. Save a flattened network as .net.",
        )
        document = classes[0]
    for block in get_children(document, "instance"):
        with name_node_in_errors(parse_name(block.children[0]), block.children[0].line):
            raise syntax.make_unsupported_error("instance")
    variables = [_parse_variable(block) for block in get_children(document, "node")]
    tables = []
    for block in get_children(document, "potential"):
        keyword, child_names, parent_names = block.children[:3]
        require(
            len(child_names.children) == 1, f"The table at line {keyword.line} needs one variable."
        )
        parents = [parse_name(parent) for parent in parent_names.children] if parent_names else []
        tables.append(
            (
                parse_name(child_names.children[0]),
                parents,
                partial(_parse_table, block),
                keyword.line,
            )
        )
    return syntax.build_nodes(variables, tables)


def write_nodes(nodes: Sequence[ExportNode]) -> Iterator[str]:
    """Yield the lines of a file."""
    width, height = nodes[0].size
    bottom = max(node.corner[1] for node in nodes)
    yield f"net\n{{\n  node_size = ({width} {height});\n}}"
    for node in nodes:
        states = " ".join(f'"{state}"' for state in node.states)
        left, top = node.corner
        yield f'node {node.name}\n{{\n  label = "{node.name}";'
        yield f"  position = ({left} {bottom - top});"  # Hugin's y runs upwards
        if node.bins:
            yield f'  {BINS_PROPERTY} = "{node.bins}";'
        yield f"  states = ({states});\n}}"
    for node in nodes:
        family = f"{node.name} | {' '.join(node.parents)}" if node.parents else node.name
        # pgmpy takes any "node " for a declaration, even at the end of "lymph_node ".
        family = family.replace("node ", "node\n  ")
        yield f"potential ({family})\n{{\n  data = {_format_nested_table(node.table)};\n}}"


def _format_nested_table(table: Floats) -> str:
    body = (
        "\n    ".join(map(_format_nested_table, table))
        if table.ndim > 1
        else syntax.format_numbers(table)
    )
    return f"({body})"


def _parse_attributes(block: ParseTree) -> Attributes:
    parts = get_children(block, "attribute")
    return {str(part.children[0]): part.children[1:] for part in parts}


def _parse_variable(block: ParseTree) -> tuple[str, list[str], str]:
    domain, kind, name = block.children[:3]
    with name_node_in_errors(str(name), name.line):
        if kind != "node" or domain not in (None, "discrete"):
            raise syntax.make_unsupported_error(f"{domain or ''} {kind}".strip())
        attributes = _parse_attributes(block)
        states = _parse_list(attributes.get("states", []))
        states = states if states and all(states) else _name_unlabelled_states(attributes, states)
        return parse_name(name), states, " ".join(_parse_list(attributes.get(BINS_PROPERTY, [])))


def _parse_list(tokens: list[Token]) -> list[str]:
    """Return the items of a list in parentheses. pyAgrum quotes none, not even ``(40,90]``."""
    items: list[str] = []
    for is_quoted, group in groupby(tokens, lambda token: token.type == "STRING"):
        run = list(group)
        if is_quoted:
            items += map(parse_name, run)
            continue
        # The lexer splits a label such as >=5 into adjacent tokens.
        text = parse_name(run[0]).removeprefix("(") + "".join(
            " " * (token.start_pos != previous.end_pos) + parse_name(token)
            for previous, token in pairwise(run)
        )
        items += _UNQUOTED_STATE.findall(text)
    return items


def _name_unlabelled_states(attributes: Attributes, labels: list[str]) -> list[str]:
    """Name blank states by their numbers or intervals, or else by their indices."""
    values = _parse_list(attributes.get("state_values", []))
    if "".join(attributes.get("subtype", [])).strip() == "interval":
        values = [_format_interval(low, high) for low, high in pairwise(values)]
    if values:
        check_count(len(values), len(labels or values), "state values")
    return values or [label or str(index) for index, label in enumerate(labels)]


def _format_interval(low: str, high: str) -> str:
    if low.startswith("-inf"):
        return f"< {high}"
    return f">= {low}" if high.startswith("inf") else f"{low} to {high}"


def _parse_table(block: ParseTree, axes: Axes) -> Floats:
    attributes = _parse_attributes(block)
    require(
        "data" in attributes,
        "It has no data. If an expression defines it, have Hugin save the generated tables.",
    )
    text = " ".join(attributes["data"])
    require(text.count("(") == text.count(")"), "The parentheses of its data do not match.")
    values, shape = syntax.parse_numbers(text), get_table_shape(axes)
    check_count(len(values), int(np.prod(shape)), "probabilities")
    # Hugin scales rows as it loads them, and writes ones in a table that nobody has filled in.
    rows = values.reshape(-1, shape[-1])
    is_count_row = ((rows == np.floor(rows)) & (rows >= 0) & (rows < 2**53)).all(axis=1)
    rows[is_count_row] /= rows[is_count_row].sum(axis=1, keepdims=True).clip(1)
    return rows
