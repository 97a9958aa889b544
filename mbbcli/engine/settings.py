"""Every training setting, with its default and range. Flags, plans and Python read them here."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from mbbcli.engine.models.perceptron import ACTIVATIONS
from mbbcli.engine.posteriors.borrowed import borrowed, built
from mbbcli.engine.posteriors.lineups import KERNEL, NEAREST, STACK, Lineup
from mbbcli.engine.training import recipes
from mbbcli.engine.training.loop import Descent
from mbbcli.engine.training.mbb import Distillation, Mbb
from mbbcli.engine.training.objective import Objective, Schedule
from mbbcli.engine.training.optimizers import Optimizer, adam, sgd
from mbbcli.engine.training.runs import Training
from mbbcli.engine.training.supervised import CrossEntropy, Mce, SquaredError
from mbbcli.errors import WrongCallError
from mbbcli.plugins import is_import_path, loading

AUTO, PLUG_IN = "auto", "plug-in"
CONTROL = "distillation"
OF_AUTO = ("mbb", CONTROL)  # the objectives
STORED = "stored"  # the context of settings from a model file, which must import nothing

RECIPES = {
    "prototypes": recipes.PROTOTYPES,
    "scaled-prototypes": recipes.SCALED_PROTOTYPES,
    "mlp": recipes.PERCEPTRON,
}
OBJECTIVES: dict[str, type[Objective]] = {
    "mbb": Mbb,
    "distillation": Distillation,
    "mce": Mce,
    "squared-error": SquaredError,
    "cross-entropy": CrossEntropy,
}
ESTIMATORS = {"stack": STACK, "kernel": KERNEL, "neighbours": NEAREST}
OPTIMIZERS: dict[str, Optimizer] = {"sgd": sgd, "adam": adam}

# The settings whose value is a key of a name table.
CHOICES: dict[str, Collection[str]] = {
    "model": (AUTO, *RECIPES, PLUG_IN),
    "objective": OBJECTIVES,
    "estimator": ESTIMATORS,
    "activation": ACTIVATIONS,
    "optimizer": OPTIMIZERS,
}
OPEN_CHOICES = ("objective", "estimator")  # which may also be a user's own, as module:name
OF_MODELS = ("beta", "prototypes", "hidden", "activation")
OF_OBJECTIVES = ("beta", "rounds", "anchors", "noise", "epochs", "batch_size")
OF_DESCENT = ("optimizer", "rate", "momentum")


def one_of(setting: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in CHOICES[setting] and not (setting in OPEN_CHOICES and is_import_path(name)):
            raise ValueError(f"{name!r} is not one of {', '.join(CHOICES[setting])}")
        return name

    return AfterValidator(check)


def objective_named(name: str) -> type[Objective]:
    """One of ours, or a researcher's own, as module:name."""
    if name in OBJECTIVES:
        return OBJECTIVES[name]
    with loading("objective", name):
        found = resolve_name(name)
    if not (isinstance(found, type) and issubclass(found, Objective)):
        raise WrongCallError(f"{name} is no objective. Derive it from a class of mbbcli.extend.")
    return found


def _checked_estimator(source: Any, name: str) -> Any:
    with suppress(Exception):
        if hasattr(built(source, seed=0), "fit"):
            return source
    raise WrongCallError(
        f"{name} gives no estimator: it must be a classifier with `fit`, or make one when called."
    )


def as_layers(value: Any) -> Any:
    if isinstance(value, str):
        return value.split(",")
    return value if hasattr(value, "__iter__") else [value]


Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...],
    BeforeValidator(as_layers),
    Field(min_length=1, max_length=32),
]


def as_bytes(value: Any) -> Any:
    """2k and 2kB are 2,000."""
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([km])b?", str(value).strip().lower()):
        return round(float(found[1]) * (1000 if found[2] == "k" else 1000**2))
    return value


Bytes = Annotated[int, BeforeValidator(as_bytes), Field(ge=1)]


