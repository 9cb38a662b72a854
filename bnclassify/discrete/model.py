"""The fitted model of a discrete network with generative parameters, or of their average."""

from dataclasses import dataclass, field, replace

from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import NotDefinedError


@dataclass(frozen=True, eq=False)
class DiscreteModel(TableModel):
    """A `TableModel` whose tables were estimated for a given structure.

    Attributes
    ----------
    averaged : bool
        Whether the weights of a mixture are its members' posterior probabilities.
    diagnostics : dict
        By-products of the estimation, each under the name of its public attribute.
    update_totals : Tally or None
        For a given network, the rows that it has been updated with.
    """

    averaged: bool = False
    diagnostics: dict[str, Floats] = field(default_factory=dict)
    update_totals: SampleWeightTotals | None = None

    def get_member(self, index: int) -> DiscreteModel:
        """Return network `index` of the mixture as a separate model."""
        networks, posterior = self.networks.get_member(index), None
        if isinstance(self.posterior, DirichletPosterior):
            start = self.networks.families.offsets[index * len(self.schema.sizes)]
            cells = slice(start, start + len(networks.log_tables))
            arrays = self.posterior.counts[cells], self.posterior.prior[cells]
            posterior = DirichletPosterior(
                networks.families, *arrays, self.posterior.design_effects
            )
        return replace(self, networks=networks, posterior=posterior, averaged=False)

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood."""
        self.require_posterior("The marginal likelihood")
        if len(self.networks) > 1 and not self.averaged:
            raise NotDefinedError(
                "An average with fixed weights has no marginal likelihood. Use "
                "weights='marginal_likelihood', or ask one of members_."
            )
        return super().compute_log_evidence()
