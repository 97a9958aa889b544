"""The options that commands share."""

from pathlib import Path

import pytest

from mbbcli import threads

SAVED = Path(__file__).parents[1] / "saved_models" / "format-2"
SAVED_PAIR = [SAVED / "plug-in.npz", SAVED / "table.csv"]


@pytest.mark.parametrize(
    "command",
    [
        ["evaluate", *SAVED_PAIR],
        ["predict", *SAVED_PAIR, "--proba"],
        ["bayes-error", SAVED / "table.csv"],
        ["diagnose", SAVED / "table.csv"],
    ],
    ids=lambda command: command[0],
)
def test_jobs_sets_the_threads_and_not_the_result(mbb, monkeypatch, command):
    counts, pool = [], threads.ThreadPoolExecutor
    monkeypatch.setattr(threads, "cores", lambda: 3)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda n: counts.append(n) or pool(n))
    one, every = mbb(*command, "--jobs", 1), mbb(*command)
    assert (one.exit_code, one.stdout, counts) == (0, every.stdout, [1, 3])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train gmm300 --beta 5", "Error: --beta 5: "),
        ("train gmm300 --model mlp --beta 0", "Error: --beta concerns"),
        ("compare gmm300 --batch-size 0", "Error: --batch-size 0: "),
        ("plot history gmm300 --rate 0", "Error: --rate 0: "),
    ],
)
def test_a_wrong_setting_is_named_by_its_flag(mbb, monkeypatch, tmp_path, command, message):
    monkeypatch.chdir(tmp_path)
    done = mbb(*command.split())
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("command", ["train", "compare"])
def test_the_help_tells_counts_from_decimals_and_lists(mbb, command):
    text = mbb(command, "--help").stdout
    assert all(flag in text for flag in ("--rounds N ", "--beta F ", "--hidden N[,N]... "))
