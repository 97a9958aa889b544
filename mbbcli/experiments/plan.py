"""Plans: experiments as a YAML file describes them, checked whole before anything runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    create_model,
    field_validator,
)

from mbbcli.data.catalog import PAPER_SETS, SHIPPED, catalog, find
from mbbcli.data.sources import Reading
from mbbcli.data.yaml_files import read_yaml
from mbbcli.engine.settings import Settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.arms import Sweeps, arms_of, checked_value, known_method, refuse_unused
from mbbcli.experiments.records import Arm
from mbbcli.messages import suggestion

SHIPPED_PLAN = SHIPPED.with_name("experiments.yaml")
DEFAULT_SPLITS = 10
MAX_TRIALS = 200_000


class Data(Reading):
    """A catalog name or a path, how to read it, and what to call it."""

    path: str = ""
    name: str | None = None

    @field_validator("drop", "keep", "text", mode="before")
    @classmethod
    def _one_or_more(cls, columns: Any) -> Any:
        return [columns] if isinstance(columns, str) else columns

    @property
    def reading(self) -> Reading:
        return Reading(**self.model_dump(exclude={"path", "name"}))


@dataclass(frozen=True)
class Experiment:
    name: str
    datasets: list[Data]
    arms: list[Arm]
    seeds: range

    @classmethod
    def of(
        cls,
        name: str,
        datasets: Sequence[Data],
        methods: Sequence[str],
        sweeps: Sweeps,
        seeds: range,
        folder: Path,
    ) -> Self:
        """With no data sets or no methods, the paper's."""
        datasets = list(dict.fromkeys(datasets)) or [Data(path=name) for name in PAPER_SETS]
        refuse_too_many(prod(map(len, [datasets, seeds, *sweeps.values()])))  # before expanding
        experiment = cls(name, datasets, arms_of(methods, sweeps, folder), seeds)
        refuse_too_many(experiment.trials)
        return experiment

    @property
    def trials(self) -> int:
        return len(self.datasets) * len(self.arms) * len(self.seeds)


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise WrongCallError(
            f"That makes {trials:,} trials or more, and the limit is {MAX_TRIALS:,}. Sweep fewer "
            "values or use fewer splits."
        )


def _existing(path: str, folder: Path) -> str:
    file = folder / Path(path).expanduser()
    if not file.is_file():
        names = [*catalog(), *(other.name for other in file.parent.glob("*.*"))]
        raise ValueError(f"there is no data set or file '{path}'. {suggestion(file.name, names)}")
    return str(file)


def _located(data: Data, info: ValidationInfo) -> Data:
    """Make paths relative to the plan's folder."""
    folder, path = _folder(info), data.path or data.name
    if not path:
        raise ValueError("the key 'path' is missing.")
    path = path if find(path) else _existing(path, folder)
    test = data.test and _existing(data.test, folder)
    return data.model_copy(update={"path": path, "test": test})


def _folder(info: ValidationInfo) -> Path:
    folder: Path = (info.context or {})["folder"]
    return folder.absolute()


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
BarePath = BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value)
LocatedData = Annotated[Data, BarePath, AfterValidator(_located)]
MethodName = Annotated[str, AfterValidator(known_method)]


class Scope(BaseModel, extra="forbid"):
    """The keys of an experiment, its settings aside."""

    datasets: Annotated[list[LocatedData], Field(min_length=1), OneOrMore] = []
    methods: Annotated[list[MethodName], Field(min_length=1), OneOrMore] = []
    splits: int = Field(default=DEFAULT_SPLITS, ge=1, le=MAX_TRIALS)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def sweeps(self) -> Sweeps:
        return {name: values for name, values in self if name in Settings.model_fields and values}

    def experiment(self, name: str, defaults: "Scope", folder: Path) -> Experiment:
        keys = defaults.model_copy(
            update={key: getattr(self, key) for key in self.model_fields_set}
        )
        seeds = range(keys.seed, keys.seed + keys.splits)
        experiment = Experiment.of(name, keys.datasets, keys.methods, keys.sweeps, seeds, folder)
        refuse_unused(self.sweeps, experiment.arms)
        return experiment


def _sweep(setting: str) -> Any:
    value = Annotated[Any, AfterValidator(partial(checked_value, setting))]
    return Annotated[list[value], Field(min_length=1), OneOrMore], []


Keys: Any = create_model(
    "Keys", __base__=Scope, **{setting: _sweep(setting) for setting in Settings.model_fields}
)


def _runnable(keys: Scope, info: ValidationInfo) -> Scope:
    """Expand an experiment while its file is being read, so that a fault gets its line."""
    if "defaults" in info.data:
        keys.experiment("", info.data["defaults"], _folder(info))
    return keys


class Plan(BaseModel, extra="forbid"):
    defaults: Keys = Keys()
    experiments: dict[str, Annotated[Keys, AfterValidator(_runnable)]] = Field(min_length=1)


def read_plan(path: Path, only: Iterable[str] = ()) -> list[Experiment]:
    plan = read_yaml(path, Plan)
    names = list(dict.fromkeys(only or plan.experiments))
    for name in names:
        if name not in plan.experiments:
            hint = suggestion(name, plan.experiments)
            raise WrongCallError(f"{path} has no experiment named '{name}'. {hint}")
    folder = path.parent.absolute()
    experiments = [plan.experiments[name].experiment(name, plan.defaults, folder) for name in names]
    refuse_too_many(sum(experiment.trials for experiment in experiments))
    return experiments
