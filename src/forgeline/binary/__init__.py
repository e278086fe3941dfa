"""Read packages, ELF files and GPU code. Nothing is executed, and no toolkit is needed."""

from forgeline.binary.archive import read_archive
from forgeline.binary.errors import MalformedError
from forgeline.binary.gpu_model import GpuImage
from forgeline.binary.metadata import read_paths
from forgeline.binary.model import Binary, Metadata, Package, PackageFile
from forgeline.binary.unpacked import read_environment, read_single, read_unpacked

__all__ = [
    "Binary",
    "GpuImage",
    "MalformedError",
    "Metadata",
    "Package",
    "PackageFile",
    "read_archive",
    "read_environment",
    "read_paths",
    "read_single",
    "read_unpacked",
]
