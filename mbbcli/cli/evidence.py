"""What `bayes-error` and `diagnose` share: from DATA to held-out posteriors."""

from dataclasses import replace
from functools import partial

import numpy as np

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.engine.analysis.diagnosis import Evidence, Progress, gathered
from mbbcli.engine.analysis.held_out import Estimator
from mbbcli.engine.fit import estimated
from mbbcli.engine.folds.folding import dependent_folds, independent_folds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.rows import stratified_folds
from mbbcli.engine.settings import Settings
from mbbcli.model.encoding import Encoder


def the_stack(seed: int) -> Estimator:
    return partial(estimated, settings=Settings(), seed=seed)


def evidence_on(
    data: Dataset, costs: Costs, independent: bool, seed: int, progress: Progress
) -> Evidence:
    """In the folds that `train` uses for its expected error."""
    progress("Looking for copies and series")
    weights = costs.weights(data)
    rows = Encoder.fit(data.features).rows(data, seed)
    if weights is not None and len(rows.held):  # a costly class may be rare, so every row counts
        rows = replace(
            rows, folds=stratified_folds(rows.labels, stream(seed, "folds"), least_rows=1)
        )
    folding = dependent_folds(
        rows, data.groups, data.times, stream(seed, "dependence"), independent
    ) or independent_folds(rows)
    if weights is None:
        weights = np.ones(rows.classes)
    return gathered(folding, weights, the_stack(seed), stream(seed, "evidence"), progress)
