"""The fitted model of GaussianBayes: a density of numeric columns times a naive network."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.class_density_queries import ClassDensityQueryEngine
from bnclassify.gaussian.covariance_shrinkage import CANDIDATE_SHAPE
from bnclassify.gaussian.mixed_queries import MixedQueryEngine
from bnclassify.gaussian.moments import Moments, get_diagonals, scale_matrices
from bnclassify.gaussian.nodes import GaussianNodes, compute_class_information
from bnclassify.gaussian.normal_posterior import (
    LinearGaussianForest,
    NormalInverseWishartPosterior,
    compute_correlations,
)
from bnclassify.gaussian.scale import ScaledColumns
from bnclassify.gaussian.statistics import GaussianStatistics
from bnclassify.gaussian.student_regressions import (
    ClassConditionalDensity,
    compute_forest_covariance,
)
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.joint import JointScorer
from bnclassify.learning.model import ArcStrengths, Model
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import NotDefinedError, check_choice, require
from bnclassify.utils.runtime import serial_blas

COVARIANCE_TYPES = ("full", "tied", "tree", "diagonal")


@dataclass(frozen=True, eq=False)
class GaussianModel(Model):
    """Class-conditional Gaussian numeric features and naive categorical features.

    Attributes
    ----------
    tables : TableModel
        The class and the categorical features.
    posterior : Normals
        The posterior over the means and covariances.
    covariance : str
        One of `COVARIANCE_TYPES`.
    column_parents : ndarray
        Each column's parent, as an index into ``normals.columns``, or -1. Only "tree" has parents.
    shrinkage_losses : ndarray or None
        If held-out loss selected the prior, each candidate's loss summed over the batches so far.
    calibration_losses : ndarray or None
        The same for the calibration candidates, if any variable is not normal.
    """

    tables: TableModel
    posterior: NormalInverseWishartPosterior
    covariance: str
    column_parents: Ints
    shrinkage_losses: Floats | None = None
    calibration_losses: Floats | None = None

    def __post_init__(self) -> None:
        normals, n = self.posterior, len(self.posterior.columns)
        n_continuous, n_classes = len(self.schema.continuous), self.schema.sizes[-1]
        check_choice("covariance", self.covariance, COVARIANCE_TYPES)
        require(
            normals.columns.max(initial=-1) < n_continuous and len(normals.mean) == n_classes,
            f"normals must have {n_classes} classes and columns below {n_continuous}; got "
            f"{len(normals.mean)} classes and column {normals.columns.max(initial=-1)}.",
        )
        require(
            self.column_parents.shape == (n,)
            and ((self.column_parents >= -1) & (self.column_parents < n)).all(),
            f"column_parents must hold {n} indices in [-1, {n}); got shape "
            f"{self.column_parents.shape} and range [{self.column_parents.min(initial=-1)}, "
            f"{self.column_parents.max(initial=-1)}].",
        )
        require(
            isinstance(self.tables.statistics, GaussianStatistics),
            f"tables.statistics must hold moments; got {type(self.tables.statistics).__name__}.",
        )
        require(
            not self._is_dense or normals.scatter.shape[2] == n,
            f"normals.scatter must have {n} columns; got shape {normals.scatter.shape}.",
        )
        require(
            self.shrinkage_losses is None or self.shrinkage_losses.shape == CANDIDATE_SHAPE,
            f"shrinkage_losses must have shape {CANDIDATE_SHAPE}; got "
            f"{getattr(self.shrinkage_losses, 'shape', None)}.",
        )

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        """The variables."""
        return self.tables.schema

    @property
    def missing_capabilities(self) -> Mapping[str, str]:
        """The reason for each unsupported capability, such as a "posterior" over parameters."""
        return self.tables.missing_capabilities

    @property
    def _is_dense(self) -> bool:
        return self.covariance in ("full", "tied") and len(self.column_parents) > 0

    @property
    def _forest_parents(self) -> Ints | None:
        return None if self._is_dense else self.column_parents

    @cached_property
    def _columns(self) -> ScaledColumns:
        indices, scale = self.posterior.columns, self._moments.scale
        positions = np.array(self.schema.continuous, np.int64)[indices]
        return ScaledColumns(positions, scale.origin[indices], scale.unit[indices])

    @cached_property
    def _numeric_arcs(self) -> Ints:
        """The parents and the children of the arcs among ``normals.columns``, in two rows."""
        if self._is_dense:
            return np.array(np.tril_indices(len(self.column_parents), -1)[::-1])
        return np.array(
            [
                self.column_parents[self.column_parents >= 0],
                np.flatnonzero(self.column_parents >= 0),
            ]
        )

    @cached_property
    def query_engine(self) -> ClassDensityQueryEngine | MixedQueryEngine:
        """The query engine of the predictive distribution."""
        normals, parents = self.posterior, self._forest_parents
        if normals.prior is None and parents is not None:
            return self._build_query_engine(self.tables.engine, normals.build_forest(parents))
        return self._build_query_engine(self.tables.engine, normals.build_density(parents))

    def _build_query_engine(
        self, engine: InferenceEngine, density: ClassConditionalDensity | LinearGaussianForest
    ) -> ClassDensityQueryEngine | MixedQueryEngine:
        """Return the query engine for the tables of `engine` times `density`."""
        if isinstance(density, LinearGaussianForest):
            if len(density.parents):
                return MixedQueryEngine(self.schema, engine, self._convert_to_nodes(density))
            density = self.posterior.build_density(self.column_parents)
        return ClassDensityQueryEngine(
            self.schema, engine, density, self._columns, self.means[0], self._numeric_arcs
        )

    def _convert_to_nodes(self, forest: LinearGaussianForest) -> GaussianNodes:
        """Return a `forest` of normal regressions as conditional linear Gaussian nodes."""
        schema, indices, (parents, mean, slope, variance) = (
            self.schema,
            self.posterior.columns,
            forest,
        )
        members = np.full((len(schema.continuous), 3), -1)
        members[:, 0], members[:, 1] = schema.continuous, len(schema.features)
        members[indices, 2] = np.append(self._columns.positions, -1)[parents]
        parameters = np.zeros((3, len(members), len(mean)))
        parameters[0] = self._moments.pooled.mean[:, None]
        parameters[:, indices] = (mean - slope * mean[:, parents]).T, slope.T, variance.T
        intercept, slopes, variances = parameters.reshape(3, -1)
        scale, slopes = self._moments.scale, slopes[:, None][:, : int((parents >= 0).any())]
        families = Families(members, schema.sizes)
        return GaussianNodes(families, scale.origin, scale.unit, intercept, slopes, variances)

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, observed categories) plus the log density of the numeric values."""
        return self.query_engine.compute_log_joint(rows)

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Estimate the nanoseconds per row of `rows`."""
        return self.query_engine.estimate_cost(rows)

    @property
    def _moments(self) -> Moments:
        assert isinstance(self.tables.statistics, GaussianStatistics)
        return self.tables.statistics.moments

    @cached_property
    def means(self) -> Floats:
        """Each class's mean of every continuous variable."""
        means = np.tile(self._moments.pooled.mean, (len(self.posterior.mean), 1))
        means[:, self.posterior.columns] = self.posterior.mean
        return self._moments.scale.origin + self._moments.scale.unit * means

    @cached_property
    def _standardized_covariances(self) -> Floats:
        normals, indices = self.posterior, self.posterior.columns
        matrices = np.zeros((*self.means.shape, self.means.shape[1]))
        if self._is_dense:
            matrices[:, indices[:, None], indices] = normals.covariance
        else:
            slope, residual = normals.compute_regressions(self.column_parents)
            matrices[:, indices[:, None], indices] = compute_forest_covariance(
                self.column_parents, slope, residual / normals.rows
            )
        return matrices

    @property
    def covariances(self) -> Floats:
        """Each class's covariance matrix over every continuous variable."""
        return scale_matrices(self._standardized_covariances, self._moments.scale.unit[None])

    def compute_regression(self, column: int, predictors: Ints) -> tuple[Floats, Floats]:
        """Return each class's slopes of `column` on `predictors`, and its residual sd.

        Both arguments are indices among the continuous variables.
        """
        matrices, unit = self._standardized_covariances, self._moments.scale.unit
        cross, variance = matrices[:, predictors, column], matrices[:, column, column]
        gram = matrices[:, predictors[:, None], predictors]
        slopes = np.linalg.solve(gram, cross[..., None])[..., 0]
        residual = np.maximum(variance - (slopes * cross).sum(axis=1), 1e-12 * variance)
        with np.errstate(over="ignore"):
            return slopes * unit[column] / unit[predictors], np.sqrt(residual) * unit[column]

    def get_training_range(self, position: int) -> tuple[float, float]:
        """Return the minimum and maximum of a continuous variable in the training rows."""
        scale, index = self._moments.scale, self.schema.continuous.index(position)
        return scale.low[index], scale.high[index]

    def get_parents(self) -> Parents:
        """Return the parents at each position."""
        target = len(self.schema.features)
        parents = [*([target] for _ in range(target)), []]
        for parent, child in zip(
            *self._columns.positions[self._numeric_arcs].tolist(), strict=True
        ):
            parents[child].append(parent)
        return parents

    def compute_arc_strengths(self) -> ArcStrengths:
        """Return the arcs. An arc from the class has the mutual information as its strength."""
        (parents, children), correlation = (
            self._numeric_arcs,
            compute_correlations(self.posterior.scatter),
        )
        if self._is_dense:
            # The squared partial correlation, given the child's other parents.
            squared = np.linalg.inv(np.linalg.cholesky(correlation)) ** 2
            squared = squared[:, children, parents] / squared.cumsum(axis=1)[:, children, parents]
        else:
            squared = correlation[:, children, parents] ** 2
        strength = self._class_prior @ -np.log((1 - squared).clip(1e-12)) / 2
        n_features, positions = len(self.schema.features), self._columns.positions
        return ArcStrengths(
            np.append(np.full(n_features, n_features), positions[parents]),
            np.append(np.arange(n_features), positions[children]),
            np.append(self.compute_information(), strength),
            np.ones(n_features + len(parents)),
        )

    @property
    def _class_prior(self) -> Floats:
        return np.exp(self.tables.compute_log_joint(self.schema.create_missing_rows(1))[:, 0])

    def compute_information(self) -> Floats:
        """Return each feature's mutual information with the class, in nats."""
        information = self.tables.compute_information()
        information[self._columns.positions] = compute_class_information(
            self._class_prior, self.posterior.mean, get_diagonals(self.posterior.covariance)
        )
        return information

    def subtract_chance(self, information: Floats) -> Floats:
        """Return each feature's `information` minus its expected value under independence."""
        return self.tables.subtract_chance(information)

    def count_parameters(self) -> int:
        """Return the number of free parameters."""
        n_classes, n_columns = self.posterior.mean.shape
        n_matrices = 1 if self.covariance == "tied" else n_classes
        n_covariances = n_matrices * (n_columns + self._numeric_arcs.shape[1])
        return int(self.tables.count_parameters() + n_classes * n_columns + n_covariances)

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood."""
        if self.shrinkage_losses is not None:
            raise NotDefinedError(
                "The marginal likelihood is not defined, since the prior and the tails were chosen "
                "to predict the class. Use parameters='bayes'."
            )
        categorical_evidence, columns = self.tables.compute_log_evidence(), self.posterior.columns
        if self.covariance != "diagonal" and len(columns) > 1:
            weight = self._moments.weight[:, columns[:, None], columns]
            if not np.allclose(weight, weight[:, :1, :1]):
                raise NotDefinedError(
                    "The marginal likelihood has no closed form, since correlated columns have "
                    "missing values. Use covariance='diagonal', or drop those rows."
                )
        observed_weight = get_diagonals(self._moments.weight)[:, columns].sum(axis=0)
        log_jacobian = float(observed_weight @ np.log(self._columns.unit))
        return categorical_evidence + self.compute_numeric_log_evidence() - log_jacobian

    def compute_numeric_log_evidence(self) -> float:
        """Return the standardised columns' log marginal likelihood; approximate if any has NaN."""
        return self.posterior.compute_log_evidence(
            self._forest_parents, tied=self.covariance == "tied"
        )

    def draw_parameters(self, generator: np.random.Generator) -> JointScorer:
        """Return the model under one posterior draw of its parameters."""
        engine, tied = self.tables.draw_parameters(generator), self.covariance == "tied"
        with serial_blas:
            density = self.posterior.draw(self._forest_parents, generator, tied=tied)
        return self._build_query_engine(engine, density)

    def sample_rows(self, n_rows: int, generator: np.random.Generator) -> EncodedRows:
        """Draw `n_rows` rows from the model."""
        codes, queries = self.tables.networks.sample(n_rows, generator), self.query_engine
        numbers, (positions, origin, unit) = (
            self.schema.create_missing_rows(n_rows).numbers,
            self._columns,
        )
        if isinstance(queries, MixedQueryEngine):
            numbers[self.schema.continuous] = queries.nodes.sample(codes, generator)
        else:
            numbers[self.schema.continuous] = self.means[codes[-1]].T
            numbers[positions] = (origin + unit * queries.density.sample(codes[-1], generator)).T
        return EncodedRows(codes, numbers)
