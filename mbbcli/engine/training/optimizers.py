"""Rules of descent. Each turns the gradient into the direction that a step of rate ρ takes."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.numerics.arrays import Floats

NEWTON_SCHULZ_STEPS = 3

Direction = Callable[[Floats], Floats]  # keeps the state of one array of parameters
Optimizer = Callable[[float], Direction]  # from the momentum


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


def muon(momentum: float) -> Direction:
    """Momentum, orthogonalised by Newton–Schulz steps (Jordan et al., 2024). For matrices.

    The units of a layer are so alike that Adam needs thousands of steps where this needs hundreds.
    """
    with_momentum = sgd(momentum)

    def direction(gradient: Floats) -> Floats:
        x = gradient + momentum * with_momentum(gradient)
        is_tall = len(x) > x.shape[1]
        x = (x.T if is_tall else x) / (float(np.linalg.norm(x)) or 1)
        for _ in range(NEWTON_SCHULZ_STEPS):
            square = x @ x.T
            x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
        return x.T if is_tall else x

    return direction
