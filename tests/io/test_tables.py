import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn
from tests.support import make_mixed_table, make_random_network


def build_burglary_tables():
    """Return the network of Russell and Norvig's Artificial Intelligence, as one would type it."""

    def build_table(p, *parents):
        index = pd.MultiIndex.from_product([[True, False]] * len(parents), names=parents)
        return pd.DataFrame({True: p, False: 1 - np.array(p)}, index)

    return {
        "burglary": pd.Series({True: 0.001, False: 0.999}),
        "earthquake": pd.DataFrame({True: [0.002], False: [0.998]}),
        "alarm": build_table([0.95, 0.94, 0.29, 0.001], "burglary", "earthquake"),
        "john": build_table([0.9, 0.05], "alarm"),
        "mary": build_table([0.7, 0.01], "alarm"),
    }


def test_a_textbook_network_gives_the_textbook_answer():
    model = bn.BeliefNetwork.from_tables(build_burglary_tables(), "burglary")
    posterior = model.query("burglary", {"john": True, "mary": True})
    assert_allclose(posterior.to_dict()[True], 0.284, atol=5e-4)
    expected = 0.001 * 0.94 / (0.001 * 0.94 + 0.999 * 0.001)
    assert_allclose(model.predict_proba([[False, True, True, True]])[0, 1], expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_tables_rows_columns_and_parents_does_not_matter(seed):
    network = make_random_network(seed)
    model = bn.BeliefNetwork.from_pgmpy(network, "v0")
    tables = {}
    for name in reversed(list(network)):
        table = model.cpd(name).sample(frac=1, random_state=seed).iloc[:, ::-1]
        tables[name] = table.swaplevel() if table.index.nlevels > 1 else table
    from_tables, rows = bn.BeliefNetwork.from_tables(tables, "v0"), model.sample(50, random_state=0)
    X = rows.drop(columns="v0")
    assert_allclose(from_tables.predict_proba(X), model.predict_proba(X))


def test_the_tables_of_a_fitted_model_go_back_in_even_when_rounded():
    X, y = make_mixed_table()
    model = bn.KDB(k=2, parameters="bayes").fit(X, y)
    rows = model.sample(30, random_state=0).drop(columns="kind")
    for decimals in (15, 3):
        tables = {name: model.cpd(name, counts=True).round(decimals) for name in [*X, "kind"]}
        from_tables = bn.BeliefNetwork.from_tables(tables, "kind")
        assert_allclose(from_tables.predict_proba(rows), model.predict_proba(rows), atol=0.01)


def build_john_table(values, index=(True, False), name="alarm", columns=("calls", "silent")):
    return pd.DataFrame(values, pd.Index(index, name=name), columns)


ROWS = [[0.9, 0.1], [0.05, 0.95]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (build_john_table([[0.9, 0.1], [0.5, 0.95]]), "row for 'alarm' = False sums to 1.45"),
        (build_john_table([[0.9, 0.1], [0.001, 0.99]]), "sums to 0.991"),
        (build_john_table([[90, 10], [5, 95]]), "not between 0 and 1"),
        (
            build_john_table([[0.9, None], [0.05, 0.95]]),
            "'alarm' = True has a value that is not between",
        ),
        (build_john_table([["0,9", 0.1], [0.05, 0.95]]), "holds '0,9'"),
        (build_john_table(ROWS, name="alarn"), "parent 'alarn' is not among the nodes"),
        (build_john_table(ROWS, name=None), "names of its parents"),
        (build_john_table(ROWS).reset_index(), "set_index"),
        (build_john_table(ROWS).rename_axis(columns="john").T, r"table\.T"),
        (build_john_table(ROWS).T, r"table\.T"),
        (
            build_john_table(ROWS, index=["yes", "no"]),
            "'yes', but the states of 'alarm' are True, False",
        ),
        (build_john_table(ROWS, index=[True, True]), "more than one row for 'alarm' = True"),
        (build_john_table(ROWS)[:1], "no row for 'alarm' = False"),
        (build_john_table(ROWS, columns=["calls", "calls"]), "state 'calls' twice"),
        (build_john_table(ROWS, columns=["calls", None]), "missing value"),
        (build_john_table(ROWS)["calls"], "Series"),
    ],
)
def test_an_invalid_table_raises_a_specific_error(table, message):
    with pytest.raises(ValueError, match=f"Node 'john': .*{message}"):
        bn.BeliefNetwork.from_tables(build_burglary_tables() | {"john": table}, "burglary")


def test_rows_of_zeros_are_uniform_with_one_warning():
    tables = build_burglary_tables() | {
        "john": build_john_table([[0, 0], [0, 0]]),
        "mary": build_john_table([[0.7, 0.3], [0, 0]]),
    }
    with pytest.warns(bn.BNClassifyWarning, match="'john'.* and 1 more; node 'mary'") as caught:
        model = bn.BeliefNetwork.from_tables(tables, "burglary")
    assert len(caught) == 1
    assert_allclose(model.cpd("mary"), [[0.7, 0.3], [0.5, 0.5]])
    assert not tables["john"].any(axis=None)


def test_an_invalid_network_raises_a_specific_error():
    with pytest.raises(ValueError, match="no node 'theft'"):
        bn.BeliefNetwork.from_tables(build_burglary_tables(), "theft")
    with pytest.raises(ValueError, match=r"cycle through .*'alarm'"):
        bn.BeliefNetwork.from_tables(
            build_burglary_tables() | {"earthquake": build_burglary_tables()["mary"]}, "alarm"
        )
    with pytest.raises(TypeError, match="'john' must be a DataFrame"):
        bn.BeliefNetwork.from_tables(build_burglary_tables() | {"john": ROWS}, "alarm")
    with pytest.raises(TypeError, match="dict of DataFrames"):
        bn.BeliefNetwork.from_tables([*build_burglary_tables().values()], "alarm")
