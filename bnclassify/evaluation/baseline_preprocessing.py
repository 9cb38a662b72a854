"""Preprocessing for scikit-learn classifiers that accept only complete numeric input."""

from typing import Any

import numpy as np
import pandas as pd


def build_column(values: Any) -> pd.Series:
    """Return `values` as a Series of the inferred dtype."""
    try:
        return pd.Series(values).infer_objects()
    except UnicodeEncodeError:  # pandas' own strings cannot hold a lone surrogate
        return pd.Series(values, dtype=object)


def add_preprocessing(model: Any, table: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    """Return `model` behind imputation and one-hot encoding, and `table` as floats and text."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    table = table.set_axis(range(table.shape[1]), axis=1)
    numeric = [column for column in table if table[column].dtype.kind in "biufmM"]
    text = [column for column in table if column not in numeric]
    for column in table:
        if table[column].dtype.kind in "mM":
            table[column] = (table[column] - table[column].min()).dt.total_seconds()
        table[column] = (
            table[column].astype(np.float64)
            if column in numeric
            else build_column([*map(str, table[column].astype(object))])
        )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=200)
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(make_column_transformer((imputer, numeric), (encoder, text)), model), table
