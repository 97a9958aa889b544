"""What a study consists of. These records are also the store's format."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from mbbcli.data.dataset import digest
from mbbcli.engine.scoring import Metric

UNDEFINED = "needs probabilities and test rows of two classes"

Item = TypeVar("Item")
Group = TypeVar("Group")


class Stored(BaseModel):
    """A field's default is also what it holds when an older store lacks it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Arm(Stored):
    """A method with one choice of its settings: a column of the error table."""

    method: str
    revision: str  # of the code that trains it
    beta: float | None = None
    settings: dict[str, Any] = {}  # all that have a value, but β
    given: tuple[str, ...] = ()  # the settings that the user chose
    folder: str = Field(default="", exclude=True)  # where to import a user's code from

    @cached_property
    def identity(self) -> str:
        return json.dumps([self.method, self.beta, self.settings], sort_keys=True)


class DatasetRecord(Stored):
    """What a report needs to know of a data set."""

    name: str
    origin: str  # a hash of where it is and how it is read; outlasts an edit
    fingerprint: str  # a hash of its content, its splitting and its costs
    options: dict[str, str] = {}  # how it is read, split and costed, where not by default
    train: int
    test: int
    features: int
    classes: int
    labels: tuple[str, ...] = ()
    splitting: Literal["halves", "generated", "given"]  # "halves" is any two parts of one table
    folding: str = ""  # a sentence on which rows the splits keep together
    test_groups: int | None = None
    periods: int | None = None  # how many are tested, if it is split by time
    bayes_error: float | None = None
    in_paper: str | None = None  # its catalog name, if the paper's figures apply

    @property
    def test_units(self) -> int:
        """How many independent cases the test rows hold."""
        return self.test_groups or self.test

    @property
    def overlap(self) -> float:
        """Nadeau and Bengio's term for splits that share rows."""
        return self.test / self.train if self.splitting == "halves" else 0


class Outcome(Stored):
    """What one trial measured on its test rows, or the cause of its failure."""

    error: float | None = Field(ge=0, le=1)
    seconds: float = 0
    bytes: int | None = None  # of the model, if it is one of mbb's
    twins: float = 0
    missed: list[int] = []  # the misclassified rows, of a given test table only
    metrics: dict[Metric, float] = {}  # those that are defined
    why_lacking: str = Field(default=UNDEFINED, exclude=True)  # said of any other metric
    jackknife: dict[Metric, list[float]] = {}  # pseudo-values, of a given test table only
    majority: dict[Metric, float] = {}  # the metrics of always naming one class
    class_errors: list[float | None] = []
    failure: str | None = None
    versions: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _fill_in_old_metrics(cls, values: Any) -> Any:
        match values:
            case {"error": float(error)} if "metrics" not in values:
                old = {"metrics": {"error": error}, "why_lacking": "was not stored by mbb 0.1.0"}
                return values | old
        return values


@dataclass(frozen=True)
class Trial:
    """One arm, trained and tested on the split of one seed."""

    dataset: DatasetRecord
    arm: Arm
    seed: int

    @cached_property
    def key(self) -> str:
        parts = (self.dataset.fingerprint, self.arm.identity, self.arm.revision, str(self.seed))
        return digest(*(part.encode() for part in parts))


class Design(Stored):
    """An experiment's trials: every arm on every split of every data set."""

    name: str
    datasets: list[DatasetRecord]
    arms: list[Arm]
    seeds: list[int]
    metric: Metric = "error"
    started: int  # nanoseconds since 1970

    @cached_property
    def trials(self) -> list[Trial]:
        return [
            Trial(dataset, arm, seed)
            for dataset in self.datasets
            for arm in self.arms
            for seed in self.seeds[: dataset.periods]
        ]


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> dict[Group, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
