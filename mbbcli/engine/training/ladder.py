"""Model selection: ever larger candidates, until one passes the exam."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mbbcli.engine.training.exam import Marks
from mbbcli.engine.training.runs import Run
from mbbcli.engine.training.trained import Trained

DEARER = 2  # each rung takes three times as long, so this much more shortfall is put up with
# A rung that keeps this share of the shortfall is the last. Far more means an unlucky start.
STALLED, UNLUCKY = 0.9, 3
HOPE = 0.65  # the share of the shortfall that a further rung keeps, at best
LOST = 0.25  # of the majority rule's regret; such a model has yet to find the boundary's shape


class Candidate(NamedTuple):
    run: Run
    rule: Trained  # as it would be saved
    marks: Marks


Rung = Callable[[Candidate | None], Iterable[Candidate]]  # from the best below it


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: each.marks.shortfall)


def climbed(rungs: Sequence[Rung], majority: Marks, rival: Callable[[], float]) -> Candidate:
    """The first candidate that passes, or else the best. `rival` gives a shortfall to get below."""
    best: Candidate | None = None
    for height, rung in enumerate(rungs):
        below, candidate = best, None
        for candidate in rung(below):
            best = best_of([best or candidate, candidate])
            if best.marks.shortfall <= DEARER**height:
                return best
        if not (best and candidate):  # no model is small enough for this rung
            continue
        is_stalled = below and STALLED < candidate.marks.shortfall / below.marks.shortfall < UNLUCKY
        if is_stalled and best.marks.regret <= LOST * majority.regret:
            break
        if HOPE ** (len(rungs) - 1 - height) * best.marks.shortfall > rival():
            break
    assert best
    return best
