import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from mbbcli.experiments.methods import revisions
from mbbcli.experiments.results import store

GUESS = ("--method", "toy_estimators:Guess")
OUT = ("--out", "out")


def test_a_second_run_does_only_what_is_missing(errors, fits):
    errors("compare", "gmm300", *GUESS, *OUT, "--splits", 2)
    grown = errors("compare", "gmm300", *GUESS, *OUT, "--splits", 3)
    assert errors("compare", "gmm300", *GUESS, *OUT, "--splits", 3) == grown
    assert errors("report", "out") == grown
    assert len(fits()) == len(pd.read_csv("out/results.csv")) == 3


def test_an_edited_table_is_never_served_old_results(errors, table):
    command = ("compare", "t.csv", "--method", "kmeans", "--splits")
    table("t.csv")
    old = errors(*command, 4, *OUT)
    table("t.csv", seed=1)
    new = errors(*command, 3, *OUT)
    assert new == errors(*command, 3) == errors("report", "out")
    assert new["t", "kmeans"] != old["t", "kmeans"][:3]


def test_an_edited_plan_replaces_its_results_but_not_another_plans(errors):
    plan = "experiments: {e: {datasets: %s, methods: kmeans, splits: 2, prototypes: %d}}"
    Path("other.yaml").write_text(plan % ("gauss2", 3))
    other = errors("run", "other.yaml")
    Path("experiments.yaml").write_text(plan % ("gmm300", 1))
    old = errors("run")
    Path("experiments.yaml").write_text(plan % ("gmm300", 3))
    new = errors("run")
    assert new != old
    assert errors("report", "results") == other | new


def test_an_upgraded_library_trains_again(errors, fits, monkeypatch):
    errors("compare", "gmm300", *GUESS, *OUT, "--splits", 1)
    monkeypatch.setattr(revisions, "_library", lambda name: f"{name}==99")
    errors("compare", "gmm300", *GUESS, *OUT, "--splits", 1)
    assert (len(fits()), len(pd.read_csv("out/results.csv"))) == (2, 1)


def test_an_edit_of_the_engine_trains_again_and_one_of_the_reports_does_not(start):
    shutil.copytree(revisions.PACKAGE, "mbbcli")  # which the command finds first
    shutil.copytree(revisions.PACKAGE.parent / "datasets", "datasets")

    def notice_after_editing(file):
        with Path("mbbcli", file).open("a", encoding="utf-8") as source:
            source.write("EDITED = True\n")
        args = ("compare", "gmm300", "--method", "kmeans", "--splits", 1, *OUT)
        return start("mbbcli", *args).communicate()[1]

    assert "1 trial to do" in notice_after_editing("report/tables.py")
    assert "0 trials to do" in notice_after_editing("report/tables.py")
    assert "1 trial to do" in notice_after_editing("engine/settings.py")


def test_tables_still_print_while_another_program_holds_results_csv(mbb, monkeypatch):
    def locked(draft, path, replace=Path.replace):
        if path.name == "results.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", locked)
    done = mbb("compare", "gmm300", *GUESS, *OUT, "--splits", 1)
    assert (done.exit_code, "Table 2" in done.stdout) == (1, True)
    assert "results.csv: another program, such as Excel, may have it open" in done.stderr


def test_editing_what_an_estimator_imports_trains_it_again(start):
    Path("mine.py").write_text("""
class Constant:
    def fit(self, x, y): pass
    def predict(self, x):
        from choice import LABEL
        return [LABEL] * len(x)
""")
    found = []
    for label in ("0", "0 + 1"):
        Path("choice.py").write_text(f"LABEL = {label}")
        args = ("compare", "german", "--method", "mine:Constant", *OUT, "--splits", 1)
        out, _ = start("mbbcli", *args, "--format", "json").communicate()
        found.append(json.loads(out)["results"][0]["error"])
    assert sorted(found) == [0.3, 0.7]


def test_a_project_can_move(errors, fits, table):
    table("here/t.csv")
    first = errors("compare", "here/t.csv", *GUESS, "--splits", 1, "--out", "here/out")
    shutil.move("here", "there")
    errors("compare", "there/t.csv", *GUESS, "--splits", 1, "--out", "there/out")
    assert (errors("report", "there/out"), len(fits())) == (first, 1)


def test_a_trial_records_library_versions_and_runs_again_if_damaged(mbb, errors, fits):
    first = errors("compare", "gmm300", *GUESS, *OUT, "--splits", 2)
    file = next(Path("out/trials").iterdir())
    assert json.loads(file.read_text())["versions"]["pandas"] == pd.__version__
    file.write_text(file.read_text()[:30])
    assert "1 of 2 trials have not run" in mbb("report", "out").stderr
    assert (errors("compare", "gmm300", *GUESS, *OUT, "--splits", 2), len(fits())) == (first, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.csv", "mine", "is not from mbb"),
        ("store.json", '{"shop": 1}', "not from mbb"),
        ("store.json", '{"mbb_store": 2}', "newer mbb"),
    ],
)
def test_a_foreign_or_newer_folder_is_left_alone(mbb, name, content, message):
    Path("out").mkdir()
    Path("out", name).write_text(content)
    done = mbb("compare", "gmm300", *GUESS, *OUT)
    assert (done.exit_code, message in done.stderr) == (1, True)
    assert [file.read_text() for file in Path("out").iterdir()] == [content]


def test_a_folder_without_results_says_so(mbb):
    done = mbb("report", "nowhere")
    assert (done.exit_code, "holds no results" in done.stderr) == (1, True)


def test_a_full_disk_keeps_the_finished_trials(mbb, errors, monkeypatch):
    writes = count()

    def fill_up(descriptor):
        if next(writes) >= 5:  # the marker, the experiment and three trials
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command = ("compare", "gmm300", *GUESS, "--splits", 6)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        done = mbb(*command, *OUT)
    assert (done.exit_code, "No space left" in done.stderr) == (1, True)
    assert len(list(Path("out/trials").iterdir())) == 3
    assert errors(*command, *OUT) == errors(*command)


def test_shell_jobs_share_a_folder(start, errors):
    command = ("compare", "gmm300", "--method", "kmeans", "--splits", 3, "--prototypes")
    jobs = [start("mbbcli", *command, count, *OUT) for count in (1, 2, 2)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert len(pd.read_csv("out/results.csv")) == 6
    reported = errors("report", "out")
    for prototypes in (1, 2):
        alone = errors(*command, prototypes)["gmm300", "kmeans"]
        assert reported["gmm300", f"kmeans prototypes={prototypes}"] == alone


def test_a_slow_export_does_not_hide_a_later_jobs_rows(errors, monkeypatch):
    tidy_rows = store.tidy_rows

    def overtaken(rows):
        monkeypatch.setattr(store, "tidy_rows", tidy_rows)
        errors("compare", "gauss2", *GUESS, *OUT, "--splits", 1)
        return tidy_rows(rows)

    monkeypatch.setattr(store, "tidy_rows", overtaken)
    errors("compare", "gmm300", *GUESS, *OUT, "--splits", 1)
    assert set(pd.read_csv("out/results.csv")["dataset"]) == {"gmm300", "gauss2"}
