"""A network in the file formats of other programs."""

from collections.abc import Hashable
from typing import TypedDict

import numpy as np

from bnclassify.core.graphs import sort_topologically
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.state_parsing import format_bins
from bnclassify.data.schema import Schema
from bnclassify.io.networks import bif, xdsl
from bnclassify.io.networks.identifiers import make_state_names, make_variable_names
from bnclassify.io.networks.interchange import EXPORT_FORMATS, get_suffix
from bnclassify.io.networks.syntax import ExportNode
from bnclassify.plotting.positions import compute_node_corners
from bnclassify.utils.files import PathLike, write_atomically


class ExportedNames(TypedDict):
    """The name in the file of each variable, and of each state of each variable."""

    variables: dict[Hashable, str]
    states: dict[Hashable, dict[Hashable, str]]


def export_network(path: PathLike, schema: Schema, networks: NetworkMixture) -> ExportedNames:
    """Write a network in the format that the path's suffix names."""
    suffix = get_suffix(path, EXPORT_FORMATS)
    names: ExportedNames = {
        "variables": make_variable_names(schema.names, suffix),
        "states": {
            variable.name: make_state_names(variable.states) for variable in schema.variables
        },
    }
    nodes = _build_export_nodes(
        names, schema, networks, has_layout=EXPORT_FORMATS[suffix] is not bif
    )
    if EXPORT_FORMATS[suffix] is xdsl:  # the other formats keep the order of the columns
        nodes = [nodes[index] for index in sort_topologically(networks.get_parents())]
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(f"{line}\n" for line in EXPORT_FORMATS[suffix].write_nodes(nodes))
    return names


def _build_export_nodes(
    names: ExportedNames, schema: Schema, networks: NetworkMixture, *, has_layout: bool
) -> list[ExportNode]:
    """Return an `ExportNode` for each variable, with the class last."""
    identifiers = list(names["variables"].values())
    state_identifiers = [list(states.values()) for states in names["states"].values()]
    parents = networks.get_parents()
    size = min(max(80, 16 + 7 * max(map(len, identifiers))), 200), 40
    node_corners = compute_node_corners(parents, size) if has_layout else [(0, 0)] * len(parents)
    nodes = []
    for node in range(len(parents)):
        states = state_identifiers[node]
        table = np.exp(networks.families.get_table(networks.log_tables, node))
        # Other programs need at least two states, so a constant gets a second of probability 0.
        if len(states) == 1:
            states, table = [*states, f"not_{states[0]}"], np.concatenate((table, 0 * table), -1)
        table = np.broadcast_to(table, np.maximum(table.shape, 2))
        parent_names = [identifiers[parent] for parent in parents[node]]
        bins = format_bins(schema.variables[node])
        nodes.append(
            ExportNode(
                identifiers[node], states, parent_names, table, node_corners[node], size, bins
            )
        )
    return nodes
