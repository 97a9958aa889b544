import csv
import io
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from mbbcli.report.tables import Grid, render

NAMES = ["a_b & 50%", r"\input{x} $#^~", "[bold]x[/]", "*y* | <b>", "--z`", "β=1e-05 ±χ²", "é\nq"]
AWKWARD = Grid(NAMES[0], ["name", NAMES[1]], [[name, "1"] for name in NAMES], NAMES)


@given(st.integers(1, 40), st.text("ab 日", min_size=1, max_size=120))
def test_any_table_fits_80_columns_and_keeps_its_numbers(columns, name):
    numbers = [f"0.{index:03}" for index in range(columns)]
    text = render([Grid(name, [name] * (columns + 1), [[name, *numbers]], [name])], "table")
    assert max(map(cell_len, text.splitlines())) <= 80
    assert [word for word in text.split() if word.startswith("0.")] == numbers


def test_text_neither_styles_nor_steers_the_terminal():
    text = render([Grid("", ["name"], [["[red]a[/] :smile: \x1b[2J"]])], "table")
    assert r"[red]a[/] :smile: \x1b[2J" in text


def test_markdown_cells_parse_back_to_their_text():
    tokens = MarkdownIt().enable("table").parse(render([AWKWARD], "markdown"))
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert all(len(children) == 1 for children in inlines[1:])  # no markup but the title's
    assert [children[0].content for children in inlines[3:15:2]] == NAMES[:6]


def test_csv_disarms_formulas_and_leaves_numbers_and_words():
    safe = ["-1e-05", "-2.5E+3", "+ve", "-", "-7", "a,b"]
    unsafe = ["=1+1", "@SUM(1)", "-2+cmd|x", "+f(1)", "-2+3", "+A1-1"]
    text = render([Grid("", safe, [unsafe])], "csv")
    assert list(csv.reader(io.StringIO(text))) == [safe, [f"'{cell}" for cell in unsafe]]


def test_latex_escapes_its_specials():
    text = render([AWKWARD], "latex")
    assert r"a\_b \& 50\% & 1 \\" in text
    assert r"\input" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    document = f"{preamble}\n{render([AWKWARD], 'latex')}\\end{{document}}"
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
