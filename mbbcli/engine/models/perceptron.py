"""A perceptron of any depth, with backpropagation beside its forward pass."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.numerics.arrays import Floats, Ints, at_least, row_dots, sigmoid


class Activation(NamedTuple):
    output: Callable[[Floats], Floats]  # o = f(u)
    slope: Callable[[Floats], NDArray[Any]]  # f′(u), from o
    gain: float = 1.0  # of the first weights


ACTIVATIONS = {
    "relu": Activation(lambda u: at_least(u, 0), lambda o: o > 0),
    "sigmoid": Activation(sigmoid, lambda o: o * (1 - o), gain=3.0),
    "tanh": Activation(np.tanh, lambda o: 1 - o * o),
}


class Perceptron(Model):
    """Each unit computes u = w₀ + Σ w o and o = f(u). The scores are the output layer's u.

    The parameters are the layers (units, 1 + inputs): a row is a unit's bias w₀, then its weights.
    """

    activation: str

    def forward(self, x: Floats) -> Pass:
        layers, activation = self.parameters, ACTIVATIONS[self.activation]
        outputs = [x.T]  # with a column for each row of x
        for layer in layers[:-1]:
            outputs.append(activation.output(weighted_sums(layer, outputs[-1])))
        scores = weighted_sums(layers[-1], outputs[-1])

        def deltas(d_scores: Floats) -> list[Floats]:
            """δ = ∂L/∂u of each layer: δ_i = f′(u_i) Σ_k δ_k w_{k,i}, from the top down."""
            found = [d_scores.T]
            for layer, output in zip(layers[:0:-1], outputs[:0:-1], strict=True):
                delta = layer[:, 1:].T @ found[0]
                delta *= activation.slope(output)
                found.insert(0, delta)
            return found

        def pullback(d_scores: Floats) -> Gradient:
            """∂L/∂w₀ = δ and ∂L/∂w = δ o."""
            pairs = zip(deltas(d_scores), outputs, strict=True)
            return [np.column_stack([np.einsum("un->u", d), d @ o.T]) for d, o in pairs]

        def input_pullback(d_scores: Floats) -> Floats:
            return deltas(d_scores)[0].T @ layers[0][:, 1:]

        return Pass(scores.T, pullback, input_pullback)

    def outputs(self, scores: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Each output unit has a sigmoid of its own."""
        o = sigmoid(scores)
        return o, lambda d_o: d_o * o * (1 - o)


def weighted_sums(layer: Floats, inputs: Floats) -> Floats:
    """u = w₀ + Σ w o: (units, 1 + inputs), (inputs, n) → (units, n)."""
    sums = layer[:, 1:] @ inputs
    sums += layer[:, :1]
    return sums


def first_perceptron(
    x: Floats,
    labels: Ints,
    classes: int,
    rng: np.random.Generator,
    hidden: Sequence[int],
    activation: str,
) -> Perceptron:
    """He's random weights, small in the output layer so that no class starts ahead."""
    gain = ACTIVATIONS[activation].gain
    layers = [
        rng.standard_normal((units, 1 + inputs), np.float32) * gain * (2 / inputs) ** 0.5
        for inputs, units in pairwise([x.shape[1], *hidden, classes])
    ]
    # Each first unit bends at a training row, so that none is wasted outside the data.
    layers[0][:, 0] = -row_dots(layers[0][:, 1:], x[rng.integers(len(x), size=hidden[0])])
    layers[-1] *= 0.1
    return Perceptron(tuple(layers), activation)
