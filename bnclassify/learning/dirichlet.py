"""The Dirichlet posterior of conditional probability tables, in closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammaln

from bnclassify.core.families import Families
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False)
class DirichletPosterior:
    """The posterior over the tables of `families`. With no pseudo-counts, its mean is the MLE."""

    families: Families
    counts: Floats
    prior: Floats
    design_effects: Floats | None = None
    """If given, the count equal to one effective row: for each class, and then unconditionally."""

    def __post_init__(self) -> None:
        cell_count = self.families.offsets[-1]
        require(
            self.counts.shape == self.prior.shape == (cell_count,),
            f"counts and prior must have shape ({cell_count},); "
            f"got {self.counts.shape} and {self.prior.shape}.",
        )
        effects = self.design_effects
        require(
            effects is None
            or (effects.shape == (self.families.sizes[-1] + 1,) and effects.min() > 0),
            f"design_effects must be positive, one for each class and one more; got {effects}.",
        )

    def to_effective_rows(self, values: Floats) -> Floats:
        """Convert the per-cell counts `values` to effective rows."""
        if self.design_effects is None:
            return values
        return values / self.design_effects[self.families.find_cell_classes(first_slot=1)]

    @property
    def effective_counts(self) -> Floats:
        """The counts in effective rows."""
        return self.to_effective_rows(self.counts)

    @cached_property
    def concentrations(self) -> Floats:
        """The parameters of the posterior."""
        return self.to_effective_rows(self.counts + self.prior)

    @property
    def mean(self) -> Floats:
        """The predictive probabilities. A row with no counts or pseudo-counts is uniform."""
        return self.families.normalize_tables(self.counts + self.prior)

    def compute_log_evidence(self) -> Floats:
        """Return each family's log-probability of its counts, with its table integrated out."""
        starts = self.families.row_starts[:-1]
        cells = self.to_effective_rows(self.prior), self.effective_counts
        prior, counts = (np.add.reduceat(values, starts) for values in cells)
        rows = np.add.reduceat(
            _compute_log_rising_factorial(*cells), starts
        ) - _compute_log_rising_factorial(prior, counts)
        return np.add.reduceat(rows, np.searchsorted(starts, self.families.offsets[:-1]))

    def draw_log_tables(self, generator: np.random.Generator) -> Floats:
        """Return the log probabilities of one posterior draw of the tables."""
        shapes, starts = self.concentrations, self.families.row_starts
        small, lengths = np.flatnonzero(shapes < 1), np.diff(starts)
        gammas = generator.standard_gamma(shapes + (shapes < 1))
        logs = np.log(gammas)
        # Gamma(a) is Gamma(a + 1) * U^(1/a), whose logarithm does not underflow for small a.
        with np.errstate(divide="ignore"):
            logs[small] -= generator.standard_exponential(len(small)) / shapes[small]
        gammas[small] = np.exp(logs[small])
        totals = np.add.reduceat(gammas, starts[:-1])
        if totals.min() < 1e-200:
            return logs - np.logaddexp.reduceat(logs, starts[:-1]).repeat(lengths)
        return logs - np.log(totals).repeat(lengths)

    def compute_quantile(self, index: int, level: float) -> Floats:
        """Return the `level` quantile of each cell of the table of family `index`."""
        shape = self.families.get_table(self.concentrations, index)
        other_concentrations = shape.sum(axis=-1, keepdims=True) - shape
        return np.where(
            (shape > 0) & (other_concentrations > 0),
            betaincinv(shape, other_concentrations, level),
            shape > 0,
        )


def _compute_log_rising_factorial(prior: Floats, counts: Floats) -> Floats:
    """Return log Gamma(prior + counts) - log Gamma(prior), and zero where nothing was counted."""
    result = np.zeros(len(counts))
    is_counted = counts > 0
    result[is_counted] = gammaln(prior[is_counted] + counts[is_counted]) - gammaln(
        prior[is_counted]
    )
    return result
