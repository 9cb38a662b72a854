"""The fitted model of ``parameters="conditional"``."""

from dataclasses import dataclass, field
from typing import ClassVar

from bnclassify.core.graphs import Arc
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False)
class DiscriminativeModel(TableModel):
    """A network whose tables and arcs were fitted to predict the class.

    Attributes
    ----------
    non_predictive_arcs : ndarray of shape (n_arcs, 2)
        The parent and child of each arc between features that is in no interaction.
    """

    non_predictive_arcs: Ints = field(kw_only=True)
    has_predictive_arcs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = self.non_predictive_arcs.shape
        require(shape[1:] == (2,), f"non_predictive_arcs must have 2 columns; got shape {shape}.")

    def find_non_predictive_arcs(self) -> set[Arc]:
        """Return the arcs between features that change no complete row's posterior."""
        return {(parent, child) for parent, child in self.non_predictive_arcs.tolist()}

    def _get_arc_counts(self) -> Floats:
        # Over fine bins, raw counts are dominated by sampling noise.
        return self.engine.compute_family_joints(self.networks.families)
