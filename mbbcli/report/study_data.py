"""A study's results for programs: JSON and CSV, at full precision."""

from collections.abc import Iterator, Sequence
from typing import Any

from mbbcli.data.csv_text import csv_text
from mbbcli.experiments.summaries import Comparison
from mbbcli.experiments.tidy import setting_columns

Json = dict[str, Any]


def study_json(comparisons: Sequence[Comparison]) -> Json:
    datasets = [dataset for one in comparisons for dataset in _datasets(one)]
    return {
        "datasets": list({tuple(dataset.values()): dataset for dataset in datasets}.values()),
        "results": [result for one in comparisons for result in _results(one)],
        "rankings": [ranking for one in comparisons for ranking in _rankings(one)],
        "failures": [failure for one in comparisons for failure in failures(one)],
    }


def study_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each method on each data set."""
    settings = setting_columns([cell for one in comparisons for cell in one.cells])
    header = ["experiment", "dataset", "method", "beta", *settings, "splits", "error", "low"]
    header += ["high", "verdict", "seconds", "paper"]
    rows = [header]
    for result in (result for one in comparisons for result in _results(one)):
        low, high = result["interval"]
        flat = result | result["settings"] | {"low": low, "high": high}
        rows.append([flat.get(column) for column in header])
    return csv_text(rows)


def failures(comparison: Comparison) -> Iterator[Json]:
    for cell in comparison.cells:
        for seed, outcome in cell.outcomes.items():
            if outcome and outcome.failure:
                place = {"experiment": cell.experiment, "dataset": cell.dataset}
                yield place | {"label": cell.label, "seed": seed, "cause": outcome.failure}


def _datasets(comparison: Comparison) -> Iterator[Json]:
    for name, summaries in comparison.by_dataset.items():
        shown = {"train", "test", "features", "classes", "bayes_error"}
        facts = summaries[0].facts.model_dump(include=shown)
        yield {"name": name, **facts, "twins": comparison.twin_share(name)}


def _results(comparison: Comparison) -> Iterator[Json]:
    for summary in comparison.summaries:
        yield {
            "experiment": summary.experiment,
            "dataset": summary.dataset,
            "method": summary.method,
            "beta": summary.beta,
            "settings": summary.chosen,
            "label": summary.label,
            "error": summary.error,
            "interval": summary.interval,
            "seconds": summary.seconds,
            "verdict": comparison.verdict(summary),
            "paper": summary.paper,
            "splits": len(summary.finished),
            "seeds": list(summary.finished),
            "errors": summary.errors.tolist(),
        }


def _rankings(comparison: Comparison) -> Iterator[Json]:
    if ranking := comparison.ranking():
        methods = [
            {
                "label": standing.label,
                "error": standing.error,
                "rank": standing.rank,
                "wins": standing.verdicts["best"],
                "ties": standing.verdicts["tied"],
                "losses": standing.verdicts["worse"],
            }
            for standing in ranking.standings
        ]
        friedman = {"statistic": ranking.friedman, "p_value": ranking.p_value}
        yield {"experiment": comparison.name, "methods": methods, "friedman": friedman}
