"""What a study consists of. These records are also the store's format."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mbbcli.data.dataset import digest
from mbbcli.engine.scoring import Metric


class Stored(BaseModel):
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


class Facts(Stored):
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

    error: float | None = Field(default=None, ge=0, le=1)
    seconds: float = 0
    twins: float = 0
    missed: list[int] = []  # the misclassified rows, of a given test table only
    metrics: dict[Metric, float] = {}  # those that are defined; 0.1.0 kept the error alone
    jackknife: dict[Metric, list[float]] = {}  # pseudo-values, of a given test table only
    majority: dict[Metric, float] = {}  # the metrics of always naming one class
    class_errors: list[float | None] = []
    failure: str | None = None
    versions: dict[str, str] = {}

    def value(self, metric: Metric) -> float | None:
        return self.error if metric == "error" else self.metrics.get(metric)


@dataclass(frozen=True)
class Trial:
    """One arm, trained and tested on the split of one seed."""

    facts: Facts
    arm: Arm
    seed: int

    @cached_property
    def key(self) -> str:
        parts = (self.facts.fingerprint, self.arm.identity, self.arm.revision, str(self.seed))
        return digest(*(part.encode() for part in parts))


class Design(Stored):
    """An experiment's trials: every arm on every split of every data set."""

    name: str
    datasets: list[Facts]
    arms: list[Arm]
    seeds: list[int]
    metric: Metric = "error"
    started: int  # nanoseconds since 1970

    def trials(self) -> list[Trial]:
        return [
            Trial(facts, arm, seed)
            for facts in self.datasets
            for arm in self.arms
            for seed in self.seeds[: facts.periods]
        ]


@dataclass(frozen=True)
class Row:
    """A trial of an experiment, with its outcome if it has run."""

    experiment: str
    trial: Trial
    outcome: Outcome | None
    metric: Metric = "error"  # the one that its experiment tables
