"""For each kind of model: what it sees, how it starts, how it grows and how it descends."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mbbcli.engine.embedding import Embedding, standard_embedding, threshold_embedding
from mbbcli.engine.models.base import Model
from mbbcli.engine.models.perceptron import first_perceptron
from mbbcli.engine.models.prototypes import first_prototypes
from mbbcli.engine.models.scaled_prototypes import first_scaled_prototypes
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.loop import Descent
from mbbcli.engine.training.mbb import Mbb
from mbbcli.engine.training.objective import Objective
from mbbcli.engine.training.optimizers import adam, muon, sgd
from mbbcli.engine.training.supervised import Mce, SquaredError

FIRST_PROTOTYPES = 10  # a class
MOST_PROTOTYPES = 2500  # in all, unless the user asks for more

Shape = dict[str, Any]  # the arguments of a model's start, under the names of their settings


class Defaults(NamedTuple):
    """Of one kind of model under one kind of objective."""

    descents: tuple[Descent, ...]  # one for each optimizer; the first is the usual one
    shape: Shape = {}  # noqa: RUF012


class Recipe(NamedTuple):
    takes: tuple[str, ...]  # the settings that concern it
    embedding: Callable[[Rows, Floats | None], Embedding]  # from each column's relevance, if known
    start: Callable[..., Model]  # from rows, labels, the count of classes, a generator and a shape
    shape: Callable[[Rows, int, int], Shape]  # from the count of features and the growth so far
    defaults: Mapping[type, Defaults]  # an objective gets those of its nearest base
    effort: float  # of its first run: how many points it learns at, and for how long
    tolerance: float  # it grows until its regret is within so many standard errors of the estimate
    allowance: float  # `auto` keeps its first run if the regret is within so many
    warm_up: Descent | None = None  # on cross-entropy, before an objective that moves a boundary

    def defaults_for(self, objective: type[Objective]) -> Defaults:
        return next(self.defaults[base] for base in objective.__mro__ if base in self.defaults)


def prototype_count(rows: Rows, features: int, growth: int) -> Shape:
    """Fewer at first if rows are few beside the features; three times more with each growth."""
    most = min(MOST_PROTOTYPES // rows.classes, int(rows.counts.max()))
    first = min(FIRST_PROTOTYPES, int(rows.counts.max()) // (2 * min(features, rows.x.shape[1])))
    return {"prototypes": max(min(max(first, 1) * 3**growth, most), 1)}


def layer_widths(rows: Rows, features: int, growth: int) -> Shape:
    return {"hidden": (192, 128) if growth else (96, 64), "activation": "relu"}


PROTOTYPES = Recipe(
    takes=("prototypes", "beta"),
    embedding=lambda rows, relevance: standard_embedding(rows),
    start=first_prototypes,
    shape=prototype_count,
    effort=1.5,
    allowance=0.15,
    tolerance=0.5,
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
SCALED_PROTOTYPES = PROTOTYPES._replace(
    embedding=threshold_embedding,
    start=first_scaled_prototypes,
    effort=3,
    allowance=0.3,
    tolerance=0.45,
    defaults={
        **PROTOTYPES.defaults,
        Mbb: Defaults(
            (Descent(adam, 0.25, 0.7, relative=True), Descent(sgd, 0.05, 0.7, relative=True))
        ),
        Mce: Defaults(
            (Descent(adam, 0.05, 0.8, relative=True), Descent(sgd, 0.01, 0.8, relative=True))
        ),
    },
)
PERCEPTRON = Recipe(
    takes=("hidden", "activation"),
    embedding=threshold_embedding,
    start=first_perceptron,
    shape=layer_widths,
    effort=5,
    allowance=0.5,
    tolerance=0.8,
    defaults={
        Mbb: Defaults(
            (Descent(adam, 5e-4, 0.7, relative=True), Descent(sgd, 2e-4, 0.7, relative=True))
        ),
        Mce: Defaults((Descent(adam, 0.001, 0.8), Descent(sgd, 0.02, 0.8))),
        SquaredError: PROTOTYPES.defaults[SquaredError]._replace(
            shape={"hidden": (32,), "activation": "sigmoid"}
        ),
        Objective: Defaults(
            (Descent(adam, 0.02, 0.9, decay=0.5), Descent(sgd, 0.1, 0.9, decay=0.5))
        ),
    },
    warm_up=Descent(muon, 0.1, 0.9),
)
