"""The steps as an ONNX graph, which computes in double precision."""

import json
import logging
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mbbcli import __version__
from mbbcli.data.tables.names import distinct_names
from mbbcli.engine.models.prototypes import NO_PROTOTYPE
from mbbcli.model.export.steps import (
    SIGNATURE,
    Features,
    Fixed,
    Input,
    Layer,
    Linear,
    Nearest,
    Numbers,
    Operation,
    Program,
    Scoring,
)

log = logging.getLogger(__name__)

OUTPUTS = "prediction", "probabilities"
ML = "ai.onnx.ml"
OPSETS, IR_VERSION = {"": 17, ML: 2}, 8  # those of 2022, which most runtimes have
DOUBLE, FLOAT, STRING = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.STRING
ONE_NODE = {"plus": "Add", "times": "Mul", "relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh"}

Tensor = str  # its name in the graph
Operand = Tensor | Numbers | float | np.ndarray[Any, Any]


def _input_names(program: Program) -> tuple[str, ...]:
    """The columns' own, unless an output has the name."""
    names = [column.name for column in program.columns]
    spare = distinct_names([*OUTPUTS, *(name for name in names if name not in OUTPUTS), *OUTPUTS])
    renamed = dict(zip(OUTPUTS, spare[-len(OUTPUTS) :], strict=True))
    for name in renamed.keys() & names:
        log.warning(f"An output is called {name!r}, so that column's input is {renamed[name]!r}.")
    return tuple(renamed.get(name, name) for name in names)


