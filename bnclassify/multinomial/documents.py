"""Read count matrices, such as word counts of documents, without making them dense."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from sklearn.utils import check_array

from bnclassify.data.frames import Frame, to_pandas
from bnclassify.data.schema import EncodedRows
from bnclassify.data.targets import LabelledFrame, read_labelled_frame
from bnclassify.utils.errors import format_value, format_values, require

type Words = tuple[Hashable, ...]


@dataclass(frozen=True, kw_only=True)
class Documents(EncodedRows):
    """Rows whose only variable is the class, with a sparse matrix of word `counts`."""

    counts: sparse.csr_array

    @classmethod
    def from_counts(cls, counts: sparse.csr_array) -> Documents:
        """Return unlabelled documents with the given `counts`."""
        n_rows = counts.shape[0]
        return cls(np.full((1, n_rows), -1, np.int16), np.empty((0, n_rows)), counts=counts)

    def slice_rows(self, span: slice) -> Documents:
        """Return a copy of the documents in `span`."""
        rows = super().slice_rows(span)
        return Documents(rows.codes, rows.numbers, rows.weights, counts=self.counts[span])


def read_counts(X: Any, known_words: Words | None = None) -> tuple[sparse.csr_array, Words | None]:
    """Return `X` as sparse counts, and its column names or None, in the order of `known_words`."""
    X = to_pandas(X)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X).fillna(0)
        X = X if known_words is None else X.reindex(columns=pd.Index(known_words), fill_value=0)
    words = tuple(X.columns) if isinstance(X, pd.DataFrame) else None
    if words is not None:
        require(X.columns.is_unique, "X has duplicate column names. Rename them.")
        text_columns = (
            [name for name, dtype in X.dtypes.items() if not is_numeric_dtype(dtype)]
            if len(X)
            else []
        )
        require(
            not text_columns,
            f"Columns {format_values(text_columns)} are not counts. {_VECTORIZER_HINT}",
        )
        if known_words is not None and words != known_words:
            absent = set(known_words) - set(words)
            require(
                not absent, f"X lacks the columns {format_values(absent)}. Add them, with zeros."
            )
            X, words = X[list(known_words)], known_words
    elif isinstance(X, list | tuple | np.ndarray | pd.Series) and np.ndim(X) == 1 and len(X):
        require(not isinstance(next(iter(X)), str), f"X holds text, not counts. {_VECTORIZER_HINT}")
    checked = check_array(X, "csr", dtype=np.float64, ensure_all_finite=False, ensure_min_samples=0)
    counts = sparse.csr_array(checked)
    if not (counts.has_canonical_format and counts.data.all()):
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    for entry in np.flatnonzero(~(counts.data > 0) | np.isinf(counts.data))[:1]:
        column, value = int(counts.indices[entry]), counts.data[entry]
        raise ValueError(
            f"{'Negative values in data' if value < 0 else 'NaN or inf in data'}: column "
            f"{format_value(words[column] if words else column)} has the count {value}. Use 0 for "
            "none, or NaiveBayes or GaussianBayes for numbers that are not counts."
        )
    return counts, words


def attach_labels(
    counts: sparse.csr_array, y: Any, sample_weight: Any
) -> tuple[sparse.csr_array, LabelledFrame]:
    """Return `counts` without the rows of zero weight, and their labels and weights."""
    n_rows = counts.shape[0]
    sample = read_labelled_frame(Frame([0], [np.arange(n_rows)], n_rows, False), y, sample_weight)
    row_indices = sample.frame.columns[0]
    return counts if len(row_indices) == n_rows else counts[row_indices], sample


_VECTORIZER_HINT = "Count words first, with scikit-learn's CountVectorizer."
