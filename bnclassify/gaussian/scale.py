"""The origin and the unit in which numeric columns are summed and scored."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnclassify.data.schema import EncodedRows
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import compile_kernel

_FLOAT = np.finfo(np.float64)
_MAX_STANDARDIZED = 1e100  # in a column's unit; the square over any variance is still a float


@dataclass(frozen=True, eq=False)
class Scale:
    """The range of each column. ``(x - origin) / unit`` brings it within 2 of zero.

    Attributes
    ----------
    low, high : ndarray of shape (n_columns,)
        The minimum and the maximum; inf and -inf for a column with none.
    rounding : float
        A standard deviation below this fraction of the mean counts as rounding error.
    """

    low: Floats
    high: Floats
    rounding: float = float(_FLOAT.eps)

    @classmethod
    def from_columns(cls, numbers: Floats, names: Sequence[Hashable]) -> Scale:
        """Return the scale of `numbers`, of shape (n_columns, n_rows). Infinities are refused."""
        low = np.fmin.reduce(numbers, axis=1, initial=np.inf)
        high = np.fmax.reduce(numbers, axis=1, initial=-np.inf)
        for column in np.flatnonzero((low == -np.inf) | (high == np.inf)).tolist():
            _raise_out_of_range(names[column], np.inf if high[column] == np.inf else -np.inf)
        return cls(low, high)

    @cached_property
    def origin(self) -> Floats:
        """The point of the range that is nearest zero, so that no value loses a digit to it."""
        return np.where(self.low <= self.high, np.clip(0, self.low, self.high), 0)

    @cached_property
    def unit(self) -> Floats:
        """A power of two, so that dividing by it is exact."""
        radius = np.maximum(self.high - self.origin, self.origin - self.low)
        min_radius = np.maximum(np.abs(self.origin), _FLOAT.tiny / _FLOAT.eps) * _FLOAT.eps
        return np.ldexp(0.5, np.frexp(np.maximum(radius, min_radius))[1])

    def merge(self, other: Scale) -> Scale:
        """Return the scale whose range covers this one and `other`."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Scale(low, high, max(self.rounding, other.rounding))


class ScaledColumns(NamedTuple):
    """The positions of continuous variables, with the origin and unit of each."""

    positions: Ints
    origin: Floats
    unit: Floats

    def standardize(self, rows: EncodedRows, names: Sequence[Hashable]) -> tuple[Floats, Floats]:
        """Return the standardized columns, and each row's sum of log units where observed."""
        values, log_units = np.empty((len(self.positions), len(rows))), np.zeros(len(rows))
        if _standardize_columns(self, rows.numbers, values, log_units):
            column, row = np.argwhere(np.abs(values) > _MAX_STANDARDIZED)[0]
            _raise_out_of_range(
                names[self.positions[column]], rows.numbers[self.positions[column], row]
            )
        return values, log_units


@compile_kernel
def _standardize_columns(
    columns: ScaledColumns, numbers: Floats, out: Floats, log_units: Floats
) -> bool:
    """Fill `out` and `log_units`. Return whether any magnitude exceeds `_MAX_STANDARDIZED`."""
    has_overflow = False
    for column, position in enumerate(columns.positions):
        origin, factor = columns.origin[column], 1 / columns.unit[column]
        values, standardized, log_unit = numbers[position], out[column], -np.log(factor)
        for row in range(len(values)):
            standardized[row] = z = (values[row] - origin) * factor
            log_units[row] += log_unit if z == z else 0.0
            has_overflow |= abs(z) > _MAX_STANDARDIZED
    return has_overflow


def _raise_out_of_range(name: Hashable, value: float) -> None:
    """Raise ValueError for a `value` whose density would overflow a float."""
    raise ValueError(
        f"Column {name!r} has the value {value}, which is too far out for a Gaussian. Make it a "
        "missing value, or use a model that bins its numbers, such as TAN."
    )
