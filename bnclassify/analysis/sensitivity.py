"""The derivative of a class posterior with respect to each conditional probability.

References
----------
Darwiche (2003), A differential approach to inference in Bayesian networks.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclassify.analysis.queries import require_possible
from bnclassify.analysis.row_explanation import get_label_code
from bnclassify.core.families import Families
from bnclassify.data.frames import to_object_array
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.joint import normalize_log_weights
from bnclassify.inference.query_engine import enumerate_joint_states
from bnclassify.learning.model import Model
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require

_LOG_ZERO = -600.0  # replaces log(0), so that its derivative can be divided out


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorDerivatives:
    """The computed values of a `Sensitivity`."""

    target: Hashable
    label: Hashable
    probability: float
    table: pd.DataFrame

    @classmethod
    def from_row(cls, model: Model, row: EncodedRows, label: Any = None) -> Self:
        """Differentiate P(label | row) by every entry that it depends on."""
        schema, query_engine = model.schema, model.query_engine
        target, networks = len(schema.features), query_engine.engine.networks
        require(
            row.codes[-1, 0] < 0, f"Leave the class {schema.target.name!r} out of the evidence."
        )
        log_scores = query_engine.compute_log_marginal(row, target)[:, 0]
        require_possible(schema, row, log_scores)
        label_index = int(log_scores.argmax()) if label is None else get_label_code(schema, label)
        engine = InferenceEngine(replace(networks, log_tables=networks.log_tables.clip(_LOG_ZERO)))
        posterior = normalize_log_weights(
            engine.compute_log_joint(row)[:, 0] + query_engine.compute_log_density(row)[:, 0]
        )
        codes = enumerate_joint_states(row, [target], schema.sizes).codes
        is_label = np.arange(len(log_scores)) == label_index
        families, tables = networks.families, np.exp(engine.networks.log_tables)
        # P(label, row) and P(others, row) are linear in each entry. These are their slopes.
        label_slopes, other_slopes = (
            _compute_covariation_slopes(
                families, tables, engine.compute_expected_counts(codes, posterior * mask)
            )
            for mask in (is_label, ~is_label)
        )
        entries = np.flatnonzero(
            families.sum_distributions(np.abs(label_slopes) + np.abs(other_slopes)) > 0
        )
        label_slopes = label_slopes[entries]
        other_slopes = other_slopes[entries]
        values = np.exp(networks.log_tables[entries])
        label_probability, other_probability = posterior[label_index], posterior[~is_label].sum()
        deltas = np.array([values * f / (1 - values + values * f) - values for f in (0.5, 2.0)])
        perturbed = (label_probability + deltas * label_slopes) / (
            1 + deltas * (label_slopes + other_slopes)
        )
        table = _describe_entries(schema, families, entries).assign(
            probability=values,
            derivative=label_slopes * other_probability - other_slopes * label_probability,
            halved=perturbed[0],
            doubled=perturbed[1],
        )
        table = table.sort_values("derivative", key=abs, ascending=False, kind="stable")
        return cls(
            schema.target.name,
            schema.target.states[label_index],
            float(normalize_log_weights(log_scores)[label_index]),
            table.reset_index(drop=True),
        )


def _compute_covariation_slopes(families: Families, tables: Floats, counts: Floats) -> Floats:
    """Return each entry's slope when the other entries of its row are rescaled in proportion."""
    slopes: Floats = counts / tables - _sum_other_entries(families, counts) / _sum_other_entries(
        families, tables
    ).clip(1e-300)
    slopes[np.repeat(families.shapes[:, 0] == 1, np.diff(families.offsets))] = 0.0
    return slopes


def _sum_other_entries(families: Families, values: Floats) -> Floats:
    """Return the sum of the other entries of each row, avoiding cancellation at a dominant one."""
    totals = families.sum_distributions(values)
    is_dominant = values > 0.75 * totals
    return np.where(
        is_dominant, families.sum_distributions(np.where(is_dominant, 0.0, values)), totals - values
    )


def _describe_entries(schema: Schema, families: Families, entries: Ints) -> pd.DataFrame:
    """Return the variable, state and parent states of each of the sorted flat indices `entries`."""
    states = [to_object_array(variable.states) for variable in schema.variables]
    family_indices, records = np.searchsorted(families.offsets, entries, "right") - 1, list[Any]()
    for index, offsets in pd.Series(entries - families.offsets[family_indices]).groupby(
        family_indices
    ):
        child, *parents = families.get_members(index)
        members, names = [*parents, child], [schema.names[parent] for parent in parents]
        codes = np.unravel_index(offsets, tuple(schema.sizes[members]))
        records += [
            (index // len(states), schema.names[child], state, dict(zip(names, given, strict=True)))
            for *given, state in zip(
                *(states[m][c] for m, c in zip(members, codes, strict=True)), strict=True
            )
        ]
    table = pd.DataFrame(records, columns=["member", "variable", "state", "given"], dtype=object)
    return table.astype({"member": int}).iloc[:, int(len(families) == len(states)) :]
