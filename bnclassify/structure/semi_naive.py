"""Greedy search on the leave-one-out loss, with three sets of moves.

References
----------
Keogh and Pazzani (2002), Learning the structure of augmented Bayesian classifiers.

Pazzani (1996), Searching for dependencies in Bayesian classifiers.
"""

from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from bnclassify.core.families import Families
from bnclassify.core.graphs import Parents
from bnclassify.counts.training_data import DataRequirement, TrainingData
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from bnclassify.structure.scores import compute_max_table_cells
from bnclassify.utils.arrays import Ints, compute_offsets
from bnclassify.utils.errors import check_choice
from bnclassify.utils.runtime import split_range, track_progress

_MIN_GAIN = 0.25  # in summed Brier score, where a confident mistake costs 2
_SHORTLIST_SIZE = 64
_EMPTY = 0  # the index of the group that has no features
_NO_MOVES = np.empty((0, 3), np.int64)


@dataclass(frozen=True)
class SemiNaiveSearch:
    """Applies the move that lowers the leave-one-out loss most, until none lowers it."""

    search: str
    alpha: float | None
    batch_size: int = 2**17  # moves per request, which bounds memory
    data_requirement: ClassVar[DataRequirement] = DataRequirement.ROWS

    def __post_init__(self) -> None:
        check_choice("search", self.search, ("arcs", "forward", "backward"))

    def __call__(self, data: TrainingData) -> Parents:
        """Return the parents of each variable.

        Between sweeps of all moves, only the shortlist and newly available moves are scored.
        """
        leave_one_out, search = LeaveOneOut(data, self.alpha), self.search
        space = _SearchSpace(leave_one_out, search)
        start = StructureChanges.from_naive_bayes(space.sizes)
        loss = leave_one_out.apply_change(start._replace(signs=start.signs * (search != "forward")))
        moves = _NO_MOVES
        for _ in track_progress(count(), "Searching"):
            if (bound := loss - _MIN_GAIN) <= 0:
                break  # no loss is negative
            if is_sweep := not len(moves := space.filter_moves(moves)):
                leave_one_out.sort_rows_by_loss()
                moves = space.filter_moves(space.list_moves())
            # Moves that replace the same group are adjacent, so that they share its removal.
            losses, order = np.empty(len(moves)), np.argsort(moves[:, 2], kind="stable")
            for span in split_range(len(moves), self.batch_size):
                losses[order[span]] = leave_one_out.compute_losses(
                    space.build_changes(moves[order[span]]), bound
                )
            improving = np.flatnonzero(losses < bound)
            moves = moves[improving[np.argsort(losses[improving], kind="stable")[:_SHORTLIST_SIZE]]]
            if len(moves):
                change = space.build_changes(moves[:1])
                loss = leave_one_out.apply_change(change)
                moves = np.concatenate((moves[1:], space.apply_move(moves[0], change)))
            elif is_sweep:
                break
        return space.parents


def _stack_moves(head: Ints | int, tail: Ints | int, old_group: Ints | int) -> Ints:
    return np.stack(np.broadcast_arrays(head, tail, old_group), axis=-1).reshape(-1, 3)


