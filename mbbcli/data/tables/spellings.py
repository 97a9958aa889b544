"""What one cell says: a number in some style, a missing value, a date or a word."""

import re
import unicodedata
from decimal import Context, Decimal

from mbbcli.data.tables.names import loose

# A spreadsheet's error values, as English, German, French and Spanish programs write them.
ERRORS = frozenset(
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG! "  # noqa: SIM905
    "#ZAHL! #VALEUR! #NOM? #NOMBRE! #N/D #¡DIV/0! #¡VALOR! #¡REF! #¡NUM!".split()
)
MISSING = ERRORS | {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"}
MISSING_NUMBER = MISSING | {"."}  # as SAS and Stata write it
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
PADDED = re.compile(r"0\d+", re.ASCII)  # as codes are written, and numbers seldom

CLOCK = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AP])M)?", re.I | re.A)

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d\d?(st|nd|rd|th|\.)?"
DAYS = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
    r"\d\d?[-/.] ?\d\d?[-/.] ?\d{4}|\d\d?/\d\d?/\d\d",
    # The month is first or second, which tells most times of day, such as 18.00.00, from a date.
    r"(0[1-9]|1[0-2])[-.](0[1-9]|[12]\d|3[01])[-.]\d\d|\d\d[-.](0[1-9]|1[0-2])[-.]\d\d",
    rf"({DAY}[- ][a-z]{{3,9}}\.?|[a-z]{{3,9}}\.? \d\d?,)[-/. ]\d{{4}}",
    rf"({DAY}[-/ ]?{MONTH}|{MONTH}[- ]{DAY}),?[-/ ]?(\d\d){{1,2}}",
)
MONTHS = rf"\d{{4}}-(0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/.](19|20)\d\d|{MONTH}([- ]\d{{4}}|-\d\d)"
TIME = r"\d\d?:\d\d[\d:.]*( ?[AP]M)?(Z| UTC| GMT| ?[-+][\d:]+)?"
DATE = re.compile(
    rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({'|'.join(DAYS)})((,? |T){TIME})?|{MONTHS}", re.I
)


def number(cell: str, decimal: str) -> float | None:
    """The value of 1,234.5, (12), 45% or $3, or the seconds of 8:30; None for anything else."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    if not (match := NUMBERS[decimal].fullmatch(text)):
        return _seconds(text)
    negative = IS_NEGATIVE.get(match["before"] + match["sign"] + match["after"])
    whole = "".join(filter(str.isdigit, match["whole"]))
    value = float(f"0{whole}.{match['fraction'] or ''}{match['exponent'] or ''}")
    if negative is None or value > LARGEST:
        return None
    return (-value if negative else value) / (100 if match["percent"] else 1)


def hour_of_day(hour: str = "0", half: str | None = None) -> int:
    """On a clock of 24 hours. `half` is the A or P of AM or PM."""
    return int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)


def _seconds(text: str) -> float | None:
    if not (clock := CLOCK.fullmatch(text)):
        return None
    sign, hours, minutes, seconds, half = clock.groups("")
    hour = hour_of_day(hours, half)
    value = 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)
    return -value if sign else value


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(PLAIN_NUMBER.fullmatch(cell)) or any(number(cell, d) is not None for d in NUMBERS)


def is_word(cell: str) -> bool:
    return cell not in MISSING_NUMBER and not is_number(cell)


def code(cell: str) -> str:
    """The cell as typed, but 1 for 1.0, which is how programs rewrite a code beside gaps."""
    return re.sub(r"\A(-?(?:0|[1-9]\d*))[.,]0\Z", r"\1", cell)


def identity(cell: str, decimal: str = ".") -> str:
    """One text for all spellings of a value: `Yes`, `yes ` and `yes.`, or `1` and `1.0`.

    A single letter keeps its case, and a code such as 007 its zeros.
    """
    text = unicodedata.normalize("NFKC", cell).strip()
    if PLAIN_NUMBER.fullmatch(pointed := text.replace(decimal, ".")):
        value = Decimal(pointed).normalize(Context(prec=len(pointed)))
        return str(value) if value else "0"
    return text if len(text) == 1 else re.sub(r"(?<=\w\w)\.$", "", loose(text))
