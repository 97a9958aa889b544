"""A study's results for programs: JSON and CSV, at full precision."""

from collections.abc import Iterator, Sequence
from typing import Any

from mbbcli.data.csv_text import csv_text
from mbbcli.engine.scoring import METRICS
from mbbcli.experiments.results.summaries import Comparison, Summary
from mbbcli.experiments.results.tidy import setting_columns

Json = dict[str, Any]


def study_json(comparisons: Sequence[Comparison]) -> Json:
    datasets = [dataset for one in comparisons for dataset in _datasets(one)]
    return {
        "datasets": list({repr(dataset): dataset for dataset in datasets}.values()),
        "results": [result for one in comparisons for result in _results(one)],
        "rankings": [ranking for one in comparisons for ranking in _rankings(one)],
        "failures": [failure for one in comparisons for failure in failures(one)],
    }


def study_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each method on each data set."""
    settings = setting_columns([cell for one in comparisons for cell in one.cells])
    header = ["experiment", "dataset", "method", "beta", *settings, "splits", "error", "low"]
    header += ["high", "verdict", "seconds", "paper", "metric", "score", "score_low", "score_high"]
    header += ["against", "difference", "difference_low", "difference_high", "won", "lost"]
    rows = [header]
    for result in (result for one in comparisons for result in _results(one)):
        flat = result | result["settings"]
        for kind in ("", "score_", "difference_"):
            flat[f"{kind}low"], flat[f"{kind}high"] = result[f"{kind}interval"] or (None, None)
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
        shown = {"train", "test", "features", "classes", "bayes_error", "options"}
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
            "error": summary.error.mean,
            "interval": summary.error.interval,
            "seconds": summary.seconds,
            "verdict": comparison.verdict(summary),
            "paper": summary.paper,
            "splits": len(summary.finished),
            "seeds": list(summary.finished),
            "errors": summary.error.values.tolist(),
            "class_errors": summary.class_errors,
            **_scores(summary),
            **_difference(comparison, summary),
        }


def _scores(summary: Summary) -> Json:
    score, majority = summary.score, summary.error.majority
    means = {metric: (own := summary.score_by(metric)) and own.mean for metric in METRICS}
    return {
        **{metric.replace("-", "_"): mean for metric, mean in means.items()},
        "metric": summary.metric,
        "score": score and score.mean,
        "score_interval": score and score.interval,
        "scores": [outcome.value(summary.metric) for outcome in summary.finished.values()],
        "majority_error": None if majority is None else float(majority.mean()),
        "beats_majority": score and score.beats_majority,
    }


def _difference(comparison: Comparison, summary: Summary) -> Json:
    gap = comparison.difference(summary)
    return {
        "against": gap and comparison.baselines[summary.label],
        "difference": gap and gap.mean,
        "difference_interval": gap and gap.interval,
        "won": gap and gap.won,
        "lost": gap and gap.lost,
    }


def _rankings(comparison: Comparison) -> Iterator[Json]:
    if ranking := comparison.ranking():
        methods = [
            {
                "label": standing.label,
                "error": standing.error,
                "score": standing.score,
                "rank": standing.rank,
                "wins": standing.verdicts["best"],
                "ties": standing.verdicts["tied"],
                "losses": standing.verdicts["worse"],
            }
            for standing in ranking.standings
        ]
        friedman = {"statistic": ranking.friedman, "p_value": ranking.p_value}
        yield {"experiment": comparison.name, "methods": methods, "friedman": friedman}
