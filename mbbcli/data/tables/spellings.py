"""What one cell says: a number in some style, a missing value, a date or a word."""

import re
import unicodedata
from decimal import Context, Decimal

from mbbcli.data.tables.names import loose

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
LARGEST = 1e300  # sums of two such numbers stay finite

CURRENCY = "[$€£¥]?"
NUMBERS = {
    decimal: re.compile(
        rf"(?P<before>[-+(]?){CURRENCY} ?(?P<sign>-?)"
        rf"(?=[{decimal}]?\d)(?P<whole>[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d*)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,4}})?"
        rf" ?{CURRENCY}(?P<percent>%?)(?P<after>[-)]?)",
        re.ASCII,
    )
    for decimal, thousands in [(".", ","), (",", ".")]
}
IS_NEGATIVE = {"": False, "+": False, "-": True, "()": True}
PLAIN_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
QUANTITY = re.compile(r"([<>~≈]=? ?)?-?\d+([.,]\d+){0,1} ?[^\d\s]{0,5}|[-+]?inf(inity)?", re.I)

DAY_AND_MONTH = r"\d\d?[-/.]\d\d?|\d\d?[- ][A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?,"
TIME = r"\d\d?:\d\d[\d:.]*( ?[AP]M|Z| ?[-+][\d:]+)?"
DATE = re.compile(
    rf"(\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|({DAY_AND_MONTH})[-/. ]\d{{4}}|\d\d?/\d\d?/\d\d)"
    rf"([ T]{TIME})?"
)


def number(cell: str, decimal: str) -> float | None:
    """The value of 1,234.5, (12), 45% or $3; None for anything else."""
    match = NUMBERS[decimal].fullmatch(
        unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    )
    if not match:
        return None
    negative = IS_NEGATIVE.get(match["before"] + match["sign"] + match["after"])
    whole = "".join(filter(str.isdigit, match["whole"]))
    value = float(f"0{whole}.{match['fraction'] or ''}{match['exponent'] or ''}")
    if negative is None or value > LARGEST:
        return None
    return (-value if negative else value) / (100 if match["percent"] else 1)


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(PLAIN_NUMBER.fullmatch(cell)) or any(number(cell, d) is not None for d in NUMBERS)


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def is_quantity(cell: str) -> bool:
    """Whether the cell is meant as a number, even if it cannot be read: 12 kg, <0.5, inf."""
    return bool(QUANTITY.fullmatch(cell)) or is_number(cell)


def identity(cell: str, decimal: str = ".") -> str:
    """One text for all spellings of a value: `Yes`, `yes ` and `yes.`, or `1` and `1.0`.

    A single letter keeps its case, and a code such as 007 its zeros.
    """
    text = unicodedata.normalize("NFKC", cell).strip()
    if PLAIN_NUMBER.fullmatch(pointed := text.replace(decimal, ".")):
        value = Decimal(pointed).normalize(Context(prec=len(pointed)))
        return str(value) if value else "0"
    return text if len(text) == 1 else re.sub(r"(?<=\w\w)\.$", "", loose(text))
