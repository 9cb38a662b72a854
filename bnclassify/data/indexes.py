"""Build pandas indexes of states and variable names."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from bnclassify.data.variables import Variable


def build_flat_index(states: Iterable[Hashable]) -> pd.Index:
    """Return a flat index of states or names, even if they are tuples."""
    values = list(states)
    try:
        return pd.Index(values, tupleize_cols=False)
    except UnicodeEncodeError:  # pandas' own strings cannot hold a lone surrogate
        return pd.Index(values, dtype=object, tupleize_cols=False)


def build_state_index(variable: Variable) -> pd.Index:
    """Return the states of `variable` as an index with its name."""
    return build_flat_index(variable.states).rename(variable.name)


def build_joint_index(parents: list[Variable]) -> pd.Index:
    """Return an index of every combination of the states of `parents`."""
    if not parents:
        return pd.Index(["prior"])
    levels = [build_state_index(parent) for parent in parents]
    codes = np.indices([len(states) for states in levels]).reshape(len(levels), -1)
    names = [parent.name for parent in parents]
    return levels[0] if len(levels) == 1 else pd.MultiIndex(levels, codes, names=names)
