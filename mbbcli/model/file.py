"""The .npz file of a saved model: a version, a description in JSON, and plain arrays."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mbbcli.data.limits import LIMITS
from mbbcli.engine.parts import Arrays
from mbbcli.errors import MbbError
from mbbcli.files import written_whole

FORMAT_VERSION = 3
VERSION_KEY = "mbb_format"
DESCRIPTION_KEY = "description"


def write_model_file(path: Path, description: str, arrays: Arrays) -> None:
    check_replaceable(path)
    if not _all_finite(arrays):
        raise MbbError("Training diverged, so no model is saved. Try a lower --rate.")
    text = np.frombuffer(description.encode(), np.uint8)
    entries: dict[str, Any] = {VERSION_KEY: FORMAT_VERSION, DESCRIPTION_KEY: text, **arrays}
    # As `np.savez_compressed` does it, but at the quickest level: a plug-in can be large.
    with (
        written_whole(path) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, value in entries.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, value, allow_pickle=False)


def read_model_file(path: Path) -> tuple[int, bytes, Arrays]:
    """The format version, the description and the arrays. Nothing is unpickled."""
    try:
        with path.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        raise MbbError(f"Cannot read the model {path}: {error.strerror}.") from None
    # The version is the archive's first entry, so even a cut-off model is known for one.
    if VERSION_KEY.encode() not in start and not is_model_file(path):
        raise MbbError(f"{path} is not an mbb model. `mbb train DATA --out FILE` makes one.")
    arrays = _entries(path)
    version, text = arrays.pop(VERSION_KEY, None), arrays.pop(DESCRIPTION_KEY, None)
    if version is None or version.shape or version.dtype.kind != "i" or version < 1:
        raise damaged(path, "it has no valid format version")
    if version > FORMAT_VERSION:
        raise MbbError(
            f"{path} is in model format {version}, and this mbb reads up to format "
            f"{FORMAT_VERSION}. Upgrade mbb, or train the model again."
        )
    if text is None:
        raise damaged(path, "it has no description")
    if not _all_finite(arrays):
        raise damaged(path, "it holds a number that is not finite")
    return int(version), text.tobytes(), arrays


def check_replaceable(path: Path) -> None:
    """A model may replace an earlier model or an empty file, and nothing else."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_model_file(path))):
        raise MbbError(f"{path} exists and is not an mbb model. Remove it, or give another --out.")


def damaged(path: Path, cause: str) -> MbbError:
    return MbbError(f"The model {path} is damaged: {cause}. Copy or train it again.")


def is_model_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{VERSION_KEY}.npy" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False


def _entries(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LIMITS["bytes"]:
                raise zipfile.BadZipFile
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except Exception:  # an absurd shape alone may overflow, exhaust memory or fail to parse
        raise damaged(path, "it is cut off or altered") from None


def _all_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")
