"""Test errors of mbb's methods and their peers on the 20 catalog sets."""

import argparse
import hashlib
import json
import sys
from importlib.metadata import version

import numpy as np
from common import HERE, SKLVQ, print_table, score
from scipy.stats import rankdata

from mbbcli.data.catalog import BENCHMARK_SETS, named
from mbbcli.data.sources import open_source
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.experiments import peers
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.split import Split
from mbbcli.files import written_whole
from mbbcli.threads import use_one_thread

CACHE = HERE / ".cache"
SKLEARN = tuple(peers.PEERS)
STARTS = {"mbb": "kmeans", "scaled-mbb": "kmeans", "mlp-mbb": "mlp"}
OURS = ("mlp-mbb", "scaled-mbb", "mbb", "plug-in", "mlp", "kmeans")
# The defaults were chosen on these ten sets. The other ten only confirm them.
DESIGN_SETS = (
    *("abalone01", "gmm300", "german", "winered3c", "ecoli"),
    *("glass", "ionosphere", "letter", "magic", "spambase"),
)

Errors = dict[str, dict[str, Floats]]  # method → data set → a percentage for each split


def error(method: str, split: Split) -> float:
    """A peer's error is cached under the encoded split and the peer's library version."""
    if method in METHODS:
        return score(method, split).error
    library = "" if method in SKLVQ else version("scikit-learn")
    key = hashlib.sha256(f"{method} {library} {split.sample.seed}".encode())
    for array in (split.sample.x, split.sample.y, split.test_x, split.test_y):
        key.update(array.tobytes())
    path = CACHE / f"{key.hexdigest()}.json"
    if not path.exists():
        found = score(method, split).error
        with written_whole(path) as stream:
            stream.write(json.dumps(found).encode())
    return float(json.loads(path.read_text()))


def measure(methods: tuple[str, ...], seed: int) -> Errors:
    errors: Errors = {method: {} for method in methods}
    for name in BENCHMARK_SETS:
        print(name, file=sys.stderr)
        source = open_source(name)
        count = 3 if named(name).rows > 5000 and not source.mixture else 10
        splits = [Split(*source.split(seed + k), seed + k) for k in range(count)]
        for method in methods:
            errors[method][name] = 100 * np.array([error(method, split) for split in splits])
    return errors


def means(errors: Errors, methods: tuple[str, ...]) -> Floats:
    """(data sets, methods)."""
    return np.array([[errors[m][name].mean() for m in methods] for name in BENCHMARK_SETS])


def print_errors(title: str, errors: Errors, methods: tuple[str, ...]) -> None:
    table = means(errors, methods)
    design = np.isin(BENCHMARK_SETS, DESIGN_SETS)
    rows = [
        *zip(BENCHMARK_SETS, table, strict=True),
        ("mean, design sets", table[design].mean(axis=0)),
        ("mean, other sets", table[~design].mean(axis=0)),
        ("mean, all 20", table.mean(axis=0)),
        ("mean rank", rankdata(table.round(6), axis=1).mean(axis=0)),
    ]
    print_table(title, ["set", *methods], [[n, *(f"{v:.2f}" for v in row)] for n, row in rows])


def print_pairs(errors: Errors) -> None:
    pairs = [
        *((method, "svc-cv") for method in STARTS),
        *(("mbb", peer) for peer in SKLVQ),
        *STARTS.items(),
        *((method, "plug-in") for method in STARTS),
    ]
    rows = []
    for pair in pairs:
        ours, theirs = means(errors, pair).T
        gaps = (ours - theirs).round(6)
        record = f"{(gaps < 0).sum()} / {(gaps == 0).sum()} / {(gaps > 0).sum()}"
        worst = f"{gaps.max():+.2f} ({BENCHMARK_SETS[gaps.argmax()]})"
        rows.append([*pair, f"{gaps.mean():+.2f}", record, worst])
    header = ["method", "against", "mean gap", "wins / ties / losses", "worst gap"]
    print_table("Gaps in points; below zero is a gain", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    use_one_thread()
    errors = measure((*SKLEARN, *SKLVQ, *OURS), seed)
    print_errors("Test error (%) beside scikit-learn", errors, ("mlp-mbb", *SKLEARN))
    print_errors("Test error (%) beside sklvq", errors, ("mbb", *SKLVQ))
    print_errors("Test error (%) of the models, their estimator and their starts", errors, OURS)
    print_pairs(errors)


if __name__ == "__main__":
    main()
