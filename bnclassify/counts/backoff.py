"""Families together with the smaller families toward which their tables are smoothed."""

from dataclasses import dataclass

import numpy as np

from bnclassify.core.families import Families, factorize_keys, hash_members
from bnclassify.utils.arrays import Ints


@dataclass(frozen=True, eq=False)
class BackoffHierarchy:
    """The requested families and then, level by level, those with one parent fewer.

    Attributes
    ----------
    families : Families
        All the levels, concatenated, so that one request counts them.
    level_offsets : list of int
        The index of the first family of each level, then the number of families.
    backoff_indices : ndarray of shape (2, n_families)
        For each family, the index of that without its last parent and without the class; or -1.
    """

    families: Families
    level_offsets: list[int]
    backoff_indices: Ints

    @classmethod
    def from_families(cls, families: Families, *, drop_class: bool = False) -> BackoffHierarchy:
        """Drop last parents until none is left; with `drop_class`, also a leading class."""
        n_variables, width = len(families.sizes), families.members.shape[1]
        members, depths, target = families.members, families.parent_counts, n_variables - 1
        parts, links, levels = [members], [], [0, len(members)]
        while np.count_nonzero(depths):
            reduced, exists = (
                np.full((2, len(members), width), -1),
                np.empty((2, len(members)), bool),
            )
            reduced[0] = members
            reduced[0, np.arange(len(members)), depths] = -1
            reduced[1, :, 0], reduced[1, :, 1:-1] = members[:, 0], members[:, 2:]
            exists[0], exists[1] = depths, drop_class and (depths > 1) & (members[:, 1] == target)
            kinds, sources = exists.nonzero()
            members, depths = reduced[kinds, sources], depths[sources] - 1
            indices = np.arange(len(members))
            if len(members) > 2 * n_variables:  # then many of them are duplicates
                indices, first = factorize_keys(hash_members(members, n_variables, ordered=True))
                members, depths = members[first], depths[first]
            links.append(np.full(exists.shape, -1))
            links[-1][kinds, sources] = levels[-1] + indices
            parts.append(members)
            levels.append(levels[-1] + len(members))
        links.append(np.full((2, len(members)), -1))
        return cls(
            Families(np.concatenate(parts), families.sizes), levels, np.concatenate(links, 1)
        )


def add_backoff_families(families: Families) -> Families:
    """Return `families` and all their backoff families, with each set of variables once."""
    all_families = BackoffHierarchy.from_families(families).families
    return all_families.take(
        factorize_keys(hash_members(all_families.members, len(all_families.sizes)))[1]
    )
