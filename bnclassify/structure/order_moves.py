"""Moves of variables within an order, where each has its best candidate family of predecessors."""

from typing import NamedTuple

import numpy as np

from bnclassify.structure.candidate_parent_sets import CandidateParentSets
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import compile_subroutine


class VariableOrder(NamedTuple):
    """The variable at each position, and the position and current family of each variable."""

    variables: Ints
    positions: Ints
    families: Ints


class MoveWorkspace(NamedTuple):
    """The random generator and the buffers of the moves.

    `is_pending` marks the variables that local search must revisit. `_score_positions` fills the
    next three arrays, and `buffer` is scratch space for the perturbations.
    """

    generator: np.random.Generator
    is_pending: Flags
    position_scores: Floats
    position_families: Ints
    passed_families: Ints
    buffer: Ints


@compile_subroutine
def run_local_search(
    candidates: CandidateParentSets,
    order: VariableOrder,
    workspace: MoveWorkspace,
    tolerance: float,
) -> None:
    """Move each pending variable to a best position, within `tolerance`, until none is pending."""
    variable_count, position_scores, has_improved = (
        len(order.variables),
        workspace.position_scores,
        True,
    )
    while has_improved:
        has_improved, first = False, _draw_integer(workspace, variable_count)
        for index in range(first, first + variable_count):
            variable = index - variable_count * (index >= variable_count)
            if workspace.is_pending[variable]:
                low, high = _score_positions(candidates, order, workspace, variable)
                current = target = order.positions[variable]
                best_score, tie_count = position_scores[current], 0
                for position in range(low, high + 1):
                    best_score = max(best_score, position_scores[position])
                # Only a strict gain marks others as pending, so ties cannot cycle.
                is_improvement = best_score > position_scores[current] + 2 * tolerance
                for position in range(low, high + 1):
                    if position_scores[position] > best_score - tolerance:
                        tie_count += 1
                        target = position if _draw_integer(workspace, tie_count) == 0 else target
                _move_variable(candidates, order, workspace, variable, target, is_improvement)
                has_improved |= is_improvement


@compile_subroutine
def perturb_order(
    candidates: CandidateParentSets, order: VariableOrder, workspace: MoveWorkspace, variable: int
) -> None:
    """Apply a random move to `variable` and, with probability 1/2, to one of its neighbors."""
    for _ in range(1 + _draw_integer(workspace, 2)):
        neighbor = _draw_neighbor(candidates, order, workspace, variable)
        move_type = _draw_integer(workspace, 5)
        if move_type < 2:
            _force_better_family(candidates, order, workspace, variable)
        elif move_type == 2:
            _reverse_ancestor_chain(candidates, order, workspace, variable)
        else:
            low, high = _score_positions(candidates, order, workspace, variable)
            current = target = order.positions[variable]
            boundary_count = 0
            for position in range(low, high):
                if workspace.position_scores[position] != workspace.position_scores[position + 1]:
                    boundary_count += 1
                    target = (
                        position + (position >= current)
                        if _draw_integer(workspace, boundary_count) == 0
                        else target
                    )
            _move_variable(candidates, order, workspace, variable, target, True)
        variable = neighbor


