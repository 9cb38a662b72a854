"""The record kinds of the current format, and their conversion to and from objects."""

import typing
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import to_dag
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.pgmpy_conversion import from_pgmpy, to_pgmpy
from bnclassify.counts.sources import CachedCounts
from bnclassify.counts.statistics import SampleWeightTotals, SufficientStatistics
from bnclassify.data.schema import Schema
from bnclassify.data.units import Unit
from bnclassify.data.variables import Bins, Categories, Continuous
from bnclassify.io.saved.values import Record
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.table_model import TABLE_MODEL_FIELDS, TableModel
from bnclassify.utils.errors import require

# The kinds and their fields are the format, and a change to one needs a new version. The classes
# are not: "field:attribute" keeps a field's name in the file when its attribute has another.
_RECORDS: dict[str, tuple[type, str]] = {
    "unit": (Unit, "kind zone day_first percent"),
    "categories": (Categories, "name values pooled missing_state"),
    "bins": (
        Bins,
        "name cut_points:edges unit values missing_state span digits means special_values",
    ),
    "continuous": (Continuous, "name unit"),
    "schema": (Schema, "features target named label_type"),
    "families": (Families, "members sizes"),
    "networks": (NetworkMixture, "families log_tables log_weights"),
    "counts": (CachedCounts, "families values numbers:continuous_statistics"),
    "tally": (SampleWeightTotals, "n_rows weight:total_weight"),
    "statistics": (
        SufficientStatistics,
        "schema tally:weight_totals counts closed:has_fixed_classes design_effects",
    ),
    "dirichlet": (DirichletPosterior, "families counts prior design_effects"),
    "table_model": (TableModel, TABLE_MODEL_FIELDS),
}
# Each model family lists its own in `records.py`.
for _path in sorted(Path(__file__).parents[2].glob("*/records.py")):
    _RECORDS |= import_module(f"bnclassify.{_path.parent.name}.records").RECORDS
_KINDS = {cls: kind for kind, (cls, _) in _RECORDS.items()}


def to_record(value: Any) -> Record | None:
    """Return the record for a library object, a graph or a RandomState; otherwise None."""
    if isinstance(value, nx.DiGraph) and getattr(value, "cpds", None):
        schema, networks = from_pgmpy(value, list(value)[-1])
        return Record("network", {"schema": schema, "networks": networks})
    if isinstance(value, nx.DiGraph):
        return Record("graph", {"nodes": list(value), "arcs": list(value.edges())})
    if isinstance(value, np.random.RandomState):
        return Record("random_state", {"state": value.get_state()})
    if kind := _KINDS.get(type(value)):
        return Record(
            kind,
            {field: getattr(value, name) for field, name in _get_field_attributes(kind).items()},
        )
    return None


def from_record(record: Record) -> Any:
    """Return the object for `record`, whose nested records are already converted."""
    kind, fields = record.kind, record.fields
    if kind == "network":
        schema = fields["schema"]
        return to_pgmpy(fields["networks"], schema.names, [v.states for v in schema.variables])
    if kind == "graph":
        dag = to_dag([], fields["nodes"])
        dag.add_edges_from(fields["arcs"])
        return dag
    if kind == "random_state":
        generator = np.random.RandomState()
        generator.set_state(fields["state"])
        return generator
    cls, arguments = _RECORDS[kind][0], {}
    for field, name in _get_field_attributes(kind).items():
        arguments[name] = fields[field]
        require(
            _matches_annotation(fields[field], _get_type_hints(cls)[name]),
            f"{kind}.{field} has the wrong type.",
        )
    return cls(**arguments)


def _get_field_attributes(kind: str) -> dict[str, str]:
    return {name.split(":")[0]: name.split(":")[-1] for name in _RECORDS[kind][1].split()}


_get_type_hints: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def _matches_annotation(value: Any, hint: Any) -> bool:
    """Check `value` against the annotation `hint`, since kernels do not check array types."""
    while isinstance(hint, typing.TypeAliasType):
        hint = hint.__value__
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Union:
        return any(_matches_annotation(value, option) for option in arguments)
    if isinstance(value, np.ndarray) or origin is np.ndarray:
        if hint is Any or not isinstance(value, np.ndarray) or "array" not in str(hint).lower():
            return hint is Any
        names = {"f": "float64", "i": "signedinteger", "b": "bool"}
        dtype_kinds = [kind for kind, name in names.items() if name in str(hint)]
        return value.dtype.kind in (dtype_kinds or names) and not (value != value).any()
    if origin in (tuple, list) and isinstance(value, origin):
        is_fixed_length = origin is tuple and ... not in arguments
        hints = arguments if is_fixed_length else arguments[:1] * len(value)
        return len(hints) == len(value) and all(map(_matches_annotation, value, hints, strict=True))
    if origin is dict and isinstance(value, dict):
        return all(_matches_annotation(item, arguments[1]) for item in value.values())
    if hint is float:
        return isinstance(value, int | float)
    return hint is Any or (origin is None and isinstance(value, hint))
