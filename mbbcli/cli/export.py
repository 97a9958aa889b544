"""`mbb export`."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

import click

from mbbcli.classifier import Classifier
from mbbcli.cli.options import FILE, model_argument
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.files import is_foreign, written_whole
from mbbcli.messages import counted
from mbbcli.model.export.c import c_header
from mbbcli.model.export.steps import SIGNATURE, Program
from mbbcli.model.export.translation import described_columns, described_rule

log = logging.getLogger(__name__)


@click.command()
@model_argument
@click.option("--out", type=FILE, required=True, help="A C header, FILE.h; or FILE.onnx.")
@click.option("--name", default="mbb", show_default=True, help="The prefix of the names in C.")
def export(model_file: Path, out: Path, name: str) -> None:
    """Write a saved classifier as C or ONNX.

    Either takes the table's raw values, and includes scaling, gaps, categories, calibration and
    costs. The header is C99, allocates nothing and needs only math.h.
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise WrongCallError("--name must be a letter followed by letters, digits or _, as in C.")
    write = _writer(out)
    if is_foreign(out, SIGNATURE):
        raise MbbError(f"{out} exists, and mbb did not export it. Delete it or give another --out.")
    classifier = Classifier.load(model_file)
    encoder = classifier.encoder
    program = Program(
        f"{classifier.kind} for {classifier.schema.label}",
        described_columns(encoder, classifier.schema),
        classifier.classes,
        described_rule(encoder, classifier.rule, classifier.costs),
    )
    content = write(program, name)
    with written_whole(out) as stream:
        stream.write(content)
    log.info(f"Wrote {out}, which takes {counted(len(encoder.columns), 'column')}.")


def _writer(out: Path) -> Callable[[Program, str], bytes]:
    if out.suffix.lower() == ".h":
        return c_header
    if out.suffix.lower() != ".onnx":
        raise WrongCallError(f"--out ends in .h or .onnx, and {out} does not.")
    try:
        from mbbcli.model.export.onnx import onnx_model
    except ModuleNotFoundError:
        raise MbbError("ONNX needs the package onnx. Install it, or mbb's extra `onnx`.") from None
    return onnx_model
