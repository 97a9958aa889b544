"""A study's results for programs: JSON and CSV, at full precision."""

from collections.abc import Collection
from math import isnan
from operator import attrgetter
from typing import Any

from mbbcli.data.csv_text import csv_text
from mbbcli.engine.scoring import METRICS
from mbbcli.experiments.records import grouped
from mbbcli.experiments.results.arrangement import setting_columns
from mbbcli.experiments.results.cell import Cell
from mbbcli.experiments.results.comparison import Comparison

Json = dict[str, Any]

OF_DATASETS = {"name", "train", "test", "features", "classes", "bayes_error", "options", "folding"}


def study_json(results: Collection[Comparison]) -> Json:
    datasets = [
        data.model_dump(include=OF_DATASETS) | {"twins": one.twin_share(name)}
        for one in results
        for name, data in one.datasets.items()
    ]
    return {
        "datasets": list({repr(dataset): dataset for dataset in datasets}.values()),
        "results": [_result(one, cell) for one in results for cell in one.finished],
        "rankings": [{"experiment": one.name} | own for one in results if (own := one.ranking())],
        "failures": failures(results),
    }


def study_csv(results: Collection[Comparison]) -> str:
    """A row for each method on each data set."""
    settings = setting_columns(cell for one in results for cell in one.cells)
    header = ["experiment", "dataset", "method", "beta", *settings, "splits", "error", "low"]
    header += ["high", "verdict", "seconds", "paper", "metric", "score", "score_low", "score_high"]
    header += ["against", "difference", "difference_low", "difference_high", "won", "lost"]
    header += ["bytes", "folding"]
    rows: list[list[Any]] = [header]
    for comparison in results:
        for cell in comparison.finished:
            flat: Json = _result(comparison, cell) | cell.chosen | {"folding": cell.dataset.folding}
            for kind in ("", "score_", "difference_"):
                flat[f"{kind}low"], flat[f"{kind}high"] = flat[f"{kind}interval"] or (None, None)
            rows.append([flat.get(column) for column in header])
    return csv_text(rows)


def failures(results: Collection[Comparison]) -> list[Json]:
    return [
        {"experiment": one.name, "dataset": cell.dataset.name, "label": cell.label}
        | {"seed": seed, "cause": outcome.failure}
        for one in results
        for cell in one.cells
        for seed, outcome in cell.outcomes.items()
        if outcome and outcome.failure
    ]


def work(results: Collection[Comparison]) -> list[Json]:
    """How many trials each method has on each data set, and how many are still to do."""
    key = attrgetter("dataset.name", "arm.method")
    return [
        {
            "experiment": one.name,
            "dataset": dataset,
            "method": method,
            "trials": sum(len(cell.outcomes) for cell in cells),
            "to_do": sum(len(cell.outcomes) - len(cell.finished) for cell in cells),
        }
        for one in results
        for (dataset, method), cells in grouped(one.cells, key).items()
    ]


def _result(comparison: Comparison, cell: Cell) -> Json:
    error, gap = cell.by("error"), comparison.difference(cell)
    result = {
        "experiment": comparison.name,
        "dataset": cell.dataset.name,
        "method": cell.arm.method,
        "beta": cell.arm.beta,
        "settings": cell.chosen,
        "label": cell.label,
        "error": error.mean,
        "interval": error.interval,
        "seconds": cell.seconds,
        "verdict": comparison.verdict(cell),
        "paper": cell.paper,
        "splits": len(cell.finished),
        "seeds": list(cell.finished),
        "errors": error.values.tolist(),
        "class_errors": cell.class_errors,
        **{metric.replace("-", "_"): cell.by(metric).mean for metric in METRICS},
        "metric": cell.metric,
        "score": cell.mean,
        "score_interval": cell.interval,
        "scores": [outcome.metrics.get(cell.metric) for outcome in cell.finished.values()],
        "majority_error": float(error.majority.mean()),
        "beats_majority": cell.beats_majority,
        "against": gap and gap.against,
        "difference": gap and gap.mean,
        "difference_interval": gap and gap.interval,
        "won": gap and gap.won,
        "lost": gap and gap.lost,
        "bytes": cell.bytes,
    }
    return {key: None if isinstance(v, float) and isnan(v) else v for key, v in result.items()}
