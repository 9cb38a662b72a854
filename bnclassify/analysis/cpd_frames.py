"""Probability tables and sampled rows as DataFrames, labelled with names and states."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.core.state_parsing import get_bin_attributes
from bnclassify.data.indexes import build_flat_index, build_joint_index, build_state_index
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.variables import MISSING_STATE, Bins, Continuous
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import NotDefinedError, check_between


def build_cpd_frame(
    model: TableModel, variable_index: int, *, counts: bool, level: float | None
) -> pd.DataFrame:
    """Return the CPD of `variable_index`, with a row for each joint state of its parents.

    `counts` adds the training counts, and `level` the bounds of a credible interval.
    """
    families, variables = model.networks.families, model.schema.variables
    child, *parents = (variables[member] for member in families.get_members(variable_index))
    columns, index = build_state_index(child), build_joint_index(parents)
    arrays: dict[str, Floats] = {
        "probability": np.exp(families.get_table(model.networks.log_tables, variable_index))
    }
    if counts:
        if model.posterior is None:
            raise NotDefinedError("This network was given, not learnt, so it has no counts.")
        arrays["count"] = families.get_table(model.posterior.counts, variable_index)
    if level is not None:
        check_between("level", level, 0, 1)
        posterior = model.require_posterior("A credible interval")
        is_fixed = child is model.schema.target and model.class_prior is not None
        for name, tail in (("low", (1 - level) / 2), ("high", (1 + level) / 2)):
            arrays[name] = (
                arrays["probability"]
                if is_fixed
                else posterior.compute_quantile(variable_index, tail)
            )
    frames = {
        name: pd.DataFrame(values.reshape(len(index), -1), index, columns, copy=True)
        for name, values in arrays.items()
    }
    table = pd.concat(frames, axis=1) if len(frames) > 1 else frames["probability"]
    table.attrs.update(get_bin_attributes(child))
    return table


def decode_rows(schema: Schema, rows: EncodedRows) -> pd.DataFrame:
    """Return encoded `rows` as a DataFrame that the model accepts as input, the class last."""
    columns: list[Any] = []
    for variable_index, variable in enumerate(schema.variables):
        if isinstance(variable, Continuous):
            columns.append(variable.unit.from_floats(rows.numbers[variable_index]))
            continue
        has_missing_state = variable.missing_state or variable.states == (MISSING_STATE,)
        states = build_flat_index(variable.states[:-1] if has_missing_state else variable.states)
        codes = np.where(rows.codes[variable_index] < len(states), rows.codes[variable_index], -1)
        columns.append(pd.Categorical.from_codes(codes, states, ordered=isinstance(variable, Bins)))
    return build_dataframe(schema.names, columns)


def build_dataframe(names: Sequence[Hashable], columns: Sequence[Any]) -> pd.DataFrame:
    """Return a DataFrame of `columns`, whose `names` may be any hashable values, even repeated."""
    return pd.DataFrame(dict(enumerate(columns))).set_axis(build_flat_index(names), axis=1)
