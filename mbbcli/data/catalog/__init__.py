"""The data sets known by name, from datasets/catalog.toml. Light, so that listing them is quick."""

import builtins
import hashlib
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import suggestion

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel holds datasets/ and experiments.yaml inside the package; a clone holds them beside it.
SHIPPED = (_PACKAGE if (_PACKAGE / "datasets").is_dir() else _PACKAGE.parent) / "datasets"


class FetchError(MbbError):
    """Why a file did not come, and whether other files or another try would fare better."""

    def __init__(self, cause: str, hits_every_file: bool = False, passing: bool = False) -> None:
        super().__init__(cause)
        self.hits_every_file, self.passing = hits_every_file, passing


@dataclass(frozen=True)
class PinnedFile:
    path: str  # below the root of UCI's site, or of a mirror
    bytes: int
    sha256: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def shipped(self) -> bool:
        return (SHIPPED / self.name).exists()

    def matches(self, content: builtins.bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@dataclass(frozen=True)
class Parsing:
    """How an entry's files become features and labels."""

    separator: str = ","  # one character, or "blanks"
    header: bool = False
    label_first: bool = False
    skip_first: bool = False
    names: list[str] | None = None
    groups: dict[str, list[int]] | None = None  # class -> the least and greatest label in it


@dataclass(frozen=True)
class Entry:
    """A data set: either `files` and their `parsing`, or the description of a `mixture`."""

    name: str
    summary: str
    rows: int
    features: int
    classes: int
    credit: str
    doi: str | None = None
    paper: dict[tuple[str, float | None], float] = field(default_factory=dict)  # error by method, β
    benchmark: bool = True
    files: tuple[PinnedFile, ...] = ()
    parsing: Parsing = field(default_factory=Parsing)
    mixture: dict[str, Any] | None = None


def _entry(name: str, table: dict[str, Any]) -> Entry:
    paper = {(cell["method"], cell.get("beta")): cell["error"] for cell in table.pop("paper", [])}
    files = tuple(PinnedFile(**file) for file in table.pop("files", []))
    parsing = Parsing(**table.pop("recipe", {}))
    return Entry(name, paper=paper, files=files, parsing=parsing, **table)


@cache
def catalog() -> dict[str, Entry]:
    tables = tomllib.loads((SHIPPED / "catalog.toml").read_text(encoding="utf-8"))
    return {name: _entry(name, table) for name, table in tables.items()}


def find(name: str) -> Entry | None:
    return catalog().get(name.lower())


def names_starting(typed: str) -> list[str]:
    return [name for name in catalog() if name.startswith(typed.lower())]


def named(name: str) -> Entry:
    """Like `find`, but an unknown name is an error that suggests the nearest."""
    if entry := find(name):
        return entry
    hint = suggestion(name, catalog(), "See `mbb fetch --list`.")
    raise WrongCallError(f"No data set is named {name!r}. {hint}")


PAPER_SETS = tuple(name for name, entry in catalog().items() if entry.paper)
BENCHMARK_SETS = tuple(name for name, entry in catalog().items() if entry.benchmark)
