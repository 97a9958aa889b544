"""Arguments and options that several commands share, and the means to group them."""

from collections.abc import Callable, Collection
from functools import partial, wraps
from glob import escape
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from mbbcli.data.catalog import names_starting

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def stacked(*decorators: Decorator) -> Decorator:
    """One decorator in place of these, written above a command in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def passed_as(name: str, make: Callable[..., Any], options: Collection[str]) -> Decorator:
    """In place of these `options`, the command gets what `make` makes of them, as `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**values: Any) -> Any:
            own = {option: values.pop(option) for option in options if option in values}
            values[name] = make(**own)
            return command(**values)

        return gather

    return decorate


class Data(click.types.StringParamType):
    """A catalog name, a file, or - for standard input. The command gets it as typed."""

    name = "data"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = names_starting(incomplete)
        if not names:
            return [CompletionItem(incomplete, type="file")]
        # The shell's own file completion would replace the names, so the files are listed here.
        files = sorted(file.name for file in Path().glob(f"{escape(incomplete)}*"))
        return [CompletionItem(name) for name in names + files]


DATA = Data()
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
JOBS = click.IntRange(1, 1024)

model_argument = click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))


def _once(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """A second value would silently replace the first."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{option.opts[0]} is given twice, but takes one value here.")
    return values[0] if values else None


single_option = partial(click.option, multiple=True, callback=_once, show_default=True)

seed_option = single_option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=[0],
    metavar="N",
    help="Seed of the split and of training.",
)


def format_option(*formats: str) -> Decorator:
    """`--format`, passed as `output_format`. The first format is the default."""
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
        type=JOBS,
        metavar="N",
        help="Threads to use. The result is the same with any number.  [default: all cores]",
    )
    @wraps(command)
    def threaded(jobs: int | None, **options: Any) -> Any:
        from mbbcli.threads import cores, on_threads  # `fetch` starts faster without NumPy

        with on_threads(jobs or cores()):
            return command(**options)

    return threaded
