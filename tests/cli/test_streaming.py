import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbbcli.classifier import Classifier
from mbbcli.engine.posteriors.estimate import Priors

SAVED = Path(__file__).parent.parent / "saved_models" / "format-2"


@pytest.mark.parametrize("form", ["csv", "json"])
def test_the_size_of_a_block_leaves_the_output_alone(mbb, monkeypatch, form):
    words = ["predict", SAVED / "mlp.npz", SAVED / "table.csv", "--proba", "--id", "kind"]
    whole = mbb(*words, "--format", form).stdout
    monkeypatch.setattr("mbbcli.cli.predict.OUTPUT_CELLS", 30)
    assert mbb(*words, "--format", form).stdout == whole
    assert form == "csv" or whole == json.dumps(json.loads(whole), indent=2) + "\n"


def test_predict_never_holds_all_rows_probabilities(mbb, tmp_path):
    classes, rows = tuple(map(str, range(1000))), 30_000
    many = {"classes": classes, "costs": np.ones(1000), "counts": None}
    model = replace(Classifier.load(SAVED / "mlp.npz"), rule=Priors(np.full(1000, 1e-3)), **many)
    model.save(tmp_path / "m.npz")
    table = pd.read_csv(SAVED / "table.csv").sample(rows, replace=True).to_csv(index=False)
    tracemalloc.start()
    result = mbb("predict", tmp_path / "m.npz", "-", "--jobs", 1, input=table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.stdout.count("\n") == rows + 1
    assert peak < rows * len(classes) * 8 / 3
