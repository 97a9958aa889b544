"""From rows, their estimate and settings to a rule that classifies."""

from dataclasses import replace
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
from mbbcli.engine.training.exam import Exam, Marks
from mbbcli.engine.training.ladder import climbed
from mbbcli.engine.training.recipes import PERCEPTRON, SCALED_PROTOTYPES, Recipe
from mbbcli.engine.training.runs import Blueprint, Run, Task, run
from mbbcli.engine.training.search import Search
from mbbcli.engine.training.sizing import Sizer
from mbbcli.errors import MbbError

MAJORITY = "majority"
RACED_BYTES = 24_000  # a larger budget is seldom needed whole, and goes by the ladder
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
    members = [partial(member, **options) for member in settings.lineup.suited_to(rows)]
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

    may_plug_in = settings.model == AUTO and not settings.max_bytes
    plug_in = cache(lambda: _without_rows(rows, estimate, exam) if may_plug_in else None)

    def is_beaten(shortfall: float) -> bool:
        rival = plug_in() if shortfall > PLUG_IN_HANDICAP else None
        return rival is not None and shortfall > rival.marks.shortfall + PLUG_IN_HANDICAP

    # The size is chosen without the penalty, or a penalty would be blamed on too few prototypes.
    unpenalised = settings.model_copy(update={"beta": None}).training
    sizer = Sizer(task, estimate.relevance, settings.shape)
    search = Search(task, unpenalised, exam, sizer, _budget(settings, sizer, recipes))
    if settings.max_bytes and (search.budget <= RACED_BYTES or not recipes[0].is_compact):
        best = search.raced(recipes)
    elif follows or settings.max_bytes:
        rungs = search.rungs(recipes[0], estimate.directions, settings.lineup.haste)
        best = climbed(rungs, majority.marks, is_beaten)
    else:
        best = search.trained(_blueprint_without_estimate(sizer, recipes[0]))
    if settings.beta:
        best = replace(search, training=settings.training).trained(best.run.blueprint)
    elif follows and majority.marks.shortfall < best.marks.shortfall:
        return majority
    if is_beaten(best.marks.shortfall):
        return plug_in() or majority

    kind = next(name for name, recipe in RECIPES.items() if recipe is best.run.blueprint.recipe)
    weighted = points._replace(posteriors=exam.targets)
    return Fit(kind, best.rule, best.marks, run=best.run, points=weighted)


def supervised(task: Task, settings: Settings) -> Run:
    """One run on the labels, in which the estimate has no part."""
    sizer, recipe = Sizer(task, None, settings.shape), settings.recipe
    return run(task, _blueprint_without_estimate(sizer, recipe), settings.training)


def _budget(settings: Settings, sizer: Sizer, recipes: list[Recipe]) -> float:
    if settings.max_bytes and settings.max_bytes < (least := min(map(sizer.least_bytes, recipes))):
        raise MbbError(
            f"No model of these rows fits in {settings.max_bytes:,} bytes. The least is "
            f"{least:,}: raise --max-bytes."
        )
    return settings.max_bytes or inf


def _blueprint_without_estimate(sizer: Sizer, recipe: Recipe) -> Blueprint:
    """Nothing then says what size is needed, so it is a middling one."""
    embedding, step = sizer.whole(recipe), recipe.ladder[2 * recipe.is_compact]
    return Blueprint(
        recipe, embedding, sizer.shape(recipe.family, step.width, embedding), step.effort
    )


def _without_rows(rows: Rows, estimate: Estimate, exam: Exam) -> Fit | None:
    """The plug-in of those members that store no rows, if it passes the exam."""
    if not (members := [member for member in estimate.members if member.shareable]):
        return None
    posteriors = combined(members, rows).posteriors
    marks = exam.marked(posteriors(exam.points.x))
    return Fit(PLUG_IN, posteriors, marks) if marks.shortfall <= PLUG_IN_SHORTFALL else None
