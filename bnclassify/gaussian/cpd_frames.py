"""The regressions of continuous variables as DataFrames, in the units of their columns."""

import numpy as np
import pandas as pd

from bnclassify.data.indexes import build_flat_index, build_joint_index, build_state_index
from bnclassify.gaussian.mixed_model import MixedModel
from bnclassify.gaussian.model import GaussianModel


def build_node_frame(model: MixedModel, position: int, *, counts: bool) -> pd.DataFrame:
    """Return the regression of the node at `position` for each state of its discrete parents.

    With `counts`, a last column has the weight of the training rows in each state.
    """
    schema, nodes, node = model.schema, model.nodes, model.schema.continuous.index(position)
    parents = nodes.parents[node][nodes.parents[node] >= 0]
    cells, unit = slice(*nodes.families.offsets[node : node + 2]), nodes.unit[node]
    slopes = nodes.slopes[cells, : len(parents)] * unit / nodes.unit[parents]
    intercept = nodes.origin[node] + unit * nodes.intercept[cells] - slopes @ nodes.origin[parents]
    slope_names = [f"slope on {schema.names[parent]}" for parent in nodes.positions[parents]]
    columns = [intercept, slopes, unit * np.sqrt(nodes.variance[cells])]
    if counts:
        columns.append(
            model.moments.compute_moments(nodes.families.take(slice(node, node + 1))).weight
        )
    discrete = [
        schema.variables[p] for p in nodes.families.get_members(node) if not nodes.continuous[p]
    ]
    names = build_flat_index(["intercept", *slope_names, "sd", *["count"] * counts])
    return pd.DataFrame(np.column_stack(columns), build_joint_index(discrete), names)


def build_regression_frame(model: GaussianModel, position: int) -> pd.DataFrame:
    """Return each class's mean, sd and regression on its parents, for the feature at `position`."""
    schema, parents = model.schema, model.get_parents()[position][1:]
    index, predictors = (
        schema.continuous.index(position),
        np.searchsorted(schema.continuous, parents),
    )
    names = ["mean", "sd"]
    columns = [model.means[:, index], model.compute_regression(index, predictors[:0])[1]]
    if parents:
        names += [*(f"slope on {schema.names[parent]}" for parent in parents), "residual sd"]
        columns += model.compute_regression(index, predictors)
    return pd.DataFrame(
        np.column_stack(columns), build_state_index(schema.target), build_flat_index(names)
    )
