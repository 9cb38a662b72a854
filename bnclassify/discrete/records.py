"""The records of this family in a saved file: each kind, with its class and its fields."""

from bnclassify.discrete.arc_averaging import AveragedArcs
from bnclassify.discrete.model import DiscreteModel
from bnclassify.learning.table_model import TABLE_MODEL_FIELDS

RECORDS = {
    "averaged_arcs": (AveragedArcs, "linked:with_arcs alone:without_arcs arc_prior"),
    "discrete_model": (
        DiscreteModel,
        f"{TABLE_MODEL_FIELDS} averaged details:diagnostics update_totals",
    ),
}
