"""Every derivative in the engine, against finite differences or a scalar version."""

import math

import numpy as np
import pytest

from mbbcli.engine import metrics
from mbbcli.engine.fitting import fit, sizes
from mbbcli.engine.models import MODELS, Perceptron
from mbbcli.engine.models.mlp import ACTIVATIONS
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.objectives.imitation import Imitation
from mbbcli.engine.objectives.mbb import rival_score
from mbbcli.engine.optimizers import adam, sgd
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.engine.training import train

VARIANTS = [{"model": name} for name in MODELS if name != "mlp"] + [
    {"model": "mlp", "hidden": (6, 5, 4), "activation": name} for name in ACTIVATIONS
]
each_model = pytest.mark.parametrize(
    "variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values()))
)


def shaken_model(sample, settings):
    """In float64, with a boundary among the rows, and away from any optimum."""
    model = fit(sample, settings.model_copy(update={"objective": "mbb", "rounds": 0})).model
    noise = np.random.default_rng(1).normal(size=len(model.parameters))
    return model.with_parameters(model.parameters + 0.1 * noise)


def assert_is_gradient(gradient, function, point):
    for direction in np.random.default_rng(2).normal(size=(5, *point.shape)):
        step = 1e-6 * direction
        slope = (function(point + step) - function(point - step)) / 2e-6
        assert abs(slope) > 1e-7
        assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-4)


def assert_batch_gradient(model, batch):
    x = batch.x.astype(np.float64)
    forward = model.forward(x)

    def loss(parameters):
        # The pullbacks stay those of `forward`, since MCE holds ν fixed.
        scores = model.with_parameters(parameters).forward(x).scores
        return batch.loss(forward._replace(scores=scores))[0]

    assert_is_gradient(forward.pullback(batch.loss(forward)[1]), loss, model.parameters)


@each_model
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_model_with_every_objective(blobs, variant, objective):
    batching = {} if objective == "mbb" else {"batch_size": 50}
    settings = Settings(**variant, **batching, objective=objective)
    model = shaken_model(blobs, settings)
    batches = OBJECTIVES[objective](blobs, settings, model, blobs.rng("test")).round(model)
    assert_batch_gradient(model, next(batches))


def test_imitation(blobs):
    settings = Settings(model="mlp", hidden=5)
    model = shaken_model(blobs, settings)
    batches = Imitation(blobs, settings, model, blobs.rng("test")).round(model)
    assert_batch_gradient(model, next(batches))


def test_a_metric_of_one_factor_a_feature(blobs, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_MATRIX_FEATURES", 3)
    settings = Settings(model="scaled-prototypes", objective="cross-entropy")
    model = shaken_model(blobs, settings)
    assert model.arrays()["metric"].ndim == 1
    batches = OBJECTIVES["cross-entropy"](blobs, settings, model, blobs.rng("test")).round(model)
    assert_batch_gradient(model, next(batches))


@each_model
def test_gradient_in_x(blobs, variant):
    model, x = shaken_model(blobs, Settings(**variant)), blobs.x.astype(np.float64)
    weights = np.random.default_rng(3).normal(size=(len(x), 3))
    gradient = model.forward(x).input_pullback(weights)
    assert_is_gradient(gradient, lambda moved: np.vdot(model.forward(moved).scores, weights), x)


def test_penalty_is_the_score_of_the_nearest_wrong_prototype(blobs):
    model, x = shaken_model(blobs, Settings()), blobs.x.astype(np.float64)

    def by_brute_force(parameters):
        distances = ((x[:, None] - parameters.reshape(-1, 4)) ** 2).sum(axis=2)
        wrong = model.owners != blobs.y[:, None]
        return np.mean(-0.5 * np.where(wrong, distances, np.inf).min(axis=1))

    forward = model.forward(x)
    value, d_scores = rival_score(forward.scores, blobs.y)
    assert value == pytest.approx(by_brute_force(model.parameters))
    assert_is_gradient(forward.pullback(d_scores), by_brute_force, model.parameters)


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
    sample = Sample(rng.normal(size=(1, 3)), [1], 2, seed=0)
    settings = Settings(model="mlp", objective="squared-error", rate=0.7, epochs=3)
    assert sizes(sample, settings)[0].activation == "sigmoid"

    model = Perceptron(layers, "sigmoid")
    path = train(model, OBJECTIVES["squared-error"](sample, settings, model, rng))
    for step in (1, 2, 3):
        layers = scalar_backpropagation(layers, sample.x[0].tolist(), [0, 1], 0.7)
        for ours, theirs in zip(path[step].parts(), layers, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-10)


def test_backpropagation_takes_one_row_at_a_time(blobs):
    settings = Settings(model="mlp", objective="squared-error")
    model = shaken_model(blobs, settings)
    batches = OBJECTIVES["squared-error"](blobs, settings, model, blobs.rng("test")).round(model)
    seen = np.array([batch.x for batch in batches])
    assert seen.shape == (150, 1, 4)
    np.testing.assert_array_equal(np.sort(seen[:, 0, 0]), np.sort(blobs.x[:, 0]))


def test_optimizers_on_a_constant_gradient():
    gradient, with_momentum, scale_free = np.array([3.0, -0.01]), sgd(0.5), adam(0.9)
    for step in range(1, 5):
        np.testing.assert_allclose(with_momentum(gradient), gradient * 2 * (1 - 0.5**step))
        np.testing.assert_allclose(scale_free(gradient), [1, -1], rtol=1e-6)
