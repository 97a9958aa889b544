import json
from pathlib import Path

import pandas as pd

from mbbcli.experiments.methods import METHOD_NAMES

DOCS = Path(__file__).parents[2] / "docs"


def test_the_comparing_page_runs(run_manual, tmp_path):
    assert "mine:neighbours" in run_manual("comparing.md", tmp_path).stdout
    for result in json.loads(Path("study.json").read_text())["results"]:
        assert f"{result['error']:.3f}" in Path("study.tex").read_text()


def test_the_comparing_page_lists_every_method():
    page = (DOCS / "comparing.md").read_text(encoding="utf-8")
    assert [name for name in METHOD_NAMES if f"| `{name}` |" not in page] == []


def test_the_batch_recipes_run(run_manual, tmp_path):
    run_manual("batches.md", tmp_path)
    trials = [len(pd.read_csv(f"{folder}/results.csv")) for folder in ("results", "sweep", "sets")]
    assert trials == [12, 4, 4]
