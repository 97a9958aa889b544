"""Options that several commands share."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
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


def settings_options(skip: Collection[str] = ()) -> Decorator:
    """A flag for each training setting. Those typed arrive together, as text, in `given`."""
    from mbbcli.engine.settings import CHOICES, Settings  # `fetch` starts faster without it

    fields = {name: field for name, field in Settings.model_fields.items() if name not in skip}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**options: Any) -> Any:
            typed = {name: options.pop(name) for name in fields}
            given = {name: value for name, value in typed.items() if value is not None}
            return command(given=given, **options)

        for name, field in reversed(fields.items()):
            default = "" if field.default is None else f"  [default: {field.default}]"
            click.option(
                f"--{name.replace('_', '-')}",
                type=click.Choice(list(CHOICES[name])) if name in CHOICES else str,
                metavar=None if name in CHOICES else "N",
                help=f"{field.description}{default}",
            )(gathered)
        return gathered

    return decorate
