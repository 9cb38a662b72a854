"""Conversion between pgmpy's networks and their compiled form."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnclassify.core.graphs import sort_topologically
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.nodes import NodeDefinition, compile_nodes
from bnclassify.core.state_parsing import BIN_COUNT
from bnclassify.data.schema import Schema

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def from_pgmpy(network: Any, target: Hashable) -> tuple[Schema, NetworkMixture]:
    """Return the variables and tables of a discrete network, with `target` as the class."""
    if not hasattr(network, "check_model") or not all(
        hasattr(cpd, "state_names") for cpd in getattr(network, "cpds", [None])
    ):
        raise TypeError(f"Expected a pgmpy DiscreteBayesianNetwork; got {type(network).__name__}.")
    network.check_model()
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    names = sorted(network, key=lambda name: network.nodes[name].get("column", np.inf))
    nodes = [_build_node(cpds[name], network.nodes[name].get(BIN_COUNT)) for name in names]
    return compile_nodes(nodes, target)


def _build_node(cpd: Any, bin_count: int | None) -> NodeDefinition:
    # check_model has made sure that all the CPDs list each variable's states in one order.
    name, *parents = cpd.variables
    table = np.moveaxis(np.asarray(cpd.values, np.float64), 0, -1)
    states = cpd.state_names[name]
    return NodeDefinition(
        name, states, parents, lambda _: table, sum_tolerance=0.011, bin_count=bin_count
    )


def to_pgmpy(
    networks: NetworkMixture, names: Sequence[Hashable], states: Sequence[Sequence[Hashable]]
) -> "DiscreteBayesianNetwork":
    """Return the first of `networks` as a pgmpy network with these `names` and `states`."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork()
    # pgmpy's XDSL writer needs parents first, so each node records its column index.
    order = sort_topologically(networks.get_parents())
    network.add_nodes_from((names[index], {"column": index}) for index in order)
    for child, parents in enumerate(networks.get_parents()):
        network.add_edges_from((names[parent], names[child]) for parent in parents)
        table = np.exp(networks.families.get_table(networks.log_tables, child))
        # add_cpds would compare each table with all the others.
        network.cpds.append(
            TabularCPD(
                names[child],
                table.shape[-1],
                table.reshape(-1, table.shape[-1]).T,
                [names[parent] for parent in parents] or None,
                list(table.shape[:-1]) or None,
                {names[variable]: list(states[variable]) for variable in (child, *parents)},
            )
        )
    return network
