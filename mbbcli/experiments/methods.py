"""The methods that `compare` and plans can name."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.cross_validation import cross_validated
from mbbcli.engine.fitting import Stopwatch, fit, sizes, start
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import DESCENT, Settings, checked_settings, idle_settings


class Predictor(Protocol):
    def predict(self, x: Floats) -> Ints: ...


class Timed(NamedTuple):
    model: Predictor
    seconds: float


def _trained(sample: Sample, settings: Settings) -> Predictor:
    return fit(sample, settings).model


def _untrained(sample: Sample, settings: Settings) -> Predictor:
    return start(sample, sizes(sample, settings)[0])


def _plug_in(sample: Sample, settings: Settings) -> Predictor:
    return sample.estimator(settings.estimator)


@dataclass(frozen=True)
class Method:
    fixed: Mapping[str, Any] = field(default_factory=dict)
    takes: Collection[str] = tuple(Settings.model_fields)
    build: Callable[[Sample, Settings], Predictor] = _trained

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """The given settings that concern this method, with those that it fixes."""
        values = {name: given[name] for name in given if name in self.takes} | dict(self.fixed)
        pair = checked_settings(**{k: values[k] for k in ("model", "objective") if k in values})
        idle = set(idle_settings(pair.model, pair.objective))
        if not self._consults_estimator(pair):
            idle.add("estimator")
        return checked_settings(**{name: values[name] for name in values if name not in idle})

    def fit(self, sample: Sample, settings: Settings) -> Timed:
        estimator = settings.estimator if self._consults_estimator(settings) else None
        stopwatch = Stopwatch(sample, estimator)
        return Timed(self.build(sample, settings), stopwatch.seconds())

    def _consults_estimator(self, settings: Settings) -> bool:
        return settings.objective == "mbb" or self.build is _plug_in


_MCE = {"model": "prototypes", "objective": "mce"}
_MLP_MBB = {"model": "mlp", "objective": "mbb"}

METHODS = {
    "mbb": Method(),
    "scaled-mbb": Method({"model": "scaled-prototypes", "objective": "mbb"}),
    "mlp-mbb": Method(_MLP_MBB),
    "cv": Method(_MCE, DESCENT, cross_validated),
    "mce": Method(_MCE),
    "kmeans": Method(_MCE, ["prototypes"], _untrained),
    "mlp": Method(_MLP_MBB | {"rounds": 0}, ["estimator", "hidden", "activation", "noise"]),
    "backprop": Method({"model": "mlp", "objective": "squared-error"}),
    "plug-in": Method(_MCE, ["estimator"], _plug_in),
}
