"""Names, lists and counts as they stand in a message."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

SHOWN = 8


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(names: Sequence[str]) -> str:
    return shortened([quoted(name) for name in names])


def shortened(items: Sequence[str], most: int = SHOWN) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}{'es' if noun.endswith('s') else 's'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def first_place(row: int, count: int) -> str:
    """Where the first of so many things stands."""
    return f"{'at' if count == 1 else 'the first at'} row {row:,} of the file"


def suggestion(name: str, valid: Iterable[str], otherwise: str = "") -> str:
    """A sentence with the valid name nearest to `name`; if none is near, `otherwise` or all."""
    names = {each.casefold(): each for each in valid}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean {quoted(names[nearest[0]])}?"
    return otherwise or f"Choose from {', '.join(names.values())}."


def leak_notice(names: Sequence[str]) -> str:
    """For columns that nearly give the label away."""
    subject = listed(names) if len(names) == 1 else f"Each of {listed(names)}"
    return (
        f"{subject} nearly gives the label away alone. If that is not known when a prediction is "
        "needed, it is a leak: leave it out with --drop."
    )
