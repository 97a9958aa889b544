"""Estimators that tests name by import path. They talk to the test through files in $TOY_DIR."""

import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def folder():
    return Path(os.environ["TOY_DIR"])


class Guess:
    """Guesses from the global random stream, and leaves a line for each fit."""

    def fit(self, x, y):
        with (folder() / "fits").open("a") as fits:
            print(os.getpid(), file=fits)
        self.labels = y

    def predict(self, x):
        return np.random.choice(self.labels, len(x))  # noqa: NPY002


class Gated(Guess):
    """A process that has fitted twice waits for the file `gate` in its third fit."""

    def fit(self, x, y):
        super().fit(x, y)
        own = (folder() / "fits").read_text().split().count(str(os.getpid()))
        while own > 2 and not (folder() / "gate").exists():
            time.sleep(0.01)


class Broken(Guess):
    def fit(self, x, y):
        if not (folder() / "mended").exists():
            raise ZeroDivisionError("no luck")
        super().fit(x, y)


class Fatal(Guess):
    def fit(self, x, y):
        os.kill(os.getpid(), signal.SIGKILL)


class Vandal(Guess):
    """Prints, and overwrites its input."""

    def fit(self, x, y):
        print("chatter", flush=True)
        super().fit(x, y.copy())
        x[:], y[:] = 0, 0


class Parent(Guess):
    """Leaves a process of its own running."""

    def fit(self, x, y):
        Parent.pool = ProcessPoolExecutor(1)
        super().fit(x, Parent.pool.submit(np.sort, y).result())


class Probabilities(Guess):
    def predict(self, x):
        return np.full(len(x), 0.5)
