"""From scores for the class to a joint distribution that has the same posteriors."""

from collections.abc import Iterable, Sequence

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.core.network_mixture import NetworkMixture, fix_class_prior
from bnclassify.counts.training_data import TrainingData
from bnclassify.discriminative.basis_functions import has_missing_state
from bnclassify.discriminative.junction_tree import CliqueTables, JunctionTree
from bnclassify.discriminative.missingness_smoothing import smooth_missing_states
from bnclassify.learning.dirichlet_estimator import EffectivePriorEstimator, HierarchicalEstimator
from bnclassify.structure.scores import compute_relevance
from bnclassify.utils.arrays import Floats, log, log_sum_exp
from bnclassify.utils.runtime import track_progress

type ScoreTable = tuple[Sequence[int], Floats]
"""Feature indices, and a table with an axis for the class and then one for each feature."""

_MAX_SWEEPS, _MARGINAL_TOLERANCE = 20, 1e-3
_MAX_TILT_STEPS, _CLASS_TOLERANCE = 30, 1e-12
_RIDGE = 1e-9
_MIN_CLASS_PROBABILITY, _EPSILON = 1e-12, 1e-200


def build_network(
    scores: Iterable[ScoreTable],
    parents: Parents,
    class_probabilities: Floats,
    data: TrainingData,
    monotone: Iterable[int] = (),
) -> NetworkMixture:
    """Return the network whose log posterior, for a complete row, is the sum of `scores`.

    Adding a function of the features alone changes no such posterior. It is chosen to match the
    feature marginals of `data`, so that missing values marginalize correctly, and to match
    `class_probabilities`. Each family that contains the class must be a clique in `parents`. The
    other families get generative parameters.
    """
    tree = JunctionTree(
        parents, data.schema.sizes, compute_relevance(data.to_effective_rows().counts)[0]
    )
    effects = tree.create_zero_tables()
    for features, table in scores:
        clique = tree.find_clique(features)
        effects[clique] += tree.expand_to_clique(table, (tree.root, *features), clique)
    class_probabilities = (
        class_probabilities.clip(_MIN_CLASS_PROBABILITY) / class_probabilities.sum()
    )
    potentials = _match_feature_marginals(tree, effects, _estimate_feature_joints(tree, data))
    tables = tree.normalize_potentials(_match_class_marginal(tree, potentials, class_probabilities))
    missing_state_features = {f for f, v in enumerate(data.schema.features) if has_missing_state(v)}
    tables = smooth_missing_states(tree, tables, missing_state_features, set(monotone))
    # The intercept absorbs the remaining, negligible mismatch of the class marginal.
    root = (
        tables[tree.root].T
        + np.log(class_probabilities)
        - _compute_class_log_marginal(tree, tables)
    ).T
    tables[tree.root] = root - log_sum_exp(root, axis=0)
    return _assemble_network(tree, tables, data)


def _assemble_network(
    tree: JunctionTree, tables: CliqueTables, data: TrainingData
) -> NetworkMixture:
    """Return the network of the log CPTs `tables`, with generative CPTs for other variables."""
    parents = tree.parents
    families = Families.from_parents(parents, data.schema.sizes)
    log_tables = np.empty(families.offsets[-1])
    for variable, table in _estimate_classless_tables(
        parents, set(range(len(parents))) - set(tables), data
    ).items():
        families.get_table(log_tables, variable)[:] = table
    for variable, table in tables.items():
        axes = [tree.axes[variable].index(v) for v in (*parents[variable], variable)]
        families.get_table(log_tables, variable)[:] = table.transpose(axes)
    fix_class_prior(families, log_tables, data.class_prior)
    return NetworkMixture(families, log_tables, np.zeros(1))


def _estimate_classless_tables(
    parents: Parents, variables: Iterable[int], data: TrainingData
) -> CliqueTables:
    """Return the smoothed log CPTs of `variables`, given their parents other than the class."""
    target, children = len(parents) - 1, list(variables)
    if not children:
        return {}
    members = [[v, *(parent for parent in parents[v] if parent != target)] for v in children]
    families = Families.from_members(members, data.schema.sizes)
    tables = log(
        EffectivePriorEstimator(HierarchicalEstimator()).compute_posterior(families, data).mean
    )
    return {variable: families.get_table(tables, index) for index, variable in enumerate(children)}


