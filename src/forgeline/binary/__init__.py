"""Reads packages, ELF files and GPU code into frozen records. It executes nothing, and needs no toolkit."""

from forgeline.binary.archive import read_archive
from forgeline.binary.metadata import read_paths
from forgeline.binary.model import Binary, File, Image, MalformedError, Metadata, Package
from forgeline.binary.unpacked import read_environment, read_single, read_unpacked

__all__ = [
    "Binary",
    "File",
    "Image",
    "MalformedError",
    "Metadata",
    "Package",
    "read_archive",
    "read_environment",
    "read_paths",
    "read_single",
    "read_unpacked",
]
