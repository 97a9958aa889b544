"""What the project claims about the paper."""

import shutil
from pathlib import Path

import pytest
import yaml

from mbbcli.experiments.plan.file import SHIPPED_PLAN

LIMITS = {"abalone01": 0.229, "gmm300": 0.134, "german": 0.262, "winered3c": 0.377}


def test_the_papers_table_keeps_its_errors(as_json):
    column = ("--method", "mbb", "--estimator", "kernel", "--beta", 1e-5)
    results = as_json("compare", *column, "--splits", 20)["results"]
    errors = {result["dataset"]: result["error"] for result in results}
    assert all(errors[name] <= limit for name, limit in LIMITS.items()), errors


def shipped_plan_with(**keys):
    plan = yaml.safe_load(SHIPPED_PLAN.read_text(encoding="utf-8"))
    for experiment in plan["experiments"].values():
        experiment.update(keys)
    Path("experiments.yaml").write_text(yaml.safe_dump(plan))


def test_the_penalty_helps_on_german_where_the_estimator_overfits(as_json):
    shipped_plan_with(datasets="german", methods="mbb", beta=[0, 1e-5], splits=6)
    plain, penalised = as_json("run", "--only", "overfitting")["results"]
    assert plain["error"] > plain["majority_error"] > penalised["error"]
    assert penalised["difference"] < -0.02


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_manual_leads_to_a_compiled_page(run_manual, tmp_path):
    shipped_plan_with(datasets="german", methods="mbb", splits=2, rounds=3)
    run_manual("paper.md", tmp_path)
    assert Path("paper.pdf").read_bytes().startswith(b"%PDF")
    log = Path("paper.log").read_text(errors="replace")
    assert ("undefined" in log, "Overfull" in log) == (False, False)
