"""Where jobs run. Each seat takes one job at a time, so that a split stays with its worker."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Protocol

from mbbcli.experiments.records import Outcome
from mbbcli.experiments.trial import Job
from mbbcli.threads import use_one_thread


@dataclass(frozen=True)
class Death:
    cause: str


Reply = Outcome | Death | None  # None asks for the data


class Workers(Protocol):
    def seats(self) -> Collection[Hashable]: ...

    def send(self, job: Job) -> None: ...

    def replies(self) -> dict[Hashable, Reply]:
        """Wait, and give the replies that have come, by seat."""

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Processes:
    """Local workers. Unlike in a ProcessPoolExecutor, the death of one spares the others."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._workers: dict[Hashable, tuple[BaseProcess, Connection]] = {}
        # A fork inherits the imports, which take longer than a small study's trials.
        self._context: Any = multiprocessing.get_context(
            "fork" if sys.platform == "linux" else "spawn"
        )
        use_one_thread()

    def seats(self) -> range:
        return range(self._jobs)

    def send(self, job: Job) -> None:
        if job.seat not in self._workers:
            ours, theirs = self._context.Pipe()
            process = self._context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._workers[job.seat] = process, ours
        with suppress(OSError):  # `replies` finds the death
            self._workers[job.seat][1].send(job)

    def replies(self) -> dict[Hashable, Reply]:
        pipes = {seat: pipe for seat, (_, pipe) in self._workers.items()}
        ready = wait(pipes.values())
        return {seat: self._reply(seat) for seat, pipe in pipes.items() if pipe in ready}

    def close(self) -> None:
        for seat in list(self._workers):
            self._end(seat)

    def _reply(self, seat: Hashable) -> Reply:
        try:
            reply: Reply = self._workers[seat][1].recv()
        except (EOFError, OSError):
            return Death(f"Its worker died with status {self._end(seat)}")
        return reply

    def _end(self, seat: Hashable) -> int | None:
        process, pipe = self._workers.pop(seat)
        process.kill()
        process.join()
        pipe.close()
        return process.exitcode


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.dup2(2, 1)  # what an estimator prints must stay out of the results
    with suppress(EOFError, OSError):
        while True:
            pipe.send(pipe.recv().run())


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
