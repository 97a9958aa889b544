"""A study's tables and figures on one HTML page."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.results.comparison import Comparison
from mbbcli.report.html import figure_html, table_html, write_html
from mbbcli.report.plots.studies import count_betas, draw_beta, draw_errors
from mbbcli.report.studies import study_grids

PANELS_A_FIGURE = 12


def write_study(path: Path, results: Collection[Comparison], table: str | None, title: str) -> None:
    parts = [
        '<p><a href="#figures">Figures</a> · <a href="#tables">Tables</a></p>',
        '<h2 id="figures">Figures</h2>',
        *(figure for comparison in results for figure in _figures(comparison)),
        '<h2 id="tables">Tables</h2>',
        *map(table_html, study_grids(results, table=table)),
    ]
    write_html(path, title, parts)


def _figures(comparison: Comparison) -> Iterator[str]:
    """A sweep of β is drawn against β; other experiments by method."""
    swept = count_betas(comparison.finished) > 1
    draw, subject = (draw_beta, "against β") if swept else (draw_errors, "by method")
    caption = f"{comparison.name}: {TITLES[comparison.metric]} {subject}"
    datasets = list(comparison.by_dataset.values())
    for first in range(0, len(datasets), PANELS_A_FIGURE):
        cells = [cell for own in datasets[first:][:PANELS_A_FIGURE] for cell in own]
        yield figure_html(caption, partial(draw, cells=cells))
