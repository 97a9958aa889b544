"""Independent ways to run and judge a saved model, for the tests and for `export.py`."""

import ctypes
import json
import re
import subprocess
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd

GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wdouble-promotion"]
DRIVER = """
#include "{header}"
void run(const float *rows, int count, int *classes, float *probabilities)
{{
    for (int n = 0; n < count; n++)
        classes[n] = mbb_predict(rows + n * MBB_COLUMNS, probabilities + n * MBB_CLASSES);
}}
"""


def loans(count: int, seed: int, wild: bool = False) -> pd.DataFrame:
    """Gaps, few and many categories, a large offset and an interaction. `wild` adds odd cells."""
    rng = np.random.default_rng(seed)
    age, town = rng.integers(18, 80, count), rng.integers(40, size=count)
    income = (rng.lognormal(10, 0.5, count) * (1 + age / 80)).round(-1)
    debt = (income * rng.gamma(1, 0.3, count) * (rng.random(count) > 0.3)).round()
    home = rng.choice(np.array(["Rent", "Own", "Mortgage", None]), count, p=[0.4, 0.2, 0.3, 0.1])
    latitude, is_hidden = rng.normal(47.6, 0.002, count), rng.random(count) < 0.17
    risk = 3 * debt / income - 2 + np.sin(town) + 500 * (latitude - 47.6) + is_hidden
    risk += (home == "Rent") * (0.7 + 1.5 * (age < 30)) + pd.isna(home) + rng.logistic(size=count)
    table = pd.DataFrame({"age": 1.0 * age, "income": np.where(is_hidden, np.nan, income)})
    table = table.assign(debt=debt, home=home, town=[f"T{t}" for t in town], latitude=latitude)
    for name in table if wild else ():
        odd = ["Boat", None] if name in ("home", "town") else [np.nan, 0, -1e9, 3e38, -3e38, 1e-30]
        places = rng.choice(count, count // 10, replace=False)
        table.loc[places, name] = np.resize(np.array(odd), len(places))
    return table.assign(loan=np.array(["good", "late", "bad"])[np.digitize(risk, [-0.5, 1])])


def in_float32(table: pd.DataFrame) -> pd.DataFrame:
    numbers = table.select_dtypes("number").columns
    return table.astype(dict.fromkeys(numbers, np.float32)).astype(dict.fromkeys(numbers, float))


def c_rows(table: pd.DataFrame, columns: list[dict]) -> np.ndarray:
    """As the header's user makes them, from the columns of `mbb show --format json`."""

    def coded(column: dict) -> pd.Series:
        cells = table[column["name"]]
        if column["type"] == "number":
            return cells
        codes = {name: float(code) for code, name in enumerate(column["categories"])}
        return cells.map(lambda cell: codes.get(cell, -1.0), na_action="ignore")

    return np.ascontiguousarray(np.column_stack([coded(each) for each in columns]), np.float32)


def c_runner(header: Path, classes: int, level: str = "-O2"):
    """A function from rows to their classes and probabilities."""
    source, built = header.with_suffix(".c"), header.with_suffix(".so")
    source.write_text(DRIVER.format(header=header.name))
    subprocess.run([*GCC, level, "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
    library = ctypes.CDLL(str(built))

    def run(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        best, shares = np.empty(len(rows), np.intc), np.empty((len(rows), classes), np.float32)
        library.run(rows.ctypes, len(rows), best.ctypes, shares.ctypes)
        return best, shares

    return run


def onnx_session(path: Path):
    import onnx
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnx_inputs(table: pd.DataFrame, columns: list[dict]) -> dict[str, np.ndarray]:
    return {
        each["name"]: table[each["name"]].to_numpy(float)
        if each["type"] == "number"
        else table[each["name"]].fillna("").to_numpy(object)
        for each in columns
    }


def exact_shapley(rule, background: np.ndarray, row: np.ndarray, pair: tuple) -> np.ndarray:
    """Of the log-odds of two classes, from every subset of the columns."""
    masks = np.array(list(product([False, True], repeat=len(row))))
    mixed = np.where(masks[:, None], row, background).reshape(-1, len(row))
    p = rule(mixed.astype(float)).clip(1e-30)
    worth = np.log(p[:, pair[0]] / p[:, pair[1]]).reshape(len(masks), -1).mean(axis=1)
    weights = np.array([1 / (len(row) * comb(len(row) - 1, k)) for k in range(len(row))])
    return np.array(
        [weights[masks[~has].sum(axis=1)] @ (worth[has] - worth[~has]) for has in masks.T]
    )


def outcome_of_altering(model: Path, seed: int, folder: Path) -> str:
    """Whether the altered model opened. Raises unless each command works or refuses in a line."""
    from click.testing import CliRunner

    from mbbcli.cli import main

    def run(command: str, *words: object) -> str | None:
        words = (command, folder / "altered.npz", *words)
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert not result.exit_code or result.stderr.splitlines()[-1].startswith("Error: "), seed
        return None if result.exit_code else result.stdout

    with np.load(model) as archive:
        np.savez(folder / "altered.npz", **_altered(dict(archive), np.random.default_rng(seed)))
    data = model.with_name("table.csv"), "--jobs", 1
    if (text := run("predict", *data, "--proba", "--format", "json")) is None:
        return "refused"
    shares = np.array(list(json.loads(text).values())[1:], float)
    assert (shares >= 0).all(), seed
    assert np.allclose(shares.sum(axis=0), 1), seed
    run("show")
    run("explain", *data, "--row", 1)
    run("export", "--out", folder / "altered.h")
    return "opened"


def _altered(arrays: dict[str, np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A saved model's entries with one change: to an array, the trees' text or the description."""
    texts = [name for name in arrays if name.endswith(".text")]
    choices = [list(arrays), ["description"], texts or list(arrays)][rng.integers(3)]
    name = _one_of(choices, rng)
    if name == "description":
        content = json.dumps(_altered_json(json.loads(arrays[name].tobytes()), rng)).encode()
    elif name in texts:
        content = _altered_text(arrays[name].tobytes(), rng)
    else:
        return arrays | {name: _altered_array(np.atleast_1d(arrays[name]), rng)}
    return arrays | {name: np.frombuffer(content, np.uint8)}


def _one_of(choices, rng):
    return choices[rng.integers(len(choices))]


@np.errstate(all="ignore")
def _altered_array(array, rng):
    if array.dtype.kind == "U":
        return np.array("x")
    spoilt = array.astype(_one_of([array.dtype, np.float64, np.int64], rng))
    if array.size:
        value = np.array(_one_of([0, -1, 7, 255, 1e9, -1e38, 1e300, 1e-320], rng))
        spoilt.flat[rng.integers(array.size)] = value.astype(spoilt.dtype)
    cuts = [array[:1], array[:-1], array[:0], array[..., :1], array[..., 1:], array.T, array[None]]
    types = [array.astype(kind) for kind in (bool, np.float16, np.int8, np.uint64, complex, str)]
    others = [np.concatenate([array, array]), array[::-1], -array, array * 0, np.array(1)]
    return _one_of(_one_of([[spoilt], cuts, types, others], rng), rng)


def _altered_text(text, rng):
    words = list(re.finditer(rb"-?[\d.]+|\w+|\n", text[: _one_of([400, 3000, None], rng)]))
    start, end = _one_of(words, rng).span()
    new = _one_of([b"", b"0", b"-1", b"2", b"99999", b"1e999", b"nan", b"x", b"\0", b"\n"], rng)
    same_size = bytes(rng.choice(list(b"0123456789-"), end - start).tolist())
    changes = [each + text[end:] for each in (new, same_size, same_size)]
    return text[:start] + _one_of([b"", *changes], rng)


def _altered_json(value, rng, depth=0):
    if isinstance(value, dict | list) and value and (not depth or rng.random() < 0.9):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key = _one_of([*keys, *[key for key in keys if key in ("rule", "table")] * 8], rng)
        if rng.random() < 0.1:
            del value[key]
        else:
            value[key] = _altered_json(value[key], rng, depth + 1)
        return value
    odd = [None, True, 0, -1, 1, 2.5, 10**12, 1e308, float("nan"), "", "x", "Priors", [], {}]
    return _one_of([*odd, [value, value], {"array": "scaling.mean"}], rng)
