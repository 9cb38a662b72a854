"""Exact inference in discrete networks: look up observed families, and sum out the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bnclassify.core.families import Families, TableLayout
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.data.schema import EncodedRows, get_code_dtype
from bnclassify.inference.elimination import (
    MAX_BATCH_ROWS,
    EliminationWorkspace,
    NetworkArrays,
    RowBatch,
    add_observed_entries,
    run_elimination,
)
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.forests import Forests
from bnclassify.inference.joint import normalize_log_weights
from bnclassify.inference.planning import (
    MISSING,
    QUERIED,
    SUMMED,
    EliminationPlan,
    EliminationStep,
    PlanCost,
    list_steps,
    make_best_plan,
    measure_plans,
)
from bnclassify.inference.tiles import BackwardPass
from bnclassify.utils import limits
from bnclassify.utils.arrays import Flags, Floats, Ints, compute_offsets, log_sum_exp
from bnclassify.utils.errors import LimitError, format_values
from bnclassify.utils.runtime import raise_if_cancelled, split_range

type InferenceStrategy = Literal["auto", "forest", "plan_per_pattern", "shared_plan"]
"""How missing values are summed out.

"forest" passes messages from the leaves up, and needs no plan. "plan_per_pattern" plans an
elimination for each pattern of missing values. "shared_plan" runs one plan, over all variables,
for every row. A strategy that does not apply to a query falls back to "plan_per_pattern".
"""

_BLOCK_ROWS = 1024
_PLANNED_STEP_COST = 80  # of planning and running one step for a single row, in multiplications
_NO_PLAN = PlanCost(0, 0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class InferenceEngine:
    """Exact inference in one network, or in a mixture of several.

    Its methods take `codes` of shape (n_variables, n_rows), in which -1 is a missing value.
    """

    networks: NetworkMixture
    soft_evidence_variables: tuple[int, ...] = ()
    """The variables whose tables include a likelihood, and so do not sum to one."""
    strategy: InferenceStrategy = "auto"
    tile_size: int = 2**11
    """The entries of a product that are computed at once. The default fits in the cache."""
    message_buffer_size: int = 2**15
    """The initial entries of the message buffer, which grows when a plan needs more."""

    def apply_evidence(self, evidence: Evidence) -> InferenceEngine:
        """Return an engine whose tables include the likelihoods and interventions in `evidence`."""
        if not evidence.log_likelihoods and not evidence.interventions:
            return self
        families, tables = self.networks.families, self.networks.log_tables.copy()
        for first in range(0, len(families), len(families.sizes)):
            for variable in evidence.interventions:
                families.get_table(tables, first + variable)[:] = 0.0
            for variable, logs in evidence.log_likelihoods.items():
                families.get_table(tables, first + variable)[:] += logs - logs.max()
        soft_evidence_variables = *self.soft_evidence_variables, *evidence.log_likelihoods
        return replace(
            self,
            networks=replace(self.networks, log_tables=tables),
            soft_evidence_variables=soft_evidence_variables,
        )

    def estimate_cost(self, rows: EncodedRows) -> float:
        """Return the estimated nanoseconds per row of `rows`."""
        missing_fraction = (rows.codes[:-1, :256] < 0).sum() / max(1, rows.codes[:-1, :256].size)
        return float(
            len(self.networks.families) * self._layout.sizes[-1] * (0.7 + 100 * missing_fraction)
        )

    def compute_log_joint(self, rows: EncodedRows) -> Floats:
        """Return log P(class, evidence), of shape (n_classes, n_rows)."""
        return self.compute_log_marginal(rows.codes, len(self._layout.sizes) - 1)

    def compute_log_marginal(
        self,
        codes: Ints,
        query_variable: int,
        counts: Floats | None = None,
        weights: Floats | None = None,
    ) -> Floats:
        """Return log P(`query_variable`, evidence), of shape (n_states, n_rows).

        If `query_variable` is -1, return log P(evidence) as one row. Flat tables in `counts` then
        receive the expected counts, times `weights`, of the families with a missing value that is
        not barren.
        """
        backward = None
        if counts is not None:
            network_weights = self._compute_responsibilities(codes) * (
                1.0 if weights is None else weights
            )
            backward = BackwardPass(
                network_weights, counts, np.empty((0, 0)), self.state_offsets, False
            )
        return _sum_networks(self._compute_network_logs(codes, query_variable, MISSING, backward))

    def compute_expected_counts(self, codes: Ints, weights: Floats) -> Floats:
        """Return the flat tables of expected counts, times `weights`. Barren variables add none."""
        layout, counts = self._layout, np.zeros(len(self.networks.log_tables))
        self.compute_log_marginal(codes, -1, counts, weights)
        for row, network_weights in zip(
            codes.T, (self._compute_responsibilities(codes) * weights).T, strict=True
        ):
            states = np.append(row, 0)[layout.members]
            observed = np.flatnonzero(states.min(axis=1) >= 0)
            cells = layout.offsets[:-1] + (states * layout.strides).sum(axis=1)
            counts[cells[observed]] += network_weights[observed // len(row)]
        return counts

    def compute_marginals(self, codes: Ints, *, maximise: bool = False) -> tuple[Floats, Floats]:
        """Return log P(evidence) and every posterior, by one forward and one backward pass.

        Each row's posteriors are concatenated, and undefined if the row is impossible. In one
        network, `maximise` gives probability one to the most probable joint states instead, and
        the log probability of those states with the evidence.
        """
        out = np.zeros((codes.shape[1], self.state_offsets[-1]))
        backward = BackwardPass(
            self._compute_responsibilities(codes), np.empty(0), out, self.state_offsets, maximise
        )
        logs = self._compute_network_logs(codes, -1, SUMMED, backward)
        variables, rows = np.nonzero(codes >= 0)
        out[rows, self.state_offsets[variables] + codes[variables, rows]] = 1.0
        return _sum_networks(logs)[0], out

    def plan_elimination(
        self, missing: Flags | None = None, query_variable: int = -1, network: int = 0
    ) -> list[EliminationStep]:
        """Return the steps that sum out the missing variables, as plain values.

        By default no variable is observed and none is dropped. That plan serves any evidence,
        given as a factor of ones and zeros in the step that sums its variable out.
        """
        roles = (
            self._assign_unobserved_roles(query_variable)
            if missing is None
            else self._assign_roles(missing[None], query_variable)
        )
        return list_steps(*self._make_best_plan(network, roles[0]))

    def check_size(self, codes: Ints, *, every_variable: bool = False) -> None:
        """Raise LimitError naming the rows whose elimination would exceed the memory limit.

        The query is for the class, or with `every_variable` for all posteriors.
        """
        if codes.shape[1] < 2 or self._is_sparse or codes[:-1].min(initial=0) >= 0:
            return
        query_variable, role = (-1, SUMMED) if every_variable else (len(codes) - 1, MISSING)
        oversized_rows: list[int] = []
        for part in split_range(codes.shape[1], _BLOCK_ROWS):
            missing = codes[:, part] < 0
            order, starts_pattern = _group_by_pattern(missing)
            roles = self._assign_roles(missing.T[order[starts_pattern]], query_variable, role)
            for pattern in np.flatnonzero(np.isinf(measure_plans(self._layout, roles)[:, 0])):
                # Min-fill is slow, so it is skipped once the batch is sure to be rejected.
                if len(oversized_rows) > 20 or np.isinf(
                    make_best_plan(self._layout, 0, roles[pattern])[1].n_operations
                ):
                    oversized_rows += (
                        part.start + order[starts_pattern.cumsum() == pattern + 1]
                    ).tolist()
        if oversized_rows:
            raise _build_limit_error(
                f"The rows at positions {format_values(sorted(oversized_rows), 10)} need",
                sorted(oversized_rows),
            )

    def compute_family_joints(self, families: Families) -> Floats:
        """Return the joint distribution of the members of each of `families`, as flat tables."""
        out = np.empty(families.offsets[-1])
        for index in range(len(families)):
            child, *parents = families.get_members(index)
            table = families.get_table(out, index)
            flat = table.reshape(-1, table.shape[-1])
            for part in split_range(len(flat), _BLOCK_ROWS):
                shape = len(families.sizes), len(flat[part])
                codes = np.full(shape, -1, get_code_dtype(int(families.sizes.max())))
                if parents:
                    codes[parents] = np.unravel_index(range(len(flat))[part], table.shape[:-1])
                flat[part] = np.exp(self.compute_log_marginal(codes, child)).T
        return out

    @cached_property
    def state_offsets(self) -> Ints:
        """The offset of each variable among the states of all variables, then their total."""
        return compute_offsets(self._layout.sizes)

    @cached_property
    def forests(self) -> Forests | None:
        """The networks as forests given the class, if they are."""
        return Forests.from_networks(self.networks)

    @cached_property
    def _layout(self) -> TableLayout:
        return self.networks.families.layout

    @cached_property
    def _network_arrays(self) -> NetworkArrays:
        logs = self.networks.log_tables
        log_minima = np.minimum.reduceat(
            np.where(logs > -np.inf, logs, 0.0), self._layout.offsets[:-1]
        )
        return NetworkArrays(self._layout, logs, np.exp(logs), np.exp(log_minima))

    @cached_property
    def _is_relevant(self) -> Flags:
        """Whether each variable has children or soft evidence, and so may need summing out."""
        required = np.append(self._layout.members[:, 1:], self.soft_evidence_variables)
        return np.isin(np.arange(len(self._layout.sizes)), required)

    @cached_property
    def _is_sparse(self) -> bool:
        """Whether every plan is sure to be far inside the limit of memory."""
        layout, parents = self._layout, self._layout.members[:, 1:]
        if (((parents >= 0) & (parents < len(layout.sizes) - 1)).sum(axis=1) < 2).all():
            return True
        return bool(
            measure_plans(layout, self._assign_unobserved_roles(-1))[0, 0]
            < limits.ELIMINATION_CELLS / 64
        )

    def _compute_responsibilities(self, codes: Ints) -> Floats:
        """Return the posterior weight of each network in each row."""
        if len(self.networks) == 1:
            return np.ones((1, codes.shape[1]))
        return normalize_log_weights(self._compute_network_logs(codes, -1, MISSING)[:, 0])

    def _assign_roles(self, missing: Flags, query_variable: int, role: int = MISSING) -> Ints:
        roles = np.multiply(missing, role, dtype=np.int8, order="C")
        for variable in self.soft_evidence_variables:
            roles[:, variable] = missing[:, variable] * SUMMED
        if query_variable >= 0:
            roles[:, query_variable] = QUERIED
        return roles

    def _assign_unobserved_roles(self, query_variable: int) -> Ints:
        return self._assign_roles(
            np.ones((1, len(self._layout.sizes)), bool), query_variable, SUMMED
        )

    def _compute_network_logs(
        self, codes: Ints, query_variable: int, role: int, backward: BackwardPass | None = None
    ) -> Floats:
        """Return log joints by network, query state and row, giving missing values the `role`."""
        layout, n_rows, has_missing = self._layout, codes.shape[1], codes.min(axis=1, initial=0) < 0
        has_missing[query_variable] &= query_variable < 0
        out = np.empty(
            (len(self.networks), layout.sizes[query_variable] if query_variable >= 0 else 1, n_rows)
        )
        out[:] = self.networks.log_weights[:, None, None]
        hidden = (
            has_missing
            if role == SUMMED or not np.count_nonzero(has_missing)
            else has_missing & self._is_relevant
        )
        if np.count_nonzero(hidden):
            strategy, patterns = self._choose_strategy(
                codes, has_missing, hidden, query_variable, backward
            )
            if patterns is None:
                assert self.forests
                self.forests.add_missing_families(codes, out)
            elif strategy == "shared_plan":
                roles, order = (
                    self._assign_unobserved_roles(query_variable).repeat(n_rows, axis=0),
                    np.arange(n_rows),
                )
                self._eliminate(RowBatch(codes, order, roles, order == 0), out, backward)
                codes, has_missing = np.full_like(codes, -1), np.ones_like(has_missing)
            else:
                order, starts_pattern = patterns
                roles = self._assign_roles((codes < 0).T, query_variable, role).take(order, axis=0)
                self._eliminate(RowBatch(codes, order, roles, starts_pattern), out, backward)
        buffer = np.empty(_BLOCK_ROWS, np.int32)
        add_observed_entries(
            layout, self.networks.log_tables, codes, query_variable, has_missing, buffer, out
        )
        return out

    def _choose_strategy(
        self,
        codes: Ints,
        has_missing: Flags,
        hidden: Flags,
        query_variable: int,
        backward: BackwardPass | None,
    ) -> tuple[InferenceStrategy, tuple[Ints, Flags] | None]:
        """Return the strategy for a query and, if it uses plans, the rows grouped by pattern."""
        is_class_query = (
            query_variable == len(codes) - 1
            and backward is None
            and not self.soft_evidence_variables
        )
        if is_class_query and self.strategy in ("auto", "forest") and self.forests:
            return "forest", None
        missing, layout = codes < 0, self._layout
        _, starts_pattern = patterns = _group_by_pattern(missing[has_missing])
        # A shared plan would also add expected counts for barren variables.
        can_share = backward is None or not len(backward.counts)
        shares_plan = can_share and self.strategy == "shared_plan"
        if can_share and self.strategy == "auto" and len(starts_pattern) >= MAX_BATCH_ROWS:
            row_cost = _PLANNED_STEP_COST * np.count_nonzero(missing[hidden]) / len(starts_pattern)
            row_cost *= starts_pattern.mean()
            shares_plan = (
                row_cost >= 2 * layout.offsets[-1] / len(self.networks)  # a lower bound on any plan
                and row_cost
                > measure_plans(layout, self._assign_unobserved_roles(query_variable))[0, 1]
            )
        return "shared_plan" if shares_plan else "plan_per_pattern", patterns

    def _eliminate(self, batch: RowBatch, out: Floats, backward: BackwardPass | None) -> None:
        job, buffer_size, plan, cost = (
            0,
            self.message_buffer_size,
            EliminationPlan.empty(self._layout),
            _NO_PLAN,
        )
        tile_size = max(self.tile_size, MAX_BATCH_ROWS * int(self._layout.sizes.max()))
        while True:
            raise_if_cancelled()
            beliefs = np.empty(0 if backward is None else buffer_size)
            workspace = EliminationWorkspace(
                np.empty(buffer_size), beliefs, np.empty(tile_size), np.empty(tile_size, np.uint32)
            )
            job, needs_min_fill = run_elimination(
                self._network_arrays, batch, job, cost, plan, workspace, out, backward
            )
            network, row = divmod(job, len(batch.order))
            if network == len(out):
                return
            plan, cost = (
                self._make_best_plan(network, batch.roles[row])
                if needs_min_fill
                else (plan, _NO_PLAN)
            )
            buffer_size = max(buffer_size, int(cost.n_message_entries))

    def _make_best_plan(self, network: int, roles: Ints) -> tuple[EliminationPlan, PlanCost]:
        plan, cost = make_best_plan(self._layout, network, roles)
        if np.isinf(cost.n_message_entries):
            n_hidden = np.isin(roles, (MISSING, SUMMED)).sum()
            raise _build_limit_error(f"A row with {n_hidden} unobserved variables needs", [])
        return plan, cost


def _group_by_pattern(missing: Flags) -> tuple[Ints, Flags]:
    """Return an order that groups rows by missingness pattern, and a mask of group starts."""
    order, starts_pattern = np.arange(missing.shape[1]), np.ones(missing.shape[1], bool)
    if len(order) > 1:
        patterns = np.packbits(missing, axis=0)
        order = np.lexsort(patterns)
        patterns = patterns.take(order, axis=1)
        starts_pattern[1:] = (patterns[:, 1:] != patterns[:, :-1]).any(axis=0)
    return order, starts_pattern


def _build_limit_error(subject: str, rows: list[int]) -> LimitError:
    error = LimitError(
        f"{subject} more than the limit of {limits.ELIMINATION_CELLS:,} entries to sum out what is "
        f"missing. {'Any others can be answered; this error has these as .rows. ' * bool(rows)}"
        "Fill in some values, or use a sparser model: TAN, AODE, or a smaller k or max_parents."
    )
    error.rows = rows
    return error


def _sum_networks(logs: Floats) -> Floats:
    return logs[0] if len(logs) == 1 else log_sum_exp(logs, axis=0)
