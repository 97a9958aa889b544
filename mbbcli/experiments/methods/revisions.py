"""What code a trial's result depends on, so that an edit or an upgrade never gets an old one."""

import ast
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from mbbcli import __version__
from mbbcli.data.dataset import digest
from mbbcli.engine.settings import OPEN_CHOICES
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods import method_named
from mbbcli.plugins import is_import_path, search_in

PACKAGE = Path(__file__).parents[2]
PRESENTATION = {"cli", "report"}  # the folders that decide no result
LIBRARIES = ("lightgbm", "numpy", "pandas", "scipy")
INSTALLED = {"site-packages", "dist-packages"}


def revision(method: str, settings: Mapping[str, Any], folder: str) -> str:
    libraries = dict.fromkeys([*LIBRARIES, method_named(method, folder).library])
    paths = filter(is_import_path, [method, *(settings.get(name, "") for name in OPEN_CHOICES)])
    modules = (_module(path.partition(":")[0], folder) for path in paths)
    try:
        return " ".join([__version__, _source(), *map(_library, libraries), *modules])
    except metadata.PackageNotFoundError as error:
        raise MbbError(
            f"The method {method} needs a package that is not installed: pip install {error.name}"
        ) from None
    except (OSError, SyntaxError) as error:
        raise WrongCallError(f"Cannot read the code of the method {method}: {error}.") from None


# These are cached as Python caches modules: a revision stays that of the code in memory.
@cache
def _library(name: str) -> str:
    return f"{name}=={metadata.version(name)}"


@cache
def _source() -> str:
    files = (file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.py"))
    deciding = sorted(file.as_posix() for file in files if file.parts[0] not in PRESENTATION)
    return digest(*((PACKAGE / name).read_text("utf-8").encode() for name in deciding))


@cache
def _module(name: str, folder: str) -> str:
    """A hash of a module, of the user's modules that it imports, and of libraries' versions."""
    search_in(folder)
    file = Path(str(import_module(name).__file__))
    files, packages = {file}, {name.partition(".")[0]}
    if INSTALLED.isdisjoint(file.parts):
        root = file.parents[name.count(".") + (file.stem == "__init__")]
        _follow_imports(file, root, files, packages)
    installed = metadata.packages_distributions()
    libraries = sorted({library for package in packages for library in installed.get(package, ())})
    versions = " ".join(map(_library, libraries))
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
