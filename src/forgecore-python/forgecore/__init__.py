"""Matrix operations and feed-forward models on the CPU or a CUDA GPU, for NumPy arrays.

The add-ons are the modules `image`, `binconv` and `mpi`. Each needs its own package at first use.
"""

from forgecore import binconv, image, mpi
from forgecore._context import Context, info
from forgecore._errors import (
    ArgumentError,
    BackendError,
    Error,
    FallbackWarning,
    FileError,
    FormatError,
    LimitError,
    OutOfMemoryError,
    ShapeError,
    UnavailableError,
)
from forgecore._model import Model
from forgecore._operands import Matrix

__all__ = [
    "ArgumentError",
    "BackendError",
    "Context",
    "Error",
    "FallbackWarning",
    "FileError",
    "FormatError",
    "LimitError",
    "Matrix",
    "Model",
    "OutOfMemoryError",
    "ShapeError",
    "UnavailableError",
    "binconv",
    "image",
    "info",
    "mpi",
]
