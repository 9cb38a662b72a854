"""A query in which each named value is computed once for each row."""

from collections.abc import Sequence

from sqlglot import exp

from bnclassify.io.sql.expressions import Sql, make_literal
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError

_SOURCE = "source"
_SOURCE_COLUMNS_PER_STEP = 150  # bounds the intermediate columns of a wide table
# These repeat the work of a subquery at each use of its result, unless it has an OFFSET.
_INLINING_DIALECTS = "sqlite", "postgres"


class CteBuilder:
    """A chain of CTEs over `table`. Each column is defined in the first that has its inputs."""

    def __init__(self, table: Sequence[str], dialect: str) -> None:
        self.dialect, self._table = dialect, table
        self._values: dict[str, Sql] = {}
        self._dependencies: dict[str, set[str]] = {}
        self._defining_step: dict[str, int] = {}
        self._first_usable_step: dict[str, int] = {}
        self._source_columns: dict[object, Sql] = {}
        self._columns: dict[str, Sql] = {}

    def get_source_column(self, name: object) -> Sql:
        """Return the column `name` of the source table."""
        if name not in self._source_columns:
            # SQLite reads an unknown quoted name as a string, unless it is qualified.
            column = exp.Column(this=_quote_identifier(str(name)), table=_quote_identifier(_SOURCE))
            self._source_columns[name] = self.define_column(column, "raw")
            self._first_usable_step[self._source_columns[name].name] += (
                len(self._source_columns) // _SOURCE_COLUMNS_PER_STEP
            )
        return self._source_columns[name]

    def define_column(self, value: Sql, prefix: str) -> Sql:
        """Define a column for the expression `value`, with a name that starts with `prefix`."""
        name = f"{prefix}_{len(self._values)}"
        self._values[name], self._dependencies[name] = value, _find_column_names(value)
        self._defining_step[name] = max(
            (self._first_usable_step[dependency] for dependency in self._dependencies[name]),
            default=0,
        )
        self._first_usable_step[name] = self._defining_step[name] + 1
        self._columns[name] = exp.Column(this=exp.Identifier(this=name, quoted=False))
        return self._columns[name]

    def render_query(self, outputs: Sequence[tuple[str, Sql]]) -> str:
        """Return the SQL text that selects `outputs`, pairs of a name and an expression."""
        live = set().union(*(_find_column_names(value) for _, value in outputs))
        selects: list[list[Sql]] = []
        for step in range(max(self._defining_step[name] for name in live), -1, -1):
            if len(live) > limits.SQL_COLUMNS:
                raise LimitError(
                    f"The query would hold {len(live):,} values for each row; the limit is "
                    f"{limits.SQL_COLUMNS:,}. Use fewer features or fewer classes."
                )
            new = {name for name in live if self._defining_step[name] == step}
            names = [name for name in self._values if name in live]
            selects.insert(
                0, [self._make_alias(n) if n in new else self._columns[n] for n in names]
            )
            live = (live - new).union(*(self._dependencies[name] for name in new))
        parts = dict(
            zip(("this", "db", "catalog"), map(_quote_identifier, self._table[::-1]), strict=False)
        )
        source, ctes = exp.Table(**parts, alias=exp.TableAlias(this=_quote_identifier(_SOURCE))), []
        prefix = "stage" if self._table[-1].lower().startswith("step") else "step"
        for step, columns in enumerate(selects, 1):
            query = exp.Select(expressions=columns).from_(source, copy=False)
            if self.dialect in _INLINING_DIALECTS:
                query.set("offset", exp.Offset(expression=make_literal(0)))
            if self.dialect == "sqlite":  # where an OFFSET needs a LIMIT
                query.set("limit", exp.Limit(expression=make_literal(-1)))
            name = exp.to_identifier(f"{prefix}_{step}")
            ctes.append(exp.CTE(this=query, alias=exp.TableAlias(this=name)))
            source = exp.Table(this=name.copy())
        columns = [exp.Alias(this=value, alias=_quote_identifier(name)) for name, value in outputs]
        query = exp.Select(expressions=columns, with_=exp.With(expressions=ctes))
        return str(query.from_(source, copy=False).sql(self.dialect, copy=False))

    def _make_alias(self, name: str) -> Sql:
        return exp.Alias(this=self._values[name], alias=self._columns[name].this)


def _find_column_names(value: Sql) -> set[str]:
    """Return the defined columns that `value` reads, faster than sqlglot's `find_all`."""
    names, nodes = set(), [value]
    for node in nodes:
        kind = type(node)
        if kind is list:
            nodes += node
        elif kind is exp.Column:
            if "table" not in node.args:
                names.add(node.name)
        elif kind is not exp.Literal and hasattr(node, "args"):
            nodes += node.args.values()
    return names


def _quote_identifier(name: str) -> Sql:
    return exp.Identifier(this=name, quoted=True)
