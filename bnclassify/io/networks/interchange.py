"""The supported network file formats, and a reader that chooses one by suffix."""

import os
import re
from collections.abc import Collection, Hashable
from pathlib import Path

from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.core.nodes import compile_nodes
from bnclassify.data.schema import Schema
from bnclassify.io.networks import bif, net, xdsl, xmlbif
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError, check_choice
from bnclassify.utils.files import PathLike

EXPORT_FORMATS = {
    ".bif": bif,
    **dict.fromkeys((".xmlbif", ".bifxml", ".xml"), xmlbif),
    ".xdsl": xdsl,
    **dict.fromkeys((".net", ".hugin"), net),
}
"""The module that reads and writes the files with each suffix."""

IMPORT_FORMATS = {**EXPORT_FORMATS, ".oobn": net}
"""The module that reads the files with each suffix."""

_XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")


def get_suffix(path: PathLike, suffixes: Collection[str]) -> str:
    """Return the suffix of a path, which must be one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    check_choice("The suffix of the path", suffix, suffixes)
    return suffix


def read_network(
    path: PathLike, target: Hashable, encoding: str | None
) -> tuple[Schema, NetworkMixture]:
    """Return the network at `path`. An invalid file raises a ValueError that names the path."""
    format_module = IMPORT_FORMATS[get_suffix(path, IMPORT_FORMATS)]
    with Path(path).expanduser().open("rb") as file:
        content = file.read(limits.NETWORK_FILE_BYTES + 1)
    if format_module is bif and _XML_START.match(
        content
    ):  # Weka's users give XMLBIF this suffix too
        format_module = xmlbif
    try:
        if len(content) > limits.NETWORK_FILE_BYTES:
            raise LimitError(f"It is past the limit of {limits.NETWORK_FILE_BYTES:,} bytes.")
        return compile_nodes(format_module.read_nodes(content, encoding), target)
    except ValueError as error:
        error_type = LimitError if isinstance(error, LimitError) else ValueError
        raise error_type(f"Cannot read {os.fspath(path)}: {error}") from None
