"""The steps of variable elimination for one query, in textbook notation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from bnclassify.data.schema import EncodedRows
from bnclassify.learning.model import Model
from bnclassify.plotting.style import format_name
from bnclassify.utils.errors import require


@dataclass(frozen=True, eq=False, repr=False)
class Elimination:
    """How a query is answered; the result of `elimination`. It prints step by step.

    Attributes
    ----------
    table : DataFrame
        A row for each step: the `variable` that is summed out, the `factors` that are multiplied,
        their `result`, and the number of `entries` in the product, which is what the step costs.
    answer : str
        The product to which the posterior is proportional.
    notes : list of str
        What was left out, and why.
    """

    table: pd.DataFrame
    answer: str
    notes: list[str]

    @classmethod
    def from_query(cls, model: Model, row: EncodedRows, position: int) -> Self:
        """Return the elimination steps for the variable at `position`, given evidence `row`."""
        schema, engine = model.schema, model.query_engine.engine
        names, observed = (
            [format_name(name, 40) for name in schema.names],
            schema.get_observed_mask(row)[:, 0],
        )
        require(
            position not in schema.continuous,
            f"{schema.names[position]!r} is continuous, and nothing is eliminated to query it.",
        )
        observed[position], parents = False, model.get_parents() or engine.networks.get_parents()

        def format_variables(variables: Iterable[int]) -> str:
            return ", ".join(
                names[variable] + "*" * int(observed[variable]) for variable in variables
            )

        def format_cpd(child: int) -> str:
            given = f" | {format_variables(parents[child])}" if parents[child] else ""
            return f"P({format_variables([child])}{given})"

        steps, records, results = engine.plan_elimination(~observed, position), [], dict[int, str]()
        for index, step in enumerate(steps):
            factors = [*map(format_cpd, step.tables), *map(results.pop, step.messages)]
            results[index] = f"f{index + 1}({format_variables(step.scope)})"
            entries = math.prod(schema.sizes[[step.variable, *step.scope]].tolist())
            records.append((names[step.variable], " ".join(factors), results[index], entries))
        used_tables = {child for step in steps for child in step.tables}
        unused = [node for node in range(len(names)) if node not in used_tables]
        constant_factors = [
            format_cpd(node) for node in unused if observed[node] or node == position
        ]
        barren = format_variables(
            node for node in unused if not observed[node] and node != position
        )
        n_networks = len(engine.networks)
        notes = {
            "A star marks an observed variable.": observed.any(),
            f"Left out, since nothing below them is observed: {barren}.": barren,
            f"This is the first of {n_networks} members, whose answers are added.": n_networks > 1,
            "Missing numbers are integrated out of their densities.": schema.continuous,
        }
        return cls(
            pd.DataFrame(
                records, range(1, len(steps) + 1), ["variable", "factors", "result", "entries"]
            ),
            f"P({names[position]} | evidence) ~ {' '.join([*constant_factors, *results.values()])}",
            [note for note, applies in notes.items() if applies],
        )

    def __repr__(self) -> str:
        sizes = self.table["entries"]
        lines = [
            f"{n}. {result} = sum over {variable} of {factors}   [{entries:,} entries]"
            for n, variable, factors, result, entries in self.table.itertuples()
        ]
        cost_summary = [
            f"The products have {sizes.sum():,} entries, and the largest {sizes.max():,}."
        ]
        return "\n".join(
            [*lines, self.answer, "", *cost_summary * bool(lines), *self.notes]
        ).rstrip()
