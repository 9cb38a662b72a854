"""Simulated annealing over orders of the variables."""

from typing import Any, NamedTuple

import numpy as np

from bnclassify.structure.candidate_parent_sets import CandidateParentSets
from bnclassify.structure.order_moves import (
    MoveWorkspace,
    VariableOrder,
    find_consistent_family,
    perturb_order,
    run_local_search,
)
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import (
    compile_inline_kernel,
    compile_kernel,
    compile_subroutine,
    split_range,
)

_TIE_FRACTION = (
    1e-3  # scores closer than this fraction of the temperature are ties, broken at random
)
_WORK_PER_CALL = 500_000  # steps times variables, per kernel call


class AnnealingResult(NamedTuple):
    """The final family of each variable, and the best graph score seen with each candidate.

    `optimized_scores` are recorded after local search, and `perturbed_scores` directly after a
    perturbation. Both are -inf for a candidate family that no graph had.
    """

    families: Ints
    optimized_scores: Floats
    perturbed_scores: Floats


def anneal_order(
    candidates: CandidateParentSets, variables: Ints, temperatures: Floats, seed: int
) -> AnnealingResult:
    """Optimize the order `variables`, with one perturbation at each of `temperatures`.

    Each perturbation is followed by local search. The result is accepted if it scores higher, and
    at random if it scores lower by at most twice the temperature.
    """
    variable_count = len(variables)
    # The padding value of `candidates.parents` has position -1, before every variable.
    accepted = VariableOrder(
        variables.copy(), np.append(variables.argsort(), -1), np.empty(variable_count, np.int64)
    )
    buffers = np.empty((3, variable_count + 1), np.int64)
    workspace = MoveWorkspace(
        np.random.default_rng(seed),
        np.zeros(variable_count + 1, bool),
        np.empty(variable_count),
        *buffers,
    )
    best_scores = np.full((2, len(candidates.scores)), -np.inf)
    order, accepted_score = VariableOrder(*map(np.copy, accepted)), -np.inf
    # Short kernel calls keep KeyboardInterrupt responsive.
    for span in split_range(len(temperatures), _WORK_PER_CALL // variable_count):
        steps = temperatures, span.start, span.stop
        arguments = candidates, accepted, order, workspace, steps, accepted_score, best_scores
        accepted_score = _call_annealing_steps(arguments)
    return AnnealingResult(accepted.families, *best_scores)


@compile_kernel
def _call_annealing_steps(arguments: tuple[Any, ...]) -> float:
    """Call `_run_annealing_steps`. Called from Python, a lean kernel would leak the Generator."""
    return _run_annealing_steps(*arguments)


@compile_inline_kernel
def _run_annealing_steps(
    candidates: CandidateParentSets,
    accepted: VariableOrder,
    order: VariableOrder,
    workspace: MoveWorkspace,
    steps: tuple[Floats, int, int],
    accepted_score: float,
    best_scores: Floats,
) -> float:
    """Run the ``(temperatures, start, stop)`` of `steps`; return the new `accepted_score`."""
    (temperatures, start, stop), variable_count = steps, len(order.variables)
    for child in range(0 if start else variable_count):
        order.families[child] = find_consistent_family(
            candidates, order, candidates.starts[child], variable_count + 1
        )
    for step in range(start, stop):
        if step == 0 or step == len(temperatures) - 1:
            for child in range(variable_count):
                workspace.is_pending[child] = True
        else:
            perturb_order(candidates, order, workspace, step % variable_count)
            _record_order_score(candidates, order, best_scores[1])
        run_local_search(
            candidates, order, workspace, candidates.tolerance + _TIE_FRACTION * temperatures[step]
        )
        score, source, target = (
            _record_order_score(candidates, order, best_scores[0]),
            accepted,
            order,
        )
        if (
            score
            > accepted_score
            - candidates.tolerance
            - temperatures[step] * 2 * workspace.generator.random()
        ):
            source, target, accepted_score = order, accepted, score
        for child in range(variable_count):
            target.variables[child] = source.variables[child]
            target.positions[child] = source.positions[child]
            target.families[child] = source.families[child]
    return accepted_score


@compile_subroutine
def _record_order_score(
    candidates: CandidateParentSets, order: VariableOrder, best_scores: Floats
) -> float:
    """Return the score of `order`, and raise the `best_scores` of its families to that score."""
    score = 0.0
    for family in order.families:
        score += candidates.scores[family]
    for family in order.families:
        best_scores[family] = max(best_scores[family], score)
    return score
