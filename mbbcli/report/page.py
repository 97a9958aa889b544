"""A study's tables and figures on one HTML page."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.results.summaries import Summary
from mbbcli.experiments.results.tidy import grouped
from mbbcli.report.html import figure_html, table_html, write_html
from mbbcli.report.plots.canvas import Drawing
from mbbcli.report.plots.studies import draw_beta, draw_errors, positive_betas
from mbbcli.report.tables import Grid

PANELS_A_FIGURE = 12


def write_page(path: Path, grids: Iterable[Grid], summaries: list[Summary], folder: Path) -> None:
    """Write `grids`, and the figures of `summaries`, which are stored in `folder`."""
    parts = [
        '<p><a href="#figures">Figures</a> · <a href="#tables">Tables</a></p>',
        '<h2 id="figures">Figures</h2>',
        *(figure_html(*each) for each in _drawings(summaries)),
        '<h2 id="tables">Tables</h2>',
        *map(table_html, grids),
    ]
    write_html(path, f"Results in {folder.resolve().name}", parts)


def _drawings(summaries: list[Summary]) -> Iterator[tuple[str, Drawing]]:
    """With their captions. A sweep of β is drawn against β; other experiments by method."""
    for experiment, own in grouped(summaries, lambda summary: summary.experiment).items():
        swept = len(positive_betas(own)) > 1
        draw, subject = (draw_beta, "against β") if swept else (draw_errors, "by method")
        datasets = list(grouped(own, lambda summary: summary.dataset).values())
        for first in range(0, len(datasets), PANELS_A_FIGURE):
            part = [each for dataset in datasets[first:][:PANELS_A_FIGURE] for each in dataset]
            yield f"{experiment}: {TITLES[own[0].metric]} {subject}", partial(draw, summaries=part)
