"""The linear map from coefficients, through tables, to the scores of the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise, product

import numpy as np

from bnclassify.discriminative.basis_functions import Basis, FeatureBases
from bnclassify.utils.arrays import Array, Floats, Ints, compute_offsets
from bnclassify.utils.runtime import compile_kernel, map_parallel, split_range

type FeatureSet = tuple[int, ...]

_BLOCK_ROWS = 2**15  # rows; fixed, so that sums do not depend on the number of threads
_LOOKUP_COST = 0.4


@dataclass(frozen=True, eq=False)
class Term:
    """One table in the sum: the intercept, a main effect, or an interaction.

    Its functions are the products of one function of each feature.
    """

    features: FeatureSet
    bases: tuple[Basis, ...]

    @classmethod
    def from_features(cls, features: Sequence[int], bases: Sequence[FeatureBases]) -> Term:
        """Return the term of `features`, given the `bases` of all features."""
        term_bases = (
            bases[f].main_effect if len(features) == 1 else bases[f].interaction for f in features
        )
        return cls(tuple(features), tuple(term_bases))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of levels of each feature."""
        return tuple(basis.level_count for basis in self.bases)

    @cached_property
    def variances(self) -> Floats:
        """The prior variance of each coefficient, up to a scale."""
        return _reduce_outer(np.multiply, [basis.variances for basis in self.bases])

    @property
    def roughness(self) -> Ints:
        """The approximate number of sign changes of each function."""
        return _reduce_outer(np.add, [basis.roughness for basis in self.bases])

    def locate_entries(self, rows: slice, out: Array) -> None:
        """Write the flat table index of each of the training `rows` to `out`, initially zero."""
        for basis in self.bases:
            out *= basis.level_count
            out += basis.row_levels[rows]

    def expand_coefficients(self, coefficients: Floats) -> Floats:
        """Return the flat table for each row of `coefficients`."""
        for basis in self.bases:
            if basis.functions is not None:
                coefficients = _multiply_first_axis(coefficients, basis.functions.T)
        return coefficients

    def project_tables(self, tables: Floats, *, squared: bool) -> Floats:
        """Return the sum of each flat table against each function, or against its square."""
        for basis in self.bases:
            if basis.functions is not None:
                tables = _multiply_first_axis(
                    tables, basis.functions**2 if squared else basis.functions
                )
        return tables

    def index_by_state(self, table: Array) -> Array:
        """Return the flat `table` with an axis per feature, indexed by state and not level."""
        shaped = table.reshape(len(table), *self.shape)
        for axis, basis in enumerate(self.bases, 1):
            shaped = shaped.take(basis.levels[:-1], axis)
        return shaped


def _reduce_outer(operation: np.ufunc, vectors: list[Array]) -> Array:
    return reduce(operation.outer, vectors, np.array(operation.identity)).ravel()


def _multiply_first_axis(tables: Floats, matrix: Floats) -> Floats:
    """Multiply the first axis of each flat table by a matrix, and make it the last axis."""
    product_tables = tables.reshape(len(tables), len(matrix), -1).swapaxes(1, 2) @ matrix
    return product_tables.reshape(len(tables), -1)


class DesignMatrix:
    """The implicit design matrix of `terms`. Their coefficients and tables are concatenated."""

    def __init__(self, terms: Sequence[Term], row_count: int) -> None:
        self.terms, self._n_rows = list(terms), row_count
        sizes = np.array([math.prod(term.shape) for term in terms])
        self.coefficient_offsets = compute_offsets(
            np.array([len(term.variances) for term in terms])
        )
        self.table_offsets = compute_offsets(sizes)
        self._entry_dtype = np.uint16 if sizes.max() < 2**16 else np.uint32
        self._blocks = split_range(row_count, _BLOCK_ROWS)
        self._cost = _LOOKUP_COST * row_count * len(terms)
        self._entries = list(map_parallel(self._locate_entries, self._blocks, 3 * self._cost))

    def _locate_entries(self, rows: slice) -> Array:
        entries = np.zeros((len(self.terms), rows.stop - rows.start), self._entry_dtype)
        for term, term_entries in zip(self.terms, entries, strict=True):
            term.locate_entries(rows, term_entries)
        by_row = np.empty(entries.shape[::-1], self._entry_dtype)
        _transpose_tiled(entries, by_row)
        return by_row

    def compute_tables(self, coefficients: Floats) -> Floats:
        """Return the concatenated flat tables of `coefficients`."""
        parts = _split_columns(coefficients, self.coefficient_offsets)
        return np.hstack(
            [term.expand_coefficients(part) for term, part in zip(self.terms, parts, strict=True)]
        )

    def split_tables(self, tables: Floats) -> list[Floats]:
        """Return each term's slice of the concatenated `tables`."""
        return _split_columns(tables, self.table_offsets)

    def project_tables(self, tables: Floats, *, squared: bool = False) -> Floats:
        """Apply the transpose of `compute_tables`, with `squared` entries if set."""
        pairs = zip(self.terms, self.split_tables(tables), strict=True)
        return np.hstack([term.project_tables(part, squared=squared) for term, part in pairs])

    def compute_scores(self, coefficients: Floats) -> Floats:
        """Return the scores of the training rows under `coefficients`."""
        tables, offsets = self.compute_tables(coefficients), self.table_offsets.astype(np.uint64)
        out = np.empty((len(tables), self._n_rows))

        def gather_block(task: tuple[int, int]) -> None:
            label, block = task
            _gather_scores(
                self._entries[block], offsets, tables[label], out[label, self._blocks[block]]
            )

        list(map_parallel(gather_block, self._list_tasks(len(out)), self._cost * len(out)))
        return out

    def project_rows(self, values: Floats, *, squared: bool = False) -> Floats:
        """Return `values` times the design matrix, with `squared` entries if set."""
        offsets, tasks = self.table_offsets.astype(np.uint64), self._list_tasks(len(values))

        def scatter_block(task: tuple[int, int]) -> Floats:
            label, block = task
            sums = np.zeros(self.table_offsets[-1])
            _scatter_values(self._entries[block], offsets, values[label, self._blocks[block]], sums)
            return sums

        tables = np.zeros((len(values), self.table_offsets[-1]))
        parts = map_parallel(scatter_block, tasks, self._cost * len(values))
        for (label, _), sums in zip(tasks, parts, strict=True):
            tables[label] += sums
        return self.project_tables(tables, squared=squared)

    def _list_tasks(self, score_row_count: int) -> list[tuple[int, int]]:
        return list(product(range(score_row_count), range(len(self._blocks))))


def _split_columns(values: Floats, starts: Ints) -> list[Floats]:
    return [values[:, start:stop] for start, stop in pairwise(starts.tolist())]


@compile_kernel
def _transpose_tiled(values: Array, out: Array) -> None:
    """Transpose `values` into `out` by tiles; NumPy's order misses the cache on every entry."""
    for start in range(0, len(out), 64):
        tile = out[start : start + 64]
        for term in range(len(values)):
            source = values[term, start:]
            for row in range(len(tile)):
                tile[row, term] = source[row]


@compile_kernel
def _gather_scores(entries: Array, offsets: Array, tables: Floats, out: Floats) -> None:
    for row in range(len(out)):
        total = 0.0
        for term in range(entries.shape[1]):
            total += tables[offsets[term] + entries[row, term]]
        out[row] = total


@compile_kernel
def _scatter_values(entries: Array, offsets: Array, values: Floats, tables: Floats) -> None:
    for row in range(len(values)):
        value = values[row]
        for term in range(entries.shape[1]):
            tables[offsets[term] + entries[row, term]] += value
