"""Columns with many states, and unknown values or labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from bnclassify.data.frames import read_frame
from bnclassify.data.reader import TrainingDataReader
from bnclassify.utils import limits
from tests.support import make_mixed_table


def make_code_frame(numbers):
    return pd.DataFrame({"code": [f"k{number}" for number in numbers]})


@pytest.mark.parametrize(
    "estimator", [bn.NaiveBayes, bn.TAN, bn.AODE, bn.GaussianBayes, bn.AutoBayes]
)
@pytest.mark.parametrize("n", [501, 5000])
def test_thousands_of_states_are_kept(estimator, n):
    numbers = np.arange(4 * n) % n
    model = estimator().fit(make_code_frame(numbers), numbers % 2)
    assert len(model.states_["code"]) == n
    assert model.score(make_code_frame(numbers), numbers % 2) == 1


@pytest.mark.filterwarnings("ignore", category=bn.SuspectColumnWarning)
def test_a_first_batch_or_a_frequency_table_is_not_taken_for_identifiers():
    X, y = make_code_frame(range(600)), np.arange(600) % 2
    assert bn.NaiveBayes().partial_fit(X, y).partial_fit(X, y).score(X, y) == 1
    assert bn.NaiveBayes().fit(X, y, 4).score(X, y) == 1


@pytest.mark.parametrize("batches", [1, 4])
def test_an_identifier_is_ignored_at_any_size(batches):
    X, y = make_mixed_table(n=40_000)
    X = X[["colour"]]
    with_id, model = X.join(make_code_frame(X.index)), bn.TAN()
    with pytest.warns(bn.BNClassifyWarning, match="identifier"):  # noqa: PT031
        for rows in np.split(X.index.to_numpy(), batches):
            model.partial_fit(with_id.loc[rows], y[rows])
    assert_allclose(model.predict_proba(with_id), bn.TAN().fit(X, y).predict_proba(X))


def test_a_category_over_the_state_limit_raises(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 600)
    with pytest.raises(bn.LimitError, match="'code' has 601 states; the limit is 600"):
        bn.NaiveBayes().fit(make_code_frame(np.arange(6010) % 601), np.arange(6010) % 2)


ANSWERS = pd.DataFrame({"x": ["yes", "no"] * 2})


@pytest.mark.parametrize("estimator", [bn.NaiveBayes, bn.AODE, bn.GaussianBayes, bn.AutoBayes])
def test_invalid_values_and_labels_raise(estimator):
    model = estimator().fit(ANSWERS, list("pqpq"))
    for record in ({"x": "yse"}, pd.Series({"x": "yse"})):
        with pytest.raises(ValueError, match=r"'x' has no state 'yse'.*'no', 'yes'"):
            model.explain(record)
    for values in ([1, 0], [True, False], ["1", "0"]):
        with pytest.raises(ValueError, match=r"'x' has the values.*'no', 'yes'"):
            model.predict(pd.DataFrame({"x": values}))
    with pytest.raises(ValueError, match=r"None of the labels is a class.*'p', 'q'"):
        model.score(ANSWERS, [0, 1, 0, 1])
    assert_allclose(model.predict_proba({"x": "yes"}), model.predict_proba(ANSWERS[:1]))


def test_a_later_batch_cannot_replace_text_with_numbers():
    model = bn.NaiveBayes().fit(ANSWERS, list("pqpq"))
    with pytest.raises(ValueError, match="'x' has the values 1, 0"):
        model.partial_fit(pd.DataFrame({"x": [1, 0]}), list("pq"))


def test_a_dict_may_omit_features():
    model = bn.TAN().fit(*make_mixed_table())
    record = {"colour": "red", "width": 1.5}
    assert_allclose(model.predict_proba(record)[0], model.query("kind", record))
    with pytest.raises(ValueError, match="Unknown variable 'color'"):
        model.predict({"color": "red"})


def test_encoding_marks_rows_with_unknown_values():
    schema, _ = TrainingDataReader().read(ANSWERS, list("pqpq"))
    assert schema.encode(read_frame(ANSWERS), "error").unknown == {}
    with pytest.warns(bn.UnknownCategoryWarning):
        rows = schema.encode(read_frame([["yes"], ["zzz"], [None]]), "marginalize")
    assert rows.unknown[0].tolist() == [False, True, False]


def test_a_column_equal_to_a_named_y_gets_a_warning():
    X, y = make_mixed_table()
    with pytest.warns(bn.SuspectColumnWarning, match="'copy' of X equals y"):
        bn.TAN().fit(X.assign(copy=y.astype("category")), y)


@pytest.mark.parametrize(
    ("y", "classes"),
    [([0, 1, -1, 1], [0, 1]), (["a", "b", -1, "b"], ["a", "b"]), ([-1, 1, -1, 1], [-1, 1])],
)
def test_minus_one_means_unlabelled_with_em(y, classes):
    assert bn.NaiveBayes(em=True).fit(ANSWERS, y).classes_.tolist() == classes
    assert -1 in bn.NaiveBayes().fit(ANSWERS, y).classes_.tolist()


def test_a_saved_model_with_pooled_states_and_case_variants_predicts_the_same():
    model = bn.load(Path(__file__).with_name("pooled-0.1.0.bnc"))
    rows = [["Good", "big", 0.15], ["good", "new", "< 0.25"], ["?", "?", 0.35]]
    rows += [["nan", "MID", 0.65], ["m2", "", 0.8]]
    expected = [
        0.6974354588022758,
        0.6373791808232542,
        0.40001781117217206,
        0.5479902680609197,
        0.45486067602464575,
    ]
    assert_allclose(model.predict_proba(rows)[:, 0], expected, rtol=1e-12)
    states, before = model.states_, model.cpd("word", counts=True)["count"].sum()
    model.partial_fit(rows[:4], list("pqpq"))
    assert model.states_ == states
    assert (model.cpd("word", counts=True)["count"].sum() - before).tolist() == [1, 1, 1, 0, 1]
