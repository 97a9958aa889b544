"""What a user can say about a table, what its file declares, and what a model remembers."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from mbbcli.errors import WrongCallError

Cycle = Literal["weekday", "month", "hour"]
Mark = Annotated[str, Field(pattern="^[.,]$")]


class Reading(BaseModel):
    """How to read a table. None leaves the choice to the reader."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    label: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: Mark | None = None
    sheet: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    day_first: bool = False
    month_first: bool = False
    independent: bool = False
    drop_duplicates: bool = False
    test: str | None = None

    @property
    def day_is_first(self) -> bool | None:
        if self.day_first and self.month_first:
            raise WrongCallError("Give one of --day-first and --month-first, not both.")
        return self.day_first if self.day_first or self.month_first else None


class Declared(NamedTuple):
    """The types and roles that a file gives its own columns."""

    label: str | None = None
    text: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


class DatePart(BaseModel):
    """Where a feature such as `day (weekday)` comes from."""

    column: str
    cycle: Cycle
    day_first: bool | None = None  # in 01/02/2024; None if no training date was written so


class Schema(BaseModel):
    """The training table's columns, by which every later file is read."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[str, ...]  # all of them in the file's order, left-out ones included
    features: tuple[str, ...]
    label: str
    text: tuple[str, ...] = ()  # the features that hold categories
    verbatim: tuple[str, ...] = ()  # the columns in which every spelling is a value of its own
    date_parts: dict[str, DatePart] = {}  # by the feature's name
    group: str | None = None
    time: str | None = None
    header: bool = True
    encoding: str | None = None  # unless it was Unicode
    sep: str = ","
    decimal: Mark = "."
    spellings: dict[str, dict[str, str]] = {}  # how categories were typed, if not as named
    ranges: dict[str, tuple[float, float]] = {}  # of the numbers in the training rows
    # Not saved here: the groups' ids, and each `text` column's values, which the encoder saves.
    subjects: frozenset[str] = Field(default=frozenset(), exclude=True)
    categories: dict[str, tuple[str, ...]] = Field(default={}, exclude=True)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the features are read from, in the file's order."""
        needed = {*self.features, *(part.column for part in self.date_parts.values())}
        return tuple(name for name in self.columns if name in needed)

    @property
    def worded(self) -> tuple[str, ...]:
        """The inputs that hold categories or dates."""
        numbers = set(self.features).difference(self.text)
        return tuple(name for name in self.inputs if name not in numbers)

    def narrowed(self, features: tuple[str, ...]) -> Self:
        """Without the parts of dates that are not among these features."""
        kept = set(features)
        text = tuple(name for name in self.text if name in kept)
        parts = {name: part for name, part in self.date_parts.items() if name in kept}
        return self.model_copy(update={"features": features, "text": text, "date_parts": parts})

    @classmethod
    def plain(cls, features: tuple[str, ...], text: tuple[str, ...]) -> Self:
        """For rows that came from no user's file: the features as they are, then `class`."""
        columns = (*features, "class")
        return cls(columns=columns, features=features, label="class", text=text, verbatim=text)
