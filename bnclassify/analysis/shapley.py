"""Shapley values of the log odds, in which an excluded feature is marginalized.

References
----------
Castro, Gomez and Tejada (2009), Polynomial calculation of the Shapley value based on sampling.

Mitchell, Cooper, Frank and Holmes (2022), Sampling permutations for Shapley value estimation.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import comb
from typing import Literal

import numpy as np

from bnclassify.analysis.coalition_sampling import CoalitionDesign
from bnclassify.analysis.coalition_values import (
    MAX_BATCH_VALUES,
    CoalitionValueFunction,
    subtract_log_odds,
)
from bnclassify.data.schema import EncodedRows
from bnclassify.inference.coalitions import ForestCoalitionScorer, UnderflowError
from bnclassify.learning.model import Model
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.errors import BNClassifyWarning, warn
from bnclassify.utils.runtime import map_parallel, serial_blas, split_range

type ShapleyStrategy = Literal["auto", "exact", "sampled"]

_EXACT_FEATURES = 10
_TOLERANCE = 0.02
_STANDARD_ERRORS = 4.5  # the error bound, in standard errors
_ROW_NANOSECONDS = 2e10  # estimated time after which a row stops sampling


def compute_shapley_values(
    model: Model,
    rows: EncodedRows,
    labels: Ints,
    strategy: ShapleyStrategy = "auto",
    max_coalitions: int = 2**20,
) -> Floats:
    """Return each feature's Shapley value for the log odds of `labels`; zero where it is missing.

    The `strategy` "exact" enumerates every coalition, and "sampled" evaluates at most
    `max_coalitions` per row. "auto" chooses for each row, and has a shortcut for additive models.
    """
    n, is_additive = len(model.schema.features), strategy == "auto" and _is_additive(model)
    forest = None
    if not is_additive and isinstance(model, TableModel) and len(model.networks) == 1:
        forest = ForestCoalitionScorer(model.engine.forests) if model.engine.forests else None
    order = (
        np.arange(n)
        if is_additive or n <= _EXACT_FEATURES
        else _sort_features_by_information(model)
    )
    solver = partial(
        _solve_rows, strategy=strategy, max_coalitions=max_coalitions, is_additive=is_additive
    )
    values = np.zeros((len(rows), n))

    def solve_batch(batch: slice) -> float:
        players = np.tile(order, (batch.stop - batch.start, 1))
        games = CoalitionValueFunction(
            model, rows.slice_rows(batch), labels[batch], players, forest
        )
        values[batch, order], errors = _solve_with_underflow_fallback(games, solver)
        return float(errors.max(initial=0.0))

    tasks = split_range(len(rows), MAX_BATCH_VALUES // (32 * max(n, _EXACT_FEATURES) ** 2))
    with serial_blas:
        errors = map_parallel(
            solve_batch, tasks, 1e3 * model.estimate_cost(rows) * len(rows), "Explaining"
        )
        error = max(errors, default=0.0)
    if error > _TOLERANCE:
        warn(
            f"Features interact so strongly in some rows that their contributions are known only "
            f"to within {error:.2g}. They still add up to the change in log odds.",
            BNClassifyWarning,
        )
    return values


def _is_additive(model: Model) -> bool:
    """Return whether a feature adds the same to any coalition, as in two-class naive Bayes."""
    parents = model.get_parents()
    target = len(model.schema.features)
    class_count = model.schema.sizes[-1]
    is_naive = parents is not None and all(group in ([], [target]) for group in parents)
    return bool(class_count == 1 or (class_count == 2 and is_naive and model.is_generative))


def _sort_features_by_information(model: Model) -> Ints:
    """Return feature indices in an order that does not depend on the column order."""
    names = np.argsort(np.array([str(name) for name in model.schema.names[:-1]], object))
    return names[np.argsort(model.compute_information().round(9)[names], kind="stable")]


def _solve_with_underflow_fallback(
    games: CoalitionValueFunction, solver: Callable[[CoalitionValueFunction], tuple[Floats, Floats]]
) -> tuple[Floats, Floats]:
    """Call `solver`, without the compiled forest for the rows in which it underflows."""
    try:
        return solver(games)
    except UnderflowError:
        if len(games.rows) == 1:
            return solver(replace(games, forest=None))
    rows = [
        _solve_with_underflow_fallback(games.take(row), solver)
        for row in split_range(len(games.rows), 1)
    ]
    return np.vstack([values for values, _ in rows]), np.vstack([errors for _, errors in rows])


def _solve_rows(
    games: CoalitionValueFunction,
    *,
    strategy: ShapleyStrategy,
    max_coalitions: int,
    is_additive: bool,
) -> tuple[Floats, Floats]:
    """Return each player's Shapley value in each row, and an error bound, by `strategy`."""
    observed, (values, errors) = (games.observed, np.zeros((2, *games.players.shape)))
    counts = observed.sum(axis=1)
    unsolved = counts > 0
    if is_additive and unsolved.any():
        values[observed] = games.compute_gains(np.zeros((observed.shape[1], 1), bool), observed)[
            :, 0
        ]
        unsolved = np.isinf(values).any(axis=1)  # an infinite value breaks additivity
    max_enumerated = {"auto": _EXACT_FEATURES, "exact": np.inf, "sampled": 0}[strategy]
    if len(rows := np.flatnonzero(unsolved & (counts > max_enumerated))):
        cost = (
            games.forest.subset_cost
            if games.forest
            else games.model.estimate_cost(games.model.schema.create_missing_rows(1))
        )
        row_limit = min(max_coalitions, _ROW_NANOSECONDS / cost)
        values[rows], errors[rows] = _sample_values(games.take(rows), row_limit)
        is_enumerable = (strategy == "auto") & (counts[rows] <= np.log2(row_limit))
        unsolved[rows] = is_enumerable & (errors[rows].max(axis=1) > _TOLERANCE)
    for count in np.unique(counts[unsolved]).tolist():
        same_count_rows = np.flatnonzero(unsolved & (counts == count))
        for rows in (
            same_count_rows[batch]
            for batch in split_range(len(same_count_rows), MAX_BATCH_VALUES >> count)
        ):
            cells = rows[:, None], observed[rows].nonzero()[1].reshape(-1, count)
            values[cells] = _enumerate_values(
                replace(games.take(rows), players=games.players[cells])
            )
            errors[rows] = 0.0
    return values, errors


