"""Jobs on this machine's cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Lock
from threading import Thread

from mbbcli.experiments.run.trial import Job, Message, run_job
from mbbcli.threads import use_one_thread

# A fork inherits the imports, which take longer than a small study's trials. It is safe while
# trials keep to one thread: OpenMP's other threads are missing in the child, and would hang it.
CONTEXT = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
MOST_ON_WINDOWS = 61  # it cannot wait on more processes at once

_parent: tuple[Connection, Lock]  # in a worker: where its messages go, and whose turn it is


def on_processes(processes: int, jobs: list[Job]) -> Generator[Message]:
    """Messages come as each trial ends, not with its job's result, so a kill loses none."""
    use_one_thread()
    ours, theirs = CONTEXT.Pipe()
    ends = (ours, theirs, CONTEXT.Lock())
    if sys.platform == "win32":
        processes = min(processes, MOST_ON_WINDOWS)
    pool = ProcessPoolExecutor(min(processes, len(jobs)), CONTEXT, _start_worker, ends)
    with pool, ours, suppress(BrokenExecutor, EOFError, OSError):
        with theirs:
            futures = [pool.submit(_run, job) for job in jobs]
        while ours.poll(0.2) or not all(future.done() for future in futures):
            if ours.poll():
                yield ours.recv()


def _start_worker(parents_end: Connection, pipe: Connection, turn: Lock) -> None:
    global _parent
    _parent = pipe, turn
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent hangs up
    os.dup2(2, 1)  # what an estimator prints must stay out of the results
    Thread(target=_exit_on_hang_up, args=(pipe,), daemon=True).start()


def _exit_on_hang_up(pipe: Connection) -> None:
    """The parent sends nothing, so the wait ends when it closes the pipe or is killed."""
    with suppress(OSError):
        pipe.poll(None)
    for child in multiprocessing.active_children():  # a user's estimator may have started some
        child.kill()
    os._exit(0)


def _run(job: Job) -> None:
    pipe, turn = _parent
    for message in run_job(*job):
        with turn:
            pipe.send(message)
