"""A researcher's own objective."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from mbbcli.engine.models.prototypes import first_prototypes

EMPTY = "from mbbcli.extend import Mbb\nclass Same(Mbb): pass\n"


@pytest.fixture
def run(start):
    """In a process of its own, since Python imports a module once."""

    def call(*args):
        process = start("mbbcli", *args, "--format", "json")
        out, err = process.communicate()
        assert process.returncode == 0, err
        return {one["label"]: one["errors"] for one in json.loads(out)["results"]}, err

    return call


def test_an_empty_subclass_beside_the_plan_is_mbb_until_it_is_edited(run):
    Path("study").mkdir()
    Path("study/mine.py").write_text(EMPTY)
    Path("study/plan.yaml").write_text("""
defaults: {datasets: gmm300, methods: mbb, estimator: kernel, splits: 2}
experiments: {e: {objective: [mbb, "mine:Same"], beta: [0, 1e-3]}}
""")
    plain, penalised = (f"mbb β={beta} objective=" for beta in (0, 0.001))
    errors, _ = run("run", "study/plan.yaml")
    assert errors[f"{plain}mine:Same"] == errors[f"{plain}mbb"]
    assert errors[f"{penalised}mine:Same"] == errors[f"{penalised}mbb"] != errors[f"{plain}mbb"]

    no_penalty = "\n def penalty(self, model, x, y): return 0, [0 * p for p in model.parameters]"
    Path("study/mine.py").write_text(EMPTY.replace(" pass", no_penalty))
    edited, notices = run("run", "study/plan.yaml")
    assert "4 trials to do" in notices
    assert edited[f"{penalised}mine:Same"] == errors[f"{plain}mbb"]
    assert run("report", "results")[0] == edited


def test_the_manuals_examples_run_and_their_gradients_are_right(run_manual, tmp_path, errors, mbb):
    run_manual("extending.md", tmp_path)
    found = {label: own for (_, label), own in errors("report", "penalties").items()}
    assert len({tuple(own) for own in found.values()}) == 3  # the two agree at β = 0 alone
    assert json.loads(mbb("evaluate", "hinge.npz", "--format", "json").stdout)["error"] < 0.2

    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(30, 2)), np.arange(30) % 3
    model = first_prototypes(x, labels, 3, rng, prototypes=2)
    pull, hinge = runpy.run_path("pull.py")["Pull"], runpy.run_path("hinge.py")["Hinge"]

    def hinge_loss(model):
        value, d_scores = hinge.loss(None, model, model.forward(x), np.eye(3)[labels])
        return value, model.forward(x).pullback(d_scores)

    step = [1e-6 * rng.normal(size=array.shape) for array in model.parameters]
    moved = model.with_parameters([a + s for a, s in zip(model.parameters, step, strict=True)])
    for function in (hinge_loss, lambda model: pull.penalty(None, model, x, labels)):
        value, gradient = function(model)
        expected = sum((g * s).sum() for g, s in zip(gradient, step, strict=True))
        assert function(moved)[0] - value == pytest.approx(expected, rel=1e-3)
