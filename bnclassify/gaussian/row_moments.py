"""The moments of families, from rows in memory.

Families with the same discrete members, and the same members with missing values, group the rows
in the same way, so they share one pass. There are three strategies:

"direct"
    One pass over the rows for each grouping.
"cached"
    A pass that covers all pairs of complete columns is cached as a data cube, and rolled up for
    each later grouping by a subset of its variables.
"cubes"
    Cubes over several groupings at once are also computed in advance, since a pass costs the same
    however many groups it has.
"""

import math
from typing import Literal

import numpy as np

from bnclassify.core.families import Families, hash_members
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.grouped_moments import compute_grouped_moments
from bnclassify.gaussian.moment_groups import (
    GroupMoments,
    check_moments_size,
    copy_groups,
    match_cells,
)
from bnclassify.gaussian.scale import Scale, ScaledColumns
from bnclassify.gaussian.scores import MomentSource
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import map_parallel

_MAX_CACHED_FLOATS = 2**24
_MAX_CUBE_CELLS, _MIN_ROWS_PER_CUBE_CELL = 1024, 64
_MAX_CUBE_COLUMNS = 48  # a cube holds every pair of columns

type VariableSet = frozenset[int]
type MomentStrategy = Literal["auto", "direct", "cached", "cubes"]


def _resolve_strategy(strategy: MomentStrategy, complete_column_count: int) -> MomentStrategy:
    if strategy != "auto":
        return strategy
    return "cubes" if complete_column_count <= _MAX_CUBE_COLUMNS else "cached"


