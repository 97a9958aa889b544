"""Classifiers, by name."""

from mbbcli.engine.models.base import Model, Pass
from mbbcli.engine.models.mlp import Perceptron
from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.models.scaled_prototypes import ScaledPrototypes

__all__ = ["MODELS", "Model", "Pass", "Perceptron", "Prototypes", "ScaledPrototypes"]

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (Prototypes, ScaledPrototypes, Perceptron)
}