def _estimate_feature_joints(tree: JunctionTree, data: TrainingData) -> CliqueTables:
    """Return the smoothed joint of each clique's features, with a class axis of length 1."""
    class_parents = tree.parents[tree.root]
    parents = list(tree.parents)
    for index, variable in enumerate(class_parents):
        parents[variable] = class_parents[:index]
    tables = {tree.root: np.zeros([1] * len(tree.axes[tree.root]))}
    for variable, table in _estimate_classless_tables(
        parents, [*class_parents, *tree.children], data
    ).items():
        axes = [v for v in (*parents[variable], variable) if v != tree.root]
        clique = tree.find_clique([variable])
        tables[clique] = tables.get(clique, 0.0) + tree.expand_to_clique(table, axes, clique)
    return tree.compute_joints(tables)


def _match_feature_marginals(
    tree: JunctionTree, effects: CliqueTables, target_joints: CliqueTables
) -> CliqueTables:
    """Return `effects` plus class-free potentials, by iterative proportional fitting."""
    potentials = {
        clique: effects[clique] + np.log(target_joints[clique] + _EPSILON) for clique in effects
    }
    for child in tree.children:  # start from the conditionals of the target joints
        potentials[child] -= np.log(target_joints[child].sum(axis=-1, keepdims=True) + _EPSILON)
    joints = tree.compute_joints(tree.normalize_potentials(potentials))

    def fit_clique(clique: int) -> float:
        joint = joints[clique]
        marginal = joint.sum(axis=0, keepdims=True)
        ratio = (target_joints[clique] + _EPSILON) / (marginal + _EPSILON)
        joint *= ratio
        potentials[clique] += np.log(ratio)
        return float(np.abs(marginal - target_joints[clique]).sum())

    steps = list(tree.iter_euler_tour())
    for _ in track_progress(range(_MAX_SWEEPS), "Describing the features"):
        max_error = fit_clique(tree.root)
        for source, clique, separator in steps:
            new_marginal, old_marginal = (
                tree.marginalize_table(joints[f], f, separator) for f in (source, clique)
            )
            joints[clique] *= tree.expand_to_clique(
                (new_marginal + _EPSILON) / (old_marginal + _EPSILON), separator, clique
            )
            max_error = max(max_error, fit_clique(clique))
        if max_error < _MARGINAL_TOLERANCE:
            break
    return potentials


def _match_class_marginal(
    tree: JunctionTree, potentials: CliqueTables, class_probabilities: Floats
) -> CliqueTables:
    """Return `potentials` exponentially tilted to the class marginal `class_probabilities`.

    The graph omits some dependence, so matching the feature marginals leaves a small error in the
    class marginal. Each class's tilt is its probability given each clique's features, which leaves
    the posteriors unchanged. Newton's method finds the coefficient of each tilt.
    """
    joints = tree.compute_joints(tree.normalize_potentials(potentials))
    tilts = {clique: joint / (joint.sum(axis=0) + _EPSILON) for clique, joint in joints.items()}
    flat_tilts = {
        clique: table.reshape(len(class_probabilities), -1) for clique, table in tilts.items()
    }
    spans = (
        np.max([np.ptp(flat_tilt, axis=1) for flat_tilt in flat_tilts.values()], axis=0)
        + _MIN_CLASS_PROBABILITY
    )
    step: Floats = np.zeros(len(class_probabilities))
    min_mismatch: float = np.inf
    for _ in range(_MAX_TILT_STEPS):
        trial = {f: potentials[f] + np.tensordot(step / spans, tilts[f], 1) for f in potentials}
        tables = tree.normalize_potentials(trial)
        log_marginal = _compute_class_log_marginal(tree, tables)
        errors = np.log(class_probabilities) - log_marginal
        errors -= class_probabilities @ errors
        if (mismatch := float(class_probabilities @ errors**2)) >= min_mismatch:
            step /= 2
            continue
        potentials, min_mismatch = trial, mismatch
        if mismatch < _CLASS_TOLERANCE**2:
            break
        tables[tree.root] = (tables[tree.root].T - log_marginal).T  # condition on the class
        conditional_joints = tree.compute_joints(tables)
        jacobian = (
            np.sum(
                [
                    conditional_joints[f].reshape(len(class_probabilities), -1) @ flat_tilts[f].T
                    for f in conditional_joints
                ],
                0,
            )
            / spans
        )
        jacobian -= class_probabilities @ jacobian
        normal_matrix = jacobian.T * class_probabilities @ jacobian + _RIDGE * np.eye(
            len(class_probabilities)
        )
        step = np.linalg.solve(normal_matrix, jacobian.T @ (class_probabilities * errors))
        step /= max(1.0, np.abs(step).max())
    return potentials


def _compute_class_log_marginal(tree: JunctionTree, tables: CliqueTables) -> Floats:
    root = tables[tree.root]
    return log_sum_exp(root.reshape(len(root), -1), axis=1)
