"""What counting and structure searches require of the statistics of continuous variables."""

from typing import Protocol, Self, runtime_checkable

from bnclassify.core.families import Families
from bnclassify.utils.arrays import Flags, Floats, Ints


class LocalScore(Protocol):
    """A source of statistics that scores the families of continuous variables."""

    @property
    def continuous(self) -> Flags:
        """Whether each variable is continuous."""

    def compute_moments(self, families: Families) -> CachedLocalScore:
        """Return the statistics of `families`, each over the rows where it is complete."""

    def divide_by_class(self, divisors: Floats) -> LocalScore:
        """Return the source with each row's weight divided by the entry for its class."""

    def compute_relevance(self, families: Families) -> tuple[Floats, Flags]:
        """Return the log-likelihood gain of each family's parents, and whether its child varies."""

    def compute_gains(self, families: Families, criterion: str, given: int, rows: float) -> Floats:
        """Return the gain in `criterion` of each family's parents beyond its first `given`."""


@runtime_checkable
class CachedLocalScore(LocalScore, Protocol):
    """The statistics of fixed families, which merge across batches."""

    @property
    def families(self) -> Families:
        """The families whose statistics are cached."""

    def divide_by_class(self, divisors: Floats) -> Self:
        """Return the statistics with each row's weight divided by the entry for its class."""

    def recode(self, codes: list[Ints], families: Families) -> Self:
        """Return the statistics of `families` under new states, given the new code of each old."""

    def scale_weights(self, factor: float) -> Self:
        """Return the statistics with every weight multiplied by `factor`."""

    def merge(self, other: Self) -> Self:
        """Return the statistics of the rows of both."""
