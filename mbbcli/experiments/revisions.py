"""What code a trial's result depends on, so that an edit or an upgrade never gets an old one."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from mbbcli import __version__
from mbbcli.data.dataset import digest
from mbbcli.errors import MbbError
from mbbcli.experiments.imported import imported, is_import_path, module_revision
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.peers import PEERS

PACKAGE = Path(__file__).parent.parent
PRESENTATION = {"cli", "report"}  # the folders that decide no result
LIBRARIES = ("lightgbm", "numpy", "pandas", "scipy")


def revision(method: str, settings: Mapping[str, Any], folder: str) -> str:
    parts = [__version__, _source(), *map(_library, LIBRARIES)]
    if is_import_path(method):
        parts.append(imported(method, folder).revision)
    elif method not in METHODS:
        parts.append(_library(PEERS[method].library, needed_by=method))
    if objective := own_objective(settings):
        parts.append(module_revision(objective, folder))
    return " ".join(parts)


def own_objective(settings: Mapping[str, Any]) -> str | None:
    objective: str = settings.get("objective", "")
    return objective if is_import_path(objective) else None


@cache  # as Python caches modules: the revision stays that of the code in memory
def _source() -> str:
    files = (file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.py"))
    deciding = sorted(file.as_posix() for file in files if file.parts[0] not in PRESENTATION)
    return digest(*((PACKAGE / name).read_text("utf-8").encode() for name in deciding))


@cache
def _library(name: str, needed_by: str = "mbb") -> str:
    try:
        return f"{name}=={metadata.version(name)}"
    except metadata.PackageNotFoundError:
        raise MbbError(
            f"The method {needed_by} needs a package that is not installed: pip install {name}"
        ) from None
