"""The moments of families, from the partitions of a Dask DataFrame."""

from dataclasses import dataclass, replace
from functools import partial

from bnclassify.core.families import Families
from bnclassify.data.partitions import Partitions, reduce_delayed
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.row_moments import RowMoments
from bnclassify.gaussian.scores import MomentSource
from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.errors import NotCachedError


@dataclass(frozen=True)
class PartitionMoments(MomentSource):
    """Moments that take a pass over the partitions, unless they are in `cached`."""

    partitions: Partitions
    schema: Schema
    cached: FamilyMoments
    divisors: Floats
    continuous: Flags

    def compute_moments(self, families: Families) -> FamilyMoments:
        """Return the moments of `families`, each over the rows where it is complete."""
        try:
            return self.cached.compute_moments(families)
        except NotCachedError:
            compute_partition = partial(
                _compute_partition_moments, self.schema, families, self.divisors
            )
            moments: FamilyMoments = reduce_delayed(
                self.partitions.map(compute_partition, self.schema), FamilyMoments.merge
            )
            return moments

    def divide_by_class(self, divisors: Floats) -> PartitionMoments:
        """Return the moments with each row's weight divided by the entry for its class."""
        return replace(
            self, cached=self.cached.divide_by_class(divisors), divisors=self.divisors * divisors
        )


def _compute_partition_moments(
    schema: Schema, families: Families, divisors: Floats, rows: EncodedRows
) -> FamilyMoments:
    return RowMoments(schema, rows.divide_weights(divisors)).compute_moments(families)
