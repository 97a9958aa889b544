"""Users' own estimators, named by import path."""

import sys
from contextlib import redirect_stdout
from functools import cache, partial

from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods.peers import Peer, built


def is_import_path(name: str) -> bool:
    return ":" in name


def search_in(folder: str) -> None:
    """Let imports find the modules in `folder`, after the installed ones."""
    if folder not in sys.path:
        sys.path.append(folder)


@cache
def imported(path: str, folder: str) -> Peer:
    """Load `module:name`, from the installed packages or else from `folder`."""
    search_in(folder)
    try:
        with redirect_stdout(sys.stderr):
            estimator = built(path, rows=None, seed=0)
    except (Exception, SystemExit) as error:
        raise WrongCallError(
            f"Cannot load the method {path} ({type(error).__name__}: {error}). Write it as "
            f"module:name, with the module installed or in {folder}."
        ) from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise WrongCallError(f"{path} gives no estimator: it needs `fit` and `predict` methods.")
    return Peer(partial(built, path), library="numpy")
