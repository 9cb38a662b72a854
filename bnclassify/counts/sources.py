"""Sources of contingency tables: rows in memory, or cached tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.bitsets import BitIndex, estimate_bitset_costs
from bnclassify.counts.continuous import CachedLocalScore, LocalScore
from bnclassify.counts.feature_grouping import add_grouped_counts
from bnclassify.counts.marginalization import Recoding, add_marginals
from bnclassify.counts.row_counts import add_row_counts, estimate_row_cost
from bnclassify.data.weights import divide_weights
from bnclassify.utils.arrays import Flags, Floats, Ints, compute_offsets
from bnclassify.utils.errors import require

type CountingStrategy = Literal["auto", "rows", "feature_groups", "bitsets"]
"""A pass over the rows for each family, a pass for each set of feature groups, or bitsets."""

# Nanoseconds of row passes below which the setup of another strategy takes longer than it saves.
_MIN_COST_FOR_BITSETS, _MIN_COST_FOR_GROUPS = 2e5, 2e6


class CountSource(Protocol):
    """A source of contingency tables, which is all that most learners see of the data."""

    @property
    def sizes(self) -> Ints:
        """The number of states of each variable; the class is last."""

    @property
    def continuous_statistics(self) -> LocalScore | None:
        """The source of moments, if continuous variables are nodes of the network."""

    def count(self, families: Families) -> Floats:
        """Return the flat tables of `families`, each over the rows where it is complete."""

    def divide_by_class(self, divisors: Floats) -> CountSource:
        """Return the counts with each row's weight divided by the entry for its class.

        The last entry is for rows with no label.
        """


class RowCounts:
    """Counts from encoded rows in memory."""

    def __init__(
        self,
        codes: Ints,
        sizes: Ints,
        weights: Floats | None = None,
        statistics: LocalScore | None = None,
    ) -> None:
        self.codes, self.sizes, self.weights, self.continuous_statistics = (
            codes,
            sizes,
            weights,
            statistics,
        )

    def count(self, families: Families, strategy: CountingStrategy = "auto") -> Floats:
        """Return the flat tables of `families`, each over the rows where it is complete.

        Every `strategy` gives the same result. Row passes count what bitsets cannot: weighted
        rows, and variables of many states.
        """
        out = np.zeros(families.offsets[-1])
        by_bitsets, bitset_costs, use_groups = self._choose_strategies(families, strategy)
        if by_bitsets.any():
            self._bit_index.add_counts(families, by_bitsets, bitset_costs, out)
        if not by_bitsets.all():
            add_counts = add_grouped_counts if use_groups else add_row_counts
            add_counts(self.codes, self.weights, families, ~by_bitsets, out)
        return out

    def divide_by_class(self, divisors: Floats) -> RowCounts:
        """Return the counts with each row's weight divided by the entry for its class."""
        weights = divide_weights(self.weights, self.codes[-1], divisors)
        statistics = self.continuous_statistics and self.continuous_statistics.divide_by_class(
            divisors
        )
        return RowCounts(self.codes, self.sizes, weights, statistics)

    @cached_property
    def _bit_index(self) -> BitIndex:
        return BitIndex(self.codes, self.sizes)

    def _choose_strategies(
        self, families: Families, strategy: CountingStrategy
    ) -> tuple[Flags, Floats, bool]:
        """Return the mask of families for bitsets, their costs, and whether to group the rest."""
        n_rows, costs = self.codes.shape[1], np.full(len(families), np.inf)
        pass_cost = estimate_row_cost(families) * n_rows
        is_large = strategy == "auto" and pass_cost * len(families) > _MIN_COST_FOR_BITSETS
        if self.weights is None and (is_large or strategy == "bitsets"):
            costs = estimate_bitset_costs(families, n_rows)
        if strategy != "auto":
            return costs < np.inf, costs, strategy == "feature_groups"
        index_cost = 0.0 if "_bit_index" in vars(self) else 0.8 * self.codes.size
        by_bitsets = (costs < pass_cost) & (np.maximum(pass_cost - costs, 0).sum() > index_cost)
        return by_bitsets, costs, np.count_nonzero(~by_bitsets) * pass_cost >= _MIN_COST_FOR_GROUPS


@dataclass(frozen=True, eq=False)
class CachedCounts:
    """Cached tables, which serve any family of the same variables in any order."""

    families: Families
    values: Floats
    continuous_statistics: CachedLocalScore | None = None

    def __post_init__(self) -> None:
        n_cells, minimum = self.families.offsets[-1], self.values.min(initial=0)
        require(
            self.values.shape == (n_cells,) and minimum >= 0,
            f"values must be {n_cells} counts >= 0; got shape {self.values.shape}, min {minimum}.",
        )
        require(self.families.members[:, 0].min() >= 0, "Each family needs a child; got -1.")
        if self.continuous_statistics and not np.array_equal(
            sizes := self.continuous_statistics.families.sizes, self.sizes
        ):
            raise ValueError(f"The moments must have state counts {self.sizes}; got {sizes}.")

    @classmethod
    def from_source(cls, counts: CountSource, families: Families) -> CachedCounts:
        """Count `families` in the source `counts`, and cache the result."""
        statistics = counts.continuous_statistics
        moments = (
            statistics.compute_moments(families.select_containing(statistics.continuous))
            if statistics
            else None
        )
        return cls(families, counts.count(families), moments)

    @property
    def sizes(self) -> Ints:
        """The number of states of each variable."""
        return self.families.sizes

    def count(self, families: Families) -> Floats:
        """Return the flat tables of `families`, summing out the class where necessary."""
        cached, n_families = self.families.members, len(families)
        # Learners mostly request one of the slices in which `all_up_to` lists the tables.
        for start in (0, len(cached) - len(self.sizes) - n_families, len(cached) - n_families):
            if 0 <= start <= len(cached) - n_families and _equals_ignoring_padding(
                cached[start : start + n_families], families.members
            ):
                return self.values[
                    self.families.offsets[start] : self.families.offsets[start + n_families]
                ]
        return self._marginalize(families, Recoding.identity(self.sizes))

    def divide_by_class(self, divisors: Floats) -> CachedCounts:
        """Return the counts with each row's weight divided by the entry for its class."""
        families = self.families.select_divisible(divisors)
        values = self.values if families is self.families else self.count(families)
        statistics = self.continuous_statistics and self.continuous_statistics.divide_by_class(
            divisors
        )
        return CachedCounts(families, values / divisors[families.find_cell_classes()], statistics)

    def recode(self, codes: list[Ints], families: Families) -> Floats:
        """Return the tables of `families`, given in `codes` the new code of each old state."""
        return self._marginalize(
            families, Recoding(np.concatenate(codes), compute_offsets(self.sizes))
        )

    def _marginalize(self, families: Families, recoding: Recoding) -> Floats:
        sources, out = self.families.find_indices(families), np.zeros(families.offsets[-1])
        return add_marginals(self.families, self.values, sources, families, recoding, out)


def _equals_ignoring_padding(padded: Ints, members: Ints) -> bool:
    width = members.shape[1]
    is_equal = padded[-1:, :width].tobytes() == members[-1:].tobytes()  # rejects most cases cheaply
    is_equal = is_equal and padded[:, :width].tobytes() == members.tobytes()
    return is_equal and not np.count_nonzero(padded[:, width:] >= 0)
