"""The variables of a model, and the encoding of tables with them."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.columns import as_floats, as_labels, estimate_encoding_cost, read_column
from bnclassify.data.frames import Frame, read_frame, to_object_array, to_pandas
from bnclassify.data.targets import LabelledFrame
from bnclassify.data.value_normalization import MISSING_TEXT, Vocabulary, to_canonical_value
from bnclassify.data.variables import Categories, Continuous, Variable
from bnclassify.data.weights import divide_weights
from bnclassify.utils.arrays import Array, Flags, Floats, Ints
from bnclassify.utils.errors import (
    UnknownCategoryWarning,
    format_value,
    format_values,
    require,
    warn,
)
from bnclassify.utils.runtime import map_parallel

_MAX_STRICT_STATES = 32


@dataclass(frozen=True)
class EncodedRows:
    """Encoded rows, stored by variable, so that each variable's values are contiguous.

    Attributes
    ----------
    codes : ndarray of shape (n_variables, n_rows)
        The state of each variable, the class last; -1 is a missing value. The entries of a
        continuous variable are undefined.
    numbers : ndarray of shape (n_features, n_rows)
        The value of each continuous variable; NaN is a missing value. The entries of a discrete
        variable are undefined. With no continuous variable the first axis has length 0.
    weights : ndarray of shape (n_rows,) or None
        The sample weight of each row.
    unknown : dict
        By position, a mask of the rows that had an unknown category, encoded as missing.
    design_effects : ndarray of shape (n_classes,) or None
        For training rows, the weight of one effective row of each class; see `data.weights`.
    observations : ndarray of shape (n_rows,) or None
        With `design_effects`, the independent observations that each row stands for, if not one.
    """

    codes: Ints
    numbers: Floats
    weights: Floats | None = None
    unknown: dict[int, Flags] = field(default_factory=dict)
    design_effects: Floats | None = None
    observations: Floats | None = None

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def slice_rows(self, span: slice) -> EncodedRows:
        """Return a contiguous copy of the rows in `span`, as the kernels require."""
        weights = None if self.weights is None else self.weights[span]
        return EncodedRows(self.codes[:, span].copy(), self.numbers[:, span].copy(), weights)

    def concatenate(self, other: EncodedRows) -> EncodedRows:
        """Return these rows followed by those of `other`."""
        weights = [
            np.ones(len(rows)) if rows.weights is None else rows.weights for rows in (self, other)
        ]
        codes, numbers = (
            np.hstack([self.codes, other.codes]),
            np.hstack([self.numbers, other.numbers]),
        )
        return EncodedRows(codes, numbers, np.concatenate(weights))

    def divide_weights(self, divisors: Floats) -> EncodedRows:
        """Return the rows with each weight divided by its class's entry in `divisors`."""
        weights = divide_weights(self.weights, self.codes[-1], divisors)
        return EncodedRows(self.codes, self.numbers, weights)

    def take(self, rows: Any) -> EncodedRows:
        """Return a copy of the rows at the indices `rows`."""
        weights = None if self.weights is None else self.weights[rows]
        return EncodedRows(self.codes.take(rows, axis=1), self.numbers.take(rows, axis=1), weights)


