import json
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PATIENCE = 120  # seconds; only a hang reaches it


@pytest.fixture(scope="session", autouse=True)
def _libraries():
    """Workers are forked from this process, and each would otherwise load these for a second."""
    for name in ("lightgbm", "scipy.optimize", "sklearn.ensemble", "sklearn.linear_model"):
        import_module(name)


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    """Each test works in an empty folder, and can name the toy estimators."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("TOY_DIR", str(tmp_path))
    (tmp_path / "fits").touch()


@pytest.fixture
def fits(tmp_path):
    """The process id of each fit of a toy estimator so far."""
    return lambda: [int(word) for word in (tmp_path / "fits").read_text().split()]


@pytest.fixture
def table():
    """Write a table of two overlapping classes."""

    def write(name, rows=60, seed=0):
        labels = np.arange(rows) % 2
        x = np.random.default_rng(seed).normal(size=(rows, 2)) + labels[:, None]
        frame = pd.DataFrame(x, columns=["a", "b"]).assign(kind=np.array(["no", "yes"])[labels])
        Path(name).parent.mkdir(exist_ok=True)
        frame.to_csv(name, index=False)
        return frame

    return write


@pytest.fixture
def as_json(mbb):
    def call(*args):
        done = mbb(*args, "--format", "json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return call


@pytest.fixture
def errors(as_json):
    """A command's errors on each split, by data set and column."""

    def call(*args):
        results = as_json(*args)["results"]
        return {(result["dataset"], result["label"]): result["errors"] for result in results}

    return call


@pytest.fixture
def start():
    """Start a Python module in a process, which ends with the test at the latest."""
    processes = []

    def call(module, *args):
        command = [sys.executable, "-m", module, *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, **pipes, text=True, start_new_session=True))
        return processes[-1]

    yield call
    for process in processes:
        process.kill()
        process.communicate(timeout=PATIENCE)


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait
