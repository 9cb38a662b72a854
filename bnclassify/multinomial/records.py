"""The records of this family in a saved file: each kind, with its class and its fields."""

from bnclassify.multinomial.model import MultinomialModel

RECORDS = {
    "multinomial_model": (
        MultinomialModel,
        "schema words starts:indptr labels:class_indices values documents:document_counts "
        "tally:weight_totals prior class_prior closed:has_fixed_classes design_effect "
        "temperature length_exponent losses",
    ),
}
