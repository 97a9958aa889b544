"""Models that fit a count of bytes: which features, and how large a model on them."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mbbcli.engine.embedding import Embedding, standard_embedding
from mbbcli.engine.features import FeaturePool
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.training.loop import end_of, train
from mbbcli.engine.training.objective import Schedule
from mbbcli.engine.training.pruning import ranked_features
from mbbcli.engine.training.recipes import PERCEPTRON, Family, Recipe, Shape
from mbbcli.engine.training.runs import Task
from mbbcli.engine.training.supervised import WarmUp
from mbbcli.engine.training.trained import bytes_beside_parameters

WIDEST = 512
PILOT, PILOT_EFFORT = {"hidden": (32,), "activation": "relu"}, 4
# A model of width w is taken to miss this share of the estimate, times √classes / w.
NARROWNESS = 0.5


class Size(NamedTuple):
    embedding: Embedding
    shape: Shape
    width: int
    missed: float  # the share of all features' gain that it does without


class Sizer:
    """`given` holds the parts of a shape that the user has fixed."""

    def __init__(self, task: Task, relevance: Floats | None, given: Shape) -> None:
        self._task, self._relevance, self._given = task, relevance, given
        self.is_shaped = bool(given.keys() & {"hidden", "prototypes"})

    def whole(self, recipe: Recipe) -> Embedding:
        """With every feature."""
        return (
            self._features.embedding if recipe.is_compact else standard_embedding(self._task.rows)
        )

    def shape(self, family: Family, width: int, embedding: Embedding) -> Shape:
        return self._shape(family, width, self._count(embedding))

    def bytes(self, recipe: Recipe, embedding: Embedding, shape: Shape) -> int:
        rows, costs = self._task.rows, self._task.costs
        others = bytes_beside_parameters(embedding, costs, len(rows.numbers), recipe.is_compact)
        return others + recipe.bytes(shape, self._count(embedding), rows)

    def least_bytes(self, recipe: Recipe) -> int:
        embedding = self._barest(recipe)
        return self.bytes(recipe, embedding, self.shape(recipe.families[0], 1, embedding))

    def within(
        self, budget: float, recipe: Recipe, family: Family, widest: int = WIDEST, greed: float = 1
    ) -> Size | None:
        """The best trade of features against width, if any model fits. `greed` favours width."""
        sizes = []
        for embedding, missed in self._choices(budget, recipe):
            width = self._widest(budget, recipe, family, embedding, widest)
            if width:
                sizes.append(Size(embedding, self.shape(family, width, embedding), width, missed))
            if width == widest:  # fewer features would gain nothing
                break
        narrowness = greed * NARROWNESS * self._task.rows.classes**0.5
        return min(sizes, key=lambda size: size.missed + narrowness / size.width, default=None)

    def _widest(
        self, budget: float, recipe: Recipe, family: Family, embedding: Embedding, widest: int
    ) -> int:
        count, rows = self._count(embedding), self._task.rows
        first = self._shape(family, 1, count)
        room = budget - self.bytes(recipe, embedding, first) + recipe.bytes(first, count, rows)

        def needed(width: int) -> int:
            return recipe.bytes(self._shape(family, width, count), count, rows)

        return bisect_right(range(1, widest + 1), room, key=needed)

    def _choices(self, budget: float, recipe: Recipe) -> Iterator[tuple[Embedding, float]]:
        """Ever fewer features, and the share of their gain that is then missed."""
        yield self.whole(recipe), 0.0
        if recipe.is_compact:
            order, gains = self._ranked
            affordable = self._features.prices[order] < budget
            order, gains = order[affordable], gains[affordable]
            for count in np.unique(np.geomspace(1, max(len(order), 1), 30).round())[::-1]:
                if len(kept := order[: int(count)]):
                    yield (
                        self._features.keeping(kept).embedding,
                        1 - float(gains[: len(kept)].sum()),
                    )
            yield self._barest(recipe), 1.0

    def _barest(self, recipe: Recipe) -> Embedding:
        if not recipe.is_compact:
            return self.whole(recipe)
        return self._features.keeping(self._features.prices.argsort()[:1]).embedding

    def _shape(self, family: Family, width: int, features: int) -> Shape:
        shape = family(width, features, self._task.rows)
        return shape | {name: value for name, value in self._given.items() if name in shape}

    def _count(self, embedding: Embedding) -> int:
        return int(embedding(self._task.rows.x[:1]).shape[1])

    @cached_property
    def _features(self) -> FeaturePool:
        features = FeaturePool.of(self._task.rows, self._relevance)
        # A model that learns from the labels would find each row's own in its class shares.
        return features if self._task.points else features._replace(shares=())

    @cached_property
    def _ranked(self) -> tuple[Ints, Floats]:
        """By a pilot: a perceptron that is trained briefly on all features."""
        task, rng = self._task, stream(self._task.seed, "pilot")
        examples = task.examples(self._features.embedding, PILOT_EFFORT, rng)
        start = PERCEPTRON.start(examples.x, examples.labels, task.rows.classes, rng, **PILOT)
        assert PERCEPTRON.warm_up
        path = train(start, WarmUp(examples, Schedule(PILOT_EFFORT), rng), PERCEPTRON.warm_up)
        return ranked_features(end_of(path), examples.x[:4000], self._features.prices, rng)
