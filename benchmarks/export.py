"""Saved models at work: in C and ONNX, on a Cortex-M4, explained, under drift, and altered.

The part `device` needs Debian's gcc-arm-none-eabi and libnewlib-arm-none-eabi. Times are CPU time.
"""

import argparse
import logging
import os
import re
import subprocess
import sys
from collections import Counter
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

import harness
import numpy as np
import pandas as pd
from common import print_table
from real_tables import SMALL, real_table

from mbbcli.classifier import Classifier
from mbbcli.cli.export import export
from mbbcli.data.catalog import BENCHMARK_SETS
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import open_source
from mbbcli.data.splits import stratified_halves
from mbbcli.engine.settings import Settings
from mbbcli.model.novelty import report_novelties
from mbbcli.model.reasons import reasons
from mbbcli.report.model import model_facts
from mbbcli.threads import use_one_thread

M4 = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os"
SAVED = Path(__file__).parent.parent / "tests" / "saved_models"
GENERATED = {
    "loans": {"model": "scaled-prototypes"},
    "loans-mlp": {"model": "mlp"},
    "loans-plain": {"model": "prototypes"},
}
TABLES = (*GENERATED, *BENCHMARK_SETS, *SMALL)


class Case(NamedTuple):
    file: Path
    classifier: Classifier
    train: Dataset
    test: pd.DataFrame

    @classmethod
    def of(cls, name: str, folder: Path, budget: int | None) -> "Case":
        train, test = halves(name)
        if not (file := folder / f"{name}.npz").exists():
            settings = Settings(max_bytes=budget, **GENERATED.get(name, {}))
            costs = np.array([3.0, 1, 1]) if name in GENERATED else None
            Classifier.fit(train, settings, 0, costs=costs).save(file)
        return cls(file, Classifier.load(file), train, test.features)

    def exported(self, suffix: str) -> Path:
        export.callback(self.file, self.file.with_suffix(suffix), "mbb")
        return self.file.with_suffix(suffix)

    def many_rows(self, count: int) -> pd.DataFrame:
        return self.test.take(np.resize(np.arange(len(self.test)), count))


def halves(name: str) -> tuple[Dataset, Dataset]:
    if name in GENERATED:
        table = harness.loans(8000, 0)
        labels, classes = table.pop("loan").factorize(sort=True)
        return stratified_halves(Dataset(table, labels, tuple(classes)), 0)
    return stratified_halves(real_table(name), 0) if name in SMALL else open_source(name).split(0)


def seconds(function, least: float = 0.1) -> float:
    function()
    began, calls = process_time(), 0
    while process_time() - began < least:
        function()
        calls += 1
    return (process_time() - began) / calls


def agreement(case: Case) -> dict[str, str]:
    is_generated = case.file.stem in GENERATED
    table = harness.in_float32(harness.loans(20_000, 1, wild=True) if is_generated else case.test)
    columns, stated = model_facts(case.classifier)["columns"], case.classifier.probabilities(table)
    in_c = harness.c_runner(case.exported(".h"), len(case.classifier.classes))
    session = harness.onnx_session(case.exported(".onnx"))
    runs = {
        "C": partial(in_c, harness.c_rows(table, columns)),
        "ONNX": partial(session.run, None, harness.onnx_inputs(table, columns)),
    }
    figures = {"model": case.classifier.kind}
    for name, run in runs.items():
        gaps = np.abs(run()[1] - stated).max(axis=1)
        figures[f"{name} within 0.002"] = f"{np.mean(gaps <= 0.002):.2%}"
        figures[f"{name} worst"] = f"{gaps.max():.1e}"
    runs["Python"] = partial(case.classifier.probabilities, table)
    return figures | {f"{n} rows/s": f"{len(table) / seconds(run):,.0f}" for n, run in runs.items()}


def device(case: Case) -> dict[str, str]:
    """The stack is summed over all functions. `with libm` is all code and data after linking."""
    header = case.exported(".h")
    built, linked = header.with_suffix(".o"), header.with_suffix(".elf")
    compiling = [
        "-Wall",
        "-Werror",
        "-DMBB_API=",
        "-fstack-usage",
        "-x",
        "c",
        "-c",
        header,
        "-o",
        built,
    ]
    linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections,-e,mbb_predict"]
    for flags in (compiling, [*linking, built, "-lm", "-o", linked]):
        subprocess.run([*M4.split(), *flags], check=True)

    def sections(file: Path) -> Counter:
        listed = subprocess.check_output(["arm-none-eabi-size", "-A", file], text=True)
        return Counter({k: int(n) for k, n in re.findall(r"^\.(\w+) +(\d+)", listed, re.M)})

    own, whole = sections(built), sections(linked)
    stack = sum(map(int, re.findall(r"\t(\d+)\t", built.with_suffix(".su").read_text())))
    sizes = {"bytes": case.classifier.size, "constants": own["rodata"] + own["data"]}
    sizes |= {"code": own["text"], "stack": stack, "file": case.file.stat().st_size}
    sizes["with libm"] = whole["text"] + whole["rodata"] + whole["data"]
    return {name: f"{size:,}" for name, size in sizes.items()}


