"""Bayes' rule for decisions: the action of minimum expected cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.variables import Categories
from bnclassify.utils.errors import format_value, format_values, require


def read_costs(costs: Any, target: Categories) -> pd.DataFrame:
    """Validate `costs`, and return it with its columns in the order of the classes of `target`."""
    if not isinstance(costs, pd.DataFrame | Mapping):
        raise TypeError(
            "costs must be a DataFrame with a row for each action and a column for each true "
            f"class ({format_values(target.states)}); got a {type(costs).__name__}."
        )
    table = pd.DataFrame(costs)
    codes = [target.vocabulary.find(label) for label in table.columns]
    require(
        sorted(codes) == list(range(len(target.states))),
        f"costs has the columns {format_values(table.columns)}, but needs one for each true class: "
        f"{format_values(target.states)}. Its rows are the actions.",
    )
    require(len(table), "costs has no rows. Give one for each action.")
    repeated = table.index[table.index.duplicated()]
    require(not len(repeated), f"costs repeats the actions {format_values(repeated)}. Rename them.")
    numbers = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for action, label in np.argwhere(~np.isfinite(numbers))[:1]:
        raise ValueError(
            f"costs has {format_value(table.iat[action, label])} for the action "
            f"{format_value(table.index[action])} and the class "
            f"{format_value(table.columns[label])}. Give a finite number, such as 0 for no cost."
        )
    return pd.DataFrame(numbers[:, np.argsort(codes)], table.index)


def compute_expected_costs(posteriors: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    """Return the expected cost of each action in each row, given costs from `read_costs`."""
    return pd.DataFrame(posteriors.to_numpy() @ costs.to_numpy().T, posteriors.index, costs.index)


def choose_min_cost_actions(posteriors: pd.DataFrame, costs: pd.DataFrame) -> pd.Series:
    """Return each row's action of minimum expected cost; the first, if several tie."""
    action_indices = compute_expected_costs(posteriors, costs).to_numpy().argmin(axis=1)
    return pd.Series(costs.index[action_indices].to_flat_index(), posteriors.index, name="action")
