"""Tables and figures on an HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from mbbcli import __version__
from mbbcli.errors import MbbError
from mbbcli.report.plots.canvas import SIGNATURE, Drawing, image_bytes, refuse_foreign, write
from mbbcli.report.tables import Grid, printable

PAGE = Template("""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="$signature $version">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd; }
figure { margin: 2rem 0; break-inside: avoid; }
figcaption { font-weight: 600; margin-bottom: .5rem; }
img { max-width: 100%; }
.beside { display: flex; flex-wrap: wrap; column-gap: 3rem; border-top: 1px solid #ddd; }
.beside > figure { flex: 1 1 26rem; min-width: 0; }
.wide { overflow-x: auto; margin-bottom: .5rem; }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: left; }
th { border-bottom: 1px solid; vertical-align: bottom; }
tbody tr:nth-child(even) { background: #f5f6f7; }
.number { text-align: right; }
td { white-space: pre; }
p { margin: .1rem 0; font-size: .87rem; color: #555; }
</style>
</head>
<body>
<h1>$title</h1>
<p>Reported by mbb $version.</p>
$body
</body>
</html>
""")


def write_html(path: Path, title: str, parts: Iterable[str]) -> None:
    """`title` is plain text, and `parts` are HTML."""
    refuse_foreign(path)
    page = PAGE.substitute(
        signature=SIGNATURE, version=__version__, title=_text(title), body="\n".join(parts)
    )
    write(path, page.encode())


def _text(text: str) -> str:
    return escape(printable(text))


def table_html(grid: Grid) -> str:
    styles = [' class="number"' if grid.is_numeric(i) else "" for i in range(len(grid.header))]

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(styles, map(_text, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{style}>{cell}</{tag}>' for style, cell in pairs)}</tr>"

    table = [
        f'<div class="wide"><table><thead>{row("th", grid.header)}</thead><tbody>',
        *(row("td", cells) for cells in grid.rows),
        "</tbody></table></div>",
    ]
    return "\n".join(
        [
            f"<figure><figcaption>{_text(grid.title)}</figcaption>",
            *(table if grid.rows else []),
            *(f"<p>{_text(note)}</p>" for note in (*grid.notes, *grid.advice)),
            "</figure>",
        ]
    )


def figure_html(caption: str, draw: Drawing) -> str:
    try:
        image = b64encode(image_bytes(draw, "svg")).decode()
        body = f'<img alt="{_text(caption)}" src="data:image/svg+xml;base64,{image}">'
    except MbbError as too_crowded:
        body = f"<p>{_text(str(too_crowded))}</p>"
    return f"<figure><figcaption>{_text(caption)}</figcaption>\n{body}</figure>"
