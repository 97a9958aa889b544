"""The steps as one C99 header.

Of the features and a first linear layer, only the narrower is stored, which keeps the stack
small. In the templates, $name and $NAME are the prefix.
"""

from string import Template
from textwrap import indent

import numpy as np

from mbbcli.engine.models.prototypes import NO_PROTOTYPE
from mbbcli.model.export.c_text import Constants, literal, remark, string
from mbbcli.model.export.steps import (
    SIGNATURE,
    Features,
    Fixed,
    Linear,
    Nearest,
    Numbers,
    Operation,
    Program,
    Scoring,
    Verb,
)

NOTICEABLE = 2e-5  # in standard units

HEADER = Template("""\
/* $title
 *
 *     int ${name}_predict(const float *row, float *probabilities);
 *
 * returns the class of `row`, and fills in each class's probability unless that pointer is NULL.
 * A row has the raw values below. A gap is ${NAME}_GAP, and any other category ${NAME}_OTHER.
 *
$legend
 *
 * Link with -lm. Define ${NAME}_NAMES for tables of the names, and ${NAME}_API as nothing
 * for a function that other files can call.
 */
#ifndef ${NAME}_MODEL_H
#define ${NAME}_MODEL_H

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "A gap is NaN, so compile this file with -fno-finite-math-only."
#endif
#ifndef ${NAME}_API
#define ${NAME}_API static inline
#endif

#define ${NAME}_COLUMNS $columns
#define ${NAME}_CLASSES $classes
#define ${NAME}_GAP NAN
#define ${NAME}_OTHER (-1.0f)

#ifdef ${NAME}_NAMES
$names
#endif

$code

#endif
""")
SPELLINGS: dict[Verb, str] = {
    "standardise": "(v - {0}) * {1}",
    "plus": "v + {0}",
    "times": "v * {0}",
    "round": "rintf(v / {0}) * {0}",
    "fill": "isnan(v) ? {0} : v",
    "clip": "$name_clip(v, {0}, {1})",
    "ramp": "$name_ramp(v, {0}, {1})",
    "is_gap": "isnan(v) ? 1.0f : 0.0f",
    "is": "({0} == {1} ? isnan(v) : v == {0}) ? 1.0f : 0.0f",
    "look_up": "{0}",
    "asinh": "copysignf(logf(fabsf(v) + sqrtf(v * v + 1)), v)",  # far less code than asinhf
    "relu": "v > 0 ? v : 0",
    "sigmoid": "1 / (1 + expf(-v))",
    "tanh": "1 - 2 / (1 + expf(2 * v))",
}
HELPERS = {
    "$name_place": """\
/* A category's row in a table, which ends with rows for a gap and for any other. */
static int $name_place(float v, int known)
{
    return isnan(v) ? known : v >= 0 && v < (float)known ? (int)v : known + 1;
}""",
    "$name_ramp": """\
static float $name_ramp(float v, float start, float end)
{
    return $name_clip((v - start) / (end - start), 0, 1);
}""",
    "$name_clip": """\
static float $name_clip(float v, float low, float high)
{
    return v < low ? low : v > high ? high : v;
}""",
}
FEATURE_ARRAY = """\
float x[{width}];
for (int i = 0; i < {width}; i++) x[i] = $name_feature(row, i);"""
LINEAR = """\
float {out}[{outputs}];
for (int j = 0; j < {outputs}; j++) {out}[j] = {bias};
for (int i = 0; i < {inputs}; i++) {{
    float v = {value};
    for (int j = 0; j < {outputs}; j++) {out}[j] += v * {weight};
}}"""
NEAREST = """\
/* A class's score is that of its best prototype. */
float {out}[$NAME_CLASSES];
for (int c = 0, k = 0; c < $NAME_CLASSES; c++) {{
    {out}[c] = {none};
    for (int end = k + {team}; k < end; k++) {{
        float square = 0;
        for (int i = 0; i < {inputs}; i++) {{
            float step = {value} - {centre};
            square += step * step;
        }}
        float score = {score};
        if (score > {out}[c]) {out}[c] = score;
    }}
}}"""
DECISION = """\
int best = 0;
for (int c = 1; c < $NAME_CLASSES; c++)
    if ({scores}[c] > {scores}[best]) best = c;
if (!probabilities) return best;

/* The scores allow for the costs of mistakes, and the probabilities do not. */
float total = 0;
for (int c = 0; c < $NAME_CLASSES; c++) {{
    float gap = {scores}[best] - {scores}[c], log_odds = 0;
    for (int k = 1; k < {knots}; k++)
        log_odds += $name_ramp(gap, {gaps[0]}, {gaps[1]})
            * ({log_odds[1]} - {log_odds[0]});
    total += probabilities[c] = expf(-log_odds) / {cost};
}}
for (int c = 0; c < $NAME_CLASSES; c++) probabilities[c] /= total;
return best;"""
FIXED = """\
(void)row;
for (int c = 0; probabilities && c < $NAME_CLASSES; c++) probabilities[c] = {share};
return {prediction};"""


