"""The sufficient statistics of a batch of rows, and the merging of two batches."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.core.families import Families, check_model_size, hash_members
from bnclassify.counts.continuous import CachedLocalScore
from bnclassify.counts.feature_sets import exceeds_cell_budget
from bnclassify.counts.sources import CachedCounts
from bnclassify.data.categories import merge_variables
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.targets import choose_label_dtype
from bnclassify.data.variables import Categories
from bnclassify.data.weights import pool_design_effects
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import format_values, require


@dataclass(frozen=True)
class SampleWeightTotals:
    """The number of rows and the sum of their sample weights."""

    n_rows: float
    total_weight: float

    @classmethod
    def from_rows(cls, rows: EncodedRows) -> SampleWeightTotals:
        """Return the totals of `rows`."""
        return cls(len(rows), len(rows) if rows.weights is None else float(rows.weights.sum()))

    @property
    def unit_weight(self) -> float:
        """The weight that counts as one row. Weights that average under 1 are relative."""
        return min(1.0, self.total_weight / self.n_rows) if self.total_weight else 1.0

    def __add__(self, other: SampleWeightTotals) -> SampleWeightTotals:
        return SampleWeightTotals(
            self.n_rows + other.n_rows, self.total_weight + other.total_weight
        )

    def rescale_weights(self, rows: EncodedRows) -> EncodedRows:
        """Return `rows` with their weights divided by `unit_weight`."""
        return (
            rows if rows.weights is None else replace(rows, weights=rows.weights / self.unit_weight)
        )


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """The schema and the cached counts of a batch, including those of each variable alone."""

    schema: Schema
    weight_totals: SampleWeightTotals
    counts: CachedCounts
    has_fixed_classes: bool = False
    """Whether the classes were declared in advance, so that a new label is an error."""
    design_effects: Floats | None = None
    """The count that is worth one effective row of each class, unless that is 1 for all."""

    def __post_init__(self) -> None:
        sizes = self.schema.sizes
        if not np.array_equal(self.counts.sizes, sizes):
            raise ValueError(f"counts.sizes {self.counts.sizes} do not match schema.sizes {sizes}.")
        effects = self.design_effects
        require(
            effects is None or (effects.shape == (sizes[-1],) and (effects > 0).all()),
            f"design_effects must be {sizes[-1]} positive numbers; got {effects}.",
        )

    @property
    def class_weights(self) -> Floats:
        """The count of each class."""
        sizes = self.schema.sizes
        return self.counts.count(Families.from_members([[len(sizes) - 1]], sizes))

    def pool_design_effects(self) -> Floats | None:
        """Return the design effect of each class and then of all rows, or None if all are 1."""
        if self.design_effects is None:
            return None
        return pool_design_effects(
            self.design_effects, self.class_weights, self.weight_totals.n_rows
        )

    def count_effective_rows(self) -> CachedCounts:
        """Return the counts in effective rows, with the classes in their weighted proportions."""
        effects = self.pool_design_effects()
        return (
            self.counts
            if effects is None
            else self.counts.divide_by_class(np.full(len(effects), effects[-1]))
        )

    def count_categories(self) -> list[dict[Hashable, float]]:
        """Return the rows in each category of each variable, with weights scaled to average 1."""
        sizes = self.schema.sizes
        tables = np.split(self.counts.count(Families.from_variables(sizes)), sizes.cumsum()[:-1])
        scale = self.weight_totals.n_rows / tables[-1].sum()
        return [
            dict(zip(variable.values, (scale * table).tolist(), strict=False))
            if isinstance(variable, Categories)
            else {}
            for variable, table in zip(self.schema.variables, tables, strict=True)
        ]

    def merge(self, other: SufficientStatistics, *, keep_all: bool = False) -> SufficientStatistics:
        """Return the statistics of both batches. A state that only one has grows the tables.

        The tables are those that both have, less any that exceed the cell budget unless `keep_all`.
        """
        schema, codes = self._merge_schemas(other)
        hashes, other_hashes = (
            hash_members(batch.counts.families.members, len(schema.sizes))
            for batch in (self, other)
        )
        families = Families(
            self.counts.families.members[np.isin(hashes, other_hashes)], schema.sizes
        )
        families = families if keep_all else families.take(~exceeds_cell_budget(families))
        check_model_size(families.cell_counts.sum(), "The batch brings too many new states.")
        tally = self.weight_totals + other.weight_totals
        values = np.zeros(families.offsets[-1])
        moments, squares = list[CachedLocalScore](), np.zeros(schema.sizes[-1])
        for batch, recoding in zip((self, other), codes, strict=True):
            factor = batch.weight_totals.unit_weight / tally.unit_weight
            values += factor * batch.counts.recode(recoding, families)
            effects = 1.0 if batch.design_effects is None else batch.design_effects
            np.add.at(squares, recoding[-1], factor**2 * effects * batch.class_weights)
            if cached := batch.counts.continuous_statistics:
                moments.append(
                    cached.recode(
                        recoding, families.select_containing(cached.continuous)
                    ).scale_weights(factor)
                )
        counts = CachedCounts(families, values, moments[0].merge(moments[1]) if moments else None)
        combined = SufficientStatistics(schema, tally, counts, self.has_fixed_classes)
        if self.design_effects is None and other.design_effects is None:
            return combined
        effects = np.divide(
            squares, combined.class_weights, np.ones(len(squares)), where=squares > 0
        )
        return replace(combined, design_effects=effects)

    def _merge_schemas(self, other: SufficientStatistics) -> tuple[Schema, list[Any]]:
        """Return the schema of both batches, and each one's new codes for each variable."""
        pairs = zip(self.schema.variables, other.schema.variables, strict=True)
        n_rows = self.weight_totals.n_rows + other.weight_totals.n_rows
        merged = [merge_variables(a, b, n_rows, is_class=a is self.schema.target) for a, b in pairs]
        (*features, target), *codes = zip(*merged, strict=True)
        new_labels = [label for label in target.values if label not in self.schema.target.values]
        require(
            not (self.has_fixed_classes and new_labels),
            "y has labels that were not in classes on the first call: "
            f"{format_values(new_labels)}.",
        )
        labels = choose_label_dtype(target, self.schema.label_type)
        return Schema(tuple(features), target, self.schema.named, labels), codes