@dataclass(frozen=True, eq=False)
class Schema:
    """The features and the class variable of a model.

    A variable's *position* is its index among the features, with the class last. Rows, CPTs and
    graphs all identify variables by position.

    Attributes
    ----------
    named : bool
        Whether the training table had column names.
    label_type : str
        The NumPy dtype of predictions.
    """

    features: tuple[Variable, ...]
    target: Categories
    named: bool
    label_type: str = "O"

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise ValueError(
                f"Variables must have distinct names; got {format_values(self.names, 30)}."
            )
        if self.classes.tolist() != list(self.target.states):
            raise ValueError(
                f"label_type {self.label_type!r} cannot hold {format_values(self.target.states)}."
            )

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The features, then the class."""
        return (*self.features, self.target)

    @cached_property
    def names(self) -> list[Hashable]:
        """The name at each position."""
        return [variable.name for variable in self.variables]

    @cached_property
    def continuous(self) -> list[int]:
        """The positions of the continuous variables."""
        return [
            position
            for position, variable in enumerate(self.features)
            if isinstance(variable, Continuous)
        ]

    @cached_property
    def sizes(self) -> Ints:
        """The number of states of each variable."""
        return np.array([len(variable.states) for variable in self.variables], np.int64)

    @cached_property
    def classes(self) -> Array:
        """The labels, in the order of their codes."""
        require(
            np.dtype(self.label_type).kind in "biufO",
            f"label_type must be a boolean, numeric or object dtype; got {self.label_type!r}.",
        )
        return np.fromiter(self.target.values, self.label_type, len(self.target.values))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.names)

    def get_position(self, name: Any, role: str = "variable") -> int:
        """Return the position for `name`, which may be a feature's index. Errors call it `role`."""
        position = self._vocabulary.resolve_index(name, len(self.features))
        if position < 0:
            raise ValueError(
                f"Unknown {role} {format_value(name)}. The variables are "
                f"{format_values(self.names, 30)}."
            )
        return position

    def get_feature_positions(self, names: Any) -> list[int]:
        """Return the distinct positions of `names`, one feature or several, in the order given."""
        is_single = not np.iterable(names) or isinstance(names, str)
        is_single = is_single or (isinstance(names, tuple) and names in self.names)
        positions = [
            self.get_position(name, "feature") for name in ([names] if is_single else names)
        ]
        require(positions, "Name at least one feature.")
        require(
            max(positions) < len(self.features),
            f"{self.target.name!r} is the class, not a feature.",
        )
        return list(dict.fromkeys(positions))

    def create_missing_rows(self, n_rows: int) -> EncodedRows:
        """Return `n_rows` rows in which every variable is missing."""
        codes, numbers = self._missing_row
        return EncodedRows(codes.repeat(n_rows, 1), numbers.repeat(n_rows, 1))

    @cached_property
    def _missing_row(self) -> tuple[Ints, Floats]:
        """The codes and the numbers of one row in which every variable is missing."""
        codes = np.full((len(self.sizes), 1), -1, get_code_dtype(int(self.sizes.max())))
        return codes, np.full(self._get_numbers_shape(1), np.nan)

    def get_observed_mask(self, rows: EncodedRows) -> Array:
        """Return a mask of the observed values in `rows`, of shape (n_variables, n_rows)."""
        is_observed = rows.codes >= 0
        is_observed[self.continuous] = ~np.isnan(rows.numbers[self.continuous])
        return is_observed

    def _get_numbers_shape(self, n_rows: int) -> tuple[int, int]:
        return len(self.features) if self.continuous else 0, n_rows

    def align(self, frame: Frame, estimator_name: str = "the model") -> Frame:
        """Return the feature columns of `frame` in order, matched by name if both have names."""
        expected = self.names[:-1]
        if not frame.named or not (self.named or set(expected) <= set(frame.names)):
            if len(frame.names) != len(expected):
                raise ValueError(
                    f"X has {len(frame.names)} features, but {estimator_name} is expecting "
                    f"{len(expected)} features as input."
                )
            return frame
        if frame.names == expected:
            return frame
        positions = {name: position for position, name in enumerate(frame.names)}
        # A column with the exact name of one variable is never matched to another.
        variable_names = set(self.names)
        unmatched = Vocabulary(name for name in frame.names if name not in variable_names)
        for name in expected:
            if name not in positions and (index := unmatched.find(name)) >= 0:
                positions[name] = positions.pop(unmatched.values[index], -1)
        absent = [name for name in expected if positions.get(name, -1) < 0]
        if absent:
            raise ValueError(
                f"X lacks the columns {format_values(absent)}, which the model was fitted on. Add "
                "them; leave them empty if their values are not known."
            )
        return Frame(
            expected, [frame.columns[positions[name]] for name in expected], frame.n_rows, True
        )

    def select_columns(
        self, frame: Frame, estimator_name: str, *, with_class: bool = False
    ) -> dict[int, Any]:
        """Return the columns of `frame` by position. Only a single dict may omit features."""
        expected = self.names[:-1]
        if (
            frame.is_single_record
            and frame.names != expected
            and not set(expected) <= set(frame.names)
        ):
            columns = dict(zip(map(self.get_position, frame.names), frame.columns, strict=True))
        else:
            columns = dict(enumerate(self.align(frame, estimator_name).columns))
            if with_class and frame.named and self.target.name in frame.names:
                columns[len(self.features)] = frame.columns[frame.names.index(self.target.name)]
        if not with_class:
            columns.pop(len(self.features), None)
        return columns

    def encode(
        self,
        frame: Frame,
        handle_unknown: str,
        estimator_name: str = "the model",
        *,
        with_class: bool = False,
    ) -> EncodedRows:
        """Encode `frame`. The class is missing unless `with_class` is set and it has a column."""
        columns = self.select_columns(frame, estimator_name, with_class=with_class)
        if frame.is_single_record:
            return self._encode_columns(self.create_missing_rows(1), columns, handle_unknown)
        codes = np.zeros((len(self.sizes), frame.n_rows), self._missing_row[0].dtype)
        codes[-1] = -1
        only_features = self.continuous and len(columns) == len(self.features)
        shared_matrix = (
            get_numbers_view(self.align(frame, estimator_name), self.features)
            if only_features
            else None
        )
        rows = EncodedRows(
            codes,
            np.empty(self._get_numbers_shape(frame.n_rows))
            if shared_matrix is None
            else shared_matrix,
        )
        return (
            self._encode_columns(rows, columns, handle_unknown) if shared_matrix is None else rows
        )

    def encode_labelled(
        self, sample: LabelledFrame, handle_unknown: str, estimator_name: str = "the model"
    ) -> EncodedRows:
        """Encode `sample` with its labels and weights. An unknown label becomes missing."""
        rows = self.encode(sample.frame, handle_unknown, estimator_name)
        if self.target.encode(sample.labels, rows.codes[-1]) is not None:
            require(
                rows.codes[-1].max() >= 0,
                f"None of the labels is a class: y has {format_values(sample.labels.values)}, and "
                f"the classes are {format_values(self.target.values)}. Write y as it was for "
                "fitting.",
            )
        return replace(rows, weights=sample.weights)

    def encode_row(self, row: Any, handle_unknown: str, *, with_class: bool = False) -> EncodedRows:
        """Encode a dict of the observed values, a Series, a one-row table or a list of values.

        An unknown category raises ValueError, as a likely typo. The exception is a column with many
        states when `row` is not a dict: `handle_unknown` applies to it.
        """
        row = to_pandas(row)
        if isinstance(row, Mapping):
            columns = {
                self.get_position(name): to_object_array([value]) for name, value in row.items()
            }
        else:
            if isinstance(row, pd.Series):
                values = [to_object_array([value]) for value in row.to_numpy()]
                frame = Frame(row.index.tolist(), values, 1, True)
            else:
                frame = read_frame(row if np.ndim(row) == 2 else [list(row)])
            require(frame.n_rows == 1, f"Pass one row; got {frame.n_rows:,}.")
            columns = dict(enumerate(self.align(frame).columns))
        if not with_class:
            columns.pop(len(self.features), None)
        strict_positions = [
            position
            for position in columns
            if isinstance(row, Mapping) or self.sizes[position] <= _MAX_STRICT_STATES
        ]
        return self._encode_columns(
            self.create_missing_rows(1), columns, handle_unknown, strict_positions
        )

    def _encode_columns(
        self,
        rows: EncodedRows,
        columns: dict[int, Any],
        handle_unknown: str,
        strict_positions: Iterable[int] = (),
    ) -> EncodedRows:
        """Write `columns` into `rows`. Unknown categories at `strict_positions` always raise."""

        def encode_column(position: int) -> Flags | None:
            variable = self.variables[position]
            column = read_column(columns[position], variable.name)
            if isinstance(variable, Continuous):
                rows.numbers[position] = as_floats(column, variable.unit, variable.name)
                return None
            return variable.encode(column, rows.codes[position])

        if len(rows) == 1:
            columns = self._encode_scalars(rows, columns)
        if not columns:
            return rows
        masks = list(
            map_parallel(
                encode_column, list(columns), estimate_encoding_cost(columns.values()), "Reading"
            )
        )
        rows.unknown.update(
            (position, mask)
            for position, mask in zip(columns, masks, strict=True)
            if mask is not None
        )
        descriptions = []
        for position, mask in rows.unknown.items():
            variable, name = self.variables[position], self.names[position]
            assert isinstance(variable, Categories)
            labels = as_labels(read_column(columns[position][mask], name), name)
            values = [labels.values[code] for code in np.unique(labels.codes)]
            if position in strict_positions and variable.values:
                raise ValueError(
                    f"{name!r} has no state {values[0]!r}. Its states are "
                    f"{format_values(variable.states, 30)}. If the value is not known, leave it "
                    "out."
                )
            if rows.codes[position].max() < 0:
                check_value_types(variable, values)
            descriptions.append(f"column {name!r}: {format_values(values, 5)}")
        if descriptions:
            message = f"Categories not seen in training: {'; '.join(descriptions[:20])}."
            if handle_unknown == "error":
                raise ValueError(f"{message} Correct them, or pass handle_unknown='marginalize'.")
            warn(f"{message} They were summed out, like missing values.", UnknownCategoryWarning)
        return rows

    def _encode_scalars(self, row: EncodedRows, columns: dict[int, Any]) -> dict[int, Any]:
        """Encode the scalars of one `row` by direct lookup, and return the remaining `columns`."""
        codes, remaining = row.codes[:, 0].tolist(), {}
        for position, column in columns.items():
            variable = self.variables[position]
            if (
                isinstance(variable, Continuous)
                or type(column) is not np.ndarray
                or (code := variable.encode_scalar(column[0])) is None
            ):
                remaining[position] = column
            else:
                codes[position] = code
        row.codes[:, 0] = codes
        return remaining