def _enumerate_values(games: CoalitionValueFunction) -> Floats:
    """Return exact Shapley values, from every coalition."""
    row_count, n = games.players.shape
    bitmasks = np.arange(2**n)
    log_odds = games.compute_log_odds(np.array([bitmasks & 1 << player > 0 for player in range(n)]))
    size_weights = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
    weights = size_weights[np.bitwise_count(bitmasks[: 2 ** (n - 1)])]
    halves = (log_odds.reshape(-1, 2, 2**player) for player in range(n))
    return np.column_stack(
        [subtract_log_odds(s[:, 0], s[:, 1]).reshape(row_count, -1) @ weights for s in halves]
    )


def _sample_values(games: CoalitionValueFunction, max_coalitions: float) -> tuple[Floats, Floats]:
    """Return estimates and error bounds, sampling until `_TOLERANCE` or `max_coalitions`."""
    n, unconverged = games.players.shape[1], games.observed
    totals = subtract_log_odds(*games.compute_log_odds(np.tile([False, True], (n, 1))).T)
    values, errors = np.zeros((2, *unconverged.shape))
    # A row stops sampling at the limit, or once enumerating its coalitions would cost less.
    counts = unconverged.sum(axis=1, keepdims=True)
    cost_factor = max(2, n / 16) if games.forest else counts
    row_limits = np.minimum(max_coalitions, 2.0 ** counts.clip(max=60)) / cost_factor
    plain, rotated = CoalitionDesign(n, is_rotated=False), CoalitionDesign(n, is_rotated=True)
    min_rotated_cost = rotated.min_draws * rotated.draw_size
    needs_rotation = np.zeros_like(unconverged)
    for design in plain, rotated:
        history, draw_count = np.empty((unconverged.sum(), 0)), 0
        while unconverged.any():
            draws = slice(
                draw_count, draw_count := max(design.min_draws, draw_count + draw_count // 24 * 8)
            )
            history = np.hstack([history, _compute_mean_gains(games, design, draws, unconverged)])
            values[unconverged], errors[unconverged] = _estimate_with_bounds(design, history)
            # An infinite total implies an infinite value, so sample until that one appears.
            errors[unconverged & (np.isinf(totals) & np.isfinite(values).all(axis=1))[:, None]] = (
                np.inf
            )
            needs_more_draws = (
                unconverged & (errors > _TOLERANCE) & (draw_count * design.draw_size < row_limits)
            )
            if design is plain:
                # Switch where plain draws would cost more than the minimum of rotated draws.
                is_slow = (
                    draw_count * design.draw_size * (errors / _TOLERANCE) ** 2 > min_rotated_cost
                ) & (min_rotated_cost < row_limits)
                needs_rotation |= needs_more_draws & (
                    is_slow.any(axis=1, keepdims=True) if games.forest else is_slow
                )
                needs_more_draws &= ~needs_rotation
            history, unconverged = history[needs_more_draws[unconverged]], needs_more_draws
        unconverged = needs_rotation
    # Distribute the residual from the known total in proportion to the error bounds.
    is_finite, uncertainties = np.isfinite(totals), (errors + 1e-10) * games.observed
    residuals = totals[is_finite] - values[is_finite].sum(axis=1)
    values[is_finite] += (residuals / uncertainties[is_finite].sum(axis=1))[
        :, None
    ] * uncertainties[is_finite]
    return values, errors


def _compute_mean_gains(
    games: CoalitionValueFunction, design: CoalitionDesign, draws: slice, player_mask: Flags
) -> Floats:
    """Return the mean marginal contribution of each player in `player_mask` in each of `draws`."""
    rows = np.flatnonzero(player_mask.any(axis=1))
    games = games.take(rows)
    player_mask = player_mask[rows]
    value_count = int(player_mask.sum())
    parts = []
    step = MAX_BATCH_VALUES // design.draw_size // max(value_count, design.player_count)
    for batch in split_range(draws.stop - draws.start, step):
        coalitions = design.generate_coalitions(
            slice(draws.start + batch.start, draws.start + batch.stop)
        )
        gains = games.compute_gains(coalitions, player_mask).reshape(-1, design.draw_size)
        parts.append(
            (gains @ np.full(design.draw_size, 1 / design.draw_size)).reshape(value_count, -1)
        )
    return np.hstack(parts)


def _estimate_with_bounds(design: CoalitionDesign, gains: Floats) -> tuple[Floats, Floats]:
    """Return Shapley values and error bounds from `gains`. An infinite value has no error."""
    is_infinite = np.isinf(sums := gains.sum(axis=1))
    values, errors = design.estimate_values(np.where(is_infinite[:, None], 0.0, gains))
    return np.where(is_infinite, sums, values), _STANDARD_ERRORS * errors
