"""Migration of plain records from format version 2 (release 0.2.0) to version 3."""

from typing import Any

import numpy as np

from bnclassify.io.saved.values import Record, map_records

# For each kind of record, the fields that version 3 adds, with the values that change no result.
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "bins": {"special_values": ()},
    "statistics": {"design_effects": None},
    "dirichlet": {"design_effects": None},
    "discrete_model": {"update_totals": None},
    "mixed_model": {"calibration_losses": None},
    "gaussian_model": {"calibration_losses": None},
    "unit": {"percent": False},
    "multinomial_model": {
        "design_effect": 1.0,
        "temperature": 1.0,
        "length_exponent": 0.0,
        "losses": None,
    },
}


def migrate(contents: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a version 2 file as those of version 3."""
    migrated: dict[str, Any] = map_records(contents, _migrate_record)
    if migrated["classifier"] == "AutoBayes":  # so that the argument tells what the model holds
        members = migrated["model"].fields["members"]
        migrated["arguments"]["store_rows"] = any(m.kind == "kernel_density" for m in members)
    return migrated


def _migrate_record(record: Record) -> Record:
    fields = _ADDED_FIELDS.get(record.kind, {}) | record.fields
    if record.kind == "student":
        fields["special_states"] = np.empty((2, 0), np.int64)
        fields["special_scores"] = np.empty((len(fields["mean"]), 0))
    if record.kind == "statistics" and fields["moments"] is not None:
        return Record("gaussian_statistics", fields)
    if name := {"mixed_model": "tables", "gaussian_model": "naive"}.get(record.kind):
        fields[name] = Record("table_model", fields[name].fields)
    if record.kind == "discrete_model":
        details = fields["details"] = dict(fields["details"])
        if "describing_arcs" in details:
            arcs = details["describing_arcs"].reshape(-1, 2).astype(np.int64)
            return Record("discriminative_model", fields | {"non_predictive_arcs": arcs})
        if "tally" in details:
            row_count, weight = details.pop("tally").tolist()
            fields["update_totals"] = Record("tally", {"n_rows": row_count, "weight": weight})
    return Record(record.kind, fields)
