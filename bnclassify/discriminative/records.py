"""The records of this family in a saved file: each kind, with its class and its fields."""

from bnclassify.discriminative.model import DiscriminativeModel
from bnclassify.learning.table_model import TABLE_MODEL_FIELDS

RECORDS = {
    "discriminative_model": (DiscriminativeModel, f"{TABLE_MODEL_FIELDS} non_predictive_arcs"),
}
