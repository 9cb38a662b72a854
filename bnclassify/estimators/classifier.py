"""The base of every classifier: queries, explanations and pictures."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.utils import estimator_html_repr

from bnclassify.analysis import importance, queries
from bnclassify.analysis.cpd_frames import decode_rows
from bnclassify.analysis.decisions import read_costs
from bnclassify.analysis.effects import compute_effects
from bnclassify.analysis.imputation import impute_table
from bnclassify.analysis.marginals import build_marginals_frame
from bnclassify.analysis.row_explanation import compute_contributions
from bnclassify.core.graphs import Arc, Parents, find_markov_blanket
from bnclassify.data.frames import get_row_index, read_frame
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.schema import EncodedRows
from bnclassify.data.targets import get_labelled_index
from bnclassify.data.variables import Bins, Continuous
from bnclassify.estimators.base import Predictor
from bnclassify.estimators.capabilities import require_capability
from bnclassify.learning.model import Model
from bnclassify.plotting.elimination import Elimination
from bnclassify.plotting.explanation import Explanation
from bnclassify.plotting.graph import Graph, compute_node_beliefs
from bnclassify.plotting.plot_options import PlotOptions
from bnclassify.plotting.scene import Scene
from bnclassify.plotting.sensitivity import Sensitivity
from bnclassify.plotting.style import drawing_lock, format_state
from bnclassify.report.page import MAX_GRAPH_FEATURES, Report, build_report
from bnclassify.utils.arrays import Array, Floats
from bnclassify.utils.errors import check_choice, check_integer, require
from bnclassify.utils.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bnclassify.plotting.figures import ChartOrAxes


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier[Fitted: Model](Predictor[Fitted]):
    """The methods and attributes of every classifier of tables."""

    categorical_features: Any = "from_dtype"
    handle_unknown: str = "marginalize"

    @property
    def states_(self) -> dict[Hashable, list[Hashable]]:
        """The states of each discrete variable, the class included."""
        discrete = [v for v in self._model.schema.variables if not isinstance(v, Continuous)]
        return {variable.name: list(variable.states) for variable in discrete}

    @property
    def bin_edges_(self) -> dict[Hashable, Array]:
        """The inner cut points of each binned feature. A value on one falls in the bin above."""
        binned = [v for v in self._model.schema.features if isinstance(v, Bins)]
        return {variable.name: variable.unit.from_floats(variable.edges) for variable in binned}

    @property
    def markov_blanket_(self) -> list[Hashable]:
        """The features that the class depends on once all the others are observed."""
        names, parents = self._model.schema.names, self._model.get_parents()
        if parents is None:
            return names[:-1]
        return [names[position] for position in find_markov_blanket(parents, len(names) - 1)]

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's importance, as a share of the total.

        With conditional parameters it is the mean square of the feature's effect on the log odds,
        plus an equal part of its interactions. Otherwise it is the feature's mutual information
        with the class, less what chance would give. A feature outside the Markov blanket of the
        class, which `plot` greys, has zero.
        """
        importances = importance.compute_importances(self._model)
        return importances / importances.sum() if importances.any() else importances

    def arc_strengths(self) -> pd.Series:
        """Return the information in nats that each arc carries, given the child's other parents.

        Returns
        -------
        Series
            Indexed by ``(parent, child)``, strongest first. For an ensemble, the weighted mean
            over the members that have the arc.
        """
        with self._configure_execution():
            return importance.compute_arc_strengths(self._model)

    def query(
        self,
        variable: Hashable | list[Hashable],
        evidence: Mapping[Hashable, Any] | None = None,
        *,
        likelihoods: Mapping[Hashable, Mapping[Hashable, float]] | None = None,
        do: Mapping[Hashable, Any] | None = None,
    ) -> pd.Series:
        """Return the posterior of any variable, or the joint posterior of several.

        Parameters
        ----------
        variable : hashable or list
            The name of a feature or of the class, or a list of names.
        evidence : dict, optional
            Raw values by name, the class included if it is known. The rest is summed out.
            Evidence that has probability zero is a ValueError.
        likelihoods : dict, optional
            Soft evidence, as ``{name: {state: likelihood}}``. Only the ratios matter.
        do : dict, optional
            Values that are set from outside, which cuts the arcs into their variables. On a
            `BeliefNetwork` whose graph was learnt, it is a `NotDefinedError` if the answer depends
            on the direction of an arc that neither the data nor the constraints decide.

        Returns
        -------
        Series
            The probability of each state; for a list, with a MultiIndex. For a continuous
            variable, its "mean" and "sd".
        """
        with self._configure_execution():
            row = self._encode_row(evidence, with_class=True)
            observations = queries.read_evidence(self._model.schema, row, likelihoods, do)
            undirected_arcs = self._find_undirected_arcs(self._model.get_parents()) if do else ()
            return queries.query_posterior(self._model, observations, variable, undirected_arcs)

    @require_capability("joint")
    def marginals(self, X: Any) -> pd.DataFrame:
        """Return the posterior of every variable in every row.

        Parameters
        ----------
        X : DataFrame, array-like of shape (n_rows, n_features), or a dict for one case
            Raw values. A column named as the class is evidence too.

        Returns
        -------
        DataFrame
            Its columns are ``(variable, state)``. A continuous variable has "mean" and "sd".
        """
        model, estimator_name = self._model, type(self).__name__
        with self._configure_execution():
            rows = model.schema.encode(
                read_frame(X), self.handle_unknown, estimator_name, with_class=True
            )
            return build_marginals_frame(model, rows, get_row_index(X))

    @require_capability("joint")
    def impute(self, X: Any) -> Any:
        """Return a copy of a table with its missing values filled.

        A category gets its most probable state, and a number its posterior mean.

        Parameters
        ----------
        X : DataFrame, array-like of shape (n_rows, n_features), or a dict for one case
            Raw values. A column named as the class is evidence too, and is filled too.

        Returns
        -------
        DataFrame, ndarray or dict
            As `X`, with its dtypes wherever they can hold the new values.
        """
        with self._configure_execution():
            return impute_table(self._model, X, self.handle_unknown, type(self).__name__)

    @require_capability("joint")
    def most_probable(self, evidence: Any) -> pd.Series:
        """Return the most probable joint states of all the variables that are not observed.

        Parameters
        ----------
        evidence : dict, Series or DataFrame of one row
            Raw values. A dict may hold the class.

        Returns
        -------
        Series
            A state for each other variable, by name, the class included.
        """
        with self._configure_execution():
            return queries.find_most_probable_states(
                self._model, self._encode_row(evidence, with_class=True)
            )

    @require_capability("joint")
    @require_capability("tables")
    def sensitivity(self, evidence: Any = None, label: Hashable = None) -> Sensitivity:
        """Return how the posterior of a class moves with each entry of the probability tables.

        Parameters
        ----------
        evidence : dict, Series or DataFrame of one row, optional
            Raw values of features.
        label : hashable, optional
            The class; by default the predicted one.

        Returns
        -------
        Sensitivity
            It has a ``table`` of derivatives, and ``plot()`` draws a tornado chart.
        """
        with self._configure_execution():
            return Sensitivity.from_row(
                self._model, self._encode_row(evidence, with_class=True), label
            )

    @require_capability("joint")
    @require_capability("tables")
    def elimination(self, variable: Hashable, evidence: Any = None) -> Elimination:
        """Return the steps by which `query` finds the posterior of one discrete variable.

        Parameters
        ----------
        variable : hashable
            The name of a feature, or of the class.
        evidence : dict, Series or DataFrame of one row, optional
            Raw values. The steps depend only on which variables are observed.

        Returns
        -------
        Elimination
            It prints each step's factors and size, and has them as a ``table``.
        """
        position = self._model.schema.get_position(variable)
        with self._configure_execution():
            return Elimination.from_query(
                self._model, self._encode_row(evidence, with_class=True), position
            )

    def explain(self, row: Any, label: Hashable = None) -> Explanation:
        """Return Bayes' rule for one row, and each observed value's part in the result.

        Parameters
        ----------
        row : Series, dict or DataFrame of one row
            Raw values. In a dict, an absent feature is a missing value.
        label : hashable, optional
            The class whose log odds against all the others are split; by default the predicted one.

        Returns
        -------
        Explanation
            It prints as a table and draws as a waterfall.
        """
        with self._configure_execution():
            return Explanation.from_row(self._model, self._encode_row(row), label)

    def contributions(self, X: Any, label: Hashable = None) -> pd.DataFrame:
        """Return each feature's part in the log odds of each row: its Shapley value.

        A feature that is left out is summed out. The values are exact for up to 10 observed
        features and for naive Bayes with two classes, and otherwise estimated to within 0.02.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        label : hashable, optional
            The class whose log odds against all the others are split; by default each row's
            predicted one.

        Returns
        -------
        DataFrame
            Rows by features. Each row adds up to its posterior log odds less the prior ones, and a
            missing value has zero.
        """
        with self._configure_execution():
            values = compute_contributions(self._model, self._encode(X), label)[1]
        return pd.DataFrame(
            values, get_row_index(X), build_flat_index(self._model.schema.names[:-1])
        )

    def plot_contributions(
        self, X: Any, label: Hashable = None, *, max_features: int = 20, ax: "Axes | None" = None
    ) -> "ChartOrAxes":
        """Draw the `contributions` of many rows, a dot for each value.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        label : hashable, optional
            The class; by default the second of two, or with more each row's predicted one.
        max_features : int, default 20
            How many features to draw, those with the largest mean contribution first.
        ax : matplotlib Axes, optional
            Axes of your own to draw in, which are then returned.

        Returns
        -------
        Chart
            It shows in a notebook, and has ``save(path)``.
        """
        check_integer("max_features", max_features, 1)
        schema = self._model.schema
        label = schema.target.states[1] if label is None and schema.sizes[-1] == 2 else label
        with self._configure_execution():
            rows = self._encode(X)
            require(len(rows), "X has no rows to draw.")
            values = compute_contributions(self._model, rows, label)[1]
        with drawing_lock:
            from bnclassify.plotting.contributions import draw_beeswarm

            subject = "the predicted class" if label is None else format_state(label)
            return draw_beeswarm(schema, rows, values, subject, max_features, ax)

    @require_capability("joint")
    def value_of_information(self, row: Any, *, costs: Any = None) -> pd.Series:
        """Return what observing each missing value is expected to be worth.

        Parameters
        ----------
        row : Series, dict or DataFrame of one row
            Raw values. In a dict, an absent feature is a missing value.
        costs : DataFrame, optional
            A row for each action and a column for each true class, as for `decide`.

        Returns
        -------
        Series
            For each missing value, greatest first, the drop in class entropy in nats; with
            `costs`, the drop in the expected cost of the best action.
        """
        table = None if costs is None else read_costs(costs, self._model.schema.target).to_numpy()
        with self._configure_execution():
            return queries.compute_value_of_information(self._model, self._encode_row(row), table)

    @require_capability("joint")
    def sample(self, n: int, random_state: Any = None) -> pd.DataFrame:
        """Draw rows from the model.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int or Generator, optional
            The seed.

        Returns
        -------
        DataFrame
            The features and then the class. A binned feature holds the labels of its bins, which
            the predict methods accept.
        """
        check_integer("n", n, 0)
        return decode_rows(
            self._model.schema, self._model.sample_rows(n, np.random.default_rng(random_state))
        )

    def plot(
        self,
        *,
        evidence: Any = None,
        focus: Hashable = None,
        against: Any = None,
        class_arcs: bool | str = "auto",
        max_features: int = 80,
        direction: str = "auto",
        size: tuple[float, float] | None = None,
        font_size: float = 12,
        title: str | None = None,
        labels: Mapping[Hashable, str] | None = None,
    ) -> Graph:
        """Draw the model.

        Nodes are shaded by their importance, and arcs are as thick as they are strong.

        Parameters
        ----------
        evidence : dict, Series or DataFrame of one row, optional
            Raw values. Each other node then shows its posterior; ``{}`` shows the priors.
        focus : hashable, optional
            Draw only this variable, its parents, its children and their other parents.
        against : fitted classifier, pgmpy DAG or networkx DiGraph, optional
            Draw the difference between this model's arcs and that one's. Markov equivalent graphs
            have none.
        class_arcs : bool or "auto", default "auto"
            Whether to draw each arc from the class, or one arrow to a frame around its children.
            "auto" draws up to eight, or more if they reach under a third of the nodes.
        max_features : int, default 80
            Past this, the strongest features are drawn, and a note says how many are not.
        direction : {"auto", "TB", "LR", "BT", "RL"}, default "auto"
            Which way the arcs run, such as top to bottom. "auto" takes what best fits the size.
        size : (width, height), optional
            The maximum size of the drawing, in inches. It is arranged to fit them, and then shrunk
            if it must be.
        font_size : float, default 12
            The size of a feature's name in points, before any shrinking. Other text follows it.
        title : str, optional
            A line above the drawing.
        labels : dict, optional
            Text to write in place of some variables' names.

        Returns
        -------
        Graph
            It shows in a notebook, and has ``save(path)``, ``to_svg()`` and ``to_dot()``.
        """
        check_choice("class_arcs", class_arcs, ("auto", True, False))
        check_integer("max_features", max_features, 1)
        require(evidence is None or against is None, "Draw evidence or a difference, not both.")
        require(isinstance(labels, Mapping | None), "labels must be a dict of text by variable.")
        model, options = self._model, PlotOptions(direction, size, font_size, title)
        with self._configure_execution():
            scene = Scene.from_model(model, self._find_undirected_arcs(model.get_parents()))
            if against is not None:
                names = type(self).__name__, type(against).__name__
                sides = names if names[0] != names[1] else ("this model", "the other")
                scene.mark_differences(_build_other_scene(against), sides)
            scene.rename_nodes(
                {model.schema.get_position(k): text for k, text in (labels or {}).items()}
            )
            if focus is not None:
                scene.restrict_to_blanket(model.schema.get_position(focus))
            if evidence is None:
                scene.limit_size(max_features, class_arcs, set())
                return Graph(scene, options=options)
            row = self._encode_row(evidence, with_class=True)
            scene.limit_size(
                max_features, class_arcs, set(np.flatnonzero(model.schema.get_observed_mask(row)))
            )
            return Graph(scene, compute_node_beliefs(model, row, scene.nodes), options)

    def plot_effects(self, features: Any = None, *, ax: "Axes | None" = None) -> "ChartOrAxes":
        """Draw how each feature, and each arc between features, moves the log odds.

        For a single discrete network the split is exact: the effects and an intercept add up to
        the log odds of any complete row. For any other model, each feature's effect is the one
        that it has when nothing else is known.

        Parameters
        ----------
        features : name or list of names, optional
            The features to draw, with the arcs among them. By default, the 24 strongest features
            and the 12 strongest arcs.
        ax : matplotlib Axes, optional
            Axes of your own to draw one feature in, which are then returned.

        Returns
        -------
        Chart
            A matplotlib Figure. It shows in a notebook, and has ``save(path)``.
        """
        positions = None if features is None else self._model.schema.get_feature_positions(features)
        with self._configure_execution():
            effects = compute_effects(self._model, positions)
        with drawing_lock:
            from bnclassify.plotting.effects import draw_effect_in_axes, draw_effects

            return (
                draw_effects(effects, positions)
                if ax is None
                else draw_effect_in_axes(ax, effects, positions)
            )

    def report(self, path: PathLike | None = None, X: Any = None, y: Any = None) -> Report:
        """Make one HTML page that works offline, on which anyone can try a case.

        It has the network with bars that follow the evidence, every table and each feature's
        effect.

        Parameters
        ----------
        path : str or Path, optional
            A file to write it to.
        X, y : DataFrame and labels, optional
            Rows on which to add scores, curves, a threshold to move and a few explanations. The
            page then holds the values and the index labels of those few rows.

        Returns
        -------
        Report
            It shows in a notebook, and has ``save(path)`` and ``to_html()``.
        """
        require((X is None) == (y is None), "Pass both X and y, or neither.")
        with self._configure_execution():
            labelled = None
            if X is not None:
                labelled = (
                    self._encode_labelled(X, y, None),
                    get_labelled_index(get_row_index(X), y),
                )
            graph, cpd = self.plot(max_features=MAX_GRAPH_FEATURES), getattr(self, "cpd", None)
            page = build_report(self._format_title(), self._model, graph, cpd, labelled)
        if path is not None:
            page.save(path)
        return page

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        graph = f'<div style="overflow:auto">{self.plot().to_svg()}</div>'
        return self.summary()._repr_html_() + graph

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    def _find_undirected_arcs(self, parents: Parents | None) -> set[Arc]:
        """Return the arcs of a graph, if this model learnt it, whose direction is undecided."""
        return set()

    def _encode_row(self, row: Any, *, with_class: bool = False) -> EncodedRows:
        row = {} if row is None else row
        return self._model.schema.encode_row(row, self.handle_unknown, with_class=with_class)


def _build_other_scene(against: Any) -> Scene:
    """Return the scene of the `against` argument of `plot`."""
    if isinstance(against, Classifier):
        return Scene.from_model(
            against._model, against._find_undirected_arcs(against._model.get_parents())
        )
    if not isinstance(against, nx.DiGraph):
        raise TypeError(
            "against must be a fitted classifier that has a graph, a pgmpy DAG or a networkx "
            f"DiGraph; got a {type(against).__name__}."
        )
    require(nx.is_directed_acyclic_graph(against), "against has a cycle, so it is not a DAG.")
    return Scene.from_dag(against)
