"""One training of one model, from its start to its last round."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mbbcli.engine.embedding import Embedding
from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, normalised, some, stream
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.augmentation import Points
from mbbcli.engine.training.loop import Descent, Path, end_of, train
from mbbcli.engine.training.objective import Examples, Objective, Schedule
from mbbcli.engine.training.recipes import Recipe, Shape
from mbbcli.engine.training.supervised import WarmUp

POINTS, MOST_POINTS = 4000, 100_000  # the first is for an effort of 1
WIDE = 1000  # columns, past which a table gets fewer points
EXAMPLE_CELLS = 32_000_000  # of the examples, as rows and as a model sees them: 128 MB
START_ROWS = 1000  # a class, which is enough for a start's k-means


class Task(NamedTuple):
    """What all runs of one fit share."""

    rows: Rows
    costs: Floats  # (C,) of missing each class
    seed: int
    points: Callable[[int], Points] | None = None  # gives so many; None to learn from the rows

    def examples(self, embedding: Embedding, effort: float, rng: np.random.Generator) -> Examples:
        rows, costs, columns = self.rows, self.costs, self.rows.x.shape[1]
        most = EXAMPLE_CELLS // (columns + embedding(rows.x[:1]).shape[1] + rows.classes)
        if self.points is None:
            used = rows.take(some(len(rows), most, rng)) if len(rows) > most else rows
            return Examples(embedding(used.x), used.labels, costs, len(rows))
        count = min(effort * POINTS * min(WIDE / columns, 1), MOST_POINTS, most)
        x, labels, _, posteriors = self.points(round(count))
        weighted = np.ascontiguousarray(normalised(posteriors * costs))
        return Examples(embedding(x), labels, costs, len(rows), weighted)


class Blueprint(NamedTuple):
    """A model to be trained."""

    recipe: Recipe
    embedding: Embedding
    shape: Shape
    effort: float  # how many points it learns at, and for how long


class Training(NamedTuple):
    """How any model is to be trained."""

    objective: type[Objective]
    schedule: Schedule
    descent: Callable[[Sequence[Descent]], Descent]  # from the defaults


class Run(NamedTuple):
    blueprint: Blueprint
    objective: Objective
    path: Path

    @property
    def model(self) -> Model:
        return end_of(self.path)

    def scores(self, x: Floats) -> Floats:
        return self.model.scores(self.blueprint.embedding(x))


def run(task: Task, blueprint: Blueprint, training: Training) -> Run:
    """Start a model, warm it up if its kind needs that, and descend on the objective."""
    rng, (recipe, embedding, shape, effort) = stream(task.seed, "training"), blueprint
    examples = task.examples(embedding, effort, rng)
    model = recipe.start(*examples.typical(START_ROWS, rng), task.rows.classes, rng, **shape)
    schedule = training.schedule._replace(effort=effort, away=recipe.away)
    objective, halfway = training.objective(examples, schedule, rng), 0.0
    if recipe.warm_up and objective.moves_boundary:
        halfway = 1 / 2 if objective.rounds else 1
        warm_up = WarmUp(examples, Schedule(effort), rng)
        model = end_of(train(model, warm_up, recipe.warm_up, (0, halfway)))
    descent = training.descent(recipe.defaults_for(training.objective).descents)
    return Run(blueprint, objective, train(model, objective, descent, (halfway, 1)))
