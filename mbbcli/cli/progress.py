"""Showing on a terminal that a command is at work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def working(first_stage: str) -> Iterator[Callable[[str], None]]:
    """A line with the stage and the time so far, which ends with the block. Tell it each stage."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(first_stage)
        yield lambda stage: progress.update(task, description=stage)
