"""An argument has an effect or is refused, and a method works or is absent."""

import copy

import numpy as np
import pytest
from sklearn.base import clone

import bnclassify as bn
from tests.support import EVERY_MODEL, make_mixed_table

X, Y = make_mixed_table(n=80, gaps=0)
EXPERT = bn.NaiveBayes().fit(X, Y).network_
CALLS = {
    "partial_fit": (X, Y),
    "predict_joint_log_proba": (X,),
    "score_samples": (X,),
    "predict_proba_interval": (X[:2],),
    "log_likelihood": (X, Y),
    "aic": (X, Y),
    "bic": (X, Y),
    "sample": (2,),
    "value_of_information": ({"flag": True},),
}


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (bn.NaiveBayes(alpha=100), "alpha"),
        (bn.AODE(alpha=1.0), "alpha"),
        (bn.TAN(parameters="mle", alpha=2), "alpha"),
        (bn.TAN(parameters="bayes", prior_network=EXPERT, alpha=2), "alpha"),
        (bn.KDB(parameters="bayes", equivalent_sample_size=10), "equivalent_sample_size"),
        (bn.GaussianBayes(parameters="mle", prior_mean=0), "prior_mean"),
        (bn.GaussianBayes(parameters="mle", prior_variance={"width": 1}), "prior_variance"),
        (bn.GaussianBayes(parameters="mle", prior_strength=2), "prior_strength"),
        (bn.GaussianBayes(parameters="mle", alpha=2), "alpha"),
        (bn.BeliefNetwork(dag=[], criterion="k2"), "criterion"),
    ],
)
def test_an_argument_with_no_effect_is_refused(model, name):
    with pytest.raises(ValueError, match=f"^{name} would have no effect"):
        model.fit(X, Y)


@pytest.mark.parametrize("model", [*EVERY_MODEL, bn.TAN(parameters="mle")], ids=repr)
def test_hasattr_tells_the_truth(model):
    model = clone(model).fit(X, Y)
    for name, arguments in CALLS.items():
        if hasattr(model, name):
            assert getattr(model, name)(*arguments) is not None
        else:
            with pytest.raises(bn.NotDefinedError, match=f"{name} is not defined: .{{20}}"):
                getattr(model, name)(*arguments)


def test_hasattr_tells_the_truth_before_fitting():
    assert [name for name in CALLS if not hasattr(bn.TAN(), name)] == []
    assert [name for name in CALLS if hasattr(bn.AutoBayes(), name)] == []
    assert not hasattr(bn.GaussianBayes(parameters="mle"), "predict_proba_interval")


def test_a_subclass_is_not_saved_as_its_base(tmp_path):
    class Contrary(bn.TAN):
        def predict(self, X):
            return super().predict(X)[::-1]

    with pytest.raises(TypeError, match="Contrary would come back"):
        Contrary().fit(X, Y).save(tmp_path / "model.bnc")
    assert not list(tmp_path.iterdir())


def test_shap_may_clear_the_names_and_pass_an_array():
    model = bn.TAN().fit(X, Y)
    cleared = copy.deepcopy(model)
    cleared.feature_names_in_ = None
    assert np.array_equal(cleared.predict_proba(X.to_numpy()), model.predict_proba(X))
    assert not hasattr(model.fit(X.to_numpy(), Y), "feature_names_in_")


def test_no_classifier_has_more_than_three_of_our_classes_above_it():
    for model in EVERY_MODEL:
        assert sum(kind.__module__.startswith("bnclassify") for kind in type(model).__mro__) <= 4
