"""Convert arrays, `Matrix` objects and SciPy's sparse matrices to C handles."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from forgecore import _core
from forgecore._arrays import Array, dtype_code, readable, writable
from forgecore._errors import ArgumentError, LimitError, ShapeError
from forgecore._native import Handle, integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix:
    """A matrix that stays in a context's memory between calls. `Context.zeros` and `upload` make one."""

    shape: tuple[int, int]
    dtype: np.dtype[np.floating[Any]]
    _handle: Handle
    _lock: AbstractContextManager[object] = field(default_factory=nullcontext)
    """The lock of the context that owns the matrix, if any."""
    _array: Array | None = None
    """The array that the matrix is a view of, if any."""

    def __repr__(self) -> str:
        return f"<forgecore.Matrix {self.shape[0]} x {self.shape[1]} {self.dtype}>"

    def numpy(self) -> Array:
        """A copy on the host."""
        array = np.empty(self.shape, self.dtype)
        with self._lock:
            _core.matrix_copy(self._handle, output(array)._handle)
        return array


# An operation returns an array for array inputs, and a Matrix for Matrix inputs.
Operand = TypeVar("Operand", Array, Matrix)


class Csr(Protocol):
    """Compressed sparse rows, such as `scipy.sparse.csr_array`."""

    @property
    def format(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def indptr(self) -> NDArray[np.integer[Any]]: ...
    @property
    def indices(self) -> NDArray[np.integer[Any]]: ...
    @property
    def data(self) -> NDArray[Any]: ...


def dense(x: Array | Matrix, name: str) -> Matrix:
    """A view of an input."""
    if isinstance(x, Matrix):
        return x
    array = readable(x, name, 2)
    rows, cols = array.shape
    arguments = (dtype_code(array.dtype), rows, cols, array.ctypes.data)
    handle = Handle(_core.matrix_wrap, _core.matrix_destroy, *arguments, keep=array)
    return Matrix(shape=(rows, cols), dtype=array.dtype, _handle=handle, _array=array)


def output(x: Array | Matrix) -> Matrix:
    return x if isinstance(x, Matrix) else dense(writable(x, "out"), "out")


def overlap(a: Matrix, b: Matrix) -> bool:
    if a._array is None or b._array is None:
        return a is b and 0 not in a.shape
    return np.may_share_memory(a._array, b._array)  # exact, as both are contiguous


def row(x: Array | Matrix, name: str) -> Matrix:
    """A vector, or a matrix of one row."""
    return dense(x if isinstance(x, Matrix) else np.atleast_2d(x), name)


def factor(x: Array | Matrix, name: str) -> tuple[Matrix, bool]:
    """A view, and whether it is transposed, which avoids copying a column-major array."""
    if isinstance(x, np.ndarray) and x.ndim == 2 and x.flags.fnc:
        return dense(x.T, name), True
    return dense(x, name), False


def sparse(a: Csr) -> Handle:
    if getattr(a, "format", None) != "csr" or len(a.shape) != 2:
        raise ArgumentError("a must be a two-dimensional CSR matrix; convert with tocsr()")
    rows, cols = (integer(size, "the shape of a") for size in a.shape)
    offsets, columns = _int32(a.indptr, "a.indptr"), _int32(a.indices, "a.indices")
    values = readable(a.data, "a.data", 1)
    if len(offsets) != rows + 1 or not 0 <= offsets[-1] <= min(len(columns), len(values)):
        raise ShapeError("a.indptr does not fit a's shape, indices and data")
    arrays = (offsets, columns, values)
    addresses = (array.ctypes.data for array in arrays)
    arguments = (dtype_code(values.dtype), rows, cols, int(offsets[-1]), *addresses)
    return Handle(_core.csr_wrap, _core.csr_destroy, *arguments, keep=arrays)


def _int32(indices: NDArray[np.integer[Any]], name: str) -> NDArray[np.int32]:
    array = readable(indices, name, 1)
    narrow = array.astype(np.int32, copy=False)
    if narrow is not array and not np.array_equal(narrow, array):
        raise LimitError(f"{name} does not fit 32-bit integers")
    return narrow
