"""Validation of named nodes from any source, and their compilation to a schema and a network."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import SupportsIndex

import networkx as nx
import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.state_parsing import build_categories, build_feature, parse_bins
from bnclassify.data.schema import Schema
from bnclassify.data.targets import choose_label_dtype
from bnclassify.data.value_normalization import sort_values
from bnclassify.data.variables import Discrete
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, log
from bnclassify.utils.errors import BNClassifyWarning, LimitError, format_values, require, warn

type States = Sequence[Hashable]
type Axes = dict[Hashable, States]
"""The states of each parent of a node and then of the node itself, by name."""

_ADVICE = "Use a smaller network."


@dataclass(frozen=True)
class NodeDefinition:
    """A variable and its conditional probability table, not yet checked.

    Attributes
    ----------
    build_table : callable
        Given the axes, returns the probabilities in C order. A few lines of a file can define
        a huge table, so this is called only once the whole network is known to fit.
    line_number : int, optional
        The line of the file that defines it.
    sum_tolerance : float
        The tolerance on the sum of a row. It is larger if rounding explains the difference.
    bins : str
        The cut points that `export` wrote for it, if any: see `format_bins`.
    bin_count : int or None
        How many of its first states are numbers that stand for bins: see `mark_bins`.
    """

    name: Hashable
    states: States
    parents: Sequence[Hashable]
    build_table: Callable[[Axes], Floats]
    line_number: int | None = None
    sum_tolerance: float = 0.01
    bins: str = ""
    bin_count: int | None = None


def compile_nodes(
    nodes: Sequence[NodeDefinition], target: Hashable
) -> tuple[Schema, NetworkMixture]:
    """Validate `nodes`, and return their schema and network with `target` as the class."""
    by_name = _validate_graph(nodes)
    require(
        target in by_name, f"The network has no node {target!r}, only {format_values(by_name, 30)}."
    )
    by_name[target] = by_name.pop(target)
    classes = sort_values(by_name[target].states)  # scikit-learn's metrics expect sorted classes
    features = [_build_feature(node) for node in list(by_name.values())[:-1]]
    label = build_categories(target, classes)
    schema = Schema(tuple(features), label, True, choose_label_dtype(label, "O"))
    node_indices = {name: index for index, name in enumerate(by_name)}
    parents = [[node_indices[parent] for parent in node.parents] for node in by_name.values()]
    families = Families.from_parents(parents, schema.sizes)
    families.check_size(schema.names, _ADVICE)
    state_indices = build_value_index(by_name[target].states)
    class_order = [state_indices[state] for state in classes]
    tables, zero_row_reports = [], []
    for node in by_name.values():
        axes = {name: by_name[name].states for name in (*node.parents, node.name)}
        with name_node_in_errors(node.name, node.line_number):
            table = _validate_table(node, axes)
        if len(zero_rows := np.argwhere(~table.any(axis=-1))):
            table = np.where(table.any(axis=-1, keepdims=True), table, 1.0)
            suffix = f" and {len(zero_rows) - 1:,} more" * (len(zero_rows) > 1)
            zero_row_reports.append(
                f"node {node.name!r}, the {_describe_row(axes, zero_rows[0])}{suffix}"
            )
        if target in axes:
            table = table.take(class_order, list(axes).index(target))
        tables.append(table.ravel())
    if zero_row_reports:
        suffix = f"; and {len(zero_row_reports) - 8:,} more nodes" * (len(zero_row_reports) > 8)
        warn(
            f"Rows of zeros were replaced by uniform distributions: "
            f"{'; '.join(zero_row_reports[:8])}{suffix}. If those parent states can occur, give "
            "the rows probabilities.",
            BNClassifyWarning,
        )
    # Files round their probabilities, and summing out relies on rows that add up to one.
    return schema, NetworkMixture(
        families, log(families.normalize_tables(np.concatenate(tables))), np.zeros(1)
    )


@contextmanager
def name_node_in_errors(name: Hashable, line_number: int | None = None) -> Iterator[None]:
    """Prefix any ValueError raised in the block with the node's `name` and `line_number`."""
    try:
        yield
    except ValueError as error:
        error_type = LimitError if isinstance(error, LimitError) else ValueError
        raise error_type(
            f"Node {format_values([name])}{f' (line {line_number})' if line_number else ''}: "
            f"{error}"
        ) from None


def build_value_index(values: Iterable[Hashable]) -> dict[Hashable, int]:
    """Return a mapping from each of the distinct `values` to its index."""
    return {value: index for index, value in enumerate(values)}


def get_table_shape(axes: Axes) -> list[int]:
    """Return the shape of the table with these `axes`."""
    return [len(states) for states in axes.values()]


def check_count(actual: int, expected: int, description: str) -> None:
    """Raise ValueError unless the `actual` number of items is the `expected` one."""
    require(actual == expected, f"It has {actual:,} {description} where it needs {expected:,}.")


