"""A diagnosis on one HTML page."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mbbcli.report.bayes_error import LIKE_THESE
from mbbcli.report.diagnosis import DiagnosisReport
from mbbcli.report.html import figure_html, table_html, write_html
from mbbcli.report.plots.canvas import Drawing
from mbbcli.report.plots.diagnosis import draw_columns, draw_confusion, draw_curve
from mbbcli.report.tables import Grid

COLUMNS, SUSPECTS, PAIRS = 15, 25, 8


def write_diagnosis(path: Path, report: DiagnosisReport) -> None:
    folding = report.table.prepared.folding
    notes = [*folding.given, *folding.found, report.on_floor.verdict(), LIKE_THESE]
    summary = replace(report.summary(), title="", notes=notes)
    parts = [
        table_html(summary),
        _beside(report.curve(), "The learning curve", partial(draw_curve, report=report)),
        _beside(
            report.columns(COLUMNS),
            "What a row's label loses in probability without the column",
            partial(draw_columns, report=report, most=COLUMNS),
        ),
        _beside(
            report.overlap(PAIRS),
            "Which class is taken for which",
            partial(draw_confusion, report=report),
        ),
        f'<div class="beside">{table_html(report.labels(SUSPECTS))}</div>',
    ]
    write_html(path, report.title, parts)


def _beside(grid: Grid, caption: str, draw: Drawing) -> str:
    return f'<div class="beside">{table_html(grid)}{figure_html(caption, draw)}</div>'
