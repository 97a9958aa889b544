"""Users' own estimators, named by import path."""

import ast
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mbbcli.data.dataset import digest
from mbbcli.errors import WrongCallError

INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Imported:
    target: Any  # an estimator, or a class or function that gives one
    revision: str

    def build(self, seed: int) -> Any:
        """A fresh estimator, seeded wherever its author left the seed open."""
        is_instance = hasattr(self.target, "fit") and not isinstance(self.target, type)
        estimator = deepcopy(self.target) if is_instance else self.target()
        np.random.seed(seed)  # noqa: NPY002 (the user's code may draw from the global stream)
        for name, value in getattr(estimator, "get_params", dict)().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: seed})
        return estimator


def is_import_path(method: str) -> bool:
    return ":" in method


@cache  # as Python caches the module: the revision stays that of the code in memory
def imported(path: str, folder: str) -> Imported:
    """Load `module:name`, from the installed packages or else from `folder`."""
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            found = Imported(resolve_name(path), _revision(path.partition(":")[0]))
            estimator = found.build(seed=0)
    except (Exception, SystemExit) as error:
        raise WrongCallError(
            f"Cannot load the method {path} ({type(error).__name__}: {error}). Write it as "
            f"module:name, with the module installed or in {folder}."
        ) from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise WrongCallError(f"{path} gives no estimator: it needs `fit` and `predict` methods.")
    return found


def _revision(module_name: str) -> str:
    """A hash of the module's source, and of the user's own modules that it imports."""
    package = import_module(module_name.partition(".")[0])
    file = Path(str(import_module(module_name).__file__))
    files = {file}
    if INSTALLED.isdisjoint(file.parts):
        root = file.parents[module_name.count(".") + (file.stem == "__init__")]
        _follow_imports(file, root, files)
    version = str(getattr(package, "__version__", ""))
    return digest(version.encode(), *(file.read_bytes() for file in sorted(files)))


def _follow_imports(file: Path, root: Path, seen: set[Path]) -> None:
    for parts in _imported_names(file, root):
        packages = (root.joinpath(*parts[:end], "__init__.py") for end in range(1, len(parts) + 1))
        for other in (root / f"{'/'.join(parts)}.py", *packages):
            if other not in seen and other.is_file():
                seen.add(other)
                _follow_imports(other, root, seen)


def _imported_names(file: Path, root: Path) -> Iterator[list[str]]:
    """The parts of the full name of each module that `file` may import."""
    for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(root).parts[: -node.level] if node.level else ()
            module = [*package, *(node.module.split(".") if node.module else ())]
            yield module
            yield from ([*module, alias.name] for alias in node.names)