def check_value_types(variable: Categories, values: list[Any]) -> None:
    """Raise ValueError if `values` are numbers and `variable` has text states, or the reverse."""
    if len(variable.values) > _MAX_STRICT_STATES or variable.intervals:
        return
    actual_kinds, expected_kinds = (
        {isinstance(to_canonical_value(value), str) for value in group if value not in MISSING_TEXT}
        for group in (values, variable.values)
    )
    if actual_kinds and expected_kinds and not actual_kinds & expected_kinds:
        raise ValueError(
            f"Column {variable.name!r} has the values {format_values(values, 5)}, but its states "
            f"are {format_values(variable.values)}. Write it as it was for fitting."
        )


def get_code_dtype(n_states: int) -> type[np.signedinteger[Any]]:
    """Return the smallest integer dtype that holds the codes of `n_states` states."""
    return np.int8 if n_states < 127 else np.int16


def get_numbers_view(frame: Frame, features: Iterable[Variable]) -> Floats | None:
    """Return a transposed view of `frame.source` to use as `EncodedRows.numbers`, or None."""
    are_numeric = all(
        isinstance(variable, Continuous) and variable.unit.kind == "number" for variable in features
    )
    if (
        are_numeric
        and frame.source is not None
        and all(column.dtype.name == "float64" for column in frame.columns)
    ):
        return np.asarray(frame.source).T
    return None
