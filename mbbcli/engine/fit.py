"""From rows, their estimate and settings to a rule that classifies."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mbbcli.engine.embedding import Embedding, standard_embedding
from mbbcli.engine.numerics.arrays import Floats, normalised, some, stream
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors, Priors, regrets
from mbbcli.engine.posteriors.stacking import stack
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import AUTO, ESTIMATORS, PLUG_IN, RECIPES, Settings
from mbbcli.engine.training.augmentation import Augmenter, Points
from mbbcli.engine.training.calibration import fitted_calibration
from mbbcli.engine.training.loop import end_of, train
from mbbcli.engine.training.objective import Examples, Schedule
from mbbcli.engine.training.selection import (
    GROWTH,
    Judge,
    Run,
    Trainer,
    grown,
    judge_of,
    smallest,
)
from mbbcli.engine.training.supervised import Distillation
from mbbcli.engine.training.trained import Trained

MAJORITY = "majority"
POINTS, POINT_CELLS = 4000, 4_000_000  # for an effort of 1; a wide table gets fewer points
MOST_EFFORT = 45  # past this, runs take minutes and gain little
MOST_CELLS = 32_000_000  # of the examples, as rows and as a model sees them: 128 MB
START_ROWS = 1000  # a class, which is enough for a start's k-means


class Fit(NamedTuple):
    kind: str  # the model that was kept
    rule: Posteriors  # it predicts the class with the largest cost-weighted posterior
    # How far its error and its mean cost exceed the plug-in rule's, by the estimate's own account.
    excess: float = 0.0
    regret: float = 0.0
    run: Run | None = None
    points: Points | None = None  # that training never saw, with cost-weighted posteriors


class Task(NamedTuple):
    """What all runs of one fit share."""

    rows: Rows
    costs: Floats  # (C,) of missing each class
    seed: int
    points: Callable[[int], Points] | None = None  # gives so many; None to learn from the rows


def estimated(rows: Rows, settings: Settings, seed: int) -> Estimate:
    """The posteriors, by the estimator that the settings name."""
    options = {"count": settings.neighbours} if settings.neighbours else {}
    members = [partial(member, **options) for member in ESTIMATORS[settings.estimator].members]
    return stack(members, rows, stream(seed, settings.estimator))


def fit(rows: Rows, estimate: Estimate, settings: Settings, seed: int, costs: Floats) -> Fit:
    """The model that the settings ask for. `costs` (C,) are those of missing each class."""
    if settings.model == PLUG_IN:
        return Fit(PLUG_IN, estimate.posteriors)
    augmenter = Augmenter(rows, settings.noise)
    judge = judge_of(rows, estimate, costs, augmenter, stream(seed, "judge"))
    if not settings.objective_type.follows_estimate:
        run = supervised(Task(rows, costs, seed), settings)
        return _calibrated(settings.model, run, judge, costs)

    asked = estimate.quick or estimate.posteriors
    task = Task(rows, costs, seed, augmenter.supply(asked, stream(seed, "points")))

    def trainers(kind: str) -> list[Trainer]:
        """On the directions that matter, if the estimate found any; and on all features."""
        embeddings = [RECIPES[kind].embedding(rows, estimate.relevance)]
        if estimate.directions is not None:
            embeddings.insert(0, Embedding(standard_embedding(rows).blocks, estimate.directions))
        own = settings.model_copy(update={"model": kind})
        return [partial(_run, task, own, embedding) for embedding in embeddings]

    if settings.model == AUTO:
        allowances = [recipe.allowance for recipe in RECIPES.values()]
        if not (found := smallest(map(trainers, RECIPES), allowances, judge)):
            return Fit(PLUG_IN, estimate.posteriors)
        kind, run = list(RECIPES)[found[0]], found[1]
    else:
        kind, recipe = settings.model, RECIPES[settings.model]
        # Nothing is then left to grow. A perceptron still has its warm-up, which may be too short.
        is_settled = settings.rounds is not None and settings.prototypes
        room = 1 if is_settled else MOST_EFFORT / recipe.effort
        tolerance = recipe.tolerance * ESTIMATORS[settings.estimator].slack
        run = grown(trainers(kind), judge, tolerance, room)
    if run.regret > judge.majority_regret:
        majority = Priors(rows.counts / len(rows))
        scores = majority(judge.points.x) * costs
        return Fit(MAJORITY, majority, *_excesses(scores, judge, costs))
    return _calibrated(kind, run, judge, costs)


def supervised(task: Task, settings: Settings) -> Run:
    """One run on the labels, in which the estimate has no part."""
    return _run(task, settings, RECIPES[settings.model].embedding(task.rows, None), growth=0)


def _run(task: Task, settings: Settings, embedding: Embedding, growth: int) -> Run:
    """Start a model, warm it up if its kind needs that, and descend on the objective."""
    rows, rng = task.rows, stream(task.seed, "training")
    recipe, objective_type = RECIPES[settings.model], settings.objective_type
    defaults = recipe.defaults_for(objective_type)
    effort = ESTIMATORS[settings.estimator].efforts.get(settings.model, recipe.effort)
    effort *= GROWTH**growth

    features = embedding(rows.x[:1]).shape[1]
    most = MOST_CELLS // (rows.x.shape[1] + features + rows.classes)
    examples = _examples(task, embedding, effort, most, rng)
    shape = recipe.shape(rows, features, growth) | defaults.shape
    shape |= {name: given for name in shape if (given := getattr(settings, name))}
    model = recipe.start(*examples.typical(START_ROWS, rng), rows.classes, rng, **shape)
    if recipe.warm_up and objective_type.moves_boundary:
        model = end_of(train(model, Distillation(examples, Schedule(effort), rng), recipe.warm_up))
        effort /= recipe.effort  # the objective then has little left to do
    objective = objective_type(examples, settings.schedule(effort), rng)
    return Run(embedding, objective, train(model, objective, settings.descent(defaults.descents)))


def _examples(
    task: Task, embedding: Embedding, effort: float, most: int, rng: np.random.Generator
) -> Examples:
    rows, costs = task.rows, task.costs
    if task.points is None:
        used = rows.take(some(len(rows), most, rng)) if len(rows) > most else rows
        return Examples(embedding(used.x), used.labels, costs, len(rows))
    count = min(round(effort * min(POINTS, POINT_CELLS / rows.x.shape[1])), most)
    x, labels, _, posteriors = task.points(count)
    return Examples(embedding(x), labels, costs, len(rows), normalised(posteriors * costs))


def _calibrated(kind: str, run: Run, judge: Judge, costs: Floats) -> Fit:
    x, _, weights, weighted = judge.points
    scores = run.model.scores(run.embedding(x))
    rule = Trained(run.embedding, run.model, fitted_calibration(scores, weighted, weights), costs)
    return Fit(kind, rule, *_excesses(scores, judge, costs), run, judge.points)


def _excesses(scores: Floats, judge: Judge, costs: Floats) -> tuple[float, float]:
    """How much more than the plug-in rule the best of these scores errs, and how much it costs."""
    _, _, weights, weighted = judge.points
    predicted, posteriors = scores.argmax(axis=1), weighted / costs
    more = regrets(posteriors, predicted) - regrets(posteriors, weighted.argmax(axis=1))
    return float(np.mean(weights * more)), judge.regret(predicted)
