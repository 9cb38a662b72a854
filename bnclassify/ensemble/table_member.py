"""A member that adds up class scores from tables over merged states of the features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bnclassify.core.families import Families, TableLayout, locate_cells
from bnclassify.counts.sources import RowCounts
from bnclassify.ensemble.target_encoding import LEVEL_COUNT, TargetEncoding
from bnclassify.utils.arrays import Array, Floats, Ints, compute_offsets
from bnclassify.utils.errors import require
from bnclassify.utils.runtime import compile_kernel, split_range

_BLOCK_ROWS, _MAX_BY_ROW_COUNT = 512, 16
_QUANTIZATION_STEP = 2**-11

type LookupStrategy = Literal["auto", "by_table", "by_row"]


@dataclass(frozen=True, eq=False)
class Binnings:
    """Mappings from the states of features to coarser bins. A feature may have several.

    Attributes
    ----------
    feature, n_states : ndarray of shape (n_binnings,)
    bins : ndarray of shape (n_states.sum(),)
        The bin of each state, one binning after another.
    """

    feature: Ints
    n_states: Ints
    bins: Ints

    def __post_init__(self) -> None:
        shapes = self.feature.shape, self.n_states.shape, self.bins.shape
        expected = (self.feature.size,), (self.feature.size,), (int(self.n_states.sum()),)
        require(
            shapes == expected,
            f"feature, n_states and bins must have shapes {expected}; got {shapes}.",
        )
        minimum = np.r_[self.feature, self.bins, self.n_states - 1, 0].min()
        require(minimum >= 0, f"feature, bins and n_states - 1 must be >= 0; got {minimum}.")

    @cached_property
    def offsets(self) -> Ints:
        """The start index of each binning in `bins`, followed by the end of the last."""
        return compute_offsets(self.n_states)

    @cached_property
    def sizes(self) -> Ints:
        """The number of bins of each binning."""
        return np.maximum.reduceat(self.bins, self.offsets[:-1]).astype(np.int64) + 1

    @cached_property
    def _int32_bins(self) -> Ints:
        return self.bins.astype(np.int32, copy=False)

    def bin_codes(self, codes: Ints) -> Ints:
        """Return the bins of `codes`, of shape (n_binnings, n_rows); -1 is a missing value."""
        out = np.empty((len(self.feature), codes.shape[1]), codes.dtype)
        _bin_codes(codes, self.feature, self.offsets, self._int32_bins, out)
        return out

    def build_row_counts(self, codes: Ints, class_count: int) -> RowCounts:
        """Return the counts of `codes`, with the binnings as features."""
        return RowCounts(
            np.vstack((self.bin_codes(codes), codes[-1])), np.append(self.sizes, class_count)
        )

    def matches_sizes(self, sizes: Ints) -> bool:
        """Return whether there is a bin for every state of features with `sizes` states."""
        return bool((self.n_states >= sizes[self.feature]).all())


@dataclass(frozen=True, eq=False)
class TableMember:
    """A sum of score tables. A table contributes 0 to a row that is missing one of its inputs.

    Attributes
    ----------
    kind : {"kdb", "conditional"}
    members : ndarray of shape (n_tables, width)
        The binnings that each table is over, as in `Families`. In a KDB the first is the child.
    values : ndarray of shape (n_entries, n_classes)
    n_fitted : int
        The number of entries that training rows reached.
    encodings : tuple of TargetEncoding
        Their outputs precede the features in the indices of `binnings.feature`.
    """

    kind: str
    binnings: Binnings
    members: Ints
    values: Array
    n_fitted: int
    encodings: tuple[TargetEncoding, ...] = ()

    def __post_init__(self) -> None:
        entry_count = self.families.offsets[-1]
        require(
            self.values.shape[:-1] == (entry_count,) and np.isfinite(self.values).all(),
            f"values must be finite, of shape ({entry_count}, n_classes); got {self.values.shape}.",
        )

    @cached_property
    def families(self) -> Families:
        """The layout of the tables."""
        return Families(self.members, self.binnings.sizes)

    @cached_property
    def _float32_values(self) -> Array:
        return np.ascontiguousarray(self.values, np.float32)

    def matches_sizes(self, sizes: Ints) -> bool:
        """Return whether the member can score rows whose variables have `sizes` states."""
        encoded_sizes = [LEVEL_COUNT] * sum(len(encoding.levels) for encoding in self.encodings)
        are_features_valid = all(
            encoding.feature.max() < len(sizes) - 1 for encoding in self.encodings
        )
        is_covered = self.binnings.matches_sizes(np.array([*encoded_sizes, *sizes[:-1]], np.int64))
        return are_features_valid and is_covered and self.values.shape[1] == sizes[-1]

    def compute_scores(self, codes: Ints, strategy: LookupStrategy = "auto") -> Floats:
        """Return the sum of each row's table entries, of shape (n_classes, n_rows)."""
        out = np.zeros((codes.shape[1], self.values.shape[1]), np.float32)
        if self.encodings:
            codes = np.vstack(
                [*(encoding.encode_rows(codes) for encoding in self.encodings), codes]
            )
        for rows in split_range(len(out), _BLOCK_ROWS):
            binned = self.binnings.bin_codes(np.ascontiguousarray(codes[:, rows]))
            add_entries = _get_lookup_kernel(strategy, binned.shape[1])
            add_entries(binned, self.families.layout, self._float32_values, out[rows])
        return out.T.astype(np.float64, order="C")

    def count_parameters(self) -> int:
        """Return the number of free scores; only differences between classes count."""
        return self.n_fitted * (len(self.values.T) - 1)

    def list_arcs(self) -> Ints:
        """Return the arcs between features, as distinct (parent, child) rows."""
        encoded_features = [
            encoding.feature[[0, -1]] for encoding in self.encodings for _ in encoding.levels
        ]
        plain_features = np.arange(self.binnings.feature.max(initial=0) + 1)
        sources = np.vstack([*encoded_features, np.column_stack((plain_features, plain_features))])[
            self.binnings.feature
        ]
        features = np.vstack((sources, [-1, -1]))[self.members].reshape(
            len(self.members), 2 * self.members.shape[1]
        )
        member_pairs = np.argwhere(np.tri(features.shape[1], k=-1))
        if self.kind == "kdb":
            parent, child = features[:, member_pairs[member_pairs[:, 1] == 0]].reshape(-1, 2).T
        else:  # these features have no order, so that of the columns is used
            parent, child = np.sort(features[:, member_pairs].reshape(-1, 2), axis=1).T
        keys = np.unique((parent << 32 | child)[(parent != child) & (parent >= 0)])
        return np.column_stack(np.divmod(keys, 2**32))


