"""Model selection: ever larger candidates, until one passes the exam."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mbbcli.engine.training.exam import Marks
from mbbcli.engine.training.runs import Run
from mbbcli.engine.training.trained import Trained

DEARER = 2  # each rung takes three times as long, so this much more shortfall is put up with
# A rung that keeps this share of the shortfall is the last. Far more means an unlucky start.
STALLED, UNLUCKY = 0.9, 3
HOPE = 0.6  # the share of the shortfall that a further rung keeps, at best
LOST = 0.25  # of the majority rule's regret; such a model has yet to find the boundary's shape


class Candidate(NamedTuple):
    run: Run
    rule: Trained  # as it would be saved
    marks: Marks


Rung = Iterable[Candidate]  # which are trained only when they are reached


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: each.marks.shortfall)


def climbed(
    rungs: Sequence[Rung], majority: Marks, is_beaten: Callable[[float], bool]
) -> Candidate:
    """The first candidate that passes, or else the best. No rung is tried that must be beaten."""
    best: Candidate | None = None
    for height, rung in enumerate(rungs):
        tried = []
        for candidate in rung:
            tried.append(candidate)
            if candidate.marks.shortfall <= DEARER**height:
                break
        if not tried:  # no model is small enough for this rung
            continue
        kept = best_of(tried).marks.shortfall / best.marks.shortfall if best else 0
        best = best_of([best, *tried] if best else tried)
        _, regret, shortfall = best.marks
        is_stalled = STALLED < kept < UNLUCKY and regret <= LOST * majority.regret
        hope = shortfall * HOPE ** (len(rungs) - 1 - height)
        if shortfall <= DEARER**height or is_stalled or is_beaten(hope):
            break
    assert best
    return best