def onnx_model(program: Program, name: str) -> bytes:
    names, info = _input_names(program), helper.make_tensor_value_info
    graph = _Graph({*names, *OUTPUTS})
    row = graph.node("Concat", *map(graph.column, names, program.columns), axis=1)
    best, probabilities = graph.answers(program.rule, row)
    labels = graph.node("Gather", np.array(program.classes, object), best)
    graph.nodes.append(helper.make_node("Identity", [labels], ["prediction"]))
    graph.nodes.append(helper.make_node("Cast", [probabilities], ["probabilities"], to=FLOAT))

    kinds = (DOUBLE if column.categories is None else STRING for column in program.columns)
    inputs = [info(each, kind, ["N"]) for each, kind in zip(names, kinds, strict=True)]
    outputs = [
        info("prediction", STRING, ["N"]),
        info("probabilities", FLOAT, ["N", len(program.classes)]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="mbb",
        producer_version=__version__,
        doc_string=f"{SIGNATURE}: {program.title}",
    )
    helper.set_model_props(model, {"classes": json.dumps(program.classes)})
    content: bytes = model.SerializeToString()
    return content


class _Graph:
    def __init__(self, taken: set[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.made: dict[Features, Tensor] = {}
        self.names = (name for name in map("t{}".format, count()) if name not in taken)

    def node(self, kind: str, *operands: Operand, **attributes: Any) -> Tensor:
        inputs, output = [self.tensor(each) for each in operands], next(self.names)
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def tensor(self, operand: Operand) -> Tensor:
        """Constants keep their narrow types in the file, and the runtime widens them once."""
        if isinstance(operand, str):
            return operand
        if isinstance(operand, Numbers):
            wide = self.node("Cast", operand.values, to=DOUBLE)
            return wide if operand.unit == 1 else self.node("Mul", wide, operand.unit)
        array = operand if isinstance(operand, np.ndarray) else np.array(operand, np.float64)
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return str(self.constants[-1].name)

    def column(self, name: str, column: Input) -> Tensor:
        if column.categories is not None:
            table = {"keys_strings": list(column.codes), "values_floats": [*column.codes.values()]}
            codes = self.node("LabelEncoder", name, domain=ML, default_float=-1.0, **table)
            name = self.node("Cast", codes, to=DOUBLE)
        return self.node("Unsqueeze", name, _whole([1]))

    def answers(self, rule: Scoring | Fixed, row: Tensor) -> tuple[Tensor, Tensor]:
        """The class (N,) and the probabilities (N, C)."""
        if isinstance(rule, Fixed):
            rows = self.node("Shape", row, end=1)
            shape = self.node("Concat", rows, _whole([1]), axis=0)
            best = self.node("Expand", _whole([rule.prediction]), rows)
            return best, self.node("Expand", rule.probabilities, shape)
        v = self.node("Concat", *(self.features(each, row) for each in rule.features), axis=1)
        for layer in rule.layers:
            v = self.layer(layer, v)
        gaps = self.node("Sub", self.node("ReduceMax", v, axes=[1]), v)
        knots = rule.gaps.values.astype(float)
        ramps = self.ramp(self.node("Unsqueeze", gaps, _whole([2])), knots[:-1], knots[1:])
        logs = self.node("MatMul", ramps, -np.diff(rule.log_odds.values.astype(float)))
        logs = self.node("Sub", logs, self.node("Log", rule.costs))
        return self.node("ArgMax", v, axis=1, keepdims=0), self.node("Softmax", logs, axis=1)

    def features(self, features: Features, row: Tensor) -> Tensor:
        if features not in self.made:
            source = row if features.source is None else self.features(features.source, row)
            v = self.node("Gather", source, _whole(features.places), axis=1)
            for operation in features.operations:
                v = self.operation(operation, v)
            self.made[features] = v
        return self.made[features]

    def operation(self, operation: Operation, v: Tensor) -> Tensor:
        node, operands = self.node, [self.tensor(each) for each in operation.operands]
        match operation.verb, *operands:
            case "standardise", centre, scale:
                return node("Mul", node("Sub", v, centre), scale)
            case "round", step:
                return node("Mul", node("Round", node("Div", v, step)), step)
            case "fill", value:
                return node("Where", node("IsNaN", v), value, v)
            case "clip", low, high:
                return node("Min", node("Max", v, low), high)
            case "ramp", start, end:
                return self.ramp(v, start, end)
            case ["is_gap"]:
                return node("Cast", node("IsNaN", v), to=DOUBLE)
            case "is", code, gap:
                is_gap = node("And", node("IsNaN", v), node("Equal", code, gap))
                is_code = node("And", node("Equal", v, code), node("Not", node("Equal", v, gap)))
                return node("Cast", node("Or", is_gap, is_code), to=DOUBLE)
            case "look_up", table:  # from the table's end: −1 is any other, and −2 a gap
                rows = node("Cast", node("Where", node("IsNaN", v), -2, v), to=TensorProto.INT64)
                return node("GatherElements", table, rows, axis=0)
            case ["asinh"]:  # which ONNX Runtime has for floats alone
                return node("Cast", node("Asinh", node("Cast", v, to=FLOAT)), to=DOUBLE)
        return node(ONE_NODE[operation.verb], v, *operands)

    def ramp(self, v: Tensor, start: Operand, end: Operand) -> Tensor:
        share = self.node("Div", self.node("Sub", v, start), self.node("Sub", end, start))
        return self.node("Clip", share, 0, 1)

    def layer(self, layer: Layer, v: Tensor) -> Tensor:
        if isinstance(layer, Operation):
            return self.operation(layer, v)
        if isinstance(layer, Linear):
            sums = self.node("MatMul", v, layer.weights)
            return self.node("Add", sums, layer.biases) if layer.biases else sums
        return self.nearest(layer, v)

    def nearest(self, layer: Nearest, v: Tensor) -> Tensor:
        node, centres = self.node, self.node("Transpose", layer.centres)
        lengths = node("ReduceSumSquare", v, axes=[1]), node("ReduceSumSquare", centres, axes=[0])
        halves = node("Sub", node("MatMul", v, centres), node("Mul", node("Add", *lengths), 0.5))
        widths = node("Exp", node("Clip", layer.log_widths, -10, 10))
        scores = node("Add", node("Mul", halves, widths), layer.offsets)
        # A smaller team repeats its last prototype.
        teams = _whole(layer.teams)[:, None]
        members = teams.cumsum(axis=0) - np.maximum(teams - np.arange(teams.max()), 1)
        best = node("ReduceMax", node("Gather", scores, members, axis=1), axes=[2], keepdims=0)
        return node("Where", layer.teams > 0, best, NO_PROTOTYPE)


def _whole(values: Any) -> np.ndarray[Any, Any]:
    return np.array(values, np.int64)
