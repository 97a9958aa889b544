"""A real scheduler and two workers, on loopback."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from mbbcli.experiments import cluster

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def scheduler(start, until, monkeypatch, tmp_path):
    """Its address. The workers are in another folder, where the test's paths mean nothing."""
    Path("elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")
        file = tmp_path / "scheduler.json"
        start("distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            alone = ("--nthreads", 1, "--no-nanny", "--local-directory", ".")
            start("distributed.cli.dask_worker", address, *LOOPBACK, *alone)
    return address


def test_a_cluster_that_loses_a_worker_gives_the_local_errors(
    scheduler, start, until, fits, errors, table
):
    table("t.csv", rows=200)
    command = ("compare", "t.csv", "gmm300", "--splits", 4, "--method", "toy_estimators:Gated")
    command += ("--method", "mbb", "--method", "mlp-mbb")
    run = start("mbbcli", *command, "--scheduler", scheduler, "--out", "out")
    until(lambda: len(fits()) == 2 * 3)  # both workers are in the middle of a trial
    os.kill(fits()[-1], signal.SIGKILL)
    Path("gate").touch()
    _, err = run.communicate(timeout=120)
    assert (run.returncode, len(fits())) == (0, 8 + 1), err
    assert errors("report", "out") == errors(*command)


def test_a_scheduler_that_is_not_there_is_named(mbb, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = mbb("compare", "gmm300", "--scheduler", address)
    assert done.exit_code == 1
    assert f"Cannot reach the Dask scheduler at {address}" in done.stderr
