"""What a user can say about a table, what its file declares, and what a model remembers."""

from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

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


class Declared(NamedTuple):
    """The types and roles that a file gives its own columns."""

    label: str | None = None
    text: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


class Schema(BaseModel):
    """The training table's columns, by which every later file is read."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[str, ...]  # all of them in the file's order, left-out ones included
    features: tuple[str, ...]
    label: str
    text: tuple[str, ...] = ()  # the features that hold categories
    verbatim: tuple[str, ...] = ()  # the columns in which every spelling is a value of its own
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

    @classmethod
    def plain(cls, features: tuple[str, ...], text: tuple[str, ...]) -> Self:
        """For rows that came from no user's file: the features as they are, then `class`."""
        columns = (*features, "class")
        return cls(columns=columns, features=features, label="class", text=text, verbatim=text)
