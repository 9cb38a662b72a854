"""Read a Dask DataFrame: workers encode the partitions, and a tree reduction merges the results."""

import copy
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from bnclassify.data.columns import NumericColumn, is_placeholder, read_column
from bnclassify.data.frames import is_dask, read_frame
from bnclassify.data.identifiers import is_nearly_unique
from bnclassify.data.label_checks import check_unique_labels, warn_of_similar_labels
from bnclassify.data.reader import (
    StateCounts,
    TrainingDataReader,
    collect_state_warnings,
    emit_warnings,
)
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.targets import LabelledFrame, read_labelled_frame
from bnclassify.data.text_parsing import AmbiguousAmountsError, infer_text_unit
from bnclassify.data.value_normalization import fold_word
from bnclassify.data.variables import Categories, Variable
from bnclassify.data.weights import RowWeighting
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import DeferredWarning, require

SAMPLE_ROWS = 200_000
"""The size of the uniform row sample from which bins and spellings are learnt."""

_MERGE_FAN_IN = 8


class MergeableStatistics(Protocol):
    """Sufficient statistics that can be merged, with the schema of their rows."""

    @property
    def schema(self) -> Schema:
        """The variables that the statistics cover."""

    def count_categories(self) -> StateCounts:
        """Return the row count of each category of each variable."""

    def merge(self, other: Self) -> Self:
        """Return the statistics of the rows of both `self` and `other`."""

    def __replace__(self, *, design_effects: Floats | None) -> Self: ...


