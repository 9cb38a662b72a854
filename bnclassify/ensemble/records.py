"""The records of this family in a saved file: each kind, with its class and its fields."""

from bnclassify.ensemble.kernel_density import KernelDensityMember
from bnclassify.ensemble.model import Ensemble, MissingPatterns
from bnclassify.ensemble.student_density import StudentTMember
from bnclassify.ensemble.table_member import Binnings, TableMember
from bnclassify.ensemble.target_encoding import TargetEncoding

RECORDS = {
    "binnings": (Binnings, "feature n_states bins"),
    "tables": (TableMember, "kind binnings members values n_fitted rates:encodings"),
    "rates": (TargetEncoding, "feature keys levels"),
    "kernel_density": (
        KernelDensityMember,
        "binnings mismatch points labels pseudo_counts n_neighbours power softening",
    ),
    "student": (
        StudentTMember,
        "feature centres:bin_means mean scale freedom:degrees_of_freedom special_states "
        "special_scores",
    ),
    "missing_patterns": (MissingPatterns, "feature state unseen"),
    "ensemble": (
        Ensemble,
        "schema prior members weights knots importance patterns relevance hubs dependence",
    ),
}
