"""From methods' names and swept settings to the columns of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from mbbcli import __version__
from mbbcli.engine.settings import CHOICES, DEFAULT_BETA, checked_settings, idle_settings
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.imported import imported, is_import_path
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.peers import PEERS
from mbbcli.experiments.records import Arm
from mbbcli.messages import suggestion

METHOD_NAMES = (*METHODS, *PEERS)

Sweeps = Mapping[str, Sequence[Any]]  # setting -> its checked values


def known_method(name: str) -> str:
    if name in METHOD_NAMES or is_import_path(name):
        return name
    raise WrongCallError(
        f"No method is named '{name}'. {suggestion(name, METHOD_NAMES)} "
        "An estimator of your own is written module:name."
    )


def checked_value(setting: str, value: Any) -> Any:
    """One value of one setting, typed, and checked under a model and objective that it concerns."""
    if setting in CHOICES and isinstance(value, str) and value not in CHOICES[setting]:
        hint = suggestion(value, CHOICES[setting])
        raise WrongCallError(f"No {setting} is named '{value}'. {hint}")
    pairs = product(CHOICES["model"], CHOICES["objective"])
    model, objective = next(pair for pair in pairs if setting not in idle_settings(*pair))
    settings = checked_settings(**{"model": model, "objective": objective, setting: value})
    return getattr(settings, setting)


def revision(method: str, folder: str) -> str:
    """The version of all code that a method's results depend on."""
    if method in METHODS:
        return __version__
    if method not in PEERS:
        return f"{__version__} {imported(method, folder).revision}"
    try:
        import sklearn
    except ImportError:
        raise MbbError(f"{method} needs scikit-learn: pip install scikit-learn") from None
    return f"{__version__} scikit-learn {sklearn.__version__}"


def arms_of(methods: Sequence[str], sweeps: Sweeps, folder: Path) -> list[Arm]:
    """Each method with each combination of the settings that it takes; by default, the paper's."""
    if not methods:
        methods = ("mbb", "cv")
        sweeps = {**sweeps, "beta": [*sweeps.get("beta", [DEFAULT_BETA]), 0.0]}
    arms = (arm for name in methods for arm in _arms(known_method(name), sweeps, str(folder)))
    return list({arm.identity: arm for arm in arms}.values())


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


def _arms(method: str, sweeps: Sweeps, folder: str) -> Iterator[Arm]:
    code = revision(method, folder)
    if method not in METHODS:
        yield Arm(method=method, revision=code, folder=folder)
        return
    names = sorted(sweeps, key=lambda name: name == "beta")  # β varies fastest
    for values in product(*(sweeps[name] for name in names)):
        given = dict(zip(names, values, strict=True))
        settings = METHODS[method].settings(given)
        taken = settings.model_dump(exclude_unset=True)
        yield Arm(
            method=method,
            revision=code,
            beta=None if settings.penalty is None else abs(settings.penalty),  # −0 is 0
            settings=settings.model_dump(mode="json", exclude={"beta"}, exclude_none=True),
            given=tuple(name for name in names if taken.get(name) == given[name]),
        )
