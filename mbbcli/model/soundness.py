"""Whether the parts from a file fit together. Any exception from here means that they do not.

NumPy would broadcast some shortened arrays without a word, and LightGBM trusts its text.
"""

from typing import Any

import numpy as np

from mbbcli.data.tables.reading import Schema
from mbbcli.engine.embedding import Embedding, Lookup, Matches, ShortTails
from mbbcli.engine.features import Curves, Shares
from mbbcli.engine.models.perceptron import ACTIVATIONS, Perceptron
from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.models.scaled_prototypes import ScaledPrototypes
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.posteriors.booster import Trees
from mbbcli.engine.posteriors.estimate import Blend, Chain, Posteriors
from mbbcli.engine.posteriors.local import CellRidge, LocalRidge
from mbbcli.engine.posteriors.metrics import LinearMap
from mbbcli.engine.training.trained import Trained
from mbbcli.model.encoding import Encoder
from mbbcli.model.profile import BINS, Profile
from mbbcli.model.tree_text import check_trees
from mbbcli.model.usage import source_columns

# Each field's axes. A letter is one length within a part: d its inputs, and C the classes.
# `+` asks for positive numbers, `#` for counts, and `<n` for places along the axis n.
SHAPES = {
    "Scaling": {"mean": "d", "deviation": "d+", "step": "d+"},
    "Scores": {"columns": "n<d", "median": "n", "low": "n", "high": "n"},
    "Pieces": {"columns": "n<d", "starts": "n", "slopes": "n+", "heights": "n"},
    "Columns": {"columns": "n<d"},
    "GapFlags": {"columns": "n<d"},
    "Matches": {"columns": "n<d", "codes": "n#"},
    "Lookup": {"column": "<d", "vectors": "ln"},
    "Curves": {"columns": "n<d", "centres": "n", "scales": "n+", "sources": "r<n", "knots": "r2"},
    "Shares": {"column": "1<d", "values": "l"},
    "Calibration": {"gaps": "n", "log_odds": "n"},
    "Priors": {"shares": "C"},
    "Power": {"power": "+", "floor": "+"},
    "Logistic": {"weights": "dC", "intercept": "C"},
    "SmoothRidge": {"landmarks": "md", "width": "+", "coefficients": "mC", "intercept": "C"},
    "LocalRidge": {"z": "md", "centres": "kd"},
    "CellRidge": {"rows": "n<m", "classes": "c<C", "coefficients": "nc", "intercept": "c"},
    "Votes": {"z": "md", "labels": "m<C", "count": "+"},
    "ClassDensities": {"maps": "kde", "constants": "k1", "owners": "kC"},
    "Profile": {"background": "bd", "counts": "dB#", "wins": "K#", "typical": "Kc"}
    | {"typical_columns": "c<d"},
}


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError


def check_schema(schema: Schema) -> None:
    features, parts = schema.features, schema.date_parts
    sources = {parts[name].column if name in parts else name for name in features}
    require(
        len(set(features)) == len(features),
        set(parts) <= set(schema.text) == set(schema.categories) <= set(features),
        {*sources, schema.label} <= set(schema.columns),
        schema.header or all(name.isdecimal() for name in sources),
    )


def check_model(encoder: Encoder, rule: Posteriors, classes: int, profile: Profile | None) -> None:
    levels = encoder.levels
    _check_fields(encoder.scaling, d=int(np.sum(levels == 0)))
    require(all(each.dtype == np.float64 for each in vars(encoder.scaling).values()))
    require(classes > 1, len(_outputs(rule, levels, classes)) == classes)
    if profile:
        model = rule.model if isinstance(rule, Trained) else None
        count = len(model.centres) if isinstance(model, Prototypes) else 0
        _check_fields(profile, d=len(levels), B=BINS, K=count)
        require(0 < len(profile.background) <= 128, profile.background.dtype == np.float32)
        tables = {"background": levels, "typical": levels[profile.typical_columns]}
        for name, own in tables.items():
            codes = np.nan_to_num(getattr(profile, name))[:, own > 0]
            require(((codes >= 0) & (codes < own[own > 0])).all())


def _check_fields(part: Any, **sizes: int) -> None:
    for field, shape in SHAPES.get(type(part).__name__, {}).items():
        _check_array(getattr(part, field), shape, sizes)


