"""The learner of `AutoBayes`: argument validation, reading and size limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from numpy.random import RandomState
from sklearn.utils import check_random_state

from bnclassify.counts.statistics import SampleWeightTotals
from bnclassify.data.frames import Frame, is_dask
from bnclassify.data.reader import TrainingDataReader
from bnclassify.ensemble.model import Ensemble
from bnclassify.ensemble.stacking import fit_ensemble
from bnclassify.learning.class_prior import read_class_prior
from bnclassify.learning.model import NOT_GENERATIVE_REASONS
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError, check_choice, check_integer


@dataclass(frozen=True)
class EnsembleLearner:
    """The learner of `AutoBayes`, which describes the fields."""

    categorical_features: Any
    class_prior: Any
    random_state: Any
    store_rows: bool
    special_values: Any
    missing_capabilities: ClassVar[Mapping[str, str]] = NOT_GENERATIVE_REASONS | {
        "batches": "AutoBayes needs several passes over X, so use fit."
    }

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Ensemble:
        """Return the ensemble fitted to `X` and `y`."""
        if is_dask(X):
            raise TypeError(
                "AutoBayes needs its rows in memory, so it does not take a Dask DataFrame. Fit a "
                "sample from .compute(), or use a model that learns from counts, such as TAN."
            )
        check_choice("store_rows", self.store_rows, (True, False))
        seed = self.random_state
        if seed is None or isinstance(seed, RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        check_integer("random_state", seed, 0)
        schema, rows = TrainingDataReader(self.categorical_features, bins=None).read(
            X, y, sample_weight
        )
        _check_size(len(rows), len(schema.classes))
        prior = read_class_prior(self.class_prior, schema.target)
        columns = Frame(schema.names[:-1], (), 0, schema.named)
        rules = TrainingDataReader(special_values=self.special_values).build_column_rules(columns)
        model = fit_ensemble(
            schema,
            SampleWeightTotals.from_rows(rows).rescale_weights(rows),
            rules,
            seed,
            store_rows=self.store_rows,
        )
        return model if prior is None else replace(model, prior=prior)


def _check_size(row_count: int, class_count: int) -> None:
    if class_count > limits.ENSEMBLE_CLASSES or row_count * class_count > limits.ROW_SCORES:
        raise LimitError(
            f"y has {class_count:,} classes in {row_count:,} rows. AutoBayes takes at most "
            f"{limits.ENSEMBLE_CLASSES:,} classes, and {limits.ROW_SCORES:,} rows times classes. "
            "Merge the rare classes, fit a sample of the rows, or use NaiveBayes or TAN."
        )
