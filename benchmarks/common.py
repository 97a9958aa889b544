"""What the benchmarks share: one way to score any method on a split, and Markdown output."""

import json
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.peers import PEERS
from mbbcli.experiments.split import Split
from mbbcli.report.tables import Grid, show

HERE = Path(__file__).parent
SKLVQ = ("glvq", "gmlvq", "glvq-lbfgs", "gmlvq-lbfgs")


class Score(NamedTuple):
    error: float
    seconds: float


def score(method: str, split: Split) -> Score:
    """Fit one of mbb's methods, a scikit-learn peer or an sklvq peer, and test it."""
    if method in SKLVQ:
        return _sklvq_score(method, split)
    sample = split.sample
    if method in METHODS:
        fit = METHODS[method].fit(sample, METHODS[method].settings({}))
        model, seconds = fit.model, fit.seconds
    else:
        model = PEERS[method](sample)
        with warnings.catch_warnings(action="ignore"):
            began = perf_counter()
            model.fit(sample.x, sample.y)
            seconds = perf_counter() - began
    return Score(float(np.mean(model.predict(split.test_x) != split.test_y)), seconds)


def _sklvq_score(method: str, split: Split) -> Score:
    sample = split.sample
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "split.npz")
        np.savez(
            path, x=sample.x, y=sample.y, test_x=split.test_x, test_y=split.test_y, seed=sample.seed
        )
        command = ["uv", "run", "--quiet", "--script", str(HERE / "sklvq_worker.py")]
        return Score(*json.loads(subprocess.check_output([*command, method, str(path)])))


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    show([Grid(title, header, rows)], "markdown")
    print(flush=True)
