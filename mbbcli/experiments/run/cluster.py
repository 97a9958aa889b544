"""Jobs on a Dask cluster. Its workers get their data with their jobs, and write no file."""

import io
import logging
import pickle
from collections.abc import Generator
from functools import partial
from typing import Any

import pandas as pd

from mbbcli.errors import MbbError
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.run.splitting import Problem
from mbbcli.experiments.run.trial import Job, Message, run_job

CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


def on_cluster(address: str, jobs: list[Job]) -> Generator[Message]:
    try:
        import distributed
    except ImportError:
        raise MbbError("--scheduler needs Dask: pip install distributed") from None
    dask: Any = distributed
    # The client logs a lost scheduler with tracebacks, where one line will do.
    logging.getLogger("distributed.client").disabled = True
    try:
        dask.comm.resolve_address(address)  # a Client given a malformed one hangs at exit
        with dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            yield from _messages(client, dask.Queue(client=client), jobs)
    except MbbError:
        raise
    except Exception as error:  # Dask has no one class for a lost connection
        raise MbbError(
            f"Cannot reach the Dask scheduler at {address} ({error}). Check the address and that "
            "the scheduler runs."
        ) from None


def _messages(client: Any, queue: Any, jobs: list[Job]) -> Generator[Message]:
    """A worker that Dask cannot hand a job to dies, so it gets bytes, and loads them itself."""

    def load_and_run(work: bytes, problem: bytes, queue: Any) -> None:  # local, so sent by value
        pickle.loads(work)(pickle.loads(problem), queue)

    problems = {problem for problem, _ in jobs}
    sent = {problem: client.submit(bytes, _portable(problem), pure=False) for problem in problems}
    submit = partial(client.get_executor(pure=False).submit, load_and_run)
    futures = [submit(_portable(partial(_run, own)), sent[problem], queue) for problem, own in jobs]
    had_workers = True
    while not all(future.done() for future in futures) or queue.qsize():
        try:
            key, outcome = queue.get(timeout=1)
            yield key, outcome and Outcome.model_validate_json(outcome)
        except TimeoutError:
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                log.warning("The scheduler has no workers. Waiting for one; Ctrl-C stops.")
            had_workers = has_workers
    for fault in (future.exception() for future in futures):
        if fault and type(fault).__name__ != "KilledWorker":
            raise MbbError(
                f"A worker cannot load its task ({type(fault).__name__}: {fault}). Install the "
                "same versions of mbb and its libraries everywhere."
            )


def _run(trials: list[Trial], problem: Problem, queue: Any) -> None:
    for key, outcome in run_job(problem, trials):
        queue.put((key, outcome and outcome.model_dump_json()))


class _WithoutArrow(pickle.Pickler):
    """pandas keeps text in pyarrow's arrays if it finds pyarrow, which a worker may lack."""

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, pd.arrays.ArrowStringArray):
            return pd.array, (part.to_numpy(object), str(part.dtype))
        return NotImplemented


def _portable(content: object) -> bytes:
    stream = io.BytesIO()
    _WithoutArrow(stream).dump(content)
    return stream.getvalue()
