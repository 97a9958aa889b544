"""Every training setting, with its default and range. Flags, plans and Python read them here."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from mbbcli.engine.models import MODELS, Perceptron, Prototypes
from mbbcli.engine.models.mlp import ACTIVATIONS
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.optimizers import OPTIMIZERS
from mbbcli.engine.posteriors import ESTIMATORS
from mbbcli.errors import WrongCallError

DEFAULT_BETA = 1e-5
DESCENT = ("optimizer", "rate", "momentum", "batch_size", "epochs")

# The settings whose value is a key of a name table.
CHOICES: dict[str, Collection[str]] = {
    "model": MODELS,
    "objective": OBJECTIVES,
    "estimator": ESTIMATORS,
    "activation": ACTIVATIONS,
    "optimizer": OPTIMIZERS,
}


def one_of(setting: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in CHOICES[setting]:
            raise ValueError(f"{name!r} is not one of {', '.join(CHOICES[setting])}")
        return name

    return AfterValidator(check)


def as_layers(value: Any) -> Any:
    if isinstance(value, str):
        return value.split(",")
    return value if hasattr(value, "__iter__") else [value]


Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...],
    BeforeValidator(as_layers),
    Field(min_length=1, max_length=32),
]


class Settings(BaseModel):
    """How to train. None means that the value follows from the data and the other settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: Annotated[str, one_of("model")] = Field("prototypes", description="The classifier.")
    objective: Annotated[str, one_of("objective")] = Field(
        "mbb", description="What training minimises."
    )
    estimator: Annotated[str, one_of("estimator")] = Field(
        "kernel", description="The estimator of the class posteriors."
    )
    beta: float | None = Field(
        None,
        ge=0,
        le=1,
        description=f"Weight β of MBB's penalty on prototypes; {DEFAULT_BETA:g} if not given.",
    )
    prototypes: int | None = Field(None, ge=1, le=5000, description="Prototypes a class.")
    hidden: Layers | None = Field(None, description="Units in each hidden layer, such as 64,32.")
    activation: Annotated[str, one_of("activation")] | None = Field(
        None, description="The hidden units' function."
    )
    optimizer: Annotated[str, one_of("optimizer")] | None = Field(
        None, description="The rule of descent."
    )
    rate: float | None = Field(None, gt=0, le=100, description="Learning rate ρ.")
    momentum: float | None = Field(None, ge=0, lt=1, description="Momentum of the descent.")
    batch_size: int | None = Field(
        None, ge=1, description="Rows in each update, for objectives other than mbb."
    )
    epochs: int | None = Field(
        None, ge=1, le=1_000_000, description="Passes over the rows; for mbb, in each round."
    )
    rounds: int | None = Field(None, ge=0, le=100_000, description="MBB's rounds.")
    anchors: int | None = Field(
        None, ge=1, le=20_000, description="Most points on the boundary in each MBB round."
    )
    noise: float | None = Field(
        None, ge=0, le=10, description="Deviation of the noise on the rows that give anchors."
    )

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        for setting, reason in idle_settings(self.model, self.objective).items():
            if getattr(self, setting) is not None:
                raise ValueError(f"{setting} {reason}; leave it out")
        return self

    def for_warm_up(self) -> Self:
        """Without the settings of the descent, which are meant for the main objective."""
        return self.model_copy(update=dict.fromkeys(DESCENT))

    @property
    def penalty(self) -> float | None:
        """The β in force, or None where there is no penalty."""
        if "beta" in idle_settings(self.model, self.objective):
            return None
        return DEFAULT_BETA if self.beta is None else self.beta


def idle_settings(model: str, objective: str) -> dict[str, str]:
    """The settings that would have no effect on this pair, each with the reason."""
    idle = {}
    if objective == "mbb":
        idle["batch_size"] = "does not concern the mbb objective, whose batch is its anchors"
    else:
        for setting in ("beta", "rounds", "anchors", "noise"):
            idle[setting] = f"concerns the mbb objective only, not {objective}"
    if not issubclass(MODELS[model], Prototypes):
        for setting in ("beta", "prototypes"):
            idle[setting] = f"concerns prototypes only, not the {model} model"
    if not issubclass(MODELS[model], Perceptron):
        for setting in ("hidden", "activation"):
            idle[setting] = f"concerns the mlp model only, not {model}"
    return idle


def checked_settings(**values: Any) -> Settings:
    """Settings, or a one-line error that names the first wrong value."""
    try:
        return Settings(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["loc"]:
            reason = f"{fault['loc'][0]} = {fault['input']}: {reason[0].lower()}{reason[1:]}"
        raise WrongCallError(f"{reason}.") from None
