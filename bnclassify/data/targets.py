"""Read and validate labels and sample weights, and learn the class variable."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from bnclassify.data.categories import group_spellings
from bnclassify.data.columns import FactorizedColumn, as_labels, normalize_array, read_column
from bnclassify.data.frames import Frame, convert_name, to_pandas
from bnclassify.data.label_checks import check_unique_labels, warn_of_similar_labels
from bnclassify.data.value_normalization import (
    MISSING_TEXT,
    normalize_value,
    sort_values,
    to_canonical_value,
)
from bnclassify.data.variables import Categories, Variable
from bnclassify.utils import limits
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.errors import LimitError, SuspectColumnWarning, format_values, require, warn

_HEAD_ROWS = 64


@dataclass(frozen=True)
class LabelledFrame:
    """A frame with its labels and weights. `target_name` is the name of `y`, if it has one."""

    frame: Frame
    labels: FactorizedColumn
    weights: Floats | None
    target_name: Hashable
    label_type: str

    def encode_labels(self, target: Categories) -> Ints:
        """Return the code of each label in `target`, with -1 for a missing or unknown one."""
        codes = np.empty(len(self.labels.codes), np.int16)
        target.encode(self.labels, codes)
        return codes


def read_labelled_frame(
    frame: Frame, y: Any, sample_weight: Any, *, unlabelled: bool = False
) -> LabelledFrame:
    """Join `y` and `sample_weight` to `frame`, dropping empty rows and rows of zero weight."""
    array, name = _read_labels(y)
    require(
        len(array) == frame.n_rows,
        f"X has {frame.n_rows:,} rows but y has {len(array):,} labels; they must be equal.",
    )
    labels = as_labels(read_column(array, "y"), "y")
    if unlabelled and not labels.declared:
        labels = _mask_minus_one(labels)
    missing = labels.find_missing()
    keep = np.ones(frame.n_rows, bool)
    if missing.any():
        keep[missing] = ~_find_empty_rows(frame.take(np.flatnonzero(missing)))
    weights = None if sample_weight is None else _read_weights(sample_weight, keep)
    if weights is not None:
        keep &= weights > 0
    if not unlabelled and (missing & keep).any():
        rows = np.flatnonzero(missing & keep)
        raise ValueError(
            f"y has missing labels (NaN, blank or '?') in {len(rows):,} rows, at positions "
            f"{format_values(rows.tolist(), 5)}. Drop those rows, or fit a single network with "
            "em=True to learn from them."
        )
    if not keep.all():
        rows = np.flatnonzero(keep)
        frame, labels = frame.take(rows), replace(labels, codes=labels.codes[rows])
        weights = None if weights is None else weights[rows]
    dtype = getattr(array.dtype, "numpy_dtype", array.dtype)
    label_type = dtype.str if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else "O"
    return LabelledFrame(frame, labels, weights, name, label_type)


def get_labelled_index(index: pd.Index | None, y: Any) -> pd.Index:
    """Return the entries of `index`, or else the positions, of the rows labelled in `y`."""
    missing = as_labels(read_column(_read_labels(y)[0], "y"), "y").find_missing()
    return (pd.RangeIndex(len(missing)) if index is None else index)[~missing]


def learn_target(
    sample: LabelledFrame,
    classes: Any = None,
    known: Categories | None = None,
    *,
    streaming: bool = False,
    check: bool = True,
) -> Categories:
    """Return the class variable, with the labels of `sample` and any `classes`, sorted.

    With `check`, an identifier raises LimitError and a misspelt label gets a warning. `streaming`
    says that more batches may follow.
    """
    labels = sample.labels
    is_used = np.zeros(len(labels.values) + 1, bool)
    is_used[labels.codes[:: len(labels.codes) // 512 | 1]] = True  # a sample usually has all
    if not is_used[:-1].all():
        is_used[labels.codes.astype(np.intp)] = True
    names = [
        value if is_present else ""
        for value, is_present in zip(labels.values, is_used, strict=False)
    ]
    names = ["" if normalize_value(name) in MISSING_TEXT else name for name in names]
    labels = FactorizedColumn(labels.codes, names, labels.declared)
    if classes is not None:
        known = Categories("y", tuple(dict.fromkeys(map(normalize_value, classes))))
    # A label with only one spelling is not normalized, so that predictions compare equal to y.
    values = [
        group[0] if len(group) == 1 and not (known and state in known.values) else state
        for state, group in group_spellings(labels, sample.weights, known).items()
    ]
    if known and classes is not None:
        extra = [value for value in values if value not in known.values]
        require(
            not extra, f"y has labels that are not in classes: {format_values(extra)}. Add them."
        )
        values = list(known.values)
    # Text counts as numeric only with many values, since "0.5" is a valid class name.
    numbers = map(to_canonical_value, values) if len(values) > _HEAD_ROWS else values
    fractions = [
        value
        for value in numbers
        if isinstance(value, float | Decimal) and not float(value).is_integer()
    ]
    if fractions and not labels.declared:
        raise ValueError(
            "Unknown label type: y is continuous, with values such as "
            f"{format_values(fractions[:3])}. A classifier needs classes: bin it with pandas.cut, "
            "or if each value is a class, pass y.astype('category')."
        )
    if len(values) > limits.CLASSES:
        raise LimitError(
            f"y has {len(values):,} distinct labels; the limit is {limits.CLASSES:,}. If it is "
            "continuous or an identifier, bin it or choose another target."
        )
    target = Categories(_choose_target_name(sample), tuple(sort_values(values)))
    if check and classes is None:
        known_labels = set(known.values if known else ())
        new_count = len(set(values) - known_labels)
        check_unique_labels(new_count, len(labels.codes), streaming=streaming or bool(known))
        warn_of_similar_labels(values, lambda: _count_labels(sample, target), known_labels)
    return target


def _count_labels(sample: LabelledFrame, target: Categories) -> dict[Hashable, float]:
    counts = FactorizedColumn(sample.encode_labels(target), list(target.values)).count_values()
    return dict(zip(target.values, counts.tolist(), strict=True))


def choose_label_dtype(target: Categories, dtype: str) -> str:
    """Return the dtype of predictions: `dtype` if it holds the labels of `target` exactly."""
    kinds = {type(value) for value in target.values}
    if kinds not in ({bool}, {int}, {float}):
        return "O"
    inferred = np.array(target.values)
    fits = dtype != "O" and inferred.astype(dtype).tolist() == list(target.values)
    return dtype if fits else inferred.dtype.str


def _convert_vector(values: Any) -> Any:
    """Convert labels or weights to pandas. DuckDB has no series, so one column stands for it."""
    converted = to_pandas(values)
    return converted.squeeze(axis=1) if type(values).__name__ == "DuckDBPyRelation" else converted


def _read_labels(y: Any) -> tuple[Any, Hashable]:
    require(y is not None, "Fitting requires y to be passed, but the target y is None.")
    y = _convert_vector(y)
    if not isinstance(y, pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] == 1:
        warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    require(y.ndim == 1, f"y should be a 1d array of labels, one a row; got shape {y.shape}.")
    array, name = (y.array, y.name) if isinstance(y, pd.Series) else (y, None)
    return normalize_array(array), convert_name(name)


def _mask_minus_one(labels: FactorizedColumn) -> FactorizedColumn:
    """Treat -1 as unlabelled, as scikit-learn does, except in binary labels or a signed scale."""
    canonical_values = [to_canonical_value(value) for value in labels.values]
    if len(canonical_values) < 3 or [
        canonical
        for canonical in canonical_values
        if not isinstance(canonical, str) and canonical < 0
    ] != [-1]:
        return labels
    values = [
        "" if canonical == -1 else value
        for value, canonical in zip(labels.values, canonical_values, strict=True)
    ]
    return replace(labels, values=values)


def _find_empty_rows(frame: Frame) -> Array:
    is_empty = np.ones(frame.n_rows, bool)
    for name, array in zip(frame.names, frame.columns, strict=True):
        is_empty &= as_labels(read_column(array, name), name).find_missing()
        if not is_empty.any():
            break
    return is_empty


def _read_weights(sample_weight: Any, keep: Array) -> Floats:
    try:
        weights = np.array(_convert_vector(sample_weight), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from error
    weights = np.full(len(keep), weights) if weights.ndim == 0 else weights
    require(
        weights.shape == keep.shape,
        f"sample_weight has shape {weights.shape}, but X has {len(keep):,} rows.",
    )
    invalid_rows = np.flatnonzero(keep & ~(np.isfinite(weights) & (weights >= 0)))
    if len(invalid_rows):
        raise ValueError(
            f"sample_weight has {weights[invalid_rows[0]]} at position {invalid_rows[0]}. Weights "
            "cannot be negative, NaN or infinite; use 0 to leave a row out."
        )
    return weights


def _choose_target_name(sample: LabelledFrame) -> Hashable:
    """Return an unused name for the class variable. Raise ValueError if `y` is a column of X."""
    frame = sample.frame
    name = "class" if sample.target_name is None else normalize_value(sample.target_name)
    has_same_name = isinstance(sample.target_name, str) and name in map(
        normalize_value, frame.names
    )
    if has_same_name or (name in frame.names and _equals_labels(sample, frame.names.index(name))):
        raise ValueError(
            f"The target {name!r} is also a column of X. Drop it: X.drop(columns=[{name!r}])."
        )
    name = name if sample.target_name is None else sample.target_name
    while name in frame.names:
        name = f"{name}_"
    return name


def warn_of_copy(sample: LabelledFrame, features: Iterable[Variable]) -> None:
    """Warn if one of `features` equals the labels, in more rows than chance could explain."""
    first = normalize_value(sample.labels.values[sample.labels.codes[0]])
    for position, feature in enumerate(features if sample.frame.n_rows >= _HEAD_ROWS else ()):
        may_match = not isinstance(feature, Categories) or first in feature.values
        if may_match and _equals_labels(sample, position):
            message = f"Column {feature.name!r} of X equals y. If it is the target, drop it from X."
            return warn(message, SuspectColumnWarning)


def _equals_labels(sample: LabelledFrame, position: int) -> bool:
    """Return whether the frame has column names and its column at `position` equals the labels."""
    array, labels = sample.frame.columns[position], sample.labels
    if not (sample.frame.named and labels.values):
        return False
    first = labels.values[labels.codes[0]]
    if (value := array[0]) is pd.NA or isinstance(value, np.ndarray) or value != first:
        return False
    for rows in (slice(_HEAD_ROWS), slice(None)):
        column = as_labels(read_column(array[rows], "X"), "X")
        codes = [
            labels.values.index(value) if value in labels.values else -2 for value in column.values
        ]
        if not np.array_equal(column.map_values(codes, -1, np.int64), labels.codes[rows]):
            return False
    return True
