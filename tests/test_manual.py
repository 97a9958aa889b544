"""The manual keeps up with the program."""

import re
from pathlib import Path

import pytest

from mbbcli.cli import COMMANDS
from mbbcli.engine.settings import CHOICES, Settings
from mbbcli.experiments.methods import METHODS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_every_command_setting_and_method_is_documented():
    names = [f"mbb {command}" for command in COMMANDS]
    names += [f"--{setting.replace('_', '-')}" for setting in Settings.model_fields]
    names += [choice for choices in CHOICES.values() for choice in choices]
    assert [name for name in names if f"`{name}`" not in page("commands.md")] == []
    assert [name for name in METHODS if f"`{name}`" not in page("comparing.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / file if file else path
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_bayes_error_page_runs(run_manual, tmp_path):
    assert "0.1204" in run_manual("bayes-error.md", tmp_path).stdout


def test_the_diagnosis_page_runs(run_manual, tmp_path):
    assert "Which columns matter?" in run_manual("diagnose.md", tmp_path).stdout
    assert (tmp_path / "german.html").exists()


def test_the_page_on_hard_tables_runs_and_shows_what_it_says(run_manual, tmp_path):
    shown = run_manual("hard-tables.md", tmp_path).stdout
    by_group, by_row, by_time = map(float, re.findall(r"Bayes error, estimated +(\S+)", shown))
    assert min(by_group, by_time) > 0.3 > by_row
