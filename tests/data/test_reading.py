import datetime as dt
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import bnclassify as bn
from tests.support import make_mixed_table


def compute_entropy(y):
    return stats.entropy(np.unique(y, return_counts=True)[1], base=2)


def compute_reference_mdl_cuts(x, y):
    values = np.unique(x)
    costs = {
        cut: sum(side.sum() * compute_entropy(y[side]) for side in (x < cut, x >= cut))
        for cut in (values[1:] + values[:-1]) / 2
    }
    if not costs:
        return []
    cut = min(costs, key=lambda cut: round(costs[cut], 8))
    low, high = x < cut, x >= cut
    parent, left, right = (len(set(part)) * compute_entropy(part) for part in (y, y[low], y[high]))
    penalty = np.log2(len(x) - 1) + np.log2(3 ** len(set(y)) - 2) - parent + left + right
    if len(x) * compute_entropy(y) - costs[cut] <= penalty:
        return []
    return [
        *compute_reference_mdl_cuts(x[low], y[low]),
        cut,
        *compute_reference_mdl_cuts(x[high], y[high]),
    ]


@pytest.mark.parametrize(("n", "digits"), [(60, 5), (400, 5), (400, 1), (3000, 1), (3000, 0)])
def test_mdl_matches_the_reference_implementation(n, digits):
    rng = np.random.default_rng(n + digits)
    y = rng.integers(0, 3, n)
    x = (2 * y + rng.normal(size=n)).round(digits)
    assert_allclose(
        bn.NaiveBayes(bins="mdl").fit(x[:, None], y).bin_edges_["x0"],
        compute_reference_mdl_cuts(x, y),
    )


def test_automatic_bins_and_their_labels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": rng.random(200),
            "few": rng.choice([1, 2, 8], 200),
            "age": rng.integers(0, 40, 200),
        }
    )
    y = rng.integers(0, 2, 200)
    assert bn.NaiveBayes(bins="mdl").fit(X, y).states_["noise"] == ["any"]
    model = bn.NaiveBayes(bins={"age": [24, 12]}).fit(X, y)
    assert len(model.states_["noise"]) == 4
    assert model.states_["few"] == [1, 2, 8]
    assert model.states_["age"] == ["< 12", "12 to 24", ">= 24"]
    assert model.query("age", {"age": 12}).idxmax() == "12 to 24"


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "int64[pyarrow]", object])
@pytest.mark.parametrize("repeats", [4, 3000])
def test_large_integer_codes_stay_distinct(dtype, repeats):
    accounts = [10**18 + n for n in range(3)]
    X, y = pd.DataFrame({"account": accounts * repeats}, dtype=dtype), list("abc") * repeats
    model = bn.NaiveBayes().fit(X, y)
    assert model.states_["account"] == accounts
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("values", [[False, True], [-128, -127], [126, 127], [2**63, 2**63 + 1]])
@pytest.mark.parametrize("late", [False, True])
def test_long_columns_of_flags_and_codes_are_counted_right(values, late):
    indices = np.random.default_rng(0).integers(0, 2, 9000)
    indices[: 5000 * late] = 0
    X = pd.DataFrame({"x": np.array(values)[indices]})
    y = np.arange(9000) % 2
    counts = bn.NaiveBayes(categorical_features="all").fit(X, y).cpd("x", counts=True)["count"]
    assert counts.columns.tolist() == values
    assert_array_equal(counts, pd.crosstab(y, indices))


@pytest.mark.parametrize("last", [3.0, 3.5])
def test_integers_are_binned_like_floats(last):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 3, 3000), rng.random(3000)
    x = np.append(4 * y[1:] + rng.integers(-5, 5, 2999), last)[:, None]
    integer_edges, shifted = (
        bn.NaiveBayes().fit(x + offset, y, weights).bin_edges_["x0"] for offset in (0, 0.25)
    )
    assert len(integer_edges) > 2
    assert_allclose(integer_edges + 0.25, shifted)


def test_dates_and_durations_are_binned_like_numbers():
    days = np.arange(0, 400, 2)
    y = (days > 99) & (days < 300)
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "wait": pd.to_timedelta(days, "D"),
        }
    )
    model = bn.NaiveBayes().fit(X, y)
    assert model.states_["day"] == ["< 2024-04-09", "2024-04-09 to 2024-10-26", ">= 2024-10-26"]
    assert model.states_["wait"] == ["< 99 days", "99 days to 299 days", ">= 299 days"]
    assert model.bin_edges_["day"][0] == np.datetime64("2024-04-09")
    for other in (
        X.astype(str),
        X.astype(object),
        X.assign(day=X["day"].dt.date),
        X.astype({"day": "M8[s]"}),
    ):
        assert_array_equal(model.predict_proba(other), model.predict_proba(X))
        assert bn.NaiveBayes().fit(other, y).states_ == model.states_
    zoned = X.assign(day=X["day"].dt.tz_localize("Asia/Tokyo"))
    model.fit(zoned, y)
    assert_array_equal(model.predict(zoned.assign(day=zoned["day"].dt.tz_convert("UTC"))), y)
    with pytest.raises(ValueError, match=r"'day'.*'01/02/2024'.*to_datetime"):
        model.predict(X.assign(day="01/02/2024"))


