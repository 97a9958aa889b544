"""A table of text, and its forms: terminal, CSV, Markdown and LaTeX."""

import io
import json
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mbbcli.data.csv_text import csv_text

WIDTH = 80
GAP = 2
NUMERIC = re.compile(r"[-+−<(\[]? ?\.?\d|-?$")
MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$#]")
LATEX_BETA = re.compile(r"\$\\beta\$=(\d(?:\.\d+)?(?:e-\d\d\d?)?)(?![\w.])")
LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*`"}  # bare, they would extend the row's `\\` or a `!`
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "²": "$^2$", "≥": r"$\geq$", "≤": r"$\leq$"}
    | {"β": r"$\beta$", "γ": r"$\gamma$", "ρ": r"$\rho$", "χ": r"$\chi$"}
)


@dataclass(frozen=True)
class Grid:
    """Cells of plain text. A form that needs escaping does it itself.

    Without rows, people are shown only the title and the notes.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    keys: int = 1  # leading columns that name a row, repeated when a wide table is folded
    flush_left: bool = False  # for numbers that line up at their start
    advice: Sequence[str] = ()  # notes on flags, which have no place in a thesis
    label: str = ""  # for LaTeX's cross-references

    def column(self, index: int) -> list[str]:
        return [self.header[index], *(row[index] for row in self.rows)]

    def is_numeric(self, index: int) -> bool:
        """Whether to align the column on the right."""
        numbers = all(NUMERIC.match(row[index]) for row in self.rows)
        return numbers and index >= self.keys and not self.flush_left


def render(grids: Iterable[Grid], output_format: str) -> str:
    return "\n".join(map(FORMS[output_format], grids))


def show(grids: Iterable[Grid], output_format: str = "table") -> None:
    sys.stdout.write(render(grids, output_format))


def show_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def printable(text: str) -> str:
    """Spell out line breaks and control codes, which would break a row or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda char: ascii(char[0])[1:-1], text)


def _folds(grid: Grid, width: int) -> Iterator[list[int]]:
    """Split the columns into runs that fit `width`, each led by the key columns."""
    from rich.cells import cell_len

    if not grid.rows:
        return

    def size(index: int) -> int:
        longest = max(map(cell_len, grid.column(index)))
        return GAP + min(longest, width // (2 if index < grid.keys else 3))  # longer text wraps

    sizes = [size(index) for index in range(len(grid.header))]
    keys = list(range(grid.keys))
    run: list[int] = []
    for index in range(grid.keys, len(sizes)):
        if run and sum(sizes[column] for column in (*keys, *run, index)) > width + GAP:
            yield keys + run
            run = []
        run.append(index)
    yield keys + run


def _terminal(grid: Grid) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    styled = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if styled else WIDTH
    text = io.StringIO()
    console = Console(file=text, width=width, force_terminal=styled)
    rule = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
    if grid.title:
        console.print(Text(printable(grid.title), style="bold"))
    for number, fold in enumerate(_folds(grid, width)):
        columns = [
            Column(
                Text(printable(grid.header[index])),
                justify="right" if grid.is_numeric(index) else "left",
                overflow="fold",
            )
            for index in fold
        ]
        table = Table(
            *columns,
            box=box.SIMPLE_HEAD if styled else rule,
            show_edge=False,
            pad_edge=False,
            padding=(0, 0, 0, GAP - 1),
        )
        for row in grid.rows:
            table.add_row(*(Text(printable(row[index])) for index in fold))
        console.print(*([""] if number else []), table)
    for note in (*grid.notes, *grid.advice):
        console.print(Text(printable(note)))
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _csv(grid: Grid) -> str:
    shown = printable if sys.stdout.isatty() else str
    return csv_text(map(shown, row) for row in (grid.header, *grid.rows))


def _markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return MARKDOWN_SPECIALS.sub(r"\\\g<0>", printable(text))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ("---:" if grid.is_numeric(index) else "---" for index in range(len(grid.header)))
    lines = [line(map(escaped, row)) for row in (grid.header, *grid.rows)]
    lines.insert(1, line(rule))
    title = [f"**{escaped(grid.title)}**"] if grid.title else []
    table = ["\n".join(lines)] if grid.rows else []
    return "\n\n".join([*title, *table, *map(escaped, [*grid.notes, *grid.advice])]) + "\n"


def _latex_text(text: str) -> str:
    text = re.sub(r"(?<![^ \[])-(?=\d+\.\d)", "−", printable(text)).translate(LATEX_ESCAPES)
    return LATEX_BETA.sub(_power_of_ten, re.sub("-(?=-)", "-{}", text))


def _power_of_ten(beta: re.Match[str]) -> str:
    digits, exponent = f"{float(beta[1]):.11e}".split("e")
    factor = "" if float(digits) == 1 else rf"{float(digits):.12g} \times "
    value = f"{factor}10^{{{int(exponent)}}}" if int(exponent) else beta[1]
    return rf"$\beta = {value}$"


def _latex(grid: Grid) -> str:
    def tabular(fold: Collection[int]) -> list[str]:
        alignment = "".join("r" if grid.is_numeric(index) else "l" for index in fold)
        header, *rows = (
            " & ".join(_latex_text(row[index]) for index in fold) + r" \\"
            for row in (grid.header, *grid.rows)
        )
        rules = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return [rf"\begin{{tabular}}{{{alignment}}}", *rules, r"\end{tabular}\par\smallskip"]

    lines = [r"\begin{table}[htbp]", r"\centering\footnotesize"]
    lines += [rf"\caption{{{_latex_text(grid.title)}}}"] if grid.title else []
    label = re.sub(r"[^A-Za-z0-9_-]", lambda char: f".{ord(char[0]):x}", grid.label)
    lines += [rf"\label{{tab:{label}}}"] if label else []
    lines += [r"\smallskip"]
    lines += [line for fold in _folds(grid, WIDTH) for line in tabular(fold)]
    lines += [*map(_latex_text, grid.notes), r"\end{table}"]
    return "\n".join(lines) + "\n"


FORMS: dict[str, Callable[[Grid], str]] = {
    "table": _terminal,
    "csv": _csv,
    "markdown": _markdown,
    "latex": _latex,
}
