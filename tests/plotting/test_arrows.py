"""An arc whose direction the data cannot decide has no arrowhead."""

import re

import pytest

import bnclassify as bn
from tests.evaluation.test_confidence import generate_collider_rows


def find_undirected_pairs(model):
    names, dot = [*model.feature_names_in_, "y"], model.plot().to_dot()
    matches = re.findall(r'n(\d+) -> n(\d+) \[[^\n]*dir="none"', dot)
    assert ("cannot decide" in dot) == bool(matches)
    return {"".join(sorted(names[int(end)] for end in ends)) for ends in matches}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (bn.BeliefNetwork(), {"de"}),
        (bn.BeliefNetwork(tiers=[["e"], ["d"]]), set()),
        (bn.BeliefNetwork(required=[("d", "e")]), set()),
        (bn.BeliefNetwork(dag=[("d", "e")]), set()),
    ],
    ids=repr,
)
def test_only_a_collider_or_the_user_decides_a_direction(model, expected, tmp_path):
    X, y = generate_collider_rows()
    model.fit(X[list("abcde")], y).save(tmp_path / "model.bnc")
    assert (
        find_undirected_pairs(model)
        == find_undirected_pairs(bn.load(tmp_path / "model.bnc"))
        == expected
    )


def test_the_notes_count_undirected_arcs_replaced_by_the_frame():
    X, y = generate_collider_rows()
    notes = bn.BeliefNetwork().fit(X[["a", "c"]], y).plot(class_arcs=False).notes
    assert "cannot decide the direction of 2 of those arcs" in " ".join(notes)
