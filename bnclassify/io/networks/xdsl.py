"""XDSL, the XML format of GeNIe and SMILE."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from bnclassify.core.nodes import (
    Axes,
    NodeDefinition,
    build_value_index,
    check_count,
    get_table_shape,
    name_node_in_errors,
)
from bnclassify.io.networks import syntax
from bnclassify.io.networks.syntax import BINS_PROPERTY, ExportNode, XmlElement
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import format_values, require


def read_nodes(content: bytes, encoding: str | None) -> list[NodeDefinition]:
    """Return the nodes in the file's `content`. Submodels affect only the display."""
    document = syntax.parse_xml("smile", content, encoding)
    nodes = [_parse_node(element) for element in document.get_elements("nodes/*")]
    if any(
        element.get("app", "").startswith("aGrUM")
        for element in document.get_elements("extensions/genie")
    ):
        ambiguous_nodes = [node.name for node in nodes if len(node.parents) > 1]
        require(
            not ambiguous_nodes,
            f"pyAgrum wrote it, and may have put the rows of {format_values(ambiguous_nodes)} "
            "in another order than GeNIe's. Save the network from pyAgrum as .bif instead.",
        )
    return nodes


def write_nodes(nodes: Sequence[ExportNode]) -> Iterator[str]:
    """Yield the lines of a file. Parents must come before their children."""
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<smile version="1.0" id="model" numsamples="10000" discsamples="10000">\n  <nodes>'
    for node in nodes:
        yield f'    <cpt id="{node.name}">'
        yield from (f'      <state id="{state}" />' for state in node.states)
        if node.parents:
            yield f"      <parents>{' '.join(node.parents)}</parents>"
        yield f"      <probabilities>{syntax.format_numbers(node.table.flat)}</probabilities>"
        if node.bins:
            yield f'      <property id="{BINS_PROPERTY}">{node.bins}</property>'
        yield "    </cpt>"
    yield '  </nodes>\n  <extensions>\n    <genie version="1.0" app="bnclassify" name="model">'
    for node in nodes:
        (left, top), (width, height) = node.corner, node.size
        yield f'      <node id="{node.name}">\n        <name>{node.name}</name>'
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{left} {top} {left + width} {top + height}</position>"
        yield "      </node>"
    yield "    </genie>\n  </extensions>\n</smile>"


def _parse_node(element: XmlElement) -> NodeDefinition:
    name = element.get("id", "")
    with name_node_in_errors(name, element.line):
        if element.tag not in _TABLE_PARSERS:
            raise ValueError(
                f"It is of the kind {format_values([element.tag])}; "
                f"only {format_values(_TABLE_PARSERS)} nodes are read."
            )
        if "dynamic" in element.attrib:
            raise ValueError("It belongs to a dynamic network. Unroll that in GeNIe first.")
        states = [state.get("id", "") for state in element.get_elements("state")]
        require(name and all(states), "It has no id, or one of its states has none.")
    parents = " ".join(element.get_texts("parents")).split()
    bins = element.findtext(f"property[@id='{BINS_PROPERTY}']", "")
    return NodeDefinition(
        name,
        states,
        parents,
        partial(_TABLE_PARSERS[element.tag], element),
        element.line,
        bins=bins,
    )


def _parse_deterministic_table(element: XmlElement, axes: Axes) -> Floats:
    *sizes, state_count = get_table_shape(axes)
    results = element.get_only_text("resultingstates").split()
    state_indices = build_value_index(axes[element.get("id")])
    check_count(len(results), math.prod(sizes), "resulting states")
    unknown = [state for state in results if state not in state_indices]
    require(
        not unknown, f"It results in {format_values(unknown[:1])}, which is not one of its states."
    )
    table = np.zeros((len(results), state_count))
    table[np.arange(len(results)), [state_indices[state] for state in results]] = 1
    return table


def _parse_noisy_max_table(element: XmlElement, axes: Axes) -> Floats:
    """Expand a node that takes the first state to which any parent, or the leak, drives it.

    `strengths` lists each parent's states from the strongest to the one with no effect.
    `parameters` has a distribution for each of those in turn, net of the leak, then the leak's.
    """
    *sizes, state_count = get_table_shape(axes)
    strengths = syntax.parse_numbers(" ".join(element.get_texts("strengths")))
    check_count(len(strengths), sum(sizes), "strengths")
    parameters = syntax.parse_numbers(element.get_only_text("parameters"))
    check_count(len(parameters), (sum(sizes) + 1) * state_count, "parameters")
    effects = parameters.reshape(-1, state_count)
    is_valid = ((effects >= 0) & (effects <= 1)).all() and np.allclose(effects.sum(1), 1, atol=0.01)
    require(
        is_valid, f"Its parameters must be probabilities, and each {state_count} must sum to 1."
    )
    # The probability of a state or a later one is a product over the causes.
    tails = effects[:, ::-1].cumsum(axis=1)
    tails /= tails[:, -1:].copy()
    table, start = tails[-1], 0
    for size in sizes:
        order = strengths[start : start + size]
        require(sorted(order) == [*range(size)], "Its strengths must list each parent state once.")
        table = table[..., None, :] * tails[start + order.argsort()]
        start += size
    probabilities: Floats = np.diff(table, prepend=0)[..., ::-1]
    return probabilities


_TABLE_PARSERS: dict[str, Callable[[XmlElement, Axes], Floats]] = {
    "cpt": partial(syntax.read_table, "probabilities"),
    "deterministic": _parse_deterministic_table,
    "noisymax": _parse_noisy_max_table,
}
