"""Gradient-boosted trees, by LightGBM: the member for thresholds, gaps and categories."""

import sys
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, softmax, some
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Estimate, bagged
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.errors import MbbError

MOST_CLASSES = 100  # each round grows a tree for each class
MOST_ROUNDS = 1000
RATE, HIGHEST_RATE = 0.1, 0.3
SLOW_ROUNDS = 100  # a loss that falls for longer shows little noise, so the rate then rises
LEAST_GAIN = 1e-3  # of the first round's loss
TREE_COLUMNS = 100
PATIENCE = 12
BINNING_ROWS = 20_000
PARAMETERS = {
    "min_data_in_leaf": 5,
    "feature_fraction_bynode": 0.4,
    "lambda_l2": 1.0,
    "max_bin": 127,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def lightgbm() -> Any:
    """The library, which takes a second to import and needs the system's OpenMP."""
    try:
        import lightgbm
    except OSError as error:
        command = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
        raise MbbError(
            f"LightGBM cannot load OpenMP ({error}). `{command}` installs it. Or give "
            "--estimator kernel, which needs NumPy alone."
        ) from None
    return lightgbm


class Trees(Part):
    text: NDArray[np.uint8]  # LightGBM's own description of the trees

    def __call__(self, x: Floats) -> Floats:
        return _posteriors(self._booster.predict(x, raw_score=True, num_threads=1).astype(x.dtype))

    @cached_property
    def _booster(self) -> Any:
        return lightgbm().Booster(model_str=self.text.tobytes().decode())


def boosted_trees(rows: Rows, rng: np.random.Generator) -> Estimate | None:
    """A model for each fold, all stopped together on their held-out loss, and then averaged."""
    if rows.classes > MOST_CLASSES:
        return None
    lgb, folds = lightgbm(), each_fold(rows.folds)
    task = {"objective": "multiclass", "num_class": rows.classes}
    parameters = {
        **({"objective": "binary"} if rows.classes == 2 else task),
        "num_leaves": int(np.clip(0.333 * len(rows) ** 0.5, 6, 127)),
        "feature_fraction": min(TREE_COLUMNS / rows.x.shape[1], 1),
        "learning_rate": RATE,
        "num_threads": 1,
        "seed": int(rng.integers(2**31)),
        **PARAMETERS,
    }
    categories = np.flatnonzero(rows.levels).tolist()

    def dataset(x: Floats, labels: Any, reference: Any = None) -> Any:
        return lgb.Dataset(x, labels, reference, categorical_feature=categories, params=parameters)

    # Bins come from a sample that favours rare classes, so that their corner of a column has some.
    binned = np.r_[
        some(len(rows), BINNING_ROWS, rng), rows.draw(min(len(rows), BINNING_ROWS), rng)[0]
    ]
    table = dataset(rows.x, rows.labels, dataset(rows.x[binned], rows.labels[binned])).construct()
    boosters = [lgb.Booster(parameters, table.subset(np.flatnonzero(~fold))) for fold in folds]
    for booster, fold in zip(boosters, folds, strict=True):
        booster.add_valid(table.subset(np.flatnonzero(fold)), "held out")

    rounds = _boost(boosters)
    texts = (booster.model_to_string(rounds).encode() for booster in boosters)
    trees = [Trees(np.frombuffer(text, np.uint8)) for text in texts]
    gains = np.sum([booster.feature_importance("gain", rounds) for booster in boosters], axis=0)
    return bagged(trees, rows)._replace(relevance=gains)


def _boost(boosters: list[Any]) -> int:
    """Add trees until the held-out loss stops falling, and give the count of rounds to keep."""
    losses: list[float] = []
    for done in range(MOST_ROUNDS):
        for booster in boosters:
            if done and done % (SLOW_ROUNDS // 2) == 0:
                booster.reset_parameter(
                    {"learning_rate": min(RATE * max(done / SLOW_ROUNDS, 1), HIGHEST_RATE)}
                )
            booster.update()
        losses.append(sum(booster.eval_valid()[0][2] for booster in boosters))
        earlier, lately = losses[:-PATIENCE], losses[-PATIENCE:]
        if earlier and min(lately) > min(earlier) - LEAST_GAIN * losses[0]:
            break
    return int(np.argmin(losses)) + 1


def _posteriors(scores: Floats) -> Floats:
    """Of two classes, LightGBM scores the second alone."""
    return softmax(scores if scores.ndim == 2 else np.column_stack([0 * scores, scores]))
