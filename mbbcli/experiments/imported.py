"""Users' own code, named by import path."""

import ast
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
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


def search_in(folder: str) -> None:
    """Let imports find the modules in `folder`, after the installed ones."""
    if folder not in sys.path:
        sys.path.append(folder)


@cache  # as Python caches the module: the revision stays that of the code in memory
def imported(path: str, folder: str) -> Imported:
    """Load `module:name`, from the installed packages or else from `folder`."""
    search_in(folder)
    try:
        with redirect_stdout(sys.stderr):
            found = Imported(resolve_name(path), module_revision(path, folder))
            estimator = found.build(seed=0)
    except (Exception, SystemExit) as error:
        raise WrongCallError(
            f"Cannot load the method {path} ({type(error).__name__}: {error}). Write it as "
            f"module:name, with the module installed or in {folder}."
        ) from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise WrongCallError(f"{path} gives no estimator: it needs `fit` and `predict` methods.")
    return found


@cache
def module_revision(path: str, folder: str) -> str:
    """A hash of a module, of the user's modules that it imports, and of libraries' versions."""
    search_in(folder)
    module_name = path.partition(":")[0]
    file = Path(str(import_module(module_name).__file__))
    files, packages = {file}, {module_name.partition(".")[0]}
    if INSTALLED.isdisjoint(file.parts):
        root = file.parents[module_name.count(".") + (file.stem == "__init__")]
        _follow_imports(file, root, files, packages)
    installed = metadata.packages_distributions()
    libraries = sorted({name for package in packages for name in installed.get(package, ())})
    versions = repr([(name, metadata.version(name)) for name in libraries])
    return digest(versions.encode(), *(file.read_bytes() for file in sorted(files)))


def _follow_imports(file: Path, root: Path, seen: set[Path], packages: set[str]) -> None:
    for parts in _imported_names(file, root):
        packages.update(parts[:1])
        parents = (root.joinpath(*parts[:end], "__init__.py") for end in range(1, len(parts) + 1))
        for other in (root / f"{'/'.join(parts)}.py", *parents):
            if other not in seen and other.is_file():
                seen.add(other)
                _follow_imports(other, root, seen, packages)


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
