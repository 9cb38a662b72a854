"""Class scores with missing values, where the features form a forest given the class.

That covers naive Bayes and every one-dependence estimator. Summing from the leaves up is then the
best order whatever is missing, so no row needs a plan.

References
----------
Pearl (1982), Reverend Bayes on inference engines: a distributed hierarchical approach.
"""

import math
from typing import NamedTuple

import numpy as np

from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.utils.arrays import Array, Flags, Floats, Ints, compute_offsets
from bnclassify.utils.runtime import compile_inline_kernel

_MIN_LOG_ENTRY = math.log(1e-30)  # if no entry is smaller, any term that underflows is negligible
_FAMILY = np.dtype(
    [(name, "i8") for name in ("variable", "parent", "start", "parent_stride", "class_stride")],
    align=True,
)


class Forests(NamedTuple):
    """The families of forest-structured networks, as records for the kernels.

    Attributes
    ----------
    families : ndarray
        The child `variable`, its `parent` among the features or -1, the `start` of its table, and
        the strides of that parent (`parent_stride`) and of the class (`class_stride`).
    internal_families : ndarray
        The families whose child is a parent, network by network, from the leaves up.
    children, child_offsets : ndarray
        The families sorted by their parent's family, and the offset of each parent's group.
    state_offsets : ndarray
        The offset of each variable among the states of all variables.
    log_tables, tables : ndarray
        The tables of all the families, as logs and as probabilities.
    """

    families: Array
    internal_families: Ints
    children: Ints
    child_offsets: Ints
    state_offsets: Ints
    log_tables: Floats
    tables: Floats

    @classmethod
    def from_networks(cls, networks: NetworkMixture) -> Forests | None:
        """Return `networks` as forests, or None if one is not a forest or has a near-zero entry."""
        families, n_variables = networks.families, len(networks.families.sizes)
        parent_members, strides = families.members[:, 1:], families.strides[:, 1:]
        is_feature = (parent_members >= 0) & (parent_members != n_variables - 1)
        is_not_forest = (
            is_feature.sum(axis=1).max() > 1
            or families.parent_counts[n_variables - 1 :: n_variables].any()
        )
        if is_not_forest or networks.log_tables.min() < _MIN_LOG_ENTRY:
            return None
        records = np.empty(len(families), _FAMILY)
        records["variable"], records["start"] = families.members[:, 0], families.offsets[:-1]
        records["parent"] = parents = np.where(is_feature, parent_members, -1).max(
            axis=1, initial=-1
        )
        records["parent_stride"] = (strides * is_feature).sum(axis=1)
        records["class_stride"] = (strides * (parent_members == n_variables - 1)).sum(axis=1)
        parent_families = np.where(
            parents < 0, -1, np.arange(len(families)) // n_variables * n_variables + parents
        )
        n_children = np.bincount(parent_families + 1, minlength=len(families) + 1)
        (internal_families,) = n_children[1:].nonzero()
        internal_families = internal_families[
            np.lexsort(
                (
                    -_compute_depths(parent_families)[internal_families],
                    internal_families // n_variables,
                )
            )
        ]
        index_arrays = (
            parent_families.argsort(kind="stable"),
            n_children.cumsum(),
            compute_offsets(families.sizes),
        )
        return cls(
            records,
            internal_families,
            *index_arrays,
            networks.log_tables,
            np.exp(networks.log_tables),
        )

    def add_missing_families(self, codes: Ints, out: Floats) -> None:
        """Add the families with a missing value to the scores `out`, by network, class and row."""
        log_likelihoods = np.empty(out.shape[1] * self.state_offsets[-1])
        _pass_messages_up(self, codes, log_likelihoods, np.zeros(len(codes), bool), out)


def _compute_depths(parent_families: Ints) -> Ints:
    """Return the number of ancestors of each node, by pointer jumping."""
    parent_families, depths = (
        np.append(parent_families, -1),
        np.append(parent_families >= 0, False).astype(np.int64),
    )
    while parent_families.max() >= 0:
        parent_families, depths = parent_families[parent_families], depths + depths[parent_families]
    return depths


@compile_inline_kernel
def _pass_messages_up(
    forests: Forests, codes: Ints, log_likelihoods: Floats, has_evidence: Flags, out: Floats
) -> None:
    """Sum out each missing parent that has an observed descendant.

    `log_likelihoods` holds the log-likelihood of its states in each class, and is valid only where
    `has_evidence` is set.
    """
    families, internal_families, children, child_offsets, state_offsets, log_tables, tables = (
        forests
    )
    n_classes, unsigned = out.shape[1], np.uint64
    for row in range(codes.shape[1]):
        for index in internal_families:
            node = families[index]
            if codes[node.variable, row] >= 0:
                continue
            node_offset = state_offsets[node.variable] * n_classes
            size = state_offsets[node.variable + 1] - state_offsets[node.variable]
            for position in range(child_offsets[index], child_offsets[index + 1]):
                child = families[children[position]]
                code = codes[child.variable, row]
                if code >= 0:
                    had_evidence, has_evidence[node.variable] = has_evidence[node.variable], True
                    for label in range(n_classes):
                        start, offset = (
                            child.start + label * child.class_stride + code,
                            node_offset + label * size,
                        )
                        for state in range(size):
                            previous = (
                                log_likelihoods[unsigned(offset + state)] if had_evidence else 0.0
                            )
                            log_likelihoods[unsigned(offset + state)] = (
                                previous + log_tables[unsigned(start + state * child.parent_stride)]
                            )
            if not has_evidence[node.variable]:
                continue
            has_evidence[node.variable] = False
            parent_code = codes[node.parent, row] if node.parent >= 0 else 0
            parent_offset = state_offsets[node.parent] * n_classes
            n_parent_states = (
                state_offsets[node.parent + 1] - state_offsets[node.parent]
                if parent_code < 0
                else 1
            )
            for label in range(n_classes):
                offset, maximum = node_offset + label * size, -np.inf
                for state in range(size):
                    maximum = (
                        log_likelihoods[unsigned(offset + state)]
                        if log_likelihoods[unsigned(offset + state)] > maximum
                        else maximum
                    )
                for state in range(size):
                    log_likelihoods[unsigned(offset + state)] = math.exp(
                        log_likelihoods[unsigned(offset + state)] - maximum
                    )
                for parent_state in range(n_parent_states):
                    start = node.start + label * node.class_stride
                    start, total = (
                        start
                        + (parent_state if parent_code < 0 else parent_code) * node.parent_stride,
                        0.0,
                    )
                    for state in range(size):
                        total += (
                            tables[unsigned(start + state)]
                            * log_likelihoods[unsigned(offset + state)]
                        )
                    message, target = (
                        maximum + math.log(total),
                        unsigned(parent_offset + label * n_parent_states + parent_state),
                    )
                    if parent_code >= 0:
                        out[index // len(codes), label, row] += message
                    else:
                        log_likelihoods[target] = message + (
                            log_likelihoods[target] if has_evidence[node.parent] else 0.0
                        )
            if parent_code < 0:
                has_evidence[node.parent] = True