@compile_subroutine
def _score_positions(
    candidates: CandidateParentSets, order: VariableOrder, workspace: MoveWorkspace, variable: int
) -> tuple[int, int]:
    """Score every position for `variable`; return the lowest and highest that are feasible.

    Fills `position_scores`, `position_families` with its best family at each position, and
    `passed_families` with the family that each other variable gets if `variable` moves past it.
    """
    positions, families, variable_count = order.positions, order.families, len(order.variables)
    current, low, high = positions[variable], variable_count, variable_count - 1
    for family in range(candidates.starts[variable], candidates.starts[variable + 1]):
        last_parent_position = -1
        for slot in range(candidates.parents.shape[1]):
            last_parent_position = max(
                last_parent_position, positions[candidates.parents[family, slot]]
            )
        while low > last_parent_position + (last_parent_position < current):
            low -= 1
            workspace.position_families[low] = family
    for other in range(variable_count):
        workspace.passed_families[other] = families[other]
    for use in range(candidates.use_starts[variable], candidates.use_starts[variable + 1]):
        family = candidates.uses[use]
        child = candidates.children[family]
        if family < workspace.passed_families[child] and positions[child] < current:
            if _is_consistent(candidates, order, family, variable, variable_count + 1):
                workspace.passed_families[child] = family
        elif family == families[child]:
            workspace.passed_families[child] = find_consistent_family(
                candidates, order, family, variable
            )
            if workspace.passed_families[child] < 0:  # the arc is required
                high = min(high, positions[child] - 1)
    workspace.position_scores[current] = candidates.scores[workspace.position_families[current]]
    for step, end in ((1, high), (-1, low)):
        gain = 0.0
        for position in range(current + step, end + step, step):
            other = order.variables[position]
            gain += (
                candidates.scores[workspace.passed_families[other]]
                - candidates.scores[families[other]]
            )
            workspace.position_scores[position] = (
                gain + candidates.scores[workspace.position_families[position]]
            )
    return low, high


@compile_subroutine
def _move_variable(
    candidates: CandidateParentSets,
    order: VariableOrder,
    workspace: MoveWorkspace,
    variable: int,
    target: int,
    mark_pending: bool,
) -> None:
    """Move `variable` to the position `target`. `_score_positions` must have just run for it."""
    step = 1 if target > order.positions[variable] else -1
    for position in range(order.positions[variable], target, step):
        other = order.variables[position + step]
        order.variables[position], order.positions[other] = other, position
        if workspace.passed_families[other] != order.families[other]:
            _assign_family(
                candidates, order, workspace, workspace.passed_families[other], mark_pending
            )
    order.variables[target], order.positions[variable] = variable, target
    if workspace.position_families[target] != order.families[variable]:
        _assign_family(
            candidates, order, workspace, workspace.position_families[target], mark_pending
        )
    workspace.is_pending[variable] = False


@compile_subroutine
def _force_better_family(
    candidates: CandidateParentSets, order: VariableOrder, workspace: MoveWorkspace, variable: int
) -> None:
    """Draw a better family for `variable`, and move it and its descendants after those parents.

    This can reverse a whole collider, which no move of a single variable does.
    """
    variable_count, current, sides = (
        len(order.variables),
        order.positions[variable],
        workspace.buffer,
    )
    best, width = candidates.starts[variable], candidates.parents.shape[1]
    family, end = best + _draw_integer(workspace, order.families[variable] - best), current
    for other in range(variable_count + 1):
        sides[other] = 0
    for slot in range(width):
        sides[candidates.parents[family, slot]] = -1
        end = max(end, order.positions[candidates.parents[family, slot]])
    # A path from the variable to a new parent must be cut: at its last arc, or else at its first.
    for position in range(end if _draw_integer(workspace, 2) else current, current, -1):
        other = order.variables[position]
        for slot in range(width if sides[other] < 0 else 0):
            sides[candidates.parents[order.families[other], slot]] = -1
    sides[variable] = 1
    for position in range(current + 1, end + 1):
        other = order.variables[position]
        followed = candidates.starts[other + 1] - 1 if sides[other] < 0 else order.families[other]
        for slot in range(width):
            if sides[candidates.parents[followed, slot]] > 0:
                if sides[other] < 0:  # a required arc would be cut
                    return
                sides[other] = 1
    moved_count = 0
    for side in (False, True):
        for position in range(current, end + 1):
            if (sides[order.variables[position]] > 0) == side:
                workspace.position_families[moved_count] = order.variables[position]
                moved_count += 1
    for k in range(moved_count):
        order.variables[current + k], order.positions[workspace.position_families[k]] = (
            workspace.position_families[k],
            current + k,
        )
    for other in workspace.position_families[:moved_count]:
        if other == variable or not _is_consistent(
            candidates, order, order.families[other], variable_count, variable_count + 1
        ):
            _assign_family(
                candidates,
                order,
                workspace,
                find_consistent_family(
                    candidates, order, candidates.starts[other], variable_count + 1
                ),
                True,
            )
    workspace.is_pending[variable] = False