def build_table_from_rows(
    rows: Iterable[tuple[States, Floats]], axes: Axes, default: Floats | None = None
) -> Floats:
    """Return a table from (parent states, probabilities) `rows`; `default` fills any others."""
    *parents, _ = axes
    *sizes, width = get_table_shape(axes)
    state_indices = [build_value_index(axes[parent]) for parent in parents]
    table, filled = np.empty((*sizes, width)), np.zeros(sizes, bool)
    for label, row in rows:
        check_count(len(label), len(parents), f"states in the row label ({format_values(label)})")
        for parent, state_index, state in zip(parents, state_indices, label, strict=True):
            if state not in state_index:
                raise ValueError(
                    f"A row is for {parent!r} = {format_values([state])}, but the states of "
                    f"{parent!r} are {format_values(state_index)}."
                )
        index = tuple(
            state_index[state] for state_index, state in zip(state_indices, label, strict=True)
        )
        if filled[index]:
            raise ValueError(f"It has more than one {_describe_row(axes, index)}.")
        if len(row) != width:
            check_count(len(row), width, f"probabilities in the {_describe_row(axes, index)}")
        table[index], filled[index] = row, True
    if default is not None:
        check_count(len(default), width, "probabilities in the default row")
        np.copyto(table, default, where=~filled[..., None])
    elif not filled.all():
        raise ValueError(
            f"It has no {_describe_row(axes, np.unravel_index(filled.argmin(), sizes))}."
        )
    return table


def _validate_graph(nodes: Sequence[NodeDefinition]) -> dict[Hashable, NodeDefinition]:
    require(nodes, "The network has no nodes.")
    by_name: dict[Hashable, NodeDefinition] = {}
    names = {node.name: None for node in nodes}
    for node in nodes:
        with name_node_in_errors(node.name, node.line_number):
            require(node.name not in by_name, "Another node has the same name.")
            require(len(node.states), "It has no states.")
            for kind, values, limit in (
                ("state", node.states, limits.GIVEN_STATES),
                ("parent", node.parents, limits.GIVEN_PARENTS),
            ):
                if len(values) > limit:
                    raise LimitError(f"It has {len(values):,} {kind}s; the limit is {limit:,}.")
                repeated = [value for value, count in Counter(values).items() if count > 1]
                require(not repeated, f"It lists the {kind} {format_values(repeated, 1)} twice.")
            if unknown := [parent for parent in node.parents if parent not in names]:
                raise ValueError(
                    f"Its parent {format_values(unknown[:1])} is not among the nodes, "
                    f"which are {format_values(names, 30)}."
                )
        by_name[node.name] = node
    graph = nx.DiGraph((parent, node.name) for node in nodes for parent in node.parents)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [parent for parent, _ in nx.find_cycle(graph)]
        raise ValueError(f"The arcs form a cycle through {format_values(cycle)}.")
    return by_name


def _validate_table(node: NodeDefinition, axes: Axes) -> Floats:
    shape, values = get_table_shape(axes), node.build_table(axes)
    check_count(values.size, math.prod(shape), "probabilities")
    rows = values.reshape(-1, shape[-1])

    def build_error(row: int, problem: str) -> ValueError:
        row_description = _describe_row(axes, np.unravel_index(row, shape[:-1]))
        return ValueError(f"The {row_description} {problem}: {format_values(rows[row].tolist())}.")

    is_valid = ((rows >= 0) & (rows <= 1 + node.sum_tolerance)).all(axis=1)
    if not is_valid.all():
        raise build_error(int(is_valid.argmin()), "has a value that is not between 0 and 1")
    errors = np.abs(rows.sum(axis=1) - 1) - 1e-9
    # Programs write a row of zeros for parent states that their data never had.
    candidate_rows = np.flatnonzero(
        (errors > node.sum_tolerance) & (rows.any(axis=1) | (not node.parents))
    )
    for row in candidate_rows[errors[candidate_rows] > _bound_rounding_error(rows[candidate_rows])][
        :1
    ]:
        raise build_error(row, f"sums to {rows[row].sum():.6g}, not 1")
    return rows.reshape(shape)


def _bound_rounding_error(rows: Floats) -> Floats:
    """Return how far rounding to two decimals or more could have moved the sum of each row."""
    max_errors = np.zeros_like(rows)
    for decimals in (4, 3, 2):
        max_errors[np.abs(rows - rows.round(decimals)) < 1e-12] = 0.5 * 10.0**-decimals
    totals: Floats = max_errors.sum(axis=1).clip(max=0.05)
    return totals


def _describe_row(axes: Axes, index: Iterable[SupportsIndex]) -> str:
    """Return text that names the table row at the parent state codes `index`."""
    pairs = zip(axes, map(operator.index, index), strict=False)
    conditions = [f"{name!r} = {axes[name][code]!r}" for name, code in pairs]
    return f"row for {', '.join(conditions)}" if conditions else "row"


def _build_feature(node: NodeDefinition) -> Discrete:
    with name_node_in_errors(node.name, node.line_number):
        bins = parse_bins(node.name, node.states, node.bins) if node.bins else None
        return bins or build_feature(node.name, node.states, node.bin_count)
