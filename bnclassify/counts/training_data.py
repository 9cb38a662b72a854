"""The data requirements of learners, and the training data that they receive."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from bnclassify.counts.sources import CountSource, RowCounts
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.utils.arrays import Floats


class DataRequirement(IntEnum):
    """What a learner requires of the data, which determines its support for batches and Dask."""

    MODEL_COUNTS = 0
    """The counts of the model's tables and of their backoff families."""
    FEATURE_COUNTS = 1
    """The counts of each feature with the class, for the structure and its tables alike."""
    PAIR_COUNTS = 2
    """The counts of each pair of features with the class."""
    TRIPLE_COUNTS = 3
    """The counts of each triple of features with the class."""
    ANY_COUNTS = 4
    """The counts of each pair, and any other tables on request."""
    ROWS = 5
    """The rows themselves, in memory."""


@dataclass(frozen=True)
class TrainingData:
    """The input of a learner.

    Attributes
    ----------
    counts : Counts
        The source of count tables.
    rows : Rows or None
        The rows, which a learner that needs them always gets.
    class_prior : ndarray or None
        The class probabilities, if they are given and not to be learnt.
    design_effects : ndarray or None
        The count that is worth one effective row: of each class, and last of all rows together.
    """

    schema: Schema
    counts: CountSource
    rows: EncodedRows | None = None
    class_prior: Floats | None = None
    design_effects: Floats | None = None

    def to_effective_rows(self, *, by_class: bool = True) -> TrainingData:
        """Return the counts in effective rows, which measure the strength of evidence.

        With `by_class`, each class has its own effective sample size, so weights that only balance
        the classes vanish. Without it, the classes keep their weighted proportions.
        """
        if (effects := self.design_effects) is None:
            return self
        divisors = effects if by_class else np.full(len(effects), effects[-1])
        return TrainingData(
            self.schema, self.counts.divide_by_class(divisors), None, self.class_prior
        )

    def to_observations(self) -> TrainingData:
        """Return the data with a weight of 1 for each observation, for exact leave-one-out."""
        assert self.rows is not None
        if self.design_effects is None:
            return self
        rows = EncodedRows(self.rows.codes, self.rows.numbers, self.rows.observations)
        if rows.weights is not None:
            rows = rows.take(np.flatnonzero(rows.weights))
        counts = RowCounts(rows.codes, self.schema.sizes, rows.weights)
        return TrainingData(self.schema, counts, rows, self.class_prior)