@compile_subroutine
def _reverse_ancestor_chain(
    candidates: CandidateParentSets, order: VariableOrder, workspace: MoveWorkspace, variable: int
) -> None:
    """Reverse the chain of `variable` and its last parents, while their parent counts are equal."""
    chain, length, expected_count = workspace.buffer, 0, 0
    while True:
        last_parent, parent_count = len(order.variables), 0
        for parent in candidates.parents[order.families[variable]]:
            parent_count += parent < len(order.variables)
            last_parent = (
                parent if order.positions[parent] > order.positions[last_parent] else last_parent
            )
        if not parent_count or (length and parent_count != expected_count):
            break
        chain[length], length, expected_count, variable = (
            variable,
            length + 1,
            parent_count,
            last_parent,
        )
    root_position = order.positions[variable]
    for link in range(length - 1, -1, -1):
        low, _ = _score_positions(candidates, order, workspace, chain[link])
        _move_variable(
            candidates, order, workspace, chain[link], max(root_position, low), link == 0
        )
    workspace.is_pending[chain[0] if length else variable] = True


@compile_subroutine
def _is_consistent(
    candidates: CandidateParentSets,
    order: VariableOrder,
    family: int,
    assumed_before: int,
    excluded: int,
) -> bool:
    """Return whether all parents of `family` precede its child in `order`.

    The variable `assumed_before` counts as preceding it, and `excluded` as not preceding it.
    """
    position = order.positions[candidates.children[family]]
    for slot in range(candidates.parents.shape[1]):
        parent = candidates.parents[family, slot]
        if parent == excluded or (order.positions[parent] > position and parent != assumed_before):
            return False
    return True


@compile_subroutine
def find_consistent_family(
    candidates: CandidateParentSets, order: VariableOrder, start: int, excluded: int
) -> int:
    """Return the child's first consistent family from `start` on without `excluded`, or -1."""
    for family in range(start, candidates.starts[candidates.children[start] + 1]):
        if _is_consistent(candidates, order, family, len(order.variables), excluded):
            return family
    return -1


@compile_subroutine
def _assign_family(
    candidates: CandidateParentSets,
    order: VariableOrder,
    workspace: MoveWorkspace,
    family: int,
    mark_pending: bool,
) -> None:
    """Assign `family` to its child; `mark_pending` applies to it and its old and new parents."""
    child = candidates.children[family]
    old_family, order.families[child] = order.families[child], family
    workspace.is_pending[child] |= mark_pending
    for slot in range(candidates.parents.shape[1] if mark_pending else 0):
        workspace.is_pending[candidates.parents[old_family, slot]] = workspace.is_pending[
            candidates.parents[family, slot]
        ] = True


@compile_subroutine
def _draw_neighbor(
    candidates: CandidateParentSets, order: VariableOrder, workspace: MoveWorkspace, variable: int
) -> int:
    """Return a random parent or child of `variable`, or `variable` if it has none."""
    drawn, neighbor_count = variable, 0
    for parent in candidates.parents[order.families[variable]]:
        if parent < len(order.variables):
            neighbor_count += 1
            drawn = parent if _draw_integer(workspace, neighbor_count) == 0 else drawn
    for family in candidates.uses[
        candidates.use_starts[variable] : candidates.use_starts[variable + 1]
    ]:
        if order.families[candidates.children[family]] == family:
            neighbor_count += 1
            drawn = (
                candidates.children[family]
                if _draw_integer(workspace, neighbor_count) == 0
                else drawn
            )
    return drawn


@compile_subroutine
def _draw_integer(workspace: MoveWorkspace, bound: int) -> int:
    """Return a uniform random integer in ``[0, bound)``, or 0 if `bound` is 0."""
    return int(workspace.generator.random() * bound)
