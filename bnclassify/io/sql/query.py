"""One SELECT that gives a network's class probabilities for the raw rows of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

from bnclassify.core.class_factors import build_class_factors
from bnclassify.data.variables import Continuous
from bnclassify.io.sql.cte_builder import CteBuilder
from bnclassify.io.sql.expressions import (
    Sql,
    join_terms,
    make_case,
    make_comparison,
    make_is_null,
    make_literal,
    sum_terms,
)
from bnclassify.io.sql.scores import (
    LOG_ZERO,
    ClassScoreBuilder,
    MissingStrategy,
    define_exponentials,
)
from bnclassify.io.sql.states import define_state_code
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.errors import check_choice, require


def to_sql(
    model: TableModel,
    table: Any,
    dialect: str,
    keep: Any,
    *,
    refuse_unseen: bool,
    strategy: MissingStrategy = "auto",
) -> str:
    """Return the query; see `NetworkClassifier.to_sql`."""
    path, keep = _as_list(table), _as_list(keep)
    require(
        1 <= len(path) <= 3 and all(isinstance(part, str) and part for part in path),
        f"table must be a name, or a tuple such as (schema, name); got {table!r}.",
    )
    common_dialects = [
        "sqlite",
        "duckdb",
        "postgres",
        "mysql",
        "snowflake",
        "bigquery",
        "spark",
        "tsql",
    ]
    check_choice("dialect", dialect, dict.fromkeys([*common_dialects, *filter(None, Dialects)]))
    schema, builder = model.schema, CteBuilder(path, dialect)
    codes: dict[int, Sql] = {}

    def get_code(feature: int) -> Sql:
        if feature not in codes:
            variable = schema.features[feature]
            assert not isinstance(variable, Continuous)
            codes[feature] = define_state_code(variable, builder, reject_unknown=refuse_unseen)
        return codes[feature]

    scores = ClassScoreBuilder(
        schema, build_class_factors(model.networks), builder, get_code, strategy
    )
    log_scores = [builder.define_column(score, "score") for score in scores.build_class_scores()]
    unsupported = scores.build_unsupported_conditions() + [
        make_is_null(column) for column in codes.values()
    ]
    max_score, ratios = define_exponentials(log_scores, builder)
    null_branches = [(join_terms(exp.Or, unsupported), exp.Null())] if unsupported else []
    validity = builder.define_column(make_case(null_branches, make_literal(1.0)), "answered")
    denominator = builder.define_column(sum_terms(ratios), "total")
    prior = np.exp(model.compute_log_joint(schema.create_missing_rows(1))[:, 0])
    outputs = [(str(name), builder.get_source_column(name)) for name in keep]
    for label, ratio, probability in zip(
        schema.target.states, ratios, prior / prior.sum(), strict=True
    ):
        value: Sql = exp.Div(this=ratio, expression=denominator, typed=True)
        if np.isneginf(model.networks.log_tables).any():  # an impossible row gets the prior
            value = make_case(
                [
                    (
                        make_comparison(exp.LT, max_score, LOG_ZERO / 2),
                        make_literal(float(probability)),
                    )
                ],
                value,
            )
        outputs.append((f"p_{label}", exp.Mul(this=value, expression=validity)))
    text = builder.render_query(outputs)
    require(
        "\0" not in text, "A name or a state holds a NUL character, which SQL cannot represent."
    )
    return text


def _as_list(names: Any) -> Sequence[Any]:
    return [names] if isinstance(names, str) or not np.iterable(names) else list(names)
