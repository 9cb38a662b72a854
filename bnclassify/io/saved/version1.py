"""Migration of plain records from format version 1 (release 0.1.0) to version 2."""

import re
from typing import Any

import numpy as np

from bnclassify.io.saved.values import Record, map_records
from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.errors import require

_KINDS = {
    "Measure": "continuous",
    "KeptCounts": "counts",
    "Summary": "statistics",
    "Gaps": "missing_patterns",
}
_FIELDS = {
    "gap_state": "missing_state",
    "edges": "cut_points",
    "summary": "statistics",
    "gaps": "patterns",
}
# What 0.1.0 held in its code, and not in the file.
_CONSTANTS: dict[str, dict[str, Any]] = {
    "unit": {"day_first": None},
    "bins": {"span": None, "digits": 6, "means": None},
    "counts": {"numbers": None},
    "normals": {"most_freedom": np.inf},
    "gaussian_model": {"losses": None},
    "student": {"freedom": 15.0},
    "tables": {"rates": ()},
    "ensemble": {"knots": np.array([0.0, 0.3])},
}


def migrate(contents: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a version 1 file as those of version 2."""
    migrated: dict[str, Any] = map_records(contents, _migrate_record)
    return migrated | {"arguments": _drop_ignored_arguments(migrated["arguments"])}


def _drop_ignored_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Drop the `arguments` that 0.1.0 ignored, which now raise an error."""
    is_bayes, prior_network = arguments.get("parameters") == "bayes", arguments.get("prior_network")
    prior = "prior_mean", "prior_variance", "prior_strength", "prior_mean_strength"
    ignored = [
        *["alpha"] * (not is_bayes or prior_network is not None or arguments["alpha"] == 1),
        *["equivalent_sample_size"] * (prior_network is None),
        *["search", "criterion"] * (arguments.get("dag") is not None),
        *prior * (not is_bayes),
    ]
    return {name: value for name, value in arguments.items() if name not in ignored}


def _build_weight_totals(counts: Record) -> Record:
    """Return the row count and total weight of `counts`. Version 1 took weights as frequencies."""
    members, sizes = (counts.fields["families"].fields[name] for name in ("members", "sizes"))
    ends = np.append(sizes, 1)[members].prod(axis=1).cumsum()
    end = ends[(members[:, 0] == len(sizes) - 1) & (members[:, 1:] < 0).all(axis=1)][0]
    total = float(counts.fields["values"][end - sizes[-1] : end].sum())
    return Record("tally", {"n_rows": total, "weight": total})


def _migrate_record(record: Record) -> Record:
    kind = _KINDS.get(record.kind) or re.sub(r"\B(?=[A-Z])", "_", record.kind).lower()
    fields = {_FIELDS.get(name, name): value for name, value in record.fields.items()}
    if kind in ("graph", "network"):
        names = ("nodes", "arcs") if kind == "graph" else ("schema", "networks")
        fields = dict(zip(names, fields["parts"], strict=True))
    if kind == "statistics":
        fields["tally"] = _build_weight_totals(fields["counts"])
    if kind == "moments":  # they were in the user's own origin and unit
        ones = np.ones(fields["weight"].shape[1])
        fields["scale"] = Record("scale", {"low": -ones, "high": ones, "rounding": 1e-13})
    if kind == "gaussian_model":
        features = fields["naive"].fields["schema"].fields["features"]
        continuous = np.array([*(feature.kind == "continuous" for feature in features), False])
        fields["naive"] = map_records(
            fields["naive"], lambda part: _insert_continuous_variables(part, continuous)
        )
    if kind == "ensemble":  # each feature that varied counted equally in a row's missing fraction
        used = fields.pop("used")
        fields["importance"] = np.bincount(used, minlength=len(fields["relevance"])) / max(
            len(used), 1
        )
    if kind == "tables":
        fields = _densify_tables(fields["kind"], fields["chains"].fields, fields["values"])
    return Record(kind, fields | _CONSTANTS.get(kind, {}))


def _densify_tables(kind: str, chains: dict[str, Any], values: Floats) -> dict[str, Any]:
    """Convert sparse tables, which listed only the entries that rows had reached, to dense ones.

    Each table split the entries of the one before by one more binning, or started afresh at depth
    0. A key was the entry split times the number of bins, plus the bin; 0 meant missing in both.
    """
    feature, is_bin_start = (chains["binnings"].fields[name] for name in ("feature", "opens"))
    bins, depths = is_bin_start.cumsum(axis=1) - 1, chains["depth"]
    members = np.full((len(depths), depths.max(initial=0) + 1), -1)
    keys = np.split(chains["keys"], chains["size"].cumsum()[:-1])
    scores = np.split(values, (chains["size"] + 1).cumsum()[:-1])
    tables, states, total = [values[:0].astype(np.float32)], np.empty((0, 0), np.int64), 0
    for table, (binning, depth) in enumerate(zip(chains["binning"], depths, strict=True)):
        members[table, : depth + 1] = chains["binning"][table - depth : table + 1]
        parent_entries, bin_codes = np.divmod(keys[table], bins[binning, -1] + 2)
        states = (
            np.vstack((states[:, parent_entries - 1], bin_codes - 1))
            if depth
            else bin_codes[None] - 1
        )
        shape = np.roll(bins[members[table, : depth + 1], -1] + 1, -1)
        total += shape.prod(dtype=float) * values.shape[1]
        require(total <= 2**28, f"Its tables have {total:,.0f} entries; the limit is {2**28:,}.")
        tables.append(np.zeros((shape.prod(), values.shape[1]), np.float32))
        tables[-1][np.ravel_multi_index(tuple(np.roll(states, -1, 0)), shape)] = scores[table][1:]
    sizes = np.full(len(feature), is_bin_start.shape[1])
    binnings = Record("binnings", {"feature": feature, "n_states": sizes, "bins": bins.ravel()})
    dense = {"members": members, "values": np.vstack(tables), "n_fitted": len(chains["keys"])}
    return {"kind": kind, "binnings": binnings, **dense}


def _insert_continuous_variables(record: Record, continuous: Flags) -> Record:
    """Add each `continuous` variable to the tables, as a child of the class with one state.

    Version 1 numbered the discrete variables alone.
    """
    fill_values = {"log_tables": 0.0, "values": 0.0, "counts": 0.0, "prior": 1.0}
    if "families" not in record.fields:
        return record
    old, fields = record.fields["families"].fields, dict(record.fields)
    sizes = np.ones(len(continuous), np.int64)
    sizes[~continuous] = old["sizes"]
    members = np.full((len(old["members"]) + continuous.sum(), 2), len(sizes) - 1)
    members[: len(old["members"]), 1] = -1
    members[: len(old["members"]), : old["members"].shape[1]] = np.append(
        np.flatnonzero(~continuous), -1
    )[old["members"]]
    members[len(old["members"]) :, 0] = np.flatnonzero(continuous)
    order = np.argsort(members[:, 0], kind="stable")
    ends = np.append(sizes, 1)[members].prod(axis=1).cumsum()
    require(ends[-1] <= 2**26, f"Its tables have {ends[-1]:,} entries; the limit is {2**26:,}.")
    for name in fill_values.keys() & fields.keys():
        padded: Floats = np.append(
            fields[name], np.full(continuous.sum() * sizes[-1], fill_values[name])
        )
        tables = np.split(padded, ends[:-1])
        fields[name] = np.concatenate([tables[family] for family in order])
    fields["families"] = Record("families", {"members": members[order], "sizes": sizes})
    return Record(record.kind, fields)
