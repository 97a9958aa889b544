"""What a model file says in words: all of a saved classifier but its arrays."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from mbbcli.data.tables.reading import Schema
from mbbcli.model.encoding import Categories
from mbbcli.model.outlook import Outlook
from mbbcli.model.sketch import Sketch


class Origin(BaseModel):
    """The data that a model was trained on."""

    model_config = ConfigDict(frozen=True)

    name: str
    in_catalog: bool
    fingerprint: str  # of the source
    training_rows: str | None = None  # their `row_set_digest`, in files that have no sketch
    drop_duplicates: bool


class Description(BaseModel):
    program: str
    kind: str
    settings: dict[str, Any]
    beta: float | None
    seed: int = Field(ge=0)
    classes: tuple[str, ...]
    counts: tuple[int, ...] | None = None
    costs: tuple[PositiveFloat, ...]
    table: Schema
    categories: Categories
    pooled: dict[str, float] = {}
    holds_rows: bool = False
    scaling: dict[str, Any]  # the outlines of the parts
    rule: dict[str, Any]
    outlook: Outlook | None
    history: dict[str, list[float | None]] | None  # JSON has null for NaN
    origin: Origin | None
    sketch: Sketch | None = None
