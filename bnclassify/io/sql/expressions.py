"""Small sqlglot expressions, kept shallow however many terms they have."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from sqlglot import exp

from bnclassify.utils.arrays import Floats

type Sql = Any
"""A sqlglot expression. Its operators copy whole trees, so nodes are built directly, and shared."""

ZERO_TOLERANCE = 1e-11
_GROUP_SIZE = 16  # engines limit the depth of an expression, and the arguments of a function


def make_literal(value: str | float) -> Sql:
    """Return a constant. A float has an exponent, without which some engines read a decimal."""
    if isinstance(value, str):
        return exp.Literal.string(value)
    digits = np.format_float_scientific(value, trim="-") if isinstance(value, float) else value
    return exp.Literal(this=str(digits), is_string=False)


def make_case(
    branches: Iterable[tuple[Sql, Sql]], default: Sql = None, *, operand: Sql = None
) -> Sql:
    """Return a CASE over `branches`, each a condition (or value of `operand`) and a result."""
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=operand, ifs=ifs, default=default) if ifs else default or exp.Null()


def make_comparison(operator: type[exp.Binary], left: Sql, right: str | float) -> Sql:
    """Return `left` compared with the constant `right` by `operator`."""
    return operator(this=left, expression=make_literal(right))


def make_is_null(value: Sql) -> Sql:
    """Return the condition that `value` is NULL."""
    return exp.Is(this=value, expression=exp.Null())


def join_terms(operator: type[exp.Binary], terms: Sequence[Sql]) -> Sql:
    """Return one or more `terms` joined by `operator`, in parentheses."""
    return _reduce_in_groups(
        lambda group: exp.Paren(this=reduce(lambda a, b: operator(this=a, expression=b), group)),
        terms,
    )


def sum_terms(terms: Sequence[Sql]) -> Sql:
    """Return the sum of any number of terms."""
    return join_terms(exp.Add, terms) if terms else make_literal(0.0)


def make_greatest(terms: Sequence[Sql], dialect: str) -> Sql:
    """Return the greatest of one or more terms."""

    def join_group(group: Sequence[Sql]) -> Sql:
        if dialect == "sqlite":
            return exp.Max(this=group[0], expressions=list(group[1:]))
        return exp.Greatest(this=group[0], expressions=list(group[1:]), ignore_nulls=True)

    return _reduce_in_groups(join_group, terms)


def make_lookup(table: Floats, codes: Sequence[Sql], *, is_additive: bool = False) -> Sql:
    """Return an expression for the entry of `table` at `codes`.

    With `is_additive`, `table[0]` is subtracted from the other subtables. That shortens a table
    whose axes do not interact to the sum of their lengths, but would lose precision to a huge
    entry.
    """
    if np.ptp(table) <= ZERO_TOLERANCE:
        return make_literal(float(table.flat[0]))
    code, *other_codes = codes
    if not other_codes:
        median = float(np.sort(table)[len(table) // 2])
        states = np.flatnonzero(np.abs(table - median) > ZERO_TOLERANCE).tolist()
        entries = ((make_literal(state), make_literal(float(table[state]))) for state in states)
        return make_case(entries, make_literal(median), operand=code)
    first = make_lookup(table[0], other_codes, is_additive=is_additive)
    others = table[1:] - table[0] * is_additive
    lookups = (make_lookup(subtable, other_codes, is_additive=is_additive) for subtable in others)
    branches = [(make_literal(state), subtable) for state, subtable in enumerate(lookups, 1)]
    if is_additive:
        return sum_terms([first, make_case(branches, make_literal(0.0), operand=code)])
    return make_case(branches, first, operand=code)


def _reduce_in_groups(join_group: Callable[[Sequence[Sql]], Sql], terms: Sequence[Sql]) -> Sql:
    while len(terms) > 1:
        groups = [terms[start : start + _GROUP_SIZE] for start in range(0, len(terms), _GROUP_SIZE)]
        terms = [join_group(group) if len(group) > 1 else group[0] for group in groups]
    return terms[0]
