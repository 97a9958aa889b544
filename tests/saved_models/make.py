"""Saves a small model of each kind in the current format, with its predictions.

Run it once when the format version rises, and keep the folders of the earlier versions:

    uv run python tests/saved_models/make.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from mbbcli.cli import main
from mbbcli.data.model_file import FORMAT_VERSION
from mbbcli.engine.models import MODELS


def mbb(*args):
    result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def table():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=45)
    return pd.DataFrame(
        {
            "size": rng.normal(kinds, 0.3).round(2),
            "age": rng.choice(["1", "4", "9", "?"], len(kinds)),
            "coat": rng.choice(["short", "long"], len(kinds)),
            "kind": np.array(["007", "cat", "犬"])[kinds],
        }
    )


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    data = folder / "table.csv"
    table().to_csv(data, index=False)
    for name in MODELS:
        model = folder / f"{name}.npz"
        size = ["--hidden", "6,4"] if name == "mlp" else ["--prototypes", "2"]
        mbb("train", data, "--model", name, *size, "--out", model)
        model.with_suffix(".csv").write_text(mbb("predict", model, data, "--proba"), "utf-8")
