"""For each kind of model: what it sees, how it starts, how it grows and how it descends."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np

from mbbcli.engine.models.base import Model
from mbbcli.engine.models.perceptron import first_perceptron
from mbbcli.engine.models.prototypes import first_prototypes
from mbbcli.engine.models.scaled_prototypes import first_scaled_prototypes
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.loop import Descent
from mbbcli.engine.training.mbb import Mbb
from mbbcli.engine.training.objective import Objective
from mbbcli.engine.training.optimizers import adam, muon, sgd
from mbbcli.engine.training.supervised import Mce, SquaredError

MOST_PROTOTYPES = 2500  # in all, unless the user asks for more
MOST_RANK = 24

Shape = dict[str, Any]  # the arguments of a model's start, under the names of their settings
Family = Callable[[int, int, Rows], Shape]  # from a width and the count of features


class Defaults(NamedTuple):
    """Of one kind of model under one kind of objective."""

    descents: tuple[Descent, ...]  # one for each optimizer; the first is the usual one
    shape: Shape = {}  # noqa: RUF012


class Step(NamedTuple):
    """Of a ladder."""

    width: int
    effort: float
    budget: int = 0  # in bytes, for a compact model


class Recipe(NamedTuple):
    takes: tuple[str, ...]  # the settings that concern it
    start: Callable[..., Model]  # from rows, labels, the count of classes, a generator and a shape
    families: tuple[Family, ...]  # the first has the smallest models, and the last is the usual one
    bytes: Callable[[Shape, int, Rows], int]  # of the model in 8 bits, from the count of features
    ladder: tuple[Step, ...]
    defaults: Mapping[type, Defaults]  # an objective gets those of its nearest base
    warm_up: Descent | None = None  # on cross-entropy, before an objective that moves a boundary
    away: float = 0  # the share of MBB's loss that is kept away from the boundary

    @property
    def family(self) -> Family:
        return self.families[-1]

    @property
    def is_compact(self) -> bool:
        """Whether it chooses its features, learns log-odds and is saved in 8 bits."""
        return self.away > 0

    def defaults_for(self, objective: type[Objective]) -> Defaults:
        return next(self.defaults[base] for base in objective.__mro__ if base in self.defaults)


def plain_teams(width: int, features: int, rows: Rows) -> Shape:
    """Up to `width` prototypes a class; fewer if rows are few beside the features."""
    largest = int(rows.counts.max())
    plenty = min(max(largest // (2 * min(features, rows.x.shape[1])), 1) / 10, 1)
    count = min(round(width * plenty), MOST_PROTOTYPES // rows.classes, largest)
    return {"prototypes": max(count, 1)}


def projected_teams(width: int, features: int, rows: Rows) -> Shape:
    """About three times `width` prototypes in all, and more directions the more they are."""
    rank = min(features, MOST_RANK, ceil(2.2 * sqrt(width)))
    return {"prototypes": max(3 * width // rows.classes, 1), "rank": rank}


def one_layer(width: int, features: int, rows: Rows) -> Shape:
    return {"hidden": (width,), "activation": "relu"}


def two_layers(width: int, features: int, rows: Rows) -> Shape:
    return {"hidden": (width, ceil(2 * width / 3)), "activation": "relu"}


def prototype_bytes(shape: Shape, features: int, rows: Rows) -> int:
    """The parameters, a step for each array of them, and each class's count."""
    count, rank = shape["prototypes"] * np.count_nonzero(rows.counts), shape.get("rank")
    teams = rows.classes * np.min_scalar_type(shape["prototypes"]).itemsize
    return int(
        teams + (count * (rank + 2) + features * rank + 16 if rank else count * features + 4)
    )


def perceptron_bytes(shape: Shape, features: int, rows: Rows) -> int:
    layers = pairwise([features, *shape["hidden"], rows.classes])
    return sum(units * (1 + inputs) + 4 for inputs, units in layers)


PROTOTYPES = Recipe(
    takes=("prototypes", "beta"),
    start=first_prototypes,
    families=(plain_teams,),
    bytes=prototype_bytes,
    ladder=tuple(Step(10 * 3**height, 1.5 * 3**height) for height in range(4)),
    defaults={
        Mbb: Defaults(
            (Descent(sgd, 0.09, 0.7, relative=True), Descent(adam, 0.4, 0.7, relative=True))
        ),
        Mce: Defaults((Descent(sgd, 1.0, 0.8), Descent(adam, 0.03, 0.8))),
        SquaredError: Defaults(
            (Descent(sgd, 0.1, 0, slows_down=False), Descent(adam, 0.005, 0.9, slows_down=False))
        ),
        Objective: Defaults((Descent(adam, 0.02, 0.9), Descent(sgd, 0.1, 0.9))),
    },
)
_MUON, _ADAM = (
    Descent(muon, 0.1, 0.9, shrink=0.05),
    Descent(adam, 0.07, 0.9, paces=(1, 0.3, 2, 0.3), shrink=0.02),
)
PERCEPTRON = Recipe(
    takes=("hidden", "activation"),
    start=first_perceptron,
    families=(one_layer, two_layers),
    bytes=perceptron_bytes,
    ladder=(
        Step(16, 1.3, 5000),
        Step(32, 4.5, 10_000),
        Step(64, 13, 30_000),
        Step(180, 40, 96_000),
    ),
    defaults={
        Mbb: Defaults((_MUON, Descent(adam, 0.01, 0.9), Descent(sgd, 0.02, 0.9))),
        Mce: Defaults((Descent(adam, 0.001, 0.8), Descent(sgd, 0.02, 0.8))),
        SquaredError: PROTOTYPES.defaults[SquaredError]._replace(
            shape={"hidden": (32,), "activation": "sigmoid"}
        ),
        Objective: Defaults(
            (Descent(adam, 0.02, 0.9, decay=0.5), Descent(sgd, 0.1, 0.9, decay=0.5))
        ),
    },
    warm_up=_MUON,
    away=0.2,
)
SCALED_PROTOTYPES = PERCEPTRON._replace(
    takes=PROTOTYPES.takes,
    start=first_scaled_prototypes,
    families=(projected_teams,),
    bytes=prototype_bytes,
    # Adam needs more steps than Muon does.
    ladder=tuple(step._replace(effort=1.5 * step.effort) for step in PERCEPTRON.ladder),
    defaults={
        **PROTOTYPES.defaults,
        Mbb: Defaults((_ADAM, _ADAM._replace(optimizer=sgd))),
        Mce: Defaults((_ADAM._replace(rate=0.01), _ADAM._replace(optimizer=sgd))),
    },
    warm_up=_ADAM,
)
