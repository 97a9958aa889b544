"""Names of columns and sheets: telling them apart, and finding the one that a flag means."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from mbbcli.errors import WrongCallError
from mbbcli.messages import listed, quoted, suggestion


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
    hint = suggestion(wanted, names, f"It has {listed(names)}.")
    raise WrongCallError(f"{file} has no {kind} {quoted(wanted)}. {hint}")
