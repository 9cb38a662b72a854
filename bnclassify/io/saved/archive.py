"""The model file: a ZIP archive of one JSON manifest and raw arrays."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bnclassify.io.saved import records, version1, version2
from bnclassify.io.saved.values import decode_value, encode_value, map_records
from bnclassify.utils import limits
from bnclassify.utils.arrays import Array
from bnclassify.utils.errors import LimitError, require
from bnclassify.utils.files import PathLike, write_atomically

FORMAT, VERSION = "bnclassify", 3
_MIGRATIONS = {1: version1.migrate, 2: version2.migrate}
"""For each past version, the function that migrates its contents to the next."""

_MANIFEST = "model.json"


def write_archive(path: PathLike, contents: Mapping[str, Any]) -> None:
    """Save the named values in `contents` to `path`."""
    arrays: list[Array] = []
    body = {
        name: encode_value(value, arrays, records.to_record) for name, value in contents.items()
    }
    manifest = json.dumps({"format": FORMAT, "version": VERSION, **body}, allow_nan=False).encode()
    _check_size(len(manifest), len(manifest) + sum(array.nbytes for array in arrays))
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for array_index, array in enumerate(arrays):
            data = array.reshape(-1).view("u1").data
            archive.writestr(
                zipfile.ZipInfo(f"arrays/{array_index}"),
                data,
                _choose_compression(data),
                compresslevel=1,
            )


def read_archive[Result](path: PathLike, build: Callable[..., Result]) -> Result:
    """Call `build` with the values at `path`. An invalid file raises a ValueError that names it."""
    with Path(path).expanduser().open("rb") as file:
        try:
            _check_size(0, os.fstat(file.fileno()).st_size - limits.MANIFEST_BYTES)
            with zipfile.ZipFile(file) as archive:
                return build(**map_records(_read_contents(archive), records.from_record))
        except Exception as error:  # damage can surface as almost anything
            reason = str(error) if type(error) in (ValueError, LimitError) else (
                f"It is damaged, or is not a bnclassify model ({error!r})."
            )  # fmt: skip
            raise ValueError(f"Cannot load {os.fspath(path)}: {reason}") from error


def _choose_compression(data: memoryview) -> int:
    """Choose deflate only if a prefix of `data` compresses well: most probabilities do not."""
    prefix = data[: 2**14]
    is_compressible = len(zlib.compress(prefix, 1)) < len(prefix) / 3
    return zipfile.ZIP_DEFLATED if is_compressible else zipfile.ZIP_STORED


def _read_contents(archive: zipfile.ZipFile) -> dict[str, Any]:
    unread = {entry.filename: entry for entry in archive.infolist()}
    _check_size(unread[_MANIFEST].file_size, sum(entry.file_size for entry in unread.values()))

    def read_entry(name: str) -> bytearray:
        # Each entry is read once and to its stated size, so memory stays within the limit.
        entry = unread.pop(name)
        require(
            entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
            f"The entry {name!r} has the unsupported compression method {entry.compress_type}.",
        )
        content = bytearray()
        with archive.open(entry) as member:
            while chunk := member.read(2**24):
                content += chunk
        return content

    # JSON takes many times its size to parse, so a small file must not unpack to a large one.
    require(
        unread[_MANIFEST].file_size < 2**20 + 20 * unread[_MANIFEST].compress_size,
        f"{_MANIFEST} is oversized: {unread[_MANIFEST].compress_size:,} bytes unpack to "
        f"{unread[_MANIFEST].file_size:,}.",
    )
    manifest = json.loads(read_entry(_MANIFEST))
    require(manifest.pop("format") == FORMAT, "It is not a bnclassify model.")
    version = manifest.pop("version")
    require(
        version in range(1, VERSION + 1),
        f"It has format version {version!r}, and this release reads up to {VERSION}. "
        "Upgrade bnclassify to open a newer file.",
    )
    contents = {
        name: decode_value(data, lambda array_index: read_entry(f"arrays/{array_index}"))
        for name, data in manifest.items()
    }
    for old_version in range(version, VERSION):
        contents = _MIGRATIONS[old_version](contents)
    return contents


def _check_size(manifest_bytes: int, total_bytes: int) -> None:
    if manifest_bytes > limits.MANIFEST_BYTES or total_bytes > limits.FILE_BYTES:
        raise LimitError(
            f"The model is too large for a file: the limits are {limits.FILE_BYTES:,} bytes in all "
            f"and {limits.MANIFEST_BYTES:,} for its names and states."
        )
