import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

GATED = ("compare", "gmm300", "--method", "kmeans", "--method", "toy_estimators:Gated")
GATED += ("--splits", 8, "--jobs", 2)


def kept():
    return len(list(Path("out").glob("trials/*.json")))


@pytest.fixture
def stalled(start, until, fits):
    """A run whose two workers are both in the middle of a trial."""
    process = start("mbbcli", *GATED, "--out", "out", "--format", "json")
    until(lambda: len(fits()) == 2 * 3)
    return process


def test_runs_killed_at_random_moments_end_like_an_unbroken_run(start, until, errors):
    command = ("compare", "gmm300", "--method", "mbb", "--method", "kmeans", "--rounds", 5)
    command += ("--estimator", "kernel", "--splits", 20, "--jobs", 2)
    for goal in sorted(np.random.default_rng(0).choice(np.arange(1, 30), 3, replace=False)):
        process = start("mbbcli", *command, "--out", "out")
        until(lambda goal=goal: kept() >= goal)
        process.kill()
        process.wait()
    assert errors(*command, "--out", "out") == errors(*command)


def test_kill_9_leaves_no_worker_and_keeps_finished_trials(stalled, until, fits):
    until(lambda: kept() == 6 + 4)
    stalled.kill()
    stalled.communicate(timeout=120)  # the pipes close only when every worker has ended
    Path("gate").touch()
    assert len(fits()) == 2 * 3


def test_ctrl_c_ends_quietly_and_exports_finished_trials(stalled):
    os.killpg(stalled.pid, signal.SIGINT)
    out, err = stalled.communicate(timeout=120)
    assert (stalled.returncode, out) == (1, "")
    assert "Traceback" not in err
    assert len(pd.read_csv("out/results.csv")) == kept() > 0


def test_a_dead_worker_costs_only_the_trials_under_way(stalled, fits, errors):
    os.kill(fits()[-1], signal.SIGKILL)
    Path("gate").touch()
    out, err = stalled.communicate(timeout=120)
    assert stalled.returncode == 0, err
    assert 8 < len(fits()) <= 8 + 2
    assert [one["errors"] for one in json.loads(out)["results"]] == list(errors(*GATED).values())


@pytest.mark.parametrize(
    ("estimator", "cause"), [("Broken", "ZeroDivisionError: no luck"), ("Fatal", "worker died")]
)
def test_a_failed_trial_is_recorded_and_the_rest_go_on(mbb, estimator, cause):
    methods = ("--method", f"toy_estimators:{estimator}", "--method", "kmeans")
    done = mbb("compare", "gmm300", *methods, "--splits", 2, "--out", "out")
    assert (done.exit_code, cause in done.stderr, "kmeans" in done.stdout) == (1, True, True)
    tidy = pd.read_csv("out/results.csv")
    assert tidy["error"].notna().tolist() == [False, False, True, True]
    assert cause in tidy["failure"][0]


def test_a_failed_trial_is_tried_again_by_the_next_run(mbb):
    command = ("compare", "gmm300", "--method", "toy_estimators:Broken", "--out", "out")
    assert mbb(*command).exit_code == 1
    Path("mended").touch()
    assert mbb(*command).exit_code == 0
    assert pd.read_csv("out/results.csv")["failure"].isna().all()
