"""Names of columns and sheets: finding them, and quoting them in messages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from mbbcli.errors import WrongCallError

SHOWN = 8


def loose(name: str) -> str:
    """What is left of a name without its case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def distinct_names(cells: Iterable[str]) -> tuple[str, ...]:
    """A column without a name goes by its number; a second `x` becomes `x (2)`."""
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for number, cell in enumerate(cells, 1):
        name = stem = cell.strip() or str(number)
        while name in names:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[name] = None
    return tuple(names)


def find_name(wanted: str, names: Sequence[str], file: str, kind: str = "column") -> str:
    """The name that a flag means: itself, itself in another case, or its number from 1."""
    if wanted in names:
        return wanted
    for number, name in enumerate(names, 1):
        if loose(wanted) == loose(name) or wanted == str(number):
            return name
    nearest = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {quoted(nearest[0])}?" if nearest else f"It has {listed(names)}."
    raise WrongCallError(f"{file} has no {kind} {quoted(wanted)}. {hint}")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(names: Sequence[str]) -> str:
    return shortened([quoted(name) for name in names])


def shortened(items: Sequence[str]) -> str:
    more = f" and {len(items) - SHOWN:,} more" if len(items) > SHOWN else ""
    return ", ".join(items[:SHOWN]) + more


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
