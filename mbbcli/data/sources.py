"""What DATA names: a catalog set, a mixture's YAML file or a table."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mbbcli.data.catalog import Entry, catalog, find
from mbbcli.data.catalog.download import fetch_files
from mbbcli.data.catalog.mixtures import Mixture, mixture_of, read_mixture
from mbbcli.data.dataset import Dataset, digest, text_columns
from mbbcli.data.splits import stratified_halves, without_duplicates
from mbbcli.data.tables.labels import encode_labels
from mbbcli.data.tables.matching import read_test_table
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.training import read_training_table
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import counted, suggestion

__all__ = ["Reading", "Source", "is_table", "open_source"]

log = logging.getLogger(__name__)

DEFAULT_READING = Reading()
MIXTURE_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True, eq=False)
class Source:
    """Rows, or the mixture that draws them. It needs no file, so it can be sent to a worker."""

    name: str
    content: Dataset | Mixture
    schema: Schema
    entry: Entry | None = None
    test: Dataset | None = None
    description: bytes = b""  # of a mixture

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a split depends on."""
        tables = [rows for rows in (self.content, self.test) if isinstance(rows, Dataset)]
        return digest(self.description, *(rows.fingerprint().encode() for rows in tables))

    @property
    def mixture(self) -> Mixture | None:
        return None if isinstance(self.content, Dataset) else self.content

    def split(self, seed: int) -> tuple[Dataset, Dataset]:
        """The training and the test rows. A given test table may have further classes."""
        if self.test is not None:
            return self.whole(seed), self.test
        if isinstance(self.content, Dataset):
            return stratified_halves(self.content, seed)
        return self.whole(seed), _draw(self.content, self.content.test_rows, [seed, 1])

    def training_rows(self, seed: int) -> Dataset:
        """What one model trains on: all of a user's table, or a catalog set's training half."""
        return self.split(seed)[0] if self.entry and not self.mixture else self.whole(seed)

    def whole(self, seed: int) -> Dataset:
        """All rows; of a mixture, its training draw."""
        if isinstance(self.content, Dataset):
            return self.content
        return _draw(self.content, self.content.train_rows, [seed, 0])


def is_table(spec: str) -> bool:
    """Whether DATA is a user's table. A catalog name wins over a file: ./heart is the file."""
    if find(spec):
        return False
    if spec != "-" and not Path(spec).exists():
        hint = suggestion(spec, catalog(), "`mbb fetch --list` shows the sets.")
        raise MbbError(f"There is no file or data set named {spec}. {hint}")
    return Path(spec).suffix.lower() not in MIXTURE_SUFFIXES


def open_source(spec: str, reading: Reading = DEFAULT_READING) -> Source:
    """Read a catalog set (fetched if need be), a mixture file, a table, or "-" for stdin."""
    if is_table(spec):
        rows, schema = read_training_table(spec, reading)
        name = "stdin" if spec == "-" else Path(spec.removesuffix(".gz")).stem
        source = Source(name, rows, schema)
    else:
        _check_flags(spec, reading)
        source = _described_source(spec)
    if reading.drop_duplicates and isinstance(source.content, Dataset):
        rows = without_duplicates(source.content)
        log.info(f"Left out {counted(len(source.content) - len(rows), 'repeated row')} of {spec}.")
        source = replace(source, content=rows)
    return _with_test(source, reading.test, reading) if reading.test else source


def read_entry(entry: Entry) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """The features (numbers with NaN for missing, or text) and the labels (text) of a real set."""
    how = entry.parsing
    sep, header = r"\s+" if how.separator == "blanks" else how.separator, 0 if how.header else None
    paths = fetch_files(entry)
    parts = [pd.read_csv(path, sep=sep, header=header, na_values="?") for path in paths]
    table = pd.concat(parts, ignore_index=True)
    label = table.columns[0 if how.label_first else -1]
    if how.groups:
        ranges = how.groups.items()
        group_of = {value: name for name, (low, high) in ranges for value in range(low, high + 1)}
        table[label] = table[label].map(group_of)
        table = table.dropna(subset=[label], ignore_index=True)
    labels = table.pop(label).astype(str).rename("class")
    if how.skip_first:
        del table[table.columns[0]]
    if not how.header:
        table.columns = pd.Index(how.names or [f"x{j + 1}" for j in range(table.shape[1])])
    return table, labels


def _described_source(spec: str) -> Source:
    entry = find(spec)
    if entry and entry.files:
        features, labels = read_entry(entry)
        numbers = np.arange(len(labels)) + 1
        rows = Dataset(features, *encode_labels(labels, verbatim=True), row_numbers=numbers)
        return Source(entry.name, rows, _schema_of(rows), entry)
    if entry:
        name, mixture, description = entry.name, mixture_of(entry), repr(entry.mixture).encode()
    else:
        path = Path(spec)
        name, mixture, description = path.stem, read_mixture(path), path.read_bytes()
    schema = _schema_of(_draw(mixture, len(mixture.classes), [0]))
    return Source(name, mixture, schema, entry, description=description)


def _schema_of(rows: Dataset) -> Schema:
    return Schema.plain(tuple(rows.features.columns), tuple(text_columns(rows.features)))


def _with_test(source: Source, spec: str, reading: Reading) -> Source:
    if source.entry is None and source.mixture is None:
        reading = reading.model_copy(update={"label": None})  # the schema has it by name
    test = read_test_table(spec, reading, source.schema, source.whole(0).classes)
    return replace(source, test=test)


def _check_flags(spec: str, reading: Reading) -> None:
    """Flags that a catalog set or a mixture has no use for."""
    apply = {"drop_duplicates", "test", "independent"}
    given = [n.replace("_", "-") for n in reading.model_dump(exclude_defaults=True, exclude=apply)]
    if needs_file := [flag for flag in given if flag in ("group", "time", "id")]:
        raise WrongCallError(f"--{needs_file[0]} needs a table file, and {spec} is not one.")
    if given and not reading.test:
        log.warning(f"Ignoring --{', --'.join(given)} for {spec}, which is not a table file.")


def _draw(mixture: Mixture, rows: int, seed: list[int]) -> Dataset:
    x, labels = mixture.draw(rows, np.random.default_rng(seed))
    return Dataset.of_array(x, labels, tuple(mixture.classes))
