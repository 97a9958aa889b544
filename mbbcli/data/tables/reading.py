"""What a user can say about a table, and what a model remembers about one."""

from pydantic import BaseModel, ConfigDict


class Reading(BaseModel):
    """How to read a table. None leaves the choice to the reader."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    label: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    drop_duplicates: bool = False
    test: str | None = None


class Schema(BaseModel):
    """The training table's columns, by which every later file is read."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[str, ...]  # all of them in the file's order, left-out ones included
    features: tuple[str, ...]
    text: tuple[str, ...]
    label: str
