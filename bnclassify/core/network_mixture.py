"""One discrete network, or a weighted mixture of several, compiled to flat arrays."""

from dataclasses import dataclass

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents, sort_topologically
from bnclassify.utils.arrays import Array, Floats, Ints, log
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False)
class NetworkMixture:
    """A weighted mixture of networks over the same variables.

    Attributes
    ----------
    families : Families
        For each network in turn, one family for each variable, in order.
    log_tables : ndarray
        Their log probability tables, in one flat array.
    log_weights : ndarray of shape (n_networks,)
        The log mixture weight of each network.
    """

    families: Families
    log_tables: Floats
    log_weights: Floats

    def __post_init__(self) -> None:
        families, n_variables = self.families, len(self.families.sizes)
        has_valid_length = (
            self.log_weights.ndim == 1 and len(families) == len(self) * n_variables > 0
        )
        in_order = has_valid_length and (
            families.members[:, 0].reshape(-1, n_variables) == range(n_variables)
        )
        require(
            np.all(in_order),
            f"families must list the {n_variables} variables in order for each network; got "
            f"{len(families)} families and log_weights of shape {self.log_weights.shape}.",
        )
        require(
            self.log_tables.shape == (families.offsets[-1],),
            f"log_tables must have {families.offsets[-1]} entries; got {self.log_tables.shape}.",
        )
        maximum = max(self.log_tables.max(), self.log_weights.max())
        require(maximum < 1e-6, f"log_tables and log_weights must be <= 0; got {maximum}.")

    def __len__(self) -> int:
        return len(self.log_weights)

    def get_member(self, index: int) -> NetworkMixture:
        """Return the network at `index`, as a mixture of one."""
        n_variables = len(self.families.sizes)
        start, stop = index * n_variables, (index + 1) * n_variables
        tables = self.log_tables[self.families.offsets[start] : self.families.offsets[stop]]
        return NetworkMixture(self.families.take(slice(start, stop)), tables, np.zeros(1))

    def get_parents(self, index: int = 0) -> Parents:
        """Return the parents of each variable in the network at `index`."""
        n_variables = len(self.families.sizes)
        return [self.families.get_members(index * n_variables + v)[1:] for v in range(n_variables)]

    def sample(self, n_rows: int, generator: np.random.Generator) -> Ints:
        """Draw codes of shape (n_variables, `n_rows`) by ancestral sampling."""
        codes = np.zeros((len(self.families.sizes), n_rows), np.int16)
        weights = np.exp(self.log_weights)
        network_indices = generator.choice(len(self), n_rows, p=weights / weights.sum())
        for index in np.unique(network_indices).tolist():
            rows, network = np.flatnonzero(network_indices == index), self.get_member(index)
            parents = network.get_parents()
            for child in sort_topologically(parents):
                cumulative = np.exp(network.families.get_table(network.log_tables, child)).cumsum(
                    axis=-1
                )
                parent_codes = tuple(codes[parent, rows] for parent in parents[child])
                draws = generator.random(len(rows)) * cumulative[..., -1][parent_codes]
                for state in range(cumulative.shape[-1] - 1):
                    codes[child, rows] += draws >= cumulative[..., state][parent_codes]
        return codes


def fix_class_prior(families: Families, log_tables: Floats, class_prior: Array | None) -> None:
    """Write `class_prior`, if given, into `log_tables`. The class must have no parents."""
    if class_prior is not None:
        starts = families.offsets[:-1][families.members[:, 0] == len(families.sizes) - 1]
        log_tables[starts[:, None] + np.arange(len(class_prior))] = log(class_prior)