class Partitions:
    """A Dask DataFrame with its labels and weights."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, reader: TrainingDataReader) -> None:
        if not hasattr(X, "columns"):
            raise TypeError("X must be a Dask DataFrame. Convert it with from_dask_array.")
        self.X, self.reader, self.vectors = X, reader, []
        vectors = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
        for name, value in vectors.items():
            if not is_dask(value):
                raise TypeError(f"X is a Dask DataFrame, so {name} must be a Dask Series too.")
            require(
                value.npartitions == X.npartitions,
                f"X and {name} must have the same partitions. Take both from one DataFrame.",
            )
            is_frame = value.ndim == 2 and len(getattr(value, "columns", ())) == 1
            self.vectors.append(value[value.columns[0]] if is_frame else value)
        self.meta = read_frame(X._meta)
        self.rules = reader.build_column_rules(self.meta)

    def summarize[Result: MergeableStatistics](
        self, summarize: Callable[[Schema, EncodedRows], Result]
    ) -> Result:
        """Apply `summarize` to each partition, and merge the results.

        One pass suffices unless some column's bins or spellings must be learnt from a sample.
        """
        deferred_warnings: list[DeferredWarning] = []
        known = self._infer_numeric_variables()
        if known is not None:
            # Each partition learns its states separately, and pools a column that has hundreds.
            result = self._summarize_partitions(known, np.inf, summarize)
        checked_labels: tuple[Hashable, ...] = ()
        if known is None or self._needs_sample(result):
            row_sample = reduce_delayed(self._map_partitions(_draw_row_sample), _RowSample.merge)
            # Joining partitions with different categories loses their type.
            declared = dict.fromkeys(self.X._meta.select_dtypes("category"), "category")
            sample = read_labelled_frame(
                read_frame(row_sample.table.astype(declared)), row_sample.labels, row_sample.weights
            )
            schema, _, deferred_warnings = replace(self.reader, missing="marginalize").learn_schema(
                sample
            )
            result = self._summarize_partitions(dict(enumerate(schema.variables)), 0, summarize)
            checked_labels = schema.target.values
        label_counts = result.count_categories()[-1]
        check_unique_labels(len(label_counts), sum(label_counts.values()))
        warn_of_similar_labels(list(label_counts), lambda: label_counts, set(checked_labels))
        emit_warnings([*deferred_warnings, *collect_state_warnings(result.schema)])
        return result

    def map(self, function: Callable[[EncodedRows], Any], schema: Schema) -> list[Any]:
        """Return a delayed `function` of each partition's encoded rows; None for an empty one."""
        return self._map_partitions(partial(_apply_to_encoded, schema, function))

    def sample(self, schema: Schema, n_rows: float) -> EncodedRows:
        """Return about `SAMPLE_ROWS` of the `n_rows`, in order; all of them if there are fewer."""
        subsamples = self.map(partial(_subsample_rows, SAMPLE_ROWS / n_rows), schema)
        rows: EncodedRows = reduce_delayed(subsamples, EncodedRows.concatenate)
        return rows

    def _map_partitions(self, function: Callable[..., Any]) -> list[Any]:
        """Return a delayed ``function(partition_index, X, y, weights)`` for each partition."""
        import dask
        import dask.dataframe as dd

        # As one collection, the parts share one read of their source. Dask's full optimiser is
        # skipped: it may join the partitions of each part differently.
        options = {"meta": self.X._meta, "align_dataframes": False, "enforce_metadata": False}
        joined = dd.map_partitions(_align_partition, self.X, *self.vectors, **options)
        # As one object, the function and all that it holds is sent to each worker once.
        shared_function, task = (
            dask.delayed(function, traverse=False),
            dask.delayed(_call_on_partition),
        )
        partitions = joined.simplify().to_delayed(optimize_graph=False)
        return [
            task(shared_function, partition_index, partition)
            for partition_index, partition in enumerate(partitions)
        ]

    def _summarize_partitions[Result: MergeableStatistics](
        self,
        known: Mapping[int, Variable],
        min_rows_per_state: float,
        summarize: Callable[[Schema, EncodedRows], Result],
    ) -> Result:
        is_categorical = [
            isinstance(known.get(position), Categories | None)
            for position in range(len(self.rules))
        ]
        reader = replace(
            self.reader,
            categorical_features=is_categorical,
            bins="auto",
            min_rows_per_state=min_rows_per_state,
        )
        max_rows = 2 * SAMPLE_ROWS / self.X.npartitions
        visits = self._map_partitions(
            partial(_summarize_partition, reader, known, summarize, max_rows)
        )
        result: Result
        result, row_sample = reduce_delayed(visits, _merge_summaries)
        if row_sample is None or len(row_sample.keys) >= SAMPLE_ROWS:
            return result
        # Duplicates can span partitions, so a small table is checked for them as a whole.
        sample = read_labelled_frame(
            read_frame(row_sample.table), row_sample.labels, row_sample.weights
        )
        target = result.schema.target
        weighting = RowWeighting(
            sample.frame, sample.encode_labels(target), sample.weights, len(target.states)
        )
        effects = weighting.compute_design_effects(sample.frame.columns)
        result = copy.replace(result, design_effects=effects)
        return result

    def _infer_numeric_variables(self) -> dict[int, Variable] | None:
        """Return the numeric variables by position, or None if any must be learnt from data."""
        positions = []
        for position, (array, rule) in enumerate(zip(self.meta.columns, self.rules, strict=True)):
            is_numeric = isinstance(read_column(array, self.meta.names[position]), NumericColumn)
            if rule.categorical is False or (is_numeric and not rule.categorical):
                # Long integers may be categorical codes.
                fits_float = array.dtype.kind not in "iu" or array.dtype.itemsize < 8
                if not (is_numeric and (fits_float if rule.bins is None else np.ndim(rule.bins))):
                    return None
                positions.append(position)
        if not positions:
            return {}
        empty = read_frame(self.X._meta.reset_index(drop=True).reindex([0]))
        reader = replace(self.reader, missing="marginalize")
        features = reader.learn_schema(read_labelled_frame(empty, [0], None))[0].features
        return {position: features[position] for position in positions}

    def _needs_sample(self, result: MergeableStatistics) -> bool:
        """Return whether some column in `result` is ambiguous or may be an identifier."""
        for counts in result.count_categories()[:-1]:
            present = [
                count for value, count in counts.items() if count and not is_placeholder(str(value))
            ]
            if is_nearly_unique(len(present), sum(present)):
                return True
        try:
            return any(map(self._is_ambiguous, enumerate(result.schema.variables)))
        except AmbiguousAmountsError:  # the sample names all such columns
            return True

    def _is_ambiguous(self, item: tuple[int, Variable]) -> bool:
        """Return whether the whole column might be read differently from its partitions."""
        position, variable = item
        if not isinstance(variable, Categories):
            return False
        values = list(variable.values)
        if variable.pooled or len(set(map(fold_word, values))) < len(values):
            return True
        if position == len(self.rules) or self.rules[position].categorical:
            return False
        declared = isinstance(self.meta.columns[position], pd.Categorical)
        return not declared and infer_text_unit(values, variable.name, False, []) is not None