def _get_lookup_kernel(strategy: LookupStrategy, row_count: int) -> Callable[..., None]:
    """Return the kernel of `strategy`. Under "auto", few rows skip the setup for each table."""
    is_by_row = row_count <= _MAX_BY_ROW_COUNT if strategy == "auto" else strategy == "by_row"
    return _add_by_row if is_by_row else _add_by_table


def list_all_pairs(features: Ints) -> Ints:
    """Return an arc between each two features, in the order of the columns."""
    return np.sort(features)[np.column_stack(np.triu_indices(len(features), 1))]


def round_scores(values: Array) -> Array:
    """Return `values` minus those of the first class, quantized so that files compress."""
    return np.asarray(
        np.rint((values - values[:, :1]) / _QUANTIZATION_STEP) * _QUANTIZATION_STEP + 0.0,
        np.float32,
    )


def list_prefixes(paths: Ints) -> Ints:
    """Return every prefix of each of `paths`, so that a row can back off at a missing value."""
    return np.where(np.tri(paths.shape[1], dtype=bool), paths[:, None], -1)[paths >= 0]


@compile_kernel
def _bin_codes(codes: Ints, feature: Ints, starts: Ints, bins: Ints, out: Ints) -> None:
    for binning in range(len(feature)):
        source, state_bins = codes[feature[binning]], bins[starts[binning] :]
        for row in range(len(source)):
            out[binning, row] = state_bins[np.uint32(max(source[row], 0))] | min(source[row], 0)


@compile_kernel
def _add_by_table(binned: Ints, layout: TableLayout, values: Array, out: Array) -> None:
    entry_indices = np.empty(len(out), np.int32)
    for table in range(len(layout.members)):
        locate_cells(binned, 0, layout.members, layout.strides, table, -1, entry_indices)
        table_values = values[layout.offsets[table] :]
        for row in range(len(entry_indices)):
            if entry_indices[row] >= 0:
                for label in range(values.shape[1]):
                    out[row, label] += table_values[np.uint32(entry_indices[row]), label]


@compile_kernel
def _add_by_row(binned: Ints, layout: TableLayout, values: Array, out: Array) -> None:
    """Add the same sums as `_add_by_table` to `out`, with no setup cost per table."""
    members, strides, offsets, _ = layout
    for row in range(len(out)):
        for table in range(len(members)):
            entry, min_state = offsets[table], 0
            for axis in range(members.shape[1]):
                if members[table, axis] >= 0:
                    state = binned[members[table, axis], row]
                    entry, min_state = entry + strides[table, axis] * state, min(min_state, state)
            for label in range(values.shape[1] if min_state == 0 else 0):
                out[row, label] += values[entry, label]
