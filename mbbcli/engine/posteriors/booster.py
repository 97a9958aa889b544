"""LightGBM itself, and its fitted trees as a part of a model."""

import sys
import threading
from functools import cached_property, partial
from math import ceil, inf
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, in_blocks, softmax
from mbbcli.engine.parts import Part
from mbbcli.errors import MbbError

STAGE_TREES = 24
QUIET = {"verbosity": -1, "num_threads": 1}

_thread = threading.local()


def lightgbm() -> Any:
    """The library, which takes a second to import and needs the system's OpenMP."""
    try:
        import lightgbm
    except OSError as error:
        command = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
        raise MbbError(
            f"LightGBM cannot load OpenMP ({error}). `{command}` installs it. Or give "
            "--estimator kernel, which needs NumPy alone."
        ) from None
    if not hasattr(_thread, "is_quiet"):
        # Each thread has its own verbosity, and would print to standard output until it is set.
        _thread.is_quiet = lightgbm.Dataset(np.zeros((1, 1)), params=QUIET).construct()
    return lightgbm


class Trees(Part):
    """Boosted trees in stages of a few, which stay in the processor's cache: twice as fast.

    Each stage is a model of its own. One model cannot serve threads that ask for different rounds.
    """

    text: NDArray[np.uint8]  # LightGBM's own description of each stage, with a zero byte between

    @classmethod
    def of(cls, booster: Any, rounds: int) -> Self:
        # Each stage reads the rows anew, which must stay the lesser part of its work.
        step = ceil((STAGE_TREES + booster.num_feature() / 2) / booster.num_model_per_iteration())
        stages = (
            booster.model_to_string(min(step, rounds - first), first)
            for first in range(0, rounds, step)
        )
        return cls(np.frombuffer("\0".join(stages).encode(), np.uint8))

    def __call__(self, x: Floats, clear: float = inf) -> Floats:
        """A row whose best class leads by `clear` in log-odds is spared the later stages."""
        return softmax(in_blocks(partial(_scores, self._stages, clear), x, 256).astype(x.dtype))

    @cached_property
    def _stages(self) -> list[Any]:
        texts = self.text.tobytes().decode().split("\0")
        return [lightgbm().Booster(model_str=text) for text in texts]


def _scores(stages: list[Any], clear: float, x: Floats) -> Floats:
    outputs = stages[0].num_model_per_iteration()
    scores = np.zeros((len(x), max(outputs, 2)))  # of two classes, the second alone is scored
    unclear = np.arange(len(x))
    for stage in stages:
        scores[unclear, -outputs:] += stage.predict(x, raw_score=True, **QUIET).reshape(-1, outputs)
        if clear < inf:
            second, best = np.sort(scores[unclear], axis=1)[:, -2:].T
            unclear, x = unclear[best - second < clear], x[best - second < clear]
            if not len(x):
                break
    return scores
