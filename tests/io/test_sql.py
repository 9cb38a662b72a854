"""Queries run on SQLite and DuckDB, against predict_proba."""

import sqlite3
import warnings
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.base import clone

import bnclassify as bn
from bnclassify.io.sql.query import to_sql
from bnclassify.utils import limits
from tests.support import NETWORKS, draw_rows, make_mixed_table, make_random_network, mask_values

pytestmark = pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])


def run_query(model, X, dialect, table="rows", query=None, **options):
    query, quoted = (
        query or model.to_sql(table, dialect, **options),
        '"' + table.replace('"', '""') + '"',
    )
    with closing((sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")) as database:
        if dialect == "sqlite":
            X.to_sql(table, database, index=False)
        else:
            database.register("frame", X)
            database.execute(f"CREATE TABLE {quoted} AS SELECT * FROM frame")
        cursor = database.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[item[0] for item in cursor.description])


def check_query(model, X, dialect, **options):
    """Compare the query with predict_proba, and return a mask of the rows that are not NULL."""
    result = run_query(model, X, dialect, **options).to_numpy(float)
    is_non_null = ~np.isnan(result).all(axis=1)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(
            result[is_non_null], model.predict_proba(X)[is_non_null], 1e-8, 1e-200
        )
    return is_non_null


def fit_single_column(values, n=40, **arguments):
    """Return a model in which each value has odds of its own."""
    column = pd.Series(values).repeat(n).reset_index(drop=True)
    y = np.tile(np.arange(n), len(values)) <= np.arange(len(values)).repeat(n) % (n - 1)
    return bn.NaiveBayes(parameters="bayes", **arguments).fit(pd.DataFrame({"x": column}), y)


@pytest.mark.parametrize("model", NETWORKS, ids=repr)
def test_complete_rows_are_answered_and_no_number_is_wrong(model, dialect):
    model, (X, _) = clone(model).fit(*make_mixed_table()), make_mixed_table(1, gaps=0.2)
    assert check_query(model, X, dialect)[X.notna().all(axis=1)].all()


@pytest.mark.parametrize(
    "model", [bn.NaiveBayes(), bn.TAN(), bn.SPODE(), bn.TAN(missing="state")], ids=repr
)
def test_a_tree_sums_out_any_missing_or_unseen_value(model, dialect):
    model, (X, _) = clone(model).fit(*make_mixed_table()), make_mixed_table(1, gaps=0.5)
    X.loc[::3, "colour"], X.loc[::4, "shape"] = "mauve", "blob"
    assert check_query(model, X, dialect).all()


def test_the_leaves_strategy_gives_null_where_a_missing_parent_has_an_observed_child(dialect):
    model, (X, _) = bn.TAN().fit(*make_mixed_table()), make_mixed_table(1, gaps=0.3)
    arcs = [arc for arc in model.dag_.edges() if "kind" not in arc]
    has_missing_parent = np.any(
        [X[parent].isna() & X[child].notna() for parent, child in arcs], axis=0
    )
    query = to_sql(model._model, "rows", dialect, (), refuse_unseen=False, strategy="leaves")
    assert check_query(model, X, dialect, query=query).tolist() == (~has_missing_parent).tolist()


@pytest.mark.parametrize("density", [0.25, 0.6])
@pytest.mark.parametrize("seed", range(8))
def test_any_graph(seed, density, dialect):
    network = make_random_network(seed, 7, density)
    model = bn.BeliefNetwork.from_pgmpy(network, "v0")
    X = mask_values(draw_rows(network, 300).drop(columns="v0"), 0.25)
    assert check_query(model, X, dialect)[X[model.markov_blanket_].notna().all(axis=1)].all()


@pytest.mark.parametrize("kind", [bn.NaiveBayes, bn.TAN, bn.KDB, bn.BeliefNetwork])
def test_zero_probabilities_and_impossible_rows(kind, dialect):
    model = kind(parameters="mle", bins=6).fit(*make_mixed_table(n=40, gaps=0))
    assert check_query(model, make_mixed_table(1, gaps=0.15)[0], dialect).mean() > 0.3


def test_names_and_states_stay_text(dialect):
    texts = [
        "it's",
        'a "b"',
        "x'); DROP TABLE t; --",
        "back\\",
        "\\'",
        "50%",
        "/*",
        "二\n行",
        "$1?",
    ]
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(texts, 200) for name in [*texts, "select", "state_2"]})
    model = bn.NaiveBayes().fit(X, rng.choice(texts[:4], 200))
    for table in ('t"; DROP TABLE t; --\\', "a.b's", "Step_1", "source"):
        assert check_query(model, X, dialect, table=table).all()
    result = run_query(model, X, dialect, keep=texts[1:3])
    assert list(result) == [*texts[1:3], *(f"p_{label}" for label in model.classes_)]
    assert result[texts[2]].tolist() == X[texts[2]].tolist()


