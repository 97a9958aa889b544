"""Estimators of the class posteriors f(x), by name."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.posteriors.base import Estimator
from mbbcli.engine.posteriors.kernel import Kernel
from mbbcli.engine.posteriors.neighbours import Neighbours

__all__ = ["ESTIMATORS", "Estimator"]

# Each is called with the rows, their labels, the number of classes and a random stream.
ESTIMATORS: dict[str, Callable[[Floats, Ints, int, np.random.Generator], Estimator]] = {
    "kernel": Kernel,
    "neighbours": Neighbours,
}
