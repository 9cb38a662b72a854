"""Cross-validation of this library's classifiers and of other scikit-learn classifiers."""

import warnings
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numba.core.event import install_timer
from sklearn.base import clone

from bnclassify.analysis.cpd_frames import build_dataframe
from bnclassify.analysis.decisions import choose_min_cost_actions, read_costs
from bnclassify.analysis.losses import compute_probability_metrics
from bnclassify.data.frames import read_frame, to_pandas
from bnclassify.data.indexes import build_flat_index
from bnclassify.data.reader import emit_warnings
from bnclassify.data.targets import learn_target, read_labelled_frame
from bnclassify.data.variables import Categories
from bnclassify.estimators.base import ESTIMATORS, Predictor
from bnclassify.evaluation.baseline_preprocessing import add_preprocessing, build_column
from bnclassify.evaluation.given_networks import FrozenClassifier, freeze_given
from bnclassify.evaluation.results import LOSSES, Comparison
from bnclassify.utils.arrays import Ints
from bnclassify.utils.errors import (
    BNClassifyWarning,
    LimitError,
    UnknownCategoryWarning,
    format_values,
    require,
)
from bnclassify.utils.runtime import configure_execution, track_progress

_DEFAULT_MODEL_NAMES = (
    "NaiveBayes",
    "SPODE",
    "TAN",
    "AODE",
    "KDB",
    "SemiNaiveBayes",
    "BeliefNetwork",
    "FullBayes",
)


def compare(
    X: Any,
    y: Any,
    models: Any = None,
    cv: Any = 5,
    *,
    scoring: Any = None,
    groups: Any = None,
    costs: pd.DataFrame | None = None,
    random_state: int = 0,
    verbose: bool | str = "auto",
) -> Comparison:
    """Cross-validate several classifiers on the same folds.

    Bins and structures are learnt inside each fold. A network from `from_file`, `from_tables` or
    `from_pgmpy` is not refitted: it is scored as given, on the same test rows.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The features.
    y : array-like of shape (n_rows,)
        The labels.
    models : list or dict of classifiers, optional
        By default, every classifier of this library that suits the table. Any scikit-learn
        classifier may be included. Unless it is a Pipeline, it gets text and categories one-hot
        coded and missing numbers filled with the median.
    cv : int or scikit-learn splitter, default 5
        A number gives shuffled, stratified folds.
    scoring : str, scorer, or a list or dict of them, optional
        More scores, as scikit-learn's ``cross_validate`` takes them. Higher is better.
    groups : array-like of shape (n_rows,), optional
        Rows of one group, such as one patient, stay in one fold.
    costs : DataFrame, optional
        A row for each action and a column for each true class. It adds the mean ``cost`` of the
        actions that each model decides on.
    random_state : int, default 0
        The seed of that shuffle.
    verbose : bool or "auto", default "auto"
        Whether to show progress.

    Returns
    -------
    Comparison
        With ``.table`` and ``.plot()``. The row ``baseline`` always predicts the class frequencies.
        ``p_worse`` judges by the first of `scoring`, or else the cost, or else the Brier score; by
        the error if some model gives no probabilities.

    Examples
    --------
    >>> from bnclassify import TAN, NaiveBayes, compare, datasets
    >>> result = compare(*datasets.load_votes(), models=[NaiveBayes(), TAN()])
    >>> result.table["error"].idxmin()
    'TAN'
    """
    from sklearn.dummy import DummyClassifier

    X = to_pandas(X)
    sample = read_labelled_frame(read_frame(X), y, None)
    target, labels = learn_target(sample), np.empty(sample.frame.n_rows, np.int64)
    target.encode(sample.labels, labels)
    table = build_dataframe(sample.frame.names, [*map(build_column, sample.frame.columns)])
    true_labels = build_column(np.fromiter(target.states, object)[labels]).rename(target.name)
    splits = _make_splits(cv, table, labels, groups, random_state)
    scorer = _FoldScorer(
        target, _resolve_scorers(scoring), None if costs is None else read_costs(costs, target)
    )
    models_by_name = _name_models(_build_default_models(table) if models is None else models)
    models_by_name[_make_unique_name("baseline", models_by_name)] = DummyClassifier()
    frozen = {
        name: freeze_given(model, target, has_column_names=sample.frame.named)
        for name, model in models_by_name.items()
    }
    scores, skipped = {}, {}
    with configure_execution(1, verbose), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BNClassifyWarning)
        for name in track_progress(models_by_name, "Comparing"):
            is_refitted = frozen[name] is None
            # A training fold may lack a rare category, but a given network should have them all.
            warnings.simplefilter("ignore" if is_refitted else "always", UnknownCategoryWarning)
            model = models_by_name[name] if is_refitted else frozen[name]
            try:
                scores[name] = _cross_validate(model, table, true_labels, splits, scorer)
            except LimitError as error:
                if models is not None:
                    raise
                skipped[name] = str(error)
    emit_warnings({warning.category: str(warning.message) for warning in caught}.items())
    folds = pd.concat(scores, names=["model", "fold"]).reset_index()
    ranking_scores = [*scorer.extra_scorers, *["cost"] * (costs is not None)]
    ranking_scores.append("error" if folds["brier"].isna().any() else "brier")
    overlap = float(np.mean([len(test) / len(train) for train, test in splits]))
    return Comparison(folds, skipped, ranking_scores[0], overlap)


