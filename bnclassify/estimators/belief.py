"""Any directed acyclic graph, given or learnt."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import pandas as pd

from bnclassify.core.dataframe_cpds import build_nodes_from_frames
from bnclassify.core.graphs import Arc, Parents, parents_to_arcs
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.nodes import compile_nodes
from bnclassify.core.pgmpy_conversion import from_pgmpy
from bnclassify.data.schema import Schema
from bnclassify.discrete.model import DiscreteModel
from bnclassify.discrete.updating import update_network
from bnclassify.estimators.arguments import add_shared_docs, get_prior_sample_size, reject_unused
from bnclassify.estimators.capabilities import require_capability
from bnclassify.estimators.learner_selection import select_learner
from bnclassify.estimators.network import NetworkClassifier
from bnclassify.io.networks.interchange import read_network
from bnclassify.learning.learner import Learner
from bnclassify.structure.base import StructureLearner
from bnclassify.structure.constraints import ArcRules
from bnclassify.structure.equivalence import find_undecided_arcs
from bnclassify.structure.given_graph import GivenGraph
from bnclassify.structure.graph_search import GraphSearch
from bnclassify.utils.errors import check_choice
from bnclassify.utils.files import PathLike


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BeliefNetwork(NetworkClassifier):
    """A Bayesian network of any shape. The class may have parents.

    Parameters
    ----------
    dag : pgmpy DAG, networkx DiGraph, list of (parent, child) or function, optional
        The structure. A feature that it does not mention is a lone node. A function is called with
        the `TrainingCounts` and returns the arcs. By default the structure is learnt.
    search : {"order", "tabu", "hill_climb"}, default "order"
        Hill climbing changes one arc at a time and stops at the first local optimum. Tabu search
        walks on past it. The order search goes on by moving whole variables, and does best.
    criterion : {"bic", "qnml", "aic", "bdeu", "k2"}, default "bic"
        The score that the search raises. qNML charges less than BIC for large tables. BDeu has an
        equivalent sample size of 1.
    max_parents : int, optional
        The maximum number of parents of any variable, the class included.
    augmented : bool, default False
        Whether the class is a parent of every feature throughout.
    {shared}

    Examples
    --------
    >>> from bnclassify import BeliefNetwork, datasets
    >>> arcs = [("checking_status", "class"), ("class", "duration")]
    >>> BeliefNetwork(dag=arcs).fit(*datasets.load_credit()).markov_blanket_
    ['checking_status', 'duration']
    """

    missing: str = "auto"
    monotone: Any = None
    dag: Any = None
    search: str = "order"
    criterion: str = "bic"
    max_parents: int | None = None
    required: Any = None
    forbidden: Any = None
    tiers: Any = None
    augmented: bool = False

    @classmethod
    def from_pgmpy(cls, network: Any, target: Hashable) -> Self:
        """Make a classifier of an existing network, with no data.

        Parameters
        ----------
        network : pgmpy DiscreteBayesianNetwork
            A network with its CPDs.
        target : hashable
            The node to predict. All the others are features.

        Returns
        -------
        BeliefNetwork
            Ready to predict.
        """
        return cls._from_network(*from_pgmpy(network, target))

    @classmethod
    def from_file(cls, path: PathLike, target: Hashable, *, encoding: str | None = None) -> Self:
        """Make a classifier of a network that another program saved.

        Parameters
        ----------
        path : str or Path
            Its suffix tells the format: .bif, .xmlbif (or .bifxml, .xml), .xdsl or .net (or
            .hugin, .oobn).
        target : str
            The node to predict. All the others are features.
        encoding : str, optional
            That of the file. By default it is UTF-8, or whatever an XML file declares.

        Returns
        -------
        BeliefNetwork
            Ready to predict.

        Raises
        ------
        ValueError
            If the file is faulty, is too large, or has a node that is not a discrete chance node.
            The message gives the line or the node.
        """
        return cls._from_network(*read_network(path, target, encoding))

    @classmethod
    def from_tables(
        cls, tables: Mapping[Hashable, pd.DataFrame | pd.Series], target: Hashable
    ) -> Self:
        """Make a classifier of some conditional probability tables.

        Parameters
        ----------
        tables : dict of DataFrame
            The table of each node by name, laid out as `cpd` returns it: a column for each state,
            and a row for each combination of the parents' states, in an index that bears the
            parents' names. A node with no parents has a single row, or is a Series.
        target : hashable
            The node to predict. All the others are features.

        Returns
        -------
        BeliefNetwork
            Ready to predict.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclassify import BeliefNetwork
        >>> ill = pd.Series({"yes": 0.1, "no": 0.9})
        >>> test = pd.DataFrame({"ill": ["yes", "no"], "+": [0.9, 0.1], "-": [0.1, 0.9]})
        >>> model = BeliefNetwork.from_tables({"ill": ill, "test": test.set_index("ill")}, "ill")
        >>> model.query("ill", {"test": "+"}).round(2).to_dict()
        {'no': 0.5, 'yes': 0.5}
        """
        return cls._from_network(*compile_nodes(build_nodes_from_frames(tables), target))

    @classmethod
    def _from_network(cls, schema: Schema, networks: NetworkMixture) -> Self:
        arcs = [
            (schema.names[p], schema.names[child])
            for p, child in parents_to_arcs(networks.get_parents())
        ]
        classifier = cls(dag=arcs, categorical_features="all")
        classifier._model = DiscreteModel(schema, networks, "given")
        return classifier

    @require_capability("batches")
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows to what has been learnt, as for any other classifier.

        A network from `from_file`, `from_tables` or `from_pgmpy` is updated instead: it keeps its
        graph and its states, and is a prior worth `equivalent_sample_size` rows. Those rows may
        lack a label. Each table counts the rows that have all its variables; with ``em=True`` it
        learns from the others too, as it must where a node is never observed.
        """
        if not self._is_given_network():
            return super().partial_fit(X, y, classes, sample_weight)
        unused = ["alpha", "prior_network", "class_prior", "bins", "special_values", "monotone"]
        unused += ["missing"] * (self.missing != "marginalize")
        reject_unused(
            self,
            unused + ["parameters"] * (self.parameters != "bayes"),
            "the given network is the prior",
        )
        with self._configure_execution():
            options = (
                get_prior_sample_size(self),
                self.handle_unknown,
                self._get_max_em_iterations(),
            )
            self._model = update_network(
                cast(DiscreteModel, self._model), X, y, sample_weight, *options
            )
        return self

    def _is_given_network(self) -> bool:
        return self.__sklearn_is_fitted__() and self._tables.statistics is None

    def _get_unsupported_reason(self, capability: str) -> str | None:
        return (
            None
            if capability == "batches" and self._is_given_network()
            else super()._get_unsupported_reason(capability)
        )

    def _build_structure_learner(self) -> StructureLearner:
        check_choice("augmented", self.augmented, (True, False))
        bounds = self._build_arc_rules(), self.max_parents, self.augmented
        if self.dag is None:
            return GraphSearch(self.search, self.criterion, *bounds)
        reject_unused(self, ["search", "criterion"], "there is no search when dag is given")
        return GivenGraph(self.dag, *bounds)

    def _build_learner(self) -> Learner:
        return select_learner(self)

    def _get_arc_options(self) -> dict[str, Any]:
        self._build_structure_learner()  # it validates the arguments
        options = {
            "rules": self._build_arc_rules(),
            "max_parents": self.max_parents,
            "augmented": self.augmented,
        }
        if self.dag is not None:
            return options | {"dag": self.dag}
        reject_unused(self, ["search"], "parameters='conditional' has a search of its own")
        return options | {"criterion": self.criterion}

    def _build_arc_rules(self) -> ArcRules:
        return ArcRules(self.required, self.forbidden, self.tiers)

    def _find_undirected_arcs(self, parents: Parents | None) -> set[Arc]:
        if self.dag is not None or parents is None:
            return set()
        constraints = self._build_arc_rules().resolve_constraints(
            self._tables, augmented=self.augmented
        )
        # That an unbinned number can have no discrete child says nothing of which is the cause.
        return find_undecided_arcs(parents, replace(constraints, continuous=()))
