"""The tables and evidence-independent elimination plans with which the page runs a model."""

import base64
from typing import Any

import numpy as np

from bnclassify.data.variables import Bins, Variable
from bnclassify.learning.model import Model
from bnclassify.learning.table_model import TableModel
from bnclassify.plotting.style import format_name
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError, NotDefinedError

_MAX_CARD_ROWS, _N_TOP_STATES = 10, 6
_STEP_OVERHEAD = 30  # the fixed cost of an elimination step, in products


def serialize_model(model: Model) -> dict[str, Any]:
    """Return `model` as JSON data. Raise NotDefinedError or LimitError if it cannot run there."""
    if not model.is_generative:
        raise NotDefinedError(
            "This model is fitted to the labels and is not a joint distribution, so the page "
            "cannot run it. In the report of a network such as TAN, you can try a case."
        )
    if not isinstance(model, TableModel) or model.schema.continuous:
        raise NotDefinedError(
            "The page runs only networks of probability tables, and this model has continuous "
            "nodes. In the report of a model that bins its numbers, you can try a case."
        )
    log_tables = model.networks.log_tables
    if len(log_tables) > limits.REPORT_ENTRIES:
        raise _build_limit_error(
            f"its tables have {len(log_tables):,} entries", limits.REPORT_ENTRIES
        )
    return {
        "variables": [*map(_serialize_variable, model.schema.variables)],
        "networks": _serialize_plans(model),
        "logTables": base64.b64encode(log_tables.astype("<f8").tobytes()).decode(),
    }


def _serialize_plans(model: TableModel) -> list[dict[str, Any]]:
    """Plan each network without eliminating the class, as the page runs a plan once per class."""
    sizes, families = model.schema.sizes, model.networks.families
    target, plans = len(sizes) - 1, []
    n_products = float(sizes[-1] * sizes.sum())
    for index, weight in enumerate(model.networks.log_weights.tolist()):
        steps = []
        try:
            plan = model.engine.plan_elimination(query_variable=target, network=index)
        except LimitError:
            plan, n_products = [], np.inf
        for variable, tables, messages, scope in plan:
            scope = [other for other in scope if other != target]
            products = sizes[[variable, *scope]].prod(dtype=float)
            n_products += sizes[-1] * (
                _STEP_OVERHEAD + products * (1 + len(tables) + len(messages))
            )
            steps.append([variable, tables, messages, scope])
        if n_products > limits.REPORT_PRODUCTS:
            raise _build_limit_error(
                "each update would take too many products", limits.REPORT_PRODUCTS
            )
        members = (families.get_members(index * len(sizes) + child) for child in range(len(sizes)))
        plans.append(
            {
                "logWeight": weight if np.isfinite(weight) else None,
                "families": [[*parents, child] for child, *parents in members],
                "steps": steps,
            }
        )
    return plans


def _serialize_variable(variable: Variable) -> dict[str, Any]:
    bins, n_states = variable if isinstance(variable, Bins) else None, len(variable.states)
    form = "rows" if n_states <= _MAX_CARD_ROWS else "histogram" if bins else "topStates"
    return {
        "name": format_name(variable.name),
        "states": [*map(format_name, variable.states)],
        "edges": bins.edges.tolist() if bins else None,
        "specialValues": list(bins.special_values) if bins else [],
        "unit": bins.unit.kind if bins else None,
        "form": form,
        "rowCount": {"rows": n_states, "histogram": 4, "topStates": _N_TOP_STATES}[form],
    }


def _build_limit_error(reason: str, limit: int) -> LimitError:
    return LimitError(
        f"This model is too large for the page to run: {reason}, and the limit is {limit:,}. "
        "In Python, query and marginals answer the same questions."
    )
