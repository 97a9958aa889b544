"""A perceptron of any depth, with backpropagation beside its forward pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.arrays import Floats, row_dots, sigmoid
from mbbcli.engine.models.base import Arrays, Model, Pass, Tolerance, flattened

if TYPE_CHECKING:
    from mbbcli.engine.sample import Sample
    from mbbcli.engine.settings import Settings


SIZES = [(128, 64), (256, 128)]


class Activation(NamedTuple):
    output: Callable[[Floats], Floats]  # o = f(u)
    slope: Callable[[Floats], NDArray[Any]]  # f′(u), from o
    gain: float = 1.0  # of the first weights


ACTIVATIONS = {
    "relu": Activation(lambda u: np.maximum(u, 0, out=u), lambda o: o > 0),
    "sigmoid": Activation(sigmoid, lambda o: o * (1 - o), gain=3.0),
    "tanh": Activation(np.tanh, lambda o: 1 - o * o),
}


class Perceptron(Model):
    """Each unit computes u = w₀ + Σ w o and o = f(u). The scores are the output layer's u."""

    name = "mlp"
    is_network = True
    tolerance = Tolerance(standard_errors=1, least=0.018)

    def __init__(self, layers: Sequence[Floats], activation: str) -> None:
        """A layer is (units, 1 + inputs): each row holds a unit's bias w₀, then its weights."""
        super().__init__(*layers)
        self.activation = activation
        self.features, self.classes = layers[0].shape[1] - 1, len(layers[-1])
        self.width = max(len(layer) for layer in layers)

    @classmethod
    def sizes(cls, sample: Sample, settings: Settings) -> list[Settings]:
        textbook = settings.objective == "squared-error"
        activation = settings.activation or ("sigmoid" if textbook else "relu")
        sizes = [settings.hidden] if settings.hidden else [(32,)] if textbook else SIZES
        return [settings.model_copy(update={"hidden": h, "activation": activation}) for h in sizes]

    @classmethod
    def start(cls, sample: Sample, settings: Settings, rng: np.random.Generator) -> Self:
        """He's random weights, small in the output layer so that no class starts ahead."""
        sizes = [sample.x.shape[1], *(settings.hidden or ()), sample.classes]
        activation = settings.activation or "relu"
        gain = ACTIVATIONS[activation].gain
        layers = [
            rng.standard_normal((units, 1 + inputs), np.float32) * gain * (2 / inputs) ** 0.5
            for inputs, units in pairwise(sizes)
        ]
        # Each first unit bends at a training row, so that none is wasted outside the data.
        rows = sample.x[rng.integers(len(sample.x), size=sizes[1])]
        layers[0][:, 0] = -row_dots(layers[0][:, 1:], rows)
        layers[-1] *= 0.1
        return cls(layers, activation)

    def layer_inputs(self, x: Floats) -> list[Floats]:
        """x, then the outputs o of each hidden layer, with a column for each row of x."""
        outputs = [x.T]
        for layer in self.parts()[:-1]:
            outputs.append(ACTIVATIONS[self.activation].output(weighted_sums(layer, outputs[-1])))
        return outputs

    def forward(self, x: Floats) -> Pass:
        layers, activation = self.parts(), ACTIVATIONS[self.activation]
        outputs = self.layer_inputs(x)
        scores = weighted_sums(layers[-1], outputs[-1])

        def deltas(d_scores: Floats) -> list[Floats]:
            """δ = ∂L/∂u of each layer: δ_i = f′(u_i) Σ_k δ_k w_{k,i}, from the top down."""
            found = [d_scores.T]
            for layer, output in zip(layers[:0:-1], outputs[:0:-1], strict=True):
                delta = layer[:, 1:].T @ found[0]
                delta *= activation.slope(output)
                found.insert(0, delta)
            return found

        def pullback(d_scores: Floats) -> Floats:
            """∂L/∂w₀ = δ and ∂L/∂w = δ o."""
            pairs = zip(deltas(d_scores), outputs, strict=True)
            return flattened(*(np.column_stack([d.sum(axis=1), d @ o.T]) for d, o in pairs))

        def input_pullback(d_scores: Floats) -> Floats:
            return deltas(d_scores)[0].T @ layers[0][:, 1:]

        return Pass(scores.T, pullback, input_pullback)

    def step_size(self, band_width: float) -> float:
        return 5e-4  # whatever the band: a trained network has already scaled itself to it

    def lifted(self, directions: Floats) -> Self:
        first, *rest = self.parts()
        first = np.column_stack([first[:, 0], first[:, 1:] @ directions.T])
        return type(self)([first, *rest], self.activation)

    def arrays(self) -> Arrays:
        layers = {f"layer{depth}": layer for depth, layer in enumerate(self.parts())}
        return {"activation": np.array(self.activation), **layers}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        layers = [arrays[f"layer{depth}"] for depth in range(len(arrays) - 1)]
        if any(above.shape[1:] != (1 + len(below),) for below, above in pairwise(layers)):
            raise ValueError("the layers do not fit together")
        if str(arrays["activation"]) not in ACTIVATIONS:
            raise ValueError("the activation is unknown")
        return cls(layers, str(arrays["activation"]))


def weighted_sums(layer: Floats, inputs: Floats) -> Floats:
    """u = w₀ + Σ w o: (units, 1 + inputs), (inputs, n) → (units, n)."""
    sums = layer[:, 1:] @ inputs
    sums += layer[:, :1]
    return sums
