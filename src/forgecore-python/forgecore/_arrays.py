"""Validate NumPy arrays before they are passed to C."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from forgecore._errors import ArgumentError, ShapeError

Array = NDArray[np.floating[Any]]

# In the order of fc_dtype.
DTYPES: tuple[np.dtype[np.floating[Any]], ...] = (np.dtype(np.float32), np.dtype(np.float64))


def dtype_code(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in DTYPES:
        raise ArgumentError(f"elements are float32 or float64, not {np.dtype(dtype)}; convert with astype")
    return DTYPES.index(np.dtype(dtype))


def readable(values: ArrayLike, name: str, dimensions: int) -> NDArray[Any]:
    """The array itself if C can read its memory layout, or else a copy."""
    array = np.asarray(values)
    if array.ndim != dimensions:
        raise ShapeError(f"{name} has shape {array.shape}, but must have {dimensions} dimensions")
    return np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])


def writable(array: NDArray[Any], name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """An output is never copied, since the caller would not see the result."""
    if not (isinstance(array, np.ndarray) and array.flags.carray):
        raise ArgumentError(f"{name} must be a writable, C-contiguous array")
    if dtype is not None and array.dtype != dtype:
        raise ArgumentError(f"{name} is {array.dtype} but must be {np.dtype(dtype)}")
    return array
