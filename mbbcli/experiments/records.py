"""What a study consists of. These records are also the store's format."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mbbcli.data.dataset import digest


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Arm(Stored):
    """A method with one choice of its settings: a column of the error table."""

    method: str
    revision: str  # of the code that trains it
    beta: float | None = None
    settings: dict[str, Any] = {}  # all that have a value, but β
    given: tuple[str, ...] = ()  # the settings that the user chose
    folder: str = Field(default="", exclude=True)  # where to import a user's estimator from

    @cached_property
    def identity(self) -> str:
        return json.dumps([self.method, self.beta, self.settings], sort_keys=True)


class Facts(Stored):
    """What a report needs to know of a data set."""

    name: str
    origin: str  # a hash of where it is and how it is read; outlasts an edit
    fingerprint: str  # a hash of its content
    train: int
    test: int
    features: int
    classes: int
    splitting: Literal["halves", "generated", "given"]
    bayes_error: float | None = None
    in_paper: str | None = None  # its catalog name, if the paper's figures apply


class Outcome(Stored):
    """The test error of one trial, or the cause of its failure."""

    error: float | None = Field(default=None, ge=0, le=1)
    seconds: float = 0
    twins: float = 0
    missed: list[int] = []  # the misclassified rows, of a given test table only
    failure: str | None = None
    versions: dict[str, str] = {}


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
    started: int  # nanoseconds since 1970

    def trials(self) -> list[Trial]:
        return [
            Trial(facts, arm, seed)
            for facts in self.datasets
            for arm in self.arms
            for seed in self.seeds
        ]


@dataclass(frozen=True)
class Row:
    """A trial of an experiment, with its outcome if it has run."""

    experiment: str
    trial: Trial
    outcome: Outcome | None
