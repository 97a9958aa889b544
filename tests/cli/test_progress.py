"""The progress line, as a terminal gets it."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

SAVED = Path(__file__).parents[1] / "saved_models" / "format-2"

# Its fit lasts until the test has seen the line drawn again and again, or fails in the end.
WAITING = """
import os, sys, time

class Estimator:
    def fit(self, x, y):
        assert sys.stderr is sys.__stderr__
        if not os.fork():  # which must not start the line in the worker
            os._exit(0)
        os.wait()
        assert sys.stderr is sys.__stderr__
        deadline = time.monotonic() + 60
        while not os.path.exists("seen"):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def predict(self, x):
        return [0] * len(x)
"""


@pytest.fixture
def on_terminal(tmp_path):
    """A command's JSON, and what it drew on standard error. `watch` sees that as it grows."""

    def call(*args, watch=lambda shown: None):
        ours, theirs = os.openpty()
        command = [sys.executable, "-m", "mbbcli", *map(str, args), "--format", "json"]
        place = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, **place) as run:
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
                    watch(shown)
            result = json.load(run.stdout)
        os.close(ours)
        return result, shown

    return call


def test_diagnose_names_its_stages(on_terminal):
    result, shown = on_terminal("diagnose", "gmm300")
    assert result["rows"] == 300
    assert b"Checking the labels" in shown


def test_show_says_that_it_reads(on_terminal):
    assert b"Reading" in on_terminal("show", SAVED / "prototypes.npz")[1]


@pytest.mark.parametrize(
    "command", ["compare gauss2 --method waiting:Estimator --splits 1", "run plan.yaml"]
)
def test_the_line_moves_during_a_trial_and_stays_out_of_the_worker(on_terminal, tmp_path, command):
    (tmp_path / "waiting.py").write_text(WAITING)
    plan = {"datasets": "gauss2", "methods": "waiting:Estimator", "splits": 1}
    (tmp_path / "plan.yaml").write_text(json.dumps({"experiments": {"slow": plan}}))

    def watch(shown):
        if shown.count(b"0/1") > 6:
            (tmp_path / "seen").touch()

    result, shown = on_terminal(*command.split(), watch=watch)
    assert (len(result["results"]), result["failures"]) == (1, [])
    assert shown.index(b"Reading") < shown.index(b"0/1") < shown.index(b"1/1")


def test_a_pipe_gets_no_line(mbb, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert mbb("compare", "gauss2", "--method", "majority", "--splits", 1).stderr == ""
    assert mbb("show", SAVED / "prototypes.npz").stderr == ""