def parse_csv(text, **options):
    table = pd.read_csv(io.StringIO(text), **options)
    return table.iloc[:, :-1], table.iloc[:, -1]


@pytest.mark.parametrize(
    "load", [bn.datasets.load_credit, bn.datasets.load_votes, make_mixed_table]
)
@pytest.mark.parametrize("model", [bn.TAN(), bn.GaussianBayes()], ids=repr)
def test_messy_files_give_the_same_model(load, model):
    table = pd.concat(load(), axis=1)
    table = table.mask(
        (np.arange(len(table)) % 17 == 0)[:, None] & (table.columns == table.columns[1])
    )
    clean = table.to_csv(index=False)
    X, y = parse_csv(clean)
    expected = model.fit(X, y).predict_proba(X)
    variants = [
        parse_csv(clean.replace(",", " , ")),
        parse_csv(table.to_csv(index=False, na_rep=" ")),
        parse_csv(table.to_csv(index=False, sep=";", decimal=","), sep=";", decimal=",")
        if load is not make_mixed_table
        else (X, y),
        parse_csv(clean + ("," * X.shape[1] + "\n") * 3),
    ]
    for messy, labels in variants:
        assert_allclose(model.fit(messy, labels).predict_proba(X), expected)
        assert_allclose(model.fit(X, y).predict_proba(messy)[: len(X)], expected)
    assert_allclose(model.predict_proba(parse_csv(clean.upper())[0]), expected)


def test_unicode_forms_are_one_state():
    forms = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    model = bn.NaiveBayes().fit(
        pd.DataFrame({forms[0]: [*forms, "ｔｅａ", "tea\N{NO-BREAK SPACE}"]}), list("aabb")
    )
    assert model.states_[forms[0]] == [forms[0], "tea"]
    assert model.predict(pd.DataFrame({forms[1]: [forms[1], "TEA"]})).tolist() == ["a", "b"]


def test_case_variants_stay_distinct_with_one_warning():
    X = pd.DataFrame({"gene": ["AA", "Aa", "aa"], "other": ["x", "X", "y"]})
    with pytest.warns(bn.SimilarStatesWarning, match="'AA', 'Aa', 'aa'") as caught:
        model = bn.NaiveBayes(parameters="mle").fit(X, list("abc"))
    assert len(caught) == 1
    assert model.predict(X).tolist() == list("abc")
    with pytest.warns(bn.UnknownCategoryWarning, match="'aA'"):
        assert model.predict([["aA", "Y"]]).tolist() == ["c"]


@pytest.mark.parametrize(
    "spellings",
    [([1, 2], [1.0, 2.0], ["1", "2"], ["1.0", " 2"]), ([True, False], ["TRUE", "false"], [1, 0])],
)
def test_values_match_states_of_another_type(spellings):
    for fitted in spellings:
        model = bn.NaiveBayes(categorical_features="all").fit(
            pd.DataFrame({"x": fitted}), ["a", "b"]
        )
        for given in spellings:
            assert model.predict(pd.DataFrame({"x": given})).tolist() == ["a", "b"]


def test_numbers_as_text_when_predicting():
    X, y = bn.datasets.load_credit()
    model = bn.TAN().fit(X, y)
    assert_array_equal(model.predict_proba(X.astype(str)), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"'age'.*'old'"):
        model.predict(X.assign(age="old"))


def test_suspect_columns_get_a_warning():
    X, y = bn.datasets.load_credit()
    with pytest.warns(bn.SuspectColumnWarning, match="'age' holds whole numbers as text"):
        bn.TAN().fit(X.astype({"age": str}), y)
    with pytest.warns(bn.SuspectColumnWarning, match="'copy' of X equals y"):
        bn.TAN().fit(X.assign(copy=y), y.to_numpy())


@pytest.mark.parametrize("estimator", [bn.NaiveBayes, bn.TAN, bn.AODE, bn.KDB, bn.BeliefNetwork])
@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.filterwarnings("ignore", category=bn.BNClassifyWarning)
def test_an_identifier_changes_nothing(estimator, n):
    X, y = make_mixed_table(n=n + 100)
    with_id = X.assign(id=[f"case {number}" for number in range(len(X))])
    expected = estimator().fit(X[:n], y[:n]).predict_proba(X[n:])
    assert_allclose(
        estimator().fit(with_id[:n], y[:n]).predict_proba(with_id[n:]), expected, atol=1e-9
    )


def test_a_missing_value_can_be_a_state():
    X = pd.DataFrame(
        {"test": [None, 1.5, None, 2.5], "note": ["", "x", None, "x"], "full": list("uuvv")}
    )
    model = bn.NaiveBayes(missing="state").fit(X, list("abab"))
    assert model.states_ == {
        "test": [1.5, 2.5, "(empty)"],
        "note": ["x", "(empty)"],
        "full": ["u", "v"],
        "class": ["a", "b"],
    }
    assert model.predict([[None, None, None], [2.0, "x", None]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("selection", [["width"], [2], [False, False, True, False, False]])
def test_ways_to_name_categorical_features(selection):
    X, y = make_mixed_table(n=40)
    assert list(bn.NaiveBayes(categorical_features=selection).fit(X, y).bin_edges_) == ["height"]


def test_labels_keep_their_spelling_and_the_class_node_its_name():
    X = pd.DataFrame({"class": ["first", "third", "third"]})
    model = bn.NaiveBayes().fit(X, [" yes", "no", "no "])
    assert model.classes_.tolist() == [" yes", "no"]
    assert model.target_name_ == "class_"


X, Y = make_mixed_table(n=20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y.mask(Y.index == 3)), "missing labels.*positions 3.*em=True"),
        ((X, Y.mask(Y.index == 3, " ")), "missing labels"),
        ((X.set_axis(list("abcda"), axis=1), Y), "duplicate column names: 'a'"),
        ((X.assign(kind=Y), Y), "target 'kind' is also a column"),
        ((X.assign(**{"class": Y}), Y.to_numpy()), "target 'class' is also a column"),
        ((X, np.linspace(0, 1, 20)), "continuous"),
        ((X[:0], Y[:0]), "no rows"),
        ((X, Y[:19]), "20 rows but y has 19"),
        (([[1, 2], [3]], ["a", "b"]), "equal lengths"),
        ((X, Y, [-1] + [1] * 19), "-1.0 at position 0.*negative"),
        ((X, Y, [1] * 19 + [np.nan]), "nan at position 19"),
        ((X, Y, [1, 2]), "sample_weight has shape"),
    ],
)
def test_errors_identify_invalid_data(arguments, message):
    with pytest.raises(ValueError, match=message):
        bn.TAN().fit(*arguments)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bn.TAN(parameters="map"), "parameters must be one of.*'map'"),
        (bn.TAN(alpha=0), "alpha"),
        (bn.TAN(bins="many"), "bins"),
        (bn.TAN(bins={"weight": 3}), "'weight'"),
        (bn.TAN(bins={"colour": 3}), "'colour' holds numbers"),
        (bn.TAN(bins=10**9), "limit is 500"),
        (bn.TAN(missing="drop"), "missing"),
        (bn.TAN(n_jobs=0), "n_jobs"),
        (bn.TAN(class_prior={"ant": 1}), "class_prior"),
        (bn.KDB(k=-1), "k "),
        (bn.NaiveBayes(weights="conditional", em=True), "Choose one"),
        (bn.GaussianBayes(prior_variance={"colour": 1}), "not a numeric"),
    ],
)
def test_errors_identify_invalid_arguments(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_sparse_input_is_rejected_with_advice():
    with pytest.raises(TypeError, match="toarray"):
        bn.TAN().fit(sparse.eye_array(20), Y)


def test_hundreds_of_unused_categories_are_dropped():
    X = pd.DataFrame({"code": pd.Categorical([7, 3], range(600))})
    assert bn.NaiveBayes().fit(X, ["a", "b"]).states_["code"] == [3, 7]


@pytest.mark.parametrize("estimator", [bn.SPODE, bn.SemiNaiveBayes])
def test_a_short_identifier_affects_neither_search_nor_importance(estimator):
    X, y = make_mixed_table()
    with pytest.warns(bn.SuspectColumnWarning, match="'id' has 260 states"):
        model = estimator().fit(X.assign(id=[f"case {number % 260}" for number in range(300)]), y)
    assert model.feature_importances_[-1] == 0
    assert {arc for arc in model.dag_.edges() if "id" not in arc} == set(
        estimator().fit(X, y).dag_.edges()
    )


def test_offsets_in_dates_as_text_are_honoured():
    moments = pd.date_range("2024-01-01", periods=200, freq="min", tz="UTC")
    text = [
        str(moment.tz_convert(["Asia/Tokyo", "UTC"][n % 2])) for n, moment in enumerate(moments)
    ]
    y = np.arange(200) >= 100
    assert (
        bn.NaiveBayes().fit(pd.DataFrame({"at": text}), y).score(pd.DataFrame({"at": moments}), y)
        == 1
    )


@pytest.mark.parametrize("form", ["{} m2", "₹{}", "8:{}", "Rs. {}"])
def test_numbers_with_affixes_get_a_warning(form):
    X = pd.DataFrame({"size": [form.format(n % 50 + 10) for n in range(400)]})
    with pytest.warns(bn.SuspectColumnWarning, match="'size'.*start with a number"):
        bn.NaiveBayes().fit(X, np.arange(400) % 2)


@pytest.mark.parametrize(
    "values",
    [
        [1.0] * 30 + [np.inf] * 30,
        [dt.time(8, minute) for minute in range(60)],
        [1.0, "1"] * 15 + [2.0, "2", "x"] * 10,
    ],
)
def test_unusual_columns_stay_predictive(values):
    X, y = pd.DataFrame({"x": values}), [0, "0"] * 15 + [1, "1"] * 15
    model = bn.NaiveBayes().fit(X, y)
    assert model.classes_.tolist() == ["0", "1"]
    assert model.score(X, y) == 1
    assert len(model.states_["x"]) <= 4
