"""The pages on data sets, figures and Python: their examples run, and their tables are true."""

import re
from pathlib import Path

import pandas as pd
import pytest

from mbbcli.data.catalog import PAPER_SETS, catalog
from mbbcli.data.catalog.mixtures import mixture_of

DOCS = Path(__file__).parent.parent / "docs"


def test_the_data_sets_page_runs(run_manual, tmp_path):
    assert "Bayes error of clinic" in run_manual("datasets.md", tmp_path).stdout


@pytest.mark.parametrize("name", [name for name in catalog() if name not in PAPER_SETS])
def test_the_data_sets_page_has_each_sets_facts(name):
    entry = catalog()[name]
    facts = [entry.rows, entry.features, entry.classes]
    if entry.mixture:
        mixture = mixture_of(entry)
        facts = [mixture.train_rows, mixture.test_rows, *facts[1:], f"{mixture.bayes_error():.3f}"]
    row = " | ".join(map(str, [f"`{name}`", *facts]))
    assert row in (DOCS / "datasets.md").read_text(encoding="utf-8")


def test_the_figures_page_runs(run_manual, tmp_path):
    run_manual("figures.md", tmp_path)
    made = {"beta.pdf", "errors.png", "sweep.html", "wine.svg", "boundaryness.png", "history.png"}
    assert made <= {path.name for path in tmp_path.iterdir()}


def test_the_python_page_runs(mbb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (DOCS / "python.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), names)

    pd.DataFrame(names["X"]).to_csv("wine.csv", index=False)
    predictions = mbb("predict", "wine.npz", "wine.csv").stdout.split()[1:]
    assert (names["y"].astype(str) == predictions).mean() > 0.95
