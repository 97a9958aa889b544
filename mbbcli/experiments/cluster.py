"""Workers on a Dask cluster. They get their data with their jobs, and write no file."""

import logging
from collections.abc import Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from time import sleep
from typing import Any

from mbbcli.errors import MbbError
from mbbcli.experiments.records import Outcome
from mbbcli.experiments.trial import Job
from mbbcli.experiments.workers import Reply

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5  # how soon a worker that joins gets work

log = logging.getLogger(__name__)


class Cluster:
    """A seat for each thread of each worker. Dask moves the job of a worker that dies."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MbbError("--scheduler needs Dask: pip install distributed") from None
        dask: Any = distributed
        self._address = address
        self._running: dict[Future[Reply], Hashable] = {}
        # The client logs a lost scheduler with tracebacks; `_reachable` reports it in a line.
        logging.getLogger("distributed.client").disabled = True
        with self._reachable():
            dask.comm.resolve_address(address)  # a Client given a malformed one hangs at exit
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        if not self.seats():
            log.info("The scheduler at %s has no workers yet. Waiting for one.", address)

    def seats(self) -> list[tuple[str, int]]:
        with self._reachable():
            threads = self._client.nthreads()
        return [(worker, thread) for worker in threads for thread in range(threads[worker])]

    def send(self, job: Job) -> None:
        worker, _ = job.seat
        with self._reachable():
            executor = self._client.get_executor(
                workers=[worker], allow_other_workers=True, pure=False
            )
            self._running[executor.submit(job.run)] = job.seat

    def replies(self) -> dict[Hashable, Reply]:
        if not self._running:
            sleep(POLL_SECONDS)
        done, _ = wait(self._running, POLL_SECONDS, FIRST_COMPLETED)
        return {self._running.pop(future): _reply(future) for future in done}

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one class for a lost connection
            raise MbbError(
                f"Cannot reach the Dask scheduler at {self._address} ({error}). Check the address "
                "and that the scheduler runs."
            ) from None


def _reply(future: Future[Reply]) -> Reply:
    if future.cancelled():
        return None
    if error := future.exception():
        return Outcome(failure=f"{type(error).__name__}: {error}")
    return future.result()