def _check_array(value: Any, shape: str, sizes: dict[str, int]) -> None:
    axes, _, bound = shape.rstrip("+#").partition("<")
    require(isinstance(value, np.ndarray) == bool(axes))
    array = np.asarray(value)
    is_whole = array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64)
    is_real = array.dtype.kind == "f" and array.dtype.itemsize in (4, 8)
    require(is_whole if bound or "#" in shape else is_whole or is_real)
    for axis, length in zip(axes, array.shape, strict=True):
        require(length == (int(axis) if axis.isdigit() else sizes.setdefault(axis, length)))
    require("+" not in shape or (array > 0).all(), "#" not in shape or (array >= 0).all())
    require(not bound or ((array >= 0) & (array < sizes[bound])).all())


def _outputs(part: Any, levels: Ints, classes: int) -> Ints:
    """Check a part for inputs with so many levels, and give its outputs', which are all 0."""
    width = len(levels)
    _check_fields(part, d=width, C=classes)
    require(getattr(part, "classes", classes) == classes)
    match part:
        case Chain(steps):
            for step in steps:
                levels = _outputs(step, levels, classes)
            return levels
        case Blend(weights, members):
            _check_array(weights, "n", {"n": len(members)})
            (width,) = {len(_outputs(member, levels, classes)) for member in members}
        case Embedding(blocks, directions):
            width = sum(len(_outputs(block, levels, classes)) for block in blocks)
            width = width if directions is None else _mapped(directions, width, "dr")
        case Trained():
            _check_trained(part, levels, classes)
            width = classes
        case LinearMap(matrix):
            width = _mapped(matrix, width, "dr"[: matrix.ndim])
        case _:
            _check_leaf(part, levels, classes)
            width = part(np.zeros((1, width))).shape[1]
    return np.zeros(width, np.intp)


def _mapped(matrix: Any, width: int, shape: str) -> int:
    _check_array(matrix, shape, {"d": width})
    return int(matrix.shape[-1])


def _check_leaf(part: Any, levels: Ints, classes: int) -> None:
    match part:
        case Trees(text):
            require(text.dtype == np.uint8, text.ndim == 1)
            check_trees(text, len(levels), classes)
        case Lookup(column, table) | Shares(column, table):
            require(np.isin(levels[column], [0, len(table) - 1]).all())
        case ShortTails(scores, knee):
            _check_array(knee, "n+", {"n": len(_outputs(scores, levels, classes))})
        case Curves(columns, plain=plain, knots=knots):
            require(plain in range(len(columns) + 1), (knots[:, 0] < knots[:, 1]).all())
        case LocalRidge(z, _, centres, cells):
            require(len(cells) == len(centres))
            for cell in cells:
                require(isinstance(cell, CellRidge))
                _check_fields(cell, m=len(z), C=classes)


def _check_trained(rule: Trained, levels: Ints, classes: int) -> None:
    width, model = len(_outputs(rule.embedding, levels, classes)), rule.model
    for block in rule.embedding.blocks:
        of_categories = isinstance(block, Lookup | Shares | Matches)
        require(((levels[source_columns(block)] > 0) == of_categories).all())
    _check_fields(rule.calibration)
    gaps, log_odds = rule.calibration.gaps, rule.calibration.log_odds
    require(len(gaps) > 1, gaps[0] == 0, (np.diff(gaps) > 0).all(), (np.diff(log_odds) >= 0).all())
    _check_array(rule.costs, "1+" if len(rule.costs) == 1 else "C+", {"C": classes})
    if rule.steps is not None:
        _check_array(rule.steps, "n+", {"n": len(model.parameters)})
    require(all((each.dtype.kind == "f") == (rule.steps is None) for each in model.parameters))
    if isinstance(model, Perceptron):
        for layer in model.parameters:
            _check_array(layer, "ui", {"i": width + 1})
            width = len(layer)
        require(width == classes, model.activation in ACTIVATIONS)
    elif isinstance(model, Prototypes):
        _check_array(model.teams, "C#", {"C": classes})
        shapes, sizes = ["Kd"], {"d": width, "K": sum(model.teams.tolist())}
        if isinstance(model, ScaledPrototypes):
            require(model.softness == 0)
            is_matrix = model.parameters[-1].ndim == 2
            shapes = ["Kr", "K", "K", "dr"] if is_matrix else ["Kd", "K", "K", "d"]
        for array, shape in zip(model.parameters, shapes, strict=True):
            _check_array(array, shape, sizes)
