"""Plans for variable elimination: which tables are needed, and in what order to sum.

A plan depends on the graph and on which variables are observed, never on their values. It leaves
out the tables that are wholly observed, which are looked up, and those of barren variables, which
sum to one. So its cost follows the missing values, and not the width of the graph.

References
----------
Koller and Friedman (2009), Probabilistic Graphical Models, chapter 9.
"""

from typing import NamedTuple

import numpy as np

from bnclassify.core.families import TableLayout
from bnclassify.utils import limits
from bnclassify.utils.arrays import Array, Floats, Ints
from bnclassify.utils.runtime import compile_inline_kernel, compile_subroutine

# The role of a variable. A MISSING one is dropped if it is barren, a SUMMED one never is, and the
# `QUERIED` one stays as an axis of the result.
OBSERVED, MISSING, SUMMED, QUERIED = range(4)
_MAX_AXES = 32
_UNVISITED = -2


def _build_record_dtype(**names_by_type: str) -> np.dtype[np.void]:
    fields = [(name, kind) for kind, names in names_by_type.items() for name in names.split()]
    return np.dtype((np.record, fields), align=True)


# A factor is either the table of `family_index`, or a message of `n_entries` at `buffer_offset`.
# A message sums `variable` out of its `bucket`, a list of factors linked by `sibling`. Execution
# records its smallest positive entry in `min_entry`. Unsigned indices are faster.
_FACTOR = _build_record_dtype(
    f8="min_entry",
    i4="family_index bucket sibling",
    u4="variable is_consumed first_axis end_axis buffer_offset n_entries",
)
# The axes that one variable has in all factors are linked from its `head` by `next`.
_AXIS = _build_record_dtype(i4="next", u4="variable stride factor")
_NODE = _build_record_dtype(f8="score", i4="head mark", u4="pending stride")


class EliminationPlan(NamedTuple):
    """The factors of an elimination: first tables, then one message for each step."""

    factors: Array
    axes: Array
    nodes: Array

    @classmethod
    def empty(cls, layout: TableLayout) -> EliminationPlan:
        """Return uninitialised arrays large enough for any plan on `layout`."""
        n = len(layout.sizes)
        n_axes = n * (layout.members.shape[1] + _MAX_AXES + 2)
        return cls(np.empty(2 * n, _FACTOR), np.empty(n_axes, _AXIS), np.empty(n, _NODE))


class PlanCost(NamedTuple):
    """The size and cost of a plan. Both are infinite past the memory limit."""

    n_tables: int
    n_factors: int
    n_message_entries: float
    """The total size of the messages."""
    n_operations: float
    """The multiplications and additions for one row."""


def make_plan(
    layout: TableLayout, network: int, roles: Ints, *, use_min_fill: bool
) -> tuple[EliminationPlan, PlanCost]:
    """Return a plan and its cost for the `network` at that index, given each variable's role.

    The order is greedy: by the next message's size, or with `use_min_fill` by weighted min-fill,
    which is slower to compute and usually better.
    """
    plan, out = EliminationPlan.empty(layout), np.empty((1, 2))
    counts = _write_plans(layout, network, roles[None], use_min_fill, plan, out)
    return plan, PlanCost(*counts, *out[0].tolist())


def measure_plans(layout: TableLayout, roles: Ints) -> Floats:
    """Return (message entries, operations) of network 0's min-size plan for each row of `roles`."""
    out = np.empty((len(roles), 2))
    _write_plans(layout, 0, roles, False, EliminationPlan.empty(layout), out)
    return out


def make_best_plan(
    layout: TableLayout, network: int, roles: Ints
) -> tuple[EliminationPlan, PlanCost]:
    """Return whichever of the min-size and min-fill plans needs fewer operations."""
    plans = (make_plan(layout, network, roles, use_min_fill=by_fill) for by_fill in (False, True))
    return min(plans, key=lambda pair: pair[1].n_operations)


