import datetime as dt
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bnclassify as bn
from bnclassify.utils import limits
from tests import support
from tests.support import make_mixed_table

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def saved_path(tmp_path):
    bn.TAN().fit(*make_mixed_table(n=60)).save(tmp_path / "model.bnc")
    return tmp_path / "model.bnc"


def rewrite_archive(path, edit_entries):
    """Change the entries of a file, keeping its checksums right."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    edit_entries(entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def replace_in_manifest(old, new):
    def edit_entries(entries):
        assert old in entries["model.json"]
        entries["model.json"] = entries["model.json"].replace(old, new)

    return edit_entries


def test_types_round_trip(tmp_path):
    X = pd.DataFrame(
        {
            "whole": [1, 2],
            "text": ["01", "1"],
            "flag": [True, False],
            ("a", 1): pd.cut([1, 9], [0, 5, 10]),
            7: [dt.date(2024, 1, 1), dt.date(2024, 2, 1)],
            "when": pd.to_datetime(["2024-01-01", "2024-06-01"]).tz_localize("Europe/Oslo"),
        }
    )
    model = bn.NaiveBayes(categorical_features=["whole", 7], class_prior={3: 0.4, 5: 0.6})
    model.fit(X, np.array([3, 5], np.int8)).save(tmp_path / "model")
    loaded = bn.load(tmp_path / "model")
    assert repr(loaded.states_) == repr(model.states_)
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(X).dtype == np.int8
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_graph_arguments_round_trip(tmp_path):
    network = support.make_random_network(0, 4)
    rows = support.draw_rows(network, 30)
    X, y = rows.drop(columns="v0"), rows["v0"]
    given = bn.BeliefNetwork.from_pgmpy(network, "v0")
    model = bn.BeliefNetwork(dag=given.dag_, parameters="bayes", prior_network=network).fit(X, y)
    for original in (given, model):
        original.save(tmp_path / "model")
        assert_array_equal(bn.load(tmp_path / "model").predict_proba(X), original.predict_proba(X))
    assert_allclose(bn.load(tmp_path / "model").fit(X, y).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.bnc")), ids=lambda path: path.stem)
def test_files_of_every_version_still_open(path):
    _, version, name = path.stem.split("-", 2)
    record = json.loads((SAVED / f"version-{version}.json").read_text())
    model = bn.load(path)
    X = pd.DataFrame(record["rows"])[model.feature_names_in_]
    assert_allclose(model.predict_proba(X), record["posteriors"][name], rtol=0, atol=1e-12)
    assert model.explain(X.iloc[0]).label == model.predict(X)[0]
    if hasattr(model, "partial_fit"):
        label = "ant" if name == "given" else "elk"  # a given network takes no new class
        before = model.predict_proba(X)
        assert label in model.partial_fit(X, [label] * len(X)).classes_
        assert not np.array_equal(model.predict_proba(X), before)


def test_a_failed_save_leaves_the_old_file(saved_path, monkeypatch):
    before = saved_path.read_bytes()

    def raise_disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        bn.NaiveBayes().fit(*make_mixed_table()).save(saved_path)
    assert saved_path.read_bytes() == before
    assert list(saved_path.parent.iterdir()) == [saved_path]


@pytest.mark.parametrize(
    ("edit_entries", "message"),
    [
        (replace_in_manifest(b'"version": 3', b'"version": 4'), "version 4.*Upgrade"),
        (replace_in_manifest(b'"bnclassify"', b'"other"'), "not a bnclassify model"),
        (replace_in_manifest(b'"TAN"', b'"GaussianBayes"'), "wrong kind"),
        (replace_in_manifest(b'"TAN"', b'"eval"'), "damaged"),
        (replace_in_manifest(b'"schema", {', b'"Popen", {'), "damaged"),
        (replace_in_manifest(b'"<i8"', b'"<f8"'), "wrong type"),
        (replace_in_manifest(b'"<f8"', b'"|O"'), "array type"),
        (replace_in_manifest(b'"blue", ', b""), "do not match"),
        (lambda entries: entries.pop("arrays/3"), "damaged"),
        (lambda entries: entries.update({"model.json": b"[" * 100_000}), "damaged"),
    ],
)
def test_a_wrong_file_is_named(saved_path, edit_entries, message):
    rewrite_archive(saved_path, edit_entries)
    with pytest.raises(ValueError, match=f"model.bnc.*{message}"):
        bn.load(saved_path)


def test_an_oversized_file_is_refused(saved_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(ValueError, match=r"model\.bnc.*too large"):
        bn.load(saved_path)


def test_corruption_is_detected_or_harmless(saved_path):
    X, content, rng = make_mixed_table()[0], saved_path.read_bytes(), np.random.default_rng(0)
    expected, errors = bn.load(saved_path).predict_proba(X), []
    for trial in range(200):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] ^= 1 << rng.integers(8)
        saved_path.write_bytes(damaged if trial % 4 else content[: trial * len(content) // 200])
        try:
            model = bn.load(saved_path)
        except ValueError as error:
            errors.append(str(error))
        else:
            assert_array_equal(model.predict_proba(X), expected)
    assert len(errors) > 150
    assert all("model.bnc" in message for message in errors)
