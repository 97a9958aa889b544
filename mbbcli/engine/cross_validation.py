"""The paper's reference: prototypes trained by MCE, their count chosen by cross-validation."""

import numpy as np

from mbbcli.engine.arrays import Ints
from mbbcli.engine.fitting import fit
from mbbcli.engine.models import Model
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings

FOLDS = 5
COUNTS = (1, 2, 3, 5, 10, 20)


def stratified_folds(sample: Sample, count: int, least_rows: int, rng: np.random.Generator) -> Ints:
    """Each row's fold, dealt class by class. Classes under `least_rows` always train: −1."""
    rows = rng.permutation(np.flatnonzero(sample.counts[sample.y] >= least_rows))
    folds = np.full(len(sample.y), -1, np.intp)
    folds[rows[np.argsort(sample.y[rows], kind="stable")]] = np.arange(len(rows)) % count
    return folds


def cross_validated(sample: Sample, settings: Settings) -> Model:
    folds = stratified_folds(sample, FOLDS, FOLDS, sample.rng("folds"))
    candidates = [settings.model_copy(update={"prototypes": count}) for count in COUNTS]
    errors = np.zeros(len(candidates))
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        rest = sample.subset(np.flatnonzero(~held_out))
        x, y = sample.x[held_out], sample.y[held_out]
        errors += [np.sum(fit(rest, each).model.predict(x) != y) for each in candidates]
    return fit(sample, candidates[errors.argmin()]).model
