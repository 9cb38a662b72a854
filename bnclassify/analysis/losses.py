"""scikit-learn's probability metrics, for test rows that lack a class or have an unknown one."""

import numpy as np

from bnclassify.utils.arrays import Floats, Ints


def compute_probability_metrics(probabilities: Floats, labels: Ints) -> dict[str, float]:
    """Return the log loss, the Brier score and the mean one-versus-rest area under the ROC curve.

    Each of `labels` is a column index of `probabilities`, or -1 for an unknown class, which has
    probability zero. The area is over the classes that have both positive and negative rows.
    """
    from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

    is_binary, classes = probabilities.shape[1] == 2, np.arange(-1, probabilities.shape[1])
    # Rows that were computed in float32 do not sum to 1 within scikit-learn's tolerance.
    padded = np.pad(probabilities / probabilities.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))
    scored = [label for label in np.unique(labels) if label >= 0 and (labels != label).any()]
    areas = [
        roc_auc_score(labels == label, probabilities[:, label])
        for label in (scored[-1:] if is_binary else scored)
    ]
    return {
        "log_loss": log_loss(labels, padded, labels=classes),
        "brier": brier_score_loss(labels, padded, labels=classes, scale_by_half=is_binary),
        "auc": float(np.mean(areas)) if areas else np.nan,
    }