@pytest.mark.filterwarnings("ignore::bnclassify.utils.errors.SimilarStatesWarning")
@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_spellings_are_read_as_in_predicting(missing, dialect):
    values = ["Red", "dark blue", "École", "a", "A", "7", "2.50", "true", "NA", None]
    X = [" red\t", "RED", "Dark  Blue", "ÉCOLE", "E\u0301cole", "a", "A ", "7.0", "07", "2.5", "1"]
    X += ["True", "na", "?", "", " ", "nan", None, "unseen", "7x", "(empty)"]
    assert check_query(
        fit_single_column(values, missing=missing), pd.DataFrame({"x": X}), dialect
    ).all()


@pytest.mark.parametrize(
    ("values", "raw"),
    [
        ([True, False], [True, False]),
        ([True, False], [1.0, 0.0, 2.0, None]),
        ([True, False], ["TRUE", "false", "1"]),
        ([1, 2, 30], [1.0, 2.0, 30.0, 2.5, None]),
        ([0.1, 0.25], [0.1, 0.25, 0.2]),
        ([2**60, 2**60 + 1], [2**60, 2**60 + 1, 2**60 + 2]),
        (["< 1", "1 to 5", ">= 5"], [0, 1, 4.9, 5, None]),
    ],
)
def test_categories_that_are_not_text(values, raw, dialect):
    model = fit_single_column(values, categorical_features=["x"])
    assert check_query(model, pd.DataFrame({"x": raw}), dialect).all()


def test_cut_points_and_numbers_as_text(dialect):
    cuts = [-1e-7, 0.1, 1 / 3, 10, 1e20]
    model = fit_single_column([-1, 0, 0.2, 5, 11, 2e20, None], bins={"x": cuts}, missing="state")
    near = [*cuts, *np.nextafter(cuts, -np.inf), np.inf, -np.inf, np.nan]
    for raw in (near, [9, 10, 2**62 + 1], ["9", " 10 ", "1e2", "-3", "", "?", "N/A", None]):
        assert check_query(model, pd.DataFrame({"x": raw}), dialect).all()
    assert run_query(model, pd.DataFrame({"x": ["ten", "9 kg"]}), dialect).isna().all(axis=None)


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York"])
def test_dates(zone, dialect):
    cuts = pd.DatetimeIndex(["1960-01-10", "2024-03-20 10:30", "2024-07-01 00:00:10.5"], tz=zone)
    second = pd.Timedelta("1s")
    timestamps = [*cuts, *(cuts - second / 4), *(cuts + second), pd.NaT]
    model = fit_single_column(sorted(timestamps[:-1]), bins={"x": list(cuts)})
    texts = ["1960-01-10", "1960-01-09", "2024-03-20T10:30", "2024-03-20 10:29:59", ""]
    texts += ["2024-03-20T14:29:00Z", "2024-03-20T14:30:00Z", "2024-03-20 10:30:00+02:00"]
    for raw in (timestamps, texts):
        assert check_query(model, pd.DataFrame({"x": raw}), dialect).all()
    assert run_query(model, pd.DataFrame({"x": ["20/03/2024", "5"]}), dialect).isna().all(axis=None)


def test_durations(dialect):
    durations = pd.to_timedelta(np.arange(12) * 7.5, "h")
    model = fit_single_column(durations, bins=4)
    if dialect == "duckdb":
        assert check_query(model, pd.DataFrame({"x": [*durations, pd.NaT]}), dialect).all()
    else:
        with pytest.raises(ValueError, match="'x' holds durations"):
            model.to_sql("rows", dialect)