@compile_inline_kernel
def _write_plans(
    layout: TableLayout,
    network: int,
    roles: Ints,
    use_min_fill: bool,
    plan: EliminationPlan,
    out: Floats,
) -> tuple[int, int]:
    n_tables = n_hidden = 0
    for row in range(len(roles)):
        n_tables, n_hidden = select_factors(layout, network, roles[row], plan)
        cost = order_eliminations(layout.sizes, roles[row], n_tables, n_hidden, use_min_fill, plan)
        out[row, 0], out[row, 1] = cost.n_message_entries, cost.n_operations
    return n_tables, n_tables + n_hidden  # Numba crashes on Ctrl-C while it returns a named tuple


@compile_subroutine
def select_factors(
    layout: TableLayout, network: int, roles: Ints, plan: EliminationPlan
) -> tuple[int, int]:
    """Write the required tables and hidden variables to `plan`, and return how many of each."""
    factors, axes, nodes = plan
    n_variables = len(roles)
    for variable in range(n_variables):
        nodes[variable].head = _UNVISITED
    n_tables = n_hidden = n_axes = step = 0
    # First the variables that are always needed, then each missing one among their ancestors.
    while step < n_variables + n_hidden:
        child = step if step < n_variables else nodes[step - n_variables].pending
        step += 1
        if (roles[child] == MISSING) == (step <= n_variables):
            continue
        family, has_hidden = network * n_variables + child, False
        for variable in layout.members[np.uint32(family)]:
            has_hidden |= variable >= 0 and OBSERVED < roles[variable] < QUERIED
        if not has_hidden:
            continue
        table = factors[n_tables]
        table.family_index, table.first_axis, table.is_consumed = family, n_axes, 0
        for slot in range(layout.members.shape[1]):
            variable = layout.members[family, slot]
            if variable < 0 or roles[variable] == OBSERVED:
                continue
            node, axis = nodes[variable], axes[n_axes]
            if node.head == _UNVISITED:
                node.head, node.mark, node.score = -1, -1, -1.0
                nodes[n_hidden].pending = variable
                n_hidden += roles[variable] != QUERIED
            axis.variable, axis.stride = variable, layout.strides[family, slot]
            axis.factor, axis.next, node.head = n_tables, node.head, n_axes
            n_axes += 1
        table.end_axis = n_axes
        n_tables += 1
    return n_tables, n_hidden


