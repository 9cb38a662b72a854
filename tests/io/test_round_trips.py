"""A network that leaves a model and comes back reads raw values as the model does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclassify as bn

ROUTES = {
    "tables": lambda model: bn.BeliefNetwork.from_tables(
        {name: model.cpd(name, counts=True) for name in model.states_}, "y"
    ),
    "pgmpy": lambda model: bn.BeliefNetwork.from_pgmpy(model.network_, "y"),
}
every_route = pytest.mark.parametrize("route", ROUTES)
every_missing = pytest.mark.parametrize("missing", ["marginalize", "state"])


def generate_numbers():
    """Return training rows and labels, and rows with values that training lacks."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(400) < 0.4, name="y")
    X = pd.DataFrame(
        {
            "count": rng.binomial(4, 0.3 + 0.4 * y),
            "dose": np.array([-0.1, 0.25, 7.0])[rng.binomial(2, 0.3 + 0.4 * y)],
            "size": rng.normal(2 * y),
            "constant": 3,
        }
    )
    unseen = pd.DataFrame(rng.uniform(-2, 8, (50, 4)).round(1), columns=X.columns)
    return X.mask(rng.random(X.shape) < [0.1, 0, 0.1, 0]), y, unseen.mask(unseen > 7.5)


@every_route
@every_missing
def test_an_unseen_number_falls_in_the_same_bin(route, missing, tmp_path):
    X, y, unseen = generate_numbers()
    model = bn.TAN(missing=missing).fit(X, y)
    ROUTES[route](model).save(tmp_path / "given.bnc")
    given = bn.load(tmp_path / "given.bnc")
    assert given.states_ == model.states_
    assert_allclose(given.predict_proba(unseen), model.predict_proba(unseen))


@every_missing
@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "xdsl", "net"])
def test_an_exported_file_keeps_its_cut_points(suffix, missing, tmp_path):
    X, y, unseen = generate_numbers()
    model = bn.TAN(missing=missing).fit(X, y)
    model.export(tmp_path / f"model.{suffix}")
    bn.BeliefNetwork.from_file(tmp_path / f"model.{suffix}", "y").save(tmp_path / "given.bnc")
    given = bn.load(tmp_path / "given.bnc")
    assert_allclose(given.predict_proba(unseen), model.predict_proba(unseen))
    assert_allclose(given.impute(unseen), model.impute(unseen))
    assert "<svg" in given.plot_effects().to_svg()


def test_the_features_keep_their_order_so_that_arrays_are_read_alike(tmp_path):
    X, y, unseen = generate_numbers()
    model = bn.TAN(root="size").fit(X, y)
    networks = [route(model) for route in ROUTES.values()]
    for suffix in ("bif", "xmlbif", "net"):
        model.export(tmp_path / f"model.{suffix}")
        networks.append(bn.BeliefNetwork.from_file(tmp_path / f"model.{suffix}", "y"))
    for network in networks:
        assert_allclose(network.predict_proba(unseen.to_numpy()), model.predict_proba(unseen))


def test_cut_points_that_no_longer_match_the_states_are_skipped(tmp_path):
    X, y, _ = generate_numbers()
    path = tmp_path / "model.net"
    bn.TAN().fit(X[["dose", "count"]], y).export(path)
    path.write_text(path.read_text().replace(" 3.625 7.0", ""))
    assert list(bn.BeliefNetwork.from_file(path, "y").bin_edges_) == ["count"]


@every_route
@pytest.mark.parametrize("origin", [pd.Timestamp("2024-03-01"), pd.Timedelta(0)], ids=str)
def test_an_unseen_date_or_duration_falls_in_the_same_bin(route, origin):
    X, y, unseen = generate_numbers()
    X, unseen = (origin + pd.to_timedelta(rows["count"] * 12, "h") for rows in (X, unseen))
    model, rows = bn.TAN().fit(X.to_frame(), y), unseen.to_frame()
    assert_allclose(ROUTES[route](model).predict_proba(rows), model.predict_proba(rows))


@every_route
def test_numeric_categories_stay_categories(route):
    X, y, _ = generate_numbers()
    model = bn.TAN(categorical_features=["count"]).fit(X, y)
    with pytest.raises(ValueError, match="'count' has no state 9"):
        ROUTES[route](model).query("y", {"count": 9})


def test_a_pooled_state_takes_any_other_value():
    city = pd.DataFrame(
        [[0.9, 0.1], [0.6, 0.4]], pd.Index(["a", "b"], name="y"), ["Rome", "(other)"]
    )
    model = bn.BeliefNetwork.from_tables({"y": pd.Series({"a": 0.5, "b": 0.5}), "city": city}, "y")
    assert_allclose(model.predict_proba([["Oslo"]]), [[0.2, 0.8]])


@pytest.mark.parametrize("states", [[1, 0], [False, True], ["0", "1"], [*range(6)]], ids=str)
def test_other_typed_states_are_categories(states):
    tables = {"y": pd.Series({"a": 0.5, "b": 0.5}), "x": pd.Series(1 / len(states), states)}
    assert bn.BeliefNetwork.from_tables(tables, "y").bin_edges_ == {}
