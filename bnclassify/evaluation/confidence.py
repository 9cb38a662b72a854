"""The frequency of each arc among models that are fitted to resamples of the rows."""

import warnings
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import clone

from bnclassify.core.graphs import Arc, arcs_to_parents, parents_to_arcs, to_dag
from bnclassify.data.frames import read_frame, to_pandas
from bnclassify.data.targets import read_labelled_frame
from bnclassify.estimators.classifier import Classifier
from bnclassify.evaluation.given_networks import is_given
from bnclassify.evaluation.resampling import make_resampler
from bnclassify.learning.model import Model
from bnclassify.plotting.confidence import build_confidence_scene
from bnclassify.plotting.graph import Graph
from bnclassify.utils.errors import BNClassifyWarning, check_integer, require
from bnclassify.utils.runtime import map_parallel

if TYPE_CHECKING:
    from pgmpy.base import DAG

_FIT_COST = 3e6  # minimum nanoseconds per fit


class ArcConfidence:
    """The result of `arc_confidence`.

    Attributes
    ----------
    n_resamples : int
    """

    def __init__(self, model: Model, graphs: list[tuple[list[Arc], set[Arc]]]) -> None:
        # Each of `graphs` is the arcs of one fit, and the subset with an undecidable direction.
        self.n_resamples, self._model = len(graphs), model
        arc_counts = Counter(arc for arcs, _ in graphs for arc in arcs)
        undecided = Counter(arc for _, arcs in graphs for arc in arcs)
        frequencies = {}
        for arc in {*arc_counts, *(arc[::-1] for arc in arc_counts)}:
            pair_count = arc_counts[arc] + arc_counts[arc[::-1]]
            votes = arc_counts[arc] + (undecided[arc[::-1]] - undecided[arc]) / 2
            frequencies[arc] = pair_count / len(graphs), votes / pair_count
        names = [*map(repr, model.schema.names)]
        ranked = sorted(frequencies, key=lambda arc: (names[arc[0]], names[arc[1]]))
        ranked.sort(key=lambda arc: (*frequencies[arc], arc_counts[arc]), reverse=True)
        self._frequencies: dict[Arc, tuple[float, float]] = {
            arc: frequencies[arc] for arc in ranked
        }

    @property
    def table(self) -> pd.DataFrame:
        """Both directions of each pair that was ever joined, by descending presence.

        ``presence`` is the fraction of resamples that join the pair, and ``direction`` the fraction
        of those that point from parent to child. An arc of a belief network whose direction the
        data cannot decide counts half each way.
        """
        names = pd.Index(self._model.schema.names, dtype=object, tupleize_cols=False)
        ends = np.array(list(self._frequencies), np.int64).reshape(-1, 2).T
        index = pd.MultiIndex([names, names], ends, names=["parent", "child"])
        return pd.DataFrame(
            list(self._frequencies.values()), index, ["presence", "direction"], float
        )

    @property
    def threshold(self) -> float:
        """The presence above which an arc is significant, by Scutari and Nagarajan (2013)."""
        # They fit the distribution of presences, in the L1 norm, by one with mass only at 0 and 1.
        # The best mass at 0 is the fraction of pairs at or below a half, and this is its quantile.
        return max(
            (presence for presence, _ in self._frequencies.values() if presence <= 0.5), default=0.0
        )

    def consensus(self, threshold: float | None = None) -> "DAG":
        """Return the graph of the arcs whose presence exceeds `threshold`.

        Each pair points in its commoner direction. An arc that would close a cycle with stronger
        ones is reversed if any resample had it so, and is otherwise omitted. Where the resamples
        are evenly split, directions are chosen so as to make few colliders.

        Parameters
        ----------
        threshold : float, optional
            The presence that an arc must pass, from 0 to 1; 1 keeps those in every resample. By
            default it is estimated: see `threshold`.

        Returns
        -------
        pgmpy DAG
            With every variable, to be given as ``BeliefNetwork(dag=...)``.
        """
        names: list[Hashable] = list(self._model.schema.names)
        return to_dag(arcs_to_parents(self._select_consensus_arcs(threshold), len(names)), names)

    def plot(self, threshold: float | None = None, *, max_features: int = 80) -> Graph:
        """Draw the consensus with its sure and its likely arcs, and the doubtful arcs beside it.

        Parameters
        ----------
        threshold : float, optional
            As for `consensus`.
        max_features : int, default 80
            Past this, the strongest features are drawn, and a note says how many are not.

        Returns
        -------
        Graph
            It shows in a notebook, and has ``save(path)``, ``to_svg()`` and ``to_dot()``.
        """
        check_integer("max_features", max_features, 1)
        consensus_arcs = self._select_consensus_arcs(threshold)
        scene = build_confidence_scene(
            self._model, self._frequencies, consensus_arcs, self.n_resamples
        )
        scene.limit_size(max_features, "auto", set())
        return Graph(scene)

    def __repr__(self) -> str:
        return repr(self._get_one_direction_table())

    def _repr_html_(self) -> str:
        return str(self._get_one_direction_table().to_html(max_rows=60))

    def _get_one_direction_table(self) -> pd.DataFrame:
        first_rows = {
            frozenset(arc): row for row, arc in reversed(list(enumerate(self._frequencies)))
        }
        return self.table.iloc[sorted(first_rows.values())].round(3)

    def _select_consensus_arcs(self, threshold: float | None) -> list[Arc]:
        min_presence = self.threshold if threshold is None else threshold
        is_valid = isinstance(min_presence, int | float | np.number) and 0 <= min_presence <= 1
        require(is_valid, f"threshold must be a number from 0 to 1; got {threshold!r}.")
        graph = nx.empty_graph(len(self._model.schema.names), nx.DiGraph)
        tied_edges = nx.Graph()
        for (parent, child), (presence, direction) in self._frequencies.items():
            if direction == 0 or not (presence > min_presence or presence == 1):
                continue
            if direction == 0.5:
                tied_edges.add_edge(parent, child)
            elif not nx.has_path(graph, child, parent):
                graph.add_edge(parent, child)
        # Pointing away from the variables that have most parents makes the fewest new colliders.
        # Discrete variables go first, since a continuous variable cannot be the parent of one.
        continuous, target = set(self._model.schema.continuous), len(graph) - 1
        while tied_edges:
            tail = max(
                tied_edges, key=lambda n: (n not in continuous, graph.in_degree(n), n == target)
            )
            for head in tied_edges[tail]:
                graph.add_edge(*(head, tail) if nx.has_path(graph, head, tail) else (tail, head))
            tied_edges.remove_node(tail)
        return list(graph.edges())


