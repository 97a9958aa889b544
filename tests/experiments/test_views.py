"""Sweeps, paired differences, and the choice of what is printed."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

QUICK = ("--method", "mbb", "--rounds", 2, "--splits", 3, "--out", "out")


@pytest.fixture(autouse=True)
def _table(_workplace, table):
    table("t.csv", rows=100)


def by_label(data):
    return {result["label"]: result for result in data["results"]}


def test_a_repeated_setting_is_swept_and_each_beta_is_set_against_its_own_zero(as_json):
    sweep = ("--estimator", "kernel", "--estimator", "neighbours", "--beta", 0, "--beta", 0.1)
    results = by_label(as_json("compare", "t.csv", *QUICK, *sweep))
    assert len(results) == 4
    for estimator in ("kernel", "neighbours"):
        plain, penalised = (results[f"mbb β={beta} estimator={estimator}"] for beta in (0, 0.1))
        gaps = np.subtract(penalised["errors"], plain["errors"])
        assert (plain["against"], penalised["against"]) == (None, plain["label"])
        assert penalised["difference"] == pytest.approx(gaps.mean())
        assert (penalised["won"], penalised["lost"]) == (sum(gaps < 0), sum(gaps > 0))


def test_a_baseline_is_named_by_its_label_or_a_part_of_it(mbb, as_json):
    as_json("compare", "t.csv", *QUICK, "--method", "kmeans", "--beta", 1e-3, "--beta", 1e-4)
    baselines = {"kmeans": "kmeans", "beta=1e-4": "mbb β=0.0001", "mbb β=0.001": "mbb β=0.001"}
    for against, baseline in baselines.items():
        results = as_json("report", "out", "--against", against)["results"]
        assert [one["against"] for one in results if one["label"] != baseline] == [baseline] * 2
        assert f"from {baseline}" in mbb("report", "out", "--against", against).stdout
    assert mbb("report", "out", "--against", "mbb").exit_code == 2


def test_betas_are_in_order_whichever_ran_first(errors):
    errors("compare", "t.csv", *QUICK, "--method", "kmeans", "--beta", 1e-3)
    errors("compare", "t.csv", *QUICK, "--beta", 1e-5, "--beta", 0)
    labels = [label for _, label in errors("report", "out")]
    assert labels == ["mbb β=0", "mbb β=1e-05", "mbb β=0.001", "kmeans"]
    assert pd.read_csv("out/results.csv")["beta"].dropna().is_monotonic_increasing


def test_betas_are_in_order_though_the_first_data_set_lacks_one(mbb, errors, table):
    table("u.csv", seed=1)
    errors("compare", "t.csv", *QUICK, "--beta", 0, "--beta", 1e-3)
    errors("compare", "u.csv", *QUICK, "--beta", 1e-5)
    text = mbb("report", "out", "--table", "errors").stdout
    assert text.index("β=0 ") < text.index("β=1e-05") < text.index("β=0.001")


def test_runs_that_differ_in_reading_say_how(errors):
    for options in ([], ["--drop", "a"], ["--drop", "b", "--drop-duplicates"]):
        errors("compare", "t.csv", *QUICK, *options)
    names = ["t", "t (drop=a)", "t (drop=b drop_duplicates)"]
    assert [name for name, _ in errors("report", "out")] == names
    tidy = pd.read_csv("out/results.csv", keep_default_na=False)
    assert list(tidy["dataset"].unique()) == names
    assert list(tidy["options"].unique()) == ["", "drop=a", "drop=b drop_duplicates"]


def test_one_table_of_one_experiment_is_fit_for_a_thesis(mbb):
    pd.concat([pd.read_csv("t.csv")] * 2).to_csv("t.csv", index=False)
    Path("experiments.yaml").write_text("""
