"""The manual's way to add a model: one class, and one line in a table."""

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.engine.models.base import Model, Pass
from mbbcli.engine.settings import CHOICES, RECIPES
from mbbcli.engine.training.recipes import PERCEPTRON


class GatedNetwork(Model):
    """g = V ((A x̃) ⊙ (B x̃)), where x̃ is x with a 1 appended."""

    def forward(self, x):
        a, b, v = self.parameters
        x = np.c_[x, np.ones_like(x[:, 0])]
        left, right = x @ a.T, x @ b.T

        def pullback(d_scores):
            d_units = d_scores @ v
            return [(d_units * right).T @ x, (d_units * left).T @ x, d_scores.T @ (left * right)]

        def input_pullback(d_scores):
            d_units = d_scores @ v
            return ((d_units * right) @ a + (d_units * left) @ b)[:, :-1]

        return Pass((left * right) @ v.T, pullback, input_pullback)


def first_gated_network(x, labels, classes, rng, hidden, activation):
    shapes = [(hidden[0], x.shape[1] + 1)] * 2 + [(classes, hidden[0])]
    return GatedNetwork(tuple(0.1 * rng.standard_normal(shape, np.float32) for shape in shapes))


def test_a_second_kind_of_network_trains_and_is_saved(fitted, monkeypatch, tmp_path):
    monkeypatch.setitem(RECIPES, "gated", PERCEPTRON._replace(start=first_gated_network))
    monkeypatch.setitem(CHOICES, "model", [*CHOICES["model"], "gated"])  # built from RECIPES
    x = np.random.default_rng(0).normal(size=(1500, 2))
    y = x.prod(axis=1) > 0
    for objective in "mbb", "mce":
        trained = fitted(x[:500], y[:500], model="gated", hidden=8, objective=objective)
        trained.save(tmp_path / "gated.npz")
        loaded = Classifier.load(tmp_path / "gated.npz")
        assert loaded.trained.model.parameters[2].shape == (2, 8)
        assert np.mean(loaded.predict(x[500:]) != y[500:]) < 0.05
