import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from mbbcli.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    """No test sees the user's downloads, and a stray fetch meets an empty folder, not UCI."""
    monkeypatch.setenv("MBB_DATA_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("MBB_MIRROR", str(tmp_path_factory.mktemp("mirror")))


@pytest.fixture
def mbb():
    def call(*args, input=None):
        words = [str(arg) for arg in args]
        return CliRunner().invoke(main, words, input=input, catch_exceptions=False, prog_name="mbb")

    return call


@pytest.fixture
def run_manual():
    """Run the `sh` blocks of a page under docs/ as one script."""

    def run(page, cwd):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        blocks = re.findall(r"^```sh\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)
        assert blocks
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", "\n".join(blocks)],
            cwd=cwd,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