defaults: {datasets: [{path: t.csv, independent: true}], methods: mbb, rounds: 2, splits: 2}
experiments: {first: {beta: [0, 2.5e-4, 1e-5]}, second: {}}
""")
    assert "--drop-duplicates" in mbb("run").stdout
    latex = ("report", "results", "--format", "latex")
    one = mbb(*latex, "--only", "first", "--table", "errors").stdout
    assert one == mbb(*latex, "--only", "first", "--table", 2).stdout
    assert (one.count(r"\begin{table}"), r"\label{tab:first-errors}" in one) == (1, True)
    assert r"\caption{Mean test error" in one
    assert r"$\beta = 10^{-5}$" in one
    assert r"$\beta = 2.5 \times 10^{-4}$" in one
    whole = mbb(*latex).stdout
    assert whole.count(r"\label") == whole.count(r"\begin{table}")
    assert "drop-duplicates" not in whole
    assert "Did you mean 'first'?" in mbb(*latex, "--only", "frist").stderr
    assert "no table ranks" in mbb(*latex, "--table", "ranks").stderr


def test_csv_carries_the_differences(mbb):
    done = mbb("compare", "t.csv", *QUICK, "--beta", 0, "--beta", 0.1, "--format", "csv")
    plain, penalised = pd.read_csv(io.StringIO(done.stdout)).itertuples()
    assert penalised.difference == pytest.approx(penalised.error - plain.error)
    assert penalised.difference_low <= penalised.difference <= penalised.difference_high


@pytest.mark.parametrize("name", ["ranks", "4", "differences"])
def test_a_table_that_cannot_come_is_refused_before_any_trial(mbb, fits, name):
    done = mbb("compare", "t.csv", "--method", "toy_estimators:Guess", "--table", name)
    assert (done.exit_code, f"no table {name}" in done.stderr, fits()) == (2, True, [])


def test_ranks_and_differences_come_where_they_can(mbb):
    command = ("compare", "t.csv", "gauss2", *QUICK, "--beta", 0, "--beta", 0.1, "--table")
    assert "mean rank" in mbb(*command, "ranks").stdout
    assert "Paired differences" in mbb(*command, "differences").stdout


def test_the_notes_name_options_and_settings_once(mbb):
    done = mbb("compare", "t.csv", *QUICK, "--estimator", "kernel", "--balance")
    assert "3 trials to do; 0 are already in out." in done.stderr
    assert "t was run with the option balance." in done.stdout
    assert "Settings, for the methods that take them: rounds=2." in done.stdout
    assert done.stdout.count("kernel") == 1


def write_unpredictable(every):
    rows = pd.DataFrame({"x": np.arange(200) // 100, "y": np.arange(200) % every == 0})
    rows.to_csv("t.csv", index=False)


@pytest.mark.parametrize("every", [2, 10])
def test_the_majority_rule_is_not_warned_of_and_only_a_rare_class_gets_advice(mbb, every):
    write_unpredictable(every)
    text = mbb("compare", "t.csv", "--method", "majority", "--splits", 2).stdout
    assert ("!" in text, "--balance" in text) == (False, every == 10)


def test_the_legend_explains_no_star_that_is_not_there(mbb):
    write_unpredictable(10)
    methods = ("--method", "logistic", "--method", "toy_estimators:Guess")
    text = mbb("compare", "t.csv", *methods, "--splits", 3).stdout
    assert ("! best, but no better" in text, "*" in text) == (True, False)


def test_a_data_sets_folding_is_shown_once_in_every_format(mbb, as_json):
    command = ("compare", "t.csv", "--method", "majority", "--splits", 2, "--out", "out")
    assert as_json(*command)["datasets"][0]["folding"] == ""
    (design,) = Path("out/experiments").iterdir()
    sentence = "=5% of <rows> stay_together."
    design.write_text(design.read_text().replace('"folding":""', f'"folding":"{sentence}"'))

    def shown(*flags):
        return mbb("report", "out", *flags).stdout

    assert as_json("report", "out")["datasets"][0]["folding"] == sentence
    assert pd.read_csv(io.StringIO(shown("--format", "csv"))).iloc[0, -1] == f"'{sentence}"
    assert shown("--html", "page.html").count(f"t: {sentence}") == 1
    assert f"t: {sentence}" in shown("--table", "seconds")
    assert r"t: =5% of \<rows\> stay\_together." in shown("--format", "markdown")
    assert r"t: =5\% of \textless{}rows\textgreater{} stay\_together." in shown("--format", "latex")
    assert "t: =5% of &lt;rows&gt; stay_together." in Path("page.html").read_text(encoding="utf-8")
