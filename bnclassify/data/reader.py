"""Learn a schema from training data, and encode the data in the same pass."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.data.binning import cuts
from bnclassify.data.binning.binner import Binner
from bnclassify.data.categories import learn_categories
from bnclassify.data.column_rules import ColumnRule, build_rules, check_states_are_ordered
from bnclassify.data.columns import (
    Column,
    FactorizedColumn,
    NumericColumn,
    as_floats,
    as_labels,
    as_numbers,
    estimate_encoding_cost,
    get_narrow_float_type,
    has_large_integer_codes,
    read_column,
)
from bnclassify.data.frames import Frame, read_frame
from bnclassify.data.identifiers import find_row_number_leak, is_identifier_column
from bnclassify.data.schema import (
    EncodedRows,
    Schema,
    check_value_types,
    get_code_dtype,
    get_numbers_view,
)
from bnclassify.data.targets import (
    LabelledFrame,
    choose_label_dtype,
    learn_target,
    read_labelled_frame,
    warn_of_copy,
)
from bnclassify.data.text_parsing import (
    AmbiguousAmountsError,
    has_few_rows_per_state,
    infer_text_unit,
    join_amount_errors,
)
from bnclassify.data.units import Unit
from bnclassify.data.value_normalization import fold_word
from bnclassify.data.variables import Bins, Categories, Continuous, Variable
from bnclassify.data.weights import RowWeighting
from bnclassify.utils.arrays import Ints
from bnclassify.utils.errors import (
    DeferredWarning,
    PooledStatesWarning,
    SimilarStatesWarning,
    SuspectColumnWarning,
    check_choice,
    format_values,
    require,
    warn,
)
from bnclassify.utils.runtime import map_parallel

type StateCounts = Sequence[Mapping[Hashable, float]]
"""For each variable, the row count of each of its categories."""


@dataclass(frozen=True)
class TrainingDataReader:
    """The options for reading training data. Most are the estimators' arguments of the same name.

    Attributes
    ----------
    bins : Any
        How numbers are binned, for all columns or by column. With None they stay continuous.
    unlabelled : bool
        Whether rows may lack a label.
    min_rows_per_state : float
        A column with hundreds of states, and fewer rows than this for each, is an identifier. It is
        0 if more batches may follow.
    automatic_cuts : callable
        Returns a column's cut points for ``bins="auto"``.
    """

    categorical_features: Any = "from_dtype"
    bins: Any = "auto"
    missing: str = "marginalize"
    unlabelled: bool = False
    min_rows_per_state: float = 1.05
    automatic_cuts: cuts.CutFinder = cuts.find_automatic_cuts
    special_values: Any = None
    monotone: Any = None

    @property
    def has_unbinned_columns(self) -> bool:
        """Whether `bins` leaves any numeric column continuous."""
        choices = self.bins.values() if isinstance(self.bins, Mapping) else [self.bins]
        return any(bins is None for bins in choices)

    def read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        classes: Any = None,
        *,
        streaming: bool = False,
    ) -> tuple[Schema, EncodedRows]:
        """Return the schema and encoded rows of `X` and `y`. `streaming` allows later batches."""
        frame = read_frame(X)
        require(
            frame.names,
            f"X has 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is required.",
        )
        sample = read_labelled_frame(frame, y, sample_weight, unlabelled=self.unlabelled)
        require(
            sample.frame.n_rows,
            "X has no rows to learn from: it has none, or each is empty or has a weight of zero.",
        )
        reader = replace(self, min_rows_per_state=0) if streaming else self
        schema, rows, deferred_warnings = reader.learn_schema(sample, classes)
        emit_warnings([*deferred_warnings, *collect_state_warnings(schema)])
        return schema, rows

    def read_next_batch(
        self,
        schema: Schema,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        estimator_name: str,
        previous_counts: StateCounts,
    ) -> tuple[Schema, EncodedRows] | None:
        """Read a later batch with the cut points of `schema` and its own states; None if empty."""
        frame = replace(schema.align(read_frame(X), estimator_name), names=schema.names[:-1])
        sample = read_labelled_frame(frame, y, sample_weight)
        if not sample.frame.n_rows:
            return None
        known = {
            position: variable
            for position, variable in enumerate(schema.variables)
            if not isinstance(variable, Categories) or variable.values or variable.pooled
        }
        batch, rows, deferred_warnings = replace(self, min_rows_per_state=0).learn_schema(
            sample, classes, known, extend_bins=True, previous_counts=previous_counts
        )
        emit_warnings(deferred_warnings)
        return batch, rows

    def learn_schema(
        self,
        sample: LabelledFrame,
        classes: Any = None,
        known: Mapping[int, Variable] | None = None,
        *,
        extend_bins: bool = False,
        previous_counts: StateCounts = (),
        check_labels: bool = True,
    ) -> tuple[Schema, EncodedRows, list[DeferredWarning]]:
        """Return the schema of `sample`, its encoded rows and the warnings to emit.

        A `known` variable keeps its kind, its spellings and its cut points; `extend_bins` lets it
        gain bins. The `previous_counts` of earlier batches help to detect identifiers.
        """
        check_choice("missing", self.missing, ("marginalize", "state"))
        frame, known_variables = sample.frame, known or {}
        known_target = known_variables.get(len(frame.names))
        target = learn_target(
            sample,
            classes,
            known_target if isinstance(known_target, Categories) else None,
            streaming=not self.min_rows_per_state,
            check=check_labels,
        )
        require(target.values, "y has no labels: every one is missing.")
        labels = sample.encode_labels(target)
        weighting = RowWeighting(frame, labels, sample.weights, len(target.states))
        rules, binner = self.build_column_rules(frame), Binner(weighting, self.automatic_cuts)
        # Unused rows of these arrays are never written, so their pages are never allocated.
        codes = np.zeros((len(rules) + 1, frame.n_rows), get_code_dtype(len(target.states)))
        candidates = (
            known_variables.get(position, Continuous(name, Unit()))
            for position, name in enumerate(frame.names)
        )
        may_be_continuous = all(
            rule.bins is None or position in known_variables for position, rule in enumerate(rules)
        )
        shared_matrix = get_numbers_view(frame, candidates) if may_be_continuous else None
        has_continuous = self.has_unbinned_columns or any(
            isinstance(variable, Continuous) for variable in known_variables.values()
        )
        shape = (len(rules) * has_continuous, frame.n_rows)
        numbers = np.empty(shape) if shared_matrix is None else shared_matrix
        wide_codes, max_states = dict[int, Ints](), np.iinfo(codes.dtype).max
        deferred_warnings: list[list[DeferredWarning]] = [[] for _ in rules]

        def learn_column(position: int) -> Variable:
            name, rule = frame.names[position], rules[position]
            variable, column_warnings = known_variables.get(position), deferred_warnings[position]
            column = read_column(frame.columns[position], name)
            unit = (
                None if variable else _infer_unit(column, name, rule, frame.named, column_warnings)
            )
            if variable is None and rule.categorical is not False:
                column_warnings += find_row_number_leak(column, name, labels)
            if unit and rule.bins is not None:
                if not get_narrow_float_type(column):  # so that it is converted only once
                    column = NumericColumn(as_numbers(column, unit, name), unit)
                variable = binner.learn_variable(name, column, unit, rule)
            elif unit:
                require(
                    not rule.get_special_values(unit),
                    f"special_values are states, so column {name!r} needs bins; got bins=None. Bin "
                    f"it with bins={{{name!r}: 'auto'}}, or replace those values by NaN.",
                )
                variable = Continuous(name, unit)
            elif isinstance(variable, Bins) and extend_bins:
                variable = binner.extend_bins(variable, column, rule.bins or "auto")
            elif variable is None or (
                isinstance(variable, Categories) and _can_add_states(variable, column)
            ):
                column = as_labels(column, name)
                if variable and extend_bins and len(variable.values) == 2:
                    check_value_types(variable, column.values)
                categories = learn_categories(
                    column, name, sample.weights, variable, self.min_rows_per_state
                )
                counts = previous_counts[position] if previous_counts else {}
                if categories.values and self._is_identifier(column, rule, sample, counts):
                    categories = Categories(name, (), pooled=True)
                if variable is None:
                    column_warnings += _collect_identifier_warnings(categories, column, rule)
                if rule.direction:
                    check_states_are_ordered(categories, frame.columns[position], rule)
                variable = categories
            if isinstance(variable, Continuous):
                if shared_matrix is None:
                    numbers[position] = as_floats(column, variable.unit, name)
                return variable
            if len(variable.states) >= max_states:
                wide_codes[position] = np.empty(frame.n_rows, np.int16)
            column_codes = wide_codes.get(position, codes[position])
            variable.encode(column, column_codes)
            if self.missing == "state" and column_codes.min() < 0:
                variable = replace(variable, missing_state=True)
                column_codes[column_codes < 0] = len(variable.states) - 1
            return variable

        cost = estimate_encoding_cost(frame.columns, binning=self.bins is not None)
        features = _learn_columns(learn_column, len(rules), cost)
        warn_of_copy(sample, features)
        codes[-1] = labels
        if wide_codes:
            codes = codes.astype(np.int16)
            for position, column_codes in wide_codes.items():
                codes[position] = column_codes
        if not any(isinstance(variable, Continuous) for variable in features):
            numbers = numbers[:0]
        schema = Schema(
            features, target, frame.named, choose_label_dtype(target, sample.label_type)
        )
        encoded = [*(numbers[position] for position in schema.continuous), *codes[:-1]]
        effects = weighting.compute_design_effects(encoded)
        observations = None if effects is None else weighting.observations
        rows = EncodedRows(codes, numbers, sample.weights, {}, effects, observations)
        return schema, rows, [warning for group in deferred_warnings for warning in group]

    def _is_identifier(
        self,
        column: FactorizedColumn,
        rule: ColumnRule,
        sample: LabelledFrame,
        counts: Mapping[Hashable, float],
    ) -> bool:
        """Return whether to pool `column`. One named in `categorical_features` never is."""
        is_listed = rule.categorical and not isinstance(self.categorical_features, str)
        is_declared = rule.categorical or column.declared
        if is_listed or (
            is_declared and not any(isinstance(value, str) for value in column.values)
        ):
            return False
        only_feature = len(sample.frame.names) == 1
        return is_identifier_column(
            column,
            sample.weights,
            counts,
            streaming=not self.min_rows_per_state,
            only_feature=only_feature,
        )

    def build_column_rules(self, frame: Frame) -> list[ColumnRule]:
        """Return the rule for each column of `frame`."""
        return build_rules(
            frame, self.categorical_features, self.bins, self.special_values, self.monotone
        )


def _learn_columns(
    learn_column: Callable[[int], Variable], column_count: int, cost: float
) -> tuple[Variable, ...]:
    """Learn each column, and raise one error for all those with ambiguous amounts."""
    errors: dict[int, AmbiguousAmountsError] = {}

    def try_column(index: int) -> Variable | None:
        try:
            return learn_column(index)
        except AmbiguousAmountsError as error:
            errors[index] = error
            return None

    variables = tuple(filter(None, map_parallel(try_column, range(column_count), cost, "Reading")))
    if errors:
        raise join_amount_errors([errors[index] for index in sorted(errors)])
    return variables


def collect_state_warnings(schema: Schema) -> list[DeferredWarning]:
    """Return warnings for the ignored columns of `schema`, and for states that differ by case."""
    deferred_warnings: list[DeferredWarning] = []
    for variable in (value for value in schema.variables if isinstance(value, Categories)):
        if variable.pooled and not variable.values:
            message = (
                f"Column {variable.name!r} is ignored, as an identifier or free text, and is not "
                "stored. To keep up to 500 values, name it in categorical_features."
            )
            deferred_warnings.append((PooledStatesWarning, message))
        by_casefold = defaultdict(list)
        for value in variable.values:
            by_casefold[str(value).casefold()].append(value)
        case_variants = (group for group in by_casefold.values() if len(group) > 1)
        if similar := [
            value
            for group in case_variants
            if len(set(map(fold_word, group))) > 1
            for value in group
        ]:
            message = (
                f"Column {variable.name!r} has states that differ only by case, and they were kept "
                f"apart: {format_values(similar)}. If they mean the same, apply .str.lower() to it."
            )
            deferred_warnings.append((SimilarStatesWarning, message))
    return deferred_warnings


def emit_warnings(deferred_warnings: Iterable[DeferredWarning]) -> None:
    """Emit one warning of each category, with the messages of all its columns joined."""
    messages = defaultdict(list)
    for category, message in deferred_warnings:
        messages[category].append(message)
    for category, group in messages.items():
        suffix = [f"The same goes for {len(group) - 20} more columns."] * (len(group) > 20)
        warn("\n".join(group[:20] + suffix), category)


def _can_add_states(variable: Categories, column: Column) -> bool:
    """Return False if `variable` is pooled, or has intervals and `column` is numeric."""
    return not (variable.pooled or (isinstance(column, NumericColumn) and variable.intervals))


def _collect_identifier_warnings(
    variable: Categories, column: FactorizedColumn, rule: ColumnRule
) -> list[DeferredWarning]:
    n_states = len(variable.values)
    if (
        rule.categorical
        or column.declared
        or not has_few_rows_per_state(n_states, len(column.codes), 1.2)
    ):
        return []
    message = (
        f"Column {variable.name!r} has {n_states} states in {len(column.codes):,} rows. Drop it "
        "if it is an identifier or free text, and convert it if it holds dates or numbers."
    )
    return [(SuspectColumnWarning, message)]


def _infer_unit(
    column: Column,
    name: Hashable,
    rule: ColumnRule,
    has_column_dtypes: bool,
    deferred_warnings: list[DeferredWarning],
) -> Unit | None:
    """Return the unit of a numeric column, or None for a categorical one."""
    if rule.categorical:
        return None
    if isinstance(column, NumericColumn):
        return None if rule.categorical is None and has_large_integer_codes(column) else column.unit
    if rule.categorical is False:
        return infer_text_unit(column.values, name, False, []) or Unit()
    return (
        None
        if column.declared
        else infer_text_unit(column.values, name, has_column_dtypes, deferred_warnings)
    )
