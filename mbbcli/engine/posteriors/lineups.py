"""Which members make up each estimator."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import NamedTuple

from mbbcli.engine.posteriors.booster import lightgbm
from mbbcli.engine.posteriors.densities import class_densities
from mbbcli.engine.posteriors.estimate import Estimate, Member
from mbbcli.engine.posteriors.kernel import kernel_ridges
from mbbcli.engine.posteriors.logistic import logistic_regression
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.posteriors.trees import boosted_trees, invites_chance_splits
from mbbcli.engine.rows import Rows


class Lineup(NamedTuple):
    members: tuple[Callable[..., Estimate | None], ...]  # of its stack
    needs: Mapping[Member, Callable[[Rows], bool]] = {}  # what some of them ask of a table
    slack: float = 1.2  # a factor on the regret that plain prototypes may keep before they grow
    haste: float = 1  # a factor on the effort of plain prototypes
    load: Callable[[], object] = lambda: None  # the libraries that it needs

    def suited_to(self, rows: Rows) -> list[Callable[..., Estimate | None]]:
        """Decided on the whole table, since a heat's sample has another shape."""
        return [each for each in self.members if each not in self.needs or self.needs[each](rows)]


def _stack_libraries() -> None:
    lightgbm()
    import_module("scipy.optimize")


_RANDOMISED_TREES = partial(boosted_trees, randomised=True)
STACK = Lineup(
    (kernel_ridges, boosted_trees, _RANDOMISED_TREES, logistic_regression, class_densities),
    needs={_RANDOMISED_TREES: invites_chance_splits},
    load=_stack_libraries,
)
# Chosen for speed, which long training would undo.
KERNEL = Lineup((kernel_ridges,), slack=6, haste=1 / 3)
NEAREST = Lineup((neighbours,), slack=6)  # its votes are too noisy to follow closely
