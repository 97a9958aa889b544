"""Time each feature beside its peer, in one run and on the same threads."""

import argparse
import json
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import pandas as pd
from common import file_size, print_table
from real_tables import FRESH, LARGE, SMALL, real_table
from sklearn.ensemble import HistGradientBoostingClassifier

from mbbcli.classifier import Classifier
from mbbcli.data.catalog import BENCHMARK_SETS, PAPER_SETS, named
from mbbcli.data.catalog.mixtures import random_mixture
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import open_source
from mbbcli.data.splits import stratified_halves
from mbbcli.engine.settings import Settings
from mbbcli.experiments.methods.peers import PEERS
from mbbcli.model.encoding import Encoder
from mbbcli.sklearn import MBBClassifier
from mbbcli.threads import cores, on_threads

MBB = str(Path(sys.executable).with_name("mbb"))
Rows = Iterator[list[str]]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of some runs."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return float(np.median(times))


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def output(*command: object) -> bytes:
    return subprocess.run([*map(str, command)], capture_output=True, check=True).stdout


def process_seconds(*command: object, repeats: int = 1) -> float:
    return seconds(partial(output, *command), repeats)


def versus(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    result = f"{theirs / ours:.3g}× as fast" if ours <= theirs else f"{ours / theirs:.2f}× as long"
    return [work, f"{ours:.3g} s", f"{peer} {theirs:.3g} s", result]


def against_catboost(names: Sequence[str], seed: int) -> Rows:
    """Whole fits, as `train` makes them; then the prediction of any MBB-trained model."""
    times, predictions, sizes = [], [], []
    for name in names:
        train, test = stratified_halves(real_table(name), seed)
        auto, plug_in = (
            Classifier.fit(train, Settings(model=m), seed) for m in ("auto", "plug-in")
        )
        rows, peer = Encoder.fit(train.features).rows(train), PEERS["catboost"]
        catboost, view = peer.build(rows, seed), peer.view(rows)
        theirs = seconds(partial(catboost.fit, view(rows.x), rows.labels))
        times.append((auto.seconds, plug_in.seconds, theirs))
        yield versus(f"auto, {name}", auto.seconds, "CatBoost", theirs)
        if auto.trained:
            many = test.take(np.arange(100_000) % len(test)).features
            its = partial(catboost.predict, view(auto.encoder.transform(many)), thread_count=1)
            predictions.append((seconds(partial(auto.predict, many), 3), seconds(its, 3)))
            sizes.append((file_size(auto.save), file_size(catboost.save_model)))
    auto_seconds, plug_in_seconds, theirs = map(geometric_mean, np.transpose(times))
    yield versus("auto, geometric mean", auto_seconds, "CatBoost", theirs)
    yield versus("plug-in, geometric mean", plug_in_seconds, "CatBoost", theirs)
    if predictions:
        ours, its = map(geometric_mean, np.transpose(predictions))
        yield versus("predicting 100,000 rows, geometric mean", ours, "CatBoost", its)
        ours, its = (geometric_mean(each) / 1000 for each in np.transpose(sizes))
        yield [
            "model file",
            f"{ours:.0f} kB",
            f"CatBoost {its:.0f} kB",
            f"{its / ours:.0f}× as small",
        ]


def small(seed: int) -> Rows:
    return against_catboost(list(SMALL), seed)


def fresh(seed: int) -> Rows:
    return against_catboost(list(FRESH), seed)


def large(seed: int) -> Rows:
    """Without chess, where CatBoost takes so long that it would swamp the mean."""
    return against_catboost([name for name in LARGE if name != "chess"], seed)


def budget(seed: int) -> Rows:
    """Under `max_bytes`: the fresh tables, and all rows of the slowest small ones."""
    halves = (stratified_halves(real_table(name), seed)[0] for name in FRESH)
    times = [Classifier.fit(train, Settings(max_bytes=2000), seed).seconds for train in halves]
    yield ["2,000 bytes, fresh tables, geometric mean", f"{geometric_mean(times):.2g} s", "", ""]
    for name, size in product(("hotel", "insurance"), (2000, 16_000)):
        with on_threads(cores()):
            took = Classifier.fit(real_table(name), Settings(max_bytes=size), seed).seconds
        yield [f"{size:,} bytes, {name}", f"{took:.3g} s", "", ""]


def paper(seed: int) -> Rows:
    """The paper's classifier on the catalog's small sets, by the `seconds` that `train` gives."""
    names = [name for name in BENCHMARK_SETS if name in PAPER_SETS or named(name).rows < 3000]
    flags = ["--estimator", "kernel", "--jobs", 1, "--format", "json"]
    times = pd.DataFrame(index=names, columns=["train", "compare", "svc"], dtype=float)
    for name in names:
        methods = ["--method", "mbb", "--method", "svc-cv", "--splits", 5, "--seed", seed]
        results = json.loads(output(MBB, "compare", name, *methods, *flags))["results"]
        runs = (
            output(MBB, "train", name, "--model", "prototypes", "--seed", seed + split, *flags)
            for split in range(5)
        )
        trained = np.mean([json.loads(run)["seconds"] for run in runs])
        times.loc[name] = [trained, *(result["seconds"] for result in results)]
        yield versus(f"train, {name}", trained, "SVC", times.svc[name])
    for which, some in ("the paper's four", PAPER_SETS), (f"all {len(names)}", names):
        means = times.loc[list(some)].apply(geometric_mean)
        for command in "train", "compare":
            yield versus(f"{command}, {which}", means[command], "SVC", means["svc"])


def dataset(x: np.ndarray, y: np.ndarray) -> Dataset:
    return Dataset.of_array(x, y.astype(np.intp), tuple(map(str, range(y.max() + 1))))


def thresholds(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x = rng.random((rows, 20))
    rule = ((x[:, 0] > 0.6) & (x[:, 1] < 0.7) | (x[:, 2] > 0.9)) ^ (x[:, 3] * x[:, 4] > 0.5)
    return x, rule ^ (rng.random(rows) < 0.05)


def million(seed: int) -> Rows:
    """On all cores, with mixtures that the seed makes up."""
    draws = {
        f"{informative} informative, {classes} classes": random_mixture(
            20, informative, classes, 10**6, seed + informative + classes
        ).draw
        for informative, classes in [(4, 2), (8, 3), (20, 2), (20, 4)]
    }
    for name, draw in (draws | {"thresholds": thresholds}).items():
        rng = np.random.default_rng(seed)
        (x, y), (test_x, test_y) = draw(10**6, rng), draw(200_000, rng)
        fit = partial(Classifier.fit, dataset(x, y), Settings(), seed)
        with on_threads(cores()):
            ours, peak = fit(), x.nbytes + peak_bytes(fit)
        theirs = HistGradientBoostingClassifier(random_state=seed)
        yield versus(name, ours.seconds, "boosting", seconds(partial(theirs.fit, x, y)))
        error, boosted = (np.mean(each.predict(test_x) != test_y) for each in (ours, theirs))
        yield [
            "its error",
            f"{error:.2%}",
            f"boosting {boosted:.2%}",
            f"memory {peak / x.nbytes:.1f}×",
        ]


def made_up(rows: int, columns: int, classes: int, categories: int, seed: int) -> Dataset:
    """Gaussian classes, and a column of categories that leans to some of them."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    x = rng.normal(size=(rows, columns))
    x[:, :10] += rng.normal(0, 0.7, (classes, 10))[y]
    data = dataset(x, y)
    if categories:
        data.features["kind"] = (
            (y + rng.integers(categories // 2, size=rows)) % categories
        ).astype(str)
    return data


def scaling(seed: int) -> Rows:
    base = {"rows": 5000, "columns": 20, "classes": 3, "categories": 20, "seed": seed}

    def fit(**shape: int) -> Callable[[], Classifier]:
        return partial(Classifier.fit, made_up(**base | shape), Settings(), seed)

    steps = ("rows", 5000), ("rows", 50_000), ("columns", 20), ("classes", 3), ("categories", 20)
    for what, size in steps:
        before, after = (seconds(fit(**{what: count})) for count in (size, 10 * size))
        yield versus(f"{10 * size:,} {what}", after, f"{size:,} {what}", before)
    for name, work in {
        "60 rows × 20,000 columns": fit(rows=60, columns=20_000, categories=0),
        "500,000 rows, 50,000 categories": fit(rows=500_000, categories=50_000),
        "100,000 rows × 1,000 classes": fit(rows=100_000, classes=1000, categories=0),
    }.items():
        yield [name, f"{seconds(work):.2g} s", "", f"{peak_bytes(work) / 1e9:.1f} GB of arrays"]


def commands(seed: int) -> Rows:
    """Whole processes."""
    numpy = process_seconds(sys.executable, "-c", "import numpy", repeats=15)
    for words in (["--help"], ["fetch", "--list"]):
        took = process_seconds(MBB, *words, repeats=15)
        yield versus(f"mbb {' '.join(words)}", took, "import numpy", numpy)
    with tempfile.TemporaryDirectory() as folder:
        output(MBB, "train", "german", "--model", "prototypes", "--out", Path(folder, "m.npz"))
        took = process_seconds(MBB, "evaluate", Path(folder, "m.npz"), repeats=7)
        svm = process_seconds(sys.executable, "-c", "import sklearn.svm", repeats=7)
        yield versus("mbb evaluate, german", took, "import sklearn.svm", svm)

        compare = partial(process_seconds, MBB, "compare", "--seed", seed)
        took, svc = compare("--beta", "1e-5"), compare("--method", "svc-cv")
        yield versus("mbb compare --beta 1e-5", took, "--method svc-cv", svc)

        for name in "diamonds", "flights":
            table, path = real_table(name), Path(folder, f"{name}.csv")
            table.features.assign(label=table.labels).to_csv(path, index=False)
            fits = []
            for jobs in 1, 2:
                began = perf_counter()
                printed = output(MBB, "train", path, "--jobs", jobs, "--format", "json")
                whole = perf_counter() - began
                fits.append(json.loads(printed)["seconds"])
            yield versus(f"mbb train --jobs 2, {name}", fits[1], "--jobs 1", fits[0])
            yield ["from start to exit", f"{whole:.3g} s", "", f"{whole - fits[1]:.2g} s more"]


def reading(seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    shape, labels = (10**6, 20), rng.integers(2, size=10**6)
    tables = {
        "decimals": pd.DataFrame(rng.normal(size=shape).round(5)).assign(y=labels),
        "small integers": pd.DataFrame(rng.integers(16, size=shape)).assign(y=labels),
        "Japanese labels": pd.DataFrame(rng.normal(size=shape).round(5)).assign(
            y=np.array(["合格", "不合格"])[labels]
        ),
        "accented text": pd.DataFrame(rng.normal(size=shape).round(5)).assign(
            town=np.array(["Köln", "Orléans", "Bern"])[rng.integers(3, size=10**6)], y=labels
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "table.csv"))
        for kind, table in tables.items():
            table.add_prefix("c").to_csv(path, index=False)
            ours, theirs = (seconds(partial(read, path), 5) for read in (open_source, pd.read_csv))
            yield versus(f"reading 1,000,000 × 20, {kind}", ours, "pandas", theirs)


PARTS = {
    part.__name__: part
    for part in (small, fresh, large, budget, paper, million, scaling, commands, reading)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    MBBClassifier().fit(*thresholds(100, np.random.default_rng(0)))  # loads the libraries
    for name in given.only or PARTS:
        print_table(name, ["work", "mbb", "peer", "result"], list(PARTS[name](given.seed)))


if __name__ == "__main__":
    main()
