"""The log score of each class in SQL, with missing values marginalized within size limits."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import networkx as nx
import numpy as np
from sqlglot import exp

from bnclassify.core.class_factors import ClassFactor
from bnclassify.data.schema import Schema
from bnclassify.data.variables import Categories
from bnclassify.io.sql.cte_builder import CteBuilder
from bnclassify.io.sql.expressions import (
    ZERO_TOLERANCE,
    Sql,
    join_terms,
    make_case,
    make_comparison,
    make_greatest,
    make_literal,
    make_lookup,
    sum_terms,
)
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import LimitError

type MissingStrategy = Literal["auto", "leaves"]
"""With "leaves", a row is NULL if a missing feature has an observed descendant that affects it.

"auto" also marginalizes those features, if they form a forest within the size limits below.
"""

LOG_ZERO = -1e12
"""Replaces the logarithm of zero, which SQL cannot represent."""

_MIN_EXPONENT = -600.0  # some engines raise an error on underflow
# Limits on marginalizing missing parents: table entries, columns per row, and tree depth.
_MAX_FOREST_ENTRIES, _MAX_FOREST_COLUMNS, _MAX_FOREST_DEPTH = 12_000, 1500, 30


def define_exponentials(log_values: list[Sql], builder: CteBuilder) -> tuple[Sql, list[Sql]]:
    """Define and return the columns of max(`log_values`) and of each exp(value - maximum)."""
    maximum = builder.define_column(make_greatest(log_values, builder.dialect), "peak")
    differences = [exp.Sub(this=log, expression=maximum) for log in log_values]
    ratios = [
        make_case(
            [(make_comparison(exp.GT, difference, _MIN_EXPONENT), exp.Exp(this=difference))],
            make_literal(0.0),
        )
        for difference in differences
    ]
    return maximum, [builder.define_column(ratio, "ratio") for ratio in ratios]


@dataclass(frozen=True, eq=False)
class ClassScoreBuilder:
    """Builds the log scores of one network. `get_code` returns a feature's column of codes."""

    schema: Schema
    factors: list[ClassFactor]
    builder: CteBuilder
    get_code: Callable[[int], Sql]
    strategy: MissingStrategy
    _exponential_cache: dict[tuple[int, int], tuple[Sql, list[Sql]]] = field(default_factory=dict)

    def build_class_scores(self) -> list[Sql]:
        """Return each class's log score, valid in rows that meet no unsupported condition."""
        class_count = int(self.schema.sizes[-1])
        tables = {
            factor: _subtract_first_class(factor.log_table) for factor in self._relevant_factors
        }
        entries = sum(map(_count_entries, tables.values()))
        if entries > limits.SQL_ENTRIES:
            raise LimitError(
                f"The query would hold {entries:,} table entries; the limit is "
                f"{limits.SQL_ENTRIES:,}. Use fewer parents or fewer bins."
            )
        return [
            sum_terms(
                [
                    self._build_observed_term(f, subtable)
                    for f, t in tables.items()
                    if (subtable := _get_class_table(t, k)).any()
                ]
                + [
                    self._build_marginalized_term(factor, k)
                    for factor in self._marginalized_factors
                ]
            )
            for k in range(class_count)
        ]

    def build_unsupported_conditions(self) -> list[Sql]:
        """Return the conditions under which a row needs a marginalization that the scores omit.

        Otherwise each relevant table is fully observed, or sums to one because its child and all
        descendants are unobserved.
        """
        if self._marginalized_factors:
            return []
        relevant = {factor.index for factor in self._relevant_factors}
        irrelevant_graph = self._graph.edge_subgraph(
            a for a in self._graph.edges if a[1] not in relevant
        )
        pairs = [(parent, f.index) for f in self._relevant_factors for parent in f.parents]
        for child in sorted(relevant & set(irrelevant_graph)):
            pairs += [
                (child, descendant)
                for descendant in sorted(nx.descendants(irrelevant_graph, child))
            ]
        return [
            join_terms(
                exp.And,
                [self._make_is_missing(ancestor), *self._make_observed_conditions([descendant])],
            )
            for ancestor, descendant in pairs
            if self._can_be_missing(ancestor)
        ]

    @cached_property
    def _relevant_factors(self) -> list[ClassFactor]:
        """The factors that contain the class, or can make a row impossible."""
        return [f for f in self.factors if len(f.log_table) > 1 or np.isneginf(f.log_table).any()]

    @cached_property
    def _graph(self) -> nx.DiGraph:
        return nx.DiGraph((parent, f.index) for f in self.factors for parent in f.parents)

    @cached_property
    def _children(self) -> dict[int, list[ClassFactor]]:
        """The factors of the children of each feature that can be missing."""
        children = defaultdict(list)
        for factor in self.factors:
            for parent in filter(self._can_be_missing, factor.parents):
                children[parent].append(factor)
        return children

    @cached_property
    def _marginalized_factors(self) -> list[ClassFactor]:
        """The factors of the parents that can be missing, if `strategy` marginalizes them."""
        parent_factors = [factor for factor in self.factors if factor.index in self._children]
        involved = parent_factors + [child for group in self._children.values() for child in group]
        sizes, class_count = self.schema.sizes, self.schema.sizes[-1]
        is_supported = (
            self.strategy == "auto"
            and all(len(factor.parents) <= 1 for factor in involved)
            and class_count * sum(factor.log_table[0].size for factor in involved)
            <= _MAX_FOREST_ENTRIES
            and len(sizes) + class_count * sum(sizes[f.index] + 2 for f in parent_factors)
            <= _MAX_FOREST_COLUMNS
            and nx.dag_longest_path_length(self._graph) <= _MAX_FOREST_DEPTH
        )
        return parent_factors if is_supported else []

    def _can_be_missing(self, feature: int) -> bool:
        """Return whether any value of `feature` is marginalized. The class never is."""
        variable = self.schema.variables[feature]
        if variable is self.schema.target:
            return False
        has_unknown_values = isinstance(variable, Categories) and not variable.pooled
        return has_unknown_values or not getattr(variable, "missing_state", False)

    def _make_is_missing(self, feature: int) -> Sql:
        return make_comparison(exp.LT, self.get_code(feature), 0)

    def _make_observed_conditions(self, features: list[int]) -> list[Sql]:
        return [
            make_comparison(exp.GTE, self.get_code(f), 0)
            for f in features
            if self._can_be_missing(f)
        ]

    def _build_observed_term(self, factor: ClassFactor, log_values: Floats) -> Sql:
        """Return a table's entry, or zero if any of its features is missing."""
        codes = [self.get_code(feature) for feature in factor.features]
        entry = make_lookup(log_values, codes, is_additive=bool(log_values.min() > LOG_ZERO))
        conditions = self._make_observed_conditions(list(factor.features))
        return (
            make_case([(join_terms(exp.And, conditions), entry)], make_literal(0.0))
            if conditions
            else entry
        )

    def _build_marginalized_term(self, factor: ClassFactor, label: int) -> Sql:
        """Return the log sum over a missing feature and its subtree of missing descendants."""
        table = np.exp(_get_child_first_table(factor, label))
        weights = [
            make_lookup(subtable, [*map(self.get_code, factor.parents)]) for subtable in table
        ]
        is_subtree_root = join_terms(
            exp.And,
            [self._make_is_missing(factor.index), *self._make_observed_conditions(factor.parents)],
        )
        value = make_case(
            [(is_subtree_root, self._build_log_sum(factor.index, label, weights))],
            make_literal(0.0),
        )
        return self.builder.define_column(value, "summed")

    def _build_log_sum(self, feature: int, label: int, weights: list[Sql]) -> Sql:
        """Return the log of the weighted sum, over a feature's states, of the evidence below it."""
        if (feature, label) not in self._exponential_cache:
            log_values = []
            for state in range(self.schema.sizes[feature]):
                terms = [
                    self._build_message(child, label, state) for child in self._children[feature]
                ]
                log_values.append(
                    self.builder.define_column(
                        make_case([(self._make_is_missing(feature), sum_terms(terms))]), "below"
                    )
                )
            self._exponential_cache[feature, label] = define_exponentials(log_values, self.builder)
        maximum, ratios = self._exponential_cache[feature, label]
        terms = [exp.Mul(this=w, expression=r) for w, r in zip(weights, ratios, strict=True)]
        log = exp.Ln(this=exp.Nullif(this=sum_terms(terms), expression=make_literal(0.0)))
        return sum_terms([maximum, exp.Coalesce(this=log, expressions=[make_literal(LOG_ZERO)])])

    def _build_message(self, factor: ClassFactor, label: int, state: int) -> Sql:
        """Return the log message from the child of `factor` to a `state` of its missing parent."""
        child, log_values = factor.index, _get_child_first_table(factor, label)[..., state]
        entry = make_lookup(
            log_values.clip(LOG_ZERO), [self.get_code(child)] if log_values.ndim else []
        )
        if not self._can_be_missing(child):
            return entry
        summed = make_literal(0.0)
        if child in self._children:
            summed = self._build_log_sum(
                child, label, [*map(make_literal, np.exp(log_values).tolist())]
            )
        return make_case([(self._make_is_missing(child), summed)], entry)


def _get_class_table(table: Floats, label: int) -> Floats:
    return np.asarray(table[label % len(table)])


def _get_child_first_table(factor: ClassFactor, label: int) -> Floats:
    """Return one class's table with the child's axis first, if the child is a feature."""
    log_values = _get_class_table(factor.log_table, label)
    return log_values.T if factor.index in factor.features[1:] else log_values


def _subtract_first_class(log_values: Floats) -> Floats:
    """Return `log_values` minus those of the first class, unless any is -inf."""
    return (
        log_values.clip(LOG_ZERO) if np.isneginf(log_values).any() else log_values - log_values[0]
    )


def _count_entries(table: Floats) -> int:
    """Return the approximate number of entries of `table` that a query must contain."""
    for axis in range(1, table.ndim if table.min() > LOG_ZERO else 0):
        table = np.diff(table, axis=axis, prepend=0.0)
    return int((np.abs(table) > ZERO_TOLERANCE).sum())
