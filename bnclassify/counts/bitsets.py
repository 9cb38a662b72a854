"""Contingency tables by population counts, over one bitset for each state.

A table takes one pass over n_rows / 64 words for each of its cells, which is faster than a pass
over the rows while the cells are few. Rows are sorted by class, so that each class is a range of
words and adds no pass.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from bnclassify.core.families import Families, TableLayout
from bnclassify.utils.arrays import Array, Flags, Floats, Ints, compute_offsets
from bnclassify.utils.interpreted import interpret_as
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine, run_parallel_ranges

_MAX_STATES = 32  # the bitsets of such a variable take four bytes a row
_VECTOR_WORDS = 4  # padding each class to whole SIMD vectors avoids a scalar remainder loop
_BLOCK_WORDS = 512  # a few blocks of this length fit in the L1 cache


class _BitIndexArrays(NamedTuple):
    """The index as kernels take it. Group 0 is the unlabelled rows, and group c + 1 is class c."""

    bits: Array  # (n_bitsets, n_words)
    bitset_offsets: Ints  # the first bitset of each variable
    word_offsets: Ints  # the first word of each group
    totals: Ints  # (n_bitsets, n_groups) row counts
    is_complete: Flags  # whether each variable has no missing value


def estimate_bitset_costs(families: Families, n_rows: int) -> Floats:
    """Return the nanoseconds that `BitIndex` needs for each family, or inf if unsupported."""
    sizes, n_classes = families.sizes, int(families.sizes[-1])
    passes = np.append(np.where(sizes <= _MAX_STATES, sizes, np.inf), 1.0)  # the last is padding
    class_passes, passes[-2] = passes[-2], 1.0
    members = np.ascontiguousarray(families.members.T)  # NumPy reduces a short last axis slowly
    is_class = members == len(sizes) - 1
    n_features = families.parent_counts + 1 - is_class.any(axis=0)
    costs: Floats = passes.take(members).prod(axis=0) * (n_rows / 64 * 0.17 + 5.0 * n_classes)
    # With three features or more, the class needs bitsets, and is free only as the first parent.
    is_class[1:2] &= np.isinf(class_passes)
    costs[(n_features > 2) & is_class.any(axis=0)] *= class_passes
    costs[n_features == 0] = np.inf
    return costs


class BitIndex:
    """For each state of each variable, the bitset of the rows in which it occurs."""

    def __init__(self, codes: Ints, sizes: Ints) -> None:
        labels, n_rows = codes[-1], codes.shape[1]
        order = labels.argsort(kind="stable").astype(np.uint32)
        group_labels = np.arange(-1, sizes[-1] + 1, dtype=labels.dtype)
        row_offsets = labels.searchsorted(group_labels, sorter=order)
        word_offsets = compute_offsets(
            -(-np.diff(row_offsets) // (64 * _VECTOR_WORDS)) * _VECTOR_WORDS
        )
        bitset_offsets = compute_offsets(sizes * (sizes <= _MAX_STATES))
        bits = np.empty((bitset_offsets[-1], word_offsets[-1]), np.uint64)
        totals, is_complete = np.empty((len(bits), sizes[-1] + 1), np.int64), sizes < 0
        self._arrays = _BitIndexArrays(bits, bitset_offsets, word_offsets, totals, is_complete)

        def pack_span(start: int, stop: int) -> None:
            buffer, octets = np.empty(64 * _BLOCK_WORDS, np.int8), bits.view(np.uint8)
            _pack_variables(codes, order, row_offsets, start, stop, buffer, octets, self._arrays)

        run_parallel_ranges(pack_span, (sizes <= _MAX_STATES) * float(n_rows))

    def add_counts(self, families: Families, selected: Flags, costs: Floats, out: Floats) -> None:
        """Add the counts of the `selected` families, whose `costs` must be finite, to `out`."""
        layout, width = families.layout, families.members.shape[1]

        def count_span(start: int, stop: int) -> None:
            indices = start + selected[start:stop].nonzero()[0]
            if n_remaining := _count_pairs(self._arrays, layout, indices, out):
                masks = np.empty((width, _BLOCK_WORDS), np.uint64)
                slots, states = np.empty((2, width), np.int64)
                _count_runs(self._arrays, layout, indices[:n_remaining], masks, slots, states, out)

        run_parallel_ranges(count_span, np.where(selected, costs, 0.0), "Counting")


@interpret_as(lambda word: np.uint64(word.bit_count()))
@intrinsic  # type: ignore[untyped-decorator]
def _count_set_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@compile_subroutine
def _count_intersection(left: Array, right: Array, start: int, stop: int) -> int:
    """Return the number of bits set in both `left` and `right`, in words `start` to `stop`."""
    total = np.uint64(0)
    for word in range(np.uint64(start), np.uint64(stop)):
        total += _count_set_bits(left[word] & right[word])
    return int(np.int64(total))


@compile_inline_kernel
def _pack_variables(
    codes: Ints, order: Array, row_offsets: Ints, start: int, stop: int, buffer: Ints,
    octets: Array, out: _BitIndexArrays,
) -> None:  # fmt: skip
    """Fill `out` for variables `start` to `stop`. `octets` is a uint8 view of `out.bits`."""
    bits, bitset_offsets, word_offsets, totals, is_complete = out
    for variable in range(start, stop):
        column, first_bitset, n_observed = codes[variable], bitset_offsets[variable], 0
        n_states = bitset_offsets[variable + 1] - first_bitset
        for group in range(len(word_offsets) - 1 if n_states else 0):
            first_word, end_word = word_offsets[group], word_offsets[group + 1]
            for word in range(first_word, end_word, _BLOCK_WORDS):
                n_bytes = 8 * min(_BLOCK_WORDS, end_word - word)
                first_row = row_offsets[group] + 64 * (word - first_word)
                rows = order[first_row : row_offsets[group + 1]][: 8 * n_bytes]
                for row in range(len(rows)):
                    buffer[row] = column[rows[row]]
                for row in range(len(rows), 8 * n_bytes):
                    buffer[np.uint64(row)] = -1
                # The order of rows within a block is arbitrary, and this one vectorises.
                for state in range(n_states):
                    block = octets[first_bitset + state][8 * word :]
                    for byte in range(n_bytes):
                        flags = np.uint8(0)
                        for bit in range(8):
                            match = buffer[np.uint64(bit * n_bytes + byte)] == np.int8(state)
                            flags = np.uint8(flags | (np.uint8(1 << bit) if match else np.uint8(0)))
                        block[byte] = flags
            for bitset in range(first_bitset, first_bitset + n_states):
                words = bits[bitset]
                totals[bitset, group] = _count_intersection(words, words, first_word, end_word)
                n_observed += totals[bitset, group]
        is_complete[variable] = n_observed == len(order)


@compile_inline_kernel
def _count_pairs(index: _BitIndexArrays, layout: TableLayout, selected: Ints, out: Floats) -> int:
    """Count the `selected` families that have one or two features.

    Move the others to the front of `selected`, and return their number. If neither feature has a
    missing value, the cells of their last states follow from the totals by subtraction.
    """
    bits, bitset_offsets, word_offsets, totals, is_complete = index
    members, strides, offsets, sizes = layout
    n_remaining = 0
    for family in selected:
        x = y = x_stride = y_stride = class_stride = n_features = 0
        for slot in range(members.shape[1]):
            if members[family, slot] == len(sizes) - 1:
                class_stride = strides[family, slot]
            elif members[family, slot] >= 0:
                x, x_stride, y, y_stride = members[family, slot], strides[family, slot], x, x_stride
                n_features += 1
        if n_features > 2:
            selected[n_remaining] = family
            n_remaining += 1
            continue
        subtracts = 1 if n_features == 1 or (is_complete[x] and is_complete[y]) else 0
        n_x, n_y = sizes[x] - subtracts, sizes[y] - subtracts if n_features == 2 else 0
        last_x, last_y = (sizes[x] - 1) * x_stride, (sizes[y] - 1) * y_stride
        for group in range(1 if class_stride else 0, len(word_offsets) - 1):
            base = offsets[family] + class_stride * (group - 1)
            # All rows start in the last state of y, and are moved out of it.
            for i in range(sizes[x] * subtracts):
                out[base + last_y + i * x_stride] += totals[bitset_offsets[x] + i, group]
            for j in range(n_y * subtracts):
                out[base + j * y_stride + last_x] += totals[bitset_offsets[y] + j, group]
                out[base + last_y + last_x] -= totals[bitset_offsets[y] + j, group]
            for word in range(word_offsets[group], word_offsets[group + 1], _BLOCK_WORDS):
                end_word = min(word + _BLOCK_WORDS, word_offsets[group + 1])
                for j in range(n_y):
                    y_bits = bits[np.uint64(bitset_offsets[y] + j)]
                    for i in range(n_x):
                        x_bits = bits[np.uint64(bitset_offsets[x] + i)]
                        count = float(_count_intersection(x_bits, y_bits, word, end_word))
                        out[base + j * y_stride + i * x_stride] += count
                        if subtracts:
                            out[base + j * y_stride + last_x] -= count
                            out[base + last_y + i * x_stride] -= count
                            out[base + last_y + last_x] += count
    return n_remaining


@compile_inline_kernel
def _count_runs(
    index: _BitIndexArrays, layout: TableLayout, selected: Ints, masks: Array, slots: Ints,
    states: Ints, out: Floats,
) -> None:  # fmt: skip
    """Count the `selected` families, in runs that differ only in their first parent.

    A search requests one family with each other variable added in turn. A depth-first traversal
    of the states of the shared variables finds the rows of each cell once for the whole run, and
    skips the branches that have no row.
    """
    bits, members, start = index.bits, layout.members, 0
    while start < len(selected):
        first, stop, depth = selected[start], start + 1, 0
        while stop < len(selected) and _has_same_shared_members(members, first, selected[stop]):
            stop += 1
        run, start = selected[start:stop], stop
        for slot in range(members.shape[1]):
            if slot != 1 and members[first, slot] >= 0:
                slots[depth] = slot
                depth += 1
        for word in range(0, bits.shape[1], _BLOCK_WORDS):
            n_words, level, states[0] = min(_BLOCK_WORDS, bits.shape[1] - word), 0, -1
            for k in range(n_words):
                masks[0, k] = ~np.uint64(0)
            while level >= 0:
                variable = members[first, slots[level]]
                states[level] += 1
                if states[level] == layout.sizes[variable]:
                    level -= 1
                    continue
                block = bits[index.bitset_offsets[variable] + states[level]][word:]
                parent_mask, mask, total = masks[level], masks[level + 1][:n_words], np.uint64(0)
                for k in range(np.uint64(n_words)):
                    mask[k] = intersection = parent_mask[k] & block[k]
                    total += _count_set_bits(intersection)
                if total and level + 1 < depth:
                    level += 1
                    states[level] = -1
                elif total:
                    cell = 0
                    for slot in range(depth):
                        cell += states[slot] * layout.strides[first, slots[slot]]
                    _count_first_parents(index, layout, run, cell, mask, word, np.int64(total), out)


@compile_subroutine
def _has_same_shared_members(members: Ints, family: int, other: int) -> bool:
    """Return whether `family` and `other` differ at most in their first parent."""
    equal = True
    for slot in range(members.shape[1]):
        equal &= slot == 1 or members[family, slot] == members[other, slot]
    return equal


@compile_subroutine
def _count_first_parents(
    index: _BitIndexArrays, layout: TableLayout, run: Ints, cell: int, mask: Array, word: int,
    total: Any, out: Floats,
) -> None:  # fmt: skip
    """Split the `total` rows of `mask` by the first parent of each family in `run`.

    `mask` starts at `word`, and selects the rows of `cell` of the shared variables.
    """
    for family in run:
        parent, remainder = layout.members[family, 1], total
        position, is_complete = layout.offsets[family] + cell, index.is_complete[parent]
        for state in range(layout.sizes[parent] - is_complete):
            start, stop = 0, len(mask)
            if parent == len(layout.sizes) - 1:  # a class has no bit outside its own words
                start = max(index.word_offsets[state + 1] - word, 0)
                stop = max(min(index.word_offsets[state + 2] - word, stop), 0)
            block = index.bits[index.bitset_offsets[parent] + state][word:]
            count = _count_intersection(mask, block, start, stop)
            out[position] += count
            remainder, position = remainder - count, position + layout.strides[family, 1]
        if is_complete:
            out[position] += remainder
