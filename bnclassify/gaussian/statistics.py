"""The sufficient statistics of GaussianBayes: count tables, and the moments of each class."""

from dataclasses import dataclass, field

from bnclassify.counts.statistics import SufficientStatistics
from bnclassify.gaussian.moments import Moments
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False)
class GaussianStatistics(SufficientStatistics):
    """`SufficientStatistics` with the moments of the continuous variables in each class."""

    moments: Moments = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        expected = int(self.schema.sizes[-1]), len(self.schema.continuous)
        actual = self.moments.weight.shape[:2]
        require(actual == expected, f"moments must have the shape {expected}; got {actual}.")

    def compute_effective_moments(self) -> Moments:
        """Return the moments of each class in its own effective rows."""
        effects = self.pool_design_effects()
        return (
            self.moments
            if effects is None
            else self.moments.scale_weights(1 / effects[:-1, None, None])
        )

    def merge(self, other: SufficientStatistics, *, keep_all: bool = False) -> GaussianStatistics:
        """Return the statistics of both batches."""
        assert isinstance(other, GaussianStatistics)
        merged = super().merge(other, keep_all=keep_all)
        first, second = (
            batch.moments.recode_classes(codes[-1], merged.schema.sizes[-1]).scale_weights(
                batch.weight_totals.unit_weight / merged.weight_totals.unit_weight
            )
            for batch, codes in zip((self, other), self._merge_schemas(other)[1], strict=True)
        )
        return GaussianStatistics(**vars(merged), moments=first.merge(second))
