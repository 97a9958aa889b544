"""Plans: experiments as a YAML file describes them, checked whole before anything runs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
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
from mbbcli.data.costs import Cost, Costs
from mbbcli.data.sources import Reading
from mbbcli.data.splits import HALF
from mbbcli.data.yaml_files import read_yaml
from mbbcli.engine.scoring import Metric
from mbbcli.engine.settings import CHOICES, Settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods import known_method
from mbbcli.experiments.plan.arms import (
    Sweeps,
    arms_of,
    checked_value,
    default_columns,
    most_arms,
    refuse_unused,
)
from mbbcli.experiments.records import Arm
from mbbcli.messages import suggestion

SHIPPED_PLAN = SHIPPED.with_name("experiments.yaml")
DEFAULT_SPLITS = 10
MAX_TRIALS = 200_000


class Terms(BaseModel):
    """How a data set is split, and what its mistakes cost."""

    train_share: float = Field(default=HALF, gt=0, lt=1)
    balance: bool = False
    cost: dict[str, Cost] = {}

    @property
    def costs(self) -> Costs:
        return Costs(balance=self.balance, of=self.cost)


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


@dataclass(frozen=True)
class Experiment:
    name: str
    datasets: Sequence[DataSpec]
    methods: Sequence[str]
    sweeps: Sweeps
    seeds: range
    metric: Metric
    folder: Path  # where a user's modules are

    @classmethod
    def of(
        cls,
        name: str,
        datasets: Sequence[DataSpec],
        methods: Sequence[str],
        sweeps: Sweeps,
        seeds: range,
        metric: Metric | None,
        folder: Path,
    ) -> Self:
        """With the default methods and metric where none are given."""
        if not methods:
            entries = [find(data.path) for data in datasets]
            on_papers_sets = all(entry and entry.paper for entry in entries)
            methods, sweeps = default_columns(sweeps, on_papers_sets)
        datasets = list({data.model_dump_json(): data for data in datasets}.values())
        experiment = cls(
            name, datasets, methods, sweeps, seeds, metric or _metric(datasets), folder
        )
        refuse_too_many(experiment.most_trials)
        return experiment

    @cached_property
    def arms(self) -> list[Arm]:
        return arms_of(self.methods, self.sweeps, self.folder)

    @property
    def most_trials(self) -> int:
        return (
            len(self.datasets) * most_arms(self.methods, self.sweeps, self.folder) * len(self.seeds)
        )

    def refuse_unused(self, settings: Iterable[str]) -> None:
        """Only names decide which settings a method takes, so one of each number will do."""
        few = {name: own if name in CHOICES else own[:1] for name, own in self.sweeps.items()}
        refuse_unused(settings, arms_of(self.methods, few, self.folder))


def _metric(datasets: Sequence[DataSpec]) -> Metric:
    if any(data.cost for data in datasets):
        return "cost"
    return "balanced-error" if any(data.balance for data in datasets) else "error"


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise WrongCallError(
            f"That makes up to {trials:,} trials, and the limit is {MAX_TRIALS:,}. Sweep fewer "
            "values or use fewer splits."
        )


def _existing(path: str, folder: Path) -> str:
    file = folder / Path(path).expanduser()
    if not file.is_file():
        names = [*catalog(), *(other.name for other in file.parent.glob("*.*"))]
        raise ValueError(f"there is no data set or file '{path}'. {suggestion(file.name, names)}")
    return str(file)


def _located(data: DataSpec, info: ValidationInfo) -> DataSpec:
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
LocatedData = Annotated[DataSpec, BarePath, AfterValidator(_located)]
MethodName = Annotated[str, AfterValidator(known_method)]


class Shared(Terms):
    """The keys of a data set that an experiment may give for all of its own."""

    group: str | None = None
    time: str | None = None
    day_first: bool = False
    month_first: bool = False
    independent: bool = False


class Scope(Shared, extra="forbid"):
    """The keys of an experiment, its settings aside."""

    datasets: Annotated[list[LocatedData], Field(min_length=1), OneOrMore] = [
        DataSpec(path=name) for name in PAPER_SETS
    ]
    methods: Annotated[list[MethodName], Field(min_length=1), OneOrMore] = []
    splits: int = Field(default=DEFAULT_SPLITS, ge=1, le=MAX_TRIALS)
    seed: int = Field(default=0, ge=0, lt=2**32)
    metric: Metric | None = None

    @property
    def sweeps(self) -> Sweeps:
        return {name: values for name, values in self if name in Settings.model_fields and values}

    def experiment(self, name: str, defaults: "Scope", folder: Path) -> Experiment:
        keys = defaults.model_copy(update=_given(self))
        shared = {key: value for key, value in _given(keys).items() if key in Shared.model_fields}
        datasets = [DataSpec(**shared | _given(data)) for data in keys.datasets]
        seeds = range(keys.seed, keys.seed + keys.splits)
        experiment = Experiment.of(
            name, datasets, keys.methods, keys.sweeps, seeds, keys.metric, folder
        )
        experiment.refuse_unused(self.sweeps)
        return experiment


def _given(keys: BaseModel) -> dict[str, Any]:
    return {key: getattr(keys, key) for key in keys.model_fields_set}


def _sweep(setting: str) -> Any:
    def checked(value: Any, info: ValidationInfo) -> Any:
        return checked_value(setting, value, _folder(info))

    value = Annotated[Any, AfterValidator(checked)]
    return Annotated[list[value], Field(min_length=1), OneOrMore], []


Keys: Any = create_model(
    "Keys", __base__=Scope, **{setting: _sweep(setting) for setting in Settings.model_fields}
)


def _runnable(keys: Scope, info: ValidationInfo) -> Scope:
    """Check an experiment while its file is being read, so that a fault gets its line."""
    if "defaults" in info.data:
        keys.experiment("", info.data["defaults"], _folder(info))
    return keys


class Plan(BaseModel, extra="forbid"):
    defaults: Keys = Keys()
    experiments: dict[str, Annotated[Keys, AfterValidator(_runnable)]] = Field(min_length=1)


def chosen(only: Iterable[str], experiments: Collection[str], place: Path) -> list[str]:
    """The names in `only`, or else all."""
    names = list(dict.fromkeys(only or experiments))
    for name in names:
        if name not in experiments:
            hint = suggestion(name, experiments)
            raise WrongCallError(f"{place} has no experiment named '{name}'. {hint}")
    return names


def read_plan(path: Path, only: Iterable[str] = ()) -> list[Experiment]:
    plan = read_yaml(path, Plan)
    names = chosen(only, plan.experiments, path)
    folder = path.parent.absolute()
    experiments = [plan.experiments[name].experiment(name, plan.defaults, folder) for name in names]
    refuse_too_many(sum(experiment.most_trials for experiment in experiments))
    return experiments
