"""What the benchmarks share: one way to run any method on a split, and Markdown output."""

import io
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from mbbcli.data.dataset import digest
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.methods.fitting import Prediction, Split
from mbbcli.experiments.methods.peers import PEERS
from mbbcli.files import written_whole
from mbbcli.report.tables import Grid, show

CACHE = Path(__file__).parent / ".cache"


def fitted(method: str, split: Split, **given: object):
    return split.fit(METHODS[method], METHODS[method].settings(given))


def predicted(method: str, split: Split, **given: object) -> Prediction:
    """A peer's answers are cached under the split's rows and its library's version."""
    if method in METHODS:
        return split.by_classifier(fitted(method, split, **given))
    peer = PEERS[method]
    parts = (
        method,
        version(peer.library),
        split.seed,
        split.train.fingerprint(),
        split.costs.tolist(),
    )
    path = CACHE / f"{digest(repr(parts).encode())}.npz"
    if not path.exists():
        labels, probabilities, seconds = split.by_peer(peer)
        content = io.BytesIO()
        np.savez(content, labels, [] if probabilities is None else probabilities, seconds)
        with written_whole(path) as stream:
            stream.write(content.getvalue())
    return Prediction(*np.load(path).values())


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    show([Grid(title, header, rows)], "markdown")
    print(flush=True)
