"""Fitted things as plain values, which a model file can hold without pickling."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass_transform(frozen_default=True, eq_default=False)
class Part:
    """A frozen dataclass whose fields are arrays, numbers, text, other parts or tuples of these.

    The names of the class and its fields stand in model files, so a new name needs a migration.
    """

    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls) -> None:
        Part.kinds[cls.__name__] = dataclass(frozen=True, eq=False)(cls)


def taken_apart(value: Any, name: str, arrays: Arrays) -> Any:
    """An outline of `value` for JSON. Its arrays go into `arrays`, under names below `name`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [taken_apart(item, f"{name}.{place}", arrays) for place, item in enumerate(value)]
    if isinstance(value, Part):
        own = {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]
        outlines = {key: taken_apart(item, f"{name}.{key}", arrays) for key, item in own.items()}
        return {"part": type(value).__name__, **outlines}
    return value


def put_together(outline: Any, arrays: Arrays) -> Any:
    """The inverse of `taken_apart`."""
    if isinstance(outline, list):
        return tuple(put_together(item, arrays) for item in outline)
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        return arrays[outline["array"]]
    values = {key: put_together(item, arrays) for key, item in outline.items() if key != "part"}
    return Part.kinds[outline["part"]](**values)


def byte_count(value: Any) -> int:
    """The bytes of all arrays in a part."""
    arrays: Arrays = {}
    taken_apart(value, "", arrays)
    return sum(array.nbytes for array in arrays.values())
