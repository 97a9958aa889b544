"""The methods that `compare` and plans can name: mbb's own, their peers, and a user's."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from mbbcli.engine.settings import CONTROL, OF_DESCENT, Settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods.fitting import (
    MbbMethod,
    Prediction,
    Split,
    count_by_cross_validation,
    untrained,
)
from mbbcli.experiments.methods.peers import PEERS, imported
from mbbcli.messages import suggestion
from mbbcli.plugins import is_import_path


class Method(Protocol):
    """A way from a split's training rows to the classes of its test rows."""

    @property
    def library(self) -> str:
        """The package that does its work, as pip knows it."""

    @property
    def takes(self) -> Collection[str]:
        """The settings that a user may give it."""

    def settings(self, given: Mapping[str, Any]) -> Settings | None:
        """The given settings that concern it, with those that it fixes. None if it has none."""

    def predict(self, split: Split, settings: Mapping[str, Any]) -> Prediction:
        """Fit to the training rows, and predict the test rows."""


OF_ESTIMATORS = ("estimator", "neighbours")
_MCE = {"model": "prototypes", "objective": "mce"}

METHODS = {
    "auto": MbbMethod({"model": "auto"}, [*OF_ESTIMATORS, "noise", "max_bytes", "objective"]),
    "mbb": MbbMethod(),
    "scaled-mbb": MbbMethod({"model": "scaled-prototypes", "objective": "mbb"}),
    "mlp-mbb": MbbMethod({"model": "mlp", "objective": "mbb"}),
    "cv": MbbMethod(_MCE, [*OF_DESCENT, "batch_size", "epochs"], count_by_cross_validation),
    "mce": MbbMethod(_MCE),
    "kmeans": MbbMethod(_MCE, ["prototypes"], untrained),
    "mlp": MbbMethod(
        {"model": "mlp", "objective": CONTROL},
        [*OF_ESTIMATORS, "hidden", "activation", "noise", "max_bytes"],
    ),
    "backprop": MbbMethod({"model": "mlp", "objective": "squared-error"}),
    "plug-in": MbbMethod({"model": "plug-in"}, OF_ESTIMATORS),
}
METHOD_NAMES = (*METHODS, *PEERS)


def known_method(name: str) -> str:
    if name in METHOD_NAMES or is_import_path(name):
        return name
    raise WrongCallError(
        f"No method is named '{name}'. {suggestion(name, METHOD_NAMES)} "
        "An estimator of your own is written module:name."
    )


def method_named(name: str, folder: str) -> Method:
    """A user's module is looked for in `folder` too."""
    return METHODS.get(name) or PEERS.get(name) or imported(known_method(name), folder)
