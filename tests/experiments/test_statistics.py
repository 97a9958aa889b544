import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mbbcli.experiments.records import Arm, DatasetRecord, Design, Outcome
from mbbcli.experiments.results import statistics
from mbbcli.experiments.results.comparison import comparisons

seeds = st.integers(0, 10_000)


def compared(errors, splitting="halves", missed=None):
    """The comparison of errors given as {data set: {method: [one a split]}}."""
    designs = []
    for name, methods in errors.items():
        sizes = {"train": 300, "test": 100, "features": 2, "classes": 2}
        data = DatasetRecord(name=name, origin=name, fingerprint=name, splitting=splitting, **sizes)
        for method, values in methods.items():
            arm, seeds = Arm(method=method, revision=""), range(len(values))
            designs.append(Design(name="e", datasets=[data], arms=[arm], seeds=seeds, started=0))

    def outcome(trial):
        error = errors[trial.dataset.name][trial.arm.method][trial.seed]
        rows = missed[trial.arm.method] if missed else []
        return Outcome(error=error, metrics={"error": error}, missed=rows)

    return comparisons(designs, outcome)["e"]


def verdicts(comparison):
    return {(c.dataset.name, c.arm.method): comparison.verdict(c) for c in comparison.cells}


@given(seeds, st.integers(2, 30))
def test_independent_splits_get_students_interval_and_test(seed, splits):
    a, b = np.random.default_rng(seed).uniform(0.49, 0.51, (2, splits))
    cell = compared({"d": {"a": a}}, "generated").cells[0]
    assert cell.interval == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    assert statistics.paired_p_value(a - b, 0, 100) == pytest.approx(stats.ttest_rel(a, b).pvalue)


def test_overlapping_splits_get_the_nadeau_bengio_correction():
    # s² = 0.001/4, J = 5, test/train = 1/3, and t(4, 0.975) = 2.7764.
    errors = np.array([0.18, 0.19, 0.20, 0.21, 0.22])
    standard_error = (0.00025 * (1 / 5 + 1 / 3)) ** 0.5
    low, high = compared({"d": {"a": errors}}).cells[0].interval
    assert (0.2 - low, high - 0.2) == pytest.approx([2.7764 * standard_error] * 2, rel=1e-4)
    expected = 2 * stats.t.sf(0.02 / standard_error, 4)
    assert statistics.paired_p_value(errors - 0.18, 1 / 3, 100) == pytest.approx(expected)


def test_the_correction_decides_verdicts():
    errors = {"d": {"a": [0.2] * 5, "b": [0.2, 0.21, 0.22, 0.23, 0.24]}}
    assert verdicts(compared(errors, "generated"))["d", "b"] == "worse"
    assert verdicts(compared(errors, "halves"))["d", "b"] == "tied"


@pytest.mark.parametrize("errors", [[0.0, 0.0, 0.0], [0.1], [0.1, 0.1, 0.1]])
def test_splits_without_spread_get_wilsons_interval(errors):
    wilson = stats.binomtest(round(errors[0] * 100), 100).proportion_ci(method="wilson")
    assert compared({"d": {"a": errors}}).cells[0].interval == pytest.approx(wilson)


def test_a_difference_that_repeats_by_chance_is_no_proof():
    errors = {"d": {"a": [0.2, 0.3, 0.1], "b": [0.21, 0.31, 0.11], "c": [0.8, 0.9, 0.7]}}
    assert list(verdicts(compared(errors)).values()) == ["best", "tied", "worse"]


def test_a_given_test_table_pairs_rows_so_that_more_seeds_prove_nothing():
    missed = {"a": range(10), "b": range(5, 16), "c": range(30)}
    errors = {"d": {method: [len(rows) / 100] * 10 for method, rows in missed.items()}}
    found = verdicts(compared(errors, "given", missed))
    assert list(found.values()) == ["best", "tied", "worse"]


def test_holm_on_a_worked_case():
    adjusted = statistics.holm([0.01, 0.04, 0.03, 0.005, 0.9], tests=5)
    assert adjusted == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_holm_is_applied_across_a_data_sets_methods():
    behind = [0.2, 0.21, 0.22, 0.23, 0.24]  # p = 0.047 alone
    errors = {"d": {"a": [0.2] * 5, "b": behind, "c": behind[::-1]}}
    assert list(verdicts(compared(errors, "generated")).values()) == ["best", "tied", "tied"]


@given(seeds, st.integers(3, 6), st.integers(4, 9))
def test_ranks_and_friedman_agree_with_scipy_despite_ties(seed, methods, datasets):
    table = np.random.default_rng(seed).integers(0, 5, (datasets, methods)) / 10
    errors = {f"d{i}": {f"m{j}": [e] for j, e in enumerate(row)} for i, row in enumerate(table)}
    ranking = compared(errors).ranking()
    ranks = [one["rank"] for one in sorted(ranking["methods"], key=lambda one: one["label"])]
    assert ranks == pytest.approx(stats.rankdata(table, axis=1).mean(axis=0))
    assert tuple(ranking["friedman"].values()) == pytest.approx(stats.friedmanchisquare(*table.T))


@given(seeds, st.permutations("abcd"))
def test_the_order_of_the_methods_changes_no_conclusion(seed, order):
    rng = np.random.default_rng(seed)
    errors = {name: {m: rng.integers(1, 4, 3) / 10 for m in "abcd"} for name in ("x", "y")}
    first = compared(errors)
    second = compared({name: {m: errors[name][m] for m in order} for name in errors})
    assert verdicts(first) == verdicts(second)
    assert first.ranking() == second.ranking()


@pytest.mark.parametrize("methods", [2, 5, 10])
def test_equal_methods_are_told_apart_no_more_often_than_promised(methods):
    rng, runs = np.random.default_rng(0), 1000
    false = 0
    for _ in range(runs):
        errors = rng.normal(0.3, 0.02, (methods, 10)) + rng.normal(0, 0.02, 10)
        found = compared({"d": {f"m{k}": own for k, own in enumerate(errors)}}, "generated")
        false += "worse" in verdicts(found).values()
    assert stats.binomtest(false, runs, 0.05, alternative="greater").pvalue > 0.05
    assert false > 0


@given(seeds)
def test_a_paired_difference_has_students_interval_and_counts_the_splits_won(seed):
    a, b = np.random.default_rng(seed).integers(20, 30, (2, 12)) / 100
    first, second = compared({"d": {"a": a, "b": b[:10]}}, "generated").cells
    gap, a, b = first.minus(second), a[:10], b[:10]
    assert gap.interval == pytest.approx(stats.ttest_rel(a, b).confidence_interval())
    assert (gap.won, gap.tied, gap.lost) == (sum(a < b), sum(a == b), sum(a > b))


def test_the_jackknife_of_a_mean_gives_back_its_terms():
    terms = np.array([1.0, 4, 2, 8])
    rests = [np.delete(terms, k).mean() for k in range(4)]
    assert statistics.pseudo_values(terms.mean(), rests) == pytest.approx(terms)


def test_a_method_with_fewer_splits_is_not_ranked():
    errors = {"d": {"a": [0.2, 0.3, 0.4], "b": [0.3, 0.3, 0.4], "lucky": [0.1]}}
    assert list(verdicts(compared(errors)).values()) == ["best", "tied", None]
