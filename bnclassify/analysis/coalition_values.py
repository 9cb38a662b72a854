"""The value of a coalition of features: the log odds, with all other features marginalized."""

from dataclasses import dataclass

import numpy as np

from bnclassify.data.schema import EncodedRows
from bnclassify.inference.coalitions import ForestCoalitionScorer
from bnclassify.inference.joint import predict_log_joint, scores_to_log_odds
from bnclassify.learning.model import Model
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import split_range

MAX_BATCH_VALUES = 2**21
"""The maximum number of coalition values in memory at once."""


@dataclass(frozen=True)
class CoalitionValueFunction:
    """One cooperative game per row. Coalitions are masks of shape (n_players, n_coalitions).

    Attributes
    ----------
    players : ndarray of shape (n_rows, n_players)
        The feature index of each player. A missing feature has no effect.
    forest : Coalitions or None
        A compiled evaluator of the same values, which may raise `UnderflowError`.
    """

    model: Model
    rows: EncodedRows
    labels: Ints
    players: Ints
    forest: ForestCoalitionScorer | None

    def take(self, rows: Ints | slice) -> CoalitionValueFunction:
        """Return the games at the row indices `rows`."""
        rows = np.arange(len(self.rows))[rows]
        fields = self.rows.take(rows), self.labels[rows], self.players[rows]
        return CoalitionValueFunction(self.model, *fields, self.forest)

    @property
    def observed(self) -> Flags:
        """A mask of the players that are not missing, for each row."""
        return np.take_along_axis(
            self.model.schema.get_observed_mask(self.rows).T, self.players, axis=1
        )

    def compute_log_odds(self, coalitions: Flags) -> Floats:
        """Return each row's log odds given each coalition."""
        if self.forest:
            return self.forest.compute_log_odds(
                self.rows.codes, self.labels, self.players, coalitions
            )
        row_indices = np.arange(len(self.rows))
        return self._predict_log_odds(coalitions, row_indices, np.full_like(row_indices, -1))

    def compute_gains(self, coalitions: Flags, player_mask: Flags) -> Floats:
        """Return the marginal contribution of each player in `player_mask` to each coalition."""
        if self.forest:
            return self.forest.compute_gains(
                self.rows.codes, self.labels, self.players, coalitions, player_mask
            )
        rows, players = player_mask.nonzero()
        distinct, inverse = np.unique(rows, return_inverse=True)
        toggled_features = np.append(np.full_like(distinct, -1), self.players[rows, players])
        values = self._predict_log_odds(coalitions, np.append(distinct, rows), toggled_features)
        return subtract_log_odds(values[inverse], values[len(distinct) :]) * np.where(
            coalitions[players], -1, 1
        )

    def _predict_log_odds(self, coalitions: Flags, rows: Ints, toggled_features: Ints) -> Floats:
        """Return the log odds of `rows`, each with one feature toggled, or none for index -1."""
        codes, numbers = self.rows.codes[:, None, rows], self.rows.numbers[:, None, rows]
        values, indices = np.empty((len(rows), coalitions.shape[1])), np.arange(len(rows))
        for batch in split_range(coalitions.shape[1], MAX_BATCH_VALUES // codes.size):
            # The rows of a coalition are contiguous, so that they share an elimination plan.
            is_included = np.zeros((len(codes), batch.stop - batch.start, len(rows)), bool)
            is_included[self.players[rows].T, :, indices] = coalitions[:, None, batch]
            is_included[toggled_features, :, indices] ^= toggled_features[:, None] >= 0
            masked_rows = EncodedRows(
                np.where(is_included, codes, codes.dtype.type(-1)).reshape(-1, is_included[0].size),
                np.where(is_included[: len(numbers)], numbers, np.nan).reshape(
                    -1, is_included[0].size
                ),
            )
            labels = np.tile(self.labels[rows], is_included.shape[1])
            values.T[batch] = scores_to_log_odds(
                predict_log_joint(self.model, masked_rows).T, labels
            ).reshape(-1, len(rows))
        return values


def subtract_log_odds(before: Floats, after: Floats) -> Floats:
    """Return `after - before`, or zero where both are the same infinity."""
    return np.subtract(after, before, out=np.zeros(after.shape), where=after != before)
