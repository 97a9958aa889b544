"""Users' own code, named as module:name."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from mbbcli.errors import WrongCallError


def is_import_path(name: str) -> bool:
    return ":" in name


def search_in(folder: str) -> None:
    """Let imports find the modules in `folder`, after the installed ones."""
    if folder not in sys.path:
        sys.path.append(folder)


@contextmanager
def loading(role: str, path: str, folder: str = "the current folder") -> Iterator[None]:
    """What the code prints stays out of the results, and what it raises becomes one line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise WrongCallError(
            f"Cannot load the {role} {path} ({type(error).__name__}: {error}). Write it as "
            f"module:name, with the module installed or in {folder}."
        ) from None