def _make_splits(cv: Any, table: pd.DataFrame, labels: Ints, groups: Any, seed: int) -> list[Any]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

    if groups is not None:
        groups = pd.factorize(pd.Series(to_pandas(groups)))[0]
        require(
            len(groups) == len(table) and groups.min() >= 0,
            f"groups must name the group of each of the {len(table):,} rows, with none missing.",
        )
    if isinstance(cv, int | np.integer | None):
        splitter_type = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = splitter_type(5 if cv is None else cv, shuffle=True, random_state=seed)
    splits = list(check_cv(cv).split(table, labels, groups))
    require(
        groups is None or not any(np.isin(groups[a], groups[b]).any() for a, b in splits),
        "cv puts rows of one group on both sides of a split. Pass a number, or a GroupKFold.",
    )
    return splits


def _build_default_models(table: pd.DataFrame) -> list[Any]:
    numbers = table.select_dtypes("number").to_numpy(np.float64, na_value=np.nan)
    supports_gaussian = numbers.size and not np.isinf(numbers).any()
    calls: list[tuple[str, dict[str, Any]]] = [
        (name, {}) for name in (*_DEFAULT_MODEL_NAMES, *["GaussianBayes"] * bool(supports_gaussian))
    ]
    calls += [("TAN", {"parameters": "conditional"}), ("AutoBayes", {})]
    return [ESTIMATORS[name](**arguments) for name, arguments in calls]


def _name_models(models: Any) -> dict[str, Any]:
    models_by_name = dict(models) if isinstance(models, Mapping) else {}
    for model in () if models_by_name else [models] if hasattr(models, "fit") else models:
        name = " ".join(repr(model).split()).removesuffix("()")
        models_by_name[
            _make_unique_name(name if len(name) <= 50 else type(model).__name__, models_by_name)
        ] = model
    require(models_by_name, "models is empty. Give at least one classifier.")
    return models_by_name


def _make_unique_name(name: str, reserved_names: Container[str]) -> str:
    return _make_unique_name(f"{name}'", reserved_names) if name in reserved_names else name


def _resolve_scorers(scoring: Any) -> dict[str, Any]:
    from sklearn.metrics import get_scorer

    if not isinstance(scoring, Mapping):
        scorers = [scoring] if isinstance(scoring, str) or callable(scoring) else scoring or ()
        scoring = {s if isinstance(s, str) else f"score{n or ''}": s for n, s in enumerate(scorers)}
    reserved_names = set(scoring) & {
        *LOSSES,
        "auc",
        "p_worse",
        "model",
        "fold",
        "n_parameters",
        "seconds",
    }
    require(
        not reserved_names,
        f"The table has {format_values(reserved_names)} already. Leave it out of scoring, or "
        "rename it.",
    )
    return {name: get_scorer(scorer) for name, scorer in scoring.items()}


@dataclass(frozen=True)
class _FoldScorer:
    """Scores one fold, even if its training or test rows lack a class."""

    target: Categories
    extra_scorers: dict[str, Any]
    costs: pd.DataFrame | None

    def __call__(self, fitted: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
        classes = build_flat_index(self.target.states)
        labels, extra_scores = classes.get_indexer(y), dict.fromkeys(self.extra_scorers, np.nan)
        if hasattr(fitted, "predict_proba"):
            columns = classes.get_indexer(build_flat_index(fitted.classes_))
            extra_count = int((columns < 0).sum())  # classes of a given network that y lacks
            columns[columns < 0] = len(classes) + np.arange(extra_count)
            probabilities = np.zeros((len(y), len(classes) + extra_count))
            probabilities[:, columns] = fitted.predict_proba(X)
            scores = compute_probability_metrics(probabilities, labels)
            if extra_count and len(classes) == 2:
                scores["brier"] /= 2  # the scale of the other models' binary scores
        else:
            probabilities = np.eye(len(classes))[
                classes.get_indexer(build_flat_index(fitted.predict(X)))
            ]
            scores = dict.fromkeys(("log_loss", "brier", "auc"), np.nan)
        if self.costs is not None:
            costs = self.costs.reset_index(drop=True)
            actions = choose_min_cost_actions(pd.DataFrame(probabilities[:, : len(classes)]), costs)
            scores["cost"] = costs.to_numpy()[actions, labels].mean()
        for name, scorer in self.extra_scorers.items():
            # Without predict_proba, the scores that need probabilities stay NaN.
            with suppress(*[AttributeError] * (not hasattr(fitted, "predict_proba"))):
                extra_scores[name] = scorer(fitted, X, y)
        error = (probabilities.argmax(axis=1) != labels).mean()
        return {
            "error": error,
            **scores,
            **extra_scores,
            "n_parameters": getattr(fitted, "n_parameters_", np.nan),
        }


def _cross_validate(
    model: Any, X: pd.DataFrame, y: pd.Series, splits: list[Any], scorer: _FoldScorer
) -> pd.DataFrame:
    from sklearn.dummy import DummyClassifier
    from sklearn.model_selection import cross_validate

    if isinstance(model, Predictor):
        model = clone(model).set_params(verbose=False)
    elif not (hasattr(model, "steps") or isinstance(model, DummyClassifier | FrozenClassifier)):
        model, X = add_preprocessing(model, X)
    for _ in range(2):  # once more, if the first time was spent on compiling
        compile_seconds: list[float] = []
        with install_timer("numba:compiler_lock", compile_seconds.append):
            folds = pd.DataFrame(
                cross_validate(model, X, y, cv=splits, scoring=scorer, error_score="raise")
            )
        seconds = folds.pop("fit_time") + folds.pop("score_time")
        if sum(compile_seconds) < 0.05 * seconds.sum():
            break
    return folds.rename(columns=lambda name: name.removeprefix("test_")).assign(seconds=seconds)