class RowMoments(MomentSource):
    """Moments from encoded rows."""

    def __init__(
        self, schema: Schema, rows: EncodedRows, strategy: MomentStrategy = "auto"
    ) -> None:
        self._schema, self._rows, self._sizes, n = schema, rows, schema.sizes, len(schema.sizes)
        self.continuous: Flags = np.isin(np.arange(n), schema.continuous)
        low, high = np.full(n, np.inf), np.full(n, -np.inf)
        self._has_missing = rows.codes.min(axis=1, initial=0) < 0
        for position in schema.continuous:
            column = rows.numbers[position]
            scale = Scale.from_columns(column[None], [schema.names[position]])
            low[position], high[position] = scale.low[0], scale.high[0]
            self._has_missing[position] = np.isnan(column).any()
        self._scale = Scale(low, high)
        self._complete_columns = np.flatnonzero(self.continuous & ~self._has_missing)
        self._strategy = _resolve_strategy(strategy, len(self._complete_columns))
        max_cells = min(_MAX_CUBE_CELLS, len(rows) // _MIN_ROWS_PER_CUBE_CELL)
        self._max_cube_cells = 0 if strategy == "direct" else max_cells
        self._cubes: dict[VariableSet, GroupMoments] = {}

    def divide_by_class(self, divisors: Floats) -> RowMoments:
        """Return the moments with each row's weight divided by the entry for its class."""
        return RowMoments(self._schema, self._rows.divide_weights(divisors), self._strategy)

    def compute_moments(self, families: Families) -> FamilyMoments:
        """Return the moments of `families`, each over the rows where it is complete."""
        members = families.restrict_members(self.continuous).members
        check_moments_size(families.offsets[-1], members.shape[1])
        out = GroupMoments.zeros(families.offsets[-1], members.shape[1])
        discrete = np.sort(families.restrict_members(~self.continuous).members)
        groupings = Families(np.insert(discrete, 0, -1, axis=1), families.sizes)
        groups = match_cells(families, groupings) - groupings.offsets[families.cell_families]
        indices_by_key = self._group_families(families)
        cubes = self._find_cubes([*indices_by_key])

        def fill_families(key: VariableSet) -> GroupMoments | None:
            indices = indices_by_key[key]
            requested, cell_count = members[indices], int(families.cell_counts[indices[0]])
            if key in cubes:
                columns, moments = self._complete_columns, self._roll_up(*cubes[key], key)
            else:
                columns = np.unique(requested[requested >= 0])
                moments = self._scan_rows(key, columns, pairs=bool((requested[:, 1:] >= 0).any()))
            cells = (families.offsets[indices, None] + np.arange(cell_count)).ravel()
            slots = np.where(requested >= 0, columns.searchsorted(requested), -1)
            copy_groups(moments, groups[cells], slots.repeat(cell_count, axis=0), cells, out)
            has_all_pairs = moments.scatter.shape[2] == len(self._complete_columns) == len(columns)
            is_cube = has_all_pairs and key not in cubes and self._is_cacheable(key)
            return moments if is_cube else None

        cost = 10.0 * len(self._rows) * (len(indices_by_key) - len(cubes))
        results = map_parallel(fill_families, [*indices_by_key], cost)
        for key, cube in zip(indices_by_key, results, strict=True):
            if cube is not None:
                self._cache_cube(key, cube)
        return FamilyMoments(families, self.continuous, self._scale, *out)

    def _group_families(self, families: Families) -> dict[VariableSet, Ints]:
        """Return the indices of the `families` that share each pass, by grouping variables."""
        # A continuous member with missing values excludes rows. A huge family shares no pass.
        in_key = np.append(~self.continuous | self._has_missing, False)[families.members]
        is_huge = families.cell_counts * float(self.continuous.sum()) ** 2 > limits.MODEL_CELLS
        in_key |= (is_huge & (families.restrict_members(self.continuous).parent_counts > 0))[
            :, None
        ]
        members = np.where(in_key, families.members, -1)
        keys = hash_members(members, len(families.sizes))
        order = keys.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []
        return {frozenset(members[group[0]].tolist()) - {-1}: group for group in groups}

    def _scan_rows(self, key: VariableSet, columns: Ints, *, pairs: bool = True) -> GroupMoments:
        """Return the moments of `columns` for each joint state of the discrete part of `key`."""
        discrete = sorted(variable for variable in key if not self.continuous[variable])
        return compute_grouped_moments(
            self._rows,
            Families(np.array([[-1, *discrete]]), self._sizes),
            ScaledColumns(columns, self._scale.origin[columns], self._scale.unit[columns]),
            columns[self._has_missing[columns]],
            pairs=pairs,
        )

    def _roll_up(
        self, variables: VariableSet, cube: GroupMoments, key: VariableSet
    ) -> GroupMoments:
        """Merge the cells of `cube`, which is over `variables`, into those of the subset `key`."""
        # Variables of one state get no axis, since NumPy limits the number of axes.
        sizes = {v: self._sizes[v] for v in sorted(variables) if self._sizes[v] > 1}
        shape = [size if variable in key else 1 for variable, size in sizes.items()]
        targets = np.empty([*sizes.values()], np.int64)
        targets[...] = np.arange(math.prod(shape)).reshape(shape)
        return cube.merge_groups(targets.ravel(), math.prod(shape))

    def _is_cacheable(self, key: VariableSet) -> bool:
        """Return whether `key` is a small set of discrete variables with no missing values."""
        is_small = math.prod(self._sizes[[*key]].tolist()) <= self._max_cube_cells
        return is_small and not (self.continuous | self._has_missing)[[*key]].any()

    def _cache_cube(self, variables: VariableSet, cube: GroupMoments) -> None:
        """Cache `cube`, and evict the oldest cubes beyond `_MAX_CACHED_FLOATS`."""
        self._cubes[variables] = cube
        while sum(c.scatter.size + 4096 for c in self._cubes.values()) > _MAX_CACHED_FLOATS:
            del self._cubes[next(iter(self._cubes))]

    def _find_cubes(
        self, keys: list[VariableSet]
    ) -> dict[VariableSet, tuple[VariableSet, GroupMoments]]:
        """Return the variables and the moments of a covering cube, for the `keys` that have one."""
        keys, cubes = [*filter(self._is_cacheable, keys)], self._cubes.copy()
        if self._strategy == "cubes":
            columns, max_cells = self._complete_columns, self._max_cube_cells
            uncovered = [key for key in keys if not any(key <= variables for variables in cubes)]
            max_cubes = _MAX_CACHED_FLOATS // (max_cells * len(columns) ** 2 + 1)
            new_keys = _cover_greedily(uncovered, self._sizes, max_cells)[:max_cubes]
            cost = 20.0 * len(self._rows) * len(new_keys)
            results = map_parallel(lambda key: self._scan_rows(key, columns), new_keys, cost)
            for variables, cube in zip(new_keys, results, strict=True):
                cubes[variables] = cube
                self._cache_cube(variables, cube)
        covers = {key: next((c for c in cubes.items() if key <= c[0]), None) for key in keys}
        return {key: cover for key, cover in covers.items() if cover}


def _cover_greedily(keys: list[VariableSet], sizes: Ints, max_cells: int) -> list[VariableSet]:
    """Return supersets of two or more of `keys`, each with at most `max_cells` joint states."""
    variables = np.array(sorted({variable for key in keys for variable in key}), np.int64)
    uncovered = np.array([[v in key for v in variables.tolist()] for key in keys], np.float64)
    log_sizes, cubes = np.log(np.take(sizes, variables)), []
    while len(uncovered) > 1:
        cube = uncovered[uncovered.sum(axis=1).argmax()] > 0
        while (fits := ~cube & (log_sizes <= math.log(max_cells + 0.5) - log_sizes @ cube)).any():
            # A key adds most to a variable's gain if the cube lacks few of its other variables.
            gains = 8.0 ** -(uncovered @ ~cube) @ uncovered
            cube[np.where(fits, gains / log_sizes.clip(0.1), -1).argmax()] = True
        is_outside = uncovered @ ~cube > 0
        if len(uncovered) - is_outside.sum() > 1:
            cubes.append(frozenset(variables[cube].tolist()))
        uncovered = uncovered[is_outside]
    return cubes