class Settings(BaseModel):
    """How to train. None means that the value follows from the data and the other settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: Annotated[str, one_of("model")] = Field(
        default=AUTO, description="The classifier. A setting of one model implies that model."
    )
    max_bytes: Bytes | None = Field(
        default=None, description="The most bytes that the model may take, such as 2000 or 2k."
    )
    objective: Annotated[str, one_of("objective")] = Field(
        default="mbb", description="What training minimises; or your own, as module:name."
    )
    estimator: Annotated[str, one_of("estimator")] = Field(
        default="stack",
        description="What estimates the posteriors; or any classifier, as module:name.",
    )
    neighbours: int | None = Field(
        default=None, ge=1, le=20_000, description="Rows that vote in the neighbours estimator."
    )
    beta: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Weight β of MBB's penalty on prototypes; 0 if not given.",
    )
    prototypes: int | None = Field(
        default=None, ge=1, le=5000, description="Prototypes for each class."
    )
    hidden: Layers | None = Field(
        default=None, description="Units in each hidden layer, such as 64,32."
    )
    activation: Annotated[str, one_of("activation")] | None = Field(
        default=None, description="The hidden units' function."
    )
    optimizer: Annotated[str, one_of("optimizer")] | None = Field(
        default=None, description="The rule of descent."
    )
    rate: float | None = Field(default=None, gt=0, le=100, description="Learning rate ρ.")
    momentum: float | None = Field(default=None, ge=0, lt=1, description="Momentum of the descent.")
    batch_size: int | None = Field(
        default=None, ge=1, description="Rows in each update, for objectives other than mbb."
    )
    epochs: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="Passes over the rows; for mbb, in each round.",
    )
    rounds: int | None = Field(default=None, ge=0, le=100_000, description="MBB's rounds.")
    anchors: int | None = Field(
        default=None,
        ge=1,
        le=20_000,
        description="Most points near the boundary in each MBB round.",
    )
    noise: float | None = Field(
        default=None,
        ge=0,
        le=10,
        description="Noise on the copies of the rows that MBB trains on, in standard deviations; "
        "0 trains on the rows themselves.",
    )

    _names_foreign_code: bool = False
    _borrowed: Any = None  # an estimator that Python was given as an object

    @model_validator(mode="before")
    @classmethod
    def _imply_model_and_estimator(cls, values: dict[str, Any]) -> dict[str, Any]:
        return implied(values) | values

    @model_validator(mode="after")
    def _refuse_idle_settings(self, info: ValidationInfo) -> Self:
        if info.context == STORED:
            self._names_foreign_code = self.estimator not in ESTIMATORS
        else:
            given = self.model_dump(exclude_defaults=True)
            idle = idle_settings(self.model, self.objective, self.estimator)
            for setting, reason in idle.items():
                if setting in given:
                    raise ValueError(f"{setting} {reason}; leave it out")
            if self.model == PLUG_IN and self.estimator not in ESTIMATORS:
                raise ValueError("model plug-in would hold the estimator, and yours is never saved")
        return self

    @property
    def objective_type(self) -> type[Objective]:
        return objective_named(self.objective)

    @property
    def penalty(self) -> float | None:
        """The β in force, or None where there is no penalty."""
        if "beta" in idle_settings(self.model, self.objective):
            return None
        return self.beta or 0.0

    @property
    def lineup(self) -> Lineup:
        if self.estimator in ESTIMATORS:
            return ESTIMATORS[self.estimator]
        if self._names_foreign_code:  # a file must not choose what code is run
            return ESTIMATORS["stack"]
        if self._borrowed is not None:
            return Lineup((partial(borrowed, self._borrowed),))
        with loading("estimator", self.estimator):
            source = resolve_name(self.estimator)
        return Lineup((partial(borrowed, _checked_estimator(source, self.estimator)),))

    @property
    def recipe(self) -> recipes.Recipe:
        return RECIPES[self.model]

    @property
    def shape(self) -> recipes.Shape:
        """The parts of a model's shape that are given, or that follow from the objective."""
        if self.model not in RECIPES:
            return {}
        given = self.model_dump(include=set(OF_MODELS), exclude_none=True)
        return self.recipe.defaults_for(self.objective_type).shape | given

    @property
    def training(self) -> Training:
        schedule = Schedule(
            1, self.epochs, self.batch_size, self.rounds, self.anchors, self.penalty
        )
        return Training(self.objective_type, schedule, self.descent)

    def descent(self, defaults: Sequence[Descent]) -> Descent:
        """The default for the chosen optimizer, with the rate and the momentum that were given."""
        optimizer = OPTIMIZERS[self.optimizer] if self.optimizer else defaults[0].optimizer
        usual = next((each for each in defaults if each.optimizer is optimizer), defaults[0])
        momentum = usual.momentum if self.momentum is None else self.momentum
        return usual._replace(optimizer=optimizer, rate=self.rate or usual.rate, momentum=momentum)


def implied(values: dict[str, Any]) -> dict[str, str]:
    """The model and the estimator that these settings are about: the first that take them."""
    given = {name for name, value in values.items() if value is not None}
    found = {"estimator": "neighbours"} if "neighbours" in given else {}
    if values.get("objective") == CONTROL or "max_bytes" in given:
        given -= {"noise", *["objective"] * (values.get("objective") in OF_AUTO)}
    if given & {"objective", *OF_MODELS, *OF_OBJECTIVES, *OF_DESCENT}:
        found["model"] = max(RECIPES, key=lambda name: len(given & set(RECIPES[name].takes)))
    return found


def idle_settings(model: str, objective: str, estimator: str = "neighbours") -> dict[str, str]:
    """The settings that would have no effect beside these three, each with the reason."""
    if model in RECIPES:
        takes = objective_named(objective).takes
        idle = {
            s: f"does not concern the {objective} objective"
            for s in OF_OBJECTIVES
            if s not in takes
        }
        for setting in set(OF_MODELS) - set(RECIPES[model].takes):
            owners = " and ".join(name for name, each in RECIPES.items() if setting in each.takes)
            idle[setting] = f"concerns {owners} only, not the {model} model"
    else:
        reason = f"concerns the training of a model that you name, not {model}"
        idle = dict.fromkeys(("objective", *OF_MODELS, *OF_OBJECTIVES, *OF_DESCENT), reason)
        if model == AUTO:
            del idle["noise"]
            if objective in OF_AUTO:
                del idle["objective"]
        else:
            idle["max_bytes"] = "concerns trained models, not the plug-in"
    if estimator != "neighbours":
        idle["neighbours"] = f"concerns the neighbours estimator only, not {estimator}"
    return idle


def checked_settings(**values: Any) -> Settings:
    """Settings, or a one-line error that names the first wrong value."""
    source = values.get("estimator", "")
    if not isinstance(source, str):
        name = f"{type(source).__module__}:{type(source).__name__}"
        settings = checked_settings(**values | {"estimator": name})
        settings._borrowed = _checked_estimator(source, name)
        return settings
    try:
        return Settings(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["loc"]:
            reason = f"{fault['loc'][0]} = {fault['input']}: {reason[0].lower()}{reason[1:]}"
        raise WrongCallError(f"{reason.removesuffix('.')}.") from None