def reduce_delayed(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """Compute the delayed `parts`, and reduce those that are not None with `merge`, in a tree."""
    import dask

    while len(parts) > 1:
        groups = [
            parts[start : start + _MERGE_FAN_IN] for start in range(0, len(parts), _MERGE_FAN_IN)
        ]
        parts = [dask.delayed(_merge_all)(merge, *group) for group in groups]
    result = parts[0].compute()
    require(result is not None, "X has no rows to learn from.")
    return result


@dataclass(frozen=True)
class _RowSample:
    """The rows with the smallest random `keys`: a uniform sample under any partitioning."""

    table: pd.DataFrame
    labels: pd.Series
    weights: Floats
    keys: Floats

    def truncate(self) -> _RowSample:
        rows = np.argpartition(self.keys, min(SAMPLE_ROWS, len(self.keys) - 1))[:SAMPLE_ROWS]
        return _RowSample(
            self.table.iloc[rows], self.labels.iloc[rows], self.weights[rows], self.keys[rows]
        )

    def merge(self, other: _RowSample) -> _RowSample:
        return _RowSample(
            pd.concat([self.table, other.table]),
            pd.concat([self.labels, other.labels]),
            np.append(self.weights, other.weights),
            np.append(self.keys, other.keys),
        ).truncate()


def _draw_row_sample(
    partition_index: int, X: pd.DataFrame, y: Any, weights: Any
) -> _RowSample | None:
    if _read_partition(X, y, weights) is None:
        return None
    keys = np.random.default_rng(partition_index).random(len(X))
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, np.float64)
    return _RowSample(X, pd.Series(y), weights, keys).truncate()


def _read_partition(X: pd.DataFrame, y: Any, weights: Any) -> LabelledFrame | None:
    sample = read_labelled_frame(read_frame(X), y, weights)
    return sample if sample.frame.n_rows else None


def _summarize_partition(
    reader: TrainingDataReader,
    known: Mapping[int, Variable],
    summarize: Callable[..., Any],
    max_rows: float,
    partition_index: int,
    *data: Any,
) -> tuple[Any, _RowSample | None] | None:
    """Return a partition's summary, and the partition itself if it has at most `max_rows`."""
    if (sample := _read_partition(*data)) is None:
        return None
    row_sample = _draw_row_sample(partition_index, *data) if len(data[0]) <= max_rows else None
    return summarize(*reader.learn_schema(sample, None, known, check_labels=False)[:2]), row_sample


def _apply_to_encoded(
    schema: Schema, function: Callable[[EncodedRows], Any], _: int, *data: Any
) -> Any:
    sample = _read_partition(*data)
    return sample and function(schema.encode_labelled(sample, "error"))


def _subsample_rows(fraction: float, rows: EncodedRows) -> EncodedRows:
    return rows.take(
        np.flatnonzero(np.random.default_rng(0).permutation(len(rows)) < fraction * len(rows))
    )


def _align_partition(X: pd.DataFrame, y: Any, weights: Any = None) -> tuple[Any, Any, Any]:
    return X, _align_vector(X, y, "y"), _align_vector(X, weights, "sample_weight")


def _align_vector(X: pd.DataFrame, vector: Any, name: str) -> Any:
    """Return `vector` in the row order of `X`, which a Dask shuffle may have changed."""
    if not isinstance(vector, pd.Series) or vector.index.equals(X.index):
        return vector
    is_unique = X.index.is_unique and vector.index.is_unique and len(X) == len(vector)
    require(
        is_unique and X.index.isin(vector.index).all(),
        f"The rows of X and {name} cannot be paired, since their indexes differ in a partition. "
        "Take both from one DataFrame, after any shuffle or persist.",
    )
    return vector.reindex(X.index)


def _call_on_partition(
    function: Callable[..., Any], partition_index: int, data: tuple[Any, Any, Any]
) -> Any:
    return function(partition_index, *data)


def _merge_summaries[Result: MergeableStatistics](
    first: tuple[Result, _RowSample | None], second: tuple[Result, _RowSample | None]
) -> tuple[Result, _RowSample | None]:
    return first[0].merge(second[0]), first[1] and second[1] and first[1].merge(second[1])


def _merge_all(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return reduce(merge, present) if present else None
