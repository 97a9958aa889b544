"""Plans: experiments as a YAML file describes them, checked whole before anything runs."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, create_model

from mbbcli.data.catalog import PAPER_SETS, SHIPPED, catalog, find
from mbbcli.data.yaml_files import read_yaml
from mbbcli.engine.scoring import Metric
from mbbcli.engine.settings import Settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods import known_method
from mbbcli.experiments.plan.experiment import (
    DEFAULT_SPLITS,
    MAX_TRIALS,
    DataSpec,
    Experiment,
    Terms,
    checked_value,
    refuse_too_many,
)
from mbbcli.experiments.records import Item
from mbbcli.messages import suggestion

SHIPPED_PLAN = SHIPPED.with_name("experiments.yaml")


def read_plan(path: Path, only: Collection[str] = ()) -> dict[str, Experiment]:
    experiments = picked(only, read_yaml(path, Plan).experiments, path)
    refuse_too_many(sum(experiment.most_trials for experiment in experiments.values()))
    return experiments


def picked(only: Collection[str], experiments: Mapping[str, Item], place: Path) -> dict[str, Item]:
    """The experiments named in `only`, or else all."""
    for name in only:
        if name not in experiments:
            hint = suggestion(name, experiments)
            raise WrongCallError(f"{place} has no experiment named '{name}'. {hint}")
    return {name: experiments[name] for name in only or experiments}


def _folder(info: ValidationInfo) -> str:
    return str(info.context)


def _existing(path: str, folder: str) -> str:
    file = folder / Path(path).expanduser()
    if not file.is_file():
        names = [*catalog(), *(other.name for other in file.parent.glob("*.*"))]
        raise ValueError(f"there is no data set or file '{path}'. {suggestion(file.name, names)}")
    return str(file)


def _located(data: DataSpec, info: ValidationInfo) -> DataSpec:
    """Make paths relative to the plan's folder."""
    if not (path := data.path or data.name):
        raise ValueError("the key 'path' is missing.")
    path = path if find(path) else _existing(path, _folder(info))
    test = data.test and _existing(data.test, _folder(info))
    return data.model_copy(update={"path": path, "test": test})


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
BarePath = BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value)
LocatedData = Annotated[DataSpec, BarePath, AfterValidator(_located)]
Several = Annotated[Sequence[Item], Field(min_length=1), OneOrMore]


class FixedKeys(Terms, extra="forbid"):
    """An experiment's keys but its settings. Those that a data set has too go to all of its own."""

    group: str | None = None
    time: str | None = None
    day_first: bool = False
    month_first: bool = False
    independent: bool = False
    datasets: Several[LocatedData] = tuple(DataSpec(path=name) for name in PAPER_SETS)
    methods: Several[Annotated[str, AfterValidator(known_method)]] = ()
    splits: int = Field(default=DEFAULT_SPLITS, ge=1, le=MAX_TRIALS)
    seed: int = Field(default=0, ge=0, lt=2**32)
    metric: Metric | None = None


def _checked(value: Any, info: ValidationInfo) -> Any:
    return checked_value(str(info.field_name), value, _folder(info))


SWEEP: Any = Several[Annotated[Any, AfterValidator(_checked)]], []
Keys: Any = create_model("Keys", __base__=FixedKeys, **dict.fromkeys(Settings.model_fields, SWEEP))


def _given(keys: BaseModel) -> dict[str, Any]:
    return {key: value for key, value in keys if key in keys.model_fields_set}


def _experiment(own: FixedKeys, info: ValidationInfo) -> Experiment | None:
    """Made while the file is being read, so that a fault gets its line."""
    if "defaults" not in info.data:  # they are faulty, which is reported
        return None
    keys = info.data["defaults"].model_copy(update=_given(own))
    shared = {key: value for key, value in _given(keys).items() if key in DataSpec.model_fields}
    datasets = [DataSpec(**shared | _given(data)) for data in keys.datasets]
    sweeps = {name: values for name, values in keys if name in Settings.model_fields and values}
    seeds = range(keys.seed, keys.seed + keys.splits)
    experiment = Experiment(datasets, keys.methods, sweeps, seeds, keys.metric, _folder(info))
    experiment.refuse_unused(name for name in _given(own) if name in sweeps)
    return experiment


class Plan(BaseModel, extra="forbid"):
    defaults: Keys = Keys()
    experiments: dict[str, Annotated[Keys, AfterValidator(_experiment)]] = Field(min_length=1)
