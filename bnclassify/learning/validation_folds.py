"""Validation folds that depend on the distinct rows and their total weights alone.

So row order, partitions, units, and the choice between weights and repeats change no fold.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.utils.arrays import Floats, Ints

_FOLD_COUNT = 3


def split_folds(
    schema: Schema, rows: EncodedRows, max_rows: int
) -> Iterator[tuple[EncodedRows, EncodedRows]]:
    """Yield the training and validation rows of three folds, or of one that has `max_rows`."""
    weights, groups, copies = _group_duplicates(schema, rows)
    period = max(_FOLD_COUNT, np.ceil(copies.sum() / max_rows))
    for fold in range(_FOLD_COUNT if copies.sum() < 2 * max_rows else 1):
        fraction = select_copies(copies, period, fold)[groups]
        if fraction.any() and (fraction < 1).any():
            yield _reweight(rows, weights * (1 - fraction)), _reweight(rows, weights * fraction)


def sample_rows(schema: Schema, rows: EncodedRows, max_rows: int) -> EncodedRows:
    """Return a stratified sample of at most `max_rows` rows."""
    weights, groups, copies = _group_duplicates(schema, rows)
    fraction = select_copies(copies, np.ceil(copies.sum() / max_rows), 0)[groups]
    return _reweight(rows, weights * fraction)


def count_copies(weights: Floats) -> Floats:
    """Return the integer number of rows that each of `weights` represents; at least one."""
    return np.asarray(np.floor(weights + 0.499).clip(1))  # a weight of 1.5 is not a rounding tie


def select_copies(copies: Floats, period: float, offset: int) -> Floats:
    """Return the fraction of each row's `copies` that the slice ``[offset::period]`` selects."""
    boundaries = np.append(0, copies.cumsum())
    return np.asarray(np.diff(np.ceil((boundaries - offset) / period)) / copies)


def _group_duplicates(schema: Schema, rows: EncodedRows) -> tuple[Floats, Ints, Floats]:
    """Return each row's weight and group of equal rows, and the copies in each group."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    groups = np.unique(_hash_rows(schema, rows), return_inverse=True)[1]
    counts = count_copies(np.bincount(groups, weights))
    # Copies of one observation stay in one fold; rows that are equal by chance are spread.
    return weights, groups, counts if rows.design_effects is None else np.ones(len(counts))


def _reweight(rows: EncodedRows, weights: Floats) -> EncodedRows:
    return replace(rows, weights=weights).take(np.flatnonzero(weights))


def _hash_rows(schema: Schema, rows: EncodedRows) -> Floats:
    """Return a random projection of each row, which sorts by class first."""
    coefficients = np.random.default_rng(0).random(len(schema.features)) / len(schema.features)
    keys, continuous = 2.0 * rows.codes[-1], set(schema.continuous)
    for position, coefficient in enumerate(coefficients):
        if position in continuous:
            values = rows.numbers[position] / 2  # so that the range cannot overflow
            values -= np.fmin.reduce(values)
            keys += coefficient * np.fmax(values / (np.fmax.reduce(values) or 1), -0.5)
        else:
            keys += coefficient / schema.sizes[position] * rows.codes[position]
    return np.asarray(keys)
