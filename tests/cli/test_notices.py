"""What reaches standard error is safe for a terminal, and fits it."""

import io
import logging
import sys

import pytest

from mbbcli.cli import Notices

NAME = "a\x1b[2Jb.csv"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("content", ["x,y\n" + "1,a\n2,b\n" * 5, "", None])
def test_a_files_name_cannot_steer_the_terminal(mbb, tmp_path, content):
    if content is not None:
        (tmp_path / NAME).write_text(content)
    shown = mbb("train", tmp_path / NAME, "--estimator", "kernel")
    assert r"a\x1b[2Jb.csv" in shown.stderr
    assert "\x1b" not in shown.output


def test_nor_can_a_spare_argument(mbb):
    assert r"a\x1b[2Jb.csv" in mbb("train", "one.csv", NAME).stderr


@pytest.mark.parametrize("terminal", [True, False])
def test_notices_are_wrapped_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("COLUMNS", "40")
    notice = "To use a column, give --drop-duplicates. " * 10
    Notices().emit(logging.makeLogRecord({"msg": notice}))
    lines = stream.getvalue().splitlines()
    assert max(map(len, lines)) <= 40 if terminal else lines == [notice]
    assert stream.getvalue().split() == notice.split()
