"""Strict YAML: the loader gives text, and a pydantic model decides what it means."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import suggestion

MAX_BYTES = 2_000_000
MAX_VALUES = 1_000_000

Document = TypeVar("Document", bound=BaseModel)
Location = Sequence[int | str]


class TextLoader(yaml.SafeLoader):
    """PyYAML would read `1e-5` as text, `no` as false and `010` as 8, and let a repeat win."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: constructor
        for tag, constructor in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="expected a name", problem_mark=key.start_mark)
            if key.value in seen:
                problem = f"the key '{key.value}' is repeated"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node


def read_yaml(path: Path, model: type[Document]) -> Document:
    """Read `path` as a `model`, whose validators get the file's folder as their context."""
    root, values = _parse(path)
    try:
        return model.model_validate(values, context=path.parent.absolute())
    except ValidationError as error:
        # A misspelt key is also reported as a missing one, which says less.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        line, keys = _place(root, fault["loc"])
        where = f"{path}, line {line}" + (f" ({'.'.join(keys)})" if keys else "")
        raise WrongCallError(f"{where}: {_explain(fault, model)}") from None


def _parse(path: Path) -> tuple[yaml.Node, Any]:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise WrongCallError(f"{path} is over {MAX_BYTES:,} bytes, the limit for YAML.")
        loader = TextLoader(content)
        root = loader.get_single_node()
        if root is None:
            raise WrongCallError(f"{path} is empty.")
        if _size(root, {}) > MAX_VALUES:
            raise WrongCallError(
                f"{path} expands to over {MAX_VALUES:,} values. Use fewer aliases."
            )
        return root, loader.construct_document(root)
    except OSError as error:
        raise MbbError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise WrongCallError(f"{path}, line {line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise WrongCallError(f"{path} is not YAML text. Save it as UTF-8.") from None
    except RecursionError:
        raise WrongCallError(f"{path} is nested too deeply, or an alias holds itself.") from None


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    """How many values `node` holds once its aliases are expanded."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        known[id(node)] = 1 + sum(_size(child, known) for _, child in _children(node).values())
    return known[id(node)]


def _children(node: yaml.Node) -> dict[int | str, tuple[yaml.Node, yaml.Node]]:
    """For each key or index, the node that marks its place and its value."""
    if isinstance(node, yaml.MappingNode):
        return {key.value: (key, value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return {index: (item, item) for index, item in enumerate(node.value)}
    return {}


def _place(node: yaml.Node, location: Location) -> tuple[int, list[str]]:
    """The line and the keys of as much of `location` as the file has."""
    line, keys = node.start_mark.line, []
    for step in location:
        if found := _children(node).get(step):
            line, node = found[0].start_mark.line, found[1]
            keys += [step] if isinstance(step, str) else []
    return line + 1, keys


def _explain(fault: ErrorDetails, model: type[BaseModel]) -> str:
    *parents, last = fault["loc"] or ("",)
    match fault["type"]:
        case "extra_forbidden":
            return f"unknown key '{last}'. {suggestion(str(last), _keys_at(parents, model))}"
        case "missing":
            return f"the key '{last}' is missing."
        case "literal_error":
            valid = re.findall("'(.*?)'", fault["ctx"]["expected"])
            return f"unknown value '{fault['input']}'. {suggestion(str(fault['input']), valid)}"
        case "model_type" | "dict_type":
            return "expected `key: value` pairs."
        case "value_error":
            return str(fault["ctx"]["error"])
    given = f", not '{fault['input']}'" if isinstance(fault["input"], str) else ""
    return f"{fault['msg']}{given}."


def _keys_at(location: Location, model: type[BaseModel]) -> list[str]:
    for step in location:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
