"""A store written by mbb 0.1.0, with what that release's `report --format json` printed of it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

SAVED = Path(__file__).parents[1] / "saved_stores" / "format-1"


@pytest.fixture(autouse=True)
def _copy(_workplace):
    shutil.copytree(SAVED / "store", "store")


def test_it_reports_the_same_results(mbb):
    then = json.loads((SAVED / "report.json").read_text(encoding="utf-8"))
    now = json.loads(mbb("report", "store", "--format", "json").stdout)
    assert (len(then["results"]), len(then["failures"])) == (8, 1)
    for name in ("datasets", "results", "failures"):
        for old, new in zip(then[name], now[name], strict=True):
            for key, value in old.items():
                assert new[key] == pytest.approx(value), (name, key)


def test_new_trials_join_the_old_ones(errors):
    errors("compare", "gauss2", "--method", "kmeans", "--splits", 2, "--out", "store")
    then, now = (pd.read_csv(folder / "store/results.csv") for folder in (SAVED, Path()))
    kept = now[now["dataset"] != "gauss2"].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept[then.columns], then)
    assert len(now) == len(then) + 2


def test_a_metric_that_it_lacks_is_named(mbb):
    done = mbb("report", "store", "--only", "penalty", "--metric", "auc")
    assert done.exit_code == 0
    assert "was not stored by mbb 0.1.0" in " ".join(done.stdout.split())
