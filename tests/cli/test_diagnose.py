import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.naive_bayes import GaussianNB

from mbbcli.cli import main
from mbbcli.diagnose import diagnose
from mbbcli.errors import MbbError

CHANGED = [10, 200, 333, 700, 1000]  # rows, counted from 0


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Two columns decide the label together, one has a double, and five labels are wrong."""
    rng = np.random.default_rng(0)
    size, shade = rng.normal(size=1200), rng.choice(["red", "green", "blue"], 1200)
    size += np.sign(size) / 2
    y = (size > 0) ^ (shade == "red")
    y[CHANGED] ^= True
    rows = pd.DataFrame(rng.normal(size=(1200, 4))).add_prefix("noise")
    rows = rows.assign(
        size=size, inches=size / 2.54, shade=shade, code=[f"={k:04}" for k in range(1200)]
    )
    rows["ripe"] = np.where(y, "<b>yes", "no")
    rows.loc[3, "ripe"] = None
    path = tmp_path_factory.mktemp("diagnose") / "fruit.csv"
    rows.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def found(table):
    flags = ["--id", "code", "--format", "json", "--html", str(table.with_suffix(".html"))]
    return json.loads(CliRunner().invoke(main, ["diagnose", str(table), *flags]).stdout)


def test_the_columns_of_the_rule_come_first_with_their_stand_ins(found):
    columns = {each["name"]: each for each in found["columns"]}
    assert set(list(columns)[:3]) == {"size", "inches", "shade"}
    assert columns["size"]["stands_with"] == ["inches"]
    assert len(columns) == 7
    assert found["columns"][2]["importance"] > 0.3 > 0.01 > found["columns"][3]["importance"]
    assert found["giveaways"] == []


def test_the_changed_labels_come_first_under_their_numbers_in_the_file(found):
    first = found["suspects"][: len(CHANGED)]
    assert sorted(each["row"] - 1 for each in first) == CHANGED
    for each in first:
        assert each["id"] == f"={each['row'] - 1:04}"
        assert {each["label"], each["suggested"]} == {"no", "<b>yes"}
    probabilities = [each["probability"] for each in found["suspects"]]
    assert probabilities == sorted(probabilities, reverse=True)


def test_the_figures_agree_with_each_other_and_with_bayes_error(found, mbb, table):
    floor = json.loads(mbb("bayes-error", table, "--drop", "code", "--format", "json").stdout)
    assert found["bayes_error"] == floor["estimate"]
    assert [each["rows"] for each in found["curve"]] == pytest.approx([150, 300, 600, 959], abs=1)
    assert found["curve"][-1]["error"] == floor["held_out_error"]
    assert found["overlaps"][0]["error"] == pytest.approx(floor["held_out_error"])
    assert 0 <= found["gain_from_more_rows"] <= floor["held_out_error"] - floor["interval"][0]


def test_csv_lists_the_same_suspects_as_plain_values(found, mbb, table):
    rows = pd.read_csv(
        io.StringIO(mbb("diagnose", table, "--id", "code", "--format", "csv").stdout)
    )
    assert list(rows.columns) == ["row", "code", "label", "suggested", "probability"]
    assert rows.row.tolist() == [each["row"] for each in found["suspects"]]
    assert rows.code.str.startswith("'=").all()


def test_the_page_needs_no_other_file_and_keeps_text_as_text(found, table):
    page = table.with_suffix(".html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    figures = [
        base64.b64decode(each.removeprefix("data:image/svg+xml;base64,")) for each in sources
    ]
    for figure, word in zip(
        figures, [b"rows learned", b"size, inches", b"&lt;b&gt;yes"], strict=True
    ):
        assert word in figure
    assert "&lt;b&gt;yes" in page
    assert "<b>" not in page


def test_a_foreign_file_is_not_written_over(mbb, table):
    before = table.read_bytes()
    assert mbb("diagnose", table, "--html", table).exit_code == 1
    assert table.read_bytes() == before


def test_a_leak_is_named_on_one_screen(mbb):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    rows = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("x").assign(refund=y * 10.5, y=y)
    lines = mbb("diagnose", "-", input=rows.to_csv(index=False)).stdout.splitlines()
    assert "'refund' nearly gives the label away alone" in " ".join(lines)
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--group", "site"],
        ["--time", "day"],
        ["--time", "day", "--group", "site"],
        ["--balance"],
    ],
)
@pytest.mark.parametrize("count", [12, 90])
def test_small_tables_get_an_answer_or_a_reason(mbb, count, flags):
    rng, each = np.random.default_rng(0), np.arange(count)
    rows = pd.DataFrame({"site": each % 3, "day": each // 2, "x": rng.normal(size=count)})
    text = rows.assign(y=np.where(each == 5, 2, each % 2)).to_csv(index=False)
    result = mbb("diagnose", "-", *flags, "--format", "json", input=text)
    if result.exit_code:
        assert count == 12
        assert "too few rows" in result.stderr
    else:
        found = json.loads(result.stdout)
        assert 0 <= found["bayes_error"] <= found["majority_error"]


def test_suspects_say_how_rows_are_counted(mbb):
    assert "Row 1 is the first row of data" in mbb("diagnose", "gmm300").stdout


@pytest.mark.parametrize("form", ["table", "markdown", "latex"])
def test_where_there_is_nothing_to_say_it_says_so(mbb, tmp_path, form):
    y, noise = np.arange(90) % 3, np.random.default_rng(0).normal(size=(2, 90))
    rows = pd.DataFrame({"x": 100 * y + noise[0], "noise": noise[1], "y": y}).to_csv(index=False)
    page = tmp_path / "page.html"
    printed = mbb("diagnose", "-", "--format", form, "--html", page, input=rows).stdout
    for text in (printed, page.read_text(encoding="utf-8")):
        assert "More rows are unlikely to help." in text
        assert "No other column makes a measurable difference." in text
        assert "No label looks wrong." in text
        assert ("likelier" in text, "confused with" in text) == (False, False)


def overlapping(rows, share, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(rows, 6)).round(4), (np.arange(rows) < share * rows).astype(int)
    x[:, 0] += 1.2 * y
    return pd.DataFrame(x).add_prefix("x").assign(y=y).sample(frac=1, random_state=seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_not_called_mislabelled(seed):
    rows = overlapping(2000, 0.01, seed)
    suspects = diagnose(rows.drop(columns="y"), rows.y)["suspects"]
    assert sum(each["probability"] > 0.9 for each in suspects) <= 2


def test_python_gives_what_the_command_prints(mbb):
    rows = overlapping(300, 0.3).assign(site=np.arange(300) // 5, tone=["dark", "pale"] * 150)
    flags = "--label y --group site --balance --seed 3 --estimator sklearn.naive_bayes:GaussianNB"
    printed = mbb("diagnose", "-", "--format=json", *flags.split(), input=rows.to_csv(index=False))
    x, options = rows.drop(columns=["y", "site"]), {"class_weight": "balanced", "random_state": 3}
    assert diagnose(x, rows.y, rows.site, estimator=GaussianNB(), **options) == json.loads(
        printed.stdout
    )


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([[1], [2], [3]], [0, 1], "one entry for each row"),
        ([[1], [2]], ["a", None], "gaps"),
        ([[1], [2]], [0.5, 1.5], "continuous"),
        ([[1], [2]], [1, 1], "one class"),
        (np.array([[1], [np.inf]]), [0, 1], "infinity"),
        ([[1], [2]], [0, 1], "too few rows"),
    ],
)
def test_python_names_what_is_wrong_with_the_rows(x, y, cause):
    with pytest.raises(MbbError, match=cause):
        diagnose(x, y)


@pytest.mark.parametrize("command", ["diagnose", "bayes-error"])
def test_an_unknown_estimator_is_refused_by_its_flag(mbb, command):
    result = mbb(command, "gmm300", "--estimator", "forest")
    assert (result.exit_code, "--estimator forest" in result.stderr) == (2, True)


@pytest.mark.parametrize("squares", [2, 8])
def test_both_commands_say_the_same_of_more_rows(mbb, squares):
    x = np.random.default_rng(0).random((1000, 2))
    board = pd.DataFrame(x, columns=["a", "b"]).assign(y=(squares * x).astype(int).sum(axis=1) % 2)
    said = []
    for command in ("diagnose", "bayes-error"):
        text = mbb(command, "-", "--estimator=kernel", input=board.to_csv(index=False)).stdout
        text = " ".join(text.split())
        assert "for new rows like these" in text
        said.append(re.search(r"(The error is still|No sure fall|More rows are).*?\. ", text)[0])
    assert said[0] == said[1]
    assert squares == 2 or "still falling" in said[0]
