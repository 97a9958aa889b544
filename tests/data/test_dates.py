"""A date's weekday, month and hour are features where the label follows them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.data.frames import model_features, training_features
from mbbcli.data.sources import Reading, open_source
from mbbcli.data.tables.matching import read_new_rows
from mbbcli.errors import MbbError
from mbbcli.experiments.methods.fitting import Split
from mbbcli.model.preparation import Prepared
from mbbcli.sklearn import MBBClassifier

START = pd.Timestamp("2020-01-01")


def visits(rows=1500, seed=0, rule=lambda when: when.day_of_week > 4, flipped=0.05, unit="D"):
    rng = np.random.default_rng(seed)
    when = (START + pd.to_timedelta(rng.integers(1800 * 24, size=rows), "h")).floor(unit)
    busy = np.asarray(rule(when)) ^ (rng.random(rows) < flipped)
    return pd.DataFrame({"day": when, "x": rng.normal(size=rows).round(4), "busy": busy * 1})


def taken(days, labels, groups=None):
    noise = np.random.default_rng(0).normal(size=len(days))
    when = START + pd.to_timedelta(days, "D")
    features, _, turns = training_features(pd.DataFrame({"x": noise, "day": when}))
    rows = Dataset(features, labels.astype(np.intp), ("no", "yes"), groups, turns=turns)
    return Prepared.of(rows, 0, independent=True).encoder.columns[1:]


@pytest.fixture
def saved(tmp_path):
    def write(table, name="visits.csv", **options):
        table.to_csv(tmp_path / name, index=False, **options)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("flags", [[], ["--time", "day"]])
def test_the_weekday_is_learned_and_shown(mbb, saved, tmp_path, flags):
    model, later = tmp_path / "model.npz", visits(5000, seed=1)
    notices = mbb("train", saved(visits()), "--out", model, *flags).stderr
    assert "Took 'day (weekday)'" in notices
    assert "Left out 'day (month)'" in notices
    tested = mbb("evaluate", model, saved(later, date_format="%d %b %Y"), "--format", "json")
    assert json.loads(tested.stdout)["error"] <= 0.06
    columns = json.loads(mbb("show", model, "--format", "json").stdout)["columns"]
    assert [(each["name"], each["type"]) for each in columns[1:]] == [("day (weekday)", "category")]
    assert "lacks the column 'day'" in mbb("predict", model, saved(later[["x"]])).stderr
    assert np.mean(Classifier.load(model).predict(later) != later.busy) <= 0.06


def test_bayes_error_finds_the_floor_under_a_weekday(mbb, saved):
    found = json.loads(mbb("bayes-error", saved(visits()), "--format", "json").stdout)
    assert found["estimate"] == pytest.approx(0.05, abs=0.015)


def test_dates_that_tell_nothing_change_nothing(mbb, saved, tmp_path):
    table = visits(600, unit="h")
    table["busy"] = (table.x + np.random.default_rng(1).normal(size=600) > 0) * 1
    outputs = []
    for flags in ([], ["--drop", "day"]):
        mbb("train", saved(table), "--estimator=kernel", "--out", tmp_path / "m.npz", *flags)
        new = saved(table[["x"]], "new.csv")
        outputs.append(mbb("predict", tmp_path / "m.npz", new, "--proba").stdout)
    assert outputs[0] == outputs[1] != ""


@pytest.mark.parametrize(
    ("cycle", "rule"),
    [("hour", lambda when: when.hour < 7), ("month", lambda when: when.month.isin([6, 7, 8]))],
)
@pytest.mark.parametrize("frame", [lambda table: table, pl.from_pandas])
def test_frames_give_their_hours_and_months(cycle, rule, frame):
    train, test = (visits(1000, seed, rule, unit="h") for seed in (0, 1))
    fitted = MBBClassifier(estimator="kernel").fit(frame(train[["day", "x"]]), train.busy)
    assert list(fitted.classifier_.schema.date_parts) == [f"day ({cycle})"]
    assert fitted.score(frame(test[["x", "day"]]), test.busy) > 0.9


def look_alikes(kind, rng):
    """Days, labels and groups, in which rows of one weekday or month agree, but by no cycle."""
    days = rng.integers(1095, size=3000)
    if kind == "a trend":
        return days, rng.random(3000) < days / 1095
    if kind == "a label for each date":
        return days // 5, rng.integers(2, size=1095)[days // 5]
    if kind == "long spells":
        return days, rng.integers(2, size=1095)[days // 45]
    subjects = np.arange(3000) % 30  # each comes on a weekday of their own
    weekdays, labels = rng.integers(7, size=30), rng.integers(2, size=30)
    return days // 7 * 7 + weekdays[subjects], labels[subjects], subjects


@pytest.mark.parametrize("kind", ["a trend", "a label for each date", "long spells", "subjects"])
def test_what_only_looks_like_a_cycle_is_seldom_taken(kind):
    found = [taken(*look_alikes(kind, np.random.default_rng(seed))) for seed in range(20)]
    assert sum(map(bool, found)) <= 2


def test_a_season_is_found_on_top_of_a_trend():
    rng = np.random.default_rng(0)
    days = rng.integers(1095, size=3000)
    chances = 0.2 + 0.6 * days / 1095 + 0.2 * np.sin(2 * np.pi * days / 365)
    assert taken(days, rng.random(3000) < chances) == ("day (month)",)


def test_a_cycle_that_does_not_recur_is_left_out():
    days = np.arange(365)
    assert taken(days, days > 180) == ()


def test_peers_get_the_parts_that_the_training_rows_speak_for(saved):
    telling, idle = (open_source(saved(visits(flipped=share))).whole(0) for share in (0.05, 0.5))
    assert Split(telling, idle, 0).encoded[1].shape[1] == 2
    assert Split(idle, telling, 0).encoded[1].shape[1] == 1


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%dT%H:%M:%S+09:00", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%a %d %b %Y, %H:%M"],
)
def test_parts_follow_the_clock_as_written(saved, spelling):
    table = visits(300, unit="h")
    table.loc[5, "day"] = None
    parts = open_source(saved(table, date_format=spelling)).whole(0).features.fillna("")
    for cycle, form in {"weekday": "%A", "month": "%B", "hour": "%H"}.items():
        assert list(parts[f"day ({cycle})"]) == list(table.day.dt.strftime(form).fillna(""))


def test_new_rows_have_day_and_month_in_the_order_of_training(saved):
    new = saved(pd.DataFrame({"day": ["01/02/2024", None], "x": 0}), "new.csv")

    def months(spelling, **flags):
        schema = open_source(saved(visits(300), date_format=spelling)).schema
        return list(read_new_rows(new, Reading(**flags), schema).features["day (month)"].fillna(""))

    assert months("%d/%m/%Y") == months("%Y-%m-%d", day_first=True) == ["February", ""]
    assert months("%m/%d/%Y") == ["January", ""]
    with pytest.raises(MbbError, match="--day-first or --month-first"):
        months("%Y-%m-%d")


def test_doubtful_dates_are_left_out_until_a_flag_settles_them(saved, caplog):
    table = visits()
    path = saved(table[table.day.dt.day <= 12], date_format="%d/%m/%Y")
    assert open_source(path).schema.features == ("x",)
    assert "--day-first" in caplog.text
    assert "day (weekday)" in open_source(path, Reading(day_first=True)).schema.features


def test_a_few_stray_cells_are_gaps_and_many_are_an_error(caplog):
    table = visits(300).astype({"day": str})[["day", "x"]]
    table.loc[3, "day"] = "soon"
    features, schema, _ = training_features(table)
    assert features["day (weekday)"].isna().sum() == 1
    assert "'soon' cannot be read as a date" in caplog.text
    with pytest.raises(MbbError, match="row 4, column 'day': 'soon'"):
        model_features(table[:5], schema)


def test_a_table_of_dates_alone_needs_no_other_column(mbb, saved):
    path = saved(visits(400)[["day", "busy"]])
    assert json.loads(mbb("train", path, "--format", "json").stdout)["expected_error"] < 0.1
