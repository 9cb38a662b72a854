"""The fitted model of a network with unbinned numeric features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.mixed_queries import MixedQueryEngine
from bnclassify.gaussian.node_estimation import fit_nodes
from bnclassify.gaussian.nodes import GaussianNodes, compute_class_information
from bnclassify.gaussian.scores import compute_regression_gains, count_regression_parameters
from bnclassify.learning.model import ArcStrengths
from bnclassify.learning.table_model import NetworkModel, TableModel
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import require

UNBINNED_LIMITATIONS = {
    "tables": "with bins=None the numbers are regressions, not tables. Let them be binned.",
    "posterior": "with bins=None each regression is one estimate, with no posterior. Let the "
    "numbers be binned, or use GaussianBayes.",
}


@dataclass(frozen=True, eq=False)
class MixedModel(NetworkModel):
    """A conditional linear Gaussian network.

    Attributes
    ----------
    tables : TableModel
        The discrete variables, and the statistics of all. Continuous variables have no arcs in it.
    calibration_losses : ndarray or None
        If any variable is not normal, the held-out loss of each calibration candidate.
    """

    tables: TableModel
    nodes: GaussianNodes
    calibration_losses: Floats | None = None

    def __post_init__(self) -> None:
        schema, statistics, n_networks = (
            self.schema,
            self.tables.statistics,
            len(self.tables.networks),
        )
        sizes, positions = self.nodes.families.sizes.tolist(), self.nodes.positions.tolist()
        require(
            np.array_equal(sizes, schema.sizes) and positions == schema.continuous,
            f"nodes must have the schema's sizes {schema.sizes.tolist()} and continuous positions "
            f"{schema.continuous}; got {sizes} and {positions}.",
        )
        require(
            statistics and statistics.counts.continuous_statistics,
            "tables.statistics must hold moments; got none.",
        )
        require(n_networks == 1, f"tables must hold 1 network; got {n_networks}.")

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        """The variables."""
        return self.tables.schema

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability: "tables" and "posterior"."""
        return UNBINNED_LIMITATIONS

    @cached_property
    def query_engine(self) -> MixedQueryEngine:
        """The query engine of the network."""
        return MixedQueryEngine(self.schema, self.tables.engine, self.nodes)

    @property
    def moments(self) -> FamilyMoments:
        """The stored training moments of the continuous variables."""
        assert self.tables.statistics is not None
        assert isinstance(self.tables.statistics.counts.continuous_statistics, FamilyMoments)
        return self.tables.statistics.counts.continuous_statistics

    def get_training_range(self, position: int) -> tuple[float, float]:
        """Return the minimum and maximum of a continuous variable in the training rows."""
        return self.moments.scale.low[position], self.moments.scale.high[position]

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed states) plus the log density of the continuous values."""
        return self.query_engine.compute_log_joint(rows)

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Estimate the nanoseconds per row of `rows`."""
        return self.query_engine.estimate_cost(rows)

    def get_parents(self) -> Parents:
        """Return the parents at each position."""
        parents = self.tables.networks.get_parents()
        for node, position in enumerate(self.schema.continuous):
            parents[position] = self.nodes.families.get_members(node)[1:]
        return parents

    def compute_arc_strengths(self) -> ArcStrengths:
        """Return the arcs with their strengths."""
        return self._arcs

    @cached_property
    def _arcs(self) -> ArcStrengths:
        table_arcs, arcs = self.tables.compute_arc_strengths(), self.nodes.families.expand_arcs()
        strength = np.zeros(len(arcs))
        for depth in np.unique(arcs.parent_counts).tolist():
            moments = self.moments.compute_moments(arcs.take(arcs.parent_counts == depth))
            total_weight = moments.families.sum_tables(moments.weight).clip(1e-300)
            strength[arcs.parent_counts == depth] = (
                compute_regression_gains(moments, depth - 1) / total_weight
            )
        return ArcStrengths.merge_duplicates(
            np.append(table_arcs.parent, arcs.members[np.arange(len(arcs)), arcs.parent_counts]),
            np.append(table_arcs.child, arcs.members[:, 0]),
            np.append(table_arcs.strength, strength.round(12)),
            np.ones(len(table_arcs.child) + len(arcs)),
        )

    def compute_information(self) -> Floats:
        """Return each feature's mutual information with the class, in nats."""
        schema, information = self.schema, self.tables.compute_information()
        naive = Families.from_members(
            [(p, len(information)) for p in schema.continuous], schema.sizes
        )
        nodes = fit_nodes(naive, self.moments, smooth=True)
        prior = np.exp(self.tables.compute_log_joint(schema.create_missing_rows(1))[:, 0])
        mean, variance = (
            array.reshape(-1, len(prior))[nodes.is_nonconstant].T
            for array in (nodes.intercept, nodes.variance)
        )
        information[nodes.positions[nodes.is_nonconstant]] = compute_class_information(
            prior, mean, variance
        )
        return information

    def subtract_chance(self, information: Floats) -> Floats:
        """Return each feature's `information` minus its expected value under independence."""
        return self.tables.subtract_chance(information)

    def count_parameters(self) -> int:
        """Return the number of free parameters."""
        node_counts = count_regression_parameters(self.nodes.families, self.nodes.continuous)
        return self.tables.count_parameters() + int(node_counts[self.nodes.is_nonconstant].sum())

    def sample_rows(self, n_rows: int, generator: np.random.Generator) -> EncodedRows:
        """Draw `n_rows` rows from the model."""
        codes = self.tables.networks.sample(n_rows, generator)
        numbers = self.schema.create_missing_rows(n_rows).numbers
        numbers[self.nodes.positions] = self.nodes.sample(codes, generator)
        return EncodedRows(codes, numbers)
