"""Bayesian network classifiers: exact, fast and easy to look at."""

from bnclassify import datasets
from bnclassify.estimators.aode import AODE
from bnclassify.estimators.auto import AutoBayes
from bnclassify.estimators.belief import BeliefNetwork
from bnclassify.estimators.gaussian import GaussianBayes
from bnclassify.estimators.loading import load
from bnclassify.estimators.many_dependence import KDB, FullBayes, SemiNaiveBayes
from bnclassify.estimators.multinomial import MultinomialBayes
from bnclassify.estimators.naive import NaiveBayes
from bnclassify.estimators.one_dependence import SPODE, TAN
from bnclassify.evaluation.comparison import compare
from bnclassify.evaluation.confidence import ArcConfidence, arc_confidence
from bnclassify.evaluation.results import Comparison
from bnclassify.plotting.elimination import Elimination
from bnclassify.plotting.explanation import Explanation
from bnclassify.plotting.graph import Graph
from bnclassify.plotting.sensitivity import Sensitivity
from bnclassify.structure.given_graph import TrainingCounts
from bnclassify.utils.errors import (
    BNClassifyWarning,
    ImpossibleRowWarning,
    LimitError,
    NotDefinedError,
    PooledStatesWarning,
    SimilarStatesWarning,
    SuspectColumnWarning,
    UnknownCategoryWarning,
)

__version__ = "0.2.0"

__all__ = [
    "AODE",
    "KDB",
    "SPODE",
    "TAN",
    "ArcConfidence",
    "AutoBayes",
    "BNClassifyWarning",
    "BeliefNetwork",
    "Comparison",
    "Elimination",
    "Explanation",
    "FullBayes",
    "GaussianBayes",
    "Graph",
    "ImpossibleRowWarning",
    "LimitError",
    "MultinomialBayes",
    "NaiveBayes",
    "NotDefinedError",
    "PooledStatesWarning",
    "SemiNaiveBayes",
    "Sensitivity",
    "SimilarStatesWarning",
    "SuspectColumnWarning",
    "TrainingCounts",
    "UnknownCategoryWarning",
    "arc_confidence",
    "compare",
    "datasets",
    "load",
]
