"""Rules of descent. Each turns the gradient into the direction that a step of rate ρ takes."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.arrays import Floats

Direction = Callable[[Floats], Floats]


def sgd(momentum: float) -> Direction:
    """m ← μ m + ∇. With μ = 0 this is plain steepest descent."""
    velocity: Floats | float = 0.0

    def direction(gradient: Floats) -> Floats:
        nonlocal velocity
        velocity = momentum * velocity + gradient
        return velocity

    return direction


def adam(momentum: float, memory: float = 0.99) -> Direction:
    """m̂ / √v̂, from running means of ∇ and ∇² (Kingma and Ba, 2015)."""
    mean: Floats | float = 0.0
    square: Floats | float = 0.0
    steps = 0

    def direction(gradient: Floats) -> Floats:
        nonlocal mean, square, steps
        steps += 1
        mean = momentum * mean + (1 - momentum) * gradient
        # The floor keeps the sums of idle parameters from sinking into slow subnormal numbers.
        square = memory * square + (1 - memory) * gradient * gradient + 1e-18
        unbias: float = (1 - memory**steps) ** 0.5 / (1 - momentum**steps)
        step: Floats = unbias * mean / np.sqrt(square)
        return step

    return direction


OPTIMIZERS: dict[str, Callable[[float], Direction]] = {"sgd": sgd, "adam": adam}