def arc_confidence(
    model: Any,
    X: Any,
    y: Any,
    n_resamples: int = 200,
    random_state: int | None = 0,
    *,
    sample_weight: Any = None,
) -> ArcConfidence:
    """Fit a model to many resamples, and count how often each arc is found.

    A resample holds the distinct rows of a bootstrap sample: each row has a 63% chance to be in
    it, once. Repeated rows would look like evidence of dependence, and so add arcs. Bins are learnt
    afresh each time. The fits run on the model's `n_jobs` threads.

    Parameters
    ----------
    model : classifier
        Any classifier that is a single network. It is copied, and need not be fitted. A network
        from `from_file`, `from_tables` or `from_pgmpy` learns no arcs, and is refused.
    X : DataFrame or array-like of shape (n_rows, n_features)
        The features.
    y : array-like of shape (n_rows,)
        The labels.
    n_resamples : int, default 200
        The number of fits.
    random_state : int or None, default 0
        The seed of the resamples.
    sample_weight : array-like of shape (n_rows,), optional
        Integers are counts of rows, which are drawn one by one. With other weights, a row
        is drawn with all of its weight.

    Returns
    -------
    ArcConfidence
        With ``.table``, ``.consensus()`` and ``.plot()``.

    References
    ----------
    Friedman, Goldszmidt and Wyner (1999), Data analysis with Bayesian networks: a bootstrap
    approach.

    Examples
    --------
    >>> from bnclassify import BeliefNetwork, arc_confidence, datasets
    >>> result = arc_confidence(BeliefNetwork(), *datasets.load_credit(), n_resamples=20)
    >>> float(result.table.loc[("class", "checking_status"), "presence"])
    1.0
    """
    if not (isinstance(model, Classifier) and hasattr(type(model), "dag_")):
        raise TypeError(
            "arc_confidence needs a classifier that is a single network, such as BeliefNetwork(), "
            f"TAN() or KDB(); got {model!r}."
        )
    require(
        not is_given(model),
        "This network was given, not learnt, so every resample would have all of its arcs. Pass "
        "BeliefNetwork(), and compare the result: model.plot(against=result.consensus()).",
    )
    check_integer("n_resamples", n_resamples, 1)
    if random_state is not None:
        check_integer("random_state", random_state, 0)
    X = to_pandas(X)
    fitted = clone(model).fit(X, y, sample_weight)
    resample = make_resampler(
        fitted, read_labelled_frame(read_frame(X), y, sample_weight, unlabelled=True)
    )

    def learn_arcs(seed: np.random.SeedSequence) -> tuple[list[Arc], set[Arc]]:
        parents = resample(np.random.default_rng(seed))
        return parents_to_arcs(parents), fitted._find_undirected_arcs(parents)

    seeds = np.random.SeedSequence(random_state).spawn(n_resamples)
    # The fit to all the rows has already emitted the warnings about the table.
    with (
        model._configure_execution(),
        warnings.catch_warnings(action="ignore", category=BNClassifyWarning),
    ):
        graphs = list(map_parallel(learn_arcs, seeds, _FIT_COST * n_resamples, "Resampling"))
    return ArcConfidence(fitted._model, graphs)
