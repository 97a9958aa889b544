"""What every estimator gives."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.threads import shared_map

MOST_SCORED_CLASSES = 100  # for a member whose every step scores each class at each row

Posteriors = Callable[[Floats], Floats]  # f(x): (n, d) → (n, C)


class Estimate(NamedTuple):
    """The class posteriors, fitted once to some rows and passed to whoever needs them."""

    posteriors: Posteriors
    held_out: Floats  # (len(rows.held), C): f at each held row, learned without its fold's labels
    quick: Posteriors | None = None  # f with some noise, for a fraction of its time
    shareable: bool = False  # whether it can be saved without any training row
    # Hints for the models, from the members that have any.
    directions: Floats | None = None  # in the standard embedding; f varies mostly along these
    relevance: Floats | None = None  # (d,) the share of f that thresholds in each column make
    members: tuple["Estimate", ...] = ()  # of a stack
    maker: "Member | None" = None  # of a stack's member


# None, where the member does not apply to such rows.
Member = Callable[[Rows, np.random.Generator], Estimate | None]


class Chain(Part):
    """Functions applied one after another."""

    steps: tuple[Callable[[Floats], Floats], ...]

    def __call__(self, x: Floats) -> Floats:
        for step in self.steps:
            x = step(x)
        return x


class Blend(Part):
    """A weighted sum of posteriors."""

    weights: Floats
    members: tuple[Posteriors, ...]

    def __call__(self, x: Floats) -> Floats:
        terms = (w * member(x) for w, member in zip(self.weights, self.members, strict=True))
        total: Floats = sum(terms, next(terms))
        return total


class Priors(Part):
    """The same posteriors everywhere, whose rule is to name the majority."""

    shares: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.tile(self.shares.astype(x.dtype), (len(x), 1))


def bagged(models: Sequence[Posteriors], rows: Rows) -> Estimate:
    """The mean of models that each learned without one fold."""
    held_out = np.empty((len(rows.held), rows.classes), np.float32)
    folds = each_fold(rows.folds)
    answers = shared_map(call, models, [rows.x[fold] for fold in folds])
    for fold, own in zip(folds, answers, strict=True):
        held_out[fold[rows.held]] = own
    return averaged(models, held_out)


def averaged(models: Sequence[Posteriors], held_out: Floats) -> Estimate:
    """The mean of the models. The quick form asks them in turns."""
    mean = Blend(np.full(len(models), 1 / len(models), np.float32), tuple(models))
    return Estimate(mean, held_out, partial(in_turns, models))


def in_turns(models: Sequence[Posteriors], x: Floats) -> Floats:
    shares = np.array_split(x, min(len(models), len(x)))
    return np.concatenate(list(shared_map(call, models, shares)))
