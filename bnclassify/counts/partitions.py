"""Counts from a Dask DataFrame: each partition is counted on its worker, and summed in a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.continuous import LocalScore
from bnclassify.counts.sources import CachedCounts, RowCounts
from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.data.partitions import Partitions, reduce_delayed
from bnclassify.data.schema import EncodedRows, get_code_dtype
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import NotCachedError

MAX_LOCAL_BYTES = 2**30
"""Bytes of codes to persist without a cluster, whose workers could spill them to disk."""

type _EncodedPartition = tuple[Ints, Floats | None]
"""The codes and weights of a partition, as plain arrays so that Dask knows their size."""


class _PartitionCounter:
    """Counts tables in passes over the encoded partitions.

    A second pass implies a structure search. From then on the encoded partitions are persisted for
    the lifetime of this object, and the source is not read again.
    """

    def __init__(self, partitions: Partitions, statistics: SufficientStatistics) -> None:
        self.partitions, self.statistics = partitions, statistics
        self._encoded: list[Any] = []
        self._pass_count = 0

    def count(self, families: Families, divisors: Floats) -> Floats:
        import dask

        self._pass_count += 1
        if self._pass_count == 1:
            self._encoded = self.partitions.map(_get_codes_and_weights, self.statistics.schema)
        elif self._pass_count == 2 and self._fits_in_memory(families.sizes):
            self._encoded = list(dask.persist(*self._encoded))
        # As one object, the request is sent to each worker once.
        request = dask.delayed((families.members, families.sizes, divisors), traverse=False)
        tables = [dask.delayed(_count_partition)(request, part) for part in self._encoded]
        return np.asarray(reduce_delayed(tables, np.add))

    def _fits_in_memory(self, sizes: Ints) -> bool:
        import dask

        row_bytes = np.dtype(get_code_dtype(int(sizes.max()))).itemsize * len(sizes)
        total_bytes = self.statistics.weight_totals.n_rows * (row_bytes + 8)
        return total_bytes <= MAX_LOCAL_BYTES or "distributed" in str(
            dask.config.get("scheduler", "")
        )


@dataclass(frozen=True)
class PartitionCounts:
    """Counts that take a pass over the partitions, unless the first pass cached them."""

    counter: _PartitionCounter
    cached_counts: CachedCounts
    divisors: Floats
    continuous_statistics: LocalScore | None = None

    @classmethod
    def from_statistics(
        cls, partitions: Partitions, statistics: SufficientStatistics
    ) -> PartitionCounts:
        """Return the counts of `partitions`, in the weight units of their `statistics`."""
        divisors = np.full(statistics.schema.sizes[-1] + 1, statistics.weight_totals.unit_weight)
        return cls(_PartitionCounter(partitions, statistics), statistics.counts, divisors)

    @property
    def sizes(self) -> Ints:
        """The number of states of each variable."""
        return self.cached_counts.sizes

    def count(self, families: Families) -> Floats:
        """Return the flat tables of `families`."""
        try:
            return self.cached_counts.count(families)
        except NotCachedError:
            return self.counter.count(families, self.divisors)

    def divide_by_class(self, divisors: Floats) -> PartitionCounts:
        """Return the counts with each row's weight divided by the entry for its class."""
        cached, statistics = (
            self.cached_counts.divide_by_class(divisors),
            self.continuous_statistics and self.continuous_statistics.divide_by_class(divisors),
        )
        return PartitionCounts(self.counter, cached, self.divisors * divisors, statistics)


def _get_codes_and_weights(rows: EncodedRows) -> _EncodedPartition:
    return rows.codes, rows.weights


def _count_partition(
    request: tuple[Ints, Ints, Floats], partition: _EncodedPartition | None
) -> Floats | None:
    members, sizes, divisors = request
    return partition and RowCounts(partition[0], sizes, partition[1]).divide_by_class(
        divisors
    ).count(Families(members, sizes))
