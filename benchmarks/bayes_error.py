"""`mbb bayes-error` against the truth, beside neighbour estimates and CatBoost's error."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table
from known_truth import FAMILIES, Case, numeric
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.diagnose import Examined
from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.bayes_error import BayesError, estimate_bayes_error
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.settings import Settings
from mbbcli.threads import use_one_thread

Arrays = dict[str, np.ndarray]
OURS, CATBOOST = "mbb bayes-error", "CatBoost, cross-validated"
NEIGHBOUR_ROWS = 5000


def cached(path: Path | None, compute: Callable[[], Arrays]) -> Arrays:
    if path is None:
        return compute()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **compute())
    return dict(np.load(path))


def posteriors(data: Dataset, seed: int) -> Arrays:
    """All that the estimate is computed from, so that a formula can be tried without a fit."""
    refits = Examined.of(data, Settings(), Costs(), False, seed).refits
    return refits.answers._asdict() | {
        "from_all": refits.from_all.held_out,
        "members": np.array([each.held_out for each in refits.from_all.members]),
        "from_half": refits.smaller[0].posteriors,
        "counts": refits.rows.counts,
    }


def estimate(arrays: Arrays) -> BayesError:
    answers = Answers(*(arrays[name] for name in Answers._fields))
    members = tuple(Estimate(None, each) for each in arrays["members"])
    from_all = Estimate(None, arrays["from_all"], members=members)
    return estimate_bayes_error(answers, from_all, arrays["from_half"], arrays["counts"])


def neighbour_estimates(data: Dataset) -> dict[str, float]:
    """Each rule's lower and upper bound, and their middle, so that it is judged at its best."""
    x, y = numeric(data.features[:NEIGHBOUR_ROWS]), data.labels[:NEIGHBOUR_ROWS]
    classes, distances = len(data.classes), cdist(x, x) + 1e-6  # 0 would mean no edge
    first, second = minimum_spanning_tree(distances).nonzero()
    np.fill_diagonal(distances, np.inf)
    votes = np.eye(classes)[y[distances.argsort(axis=1)[:, :101]]].cumsum(axis=1)
    errors = (votes.argmax(axis=2) != y[:, None]).mean(axis=0)
    worst, estimates = 1 - 1 / classes, {"k-NN leave-one-out, best k": errors[::2].min()}
    for rule, error in {"1-NN": errors[0], "spanning tree": np.mean(y[first] != y[second])}.items():
        upper = min(error, worst)
        lower = worst * (1 - np.sqrt(1 - upper / worst))
        ends = {"lower": lower, "middle": (lower + upper) / 2, "upper": upper}
        estimates |= {f"{rule}, {end}": value for end, value in ends.items()}
    return estimates


def catboost_error(data: Dataset) -> dict[str, float]:
    """With its defaults, in five folds. NaN where that takes many minutes."""
    from catboost import CatBoostClassifier

    text = data.features.select_dtypes(exclude="number").columns.tolist()
    if len(data) > 5000 or data.features.shape[1] > 30 or (text and len(data.classes) > 2):
        return {CATBOOST: np.nan}
    x, wrong = data.features.fillna(dict.fromkeys(text, "")), 0
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
        model.fit(x.iloc[train], data.labels[train], cat_features=text)
        wrong += np.sum(model.predict(x.iloc[test]).ravel() != data.labels[test])
    return {CATBOOST: wrong / len(data)}


def measured(case: Case, seed: int, folder: Path | None, peers: list[str]) -> dict[str, object]:
    def kept(part: str, compute: Callable[[], Arrays]) -> Arrays:
        return cached(folder and folder / part / f"{case.name}, {case.kind}.npz", compute)

    found = estimate(kept("posteriors", lambda: posteriors(case.data, seed)))
    figures = {"truth": case.truth, "low": found.interval[0], "high": found.interval[1]}
    figures |= {OURS: found.estimate, "the stack's held-out error": found.held_out_error}
    if "neighbours" in peers:
        figures |= kept("neighbours", lambda: neighbour_estimates(case.data))
    if "catboost" in peers:
        figures |= kept("catboost", lambda: catboost_error(case.data))
    return {"name": case.name, "kind": case.kind} | {k: 100 * float(v) for k, v in figures.items()}


def summarise(family: str, cases: pd.DataFrame) -> None:
    misses = cases.loc[:, OURS:].sub(cases.truth, axis=0)
    if CATBOOST in misses:
        misses[f"{OURS}, on CatBoost's {misses[CATBOOST].count()} cases"] = misses[OURS].where(
            misses[CATBOOST].notna()
        )
    table = misses.abs().groupby(cases.kind, sort=False).mean().T
    table.insert(0, "all", misses.abs().mean())
    table["bias"] = misses.mean()
    held = cases.truth.between(cases.low, cases.high)
    print_table(
        f"{family}: mean miss in points. {held.sum()} of {len(held)} intervals hold the truth, at "
        f"a mean width of {(cases.high - cases.low).mean():.2f}",
        ["estimate", *table.columns],
        [[name, *(f"{miss:.2f}" for miss in line)] for name, line in table.iterrows()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--peer", choices=["neighbours", "catboost"], action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keeps each case's posteriors and peers")
    parser.add_argument("--each", action="store_true", help="also print every case")
    options = parser.parse_args()
    use_one_thread()
    for family in options.family or ["real", "mixtures", "rules"]:
        folder = options.cache and options.cache / f"{family}-{options.seed}"
        cases = pd.DataFrame(
            measured(case, options.seed, folder, options.peer)
            for case in FAMILIES[family](options.seed)
        )
        summarise(family, cases)
        if options.each:
            print_table("In percent", list(cases), cases.round(2).astype(str).to_numpy().tolist())


if __name__ == "__main__":
    main()
