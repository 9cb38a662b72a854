"""Shared helpers for the tests of AutoBayes members."""

import numpy as np

from bnclassify.data.column_rules import ColumnRule
from bnclassify.data.reader import TrainingDataReader
from bnclassify.ensemble.features import discretize_features
from bnclassify.ensemble.kdb import FeatureInformation


def discretize_table(X, y):
    """Return the features, their information and the codes of a table."""
    schema, rows = TrainingDataReader(bins=None).read(X, y, None)
    features, codes = discretize_features(
        schema, rows, [ColumnRule(None, "auto")] * len(schema.features)
    )
    return (
        features,
        FeatureInformation.from_codes(features, np.arange(len(codes) - 1), codes),
        codes,
    )
