"""Posterior queries given the evidence of one row."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import entr

from bnclassify.core.graphs import Arc
from bnclassify.data.indexes import build_flat_index, build_state_index
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.units import Unit
from bnclassify.data.variables import Continuous
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.joint import normalize_log_weights, warn_zero_probability
from bnclassify.inference.query_engine import QueryEngine, enumerate_joint_states
from bnclassify.learning.model import Model
from bnclassify.structure.identification import find_ambiguous_arcs
from bnclassify.utils import limits
from bnclassify.utils.arrays import Floats, log
from bnclassify.utils.errors import LimitError, NotDefinedError, format_values, require
from bnclassify.utils.runtime import split_range

type MarginalStrategy = Literal["auto", "per_variable"]
"""With "auto", one pass computes all marginals, unless it exceeds a size limit.

A query per variable needs only the ancestors of that variable and of the evidence.
"""

MOMENT_NAMES = ("mean", "sd")
"""The labels that a continuous variable has in place of states."""


def require_joint(model: Model, subject: str) -> None:
    """Raise `NotDefinedError`, naming `subject`, unless `model` is a joint distribution."""
    if not model.is_generative:
        raise NotDefinedError(
            f"{subject} needs a joint distribution, but parts of this model are trained to predict "
            "the class alone. Use a network such as TAN or AODE for it."
        )


def read_evidence(schema: Schema, row: EncodedRows, likelihoods: Any, do: Any) -> Evidence:
    """Return `row` with the validated soft evidence `likelihoods` and interventions `do`."""
    for argument, value in {"likelihoods": likelihoods, "do": do}.items():
        if not isinstance(value, Mapping | None):
            raise TypeError(f"{argument} must be a dict by variable; got a {type(value).__name__}.")
    interventions = tuple(map(schema.get_position, do or ()))
    if do:
        intervened = schema.encode_row(do, "error", with_class=True)
        for position in interventions:
            name = schema.names[position]
            require(
                schema.get_observed_mask(intervened)[position, 0], f"do gives {name!r} no value."
            )
            require(
                not schema.get_observed_mask(row)[position, 0],
                f"{name!r} is both in the evidence and in do. Observe it or set it, not both.",
            )
        row = EncodedRows(
            np.maximum(row.codes, intervened.codes), np.fmax(row.numbers, intervened.numbers)
        )
    soft_evidence = {
        schema.get_position(name): given for name, given in (likelihoods or {}).items()
    }
    return Evidence(
        row,
        {p: _parse_log_likelihoods(schema, p, v) for p, v in soft_evidence.items()},
        interventions,
    )


def _parse_log_likelihoods(schema: Schema, position: int, given: Any) -> Floats:
    name, states = schema.names[position], schema.variables[position].states
    require(position not in schema.continuous, f"{name!r} is continuous: give it as evidence.")
    requirement = f"The likelihoods of {name!r} must be a dict with a number for each of its states"
    require(isinstance(given, Mapping | pd.Series), f"{requirement}: {format_values(states, 30)}.")
    keys, values = zip(*given.items(), strict=True) if len(given) else ((), ())
    rows = (schema.encode_row({name: key}, "error", with_class=True) for key in keys)
    codes = [int(row.codes[position, 0]) for row in rows]
    if getattr(schema.variables[position], "missing_state", False) and len(states) - 1 not in codes:
        codes, values = [*codes, len(states) - 1], (*values, 0)  # soft evidence implies not missing
    require(
        sorted(codes) == list(range(len(states))),
        f"{requirement}: {format_values(states, 30)}; got {format_values(keys, 30)}. Give 0 to "
        "rule a state out.",
    )
    numbers = np.asarray(pd.to_numeric(np.array(values, object), errors="coerce"), np.float64)
    require(
        (np.isfinite(numbers) & (numbers >= 0)).all() and numbers.any(),
        f"The likelihoods of {name!r} must be finite, not negative, and not all zero, which is "
        f"impossible; got {format_values(values)}.",
    )
    return log(numbers[np.argsort(codes)])


def query_posterior(
    model: Model, evidence: Evidence, variable: Any, undecided: Collection[Arc] = ()
) -> pd.Series:
    """Return the posterior of one variable by name, or the joint posterior of a list of them.

    An intervention is refused if its effect depends on the direction of an `undecided` arc.
    """
    schema, row = model.schema, evidence.row
    is_joint_query = isinstance(variable, list | np.ndarray | pd.Index)
    positions = [schema.get_position(name) for name in (variable if is_joint_query else [variable])]
    require(
        0 < len(positions) == len(set(positions)),
        "Query one or more variables, each once: "
        f"{format_values(schema.names[p] for p in positions)}.",
    )
    if positions != [len(schema.features)] or evidence.log_likelihoods or evidence.interventions:
        require_joint(model, "Any query but that of the class given values")
    if evidence.interventions and undecided:
        _require_identified(model, evidence, positions, undecided)
    last = schema.variables[positions[-1]]
    if isinstance(last, Continuous) and not is_joint_query:
        marginals = model.query_engine.apply_evidence(evidence).compute_marginals(row)
        rank = schema.continuous.index(positions[0])
        require_possible(schema, row, marginals.log_evidence)
        values = restore_moments(last, marginals.mean[:, rank], marginals.sd[:, rank])
        return pd.Series([pd.Series(value)[0] for value in values], MOMENT_NAMES, name=last.name)
    for position in set(positions) & set(schema.continuous):
        raise NotDefinedError(
            f"{schema.names[position]!r} is continuous, so it has no table of states. Query it "
            "alone for its mean and standard deviation, or use a model that bins its numbers."
        )
    if model.is_generative:
        log_probabilities = compute_log_table(
            model.query_engine.apply_evidence(evidence), row, positions
        ).ravel()
    else:
        log_probabilities = _mask_contradicted_states(
            model.compute_log_joint(row)[:, 0], row, positions
        )
    require_possible(schema, row, log_probabilities)
    if not is_joint_query:
        return pd.Series(
            normalize_log_weights(log_probabilities), build_flat_index(last.states), name=last.name
        )
    levels = [build_state_index(schema.variables[position]) for position in positions]
    codes = np.indices([len(level) for level in levels]).reshape(len(levels), -1)
    index = pd.MultiIndex(levels, codes, names=[level.name for level in levels])
    return pd.Series(normalize_log_weights(log_probabilities), index, name="probability")


def _require_identified(
    model: Model, evidence: Evidence, positions: list[int], undecided: Collection[Arc]
) -> None:
    """Refuse an intervention to which Markov equivalent graphs give different answers."""
    names, parents = model.schema.names, list(model.get_parents() or [])
    known = set(np.flatnonzero(model.schema.get_observed_mask(evidence.row)).tolist())
    for position, log_likelihoods in evidence.log_likelihoods.items():
        if np.isfinite(log_likelihoods).sum() == 1:
            known.add(position)
        elif np.ptp(log_likelihoods) > 0:  # soft evidence is an observed child of its variable
            known.add(len(parents))
            parents.append([position])
    treatments = set(evidence.interventions)
    outcomes, observed = set(positions) - known, known - treatments
    if arcs := find_ambiguous_arcs(parents, undecided, outcomes, treatments, observed):
        pairs = ", ".join(f"{names[parent]!r} - {names[child]!r}" for parent, child in arcs)
        first, second = (names[end] for end in arcs[0])
        raise NotDefinedError(
            f"The effect of do on {format_values(names[p] for p in positions)} depends on the "
            f"direction of the arc{'s' * (len(arcs) > 1)} {pairs}, which the data cannot decide: "
            f"equivalent graphs give different answers. If you know that {first!r} is the cause, "
            f"fit again with tiers=[[{first!r}], [{second!r}]] or "
            f"required=[({first!r}, {second!r})]; if {second!r} is, swap the names."
        )


def compute_log_table(query_engine: QueryEngine, row: EncodedRows, positions: list[int]) -> Floats:
    """Return log P(the discrete variables at `positions`, `row`), with an axis for each."""
    sizes = query_engine.engine.networks.families.sizes
    if (state_count := sizes[positions].prod(dtype=float)) > limits.JOINT_STATES:
        raise LimitError(
            f"Those {len(positions)} variables have {state_count:,.0f} joint states; the limit is "
            f"{limits.JOINT_STATES:,}. Query fewer, or use marginals or most_probable."
        )
    parts = [
        query_engine.compute_log_marginal(
            enumerate_joint_states(row, positions[:-1], sizes, batch), positions[-1]
        ).T
        for batch in split_range(int(sizes[positions[:-1]].prod()), 1024)
    ]
    return _mask_contradicted_states(
        np.concatenate(parts).reshape(sizes[positions]), row, positions
    )


def _mask_contradicted_states(
    log_probabilities: Floats, row: EncodedRows, positions: list[int]
) -> Floats:
    """Set the states that contradict `row` to -inf, in a table with an axis for each position."""
    for axis, code in enumerate(row.codes[positions, 0].tolist()):
        if code >= 0:
            log_probabilities = np.where(
                np.indices(log_probabilities.shape, sparse=True)[axis] == code,
                log_probabilities,
                -np.inf,
            )
    return log_probabilities


def require_possible(schema: Schema, row: EncodedRows, log_probabilities: Floats) -> None:
    """Raise `ValueError`, naming the values of `row`, if all `log_probabilities` are -inf."""
    if not (log_probabilities > -np.inf).any():
        observed = np.flatnonzero(schema.get_observed_mask(row)[:, 0]).tolist()
        findings = {schema.names[p]: get_observed_state(schema, row, p) for p in observed}
        raise ValueError(
            f"The evidence is impossible: this model gives it probability zero. It has the values "
            f"{findings!r:.300}. Remove a finding, or fit with smoothing, which rules nothing out."
        )


def replace_impossible_row(model: Model, row: EncodedRows) -> EncodedRows:
    """Return `row`; if its probability is zero, warn and return a row with no observed value."""
    if np.isfinite(_mask_contradicted_states(model.compute_log_joint(row)[:, 0], row, [-1])).any():
        return row
    warn_zero_probability("The evidence has")
    return model.schema.create_missing_rows(1)


def compute_posteriors(
    model: Model, row: EncodedRows, positions: Sequence[int], strategy: MarginalStrategy = "auto"
) -> list[Any]:
    """Return the posterior of each variable at `positions`; "mean ± sd" for a continuous one."""
    schema, variables = model.schema, [model.schema.variables[p] for p in positions]
    marginals = None
    if strategy == "auto" and model.is_generative:
        with suppress(LimitError):
            marginals = model.query_engine.compute_marginals(row)
    if marginals is None:
        return [query_posterior(model, Evidence(row), variable.name) for variable in variables]
    offsets, results = model.query_engine.engine.state_offsets, list[pd.Series | str]()
    for position, variable in zip(positions, variables, strict=True):
        if isinstance(variable, Continuous):
            mean, sd = (
                float(part[0, schema.continuous.index(position)])
                for part in (marginals.mean, marginals.sd)
            )
            results.append(
                f"{variable.unit.format_value(mean, 3)} ± "
                f"{_get_deviation_unit(variable).format_value(sd, 2)}"
            )
        else:
            probabilities = marginals.states[0, offsets[position] : offsets[position + 1]]
            results.append(
                pd.Series(probabilities, build_flat_index(variable.states), name=variable.name)
            )
    return results


def find_most_probable_states(model: Model, row: EncodedRows) -> pd.Series:
    """Return the most probable joint states of the variables that are unobserved in `row`."""
    schema, query_engine = model.schema, model.query_engine
    require_possible(schema, row, compute_log_table(query_engine, row, [len(schema.features)]))
    best, unobserved = (
        query_engine.find_most_probable(row),
        np.flatnonzero(~schema.get_observed_mask(row)[:, 0]),
    )
    states = [get_observed_state(schema, best, position) for position in unobserved.tolist()]
    return pd.Series(states, build_flat_index(schema.names[p] for p in unobserved), object, "state")


def compute_class_conditionals(model: Model, position: int) -> pd.DataFrame:
    """Return the distribution of a discrete feature in each class, under the whole model."""
    schema = model.schema
    log_probabilities = compute_log_table(
        model.query_engine, schema.create_missing_rows(1), [position, len(schema.features)]
    )
    states = build_flat_index(schema.variables[position].states)
    return pd.DataFrame(
        normalize_log_weights(log_probabilities).T, build_state_index(schema.target), states
    )


def compute_value_of_information(
    model: Model, row: EncodedRows, costs: Floats | None = None, strategy: MarginalStrategy = "auto"
) -> pd.Series:
    """Return the expected reduction in class entropy from observing each missing feature.

    With `costs`, by action and true class, it is the reduction in the cost of the best action.
    """

    def compute_expected_loss(joint: Floats) -> float:
        if costs is not None:
            return float((joint @ costs.T).min(axis=1).sum())
        return float(entr(joint).sum() - entr(joint.sum(axis=1)).sum())

    tolerance = 1e-14 * (1.0 if costs is None else np.abs(costs).max())
    values = {}
    for position, joint in _iter_class_joints(model, replace_impossible_row(model, row), strategy):
        reduction = compute_expected_loss(joint.sum(axis=0, keepdims=True)) - compute_expected_loss(
            joint
        )
        values[model.schema.names[position]] = (
            round(reduction / tolerance) * tolerance if reduction > tolerance else 0.0
        )
    name = "information" if costs is None else "saving"
    series = pd.Series(list(values.values()), build_flat_index(values), np.float64, name)
    return series.sort_values(ascending=False, kind="stable")


def _iter_class_joints(
    model: Model, row: EncodedRows, strategy: MarginalStrategy
) -> Iterator[tuple[int, Floats]]:
    """Yield each unobserved feature's index and its joint posterior with the class."""
    if strategy == "auto":
        with suppress(LimitError):
            yield from model.query_engine.iterate_class_joints(row)
            return
    for position in np.flatnonzero(~model.schema.get_observed_mask(row)[:-1, 0]).tolist():
        log_probabilities = compute_log_table(
            model.query_engine, row, [position, len(model.schema.features)]
        )
        yield (
            position,
            normalize_log_weights(log_probabilities.reshape(-1, 1)).reshape(
                log_probabilities.shape
            ),
        )


def restore_moments(variable: Continuous, mean: Floats, sd: Floats) -> tuple[Any, Any]:
    """Return means and standard deviations as numbers, or as dates and durations."""
    return variable.unit.from_floats(mean), _get_deviation_unit(variable).from_floats(sd)


def _get_deviation_unit(variable: Continuous) -> Unit:
    return Unit("number" if variable.unit.kind == "number" else "duration")


def get_observed_state(schema: Schema, row: EncodedRows, position: int) -> Hashable:
    """Return the state, or the continuous value, of the variable at `position` in `row`."""
    variable = schema.variables[position]
    if not isinstance(variable, Continuous):
        return variable.states[int(row.codes[position, 0])]
    value = float(row.numbers[position, 0])
    return value if variable.unit.kind == "number" else variable.unit.format_value(value, 6)
