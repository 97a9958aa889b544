import compileall
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import pytest
from click.testing import CliRunner
from hypothesis import settings

from mbbcli.cli import main

ROOT = Path(__file__).parent.parent

# Tests start many processes beside each other. None should compile the package anew, or keep a
# core busy with idle threads.
compileall.compile_dir(ROOT / "mbbcli", quiet=1)
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    """No test sees the user's downloads, and a stray fetch meets an empty folder, not UCI."""
    for name in "MBB_DATA_DIR", "MBB_MIRROR":
        monkeypatch.setenv(name, mkdtemp(dir=tmp_path_factory.getbasetemp()))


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
