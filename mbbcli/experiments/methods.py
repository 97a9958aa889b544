"""The methods that `compare` and plans can name."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from mbbcli.engine.fit import Task, supervised
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import OF_DESCENT, Settings, checked_settings, idle_settings, implied
from mbbcli.engine.training.cross_validation import cross_validated

PROTOTYPE_COUNTS = (1, 2, 3, 5, 10, 20)
OF_ESTIMATORS = ("estimator", "neighbours")


def _as_given(task: Task, settings: Settings) -> Settings:
    return settings


def _untrained(task: Task, settings: Settings) -> Settings:
    return settings.model_copy(update={"epochs": 0})


def _count_by_cross_validation(task: Task, settings: Settings) -> Settings:
    def predict(candidate: Settings, rows: Rows, x: Floats) -> Ints:
        run = supervised(task._replace(rows=rows), candidate)
        predicted: Ints = run.model.scores(run.embedding(x)).argmax(axis=1)
        return predicted

    candidates = [settings.model_copy(update={"prototypes": count}) for count in PROTOTYPE_COUNTS]
    return cross_validated(candidates, predict, task.rows, task.costs)


@dataclass(frozen=True)
class Method:
    fixed: Mapping[str, Any] = field(default_factory=dict)
    takes: Collection[str] = tuple(Settings.model_fields)
    settle: Callable[[Task, Settings], Settings] = _as_given  # what it chooses from the rows

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """The given settings that concern this method, with those that it fixes."""
        values = {name: given[name] for name in given if name in self.takes}
        values = implied(values) | {"model": "prototypes"} | values | dict(self.fixed)
        model, objective = values["model"], values.get("objective", "mbb")
        if not checked_settings(objective=objective).objective_type.follows_estimate:
            values["estimator"] = "kernel"  # it only calibrates the probabilities
        idle = idle_settings(model, objective, values.get("estimator", "stack"))
        return checked_settings(**{name: values[name] for name in values if name not in idle})


_MCE = {"model": "prototypes", "objective": "mce"}
_MLP_MBB = {"model": "mlp", "objective": "mbb"}

METHODS = {
    "auto": Method({"model": "auto"}, [*OF_ESTIMATORS, "noise"]),
    "mbb": Method(),
    "scaled-mbb": Method({"model": "scaled-prototypes", "objective": "mbb"}),
    "mlp-mbb": Method(_MLP_MBB),
    "cv": Method(_MCE, [*OF_DESCENT, "batch_size", "epochs"], _count_by_cross_validation),
    "mce": Method(_MCE),
    "kmeans": Method(_MCE, ["prototypes"], _untrained),
    "mlp": Method(_MLP_MBB | {"rounds": 0}, [*OF_ESTIMATORS, "hidden", "activation", "noise"]),
    "backprop": Method({"model": "mlp", "objective": "squared-error"}),
    "plug-in": Method({"model": "plug-in"}, OF_ESTIMATORS),
}
