"""The style that all figures share, and their files. No pyplot, so no display is needed."""

import io
import logging
import warnings
from collections.abc import Callable
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from mbbcli.errors import MbbError, WrongCallError
from mbbcli.files import is_foreign, written_whole
from mbbcli.report.tables import printable

Drawing = Callable[[Figure], None]
Key = dict[str, Artist]  # a legend's entries

SIGNATURE = "Drawn by mbb"
METADATA: dict[str, dict[str, str | None]] = {  # no dates: the same figure gives the same bytes
    "png": {"Software": SIGNATURE},
    "svg": {"Creator": SIGNATURE, "Date": None},
    "pdf": {"Creator": SIGNATURE, "CreationDate": None},
}
# Okabe and Ito's colours, which colour-blind readers can tell apart, then three darker ones.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#999933", "#332288"),
)
MARKERS = "os^DvP<X>*"
GREY = "#555555"
LONGEST_NAME = 40
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LETTER_WIDTH = 0.075  # inches
# The default font has no Japanese. These come with Windows, macOS and Linux's font packages.
JAPANESE_FONTS = (
    *("Yu Gothic", "MS Gothic", "Arial Unicode MS", "IPAexGothic", "IPAGothic"),
    *("Hiragino Sans", "Noto Sans CJK JP"),  # last, as they are not TrueType, which PDFs want
)
STYLE = {
    "text.parse_math": False,  # a user's `$a_b$` is a name
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "figure.titlesize": 10,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "mbb",
}

log = logging.getLogger(__name__)


def checked_format(path: Path) -> str:
    """The format that `path` asks for, if a figure may be written there."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in METADATA:
        raise WrongCallError(f"A figure's name ends in .png, .svg or .pdf, and {path} does not.")
    refuse_foreign(path)
    return suffix


def refuse_foreign(path: Path) -> None:
    """Only what mbb drew is drawn over."""
    if is_foreign(path, SIGNATURE):
        raise MbbError(f"{path} exists, and mbb did not draw it. Delete it or choose another name.")


def save(draw: Drawing, path: Path) -> None:
    write(path, image_bytes(draw, checked_format(path)))


def write(path: Path, content: bytes) -> None:
    with written_whole(path) as stream:
        stream.write(content)
    log.info("Wrote %s", path)


def image_bytes(draw: Drawing, file_format: str) -> bytes:
    installed = set(fontManager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in JAPANESE_FONTS if name in installed), "sans-serif"]
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # notes on font weights
    content = io.BytesIO()
    with (
        matplotlib.style.context(["default", STYLE | {"font.family": fonts}]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", "Glyph")
        figure = Figure(layout="constrained")
        draw(figure)
        figure.savefig(content, format=file_format, metadata=METADATA[file_format])
    _pass_on(caught, file_format)
    return content.getvalue()


def _pass_on(caught: list[warnings.WarningMessage], file_format: str) -> None:
    """matplotlib warns of each letter that it lacks. SVG leaves letters to its viewer."""
    others = [each for each in caught if not str(each.message).startswith("Glyph")]
    for warning in others:
        warnings.warn(warning.message, stacklevel=1)
    if len(others) < len(caught) and file_format != "svg":
        log.warning(
            "No known font has all letters of the names, so some show as boxes. Write SVG, or "
            "install IPAexGothic and delete the font list in %s.",
            matplotlib.get_cachedir(),
        )


def short(name: str) -> str:
    """A user's name, on one line and of a length that leaves room for the figure."""
    name, half = printable(name), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def scientific(number: float) -> str:
    """1e-5 as 10⁻⁵, in plain text, since the style switches matplotlib's mathematics off."""
    if number == 0 or number >= 0.1:
        return f"{number:g}"
    digits, exponent = f"{number:e}".split("e")
    factor = "" if float(digits) == 1 else f"{float(digits):g} × "
    return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def panels(figure: Figure, count: int, size: tuple[float, float], **sharing: Any) -> list[Axes]:
    """`count` axes in a grid, each of `size` inches."""
    columns = 2 if count == 4 else min(count, 3 if count <= 12 else 4)
    rows = ceil(count / columns)
    figure.set_size_inches(max(columns, 1.4) * size[0], rows * size[1])
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def legend_below(figure: Figure, key: Key) -> None:
    """One key for the whole figure, which grows to hold it."""
    labels, handles = list(key), list(key.values())
    width, height = figure.get_size_inches()
    most = max(1, int(width / (0.6 + LETTER_WIDTH * max(map(len, labels)))))
    rows = ceil(len(labels) / most)
    figure.set_size_inches(width, height + 0.2 * rows + 0.1)
    # Named afterwards, as matplotlib would leave out a label that starts with an underscore.
    blanks = [" "] * len(labels)
    columns = ceil(len(labels) / rows)
    legend = figure.legend(handles, blanks, loc="outside lower center", ncols=columns)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
