"""An experiment: its data sets, and the columns that its methods and swept settings make."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, field_validator

from mbbcli.data.catalog import find
from mbbcli.data.costs import Cost
from mbbcli.data.sources import Reading
from mbbcli.data.splits import HALF
from mbbcli.engine.scoring import Metric
from mbbcli.engine.settings import CHOICES, OPEN_CHOICES, RECIPES, checked_settings, idle_settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods import method_named
from mbbcli.experiments.methods.revisions import revision
from mbbcli.experiments.records import Arm
from mbbcli.messages import suggestion
from mbbcli.plugins import is_import_path, search_in

PAPER_BETA = 1e-5
DEFAULT_SPLITS = 10
MAX_TRIALS = 200_000

Sweeps = Mapping[str, Sequence[Any]]  # setting -> its checked values


class Terms(BaseModel):
    """How a data set is split, and what its mistakes cost."""

    train_share: float = Field(default=HALF, gt=0, lt=1)
    balance: bool = False
    cost: dict[str, Cost] = {}


class DataSpec(Reading, Terms):
    """A catalog name or a path, how to read it, and what to call it."""

    path: str = ""
    name: str | None = None

    @field_validator("drop", "keep", "text", mode="before")
    @classmethod
    def _one_or_more(cls, columns: Any) -> Any:
        return [columns] if isinstance(columns, str) else columns

    @property
    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(Reading.model_fields)))

    @property
    def options(self) -> dict[str, str]:
        """What differs from the defaults, as text."""
        given = self.model_dump(exclude_defaults=True, exclude={"path", "name"})
        if self.test:
            given["test"] = Path(self.test).name
        if self.cost:
            given["cost"] = tuple(f"{label}:{cost:g}" for label, cost in self.cost.items())
        return {
            name: ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in given.items()
        }


@dataclass
class Experiment:
    datasets: Sequence[DataSpec]
    methods: Sequence[str]  # if there are none, the data and the settings choose them
    sweeps: Sweeps
    seeds: range
    metric: Metric | None  # if there is none, the costs choose it
    folder: str  # where a user's modules are

    def __post_init__(self) -> None:
        if not self.methods:
            self.methods, self.sweeps = self._default_columns()
        refuse_too_many(self.most_trials)

    @property
    def arms(self) -> list[Arm]:
        return list({arm.identity: arm for arm in self._arms(self.sweeps)}.values())

    @property
    def default_metric(self) -> Metric:
        if any(data.cost for data in self.datasets):
            return "cost"
        return "balanced-error" if any(data.balance for data in self.datasets) else "error"

    @property
    def most_trials(self) -> int:
        """An upper bound, found without making the arms."""
        sweeps = (self._taken(name, self.sweeps) for name in set(self.methods))
        arms = sum(prod(map(len, own.values())) for own in sweeps)
        return len(self.datasets) * arms * len(self.seeds)

    def refuse_unused(self, settings: Iterable[str]) -> None:
        """A setting that changes nothing is a mistake that the table would hide."""
        # Only names decide which settings a method takes, so one of each number will do.
        few = {name: own if name in CHOICES else own[:1] for name, own in self.sweeps.items()}
        used = {setting for arm in self._arms(few) for setting in arm.given}
        if unused := next((setting for setting in settings if setting not in used), None):
            why = " β is the penalty of MBB training on prototypes." if unused == "beta" else ""
            raise WrongCallError(
                f"No chosen method ({', '.join(dict.fromkeys(self.methods))}) takes {unused}.{why} "
                "Leave it out, or add a method that takes it."
            )

    def _default_columns(self) -> tuple[Sequence[str], Sweeps]:
        """The paper's three columns, or ours beside the usual baselines."""
        sweeps, entries = self.sweeps, (find(data.path) for data in self.datasets)
        if "max_bytes" in sweeps and "beta" not in sweeps:
            return ("auto", "lightgbm", "majority"), sweeps
        if not ("beta" in sweeps or all(entry and entry.paper for entry in entries)):
            return ("auto", "mbb", "lightgbm", "majority"), sweeps
        estimator = {} if "neighbours" in sweeps else {"estimator": ["kernel"]}
        betas = [*sweeps.get("beta", [PAPER_BETA]), 0.0]
        return ("mbb", "cv"), {**estimator, **sweeps, "beta": betas}

    def _taken(self, method: str, sweeps: Sweeps) -> Sweeps:
        """The distinct values of the settings that a method takes. β is last, to vary fastest."""
        takes = method_named(method, self.folder).takes
        names = sorted(sweeps, key=lambda name: name == "beta")
        return {name: list(dict.fromkeys(sweeps[name])) for name in names if name in takes}

    def _arms(self, sweeps: Sweeps) -> Iterator[Arm]:
        """Each method with each combination of the settings that it takes."""
        for method in self.methods:
            taken = self._taken(method, sweeps)
            for values in product(*taken.values()):
                yield _arm(method, dict(zip(taken, values, strict=True)), self.folder)


def _arm(method: str, given: Mapping[str, Any], folder: str) -> Arm:
    settings = method_named(method, folder).settings(given)
    if settings is None:
        return Arm(method=method, revision=revision(method, {}, folder), folder=folder)
    used = settings.model_dump(exclude_unset=True)
    return Arm(
        method=method,
        revision=revision(method, used, folder),
        folder=folder,
        beta=None if settings.penalty is None else abs(settings.penalty),  # −0 is 0
        settings=settings.model_dump(mode="json", exclude={"beta"}, exclude_none=True),
        given=tuple(name for name, value in given.items() if used.get(name) == value),
    )


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise WrongCallError(
            f"That makes up to {trials:,} trials, and the limit is {MAX_TRIALS:,}. Sweep fewer "
            "values or use fewer splits."
        )


def checked_value(setting: str, value: Any, folder: str) -> Any:
    """One value of one setting, typed, and checked under a model and objective that it concerns."""
    if setting in OPEN_CHOICES and is_import_path(str(value)):
        search_in(folder)
    elif setting in CHOICES and isinstance(value, str) and value not in CHOICES[setting]:
        hint = suggestion(value, CHOICES[setting])
        raise WrongCallError(f"No {setting} is named '{value}'. {hint}")
    pairs = product(RECIPES, CHOICES["objective"])
    model, objective = next(
        pair for pair in pairs if not {setting, "objective"} & {*idle_settings(*pair)}
    )
    settings = checked_settings(**{"model": model, "objective": objective, setting: value})
    settings.lineup  # noqa: B018 (loads a user's estimator, or says why it cannot)
    return getattr(settings, setting)
