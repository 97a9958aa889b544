"""`mbb predict`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import click
import numpy as np
import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.cli.options import DATA, format_option, model_argument, threads_option
from mbbcli.cli.progress import working
from mbbcli.cli.reading import file_options, id_option
from mbbcli.data.csv_text import csv_text
from mbbcli.data.sources import Reading, Source, is_table, open_source
from mbbcli.data.tables.matching import NewRows, read_new_rows
from mbbcli.data.tables.names import distinct_names
from mbbcli.errors import MbbError
from mbbcli.messages import listed
from mbbcli.model.novelty import report_novelties

OUTPUT_CELLS = 2_000_000  # that are held at one time

Block = dict[str, list[Any]]  # some rows of the output, by column


@click.command()
@model_argument
@click.argument("data", type=DATA)
@click.option("--proba", is_flag=True, help="Add a column with each class's probability.")
@id_option("Copy this column, as typed, in front of the predictions.")
@threads_option
@file_options
@format_option("csv", "json")
def predict(model_file: Path, data: str, proba: bool, reading: Reading, output_format: str) -> None:
    """Write a saved classifier's predictions as CSV.

    There is a row for each row of DATA, in order. Columns are matched by name, and no label
    column is needed.
    """
    with working("Reading"):
        classifier = Classifier.load(model_file)
        rows = new_rows(classifier, data, reading)
    write = _write_json if output_format == "json" else _write_csv
    write(_predictions(classifier, rows, proba))


def new_rows(classifier: Classifier, data: str, reading: Reading) -> NewRows:
    """All rows of DATA, with notices on any that are unlike the training rows."""
    if is_table(data):
        rows = read_new_rows(data, reading, classifier.schema)
    else:
        whole = matching(open_source(data, reading), classifier).whole(classifier.seed)
        rows = NewRows(whole.features, whole.ids)
    report_novelties(rows.features, classifier.encoder, classifier.schema, classifier.profile)
    return rows


def matching(source: Source, classifier: Classifier) -> Source:
    """The `source`, if it has the columns that the classifier needs."""
    theirs, ours = source.schema, classifier.schema
    if (theirs.features, theirs.text) != (ours.features, ours.text):
        raise MbbError(
            f"{source.name} has other columns than the model's {listed(ours.features)}. "
            "Give data like those it was trained on."
        )
    return source


def spans(rows: int, width: int) -> list[slice]:
    step = max(OUTPUT_CELLS // width, 1)
    return [slice(first, first + step) for first in range(0, max(rows, 1), step)]


def _after_ids(block: Block, ids: pd.DataFrame | None, span: slice) -> Block:
    if ids is None:
        return block
    names = distinct_names([*block, *ids.columns])[len(block) :]
    return dict(zip(names, ids.iloc[span].to_numpy().T.tolist(), strict=True)) | block


def _write_csv(blocks: Iterable[Block]) -> None:
    """As bytes, so that labels come back as typed whatever the terminal's encoding."""
    for number, block in enumerate(blocks):
        header = [] if number else [block]
        click.echo(csv_text([*header, *zip(*block.values(), strict=True)]).encode(), nl=False)


def _predictions(classifier: Classifier, rows: NewRows, proba: bool) -> Iterator[Block]:
    classes = np.array(classifier.classes, object)
    for span in spans(len(rows.features), len(classes) + 1):
        shares = classifier.probabilities(rows.features.iloc[span])
        block = {"prediction": classes[classifier.decide(shares)].tolist()}
        if proba:
            block |= zip(map("p({})".format, classes), shares.round(9).T.tolist(), strict=True)
        yield _after_ids(block, rows.ids, span)


def _write_json(blocks: Iterable[Block]) -> None:
    """JSON gives a column after another, so their pieces wait in a temporary file."""
    pieces = defaultdict[str, list[tuple[int, int]]](list)
    with TemporaryFile() as spool:
        for block in blocks:
            for name, cells in block.items():
                text = json.dumps(cells, separators=(",\n    ", ""))[1:-1]
                pieces[name].append((spool.tell(), spool.write(text.encode())))

        def read(start: int, size: int) -> str:
            spool.seek(start)
            return spool.read(size).decode()

        for number, (name, places) in enumerate(pieces.items()):
            column = ",\n    ".join(read(*place) for place in places)
            print("," if number else "{", f"  {json.dumps(name)}: [", sep="\n")
            print(f"    {column}\n  ]", end="")
    print("\n}")
