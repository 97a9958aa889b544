"""Describing a Gaussian mixture: in the catalog, in a user's YAML file, or at random."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from mbbcli.data.catalog import Entry
from mbbcli.data.catalog.gaussians import Mixture
from mbbcli.data.limits import LIMITS
from mbbcli.data.yaml_files import read_yaml
from mbbcli.engine.numerics.arrays import Floats, Ints

__all__ = ["Mixture", "mixture_of", "random_mixture", "read_mixture"]

MAX_FEATURES = 2_000
MAX_GAUSSIANS = 1_000
MAX_COVARIANCE_CELLS = 1_000_000  # the time of the Bayes error follows this

Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
# Through float, so that 1e6 is a number of rows.
RowCount = Annotated[int, BeforeValidator(lambda n: float(n) if isinstance(n, str) else n)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ComponentSpec(Spec):
    weight: Positive = 1
    mean: list[Number] = Field(min_length=1, max_length=MAX_FEATURES)
    covariance: list[list[Number]] = [[1]]

    @field_validator("covariance", mode="before")
    @classmethod
    def _as_rows(cls, value: Any) -> Any:
        """One variance, or a list of them, becomes a single row."""
        if not isinstance(value, list):
            return [[value]]
        return value if any(isinstance(row, list) for row in value) else [value]

    @model_validator(mode="after")
    def _has_a_factor(self) -> Self:
        self.factor()
        return self

    def factor(self) -> Floats:
        """The covariance's Cholesky factor."""
        size = len(self.mean)
        if [len(row) for row in self.covariance] not in ([1], [size], [size] * size):
            raise ValueError(
                f"the mean has {size} numbers, so the covariance must be one variance, "
                f"a list of {size}, or {size} lists of {size}."
            )
        rows = np.array(self.covariance)
        matrix = np.eye(size) * rows if len(rows) == 1 else rows
        if not np.allclose(matrix, matrix.T, atol=0):
            raise ValueError("the covariance must be symmetric.")
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise ValueError("the covariance must be positive definite.") from None


class ClassSpec(Spec):
    prior: Positive | None = None
    components: list[ComponentSpec] = Field(min_length=1, max_length=MAX_GAUSSIANS)


class RandomSpec(Spec):
    features: int = Field(ge=1, le=MAX_FEATURES)
    informative: int | None = Field(default=None, ge=1)
    classes: int = Field(default=2, ge=2)
    components: int = Field(default=3, ge=1)
    separation: float = Field(default=3, ge=0, le=100)
    imbalance: float = Field(default=2, ge=1, le=1e6)
    rotate: bool = False
    seed: int = Field(default=0, ge=0)

    @property
    def dimensions(self) -> int:
        return self.informative or self.features


class MixtureSpec(Spec):
    train_rows: RowCount = Field(default=1_000, ge=2, le=LIMITS["rows"])
    test_rows: RowCount = Field(default=20_000, ge=1, le=LIMITS["rows"])
    classes: dict[str, ClassSpec] = Field(default={}, min_length=2)
    covariance_scale: Positive = 1
    noise_features: int = Field(default=0, ge=0)
    random: RandomSpec | None = None

    @model_validator(mode="after")
    def _is_one_mixture(self) -> Self:
        if bool(self.classes) == bool(self.random):
            raise ValueError("a mixture needs either `classes` or `random`.")
        if self.random and self.model_fields_set & {"covariance_scale", "noise_features"}:
            raise ValueError("covariance_scale and noise_features go with `classes`, not `random`.")
        if len({spec.prior is None for spec in self.classes.values()}) > 1:
            raise ValueError("give a prior for every class, or for none.")
        if len({len(component.mean) for component in self.components}) > 1:
            raise ValueError("every mean must have the same number of features.")
        if self.random and self.random.dimensions > self.random.features:
            raise ValueError("informative cannot exceed features.")
        return self

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if random := self.random:
            gaussians, dimensions = random.classes * random.components, random.dimensions
        else:
            gaussians, dimensions = len(self.components), len(self.components[0].mean)
        rows = self.train_rows + self.test_rows
        for what, amount, limit in [
            ("features", self.features, MAX_FEATURES),
            ("rows × features", rows * self.features, LIMITS["cells"]),
            ("Gaussians", gaussians, MAX_GAUSSIANS),
            ("Gaussians × informative features²", gaussians * dimensions**2, MAX_COVARIANCE_CELLS),
        ]:
            if amount > limit:
                raise ValueError(f"{what} come to {amount:,}, and the limit is {limit:,}.")
        return self

    @property
    def components(self) -> list[ComponentSpec]:
        return [component for spec in self.classes.values() for component in spec.components]

    @property
    def features(self) -> int:
        if self.random:
            return self.random.features
        return len(self.components[0].mean) + self.noise_features

    def build(self) -> Mixture:
        return _random(self, self.random) if self.random else _listed(self)


