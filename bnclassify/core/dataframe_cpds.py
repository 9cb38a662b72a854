"""Node definitions from DataFrames in the layout that `cpd` returns."""

from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from bnclassify.core.nodes import Axes, NodeDefinition, build_table_from_rows, name_node_in_errors
from bnclassify.core.state_parsing import BIN_COUNT
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import format_values, require

_SUM_TOLERANCE = 1e-4  # stricter than for files, to catch typos such as [0.001, 0.99]


def build_nodes_from_frames(
    tables: Mapping[Hashable, pd.DataFrame | pd.Series],
) -> list[NodeDefinition]:
    """Return a node for each table. The names of a table's index are its parents."""
    if not isinstance(tables, Mapping):
        raise TypeError(f"tables must be a dict of DataFrames; got {type(tables).__name__}.")
    return [_build_node(name, table) for name, table in tables.items()]


def _build_node(name: Hashable, table: pd.DataFrame | pd.Series) -> NodeDefinition:
    if isinstance(table, pd.Series):
        with name_node_in_errors(name):
            require(
                list(table.index.names) in ([None], [name]),
                "A Series is for a node with no parents. Use a DataFrame, with a column a state.",
            )
        table = pd.DataFrame([table.to_numpy()], columns=table.index)
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"The table of {name!r} must be a DataFrame with a column for each state; "
            f"got {type(table).__name__}."
        )
    if table.columns.nlevels > 1 and "probability" in table:  # as from cpd(name, counts=True)
        table = table["probability"]
    parents = list(table.index.names)
    with name_node_in_errors(name):
        is_unnamed = parents == [None]
        is_transposed = name in parents or (is_unnamed and table.columns.name not in (None, name))
        require(
            table.columns.nlevels == 1 and not is_transposed,
            "Its states go in the columns, and the states of its parents in the index. "
            "If the table is the other way round, pass table.T.",
        )
        if is_unnamed and len(table) == 1:
            parents = []
        require(
            None not in parents,
            "Its index must bear the names of its parents, as in table.rename_axis('rain') or "
            "table.set_index(['rain', 'wind']). A node with no parents has a single row.",
        )
        require(not table.columns.hasnans, "One of its states is a missing value.")
    states, bin_count = table.columns.tolist(), table.attrs.get(BIN_COUNT)
    return NodeDefinition(
        name,
        states,
        parents,
        partial(_parse_probabilities, table),
        sum_tolerance=_SUM_TOLERANCE,
        bin_count=bin_count,
    )


def _parse_probabilities(table: pd.DataFrame, axes: Axes) -> Floats:
    try:
        rows: Floats = table.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    except TypeError, ValueError:
        non_numeric = [
            value for value in table.to_numpy().flat if not pd.api.types.is_number(value)
        ]
        raise ValueError(
            f"It holds {format_values(non_numeric, 3)} where probabilities belong. The states of "
            "a parent go in the index, as in table.set_index('rain')."
        ) from None
    if len(axes) == 1:
        return rows
    labels = table.index if table.index.nlevels > 1 else zip(table.index.get_level_values(0))
    return build_table_from_rows(zip(labels, rows, strict=True), axes)
