"""Pseudo-counts from an expert's network: the BDe prior."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.pgmpy_conversion import from_pgmpy
from bnclassify.counts.training_data import TrainingData
from bnclassify.data.schema import Schema
from bnclassify.data.targets import choose_label_dtype
from bnclassify.data.value_normalization import Vocabulary, sort_values
from bnclassify.data.variables import Bins, Categories, Variable
from bnclassify.inference.engine import InferenceEngine
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.dirichlet_estimator import DirichletEstimator
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.errors import format_values, require


class ExpertNetwork:
    """An expert's network, whose nodes are matched to a model's variables by name.

    References
    ----------
    Heckerman, Geiger and Chickering (1995), Learning Bayesian networks: the combination of
    knowledge and statistical data.
    """

    def __init__(self, network: Any, schema: Schema) -> None:
        self.schema, self.networks = from_pgmpy(network, schema.target.name)
        vocabulary = Vocabulary(self.schema.names)
        self.node_indices = [vocabulary.find(variable.name) for variable in schema.variables]

    def extend_schema(self, schema: Schema) -> tuple[Schema, list[Ints]]:
        """Return `schema` with the expert's extra states and classes, and the old states' codes."""
        variables: list[Any] = list(schema.variables)
        for position, (variable, node_index) in enumerate(
            zip(variables, self.node_indices, strict=True)
        ):
            if node_index >= 0 and isinstance(variable, Categories) and not variable.pooled:
                states = self.schema.variables[node_index].states
                extra_states = [state for state in states if variable.vocabulary.find(state) < 0]
                values = [*variable.values, *extra_states]
                values = sort_values(values) if variable is schema.target else values
                variables[position] = replace(variable, values=tuple(values))
        codes = []
        for old, new in zip(schema.variables, variables, strict=True):
            code_by_state = {state: code for code, state in enumerate(new.states)}
            codes.append(np.array([code_by_state.get(state, 0) for state in old.states]))
        *features, target = variables
        labels = choose_label_dtype(target, schema.label_type)
        return Schema(tuple(features), target, schema.named, labels), codes

    def compute_joints(self, schema: Schema, families: Families) -> Floats:
        """Return the expert's joint probability of each cell. Absent variables are uniform."""
        codes = [
            self._map_state_codes(*pair)
            for pair in zip(schema.variables, self.node_indices, strict=True)
        ]
        out = np.empty(families.offsets[-1])
        for index in range(len(families)):
            child, *parents = families.get_members(index)
            axes, table = [*parents, child], families.get_table(out, index)
            shared = [variable for variable in axes if self.node_indices[variable] >= 0]
            joint = np.ones(())
            if shared:
                node_indices = [
                    self.node_indices[variable] for variable in (shared[-1], *shared[:-1])
                ]
                expert_family = Families.from_members([node_indices], self.schema.sizes)
                joint = expert_family.get_table(
                    InferenceEngine(self.networks).compute_family_joints(expert_family), 0
                )
                joint = joint[np.ix_(*(codes[variable] for variable in shared))]
            shape = [size if v in shared else 1 for v, size in zip(axes, table.shape, strict=True)]
            table[:] = joint.reshape(shape) * joint.size / table.size
        return out

    def _map_state_codes(self, variable: Variable, node_index: int) -> Ints:
        """Return the code in the expert's node `node_index` of each state of `variable`."""
        if node_index < 0:
            return np.empty(0, np.int64)
        states = self.schema.variables[node_index].states
        vocabulary = Vocabulary(states)
        codes = np.array([vocabulary.find(state) for state in variable.states])
        if isinstance(variable, Bins) and (codes < 0).all() and len(codes) == len(states):
            return np.arange(len(codes))  # bins under other names, in ascending order
        unknown = [state for state, code in zip(variable.states, codes, strict=True) if code < 0]
        require(
            not unknown,
            f"prior_network gives {variable.name!r} the states {format_values(states)}, but the "
            f"data has {format_values(unknown)}. Add them to the network, or set bins to match it.",
        )
        return codes


@dataclass(frozen=True)
class ExpertPriorEstimator(DirichletEstimator):
    """The pseudo-counts are those of `sample_size` rows from an expert's pgmpy network."""

    network: Any
    sample_size: float

    def compute_posterior(self, families: Families, data: TrainingData) -> DirichletPosterior:
        """Return the counts and pseudo-counts of `families` in `data`."""
        joints = ExpertNetwork(self.network, data.schema).compute_joints(data.schema, families)
        return DirichletPosterior(families, data.counts.count(families), self.sample_size * joints)
