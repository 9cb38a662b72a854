"""The inference cost of a graph, as a constraint for structure searches."""

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.inference.planning import QUERIED, SUMMED, measure_plans
from bnclassify.utils.arrays import Ints

MAX_QUERY_COST = 4e6
"""Operations per class that take a few milliseconds."""


def estimate_query_cost(parents: Parents, sizes: Ints, missing_fraction: float = 0.5) -> float:
    """Return the operations per class to sum out `missing_fraction` of one row's features.

    This is the maximum over eight seeded patterns, and inf past the memory limit. Only plans are
    made, so it takes about a millisecond for a hundred features.
    """
    layout = Families.from_parents(parents, sizes).layout
    roles = (np.random.default_rng(0).random((8, len(sizes))) < missing_fraction) * np.int8(SUMMED)
    roles[:, -1] = QUERIED
    return float(measure_plans(layout, roles)[:, 1].max() / sizes[-1])