class _SearchSpace:
    """The current model, and the moves from it.

    In a group of features, each has all the earlier ones as parents. A move is the indices of three
    groups, any of which may be empty: it joins a `tail` to a `head`, in place of the families of an
    `old` group. An arc joins two features in the same way, but they remain open to further arcs.

    Attributes
    ----------
    groups : ndarray of shape (n_groups, width)
        The features of each group that any move has referred to, padded with -1.
    is_active : ndarray of shape (n_groups,)
        Whether the model has the families of each.
    """

    def __init__(self, leave_one_out: LeaveOneOut, search: str) -> None:
        self.search, self.sizes = search, leave_one_out.counts.sizes
        # The factor by which each feature, and then padding, multiplies a table's size.
        self.factors = np.append(np.where(leave_one_out.usable, self.sizes[:-1], np.inf), 1)
        self.max_cells = compute_max_table_cells(leave_one_out.counts, 5)
        self.groups = np.append(-1, np.argsort(-leave_one_out.information, kind="stable"))[:, None]
        self.singletons = np.arange(1, len(self.groups))
        self.is_active = np.append(True, np.full(len(self.singletons), search != "forward"))
        self.roots = np.arange(len(self.groups))  # the root of each singleton's tree of arcs
        self.parents: Parents = [
            [len(self.singletons)] * (search != "forward") for _ in self.singletons
        ]
        self.parents.append([])

    def list_moves(self) -> Ints:
        """Return every move, in the order in which ties are broken."""
        active_groups = np.flatnonzero(self.is_active)
        if self.search == "arcs":
            return _stack_moves(self.singletons, active_groups[1:, None], active_groups[1:, None])
        if self.search == "forward":
            return _stack_moves(active_groups, self.singletons[:, None], _EMPTY)
        by_length = self._sort_active_groups()
        heads, tails = (by_length[indices] for indices in np.triu_indices(len(by_length), 1))
        return np.concatenate(
            (self._list_removal_moves(active_groups[1:]), _stack_moves(heads, tails, tails))
        )

    def filter_moves(self, moves: Ints) -> Ints:
        """Return the `list_moves` that are valid in the current model."""
        head, tail, old_group = moves.T
        factors = self.factors[self.groups].prod(axis=1)
        cells = self.sizes[-1] * factors[head] * factors[tail]
        is_allowed = (head == _EMPTY) | (cells <= self.max_cells)
        is_allowed &= self.roots[head] != tail if self.search == "arcs" else self.is_active[head]
        if self.search == "forward":
            is_allowed &= np.array([not group for group in self.parents])[self.groups[tail, 0]]
        return moves.compress(is_allowed & self.is_active[old_group], axis=0)

    def build_changes(self, moves: Ints) -> StructureChanges:
        """Return the families that each of `list_moves` removes and adds."""
        head, tail, old_group = moves.T
        lengths, width = (self.groups >= 0).sum(axis=1), self.groups.shape[1]
        starts = compute_offsets(n_terms := lengths[old_group] + lengths[tail])
        move = np.arange(len(moves)).repeat(n_terms)
        index = np.arange(len(move)) - starts[move] - lengths[old_group][move]
        is_removal = index < 0
        group, prefix = (
            np.where(is_removal, old_group[move], tail[move]),
            np.where(is_removal, _EMPTY, head[move]),
        )
        index += is_removal * lengths[group]
        members = np.empty((len(move), 2 + (lengths[prefix] + index).max()), np.int64)
        members[:, 0], members[:, 1] = self.groups[group, index], len(self.singletons)
        for slot in range(members.shape[1] - 2):
            group_slot = (
                slot - lengths[prefix]
            )  # the head's features come first, then the group's own
            earlier = np.where(
                group_slot < index, self.groups[group, np.minimum(group_slot, index).clip(0)], -1
            )
            members[:, slot + 2] = np.where(
                group_slot < 0, self.groups[prefix, slot % width], earlier
            )
        return StructureChanges(Families(members, self.sizes), np.where(is_removal, -1, 1), starts)

    def apply_move(self, move: Ints, change: StructureChanges) -> Ints:
        """Apply `move`, whose families are `change`, and return the moves that become available."""
        head, tail, old_group = move.tolist()
        for term, sign in enumerate(change.signs.tolist()):
            child, *parents = change.families.get_members(term)
            self.parents[child] = parents if sign > 0 else []
        self.is_active[old_group] = old_group == _EMPTY
        if self.search == "arcs":
            self.roots[self.roots == tail] = self.roots[head]
        if self.search == "arcs" or head == tail == _EMPTY:
            return _NO_MOVES
        (new_group,) = self._register_groups([self._get_features(head) + self._get_features(tail)])
        self.is_active[[head, new_group]] = head == _EMPTY, True
        if self.search == "forward":
            return _stack_moves(new_group, self.singletons, _EMPTY)
        by_length = self._sort_active_groups()
        index = by_length.tolist().index(new_group)
        before, after = by_length[:index], by_length[index + 1 :]
        joins = _stack_moves(before, new_group, new_group), _stack_moves(new_group, after, after)
        return np.concatenate((self._list_removal_moves(by_length[[index]]), *joins))

    def _get_features(self, group: int) -> list[int]:
        return [feature for feature in self.groups[group].tolist() if feature >= 0]

    def _sort_active_groups(self) -> Ints:
        active_groups = np.flatnonzero(self.is_active)[1:]
        return active_groups[
            np.argsort((self.groups[active_groups] < 0).sum(axis=1), kind="stable")
        ]

    def _list_removal_moves(self, active_groups: Ints) -> Ints:
        groups = [self._get_features(group_id) for group_id in active_groups]
        remainders = [[f for f in group if f != removed] for group in groups for removed in group]
        return _stack_moves(
            _EMPTY, self._register_groups(remainders), active_groups.repeat(list(map(len, groups)))
        )

    def _register_groups(self, groups: list[list[int]]) -> Ints:
        """Append the feature lists `groups` as inactive groups, and return their indices."""
        parts = (
            Families(self.groups, self.sizes),
            Families.from_members([g for g in groups if g], self.sizes),
        )
        self.groups = Families.concatenate(parts).members
        self.is_active = np.append(self.is_active, np.zeros(len(parts[1]), bool))
        is_nonempty = np.array(list(map(bool, groups)), bool)
        return np.where(is_nonempty, len(parts[0]) - 1 + is_nonempty.cumsum(), _EMPTY)
