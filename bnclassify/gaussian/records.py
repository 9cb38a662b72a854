"""The records of this family in a saved file: each kind, with its class and its fields."""

from bnclassify.gaussian.family_moments import FamilyMoments
from bnclassify.gaussian.mixed_model import MixedModel
from bnclassify.gaussian.model import GaussianModel
from bnclassify.gaussian.moments import Moments
from bnclassify.gaussian.nodes import GaussianNodes
from bnclassify.gaussian.normal_posterior import NormalInverseWishartPosterior, NormalPrior
from bnclassify.gaussian.scale import Scale
from bnclassify.gaussian.statistics import GaussianStatistics

RECORDS = {
    "family_moments": (FamilyMoments, "families continuous scale weight mean scatter"),
    "scale": (Scale, "low high rounding"),
    "moments": (Moments, "scale weight mean squares products"),
    "gaussian_statistics": (
        GaussianStatistics,
        "schema tally:weight_totals counts moments closed:has_fixed_classes design_effects",
    ),
    "gaussian_nodes": (GaussianNodes, "families origin unit intercept slopes variance"),
    "mixed_model": (MixedModel, "tables nodes calibration_losses"),
    "normal_prior": (NormalPrior, "mean variance mean_strength strength"),
    "normals": (
        NormalInverseWishartPosterior,
        "columns mean scatter rows mean_rows prior most_freedom:max_degrees_of_freedom",
    ),
    "gaussian_model": (
        GaussianModel,
        "naive:tables normals:posterior covariance links:column_parents losses:shrinkage_losses "
        "calibration_losses",
    ),
}
