import csv
import dataclasses
import hashlib
import os
from collections import Counter
from pathlib import Path

import pytest

from mbbcli.data.catalog import (
    BENCHMARK_SETS,
    PAPER_SETS,
    SHIPPED,
    PinnedFile,
    catalog,
    find,
    named,
)
from mbbcli.data.catalog.mixtures import mixture_of
from mbbcli.data.sources import open_source, read_entry
from mbbcli.errors import WrongCallError

TABLE_1 = {
    "abalone01": (1364, 1366, 7, 2),
    "gmm300": (300, 11700, 2, 2),
    "german": (500, 500, 24, 2),
    "winered3c": (799, 800, 11, 3),
}


@pytest.mark.parametrize("name", TABLE_1)
def test_sizes_are_those_of_the_papers_table_1(name):
    train, test = open_source(name).split(seed=3)
    assert (len(train), len(test), train.features.shape[1], len(train.classes)) == TABLE_1[name]
    entry = named(name)
    assert (entry.rows, entry.features, entry.classes) == (
        sum(TABLE_1[name][:2]),
        *TABLE_1[name][2:],
    )


def test_the_groups_of_sets():
    assert tuple(TABLE_1) == PAPER_SETS
    assert len(BENCHMARK_SETS) == 20
    assert all(entry.mixture for name, entry in catalog().items() if name not in BENCHMARK_SETS)
    assert named("german").paper == {("mbb", 1e-5): 0.296, ("mbb", 0): 0.338, ("cv", None): 0.273}


@pytest.mark.parametrize("entry", catalog().values(), ids=catalog())
def test_an_entry_is_a_mixture_of_its_stated_size_or_credited_files(entry):
    if entry.mixture:
        mixture = mixture_of(entry)
        size = (mixture.train_rows + mixture.test_rows, mixture.features, len(mixture.classes))
        assert size == (entry.rows, entry.features, entry.classes)
    else:
        assert entry.credit
        assert entry.doi
        assert {len(bytes.fromhex(file.sha256)) for file in entry.files} == {32}


def test_no_two_files_share_a_place_in_the_cache():
    names = [file.name for entry in catalog().values() for file in entry.files]
    assert len(names) == len(set(names))


def test_names_match_in_any_case_and_a_typo_gets_a_suggestion():
    assert find("WineRed3C") is catalog()["winered3c"]
    assert find("germn") is None
    with pytest.raises(WrongCallError, match="Did you mean 'german'"):
        named("germn")


def test_abalone_agrees_with_a_plain_reading_of_its_file():
    with (SHIPPED / "abalone.data").open() as stream:
        rows = [row for row in csv.reader(stream) if int(row[-1]) <= 10]
    features, labels = read_entry(named("abalone01"))
    assert features.to_numpy().tolist() == [[float(cell) for cell in row[1:-1]] for row in rows]
    assert list(labels == "1-8 rings") == [int(row[-1]) <= 8 for row in rows]


def test_red_wine_has_the_published_counts():
    features, labels = read_entry(named("winered3c"))
    assert Counter(labels) == {"quality 0-5": 744, "quality 6": 638, "quality 7-10": 217}
    assert features.columns[-1] == "alcohol"


@pytest.mark.parametrize(
    ("name", "texts", "rows", "labels"),
    [
        ("letter", ["T,2,8\nI,5,12\n"], [[2, 8], [5, 12]], ["T", "I"]),
        ("ecoli", ["AAT  0.5 1  cp\nACE  0.25 2  im\n"], [[0.5, 1], [0.25, 2]], ["cp", "im"]),
        ("breast-cancer", ["100,5,?,2\n101,4,3,4\n"], [[5, -1], [4, 3]], ["2", "4"]),
        ("pendigits", [" 47,100, 8\r\n", "  0, 89, 2\r\n"], [[47, 100], [0, 89]], ["8", "2"]),
        ("german-raw", ["A11 6 1\nA12 48 2\n"], [["A11", 6], ["A12", 48]], ["1", "2"]),
    ],
)
def test_recipes_on_files_laid_out_like_ucis(name, texts, rows, labels):
    files = []
    for number, content in enumerate(text.encode() for text in texts):
        Path(os.environ["MBB_MIRROR"], f"part{number}").write_bytes(content)
        files.append(PinnedFile(f"part{number}", len(content), hashlib.sha256(content).hexdigest()))
    features, found = read_entry(dataclasses.replace(named(name), files=tuple(files)))
    assert features.fillna(-1).to_numpy().tolist() == rows
    assert list(found) == labels
