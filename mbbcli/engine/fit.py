"""From rows, their estimate and settings to a rule that classifies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, stream
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors, Priors
from mbbcli.engine.posteriors.stacking import combined, stack
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import AUTO, PLUG_IN, RECIPES, Settings
from mbbcli.engine.training.augmentation import Points, exam_and_supply
from mbbcli.engine.training.calibration import fitted_calibration, fitted_temperature
from mbbcli.engine.training.exam import Exam, Marks
from mbbcli.engine.training.ladder import Candidate, Rung, best_of, climbed
from mbbcli.engine.training.recipes import PERCEPTRON, SCALED_PROTOTYPES, Recipe
from mbbcli.engine.training.runs import Plan, Run, Task, run
from mbbcli.engine.training.sizing import Sizer
from mbbcli.engine.training.trained import Trained, compact_costs
from mbbcli.errors import MbbError

MAJORITY = "majority"
# Under a budget, several plans train briefly, and the best of them then trains at length.
HEAT_EFFORT, FINAL_EFFORT = 6, 40
GREEDS = (0.3, 1, 4)
# In shortfall: the most that a plug-in may have, and what a small model is worth beside it.
PLUG_IN_SHORTFALL, PLUG_IN_HANDICAP = 2, 4


class Fit(NamedTuple):
    kind: str  # the model that was kept
    rule: Posteriors  # it predicts the class with the largest cost-weighted posterior
    marks: Marks = Marks()
    holds_rows: bool = False
    run: Run | None = None
    points: Points | None = None  # that training never saw, with cost-weighted posteriors


def estimated(rows: Rows, settings: Settings, seed: int) -> Estimate:
    """The posteriors, by the estimator that the settings name."""
    options = {"count": settings.neighbours} if settings.neighbours else {}
    members = [partial(member, **options) for member in settings.lineup.members]
    return stack(members, rows, stream(seed, settings.estimator))


def fit(rows: Rows, estimate: Estimate, settings: Settings, seed: int, costs: Floats) -> Fit:
    """The model that the settings ask for. `costs` (C,) are the relative ones of a miss."""
    if settings.model == PLUG_IN:
        return Fit(PLUG_IN, estimate.posteriors, holds_rows=not estimate.shareable)
    points, supply = exam_and_supply(rows, estimate, settings.noise, stream(seed, "points"))
    exam, follows = Exam.of(points, rows, estimate, costs), settings.objective_type.follows_estimate
    task = Task(rows, costs, seed, supply if follows else None)
    recipes = [PERCEPTRON, SCALED_PROTOTYPES] if settings.model == AUTO else [settings.recipe]
    if not recipes[0].is_compact:
        exam = exam.of_decisions(settings.lineup.slack)
    priors = Priors((rows.counts / len(rows)).astype(np.float32))
    majority = Fit(MAJORITY, priors, exam.marked(priors(points.x)))

    # The size is chosen without the penalty, or a penalty would be blamed on too few prototypes.
    unpenalised = settings.model_copy(update={"beta": None})
    search = Search(task, unpenalised, exam, Sizer(task, estimate.relevance, settings.shape))
    may_plug_in = settings.model == AUTO and not settings.max_bytes
    plug_in = cache(lambda: _without_rows(rows, estimate, exam) if may_plug_in else None)

    def rival() -> float:
        return found.marks.shortfall + PLUG_IN_HANDICAP if (found := plug_in()) else inf

    if settings.max_bytes:
        best = search.within(settings.max_bytes, recipes)
    elif not follows:
        best = search.trained(_plan_without_estimate(search.sizer, recipes[0]))
    else:
        rungs = search.rungs(recipes[0], estimate.directions)
        best = climbed(rungs, majority.marks, rival)
    if settings.beta:
        best = replace(search, settings=settings).trained(best.run.plan)
    elif follows and majority.marks.shortfall < best.marks.shortfall:
        return majority
    if best.marks.shortfall > PLUG_IN_HANDICAP and best.marks.shortfall > rival():
        return plug_in() or majority

    kind = next(name for name, recipe in RECIPES.items() if recipe is best.run.plan.recipe)
    weighted = points._replace(posteriors=exam.targets)
    return Fit(kind, best.rule, best.marks, run=best.run, points=weighted)


def supervised(task: Task, settings: Settings) -> Run:
    """One run on the labels, in which the estimate has no part."""
    sizer, recipe = Sizer(task, None, settings.shape), settings.recipe
    return run(task, _plan_without_estimate(sizer, recipe), settings.training)


def _plan_without_estimate(sizer: Sizer, recipe: Recipe) -> Plan:
    """Nothing then says what size is needed, so it is a middling one."""
    embedding, step = sizer.whole(recipe), recipe.ladder[2 * recipe.is_compact]
    return Plan(recipe, embedding, sizer.shape(recipe.family, step.width, embedding), step.effort)


@dataclass(frozen=True)
class Search:
    """Trains and marks the candidates of one fit."""

    task: Task
    settings: Settings
    exam: Exam
    sizer: Sizer

    def trained(self, plan: Plan) -> Candidate:
        found, (x, _, weights, _) = run(self.task, plan, self.settings.training), self.exam.points
        if self.task.points and not (plan.recipe.warm_up or self.settings.beta):
            found = self._never_worse(found)
        calibrate = fitted_temperature if plan.recipe.is_compact else fitted_calibration
        calibration = calibrate(found.scores(x), self.exam.targets, weights)
        rule = Trained(plan.embedding, found.model, calibration, compact_costs(self.task.costs))
        if plan.recipe.is_compact or self.settings.max_bytes:
            rule = rule.in_eight_bits()
        return Candidate(found, rule, self.exam.marked(rule(x)))

    def rungs(self, recipe: Recipe, directions: Floats | None) -> list[Rung]:
        """The recipe's ladder. Plain prototypes first try the directions that matter, if any."""
        settings, sizer = self.settings, self.sizer
        is_shaped = bool(settings.hidden or settings.prototypes)

        def rung(height: int, below: Candidate | None) -> Iterator[Candidate]:
            width, effort, budget = recipe.ladder[height]
            embeddings = [sizer.whole(recipe)]
            if recipe.is_compact:
                if not is_shaped and (size := sizer.within(budget, recipe, recipe.family, width)):
                    embeddings, width = [size.embedding], size.width
            else:
                effort *= settings.lineup.haste
                if below:
                    embeddings = [below.rule.embedding]
                elif directions is not None:
                    embeddings.insert(0, replace(embeddings[0], directions=directions))
            for embedding in embeddings:
                shape = sizer.shape(recipe.family, width, embedding)
                yield self.trained(Plan(recipe, embedding, shape, effort))

        is_settled = is_shaped and settings.rounds is not None and not recipe.warm_up
        return [partial(rung, height) for height in range(1 if is_settled else len(recipe.ladder))]

    def within(self, budget: int, recipes: list[Recipe]) -> Candidate:
        plans: dict[str, Plan] = {}
        for recipe in recipes:
            for family in recipe.families:
                for greed in GREEDS:
                    if size := self.sizer.within(budget, recipe, family, greed=greed):
                        plan = Plan(recipe, size.embedding, size.shape, HEAT_EFFORT)
                        plans.setdefault(repr((size.shape, size.missed)), plan)
        if not plans:
            least = min(map(self.sizer.least_bytes, recipes))
            raise MbbError(
                f"No model of these rows fits in {budget:,} bytes. The least is {least:,}: "
                "raise --max-bytes."
            )
        winner = best_of(map(self.trained, plans.values()))
        return self.trained(winner.run.plan._replace(effort=FINAL_EFFORT))

    def _never_worse(self, found: Run) -> Run:
        """Where the rounds have only spoilt the start, the start stays."""
        x, start = found.plan.embedding(self.exam.points.x), found.path[0]
        before, after = (self.exam.regret(m.scores(x).argmax(axis=1)) for m in (start, found.model))
        return (
            found._replace(path=found.path | {max(found.path): start}) if before < after else found
        )


def _without_rows(rows: Rows, estimate: Estimate, exam: Exam) -> Fit | None:
    """The plug-in of those members that store no rows, if it passes the exam."""
    if not (members := [member for member in estimate.members if member.shareable]):
        return None
    posteriors = combined(members, rows).posteriors
    marks = exam.marked(posteriors(exam.points.x))
    return Fit(PLUG_IN, posteriors, marks) if marks.shortfall <= PLUG_IN_SHORTFALL else None
