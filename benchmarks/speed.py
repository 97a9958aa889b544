"""Time each feature beside its peer, in one run and on the same threads."""

import argparse
import json
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import pandas as pd
from common import HERE, print_table, score
from mbbcli.engine.bayes_error import estimate_bayes_error, neighbour_bounds
from mbbcli.engine.sample import Sample
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from mbbcli.data.catalog import PAPER_SETS
from mbbcli.data.mixtures import random_mixture
from mbbcli.data.sources import open_source
from mbbcli.experiments.peers import PEERS
from mbbcli.experiments.split import Split
from mbbcli.sklearn import MBBClassifier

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
    return [work, f"{ours:.3g} s", f"{peer} {theirs:.3g} s", f"{theirs / ours:.2f}× as fast"]


def python_fit(split: Split, repeats: int = 1, **settings: object) -> tuple[float, MBBClassifier]:
    """Through the scikit-learn interface: checks, scaling and calibration included."""
    classifier = MBBClassifier(random_state=split.sample.seed, **settings)
    return seconds(partial(classifier.fit, split.sample.x, split.sample.y), repeats), classifier


@threadpool_limits.wrap(1)
def small(seed: int) -> Rows:
    times = []
    for name in PAPER_SETS:
        splits = [Split(open_source(name), seed + k) for k in range(5)]
        each = [(python_fit(s, 3)[0], score("svc-cv", s)[1], score("glvq", s)[1]) for s in splits]
        times.append(np.mean(each, axis=0))
        yield versus(f"default fit, {name}", times[-1][0], "svc-cv", times[-1][1])
    ours, svc, glvq = map(geometric_mean, np.transpose(times))
    yield versus("the four, geometric mean, Python", ours, "svc-cv", svc)
    yield versus("the four, geometric mean, Python", ours, "GLVQ", glvq)
    both = ["--method", "mbb", "--method", "svc-cv", "--splits", 5, "--seed", seed, "--jobs", 1]
    results = pd.DataFrame(json.loads(output(MBB, "compare", *both, "--format", "json"))["results"])
    means = results.groupby("method").seconds.agg(geometric_mean)
    yield versus("the four, geometric mean, compare", means["mbb"], "svc-cv", means["svc-cv"])


@threadpool_limits.wrap(1)
def medium(seed: int) -> Rows:
    times = []
    for name in ("letter", "magic", "pendigits"):
        split = Split(open_source(name), seed)
        svc = PEERS["svc-cv"](split.sample)
        theirs = seconds(partial(svc.fit, split.sample.x, split.sample.y))
        ours, network = python_fit(split, model="mlp")
        default_seconds, default = python_fit(split)
        times.append((ours, theirs))
        for method, took, model in [("mlp-mbb", ours, network), ("mbb", default_seconds, default)]:
            errors = [1 - each.score(split.test_x, split.test_y) for each in (model, svc)]
            work = f"{method}, {name} (error {errors[0]:.2%} against {errors[1]:.2%})"
            yield versus(work, took, "svc-cv", theirs)
            if name == "letter":
                ours_too, its = (seconds(partial(m.predict, split.test_x), 3) for m in (model, svc))
                yield versus(f"{method}, prediction, letter", ours_too, "SVC", its)
    ours, theirs = map(geometric_mean, np.transpose(times))
    yield versus("mlp-mbb, the three, geometric mean", ours, "svc-cv", theirs)


def large(seed: int) -> Rows:
    """On all cores, with mixtures that the seed makes up."""
    for informative, classes in [(4, 2), (8, 3), (20, 2), (20, 4)]:
        mixture = random_mixture(20, informative, classes, 10**6, seed + informative + classes)
        rng = np.random.default_rng(seed)
        (x, y), test = mixture.draw(10**6, rng), mixture.draw(200_000, rng)
        ours, theirs = MBBClassifier(), HistGradientBoostingClassifier(random_state=seed)
        took, its = (seconds(partial(each.fit, x, y)) for each in (ours, theirs))
        name = f"1,000,000 × 20, {informative} informative, {classes} classes"
        yield versus(name, took, "boosting", its)
        error, boosted = (1 - each.score(*test) for each in (ours, theirs))
        bayes = np.mean(mixture.posteriors(test[0]).argmax(axis=1) != test[1])
        yield ["its error", f"{error:.2%}", f"boosting {boosted:.2%}", f"Bayes {bayes:.2%}"]
        peak = x.nbytes + peak_bytes(partial(ours.fit, x, y))
        yield ["its memory, array included", f"{peak / 1e6:.0f} MB", "", f"{peak / x.nbytes:.1f}×"]

    trained = json.loads(output(MBB, "train", "gmm-million", "--format", "json"))
    rate = int(output(sys.executable, HERE / "count_flops.py", "gmm-million")) / trained["seconds"]
    square = np.ones((3000, 3000), np.float32)
    best = 2 * 3000**3 / seconds(partial(np.matmul, square, square.copy()), 3)
    figures = [f"{rate / 1e9:.0f} GFLOP/s", f"one product {best / 1e9:.0f} GFLOP/s"]
    yield ["mbb train gmm-million, matrix products", *figures, f"{rate / best:.0%}"]


