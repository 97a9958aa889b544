"""Showing on a terminal that a command is at work."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_showing: list["Progress"] = []


@contextmanager
def working(first_stage: str, steps: int | None = None) -> Iterator[Callable[..., None]]:
    """A line with the stage and the time so far, which ends with the block. Tell it each stage.

    Given the count of `steps`, it has a bar too. Tell it then how many are done.
    """
    if not sys.stderr.isatty():
        yield lambda name, done=0: None
        return
    from rich import progress as rich
    from rich.console import Console

    line = rich.SpinnerColumn(), "{task.description}", rich.TimeElapsedColumn()
    bar = rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn(), "left"
    progress = rich.Progress(
        *line,
        *(bar if steps else ()),
        console=Console(stderr=True, soft_wrap=True),
        speed_estimate_period=inf,  # one step may take longer than rich looks back
        transient=True,
        redirect_stdout=False,
    )
    task = progress.add_task(first_stage, total=steps or None)
    with progress:
        _showing.append(progress)
        try:
            yield lambda name, done=0: progress.update(task, description=name, completed=done)
        finally:
            _showing.remove(progress)


def _pause() -> None:
    for progress in _showing:
        progress.stop()


def _resume() -> None:
    for progress in _showing:
        progress.start()


# A child that is forked while the line's thread draws would inherit locks that nobody releases,
# and a standard error that waits for them. So the line stops for the moment of each fork.
if sys.platform != "win32":
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_showing.clear)
