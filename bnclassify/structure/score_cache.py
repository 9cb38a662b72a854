"""The cache of family scores that every search over graphs reads."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bnclassify.core.families import Families, hash_members
from bnclassify.core.graphs import Parents
from bnclassify.counts.sources import CountSource
from bnclassify.structure.constraints import Constraints
from bnclassify.structure.regression_limits import has_enough_rows
from bnclassify.structure.scores import compute_gains, compute_relevance, count_labelled_rows
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import split_range

_MAX_FAMILIES_PER_REQUEST = 2**19


class FamilyIndex(NamedTuple):
    """A hash index of the expanded families, for use in kernels.

    A family's key is its child's entry in `child_hashes` plus each parent's in `parent_hashes`.
    `keys` is sorted, and `rows` gives the row of `changes` for each key.
    """

    child_hashes: Ints
    parent_hashes: Ints
    keys: Ints
    rows: Ints
    changes: Floats


class ScoreCache:
    """Families with their scores, and the score change of adding or removing each parent.

    A search runs on the cached families, collects its cache misses, and passes them all to
    `expand_families`. So it makes few requests for counts, and the same ones for any data source.

    Variables are numbered by `rank_variables`, so ties between graphs do not depend on the order of
    the columns.

    Attributes
    ----------
    columns, sizes : ndarray of shape (n_variables,)
        Each variable's index in the counts, and its number of states.
    required : ndarray of shape (n_variables, n_variables)
        Whether each ``[child, parent]`` arc is required.
    children, scores : ndarray of shape (n_families,)
    parents, changes : ndarray of shape (n_families, n_variables)
        Whether each variable is a parent, and the change in score from toggling it; -inf
        where that is not allowed.
    parameter_penalty : float
        The approximate score penalty of one more parameter.
    tolerance : float
        A difference of scores that may be due to rounding alone.
    """

    def __init__(self, counts: CountSource, constraints: Constraints, criterion: str) -> None:
        information, usable = compute_relevance(counts)
        self.columns = rank_variables(information, constraints.names)
        self._counts, self._criterion = counts, criterion
        self.sizes = counts.sizes[self.columns]
        required, allowed = constraints.build_arc_masks(usable)
        self.required = np.ascontiguousarray(required[self.columns][:, self.columns].T)
        is_nonconstant = (self.sizes > 1) | np.append(usable, False)[self.columns]
        self._allowed = allowed[self.columns][:, self.columns].T & is_nonconstant[:, None]
        variable_count = len(self.columns)
        self._max_parents = (
            variable_count if constraints.max_parents is None else constraints.max_parents
        )
        self._row_count = count_labelled_rows(counts)
        self.tolerance = 1e-10 * self._row_count
        self.parameter_penalty = (
            1.0 if criterion == "aic" else float(np.log(max(self._row_count, 1))) / 2
        )
        self._child_hashes, self._parent_hashes = hash_members(
            np.arange(2 * variable_count)[:, None], 2 * variable_count
        ).reshape(2, variable_count)
        self.children, self.scores = np.empty(0, np.int64), np.empty(0)
        self.parents, self.changes = (
            np.empty((0, variable_count), bool),
            np.empty((0, variable_count)),
        )
        self.keys = np.empty(0, np.int64)
        self.expand_families(np.arange(variable_count), self.required)

    @property
    def index(self) -> FamilyIndex:
        """The hash index of the expanded families."""
        rows = self.keys.argsort()
        return FamilyIndex(
            self._child_hashes, self._parent_hashes, self.keys[rows], rows, self.changes
        )

    def expand_families(self, children: Ints, parents: Flags) -> None:
        """Score each uncached family of `children` and `parents`, and its one-parent changes."""
        _, first = np.unique(np.append(self.keys, self._hash_families(children, parents)), True)
        new = np.sort(first)[len(self.keys) :] - len(self.keys)
        children, parents = children[new], parents[new]
        spans = split_range(len(children), _MAX_FAMILIES_PER_REQUEST // len(self.columns))
        parts = [self._score_neighborhoods(children[span], parents[span]) for span in spans]
        self.keys = np.concatenate([self.keys, self._hash_families(children, parents)])
        self.children = np.concatenate([self.children, children])
        self.parents = np.concatenate([self.parents, parents])
        self.scores = np.concatenate([self.scores, *(scores for scores, _ in parts)])
        self.changes = np.concatenate([self.changes, *(changes for _, changes in parts)])

    def find_rows(self, graph: Flags) -> Ints:
        """Return the cache row of each family of `graph`, all of which must have been expanded."""
        index = self.index
        return index.rows[
            index.keys.searchsorted(self._hash_families(np.arange(len(graph)), graph))
        ]

    def to_parents(self, graph: Flags) -> Parents:
        """Return the ``[child, parent]`` matrix `graph` as parent lists, in column order."""
        return [self.columns[graph[child]].tolist() for child in self.columns.argsort()]

    def _hash_families(self, children: Ints, parents: Flags) -> Ints:
        keys: Ints = self._child_hashes[children] + parents @ self._parent_hashes
        return keys

    def _score_neighborhoods(self, children: Ints, parents: Flags) -> tuple[Floats, Floats]:
        """Return the score of each family, and the score change of toggling each parent."""
        added, removed = (
            self.find_addable_parents(children, parents),
            parents & ~self.required[children],
        )
        additions, removals = added.nonzero(), removed.nonzero()
        smaller = parents[removals[0]]
        smaller[np.arange(len(smaller)), removals[1]] = False
        # The added parent comes first, so that the counts can share the work for the rest.
        parent_indices = to_padded_indices(np.vstack([parents, smaller]))
        members = np.full(
            (len(additions[0]) + len(parent_indices), parent_indices.shape[1] + 2), -1
        )
        members[:, 0] = children[
            np.concatenate([additions[0], np.arange(len(children)), removals[0]])
        ]
        larger = members[: len(additions[0])]
        larger[:, 1], larger[:, 2:] = additions[1], parent_indices[additions[0]]
        members[len(larger) :, 1:-1] = parent_indices
        families = Families(np.append(self.columns, -1)[members], self._counts.sizes)
        values = compute_gains(self._counts, families, self._criterion, row_count=self._row_count)
        larger_scores, scores, smaller_scores = np.split(
            values, [len(larger), len(larger) + len(children)]
        )
        changes = np.full(parents.shape, -np.inf)
        changes[additions], changes[removals] = (
            larger_scores - scores[additions[0]],
            smaller_scores - scores[removals[0]],
        )
        return scores, changes

    def find_addable_parents(self, children: Ints, parents: Flags) -> Flags:
        """Return a ``[family, variable]`` mask of the parents that may be added."""
        sizes, row_count = self.sizes.astype(np.float64), self._row_count
        child_sizes = sizes[children, None]
        cells = child_sizes * np.where(parents, sizes, 1).prod(axis=1, keepdims=True)
        # Some criteria do not penalize redundant parents, so table sizes need a bound.
        max_cells = min(limits.TABLE_CELLS, limits.MODEL_CELLS // len(sizes), 1024 + 20 * row_count)
        addable: Flags = self._allowed[children] & ~parents & (cells * sizes <= max_cells)
        if self._counts.continuous_statistics:  # a continuous variable has a size of 1
            slopes = (parents & (sizes == 1)).sum(axis=1, keepdims=True) + (sizes == 1)
            addable &= (child_sizes > 1) | has_enough_rows(cells * sizes, slopes, row_count)
        if self._criterion == "bic":
            # No parent can gain more than the child's entropy, which bounds the penalty.
            penalty = self.parameter_penalty * (cells - cells / child_sizes) * (sizes - 1)
            addable &= penalty <= row_count * np.log(child_sizes)
        addable[parents.sum(axis=1) >= self._max_parents] = False
        return addable


def rank_variables(information: Floats, names: Sequence[Hashable]) -> Ints:
    """Return the class, then the features by descending `information` and then by name."""
    return np.lexsort((np.array([*map(repr, names)], object), -np.append(information, np.inf)))


def to_padded_indices(mask: Flags) -> Ints:
    """Return the column indices of the true entries in each row of `mask`, padded with -1."""
    lengths = mask.sum(axis=1)
    indices = np.full((len(mask), lengths.max(initial=0)), -1)
    indices[np.arange(indices.shape[1]) < lengths[:, None]] = mask.nonzero()[1]
    return indices
