"""AutoBayes, and its members."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from numpy.random import RandomState

from bnclassify.core.graphs import to_dag
from bnclassify.ensemble.learner import EnsembleLearner
from bnclassify.ensemble.model import Ensemble
from bnclassify.estimators.arguments import add_shared_docs
from bnclassify.estimators.classifier import Classifier
from bnclassify.estimators.members import LazyMembers
from bnclassify.learning.learner import Learner
from bnclassify.utils.arrays import Floats

if TYPE_CHECKING:
    from pgmpy.base import DAG


@dataclass(kw_only=True, repr=False, eq=False)
class AutoBayesMember(Classifier[Ensemble]):
    """One member of a fitted `AutoBayes`. It predicts, draws and explains on its own."""

    _model_type = Ensemble

    @property
    def kind_(self) -> str:
        """Which of "kdb", "conditional", "gaussian" and "kernel" it is."""
        return self._model.members[0].kind

    @property
    def dag_(self) -> "DAG":
        """The dependence that it models, as a new pgmpy DAG under the user's own names."""
        return to_dag(self._model.get_parents() or [], self._model.schema.names)

    def _build_learner(self) -> Learner:
        raise TypeError("A member is learnt with its ensemble. Fit an AutoBayes instead.")

    def _get_unsupported_reason(self, capability: str) -> str | None:
        return EnsembleLearner.missing_capabilities.get(capability)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"<{self.kind_ if self.__sklearn_is_fitted__() else 'empty'} member of AutoBayes>"


@add_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class AutoBayes(Classifier[Ensemble]):
    """An ensemble of Bayes classifiers that needs no tuning.

    It adds up the log scores of k-dependence Bayes classifiers (KDBs) under random orders and
    bins, of tables that are boosted to predict the class, and of a Student-t model of the numeric
    features. The weights of these kinds are fitted on held-out rows, both complete and with values
    blanked.

    The result is P(class | observed values) and not a joint distribution, so the methods that need
    one, such as `sample` and `score_samples`, raise `NotDefinedError`.

    Parameters
    ----------
    random_state : int, RandomState or None, default 0
        The seed of the bins, the orders and the held-out rows. With None, each fit differs.
    store_rows : bool, default False
        Whether to try a kernel density member too. It helps where rows nearly repeat, but holds
        binned training rows with their labels, in memory and in a saved file.
    {shared}

    Examples
    --------
    >>> from bnclassify import AutoBayes, datasets
    >>> X, y = datasets.load_votes()
    >>> model = AutoBayes().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.members_[0].kind_
    'kdb'
    """

    _model_type = Ensemble

    random_state: int | RandomState | None = 0
    store_rows: bool = False
    special_values: Any = None

    def _build_learner(self) -> Learner:
        return EnsembleLearner(
            self.categorical_features,
            self.class_prior,
            self.random_state,
            self.store_rows,
            self.special_values,
        )

    @property
    def members_(self) -> Sequence[AutoBayesMember]:
        """The members, each a fitted classifier with a ``kind_`` and a ``dag_``."""
        model = self._model
        shared = {field.name: getattr(self, field.name) for field in fields(AutoBayesMember)}

        def build(index: int) -> AutoBayesMember:
            member = AutoBayesMember(**shared)
            member._model = model.extract_member(index)
            return member

        return LazyMembers(len(model.members), build)

    @property
    def member_weights_(self) -> Floats:
        """The share of each member in the log score of a complete row."""
        return self._model.normalized_weights

    @property
    def sharpness_(self) -> float:
        """The factor on the members' weighted mean log score, for a complete row."""
        return float(self._model.weights[0].sum())
