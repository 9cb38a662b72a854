"""An approximate loss for each candidate super-parent of a wide table."""

import numpy as np

from bnclassify.core.families import Families
from bnclassify.counts.feature_sets import exceeds_cell_budget
from bnclassify.counts.sources import CountSource
from bnclassify.structure.leave_one_out import LeaveOneOut, StructureChanges
from bnclassify.structure.scores import compute_gains, count_labelled_rows, round_scores
from bnclassify.utils.arrays import Flags, Floats, Ints
from bnclassify.utils.runtime import map_parallel, split_range


def compute_screening_losses(
    leave_one_out: LeaveOneOut, features: Ints, child_count: int, batch_size: int
) -> Floats:
    """Return the loss of naive Bayes with each of `features` as a parent of `child_count` others.

    The children are those that depend on it most. `leave_one_out` must have no arcs, and is left as
    naive Bayes.
    """
    sizes = leave_one_out.counts.sizes
    leave_one_out.apply_change(StructureChanges.from_naive_bayes(sizes))
    children, is_valid = _find_most_dependent_features(
        leave_one_out.counts, features, child_count, batch_size
    )
    members = np.full((len(features), 2, children.shape[1], 3), -1)
    members[..., 0], members[..., 1] = children[:, None], len(sizes) - 1
    members[:, 1, :, 2] = np.where(is_valid, features[:, None], -1)
    signs = (is_valid[:, None] * np.array([[-1], [1]])).ravel()
    starts = np.arange(len(features) + 1) * 2 * children.shape[1]
    return leave_one_out.compute_losses(
        StructureChanges(Families(members.reshape(-1, 3), sizes), signs, starts)
    )


def _find_most_dependent_features(
    counts: CountSource, features: Ints, child_count: int, batch_size: int
) -> tuple[Ints, Flags]:
    """Return each feature's `child_count` most dependent features, and a mask of valid entries.

    Each pair is counted once, `batch_size` at a time, and only the best so far are stored, so
    memory is linear in the number of features.
    """
    feature_count, row_count = len(features), count_labelled_rows(counts)
    best_gains, best_indices = (
        np.full((feature_count, child_count), -np.inf),
        np.zeros((feature_count, child_count), np.int64),
    )

    def compute_block_gains(span: slice) -> Floats:
        is_counted = np.arange(span.start, span.stop)[:, None] < np.arange(
            span.start, feature_count
        )
        first, second = (features[span.start + indices] for indices in is_counted.nonzero())
        members = np.column_stack((second, np.full_like(first, len(counts.sizes) - 1), first))
        is_counted[is_counted] = is_within_limit = ~exceeds_cell_budget(
            pairs := Families(members, counts.sizes)
        )
        block = np.full(is_counted.shape, -np.inf)
        block[is_counted] = round_scores(
            compute_gains(counts, pairs.take(is_within_limit), "aic", 1, row_count) / row_count
        )
        return block

    def merge_block(span: slice, block: Floats, first: int) -> None:
        values = np.hstack((best_gains[span], block))
        others = np.broadcast_to(first + np.arange(block.shape[1]), block.shape)
        top = np.argsort(-values, axis=1, kind="stable")[:, :child_count]
        best_gains[span] = np.take_along_axis(values, top, 1)
        best_indices[span] = np.take_along_axis(np.hstack((best_indices[span], others)), top, 1)

    spans = split_range(feature_count, batch_size // feature_count)
    blocks = map_parallel(
        compute_block_gains, spans, 300.0 * feature_count * feature_count, "Screening"
    )
    for span, block in zip(spans, blocks, strict=True):
        merge_block(span, block, span.start)
        merge_block(slice(span.start, feature_count), block.T, span.start)
    return features[best_indices], np.isfinite(best_gains)
