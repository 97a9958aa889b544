"""A real scheduler and two workers, on loopback."""

import json
import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from mbbcli.experiments.run import cluster

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def scheduler(start, until, tmp_path):
    """Its address."""
    file = tmp_path / "scheduler.json"
    start("distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
    until(lambda: file.exists() and file.read_text().endswith("}"))
    return json.loads(file.read_text())["address"]


@pytest.fixture
def worker(scheduler, start, monkeypatch):
    """Start one in another folder, where the test's paths mean nothing, without some packages."""

    def join(*lacking):
        folder = Path(tempfile.mkdtemp(dir="."))
        for package in lacking:
            (folder / f"{package}.py").write_text(f"raise ModuleNotFoundError('no {package}')")
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            alone = ("--nthreads", 1, "--no-nanny", "--local-directory", ".")
            return start("distributed.cli.dask_worker", scheduler, *LOOPBACK, *alone)

    return join


def test_a_cluster_that_loses_a_worker_gives_the_local_errors(
    scheduler, worker, start, until, fits, errors, table
):
    worker("pyarrow"), worker("pyarrow")
    table("t.csv", rows=200).assign(a=["x", "y", "y", "z"] * 50).to_csv("t.csv", index=False)
    command = ("compare", "t.csv", "gmm300", "--splits", 4, "--method", "toy_estimators:Gated")
    command += ("--method", "mbb", "--method", "mlp-mbb", "--rounds", 5, "--hidden", 8)
    run = start("mbbcli", *command, "--scheduler", scheduler, "--out", "out")
    until(lambda: len(fits()) == 2 * 3)  # both workers are in the middle of a trial
    os.kill(fits()[-1], signal.SIGKILL)
    Path("gate").touch()
    _, err = run.communicate(timeout=120)
    assert run.returncode == 0, err
    assert errors("report", "out") == errors(*command)


def test_a_run_says_when_the_last_worker_is_gone_and_when_one_cannot_load_its_task(
    scheduler, worker, start, until, fits
):
    only = worker()
    run = start(
        "mbbcli", "compare", "gmm300", "--method", "toy_estimators:Gated", "--scheduler", scheduler
    )
    until(lambda: len(fits()) == 3)
    only.kill()
    assert "no workers" in run.stderr.readline()
    worker("mbbcli")
    _, err = run.communicate(timeout=120)
    assert run.returncode == 1
    assert "cannot load its task (ModuleNotFoundError: no mbbcli)" in err


def test_a_scheduler_that_is_not_there_is_named(mbb, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = mbb("compare", "gmm300", "--scheduler", address)
    assert done.exit_code == 1
    assert f"Cannot reach the Dask scheduler at {address}" in done.stderr