def test_an_unseen_value_gives_null_if_predicting_refuses_it(dialect):
    model = fit_single_column(["a", "b"], handle_unknown="error")
    result = run_query(model, pd.DataFrame({"x": ["a", "c", None]}), dialect)
    assert result["p_True"].isna().tolist() == [False, True, False]


def test_a_wide_model_neither_overflows_nor_nests_too_deep(dialect):
    y = np.arange(60) % 2
    X = pd.DataFrame(y[:, None] + np.random.default_rng(0).random((60, 1050))).add_prefix("x")
    model = bn.NaiveBayes(bins=2, parameters="bayes").fit(X, y)
    assert np.ptp(model.predict_log_proba(X)) > 1000
    assert check_query(model, mask_values(X[:4], 0.1), dialect).all()


@pytest.mark.parametrize(("n", "chain"), [(31, True), (300, False)])
def test_a_deep_tree_and_a_bushy_one_sum_out_their_parents(n, chain, dialect):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = pd.DataFrame(rng.random((200, n)) < 0.01 + 0.02 * y[:, None]).add_prefix("x")
    arcs = [(f"x{(k - 1) * chain}", f"x{k}") for k in range(1, n)]
    model = bn.BeliefNetwork(dag=arcs + [("class", name) for name in X]).fit(X, y)
    # Evidence this unlikely has a probability that no float holds.
    X = mask_values(1.0 - X[:6], 0.6 if chain else 0.0).assign(x0=np.nan)
    assert check_query(model, X, dialect).all()


def test_thousands_of_categories_and_many_classes(dialect):
    model = fit_single_column([f"shop {n}" for n in range(2500)], n=12)
    assert len(model.states_["x"]) == 2500
    X = pd.DataFrame({"x": ["shop 0", "Shop 2499", "shop 1234", "new"]})
    assert check_query(model, X, dialect).all()
    X, _ = make_mixed_table(n=1000)
    assert check_query(bn.NaiveBayes(bins=3).fit(X, np.arange(1000) % 150), X[:9], dialect).all()


def test_a_column_that_the_table_lacks_is_an_error(dialect):
    with pytest.raises((sqlite3.OperationalError, duckdb.BinderException)):
        run_query(fit_single_column(["a", "b"]), pd.DataFrame({"z": ["a"]}), dialect)


def test_bad_arguments_and_limits(dialect, monkeypatch):
    model = bn.TAN().fit(*make_mixed_table())
    assert '"main"."rows"' in model.to_sql(("main", "rows"), dialect)
    for other in ("postgres", "mysql", "bigquery", "snowflake", "spark", "tsql"):
        assert len(sqlglot.parse(model.to_sql("t; --", other), other)) == 1
    with pytest.raises(ValueError, match="dialect must be one of 'sqlite', 'duckdb'"):
        model.to_sql("rows", "excel")
    with pytest.raises(ValueError, match="table must be a name"):
        model.to_sql("", dialect)
    for limit in ("SQL_COLUMNS", "SQL_ENTRIES"):
        monkeypatch.setattr(limits, limit, 4)
        with pytest.raises(bn.LimitError, match="the limit is 4"):
            model.to_sql("rows", dialect)
        monkeypatch.undo()


@pytest.mark.parametrize("kind", ["number", "date", "zoned"])
def test_special_values_have_their_own_probabilities(kind, dialect):
    values = pd.Series([-9999, *range(8), 3.5])
    if kind != "number":
        values = pd.Timestamp(
            "2024-01-01", tz="Asia/Tokyo" if kind == "zoned" else None
        ) + pd.to_timedelta(values, "D")
    model = fit_single_column(values, special_values={"x": [values[0], values[9]]})
    step = 1 if kind == "number" else pd.Timedelta(1, "s")
    X = pd.DataFrame({"x": pd.concat([values, values + step, values - step], ignore_index=True)})
    assert check_query(model, X, dialect).all()
    assert len(np.unique(model.predict_proba(X.iloc[[0, 9, 10, 19]])[:, 1])) == 4


def test_percentages_are_read_as_numbers(dialect):
    model = fit_single_column([f"{value / 2:.2f}%" for value in range(30)])
    X = pd.DataFrame({"x": ["0.50%", " 8.9 %", "14", "n/a", None]})
    assert check_query(model, X, dialect).all()