def catboost(case: Case) -> dict[str, str] | None:
    """On one table, as its fit is slow. A list is the quickest form of one row for it."""
    from catboost import CatBoostClassifier

    if case.file.stem != "german":
        return None
    peer = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
    peer.fit(case.train.features.to_numpy(), case.train.labels)
    theirs = seconds(partial(peer.predict_proba, case.test.iloc[0].tolist(), thread_count=1), 1)
    rows = harness.c_rows(case.many_rows(10_000), model_facts(case.classifier)["columns"])
    ours = seconds(partial(harness.c_runner(case.exported(".h"), 2), rows), 1) / len(rows)
    figures = {"CatBoost, µs": 1e6 * theirs, "C, µs": 1e6 * ours, "times": theirs / ours}
    return {name: f"{figure:.1f}" for name, figure in figures.items()}


def explain(case: Case) -> dict[str, str]:
    """Exact Shapley values are against 1,000 training rows. The time is the whole command's."""
    model, data = case.classifier, case.file.with_suffix(".csv")
    case.many_rows(10_000).to_csv(data, index=False)
    command = [sys.executable, "-m", "mbbcli", "explain", case.file, data, "--format", "csv"]
    began = sum(os.times()[2:4])
    subprocess.run([*command, "--jobs", "1"], check=True, capture_output=True)
    took = sum(os.times()[2:4]) - began

    table = case.test.sample(min(len(case.test), 100), random_state=0)
    x, p, rows = model.encoder.transform(table), model.probabilities(table), np.arange(len(table))
    found = reasons(model.rule, model.costs, model.profile.background, x)
    log_odds = np.log(p[rows, found.predictions] / p[rows, found.runners_up])
    figures = {"columns": str(x.shape[1]), "10,000 rows, s": f"{took:.1f}", "same reason": "-"}
    figures["sum's error"] = f"{abs(found.base + found.contributions.sum(1) - log_odds).max():.0e}"
    if x.shape[1] <= 8:
        known = model.encoder.transform(case.train.features.sample(frac=1, random_state=0)[:1000])
        pairs = zip(found.predictions, found.runners_up, strict=True)
        exact = map(partial(harness.exact_shapley, model.rule, known), x, pairs)
        same = np.abs(list(exact)).argmax(axis=1) == np.abs(found.contributions).argmax(axis=1)
        figures["same reason"] = f"{same.mean():.0%}"
    return figures


def drift(case: Case) -> dict[str, str]:
    """Each change is made to each column in turn, of those that it changes in half of the rows."""
    model, test = case.classifier, case.test[:2000]

    def notices(table: pd.DataFrame) -> list[str]:
        logger = logging.getLogger("mbbcli")
        logger.handlers = [handler := BufferingHandler(10**6)]
        report_novelties(table, model.encoder, model.schema, model.profile)
        return [record.getMessage() for record in handler.buffer]

    def named(columns, change) -> str:
        tables = {name: test.assign(**{name: change(test[name])}) for name in list(columns)[:20]}
        found = [
            any(repr(name) in line for line in notices(table))
            for name, table in tables.items()
            if (table[name] != test[name])[test[name].notna()].sum() >= len(test) / 2
        ]
        return f"{sum(found)} of {len(found)}"

    numbers, categories = test.select_dtypes("number"), model.encoder.categories
    return {
        "alarms on the test half": str(sum("shifted" in line for line in notices(case.test))),
        "on 5 rows": str(sum("shifted" in line for line in notices(test[:5]))),
        "blank": named(test, lambda cells: cells.where(cells != cells)),
        "× 1.5": named(numbers, lambda cells: 1.5 * cells),
        "one category": named(categories, lambda cells: cells.value_counts().index[-1]),
    }


def alterations(files: list[Path], count: int, folder: Path) -> None:
    outcomes = Counter()
    for seed in range(count):
        outcomes[harness.outcome_of_altering(files[seed % len(files)], seed, folder)] += 1
    print_table("Altered model files", list(outcomes), [list(map(str, outcomes.values()))])


PARTS = {each.__name__: each for each in (agreement, device, catboost, explain, drift)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "files"], default=[*PARTS, "files"])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--max-bytes", type=int, default=2000, help="0 for no limit")
    parser.add_argument("--models", type=Path, help="a folder that keeps them between runs")
    given = parser.parse_args()
    use_one_thread()
    with TemporaryDirectory() as scratch:
        (kept := given.models or Path(scratch)).mkdir(exist_ok=True)
        cases = {name: Case.of(name, kept, given.max_bytes or None) for name in given.tables}
        for part in filter(PARTS.get, given.parts):
            found = {name: row for name, case in cases.items() if (row := PARTS[part](case))}
            header = ["table", *next(iter(found.values()), ())]
            print_table(part, header, [[name, *row.values()] for name, row in found.items()])
        if "files" in given.parts:
            alterations(sorted(SAVED.glob("*/*.npz")), 3000, Path(scratch))
