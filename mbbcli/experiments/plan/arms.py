"""From methods' names and swept settings to the columns of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from mbbcli.engine.settings import CHOICES, checked_settings, idle_settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods import method_named
from mbbcli.experiments.methods.imported import is_import_path, search_in
from mbbcli.experiments.methods.revisions import revision
from mbbcli.experiments.records import Arm
from mbbcli.messages import suggestion

PAPER_BETA = 1e-5

Sweeps = Mapping[str, Sequence[Any]]  # setting -> its checked values


def checked_value(setting: str, value: Any, folder: Path) -> Any:
    """One value of one setting, typed, and checked under a model and objective that it concerns."""
    if setting == "objective" and is_import_path(str(value)):
        search_in(str(folder))
    elif setting in CHOICES and isinstance(value, str) and value not in CHOICES[setting]:
        hint = suggestion(value, CHOICES[setting])
        raise WrongCallError(f"No {setting} is named '{value}'. {hint}")
    pairs = product(CHOICES["model"], CHOICES["objective"])
    model, objective = next(
        pair for pair in pairs if not {setting, "objective"} & {*idle_settings(*pair)}
    )
    settings = checked_settings(**{"model": model, "objective": objective, setting: value})
    return getattr(settings, setting)


def default_columns(sweeps: Sweeps, on_papers_sets: bool) -> tuple[Sequence[str], Sweeps]:
    """Where no method is named: the paper's three columns, or ours beside the usual baselines."""
    if not (on_papers_sets or "beta" in sweeps):
        return ("auto", "mbb", "lightgbm", "majority"), sweeps
    estimator = {} if "neighbours" in sweeps else {"estimator": ["kernel"]}
    betas = [*sweeps.get("beta", [PAPER_BETA]), 0.0]
    return ("mbb", "cv"), {**estimator, **sweeps, "beta": betas}


def arms_of(methods: Sequence[str], sweeps: Sweeps, folder: Path) -> list[Arm]:
    """Each method with each combination of the settings that it takes."""
    arms = (arm for name in methods for arm in _arms(name, sweeps, str(folder)))
    return list({arm.identity: arm for arm in arms}.values())


def most_arms(methods: Sequence[str], sweeps: Sweeps, folder: Path) -> int:
    """An upper bound on `len(arms_of(...))`, found without making them."""
    return sum(
        prod(map(len, _taken(method, sweeps, str(folder)).values())) for method in set(methods)
    )


def refuse_unused(settings: Iterable[str], arms: Sequence[Arm]) -> None:
    """A setting that changes nothing is a mistake that the table would hide."""
    for setting in settings:
        if not any(setting in arm.given for arm in arms):
            methods = ", ".join(dict.fromkeys(arm.method for arm in arms))
            why = " β is the penalty of MBB training on prototypes." if setting == "beta" else ""
            raise WrongCallError(
                f"No chosen method ({methods}) takes {setting}.{why} Leave it out, or add a "
                "method that takes it."
            )


def _taken(method: str, sweeps: Sweeps, folder: str) -> Sweeps:
    takes = method_named(method, folder).takes
    return {name: list(dict.fromkeys(sweeps[name])) for name in sweeps if name in takes}


def _arms(method: str, sweeps: Sweeps, folder: str) -> Iterator[Arm]:
    sweeps = _taken(method, sweeps, folder)
    names = sorted(sweeps, key=lambda name: name == "beta")  # β varies fastest
    for values in product(*(sweeps[name] for name in names)):
        given = dict(zip(names, values, strict=True))
        settings = method_named(method, folder).settings(given)
        if settings is None:
            yield Arm(method=method, revision=revision(method, {}, folder), folder=folder)
            continue
        taken = settings.model_dump(exclude_unset=True)
        yield Arm(
            method=method,
            revision=revision(method, taken, folder),
            folder=folder,
            beta=None if settings.penalty is None else abs(settings.penalty),  # −0 is 0
            settings=settings.model_dump(mode="json", exclude={"beta"}, exclude_none=True),
            given=tuple(name for name in names if taken.get(name) == given[name]),
        )
