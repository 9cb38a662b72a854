import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mutual_info_score

import bnclassify as bn
from tests.support import make_mixed_table

X, Y = make_mixed_table(gaps=0)


def test_bayes_rule_by_name():
    model = bn.NaiveBayes().fit(X, Y)
    explanation = model.explain({"colour": "red", "shape": "box"}, label="cow")
    colour, shape = model.cpd("colour")["red"], model.cpd("shape")["box"]
    assert_allclose(explanation.prior, model.cpd("kind").iloc[0])
    assert_allclose(explanation.likelihood, colour * shape)
    assert explanation.evidence == pytest.approx(explanation.prior @ explanation.likelihood)
    assert_allclose(
        explanation.posterior, explanation.prior * explanation.likelihood / explanation.evidence
    )
    assert explanation.to_frame()["probability"].iloc[-1] == pytest.approx(
        explanation.posterior["cow"]
    )
    assert "P(kind = cow) went from" in repr(explanation)
    assert repr(explanation).splitlines()[2].split() == [
        "prior",
        "likelihood",
        "evidence",
        "posterior",
    ]


def test_in_naive_bayes_a_contribution_is_a_likelihood_ratio():
    X, y = bn.datasets.load_votes()
    model = bn.NaiveBayes().fit(X, y)
    for row in (X.iloc[2], X[2:3], X.iloc[2].to_dict(), X.iloc[2].tolist()):
        for name, value in model.explain(row, "democrat").contributions.items():
            column = model.cpd(name)[X.loc[2, name]]
            assert value == pytest.approx(np.log(column["democrat"] / column["republican"]))
    with pytest.raises(ValueError, match="one row"):
        model.explain(X[:2])
    with pytest.raises(ValueError, match="'crimes'"):
        model.explain({"crimes": "y"})


def test_certain_and_impossible_rows_can_be_explained():
    model = bn.NaiveBayes(parameters="mle").fit([["u", "p"], ["v", "q"]], ["a", "b"])
    explanation = model.explain(["u", "p"])
    assert explanation.contributions.tolist() == [np.inf, np.inf]
    assert "100.0%" in explanation.plot().to_svg()
    with pytest.warns(bn.ImpossibleRowWarning):
        explanation = model.explain(["u", "q"])
    assert (explanation.evidence, explanation.posterior.tolist()) == (0, [0.5, 0.5])


@pytest.mark.parametrize("model", [bn.TAN(), bn.AODE(), bn.GaussianBayes()], ids=repr)
def test_value_of_information_is_the_expected_drop_in_entropy(model):
    evidence = {"colour": "red", "width": 1.0}
    values = model.fit(X, Y).value_of_information(evidence)
    assert set(values.index) == {"shape", "height", "flag"}
    assert values.is_monotonic_decreasing
    after = sum(
        probability * stats.entropy(model.query("kind", {**evidence, "shape": state}))
        for state, probability in model.query("shape", evidence).items()
    )
    assert values["shape"] == pytest.approx(stats.entropy(model.query("kind", evidence)) - after)


def test_value_of_a_continuous_cell_matches_simulation():
    model = bn.GaussianBayes().fit(X, Y)
    rows = model.sample(60_000, random_state=0).assign(
        colour=None, shape=None, flag=None, height=np.nan
    )
    expected = (
        stats.entropy(model.query("kind")) - stats.entropy(model.predict_proba(rows), axis=1).mean()
    )
    assert model.value_of_information({})["width"] == pytest.approx(expected, abs=0.004)
    assert model.arc_strengths()["kind", "width"] == pytest.approx(expected, abs=0.01)


def test_strengths_and_importances_are_mutual_information():
    text = X[["colour", "shape", "flag"]]
    model = bn.SPODE(super_parent="shape").fit(text, Y)
    information = np.array([mutual_info_score(text[name], Y) for name in text])
    # Chance gives a mutual information of about its degrees of freedom over 2n.
    corrected = (information - (text.nunique() - 1) * (Y.nunique() - 1) / (2 * len(Y))).clip(0)
    assert_allclose(model.feature_importances_, corrected / corrected.sum(), atol=0.01)
    joint_information = mutual_info_score(X["colour"], X["shape"] + Y)
    assert model.arc_strengths()["shape", "colour"] == pytest.approx(
        joint_information - information[0]
    )
    assert model.arc_strengths()["kind", "colour"] == pytest.approx(
        joint_information - mutual_info_score(X["colour"], X["shape"])
    )
    exact = bn.SPODE(super_parent="shape", parameters="mle").fit(text, Y)
    given = bn.BeliefNetwork.from_pgmpy(exact.network_, "kind")
    assert_allclose(given.arc_strengths(), model.arc_strengths(), atol=1e-9)
    assert bn.BeliefNetwork(dag=[("kind", "shape")]).fit(text, Y).feature_importances_.tolist() == [
        0,
        1,
        0,
    ]


def test_a_feature_outside_the_blanket_has_no_importance():
    model = bn.BeliefNetwork(dag=[("kind", "flag"), ("flag", "colour")]).fit(X, Y)
    assert model.feature_importances_.tolist() == [0, 0, 0, 0, 1]