def bayes_error(x: np.ndarray, y: np.ndarray) -> None:
    sample = Sample(x / x.std(axis=0), y, y.max() + 1, 0)
    estimate_bayes_error(sample)
    neighbour_bounds(sample)


@threadpool_limits.wrap(1)
def scaling(seed: int) -> Rows:
    works = {
        "default fit": MBBClassifier().fit,
        "neighbours fit": MBBClassifier(estimator="neighbours").fit,
        "bayes-error": bayes_error,
    }
    base = {"rows": 10_000, "features": 20, "classes": 3}
    steps = [("rows", 10_000), ("rows", 100_000), ("features", 20), ("classes", 3)]

    def cost(work: Callable[..., object], **shape: int) -> np.ndarray:
        shape = base | shape
        mixture = random_mixture(informative=8, seed=seed, **shape)
        job = partial(work, *mixture.draw(shape["rows"], np.random.default_rng(seed)))
        return np.array([seconds(job), peak_bytes(job)])

    for name, work in works.items():
        for what, size in steps:
            before, after = (cost(work, **{what: count}) for count in (size, 10 * size))
            time, memory = after / before
            span = f"{before[0]:.2g} to {after[0]:.2g} s"
            step = f"{name}, {size:,} to {10 * size:,} {what}"
            yield [step, span, "", f"{time:.1f}× time, {memory:.1f}× memory"]


def commands(seed: int) -> Rows:
    """Whole processes."""
    numpy = process_seconds(sys.executable, "-c", "import numpy", repeats=15)
    for words in (["--help"], ["fetch", "--list"]):
        took = process_seconds(MBB, *words, repeats=15)
        yield versus(f"mbb {' '.join(words)}", took, "import numpy", numpy)
    with tempfile.TemporaryDirectory() as folder:
        output(MBB, "train", "german", "--out", Path(folder, "m.npz"))
        took = process_seconds(MBB, "evaluate", Path(folder, "m.npz"), repeats=7)
        svm = process_seconds(sys.executable, "-c", "import sklearn.svm", repeats=7)
        yield versus("mbb evaluate, german", took, "import sklearn.svm", svm)

        compare = partial(process_seconds, MBB, "compare", "--seed", seed)
        took, svc = compare("--beta", "1e-5"), compare("--method", "svc-cv")
        yield versus("mbb compare --beta 1e-5", took, "--method svc-cv", svc)
        two, one = (
            process_seconds(MBB, "run", "--jobs", jobs, "--out", Path(folder, jobs))
            for jobs in "21"
        )
        yield versus("mbb run --jobs 2, the shipped plan", two, "--jobs 1", one)


def reading(seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    shape, labels = (10**6, 20), rng.integers(2, size=10**6)
    tables = {
        "decimals": pd.DataFrame(rng.normal(size=shape).round(5)).assign(y=labels),
        "small integers": pd.DataFrame(rng.integers(16, size=shape)).assign(y=labels),
        "Japanese labels": pd.DataFrame(rng.normal(size=shape).round(5)).assign(
            y=np.array(["合格", "不合格"])[labels]
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "table.csv"))
        for kind, table in tables.items():
            table.add_prefix("c").to_csv(path, index=False)
            ours, theirs = (seconds(partial(read, path), 5) for read in (open_source, pd.read_csv))
            yield versus(f"reading 1,000,000 × 20, {kind}", ours, "pandas", theirs)


PARTS = {part.__name__: part for part in (small, medium, large, scaling, commands, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.only or PARTS:
        print_table(name, ["work", "mbb", "peer", "result"], list(PARTS[name](given.seed)))


if __name__ == "__main__":
    main()