def mixture_of(entry: Entry) -> Mixture:
    return MixtureSpec.model_validate(entry.mixture).build()


def read_mixture(path: Path) -> Mixture:
    return read_yaml(path, MixtureSpec).build()


def random_mixture(
    features: int, informative: int, classes: int, rows: int, seed: int, **more: Any
) -> Mixture:
    """A mixture with `rows` training rows. `more` holds `test_rows` and keys of `RandomSpec`."""
    sizes = {"test_rows": more.pop("test_rows")} if "test_rows" in more else {}
    more |= {"features": features, "informative": informative, "classes": classes, "seed": seed}
    return MixtureSpec(train_rows=rows, random=RandomSpec(**more), **sizes).build()


def _shares(amounts: list[float] | Floats) -> Floats:
    return np.divide(amounts, np.sum(amounts))


def _listed(spec: MixtureSpec) -> Mixture:
    classes = spec.classes.values()
    priors = _shares([each.prior or 1 for each in classes])
    within = [_shares([component.weight for component in each.components]) for each in classes]
    owners = np.repeat(np.arange(len(classes)), [len(shares) for shares in within])
    factors = np.array([component.factor() for component in spec.components])
    return Mixture(
        classes=tuple(spec.classes),
        owners=owners,
        weights=priors[owners] * np.concatenate(within),
        means=np.array([component.mean for component in spec.components]),
        factors=factors * np.sqrt(spec.covariance_scale),
        features=spec.features,
        train_rows=spec.train_rows,
        test_rows=spec.test_rows,
    )


def _random(spec: MixtureSpec, random: RandomSpec) -> Mixture:
    rng = np.random.default_rng(random.seed)
    priors = _shares(np.geomspace(random.imbalance, 1, random.classes))
    within = rng.dirichlet(np.full(random.components, 5), random.classes)
    owners = np.repeat(np.arange(random.classes), random.components)
    return Mixture(
        classes=tuple(str(label) for label in range(random.classes)),
        owners=owners,
        weights=(priors[:, None] * within).ravel(),
        means=_random_means(owners, random, rng),
        factors=np.array([_random_factor(random.dimensions, rng) for _ in owners]),
        features=random.features,
        train_rows=spec.train_rows,
        test_rows=spec.test_rows,
        rotation=_random_rotation(random.features, rng) if random.rotate else None,
    )


def _random_means(owners: Ints, random: RandomSpec, rng: np.random.Generator) -> Floats:
    """Means whose median distance to the nearest mean of another class is the separation."""
    means = rng.standard_normal((len(owners), random.dimensions))
    nearest = [
        np.linalg.norm(means[owners != owner] - mean, axis=1).min()
        for mean, owner in zip(means, owners, strict=True)
    ]
    return means * random.separation / float(np.median(nearest))


def _random_factor(dimensions: int, rng: np.random.Generator) -> Floats:
    # Deviations lie closer to 1 in more dimensions, or shape alone would tell the classes apart.
    deviations = np.exp(rng.normal(0, 0.4 / np.sqrt(dimensions), dimensions))
    axes = _random_rotation(dimensions, rng) * deviations
    return np.linalg.cholesky(axes @ axes.T)


def _random_rotation(dimensions: int, rng: np.random.Generator) -> Floats:
    return np.linalg.qr(rng.standard_normal((dimensions, dimensions))).Q
