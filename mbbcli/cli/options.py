"""Options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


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


def settings_options(command: Command) -> Command:
    """A flag for each training setting. Those typed arrive together, as text, in `given`."""
    from mbbcli.engine.settings import CHOICES, Settings  # `fetch` starts faster without it

    @wraps(command)
    def gathered(**options: Any) -> Any:
        typed = {name: options.pop(name) for name in Settings.model_fields}
        if ":" in (typed["objective"] or ""):
            sys.path.append(str(Path.cwd()))
        given = {name: value for name, value in typed.items() if value is not None}
        return command(given=given, **options)

    for name, field in reversed(Settings.model_fields.items()):
        default = "" if field.default is None else f"  [default: {field.default}]"
        is_closed = name in CHOICES and name != "objective"
        click.option(
            f"--{name.replace('_', '-')}",
            type=click.Choice(list(CHOICES[name])) if is_closed else str,
            metavar=f"[{'|'.join(CHOICES[name])}]" if name in CHOICES else "N",
            multiple=True,
            callback=once,
            help=f"{field.description}{default}",
        )(gathered)
    return gathered
