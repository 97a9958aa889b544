"""What the benchmarks share: one way to run any method on a split, and Markdown output."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from mbbcli.data.dataset import digest
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.methods.fitting import Prediction, Split
from mbbcli.experiments.methods.peers import PEERS, Peer
from mbbcli.files import written_whole
from mbbcli.report.tables import Grid, show

CACHE = Path(__file__).parent / ".cache"

Figures = dict[str, float]


def fitted(method: str, split: Split, **given: object):
    return split.fit(METHODS[method], METHODS[method].settings(given))


def predicted(method: str, split: Split, **given: object) -> Prediction:
    if method in METHODS:
        return split.by_classifier(fitted(method, split, **given))
    return cached(method, PEERS[method], split)


def cached(name: str, peer: Peer, split: Split) -> Prediction:
    """A peer's answers are kept under its name, its library's version and the split's rows."""
    rows = split.train.fingerprint(), split.test.fingerprint()
    parts = name, version(peer.library), split.seed, rows, split.costs.tolist()
    path = CACHE / f"{digest(repr(parts).encode())}.npz"
    if not path.exists():
        estimator = peer.build(split.encoded[0], split.seed)
        answer = peer._replace(build=lambda rows, seed: estimator).predict(split, {})
        if hasattr(estimator, "save_model"):
            answer = answer._replace(bytes=file_size(estimator.save_model))
        content = io.BytesIO()
        np.savez(content, **{k: v for k, v in answer._asdict().items() if v is not None})
        with written_whole(path) as stream:
            stream.write(content.getvalue())
    with np.load(path) as kept:
        return Prediction(**{"probabilities": None} | {key: kept[key][()] for key in kept})


def file_size(save: Callable[[str], object]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        save(str(Path(folder, "model")))
        return Path(folder, "model").stat().st_size


def print_means(
    title: str,
    names: Iterable[str],
    splits: Callable[[str], list[Split]],
    measure: Callable[[Split], Figures],
) -> None:
    """A row for each table that has any figures: their means over its splits."""
    means = {}
    for name in names:
        print(name, file=sys.stderr)
        means[name] = pd.DataFrame(map(measure, splits(name))).mean()
    table = pd.DataFrame(means).T.dropna(how="all")
    table.loc["mean"] = table.mean(skipna=False)
    rows = [[name, *(f"{value:.2f}" for value in row)] for name, row in table.iterrows()]
    print_table(title, ["table", *table.columns], rows)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    show([Grid(title, header, rows)], "markdown")
    print(flush=True)
