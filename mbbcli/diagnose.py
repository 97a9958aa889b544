"""What `bayes-error` and `diagnose` share: from DATA to held-out posteriors."""

from dataclasses import replace
from functools import partial

import numpy as np

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.engine.analysis.diagnosis import Evidence, Progress, gathered
from mbbcli.engine.analysis.subsets import Estimator
from mbbcli.engine.fit import estimated
from mbbcli.engine.folds.folding import Folding
from mbbcli.engine.folds.splitters import cross_validation_folds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.settings import Settings
from mbbcli.model.preparation import Prepared, refuse_interpolated


def the_stack(seed: int) -> Estimator:
    return partial(estimated, settings=Settings(), seed=seed)


def evidence_on(
    data: Dataset, costs: Costs, independent: bool, seed: int, progress: Progress
) -> tuple[Evidence, Folding]:
    """In the folds that `train` uses for its expected error."""
    progress("Looking for copies and series")
    weights = costs.weights(data)
    _, folding, rows = Prepared.of(data, seed, independent)
    refuse_interpolated(folding)
    if weights is None:
        weights = np.ones(rows.classes)
    elif rows.times is None:  # a costly class may be rare, so every row counts
        rows = replace(rows, folds=cross_validation_folds(rows, stream(seed, "folds")))
    return gathered(rows, weights, the_stack(seed), stream(seed, "evidence"), progress), folding
