"""What DATA names: a catalog set, a mixture's YAML file or a table."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mbbcli.data.catalog import Entry, find
from mbbcli.data.dataset import Dataset, digest
from mbbcli.data.mixtures import Mixture, mixture_of, read_mixture
from mbbcli.data.recipes import load
from mbbcli.data.splits import stratified_halves
from mbbcli.data.tables.labels import encode_labels
from mbbcli.data.tables.reading import Reading, Schema

__all__ = ["Reading", "Source", "open_source"]

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Source:
    """Rows, or the mixture that draws them. It needs no file, so it can be sent to a worker."""

    name: str
    fingerprint: str
    content: Dataset | Mixture
    entry: Entry | None = None
    schema: Schema | None = None
    test: Dataset | None = None

    @property
    def mixture(self) -> Mixture | None:
        return None if isinstance(self.content, Dataset) else self.content

    def split(self, seed: int) -> tuple[Dataset, Dataset]:
        """The training and the test rows."""
        if self.test is not None:
            return self.whole(seed), self.test
        if isinstance(self.content, Dataset):
            return stratified_halves(self.content, seed)
        return self.whole(seed), _draw(self.content, self.content.test_rows, [seed, 1])

    def whole(self, seed: int) -> Dataset:
        """All rows; of a mixture, its training draw."""
        if isinstance(self.content, Dataset):
            return self.content
        return _draw(self.content, self.content.train_rows, [seed, 0])


def open_source(spec: str, reading: Reading = Reading()) -> Source:  # noqa: B008 (it is frozen)
    """Read a catalog set (fetched if need be), a mixture file, a table, or "-" for stdin."""
    entry = find(spec)
    if entry and entry.mixture:
        return Source(entry.name, digest(repr(entry).encode()), mixture_of(entry), entry)
    if entry:
        features, labels = load(entry)
        rows = Dataset(features, *encode_labels(labels))
        return Source(entry.name, rows.fingerprint(), rows, entry)
    return Source(Path(spec).stem, digest(Path(spec).read_bytes()), read_mixture(Path(spec)))


def _draw(mixture: Mixture, rows: int, seed: list[int]) -> Dataset:
    x, labels = mixture.draw(rows, np.random.default_rng(seed))
    return Dataset.of_array(x, labels, tuple(mixture.classes))
