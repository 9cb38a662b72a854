"""Open a saved model."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bnclassify.estimators.base import ESTIMATORS
from bnclassify.io.networks.interchange import IMPORT_FORMATS
from bnclassify.io.saved import archive
from bnclassify.learning.model import PredictiveModel
from bnclassify.utils.errors import require
from bnclassify.utils.files import PathLike


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    classifier
        A fitted classifier of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, foreign, too large, or from a newer release.
    """
    file = Path(path).expanduser()
    if file.suffix.lower() in IMPORT_FORMATS and file.is_file() and not zipfile.is_zipfile(file):
        raise ValueError(
            f"Cannot load {os.fspath(path)}: load opens only what save wrote. For a network in "
            f"another format, call BeliefNetwork.from_file({os.fspath(path)!r}, target)."
        )
    return archive.read_archive(path, _build_estimator)


def _build_estimator(classifier: str, arguments: dict[str, Any], model: PredictiveModel) -> Any:
    estimator_type = ESTIMATORS[classifier]
    require(
        isinstance(model, estimator_type._model_type),
        f"It holds the wrong kind of model for {classifier}.",
    )
    with np.errstate(all="raise", under="ignore"):
        prior = np.exp(model.compute_log_joint(model.schema.create_missing_rows(1))).sum()
    require(
        abs(prior - 1) < 1e-6 if model.is_generative else prior > 0, "Its probabilities are wrong."
    )
    loaded = estimator_type(**arguments)
    loaded._model = model
    return loaded
