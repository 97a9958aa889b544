"""Options that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from mbbcli.errors import WrongCallError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

METAVARS: dict[object, str] = {int | None: "N", float | None: "F"}  # any other is a list


def once(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """A second value would silently replace the first."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{option.opts[0]} is given twice, but takes one value here.")
    return values[0] if values else None


seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=[0],
    show_default=True,
    multiple=True,
    callback=once,
    metavar="N",
    help="Seed of the split and of training.",
)


def format_option(*formats: str) -> Decorator:
    """`--format`, passed as `output_format`. The first format is the default."""
    formats = formats or ("table", "json")
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="How to print the result.",
    )


table_format_option = format_option("table", "json", "csv", "markdown", "latex")


def threads_option(command: Command) -> Command:
    """Add --jobs, and run the command on so many threads."""

    @click.option(
        "--jobs",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Threads to use. The result is the same with any number.  [default: all cores]",
    )
    @wraps(command)
    def threaded(jobs: int | None, **options: Any) -> Any:
        from mbbcli.threads import cores, on_threads  # `fetch` starts faster without NumPy

        with on_threads(jobs or cores()):
            return command(**options)

    return threaded


def flag_of(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def setting_option(name: str, usual: str | None, **kind: Any) -> Decorator:
    """The flag of a training setting. `usual` is its default, if the command has its own."""
    from mbbcli.engine.settings import CHOICES, Settings  # `fetch` starts faster without it

    field = Settings.model_fields[name]
    metavar = f"[{'|'.join(CHOICES[name])}]" if name in CHOICES else METAVARS.get(field.annotation)
    metavar = "N" if name == "max_bytes" else metavar
    default = usual or field.default
    kind.setdefault("help", f"{field.description}{f'  [default: {default}]' if default else ''}")
    return click.option(flag_of(name), multiple=True, metavar=metavar or "N[,N]...", **kind)


@contextmanager
def naming_flags() -> Iterator[None]:
    """A setting's error starts with its name as plans and Python write it. Here it is a flag."""
    from mbbcli.engine.settings import Settings

    try:
        yield
    except WrongCallError as error:
        name, _, fault = str(error).partition(" ")
        if name not in Settings.model_fields:
            raise
        raise WrongCallError(f"{flag_of(name)} {fault.removeprefix('= ')}") from None


def settings_options(model: str | None = None) -> Decorator:
    """A flag for each training setting. Those typed arrive together, as text, in `given`.

    `model` is the command's own default, for the help.
    """
    from mbbcli.engine.settings import CHOICES, OPEN_CHOICES, Settings

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**options: Any) -> Any:
            typed = {name: options.pop(name) for name in Settings.model_fields}
            if any(":" in (typed[name] or "") for name in OPEN_CHOICES):
                sys.path.append(str(Path.cwd()))
            given = {name: value for name, value in typed.items() if value is not None}
            return command(given=given, **options)

        for name in reversed(Settings.model_fields):
            is_closed = name in CHOICES and name not in OPEN_CHOICES
            kind = click.Choice(list(CHOICES[name])) if is_closed else str
            usual = model if name == "model" else None
            setting_option(name, usual, type=kind, callback=once)(gathered)
        return gathered

    return decorate


def estimator_option(command: Command) -> Command:
    """--estimator as a command's one setting. It gets it in `settings`."""
    from mbbcli.engine.settings import checked_settings

    @setting_option("estimator", None, callback=once)
    @wraps(command)
    def with_settings(estimator: str | None, **options: Any) -> Any:
        if estimator and ":" in estimator:
            sys.path.append(str(Path.cwd()))
        with naming_flags():
            settings = checked_settings(**{"estimator": estimator} if estimator else {})
        return command(settings=settings, **options)

    return with_settings
