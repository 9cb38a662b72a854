"""Local scores of the parent sets of continuous variables."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from bnclassify.core.families import Families
from bnclassify.gaussian.least_squares import compute_log_likelihoods, compute_within_variances
from bnclassify.gaussian.moment_groups import GroupMoments, match_cells
from bnclassify.utils.arrays import Flags, Floats
from bnclassify.utils.errors import require

if TYPE_CHECKING:
    from bnclassify.gaussian.family_moments import FamilyMoments


class MomentSource(ABC):
    """A source of the moments of continuous variables, which scores them as Gaussian nodes."""

    continuous: Flags

    @abstractmethod
    def compute_moments(self, families: Families) -> FamilyMoments:
        """Return the moments of `families`, each over the rows where it is complete."""

    @abstractmethod
    def divide_by_class(self, divisors: Floats) -> MomentSource:
        """Return the moments with each row's weight divided by the entry for its class."""

    def compute_relevance(self, families: Families) -> tuple[Floats, Flags]:
        """Return the log-likelihood gain of each family's parents, and whether its child varies."""
        moments = self.compute_moments(families)
        return compute_regression_gains(moments, 0), moments.varies

    def compute_gains(self, families: Families, criterion: str, given: int, rows: float) -> Floats:
        """Return the gain in `criterion` of each family's parents beyond its first `given`."""
        require(
            criterion in ("loglik", "aic", "bic"),
            f"criterion={criterion!r} scores tables alone. With bins=None, use 'bic' or 'aic'.",
        )
        result, width = (
            np.full(len(families), -np.inf),
            families.restrict_members(self.continuous).parent_counts + 2,
        )
        # Families are padded to the widest in their batch, so batches are bucketed by width.
        buckets = width // 8
        for bucket in np.unique(buckets).tolist():
            float_counts = np.where(
                buckets == bucket, 2 * families.cell_counts * (8 * bucket + 7) ** 2, np.inf
            )
            for batch in families.iterate_batches(float_counts):
                result[batch] = compute_regression_gains(
                    self.compute_moments(families.take(batch)), given
                )
        base = Families(families.members[:, : given + 1], families.sizes)
        parameter_count, base_parameter_count = (
            count_regression_parameters(f, self.continuous) for f in (families, base)
        )
        penalty = {"loglik": 0.0, "aic": 1.0, "bic": np.log(max(rows, 1)) / 2}[criterion]
        return np.asarray(result - penalty * (parameter_count - base_parameter_count))


def compute_regression_gains(moments: FamilyMoments, given: int) -> Floats:
    """Return the log-likelihood that each family's parents add, beyond its first `given`."""
    families, groups, n = moments.families, moments.groups, len(moments.families)
    base = Families(np.ascontiguousarray(families.members[:, : given + 1]), families.sizes)
    in_base = base.restrict_members(moments.continuous).members >= 0
    mask, width = in_base[families.cell_families], in_base.shape[1]
    base_groups = GroupMoments(
        groups.weight,
        groups.mean[:, :width] * mask,
        groups.scatter[:, :width, :width] * (mask[:, :, None] & mask[:, None, :]),
    ).merge_groups(match_cells(families, base), base.offsets[-1])
    within_variances = compute_within_variances(groups, families.cell_families, n)
    full_likelihoods = compute_log_likelihoods(groups, families.cell_families, within_variances)
    return full_likelihoods - compute_log_likelihoods(
        base_groups, base.cell_families, within_variances
    )


def count_regression_parameters(families: Families, continuous: Flags) -> Floats:
    """Return the number of intercepts, slopes and variances of each of `families`."""
    return np.asarray(
        families.cell_counts * (families.restrict_members(continuous).parent_counts + 2)
    )
