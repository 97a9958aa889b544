"""Saves a small model of each kind in the current format, with its predictions.

Run it once when the format version rises, and keep the folders of the earlier versions:

    uv run python tests/saved_models/make.py
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from mbbcli.classifier import Classifier
from mbbcli.cli import main
from mbbcli.data.sources import open_source
from mbbcli.engine.embedding import short_tailed_embedding
from mbbcli.engine.posteriors.densities import class_densities
from mbbcli.engine.posteriors.estimate import Blend, Chain, Priors
from mbbcli.engine.posteriors.kernel import kernel_ridges
from mbbcli.engine.posteriors.local import local_ridge
from mbbcli.engine.posteriors.logistic import logistic_regression
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.posteriors.power import Power
from mbbcli.engine.posteriors.trees import boosted_trees
from mbbcli.model.file import FORMAT_VERSION
from mbbcli.model.preparation import Prepared

SIZES = {
    "prototypes": ["--prototypes", "2"],
    "scaled-prototypes": ["--prototypes", "2"],
    "mlp": ["--hidden", "6,4"],
    "plug-in": [],
}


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
            "town": [f"t{3 * kind + rng.integers(3)}" for kind in kinds],
            "coat": rng.choice(["short", "long"], len(kinds)),
            "kind": np.array(["007", "cat", "犬"])[kinds],
        }
    )


def with_every_member(classifier, data):
    """A small table would not give every member a weight, so they are blended by hand."""
    rows, rng = Prepared.of(open_source(str(data)).content, 0).rows, np.random.default_rng(0)
    members = [
        each(rows, rng).posteriors
        for each in (
            kernel_ridges,
            boosted_trees,
            partial(boosted_trees, randomised=True),
            logistic_regression,
            neighbours,
        )
    ]
    sizes = replace(rows, x=rows.x[:, :1], levels=rows.levels[:1])
    members += [class_densities(sizes, rng).posteriors, Priors(rows.counts / len(rows))]
    embedding = short_tailed_embedding(rows)
    local, _ = local_ridge(embedding(rows.x), rows.labels, rows.classes, rows.folds, rng)
    members.append(Chain((embedding, local, Power(1.0, 0.01))))
    return replace(classifier, rule=Blend(np.full(len(members), 1 / len(members)), tuple(members)))


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    data = folder / "table.csv"
    table().to_csv(data, index=False)
    for name, size in SIZES.items():
        mbb("train", data, "--model", name, *size, "--out", folder / f"{name}.npz")
    with_every_member(Classifier.load(folder / "plug-in.npz"), data).save(folder / "every-part.npz")
    for model in folder.glob("*.npz"):
        model.with_suffix(".csv").write_text(mbb("predict", model, data, "--proba"), "utf-8")
