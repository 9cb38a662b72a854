"""Factors that differ from row to row, as virtual evidence in a discrete network.

Each distinct scope gets one auxiliary child. The child has a state for each row with a factor on
that scope, whose probability is proportional to the factor, and one state for the remaining mass.
Each such row observes its state, and in every other row the child is barren. The variable
elimination of discrete networks then computes all the sums.

References
----------
Pearl (1988), Probabilistic Reasoning in Intelligent Systems, section 2.2.2.
"""

from dataclasses import dataclass, replace

import numpy as np

from bnclassify.core.families import Families, hash_members
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.inference.engine import InferenceEngine
from bnclassify.utils.arrays import Floats, Ints


@dataclass(frozen=True)
class VirtualEvidence:
    """A batch of rows, and a network that is extended with their factors.

    Attributes
    ----------
    codes : ndarray of shape (n_variables + n_auxiliary_children, n_rows)
    log_scales : ndarray of shape (n_rows,)
        Added to the engine's log probabilities, to undo the scaling of factors to probabilities.
    factors : Families
        The scope of each factor, as a family whose child is -1.
    table_indices : ndarray
        The index of each entry of each factor in the engine's flat tables.
    """

    engine: InferenceEngine
    codes: Ints
    log_scales: Floats
    factors: Families
    table_indices: Ints

    @classmethod
    def from_factors(
        cls,
        engine: InferenceEngine,
        codes: Ints,
        batch: Ints,
        rows: Ints,
        scopes: Ints,
        log_values: Floats,
    ) -> VirtualEvidence:
        """Extend `engine` for the rows of `codes` with the ascending indices `batch`.

        `rows` and `scopes` have an entry for each factor, and `log_values` concatenates them all.
        """
        base, n_rows, rows = engine.networks, len(batch), batch.searchsorted(rows)
        n_variables, width = len(codes), int((scopes >= 0).sum(axis=1).max(initial=0))
        scopes = np.hstack([np.full((len(scopes), 1), -1), scopes[:, :width]])
        factors = Families(scopes, base.families.sizes)
        _, first_factors, child = np.unique(hash_members(scopes, n_variables), True, True)
        # Factors with the same (child, row) pair are multiplied into one state of the child.
        pairs, pair = np.unique(child * n_rows + rows, return_inverse=True)
        pair_children, pair_rows = np.divmod(pairs, n_rows)
        states = np.arange(len(pairs)) - pair_children.searchsorted(pair_children)
        sizes, members = np.bincount(pair_children) + 1, scopes[first_factors]
        members[:, 0] = n_variables + np.arange(len(members))
        auxiliary = Families(members, np.append(base.families.sizes, sizes))
        parent_states = np.arange(len(log_values)) - factors.offsets[factors.cell_families]
        indices = (auxiliary.offsets[child] + states[pair])[factors.cell_families]
        indices += parent_states * sizes[child][factors.cell_families]
        maxima = np.maximum.reduceat(log_values, factors.offsets[:-1])
        tables = np.zeros(auxiliary.offsets[-1])
        np.add.at(tables, indices, log_values - maxima[factors.cell_families])
        tables -= np.log(sizes)[auxiliary.cell_families]
        remainders = auxiliary.row_starts[1:] - 1
        tables[remainders] = -np.inf
        tables[remainders] = np.log1p(-np.add.reduceat(np.exp(tables), auxiliary.row_starts[:-1]))
        terms = np.append(maxima, np.log(sizes)[pair_children])
        log_scales = np.bincount(np.append(rows, pair_rows), terms, n_rows).astype(np.float64)
        auxiliary_codes = np.full((len(members), n_rows), -1, np.int16)
        auxiliary_codes[pair_children, pair_rows] = states
        families = Families.concatenate(
            [Families(base.families.members, auxiliary.sizes), auxiliary]
        )
        networks = NetworkMixture(families, np.append(base.log_tables, tables), base.log_weights)
        codes = np.vstack([codes.take(batch, axis=1), auxiliary_codes])
        engine = replace(engine, networks=networks)
        return cls(engine, codes, log_scales, factors, indices + len(base.log_tables))

    def compute_log_marginal(self, query_variable: int) -> Floats:
        """Return log P(`query_variable`, the evidence), of shape (n_states, n_rows)."""
        return self.engine.compute_log_marginal(self.codes, query_variable) + self.log_scales

    def compute_posteriors(self) -> tuple[Floats, Floats]:
        """Return log P(evidence), and the concatenated posteriors of the factors' scopes."""
        counts = np.zeros(len(self.engine.networks.log_tables))
        log_evidence = self.engine.compute_log_marginal(self.codes, -1, counts)[0] + self.log_scales
        has_empty_scope = (self.factors.parent_counts == 0)[self.factors.cell_families]
        return log_evidence, np.where(has_empty_scope, 1.0, counts[self.table_indices])