def c_header(program: Program, name: str) -> bytes:
    code = _Writer().code(program.rule)
    return HEADER.substitute(
        title=f"{SIGNATURE}: {remark(program.title)}",
        name=name,
        NAME=name.upper(),
        legend=indent("\n".join(_legend(program)), " * "),
        columns=len(program.columns),
        classes=len(program.classes),
        names=_names(program, name),
        code=code.replace("$name", name).replace("$NAME", name.upper()),
    ).encode()


def _legend(program: Program) -> list[str]:
    lines = []
    for place, (name, categories, _) in enumerate(program.columns):
        lines.append(f"row[{place}] is {remark(name)}")
        lines += [f"    {code} for {remark(each)}" for code, each in enumerate(categories or ())]
    return lines + [f"class {c} is {remark(label)}" for c, label in enumerate(program.classes)]


def _names(program: Program, prefix: str) -> str:
    def table(name: str, texts: list[str]) -> str:
        items = "".join(f"    {string(text)},\n" for text in texts)
        return f"static const char *const {prefix}_{name}[] = {{\n{items}    0\n}};"

    tables = {"class_names": list(program.classes)}
    tables["column_names"] = [column.name for column in program.columns]
    for place, column in enumerate(program.columns):
        if column.categories is not None:
            tables[f"categories_{place}"] = column.categories
    return "\n".join(table(name, texts) for name, texts in tables.items())


def _function(signature: str, lines: list[str]) -> str:
    return "\n".join([signature, "{", indent("\n".join(lines), "    "), "}"])