@compile_subroutine
def order_eliminations(
    sizes: Ints,
    roles: Ints,
    n_tables: int,
    n_hidden: int,
    use_min_fill: bool | None,
    plan: EliminationPlan,
) -> PlanCost:
    """Choose the elimination order greedily, adding a message to `plan` for each hidden variable.

    If `use_min_fill` is None, Numba does not compile the min-fill branches.
    """
    factors, axes, nodes = plan
    n_entries, n_operations, stamp = 0.0, 0.0, 0
    for message_index in range(n_tables, n_tables + n_hidden):
        message, first = factors[message_index], factors[message_index - 1].end_axis
        best = last_pending = n_tables + n_hidden - message_index - 1
        min_score = np.inf
        for position in range(last_pending, -1, -1):
            variable = nodes[position].pending
            node = nodes[variable]
            if node.score < 0:
                stamp += 1
                last, size, simplicial = _list_neighbours(sizes, variable, first, stamp, plan)
                node.score = 0.0 if simplicial else size
                if (
                    use_min_fill is not None
                    and use_min_fill
                    and 0 < node.score <= limits.ELIMINATION_CELLS
                ):
                    # The weight of the arcs that would be added; ties go to the smaller message.
                    node.score = size / limits.ELIMINATION_CELLS
                    for axis_index in range(first, last):
                        stamp += 1
                        neighbour = axes[axis_index].variable
                        if roles[neighbour] != QUERIED:
                            _list_neighbours(sizes, neighbour, last, stamp, plan)
                            for other_axis_index in range(first, axis_index):
                                other_neighbour = axes[other_axis_index].variable
                                if (
                                    nodes[other_neighbour].mark != stamp
                                    and roles[other_neighbour] != QUERIED
                                ):
                                    node.score += sizes[neighbour] * sizes[other_neighbour]
            if node.score < min_score:
                best, min_score = position, node.score
                if min_score == 0:
                    break
        variable, nodes[best].pending = nodes[best].pending, nodes[last_pending].pending
        stamp += 1
        last, size, _ = _list_neighbours(sizes, variable, first, stamp, plan)
        if n_entries + size > limits.ELIMINATION_CELLS or last - first > _MAX_AXES:
            return PlanCost(n_tables, n_tables + n_hidden, np.inf, np.inf)
        message.family_index, message.variable, message.bucket, message.is_consumed = (
            -1,
            variable,
            -1,
            0,
        )
        message.first_axis, message.end_axis, message.buffer_offset, message.n_entries = (
            first,
            last,
            n_entries,
            size,
        )
        n_entries += size
        n_operations += size * sizes[variable]
        link = nodes[variable].head
        while link >= 0:
            index, link = axes[link].factor, axes[link].next
            if not factors[index].is_consumed:
                factors[index].is_consumed, factors[index].sibling = 1, message.bucket
                message.bucket = index
                n_operations += size * sizes[variable]
        stride = 1
        for link in range(first, last):
            axis, node = axes[link], nodes[axes[link].variable]
            axis.stride, axis.factor, axis.next = stride, message_index, node.head
            node.head, node.score = link, -1.0
            stride *= sizes[axis.variable]
        if (
            use_min_fill is not None and use_min_fill and min_score > 0
        ):  # new arcs lower the fill of others
            for position in range(last_pending):
                nodes[nodes[position].pending].score = -1.0
    return PlanCost(n_tables, n_tables + n_hidden, n_entries, n_operations)


@compile_subroutine
def _list_neighbours(
    sizes: Ints, variable: int, first: int, stamp: int, plan: EliminationPlan
) -> tuple[int, float, bool]:
    """Mark with `stamp` the variables that share a factor with `variable`.

    List them as axes from `first`. Return the end of that list, the number of their joint states,
    and whether one factor already contains them all.
    """
    factors, axes, nodes = plan
    last, size, max_width = first, 1.0, 0
    nodes[variable].mark, link = stamp, nodes[variable].head
    while link >= 0:
        factor, link = factors[axes[link].factor], axes[link].next
        if not factor.is_consumed:
            width = np.int64(factor.end_axis) - factor.first_axis
            max_width = width if width > max_width else max_width
            for axis in range(factor.first_axis, factor.end_axis):
                other = axes[axis].variable
                if nodes[other].mark != stamp:
                    nodes[other].mark, axes[last].variable = stamp, other
                    last += 1
                    size *= sizes[other]
    return last, size, last - first < max_width


class EliminationStep(NamedTuple):
    """One step of a plan in plain numbers: multiply some factors, and sum a variable out."""

    variable: int
    tables: list[int]
    """The variables whose tables are multiplied."""
    messages: list[int]
    """The earlier steps whose results are multiplied."""
    scope: list[int]
    """The variables of the result. If no later step takes it, it is a factor of the answer."""


def list_steps(plan: EliminationPlan, cost: PlanCost) -> list[EliminationStep]:
    """Return the steps of `plan` as plain lists, to print or to write as JSON."""
    steps = []
    for message in plan.factors[cost.n_tables : cost.n_factors]:
        tables, messages, index = [], [], int(message.bucket)
        while index >= 0:
            if index < cost.n_tables:
                tables.append(int(plan.factors[index].family_index) % len(plan.nodes))
            else:
                messages.append(index - cost.n_tables)
            index = int(plan.factors[index].sibling)
        scope = plan.axes["variable"][message.first_axis : message.end_axis].tolist()
        steps.append(
            EliminationStep(int(message.variable), sorted(tables), sorted(messages), scope)
        )
    return steps
