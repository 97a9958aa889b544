"""`mbb diagnose` on the real tables: suspect labels, the gain from more rows, leaks and time."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table
from known_truth import numeric
from real_tables import LARGE, SMALL, real_table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.diagnose import Examined
from mbbcli.engine.analysis.diagnosis import Diagnosis
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.fit import estimated
from mbbcli.engine.settings import Settings
from mbbcli.model.encoding import Encoder
from mbbcli.model.preparation import Prepared
from mbbcli.threads import use_one_thread

MOST_ROWS = 3000
TEST_ROWS = 20_000
CHANGED = (0.02, 0.05, 0.1)


def diagnosis(data: Dataset, seed: int) -> Diagnosis:
    return Examined.of(data, Settings(), Costs(), False, seed).diagnosed("The table").found


def shuffled(name: str, rng: np.random.Generator) -> Dataset:
    table = real_table(name)
    return table.take(rng.permutation(len(table)))


def changed_labels(data: Dataset, share: float, rng: np.random.Generator) -> np.ndarray:
    """A share of the rows get another label, at random."""
    steps = rng.integers(1, len(data.classes), len(data)) * (rng.random(len(data)) < share)
    return (data.labels + steps) % len(data.classes)


def report(title: str, lines: dict[str, dict[str, float]]) -> pd.DataFrame:
    table = pd.DataFrame(lines).T
    shown = pd.concat([table, table.mean().to_frame("mean").T])
    cells = [[name, *(f"{value:.2f}" for value in line)] for name, line in shown.iterrows()]
    print_table(title, ["table", *table.columns], cells)
    return table


def labels(seed: int) -> None:
    """Rows that diagnose does not list rank last. cleanlab ranks all, by each of its two scores."""
    from cleanlab.rank import get_label_quality_scores

    lines = {}
    for number, name in enumerate(SMALL):
        rng, share = np.random.default_rng([seed, number]), CHANGED[(number + seed) % len(CHANGED)]
        clean = shuffled(name, rng)
        clean = clean.take(np.arange(min(len(clean), MOST_ROWS)))
        data = replace(clean, labels=changed_labels(clean, share, rng))
        found, ours = diagnosis(data, seed).suspects, np.zeros(len(data))
        ours[found.rows] = np.arange(len(found.rows), 0, -1)
        boosting = HistGradientBoostingClassifier(random_state=seed)
        x = numeric(data.features)
        probabilities = cross_val_predict(boosting, x, data.labels, method="predict_proba")
        scores = {"mbb diagnose": ours} | {
            f"cleanlab, {method}": -get_label_quality_scores(
                data.labels, probabilities, method=method
            )
            for method in ("self_confidence", "normalized_margin")
        }
        wrong = data.labels != clean.labels
        lines[name] = {"changed": share} | {
            method: average_precision_score(wrong, score) for method, score in scores.items()
        }
    table = report("Average precision in finding changed labels", lines)
    wins = table["mbb diagnose"] > table.filter(like="cleanlab").max(axis=1)
    print(f"Above both of cleanlab's scores on {wins.sum()} of {len(wins)} tables.\n")


def gain(seed: int) -> None:
    """A third of a table is diagnosed, a third is added, and the rest tests."""
    lines = {}
    for number, name in enumerate(SMALL | LARGE):
        table = shuffled(name, np.random.default_rng([seed, number]))
        size = min(len(table) // 3, MOST_ROWS)
        test = table.take(np.arange(2 * size, len(table))[:TEST_ROWS])
        before, after = (table.take(np.arange(count)) for count in (size, 2 * size))
        real = test_error(before, test, seed) - test_error(after, test, seed)
        expected, (low, high) = diagnosis(before, seed).gain
        lines[f"{name} ({size:,})"] = {
            "expected": 100 * expected,
            "real": 100 * real,
            "miss": 100 * abs(expected - real),
            "in the range": low <= real <= high,
        }
    report("The gain from twice the rows, in points", lines)


def test_error(train: Dataset, test: Dataset, seed: int) -> float:
    encoder, _, rows = Prepared.of(train, seed)
    posteriors = estimated(rows, Settings(), seed).posteriors
    return np.mean(posteriors(encoder.transform(test.features)).argmax(axis=1) != test.labels)


def leaks(seed: int) -> None:
    lines = []
    for number, name in enumerate(SMALL | LARGE):
        rng, table = np.random.default_rng([seed, number]), real_table(name)
        planted = {
            "5% changed": changed_labels(table, 0.05, rng).astype(str).astype(object),
            "with noise": table.labels + 0.2 * rng.normal(size=len(table)),
        }
        table = replace(table, features=table.features.assign(**planted))
        named = table.features.columns[giveaways(Encoder.fit(table.features).rows(table))]
        others = ", ".join(named.difference(planted))
        lines.append([name, *("named" if each in named else "missed" for each in planted), others])
    print_table("Copies of the label, planted", ["table", *planted, "also named"], lines)


def time(seed: int) -> None:
    def seconds(*arguments: object) -> float:
        began = sum(os.times()[2:4])
        command = [sys.executable, "-m", "mbbcli", *map(str, arguments), "--seed", str(seed)]
        subprocess.run(command, check=True, capture_output=True)
        return sum(os.times()[2:4]) - began

    lines = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name in SMALL | LARGE:
            table = real_table(name)
            table.features.assign(label=table.labels).to_csv(path, index=False)
            train = seconds("train", path, "--out", Path(folder, f"{name}.npz"))
            diagnose = seconds("diagnose", path)
            lines[name] = {"train": train, "diagnose": diagnose, "ratio": diagnose / train}
    report("Processor seconds of the whole command", lines)


def main() -> None:
    parts = {part.__name__: part for part in (labels, gain, leaks, time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    use_one_thread()
    for name in options.only or parts:
        parts[name](options.seed)


if __name__ == "__main__":
    main()
