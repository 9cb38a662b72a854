"""What the classifiers that are one network share."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from bnclassify.analysis.cpd_frames import build_cpd_frame
from bnclassify.analysis.scorecards import build_scorecard
from bnclassify.core.graphs import Parents, parents_to_arcs, to_dag
from bnclassify.core.pgmpy_conversion import to_pgmpy
from bnclassify.core.state_parsing import get_bin_attributes
from bnclassify.counts.training_data import DataRequirement
from bnclassify.data.reader import TrainingDataReader
from bnclassify.discrete.em import ExpectationMaximisation
from bnclassify.discrete.learner import DiscreteLearner
from bnclassify.discrete.model import DiscreteModel
from bnclassify.estimators.arguments import build_dirichlet_estimator, reject_unbinned
from bnclassify.estimators.capabilities import require_capability
from bnclassify.estimators.classifier import Classifier
from bnclassify.io.networks.export import ExportedNames, export_network
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.learning.learner import Learner
from bnclassify.learning.parameter_estimator import ParameterEstimator
from bnclassify.learning.table_model import NetworkModel, TableModel
from bnclassify.structure.base import StructureLearner
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import NotDefinedError, check_integer, require
from bnclassify.utils.files import PathLike

if TYPE_CHECKING:
    from pgmpy.base import DAG
    from pgmpy.models import DiscreteBayesianNetwork

_MAX_EM_ITERATIONS = 200


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkClassifier(Classifier[NetworkModel]):
    """The methods and attributes of a classifier that is a single network."""

    _model_type = NetworkModel

    missing: str = "marginalize"
    parameters: str = "hierarchical"
    alpha: float | None = None
    prior_network: Any = None
    equivalent_sample_size: float | None = None
    bins: Any = "auto"
    special_values: Any = None
    em: bool | int = False

    @property
    def dag_(self) -> "DAG":
        """The structure, as a new pgmpy DAG under the user's own names."""
        return to_dag(self._parents, self._model.schema.names)

    @property
    def network_(self) -> "DiscreteBayesianNetwork":
        """The network that predicts, as a new pgmpy network with its CPDs.

        pgmpy has no conditional Gaussian network, so a model with unbinned numbers has none.
        """
        model = self._require_tables("network_")
        network = to_pgmpy(model.networks, list(self.states_), list(self.states_.values()))
        for feature in model.schema.features:
            network.nodes[feature.name].update(get_bin_attributes(feature))
        return network

    @property
    def em_log_likelihoods_(self) -> Floats:
        """With `em`, the log-likelihood of the data at the start and after each round."""
        return self._get_diagnostic("em_log_likelihoods", "em=True")

    @property
    def predictive_arcs_(self) -> list[tuple[Hashable, Hashable]]:
        """With ``parameters="conditional"``, the arcs between features that help predict.

        The other arcs between features change no posterior of a complete row.
        """
        if not self._model.has_predictive_arcs:
            raise NotDefinedError("predictive_arcs_ exists only with parameters='conditional'.")
        non_predictive = self._model.find_non_predictive_arcs()
        names, arcs = self._model.schema.names, parents_to_arcs(self._parents)
        predictive = [
            arc for arc in arcs if len(names) - 1 not in arc and arc not in non_predictive
        ]
        return [(names[parent], names[child]) for parent, child in predictive]

    def cpd(
        self, name: Hashable, *, counts: bool = False, level: float | None = None
    ) -> pd.DataFrame:
        """Return the probability table of one variable, or the regressions of an unbinned number.

        Parameters
        ----------
        name : hashable
            A feature, or the class.
        counts : bool, default False
            Whether to add the counts behind each entry.
        level : float, optional
            The level, such as 0.95, of a credible interval to add for each entry.

        Returns
        -------
        DataFrame
            A row for each state of the parents and a column for each state of the variable. With
            `counts` or `level`, the columns are grouped under "probability", "count", "low" and
            "high". An unbinned number has a row for each state of its discrete parents, with its
            "intercept", its slope on each numeric parent, its "sd" and any "count".
        """
        position = self._model.schema.get_position(name)
        if position in self._model.schema.continuous:
            if level is not None:
                raise NotDefinedError(
                    f"level is not defined: {self._model.missing_capabilities['posterior']}"
                )
            from bnclassify.gaussian.cpd_frames import build_node_frame

            return build_node_frame(cast(Any, self._model), position, counts=counts)
        return build_cpd_frame(self._tables, position, counts=counts, level=level)

    @require_capability("tables")
    @require_capability("points")
    def scorecard(
        self,
        *,
        base_score: float = 600,
        base_odds: float = 50,
        points_to_double: float = 20,
        good: Hashable = None,
    ) -> pd.DataFrame:
        """Return the model as a table of points, for two classes.

        The points of a complete row add up exactly to ``base_score + points_to_double *
        log2(odds / base_odds)``, where `odds` are those of the good class.

        Parameters
        ----------
        base_score, base_odds : float, default 600 and 50
            A row whose odds are `base_odds` to one scores `base_score`.
        points_to_double : float, default 20
            The points that double the odds.
        good : hashable, optional
            The class that a high score points to; by default ``classes_[1]``. If 1 marks a
            default on a loan, pass ``good=0``.

        Returns
        -------
        DataFrame
            The columns are "feature", "state", "points" and "share" (of the training rows). The
            first line, "(base)", is for every row. Features that interact have more lines, with
            tuples for "feature" and "state"; a combination that is not listed has no points.
            ``attrs["good"]`` is the good class.
        """
        with self._configure_execution():
            return build_scorecard(self._tables, base_score, base_odds, points_to_double, good)

    @require_capability("tables")
    def to_sql(self, table: Any, dialect: str = "sqlite", *, keep: Any = ()) -> str:
        """Return one SELECT that gives `predict_proba` for the raw rows of a database table.

        Parameters
        ----------
        table : str or tuple of str
            The name of the table or view, or a tuple such as ``(schema, name)``. Its columns have
            the names of the features.
        dialect : str, default "sqlite"
            A dialect of sqlglot, such as "duckdb" or "postgres".
        keep : name or list of names, optional
            Columns to pass through before the probabilities, such as a key.

        Returns
        -------
        str
            The query has a column ``p_<label>`` for each class, in the order of `classes_`. They
            are NULL where a value cannot be read, or where summing out the missing values would
            take more than the query holds.
        """
        from bnclassify.io.sql.query import to_sql

        with self._configure_execution():
            rejects_unknown = self.handle_unknown == "error"
            return to_sql(self._tables, table, dialect, keep, refuse_unseen=rejects_unknown)

    @require_capability("tables")
    def export(self, path: PathLike) -> ExportedNames:
        """Write the network for other tools. Bins are states, with their cut points in a property.

        Parameters
        ----------
        path : str or Path
            Its suffix chooses the format: .bif, .xmlbif (or .bifxml, .xml), .xdsl or .net.
            For pyAgrum avoid .xdsl, whose tables it reads with the parents in another order.

        Returns
        -------
        dict
            The names used in the file, since the formats hold only plain identifiers:
            ``["variables"][name]`` and ``["states"][name][state]``.
        """
        return export_network(path, self._model.schema, self._tables.networks)

    @abstractmethod
    def _build_structure_learner(self) -> StructureLearner:
        """Return the structure learner that the arguments describe."""

    def _build_parameter_estimator(self) -> ParameterEstimator:
        """Return the parameter learner that the arguments describe."""
        max_iterations, tables = self._get_max_em_iterations(), build_dirichlet_estimator(self)
        return ExpectationMaximisation(tables, max_iterations) if max_iterations else tables

    def _get_max_em_iterations(self) -> int:
        if not isinstance(self.em, bool):
            check_integer("em (if not True or False)", self.em, 0)
        return _MAX_EM_ITERATIONS if self.em is True else self.em

    def _build_learner(self) -> Learner:
        reader = self._build_reader(self.missing)
        reject_unbinned(self, reader)
        return self._build_generative_learner(reader)

    def _build_reader(self, missing: str) -> TrainingDataReader:
        options = {"special_values": self.special_values, "unlabelled": bool(self.em)}
        return TrainingDataReader(self.categorical_features, self.bins, missing, **options)

    def _build_generative_learner(self, reader: TrainingDataReader) -> Learner:
        parameters, structure = self._build_parameter_estimator(), self._build_structure_learner()
        if not reader.has_unbinned_columns:
            return DiscreteLearner(
                reader, structure, parameters, self.class_prior, self.prior_network
            )
        from bnclassify.gaussian.mixed_learner import MixedLearner

        require(
            structure.data_requirement < DataRequirement.ROWS
            and isinstance(parameters, DirichletEstimator)
            and self.prior_network is None,
            "bins=None fits each number by regression, so it cannot go with em, weights, "
            "arc_prior, prior_network or k='auto'. Let the numbers be binned.",
        )
        return MixedLearner(reader, structure, parameters, self.class_prior)

    @property
    def _tables(self) -> TableModel:
        return self._model.tables

    @property
    def _parents(self) -> Parents:
        return self._model.get_parents() or []

    def _require_tables(self, subject: str) -> TableModel:
        if reason := self._model.missing_capabilities.get("tables"):
            raise NotDefinedError(f"{subject} is not defined: {reason}")
        return self._tables

    def _get_diagnostic(self, name: str, argument: str) -> Floats:
        diagnostics = self._model.diagnostics if isinstance(self._model, DiscreteModel) else {}
        if name not in diagnostics:
            raise NotDefinedError(f"{name}_ exists only when {argument} had work to do in the fit.")
        return diagnostics[name].copy()
