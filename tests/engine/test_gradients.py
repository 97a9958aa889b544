"""Every derivative in the engine, against finite differences or a scalar version."""

import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from mbbcli.engine.models.perceptron import ACTIVATIONS, Perceptron
from mbbcli.engine.numerics.arrays import softmax
from mbbcli.engine.settings import OBJECTIVES, RECIPES
from mbbcli.engine.training.boundary import find_anchors
from mbbcli.engine.training.loop import train
from mbbcli.engine.training.mbb import PENALTY_SCALE, Mbb, mixed_loss
from mbbcli.engine.training.objective import Batch, Examples, Schedule
from mbbcli.engine.training.optimizers import adam, muon, sgd
from mbbcli.engine.training.supervised import SquaredError

VARIANTS = [{"model": name} for name in RECIPES] + [
    {"model": "mlp", "hidden": (6, 5, 4), "activation": name} for name in ACTIVATIONS
]
each_model = pytest.mark.parametrize(
    "variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values()))
)


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def moved(model, vector):
    parts = np.split(vector, np.cumsum([array.size for array in model.parameters])[:-1])
    pairs = zip(parts, model.parameters, strict=True)
    return model.with_parameters([part.reshape(old.shape) for part, old in pairs])


def shaken_model(rows, model, **shape):
    """In float64, and away from any optimum."""
    rng, recipe = np.random.default_rng(1), RECIPES[model]
    start = recipe.start(rows.x, rows.labels, 3, rng, **recipe.family(10, 4, rows) | shape)
    return moved(start, flat(start.parameters) + 0.1 * rng.normal(size=start.size))


def objective_on(rows, kind, **schedule):
    x = rows.x.astype(np.float64)
    posteriors = softmax(x[:, :3]) if kind.follows_estimate else None
    examples = Examples(x, rows.labels, np.ones(3), len(x), posteriors)
    return kind(examples, Schedule(**schedule), np.random.default_rng(0))


def assert_is_gradient(gradient, function, point):
    for direction in np.random.default_rng(2).normal(size=(5, *point.shape)):
        step = 1e-7 * direction
        slope = (function(point + step) - function(point - step)) / 2e-7
        assert abs(slope) > 1e-7
        assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-4)


@each_model
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_model_with_every_objective(blobs, variant, objective):
    model = shaken_model(blobs, **variant)
    batch = next(objective_on(blobs, OBJECTIVES[objective], batch_size=50).round(model))
    forward = model.forward(batch.x)

    def loss(vector):
        # The pullbacks stay those of `forward`, since MCE holds ν fixed.
        return batch.loss(forward._replace(scores=moved(model, vector).scores(batch.x)))[0]

    assert_is_gradient(flat(batch.gradient(model)), loss, flat(model.parameters))


@each_model
def test_gradient_in_x(blobs, variant):
    model, x = shaken_model(blobs, **variant), blobs.x.astype(np.float64)
    weights = np.random.default_rng(3).normal(size=(len(x), 3))
    gradient = model.forward(x).input_pullback(weights)
    assert_is_gradient(gradient, lambda moved: np.vdot(model.forward(moved).scores, weights), x)


def test_beta_adds_the_score_of_the_nearest_wrong_prototype_summed_over_the_rows(blobs):
    model = shaken_model(blobs, "prototypes")

    def by_brute_force(vector):
        distances = ((blobs.x[:, None] - vector.reshape(-1, 4)) ** 2).sum(axis=2)
        wrong = model.owners != blobs.labels[:, None]
        return 0.01 * PENALTY_SCALE * np.sum(-0.5 * np.where(wrong, distances, np.inf).min(axis=1))

    def gradient(beta):
        objective = objective_on(blobs, Mbb, beta=beta)
        objective.rng = SimpleNamespace(integers=lambda count, size: np.arange(count))
        return flat(next(objective.round(model)).gradient(model))

    assert_is_gradient(gradient(0.01) - gradient(0), by_brute_force, flat(model.parameters))


def scalar_backpropagation(layers, x, targets, rate):
    """One textbook step, unit by unit. A unit is [w₀, w₁, …]."""
    outputs = [list(x)]
    for layer in layers:
        sums = [w[0] + sum(a * b for a, b in zip(w[1:], outputs[-1], strict=True)) for w in layer]
        outputs.append([1 / (1 + math.exp(-u)) for u in sums])
    deltas = [(o - t) * o * (1 - o) for o, t in zip(outputs[-1], targets, strict=True)]
    updated = []
    for layer, below in zip(layers[::-1], outputs[-2::-1], strict=True):
        units = list(zip(layer, deltas, strict=True))
        updated.insert(
            0,
            [
                [w - rate * d * o for w, o in zip(unit, [1, *below], strict=True)]
                for unit, d in units
            ],
        )
        deltas = [
            o * (1 - o) * sum(d * unit[i + 1] for unit, d in units) for i, o in enumerate(below)
        ]
    return updated


def test_squared_error_on_an_mlp_is_textbook_backpropagation():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in [(4, 4), (3, 5), (2, 4)]]
    examples = Examples(rng.normal(size=(1, 3)), np.array([1]), np.ones(2), 1)
    defaults = RECIPES["mlp"].defaults_for(SquaredError)
    model = Perceptron(tuple(layers), defaults.shape["activation"])
    objective = SquaredError(examples, Schedule(epochs=3), rng)
    path = train(model, objective, defaults.descents[0]._replace(rate=0.7))
    for step in (1, 2, 3):
        layers = scalar_backpropagation(layers, examples.x[0].tolist(), [0, 1], 0.7)
        for ours, theirs in zip(path[step].parameters, layers, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-10)


def test_backpropagation_takes_one_row_at_a_time(blobs):
    batches = objective_on(blobs, SquaredError).round(shaken_model(blobs, "mlp"))
    seen = np.array([batch.x for batch in batches])
    assert seen.shape == (150, 1, 4)
    np.testing.assert_array_equal(np.sort(seen[:, 0, 0]), np.sort(blobs.x[:, 0]))


@pytest.mark.parametrize("shape", [(4, 9), (9, 4)])
def test_muon_keeps_the_gradients_axes_and_evens_out_their_lengths(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), False)
    lengths = left.T @ muon(0)(left * [30, 10, 3, 1] @ right) @ right.T
    np.testing.assert_allclose(lengths, np.eye(4), atol=0.35)
    np.testing.assert_allclose(lengths, np.diag(lengths.diagonal()), atol=1e-9)


def test_optimizers_on_a_constant_gradient():
    gradient, with_momentum, scale_free = np.array([3.0, -0.01]), sgd(0.5), adam(0.9)
    for step in range(1, 5):
        np.testing.assert_allclose(with_momentum(gradient), gradient * 2 * (1 - 0.5**step))
        np.testing.assert_allclose(scale_free(gradient), [1, -1], rtol=1e-6)


def test_the_mixed_loss_on_softened_prototypes(blobs):
    model = shaken_model(blobs, "scaled-prototypes").at(0.3)
    x = blobs.x.astype(np.float64)
    posteriors = softmax(x[:, :3])
    anchors = find_anchors(model.scores(x), posteriors, 100, 0.3)
    batch = Batch(x, partial(mixed_loss, posteriors=posteriors, find=lambda _: anchors, away=0.2))

    def loss(vector):
        return batch.loss(moved(model, vector).forward(x))[0]

    assert model.softness > 0
    assert_is_gradient(flat(batch.gradient(model)), loss, flat(model.parameters))
