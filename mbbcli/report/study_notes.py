"""What a reader needs to know beneath a study's tables."""

from collections.abc import Iterator
from statistics import fmean

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.results.summaries import Comparison, Summary
from mbbcli.experiments.results.tidy import assignments
from mbbcli.messages import counted, plural

MARKS = {"best": "*", "tied": "="}
LOPSIDED = 2 / 3  # of the error of guessing: a majority rule that errs less shows uneven classes
INTERVALS = {
    "halves": "A table's splits share rows; intervals and tests allow for it (Nadeau-Bengio).",
    "given": "With a given test table, intervals and tests are over its rows or groups.",
}


def on_datasets(comparison: Comparison) -> Iterator[str]:
    for name, (first, *_) in comparison.by_dataset.items():
        facts, parts = first.facts, []
        if facts.periods:
            parts.append(
                f"earlier rows train and later ones test, in {counted(facts.periods, 'period')}"
            )
        if facts.test_groups:
            parts.append(f"the test rows form {counted(facts.test_groups, 'group')}")
        if parts and facts.splitting == "halves":
            parts.append("sizes are those of the first split")
        if parts:
            yield f"{name}: {'; '.join(parts)}."
        if options := assignments(facts.options):
            yield f"{name} was run with the {plural('option', len(options))} {', '.join(options)}."


def mark(comparison: Comparison, summary: Summary) -> str:
    if comparison.wins_in_vain(summary) and summary.method != "majority":
        return "!"
    return MARKS.get(comparison.verdict(summary) or "", " ")


def legend(comparison: Comparison) -> Iterator[str]:
    summaries, of_errors = comparison.summaries, comparison.metric == "error"
    scores = [summary.score for summary in summaries if summary.score]
    if any(map(comparison.verdict, summaries)):
        best = "* best; " if any(mark(comparison, one) == "*" for one in summaries) else ""
        yield f"{best}= not distinguishable from the best (paired t-tests, Holm, 5%)."
    in_vain = {
        one.dataset: f"{fmean(one.score.majority):.3f} on {one.dataset}"
        for one in summaries
        if mark(comparison, one) == "!" and one.score and one.score.majority is not None
    }
    if in_vain:
        has_rivals = all(len(comparison.by_dataset[name]) > 1 for name in in_vain)
        yield (
            f"! {'best, but ' if has_rivals else ''}no better than the majority rule, which always "
            f"names one class ({', '.join(in_vain.values())})."
        )
    if of_errors and any(summary.paper is not None for summary in summaries):
        yield "In brackets: the paper's own figure, from its one split."
    if of_errors and all(len(summary.finished) == 1 for summary in summaries):
        yield "With one split, the interval covers the choice of test rows only (Wilson)."
    splittings = {score.facts.splitting for score in scores if len(score.pairs) > 1}
    yield from (note for splitting, note in INTERVALS.items() if splitting in splittings)


def remarks(comparison: Comparison, splits: int) -> Iterator[str]:
    for name, summaries in comparison.by_dataset.items():
        bayes_error = summaries[0].facts.bayes_error
        if bayes_error is not None and comparison.metric == "error":
            cited = any(summary.paper is not None for summary in summaries)
            caveat = " The paper's mixture is not this one." if cited else ""
            yield f"Bayes error of {name}: {bayes_error:.4f}.{caveat}"
    titled = {"estimator"} if comparison.estimator else set()
    fixed = {
        assignment: None
        for cell in comparison.cells
        for assignment in assignments(
            {k: v for k, v in cell.chosen.items() if k not in {*cell.swept, *titled}}
        )
    }
    if fixed:
        yield f"Settings, for the methods that take them: {', '.join(fixed)}."
    counts = [(one, len(one.score.outcomes)) for one in comparison.summaries if one.score]
    if short := [(one, count) for one, count in counts if count < splits]:
        first, count = short[0]
        yield (
            f"Fewer splits stand behind {counted(len(short), 'figure')}, such as {first.label} on "
            f"{first.dataset} ({count})."
        )
    if lacking := [one for one in comparison.summaries if not one.score]:
        first = lacking[0]
        cause = "needs probabilities and test rows of two classes"
        if not any(outcome.metrics for outcome in first.finished.values()):
            cause = "was not stored by mbb 0.1.0"
        title = TITLES[comparison.metric]
        yield f"A dash, as for {first.label} on {first.dataset}: the {title} {cause}."


def advice(comparison: Comparison) -> Iterator[str]:
    in_vain = filter(comparison.wins_in_vain, comparison.summaries)
    if any("balance" not in one.facts.options and _is_lopsided(one) for one in in_vain):
        yield "If a rare class matters, --balance makes each class count equally."


def _is_lopsided(summary: Summary) -> bool:
    majority, guessing = summary.error.majority, 1 - 1 / summary.facts.classes
    return majority is not None and fmean(majority) < LOPSIDED * guessing
