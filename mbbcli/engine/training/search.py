"""Which candidates are trained: the rungs of a ladder, or the entrants for a count of bytes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.training.calibration import fitted_calibration, fitted_temperature
from mbbcli.engine.training.exam import Exam
from mbbcli.engine.training.ladder import Candidate, Rung, best_of
from mbbcli.engine.training.recipes import Recipe
from mbbcli.engine.training.runs import Blueprint, Run, Task, Training, run
from mbbcli.engine.training.sizing import Sizer
from mbbcli.engine.training.trained import Trained, compact_costs

HEAT_EFFORT, FINAL_EFFORT = 4, 25
# Past so many rows times classes the final trains for longer, up to three times as long.
ORDINARY_CELLS = 10_000
GREEDS = (0.3, 1, 4)  # how much width is favoured over features


@dataclass(frozen=True)
class Search:
    task: Task
    training: Training
    exam: Exam
    sizer: Sizer
    budget: float = inf  # in bytes

    def trained(self, blueprint: Blueprint) -> Candidate:
        found, (x, _, weights, _) = run(self.task, blueprint, self.training), self.exam.points
        if self.task.points and not (blueprint.recipe.warm_up or self.training.schedule.beta):
            found = self._never_worse(found)
        calibrate = fitted_temperature if blueprint.recipe.is_compact else fitted_calibration
        calibration = calibrate(found.scores(x), self.exam.targets, weights)
        rule = Trained(
            blueprint.embedding, found.model, calibration, compact_costs(self.task.costs)
        )
        if blueprint.recipe.is_compact or self.budget < inf:
            rule = rule.in_eight_bits()
        return Candidate(found, rule, self.exam.marked(rule(x)))

    def rungs(self, recipe: Recipe, directions: Floats | None, haste: float) -> list[Rung]:
        """The recipe's ladder. `haste` is a factor on the effort of plain prototypes."""

        def compact(height: int) -> Iterator[Candidate]:
            width, effort, room = recipe.ladder[height]
            budget = min(inf if self.sizer.is_shaped else room, self.budget)
            if size := self.sizer.within(budget, recipe, recipe.family, width):
                yield self.trained(Blueprint(recipe, size.embedding, size.shape, effort))

        def plain(height: int) -> Iterator[Candidate]:
            """First along the directions that matter, if any, and only then on all features."""
            width, effort, _ = recipe.ladder[height]
            embeddings = [self.sizer.whole(recipe)]
            if directions is not None:
                embeddings.insert(0, replace(embeddings[0], directions=directions))
            for embedding in embeddings:
                shape = self.sizer.shape(recipe.family, width, embedding)
                yield self.trained(Blueprint(recipe, embedding, shape, haste * effort))

        is_timed = self.training.schedule.rounds is not None and not recipe.warm_up
        heights = range(1 if self.sizer.is_shaped and is_timed else len(recipe.ladder))
        return list(map(compact if recipe.is_compact else plain, heights))

    def raced(self, recipes: list[Recipe]) -> Candidate:
        """Within the budget. Each kind's shapes train briefly, and its best then at length."""
        rows = self.task.rows
        effort = FINAL_EFFORT * np.clip(len(rows) * rows.classes / ORDINARY_CELLS, 1, 9) ** 0.5
        heats = filter(None, map(self._entrants, recipes))
        winners = (best_of(map(self.trained, blueprints)).run.blueprint for blueprints in heats)
        return best_of(self.trained(blueprint._replace(effort=effort)) for blueprint in winners)

    def _entrants(self, recipe: Recipe) -> list[Blueprint]:
        sizes = (
            self.sizer.within(self.budget, recipe, family, greed=greed)
            for family in recipe.families
            for greed in GREEDS
        )
        distinct = {repr((size.shape, size.missed)): size for size in sizes if size}
        return [
            Blueprint(recipe, size.embedding, size.shape, HEAT_EFFORT) for size in distinct.values()
        ]

    def _never_worse(self, found: Run) -> Run:
        """Where the rounds have clearly spoilt the start, the start stays."""
        x, start = found.blueprint.embedding(self.exam.points.x), found.path[0]
        before, after = (self.exam.regret(m.scores(x).argmax(axis=1)) for m in (start, found.model))
        if after <= before + self.exam.allowed_regret:
            return found
        return found._replace(path=found.path | {max(found.path): start})
