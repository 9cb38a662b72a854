"""XMLBIF 0.3, the XML form of BIF, which JavaBayes, Weka and pyAgrum write."""

from collections.abc import Iterator, Sequence
from functools import partial

from bnclassify.core.nodes import NodeDefinition, name_node_in_errors
from bnclassify.io.networks import syntax
from bnclassify.io.networks.syntax import BINS_PROPERTY, ExportNode, XmlElement
from bnclassify.utils.errors import require


def read_nodes(content: bytes, encoding: str | None) -> list[NodeDefinition]:
    """Return the nodes in the file's `content`."""
    networks = syntax.parse_xml("bif", content, encoding).get_elements("network")
    require(len(networks) == 1, f"It holds {len(networks)} networks, not one.")
    require(
        networks[0].find("probability") is None,
        "It has the <PROBABILITY> elements of XMLBIF 0.2, and only version 0.3 is read.",
    )
    variables = [_parse_variable(variable) for variable in networks[0].get_elements("variable")]
    tables = [
        (
            element.get_only_text("for"),
            element.get_texts("given"),
            partial(syntax.read_table, "table", element),
            element.line,
        )
        for element in networks[0].get_elements("definition")
    ]
    return syntax.build_nodes(variables, tables)


def write_nodes(nodes: Sequence[ExportNode]) -> Iterator[str]:
    """Yield the lines of a file."""
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<BIF VERSION="0.3">\n<NETWORK>\n  <NAME>model</NAME>'
    for node in nodes:
        yield f'  <VARIABLE TYPE="nature">\n    <NAME>{node.name}</NAME>'
        yield from (f"    <OUTCOME>{state}</OUTCOME>" for state in node.states)
        if node.bins:
            yield f"    <PROPERTY>{BINS_PROPERTY} = {node.bins}</PROPERTY>"
        yield f"    <PROPERTY>position = {node.corner}</PROPERTY>\n  </VARIABLE>"
    for node in nodes:
        yield f"  <DEFINITION>\n    <FOR>{node.name}</FOR>"
        yield from (f"    <GIVEN>{parent}</GIVEN>" for parent in node.parents)
        yield f"    <TABLE>{syntax.format_numbers(node.table.flat)}</TABLE>\n  </DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _parse_variable(variable: XmlElement) -> tuple[str, list[str], str]:
    name, kind = variable.get_only_text("name"), variable.get("type", "nature")
    with name_node_in_errors(name, variable.line):
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise syntax.make_unsupported_error(kind)
        states = variable.get_texts("outcome")
        require(name and all(states), "It has a blank name or state.")
    return name, states, syntax.find_bins_property(variable.get_texts("property"))
