"""Arguments that classifiers share: their documentation, and the learners that they name."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from bnclassify.data.reader import TrainingDataReader
from bnclassify.learning.dirichlet_estimator import (
    DirichletEstimator,
    EffectivePriorEstimator,
    HierarchicalEstimator,
    PseudoCountEstimator,
)
from bnclassify.utils.errors import check_between, check_choice, require

_SHARED_DOCS = {
    "required": """list of (parent, child), optional
    Arcs that the structure must have.""",
    "forbidden": """list of (parent, child), optional
    Arcs that the structure must not have.""",
    "tiers": """list of lists of names, optional
    Variables in the order in which they arise: no arc runs from a later tier to an earlier one. A
    variable in no tier is free.""",
    "parameters": """{"hierarchical", "bayes", "mle"}, default "hierarchical"
    How tables are estimated: each row shrunk toward the estimate with one parent fewer, by a
    strength chosen from the counts; the predictive distribution under pseudo-counts; or relative
    frequencies. `NaiveBayes`, `TAN`, `KDB` and `BeliefNetwork` also take "conditional", which fits
    the tables, and any arcs that are learnt, to predict the class.""",
    "monotone": """dict, optional
    With ``parameters="conditional"`` and two classes, ``{name: 1 or -1}``: the probability of
    ``classes_[1]`` never falls (1) or never rises (-1) along the states of that feature. Text
    with more than two states must be an ordered ``Categorical``.""",
    "alpha": """float, optional
    With ``parameters="bayes"``, the pseudo-count of each entry, the class prior's included; by
    default 1.""",
    "prior_network": """pgmpy DiscreteBayesianNetwork, optional
    With ``parameters="bayes"``, an expert's network that sets the pseudo-counts in place of
    `alpha`. Its structure may differ from the model's.""",
    "equivalent_sample_size": """float, optional
    How many rows `prior_network`, or a given network in `partial_fit`, is worth; by default 10.""",
    "em": """bool or int, default False
    Whether to refine the tables by expectation-maximisation, which learns from incomplete rows and
    from rows with no label. A number is the maximum number of iterations; True allows 200.""",
    "bins": """{"auto", "mdl"}, int, None or dict, default "auto"
    How numbers are cut: MDL with at least three bins, plain MDL, or a number of quantile bins. In
    `NaiveBayes`, `TAN`, `KDB` and `BeliefNetwork`, None leaves them as linear Gaussian nodes. A
    dict maps a column to any of these, or to its cut points. With ``parameters="conditional"``,
    "auto" is about 40 quantile bins and the MDL cuts.""",
    "special_values": """dict or list, optional
    Codes among numbers, as ``{name: [values]}`` or one list for all numeric columns. Each is a
    state of its own, outside the bins, their smoothing and `monotone`. With automatic bins, a
    column that is not named has its codes detected; an empty list turns that off.""",
    "categorical_features": """"from_dtype", "all" or array-like, default "from_dtype"
    Numeric columns to read as categories, by name, position or mask.""",
    "missing": """{"marginalize", "state"}, default "marginalize"
    Whether a missing value is summed out, or is a state of its own in columns that had one in
    training. Models that take ``parameters="conditional"`` default to "auto", which is "state" with
    those parameters and "marginalize" with the others.""",
    "handle_unknown": """{"marginalize", "error"}, default "marginalize"
    What becomes of a category that is first met when predicting.""",
    "class_prior": """"uniform", array-like or dict, optional
    Class probabilities to use in place of learnt ones: in the order of ``classes_``, or by
    label.""",
    "n_jobs": """int, default -1
    The number of threads; -1 means all cores, or ``OMP_NUM_THREADS`` if that is fewer, as it is
    in a joblib worker. Results do not depend on it.""",
    "verbose": """bool or "auto", default "auto"
    Whether to show progress. "auto" does after three seconds, on a terminal or in a notebook.""",
}


def add_shared_docs[Kind: type](estimator_type: Kind) -> Kind:
    """Put the shared arguments that a classifier has in place of ``{shared}`` in its docstring."""
    if estimator_type.__doc__ and (
        placeholder := re.search(r"^( *)\{shared\}", estimator_type.__doc__, re.MULTILINE)
    ):
        undocumented = {field.name for field in fields(estimator_type) if field.init} - set(
            re.findall(r"(\w+) : ", estimator_type.__doc__)
        )
        text = "\n".join(
            f"{name} : {description}"
            for name, description in _SHARED_DOCS.items()
            if name in undocumented
        )
        estimator_type.__doc__ = estimator_type.__doc__.replace(
            placeholder[0], textwrap.indent(text, placeholder[1])
        )
    return estimator_type


def find_non_default(classifier: Any, names: Iterable[str]) -> list[str]:
    """Return the `names` of the arguments that differ from their defaults."""
    values = {name: (getattr(classifier, name), getattr(type(classifier), name)) for name in names}
    return [
        name
        for name, (value, default) in values.items()
        if not (value is default or (np.isscalar(value) and value == default))
    ]


def reject_unused(classifier: Any, names: Iterable[str], reason: str) -> None:
    """Raise a ValueError if an argument in `names` is set, since it would have no effect."""
    for name in find_non_default(classifier, names):
        raise ValueError(f"{name} would have no effect: {reason}. Or leave {name} out.")


def reject_unbinned(classifier: Any, reader: TrainingDataReader) -> None:
    """Refuse ``bins=None`` on a classifier that has no Gaussian nodes."""
    require(
        not reader.has_unbinned_columns,
        f"{type(classifier).__name__} needs bins. To leave numbers unbinned, use NaiveBayes, TAN, "
        "KDB, BeliefNetwork or GaussianBayes.",
    )


def get_pseudo_count(classifier: Any) -> float | None:
    """Return `alpha` where a classifier's `parameters` use one, and otherwise None."""
    if classifier.parameters not in ("bayes", "auto"):
        reject_unused(classifier, ["alpha"], "pseudo-counts need parameters='bayes'")
        return None
    alpha = 1.0 if classifier.alpha is None else classifier.alpha
    check_between("alpha", alpha, 0)
    return float(alpha)


def get_prior_sample_size(classifier: Any) -> float:
    """Return the validated `equivalent_sample_size` of `classifier`, or its default."""
    size = 10.0 if classifier.equivalent_sample_size is None else classifier.equivalent_sample_size
    check_between("equivalent_sample_size", size, 0)
    return float(size)


def build_dirichlet_estimator(classifier: Any) -> DirichletEstimator:
    """Return the learner that a classifier's `parameters` and their prior name."""
    check_choice("parameters", classifier.parameters, ("hierarchical", "bayes", "mle"))
    alpha = get_pseudo_count(classifier)
    if classifier.prior_network is not None:
        require(alpha, "prior_network sets pseudo-counts, so it needs parameters='bayes'.")
        reject_unused(classifier, ["alpha"], "prior_network sets the pseudo-counts")
        from bnclassify.discrete.expert_prior import ExpertPriorEstimator

        return ExpertPriorEstimator(classifier.prior_network, get_prior_sample_size(classifier))
    reject_unused(classifier, ["equivalent_sample_size"], "it needs a prior_network")
    if classifier.parameters == "hierarchical":
        return EffectivePriorEstimator(HierarchicalEstimator())
    return PseudoCountEstimator(alpha or 0)
