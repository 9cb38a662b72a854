"""A network's tables as factors whose first axis is the class."""

from dataclasses import dataclass

import numpy as np

from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.utils.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class ClassFactor:
    """One family, without the variables that have a single state.

    Attributes
    ----------
    index : int
        The index of the child variable.
    features : tuple of int
        The members other than the class, in ascending order.
    log_table : ndarray of shape (n_classes or 1, *states)
        The table. Its first axis has length 1 if the class is not in the family.
    """

    index: int
    features: tuple[int, ...]
    log_table: Floats

    @property
    def parents(self) -> list[int]:
        """The features among the child's parents."""
        return [feature for feature in self.features if feature != self.index]


def build_class_factors(network: NetworkMixture, values: Array | None = None) -> list[ClassFactor]:
    """Return the factors of `network`, holding its log tables or the flat `values` if given."""
    families = network.families
    sizes, target = families.sizes, len(families) - 1
    factors = []
    for index in np.flatnonzero(sizes > 1).tolist():
        child, *parents = families.get_members(index)
        axes = [member for member in (*parents, child) if sizes[member] > 1]
        table = families.get_table(network.log_tables if values is None else values, index)
        table = table.reshape(sizes[axes]).transpose(np.argsort(axes))
        class_table = np.moveaxis(table, -1, 0) if target in axes else table[None]
        factors.append(ClassFactor(index, tuple(sorted(set(axes) - {target})), class_table))
    return factors
