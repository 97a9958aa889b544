import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from mbbcli.data.catalog import PAPER_SETS, catalog


def test_fetch_says_what_and_where_a_shipped_set_is(mbb):
    result = mbb("fetch", "German")
    assert result.exit_code == 0
    for fact in ("rows 1,000", "features 24", "classes 2", "Hofmann 1994", "german.data-numeric"):
        assert fact in result.stdout


def test_json_points_to_files_with_the_stated_hashes(mbb):
    datasets = json.loads(mbb("fetch", *PAPER_SETS, "--format", "json").stdout)["datasets"]
    files = [file for dataset in datasets for file in dataset["files"]]
    assert len(files) == 3
    for file in files:
        assert hashlib.sha256(Path(file["path"]).read_bytes()).hexdigest() == file["sha256"]


def test_the_list_has_every_set_within_80_columns(mbb):
    lines = mbb("fetch", "--list").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == list(catalog())
    assert max(map(len, lines)) <= 80


def test_the_list_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mbbcli", "fetch", "--list"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "pydantic", "requests", "rich"}


def test_a_set_that_the_mirror_lacks_does_not_stop_the_rest(mbb):
    result = mbb("fetch", "glass", "german")
    assert result.exit_code == 1
    assert "Not fetched: glass." in result.stderr
    assert result.stdout.startswith("german:")


@pytest.mark.skipif(sys.platform == "win32", reason="its file names hold no control codes")
def test_control_codes_in_a_path_are_spelt_out(mbb, tmp_path, monkeypatch):
    folder = tmp_path / "a\x07b"
    folder.mkdir()
    monkeypatch.setenv("MBB_DATA_DIR", str(folder))
    monkeypatch.setattr("mbbcli.data.catalog.download.SHIPPED", folder)
    assert "a\\x07b" in (failed := mbb("fetch", "glass", "--mirror", folder).stderr)
    monkeypatch.setattr("mbbcli.cli.fetch.fetch_files", lambda entry, mirror: [])
    assert "a\\x07b" in (described := mbb("fetch", "german").stdout)
    assert "\x07" not in failed + described


@pytest.mark.parametrize("args", [[], ["german", "--all"], ["--all", "--list"], ["germn"]])
def test_wrong_calls(mbb, args):
    result = mbb("fetch", *args)
    assert (result.exit_code, result.stdout) == (2, "")
