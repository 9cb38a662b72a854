"""The evidence of a query."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bnclassify.data.schema import EncodedRows
from bnclassify.utils.arrays import Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """States, numbers, missing values, likelihoods and interventions, by variable index.

    Attributes
    ----------
    row : Rows
        One row of states and numbers, which may be missing.
    log_likelihoods : dict
        Soft evidence: for some discrete variables, the log likelihood of each state, up to a
        constant.
    interventions : tuple of int
        The variables whose states in `row` were set by intervention, not observed.
    """

    row: EncodedRows
    log_likelihoods: Mapping[int, Floats] = field(default_factory=dict)
    interventions: tuple[int, ...] = ()