class _Writer:
    def __init__(self) -> None:
        self.constants = Constants()
        self.functions: dict[str, str] = {}

    def code(self, rule: Scoring | Fixed) -> str:
        if isinstance(rule, Fixed):
            share = self.constants.at("class", rule.probabilities, "[c]")
            body = [FIXED.format(share=share, prediction=rule.prediction)]
        else:
            self.all_features(rule.features)
            body = self.scoring(rule)
        signature = "$NAME_API int $name_predict(const float *row, float *probabilities)"
        code = "\n\n".join([*self.functions.values(), _function(signature, body)])
        for name, helper in HELPERS.items():
            code = f"{helper}\n\n{code}" if f"{name}(" in code else code
        return f"{self.constants.definition()}\n\n{code}".strip()

    def all_features(self, features: list[Features]) -> None:
        lines, first = [], 0
        for each in features:
            call = f"{self.features(each)}(row, {f'i - {first}' if first else 'i'})"
            first += len(each)
            lines.append(f"if (i < {first}) return {call};")
        lines[-1] = f"return {call};"  # the last needs no test
        signature = "static float $name_feature(const float *row, int i)"
        self.functions["feature"] = _function(signature, lines)

    def features(self, features: Features) -> str:
        """The name of a function for the i-th of them."""
        name, source = features.name, features.source
        place = self.constants.whole(f"{name}_places", features.places)
        read = f"row[{place}]" if source is None else f"{self.features(source)}(row, {place})"
        lines = [f"float v = {read};"]
        for operation in features.operations:
            lines += self.statements(name, operation)
        if not any(mark in line for line in lines for mark in ("[i]", " i)", " i]")):
            lines.append("(void)i;")
        signature = f"static float $name_{name}(const float *row, int i)"
        self.functions[name] = _function(signature, [*lines, "return v;"])
        return f"$name_{name}"

    def statements(self, owner: str, operation: Operation) -> list[str]:
        verb, operands, index = operation.verb, operation.operands, "[i]"
        arrays = [each.values for each in operands if isinstance(each, Numbers)]
        if verb == "look_up":
            index = f"[$name_place(v, {len(arrays[0]) - 2})][i]"
        spelled = (self.constants.at(owner, each, index) for each in operands)
        lines = [f"v = {SPELLINGS[verb].format(*spelled)};"]
        if verb == "standardise":
            rests = (arrays[0] - arrays[0].astype(np.float32)) * arrays[1]
            lines += [
                f"if (i == {i}) v -= {literal(rests[i])}; /* digits that a float lacks */"
                for i in np.flatnonzero(np.abs(rests) > NOTICEABLE)
            ]
        return lines

    def scoring(self, rule: Scoring) -> list[str]:
        layers, width = list(enumerate(rule.layers, 1)), sum(map(len, rule.features))
        lines, vector, value = [FEATURE_ARRAY.format(width=width), ""], "x", "x[i]"
        match rule.layers:
            case [Linear() as first, Operation() as second, Linear(), *_] if first.outputs > width:
                layers, value = layers[2:], self.unit(first, second)
            case [Linear(), *_]:
                lines, value = [], "$name_feature(row, i)"
        for number, layer in layers:
            out = f"layer{number}"
            if isinstance(layer, Operation):
                steps = [f"float v = {value};", *self.statements(out, layer)]
                loop = f"for (int i = 0; i < {width}; i++) {{"
                lines += [loop, *(f"    {step}" for step in [*steps, f"{value} = v;"]), "}\n"]
                continue
            if isinstance(layer, Linear):
                lines += [self.linear(layer, value, out), ""]
                width = layer.outputs
            else:
                lines += [self.nearest(layer, value, out), ""]
            vector, value = out, f"{out}[i]"
        gaps, log_odds = (
            [self.constants.at("knot", each, index) for index in ("[k - 1]", "[k]")]
            for each in (rule.gaps, rule.log_odds)
        )
        cost, knots = self.constants.at("class", rule.costs, "[c]"), len(rule.gaps.values)
        decision = DECISION.format(
            scores=vector, knots=knots, gaps=gaps, log_odds=log_odds, cost=cost
        )
        return [*lines, decision]

    def unit(self, layer: Linear, operation: Operation) -> str:
        """A layer that is wider than its inputs is not stored, but computed a unit at a time."""
        weight = self.constants.at("layer1", layer.weights, "[k][i]")
        lines = [
            f"float v = {self.constants.at('layer1', layer.biases or 0)};",
            f"for (int k = 0; k < {len(layer.weights.values)}; k++) v += x[k] * {weight};",
            *self.statements("layer2", operation),
            "return v;",
        ]
        self.functions["unit"] = _function("static float $name_unit(const float *x, int i)", lines)
        return "$name_unit(x, i)"

    def linear(self, layer: Linear, value: str, out: str) -> str:
        name, weights, unit = layer.weights
        return LINEAR.format(
            out=out,
            inputs=weights.shape[0],
            outputs=weights.shape[1],
            bias=self.constants.at(out, layer.biases or 0, "[j]"),
            value=value if unit == 1 else f"{literal(unit)} * {value}",
            weight=self.constants.at(out, Numbers(name, weights), "[i][j]"),
        )

    def nearest(self, layer: Nearest, value: str, out: str) -> str:
        score = "-0.5f * square"
        if layer.log_widths:
            offset, log = (
                self.constants.at(out, n, "[k]") for n in (layer.offsets, layer.log_widths)
            )
            score = f"{offset}\n            - 0.5f * square * expf($name_clip({log}, -10, 10))"
        return NEAREST.format(
            out=out,
            none=literal(NO_PROTOTYPE),
            team=self.constants.whole("teams", layer.teams, "c"),
            inputs=layer.centres.values.shape[1],
            value=value,
            centre=self.constants.at(out, layer.centres, "[k][i]"),
            score=score,
        )
