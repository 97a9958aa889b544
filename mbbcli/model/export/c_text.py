"""Constants and users' names as C spells them."""

import re
import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mbbcli.errors import MbbError
from mbbcli.model.export.steps import Numbers

INTEGERS = {"unsigned char": "u1", "signed char": "i1", "unsigned short": "u2", "short": "i2"}
WRAPPER = textwrap.TextWrapper(99, " " * 4, " " * 5, break_on_hyphens=False)


class Constants:
    """The members of one struct, which the widest lead so that nothing is padded."""

    def __init__(self) -> None:
        self.members: dict[str, tuple[str, NDArray[Any]]] = {}

    def at(self, owner: str, numbers: Numbers | float, index: str = "[i]") -> str:
        """An expression for one of the numbers. If all are equal, they need no member."""
        if not isinstance(numbers, Numbers):
            return literal(numbers)
        name, values, unit = numbers
        if (values == values.flat[0]).all():
            return literal(float(values.flat[0]) * unit)
        member = self.member(f"{owner}_{name}", values) + index
        member = member if values.dtype.kind == "f" else f"(float){member}"
        return member if unit == 1 else f"({literal(unit)} * {member})"

    def whole(self, name: str, values: NDArray[Any], index: str = "i") -> str:
        """The same for places and counts."""
        if (values == values[0]).all():
            return str(values[0])
        if (np.diff(values.astype(int)) == 1).all():
            return f"{values[0]} + {index}" if values[0] else index
        return f"{self.member(name, values)}[{index}]"

    def member(self, name: str, values: NDArray[Any]) -> str:
        literal(np.abs(values).max())  # which refuses one that is too large
        narrow = INTEGERS.items() if values.dtype.kind != "f" else ()
        fitting = (kind for kind, dtype in narrow if (values.astype(dtype) == values).all())
        self.members[name] = next(fitting, "float" if values.dtype.kind == "f" else "long"), values
        return f"$name_data.{name}"

    def definition(self) -> str:
        def width(name: str) -> int:
            kind = self.members[name][0]
            return 8 if kind == "long" else np.dtype(INTEGERS.get(kind, "f4")).itemsize

        fields, contents = [], []
        for name in sorted(self.members, key=width, reverse=True):
            kind, values = self.members[name]
            fields.append(f"    {kind} {name}{''.join(f'[{size}]' for size in values.shape)};")
            contents.append(f"    /* {name} */\n{WRAPPER.fill(_braced(values))},")
        lines = ["static const struct {", *fields, "} $name_data = {", *contents, "};"]
        return "\n".join(lines) if fields else ""


def literal(number: float) -> str:
    if not abs(float(number)) <= float(np.finfo(np.float32).max):
        raise MbbError(
            f"The model needs the number {number:g}, which a C float cannot hold. Train on "
            "columns in other units, or export to ONNX."
        )
    return f"{np.float32(number)!s}f"


def string(text: str) -> str:
    """In UTF-8, with every byte escaped that a compiler might act on."""
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % byte[0][0], text.encode())
    return f'"{escaped.decode()}"'


def remark(text: str) -> str:
    """In quotes, and unable to end a comment, start one, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", repr(text))


def _braced(values: NDArray[Any]) -> str:
    spell: Any = _braced if values.ndim > 1 else literal if values.dtype.kind == "f" else str
    return f"{{{', '.join(map(spell, values if values.ndim > 1 else values.tolist()))}}}"
