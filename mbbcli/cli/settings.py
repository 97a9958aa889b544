"""The training settings as flags."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mbbcli.cli.options import Decorator, passed_as, single_option, stacked
from mbbcli.engine.settings import CHOICES, OPEN_CHOICES, Settings, checked_settings
from mbbcli.errors import WrongCallError
from mbbcli.plugins import is_import_path, search_in

METAVARS: dict[object, str] = {int | None: "N", float | None: "F"}  # any other is a list


def flag_of(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def help_of(setting: str, usual: str | None = None) -> dict[str, Any]:
    """Its flag's `metavar` and `help`. `usual` is its default, if the command has its own."""
    field = Settings.model_fields[setting]
    if setting in CHOICES:
        metavar = f"[{'|'.join(CHOICES[setting])}]"
    else:
        metavar = "N" if setting == "max_bytes" else METAVARS.get(field.annotation, "N[,N]...")
    default = usual or field.default
    note = f"  [default: {default}]" if default else ""
    return {"metavar": metavar, "help": f"{field.description}{note}"}


@contextmanager
def naming_flags() -> Iterator[None]:
    """A setting's error starts with its name as plans and Python write it. Here it is a flag."""
    try:
        yield
    except WrongCallError as error:
        name, _, fault = str(error).partition(" ")
        if name not in Settings.model_fields:
            raise
        raise WrongCallError(f"{flag_of(name)} {fault.removeprefix('= ')}") from None


def settings_of(given: dict[str, Any]) -> Settings:
    with naming_flags():
        return checked_settings(**given)


def settings_options(names: Collection[str] = Settings.model_fields, **usual: str) -> Decorator:
    """A flag for each of these settings. Those typed arrive together, as text, in `given`."""

    def flag(name: str) -> Decorator:
        is_closed = name in CHOICES and name not in OPEN_CHOICES
        kind = click.Choice(list(CHOICES[name])) if is_closed else str
        return single_option(flag_of(name), type=kind, **help_of(name, usual.get(name)))

    return stacked(*map(flag, names), passed_as("given", _given, names))


def _given(**values: str | None) -> dict[str, str]:
    """A user's own module, if one is named, may be in the current folder."""
    if any(is_import_path(values.get(name) or "") for name in OPEN_CHOICES):
        search_in(str(Path.cwd()))
    return {name: value for name, value in values.items() if value is not None}
