"""Time zones, as objects and as text after a date."""

import datetime as dt
import io
from pathlib import Path
from zoneinfo import TZPATH, ZoneInfo

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from numpy.testing import assert_allclose, assert_array_equal

import bnclassify as bn
from bnclassify.data.time_zones import get_zone_name

# The hours span the start of daylight saving time in America, and the classes alternate in blocks.
INSTANTS = pd.Series(pd.date_range("2021-03-10 00:14:02", periods=240, freq="h", tz="UTC"))
Y = np.arange(240) // 60 % 2
FORM = "%Y/%m/%d %I:%M:%S %p"


def load_unnamed_zone():
    contents = Path(TZPATH[0], "America", "New_York").read_bytes()
    return ZoneInfo.from_file(io.BytesIO(contents))


def fit_column(values, estimator=bn.NaiveBayes):
    return estimator().fit(pd.DataFrame({"at": values}), Y)


def predict_column(model, values):
    return model.predict_proba(pd.DataFrame({"at": values}))


@pytest.mark.parametrize("estimator", [bn.NaiveBayes, bn.GaussianBayes])
@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(
    "zone",
    [
        "dateutil/America/New_York",
        load_unnamed_zone(),
        tz.tzoffset("home", 19800),
        tz.tzutc(),
        tz.tzlocal(),
        dt.timezone(dt.timedelta(hours=8), "China time"),
        dt.timezone(dt.timedelta(hours=-5), "EST5EDT"),
    ],
)
def test_naive_times_are_local_to_the_training_zone(estimator, dtype, zone, tmp_path):
    aware = INSTANTS.dt.tz_convert(zone)
    naive = aware.dt.tz_localize(None)
    fit_column(aware.astype(dtype or aware.dtype), estimator).save(tmp_path / "model")
    expected = predict_column(fit_column(naive, estimator), naive)
    for values in (naive, aware, INSTANTS):
        assert_allclose(predict_column(bn.load(tmp_path / "model"), values), expected)


def test_a_zone_with_unknown_rules_has_no_name():
    assert get_zone_name(tz.tzstr("AAA3BBB,M2.1.0,M7.1.0")) is None


@pytest.mark.parametrize(
    ("zone", "form"),
    [
        ("America/Los_Angeles", f"{FORM} %Z"),
        ("America/Los_Angeles", "%Y-%m-%d %H:%M:%S %Z"),
        ("America/New_York", "%m/%d/%Y %I:%M:%S\N{NARROW NO-BREAK SPACE}%p %Z"),
        ("America/New_York", "%a %b %d %Y %H:%M:%S GMT%z (Eastern Time)"),
        ("America/Chicago", "%Y-%m-%dT%H:%M:%S%:z"),
        ("Etc/GMT+8", f"{FORM} PST"),
        ("Etc/GMT+5", f"{FORM} GMT-5"),
        ("Asia/Kolkata", f"{FORM} GMT+5:30"),
        ("Europe/Paris", "%d.%m.%Y %H:%M:%S %Z"),
        ("UTC", f"{FORM} UTC"),
    ],
)
def test_dates_with_a_zone_are_read_in_that_zone(zone, form):
    aware = INSTANTS.dt.tz_convert(zone)
    text, naive = aware.dt.strftime(form), aware.dt.tz_localize(None)
    model, expected = fit_column(text), fit_column(aware)
    assert_array_equal(model.bin_edges_["at"], expected.bin_edges_["at"])
    for fitted, values in [(model, text), (model, naive), (model, INSTANTS), (expected, text)]:
        assert_array_equal(predict_column(fitted, values).argmax(axis=1), Y)


def test_dates_from_several_zones_are_compared_as_instants():
    zones = ["America/Los_Angeles", "Asia/Tokyo", "Europe/Berlin"] * 80
    text = [t.tz_convert(z).strftime(f"{FORM} %Z") for t, z in zip(INSTANTS, zones, strict=True)]
    assert fit_column(text).states_ == fit_column(INSTANTS).states_


def test_an_ambiguous_abbreviation_is_read_only_if_it_is_the_only_zone():
    naive = INSTANTS.dt.tz_localize(None)
    text = naive.dt.strftime(f"{FORM} IST")
    assert fit_column(text).states_ == fit_column(naive).states_
    with pytest.raises(ValueError, match=r"'at' holds dates.*IST.*ambiguous time zone"):
        fit_column([*text[:200], *text[200:].str.replace("IST", "PST")])
