"""What the classifiers that take ``parameters="conditional"`` share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from bnclassify.estimators.arguments import reject_unused
from bnclassify.learning.learner import Learner
from bnclassify.utils.errors import check_choice, require

_METHODS = "hierarchical", "bayes", "mle", "conditional"


def select_learner(classifier: Any) -> Learner:
    """Return the generative or the discriminative learner, as ``classifier.parameters`` names.

    For the latter, the classifier's `_get_arc_options` tells which arcs are required and allowed.
    """
    check_choice("parameters", classifier.parameters, _METHODS)
    check_choice("missing", classifier.missing, ("auto", "marginalize", "state"))
    is_discriminative = classifier.parameters == "conditional"
    default_missing = "state" if is_discriminative else "marginalize"
    reader = classifier._build_reader(
        default_missing if classifier.missing == "auto" else classifier.missing
    )
    if not is_discriminative:
        reject_unused(classifier, ["monotone"], "it needs parameters='conditional'")
        return cast(Learner, classifier._build_generative_learner(reader))
    unused = ["alpha", "prior_network", "equivalent_sample_size", "em"]
    reject_unused(
        classifier, unused, "it is for generative parameters, not for parameters='conditional'"
    )
    bins = classifier.bins.values() if isinstance(classifier.bins, Mapping) else [classifier.bins]
    require(
        all(rule is not None for rule in bins),
        "parameters='conditional' fits tables over bins, so bins cannot be None. Its default "
        "bins are fine enough to follow a smooth curve.",
    )
    from bnclassify.discriminative.learner import DiscriminativeLearner

    return DiscriminativeLearner(
        reader=replace(reader, monotone=classifier.monotone),
        class_prior=classifier.class_prior,
        **classifier._get_arc_options(),
    )
