"""y = ax + y on NumPy arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vecmath import _native
from vecmath._native import device

__all__ = ["axpy", "device"]


def axpy(a: float, x: ArrayLike, y: ArrayLike) -> NDArray[np.float32]:
    result = np.array(y, dtype=np.float32)
    _native.axpy(a, np.ascontiguousarray(x, dtype=np.float32), result)
    return result
