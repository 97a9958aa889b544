"""One thread for linear algebra.

Threads change the order of sums, and training magnifies that into another model. The products are
also too small to gain much from them; jobs fill the cores instead.
"""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np  # noqa: F401 (loads the library that the controller looks for)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def one_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit


def use_one_thread() -> None:
    """For the rest of a worker's life, and in the peers' libraries too."""
    for library in ThreadpoolController().lib_controllers:
        if library.num_threads != 1:  # any change wakes OpenBLAS's pool in a forked process
            library.set_num_threads(1)
