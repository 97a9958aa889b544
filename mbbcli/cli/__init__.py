"""The `mbb` group and its one error handler."""

import atexit
import gc
import io
import logging
import os
import shutil
import sys
import textwrap
from importlib import import_module
from typing import Any

import click

from mbbcli import __version__
from mbbcli.errors import MbbError
from mbbcli.report.tables import printable

# Apple's Accelerate reads this as NumPy loads, and cannot be limited afterwards.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
# Python would search the libraries' objects for garbage as they load and as it exits, for half a
# second in all.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

# A command's module loads only when it runs, so that `mbb --help` imports no NumPy.
COMMANDS = {
    "fetch": ("fetch", "Make data sets ready, and say what and where they are."),
    "train": ("models", "Train a classifier and save it."),
    "evaluate": ("models", "Measure a saved classifier's error."),
    "predict": ("predict", "Write a saved classifier's predictions as CSV."),
    "show": ("models", "Say what a saved classifier is."),
    "explain": ("explain", "Say how much each column moved each prediction."),
    "export": ("export", "Write a saved classifier as C or ONNX."),
    "compare": ("studies", "Print the error table of several methods."),
    "bayes-error": ("diagnose", "Estimate the least error that any classifier could reach."),
    "diagnose": ("diagnose", "Say whether more rows, columns or cleaner labels would help."),
    "run": ("studies", "Run a YAML plan of experiments."),
    "report": ("studies", "Print the tables of stored results."),
    "plot": ("plots", "Draw figures from stored results and models."),
}


def for_people(message: str, width: int | None) -> str:
    """Without control codes, such as a file's name may hold, and wrapped to any width given."""
    lines = [printable(line) for line in message.split("\n")]
    if width:  # a path or a flag stays whole, to be copied
        wrap = textwrap.TextWrapper(
            width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        lines = [wrap.fill(line) for line in lines]
    return "\n".join(lines)


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stderr.isatty() else None


class Notices(logging.Handler):
    """Sends what the lower layers log to standard error."""

    def __init__(self) -> None:
        super().__init__()
        self.width = terminal_width()  # now, before a progress line takes over the stream

    def emit(self, record: logging.LogRecord) -> None:
        # click.echo would write past the stream that keeps a progress line below the notices.
        print(for_people(printable(record.getMessage()), self.width), file=sys.stderr, flush=True)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"mbbcli.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `mbb … | head` should
        except MemoryError:
            raise click.ClickException("Out of memory. Use fewer rows or jobs.") from None
        except click.UsageError as error:  # which may repeat an argument as it was typed
            error.message = for_people(error.message, None)  # type: ignore[misc]
            raise
        except (MbbError, OSError) as error:
            message = for_people(f"Error: {error}", terminal_width())  # click adds that word
            failure = click.ClickException(message.removeprefix("Error: "))
            failure.exit_code = getattr(error, "exit_code", 1)  # type: ignore[misc]
            raise failure from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mbb")
def main() -> None:
    """Maximum Bayes Boundary-ness (MBB) training.

    MBB moves a classifier's boundary until the class posteriors on it are equal, in one run and
    with no tuning. To reproduce the paper: mbb compare --beta 1e-5
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's default may lack β or a user's label
    logger = logging.getLogger("mbbcli")
    logger.handlers = [Notices()]
    logger.setLevel(logging.INFO)
