"""Threads that leave the results as they are.

A library's own threads change the order of its sums, and training magnifies that into another
model. So linear algebra runs on one, and jobs share out whole pieces of work instead.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numpy as np  # noqa: F401 (loads the library that the controller looks for)
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

# The pool's own threads see the default, so work that they are given is not shared out again.
_jobs: ContextVar[tuple[int, ThreadPoolExecutor | None]] = ContextVar("jobs", default=(1, None))


@cache  # finding the libraries takes milliseconds
def _controller(has_scipy: bool) -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """For NumPy's linear algebra, and for scipy's own copy of it once that is loaded."""
    controller = _controller(has_scipy="scipy.linalg" in sys.modules)
    limit: AbstractContextManager[object] = controller.limit(limits=1, user_api="blas")
    return limit


def use_one_thread() -> None:
    """For the rest of a worker's life, and in the peers' libraries too."""
    for library in ThreadpoolController().lib_controllers:
        if library.num_threads != 1:  # any change wakes OpenBLAS's pool in a forked process
            library.set_num_threads(1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """Let `shared_map` use so many threads."""
    with ThreadPoolExecutor(count) as pool:
        token = _jobs.set((count, pool if count > 1 else None))
        try:
            yield
        finally:
            _jobs.reset(token)


def job_count() -> int:
    return _jobs.get()[0]


def shared_map(function: Callable[..., Result], *arguments: Iterable[object]) -> Iterator[Result]:
    """`map`, in order, on the threads that `on_threads` allows."""
    pool, listed = _jobs.get()[1], [list(each) for each in arguments]
    is_shared = min(map(len, listed)) > 1
    return pool.map(function, *listed) if pool and is_shared else map(function, *listed)
