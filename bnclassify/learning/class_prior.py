"""Class probabilities that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.variables import Categories
from bnclassify.utils.arrays import Floats
from bnclassify.utils.errors import check_choice, format_values, require


def read_class_prior(class_prior: Any, target: Categories) -> Floats | None:
    """Return the argument `class_prior` as probabilities in class order, or None if it is None."""
    n_classes = len(target.states)
    if class_prior is None or isinstance(class_prior, str):
        check_choice("class_prior (if not probabilities)", class_prior, (None, "uniform"))
        return None if class_prior is None else np.full(n_classes, 1 / n_classes)
    if isinstance(class_prior, Mapping | pd.Series):
        by_code = {
            target.vocabulary.find(label): probability for label, probability in class_prior.items()
        }
        require(
            sorted(by_code) == list(range(n_classes)),
            f"class_prior has the labels {format_values(class_prior.keys())}; "
            f"y has {format_values(target.states)}.",
        )
        class_prior = [by_code[code] for code in range(n_classes)]
    prior = np.asarray(class_prior, np.float64)
    require(
        prior.shape == (n_classes,),
        f"class_prior has {prior.size} probabilities, but y has {n_classes} classes: "
        f"{format_values(target.states)}.",
    )
    require(
        (prior >= 0).all() and abs(prior.sum() - 1) <= 0.0101,  # thirds may be written as 0.33
        f"class_prior must be probabilities that sum to 1; got {format_values(prior.tolist())}.",
    )
    return np.asarray(prior / prior.sum())
