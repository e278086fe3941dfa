"""Contexts and their operations."""

import ctypes
import json
import threading
import warnings
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from forgecore import _core, _operands
from forgecore._arrays import DTYPES, Array, dtype_code
from forgecore._core import Activation, Backend, Distribution
from forgecore._errors import ArgumentError, FallbackWarning
from forgecore._native import Checked, Handle, enum, integer, text
from forgecore._operands import Csr, Matrix, Operand


def info() -> dict[str, Any]:
    """The build, the loaded BLAS, the GPUs and the add-ons, as `forgecore info --json` gives them."""
    report = ctypes.c_char_p()
    _core.info(_core.FORMAT_JSON, ctypes.byref(report))
    facts: dict[str, Any] = json.loads(text(report.value or b""))
    return facts


class Context:
    """Where the work runs. Threads may share a context; a lock serialises their calls.

    With "auto" that is the GPU if this build supports it, and otherwise the CPU; a GPU build then
    says why in a FallbackWarning. With "cuda" it is the GPU or an UnavailableError.
    """

    def __init__(self, backend: Backend = "auto", device: int = 0) -> None:
        arguments = enum(backend, "backend", _core.BACKENDS), integer(device, "device", ctypes.c_int)
        self._handle = Handle(_core.context_create, _core.context_destroy, *arguments)
        self._lock = threading.Lock()
        if reason := text(_core.context_fallback_reason(self._handle)):
            warnings.warn(f"forgecore uses the CPU: {reason}", FallbackWarning, stacklevel=2)

    @property
    def backend(self) -> Backend:
        """Either "cpu" or "cuda"."""
        code: int = _core.context_backend(self._handle)
        return _core.BACKENDS[code]

    def zeros(self, shape: tuple[int, int], dtype: DTypeLike = np.float32) -> Matrix:
        """A matrix of zeros in this context's memory."""
        code = dtype_code(dtype)
        rows, cols = (integer(size, "shape") for size in shape)
        with self._lock:
            handle = Handle(_core.matrix_create, _core.matrix_destroy, self._handle, code, rows, cols)
        return Matrix(shape=(rows, cols), dtype=DTYPES[code], _handle=handle, _lock=self._lock)

    def upload(self, array: Array) -> Matrix:
        """Copies an array into this context's memory."""
        source = _operands.dense(array, "array")
        matrix = self.zeros(source.shape, source.dtype)
        self._call(_core.matrix_copy, source._handle, matrix._handle)
        return matrix

    def matmul(
        self, a: Operand, b: Operand, *, alpha: float = 1, beta: float = 0, out: Operand | None = None
    ) -> Operand:
        """alpha * a @ b + beta * out."""
        (left, flip_a), (right, flip_b) = _operands.factor(a, "a"), _operands.factor(b, "b")
        if out is None:
            if beta != 0:
                raise ArgumentError("beta scales out, so it needs one")
            shape = left.shape[1 if flip_a else 0], right.shape[0 if flip_b else 1]
            out = self._result(a, shape, left.dtype)
        product = _operands.output(out)._handle
        self._call(
            _core.gemm, self._handle, flip_a, flip_b, alpha, left._handle, right._handle, beta, product
        )
        return out

    def spmm(self, a: Csr, b: Operand, *, out: Operand | None = None) -> Operand:
        """a @ b, for sparse a."""
        left, right = _operands.sparse(a), _operands.dense(b, "b")
        if out is None:
            out = self._result(b, (a.shape[0], right.shape[1]), right.dtype)
        self._call(_core.spmm, self._handle, left, right._handle, _operands.output(out)._handle)
        return out

    def fill_random(self, out: Operand, distribution: Distribution = "uniform", *, seed: int) -> Operand:
        """Fills `out` with uniform (0, 1] or standard normal values, reproducibly for each back end."""
        arguments = (
            enum(distribution, "distribution", _core.DISTRIBUTIONS),
            integer(seed, "seed", ctypes.c_uint64),
        )
        self._call(_core.random, self._handle, *arguments, _operands.output(out)._handle)
        return out

    def bias_activation(
        self, x: Operand, bias: Array | Matrix, activation: Activation, *, out: Operand | None = None
    ) -> Operand:
        """activation(x + bias), with one bias for each column. `out=x` works in place."""
        offsets, code = _operands.row(bias, "bias"), enum(activation, "activation", _core.ACTIVATIONS)
        # The core checks this too, but by then x has been copied over the bias.
        if out is not None and _operands.overlap(offsets, _operands.output(out)):
            raise ArgumentError("the output overlaps an input")
        out = self._start_from(x, out)
        self._call(_core.bias_activation, self._handle, offsets._handle, code, _operands.output(out)._handle)
        return out

    def softmax(self, x: Operand, *, out: Operand | None = None) -> Operand:
        """The softmax of each row. `out=x` works in place."""
        out = self._start_from(x, out)
        self._call(_core.softmax, self._handle, _operands.output(out)._handle)
        return out

    def _call(self, function: Checked, *arguments: object) -> None:
        with self._lock:
            function(*arguments)

    def _result(self, like: Operand, shape: tuple[int, int], dtype: np.dtype[np.floating[Any]]) -> Operand:
        """A new output of the input's type: an array or a Matrix."""
        result: Any = self.zeros(shape, dtype) if isinstance(like, Matrix) else np.empty(shape, dtype)
        return cast("Operand", result)

    def _start_from(self, x: Operand, out: Operand | None) -> Operand:
        """The output of an operation that the core does in place, initialised from the input."""
        if out is x:
            return x
        source = _operands.dense(x, "x")
        if out is None:
            out = self._result(x, source.shape, source.dtype)
        self._call(_core.matrix_copy, source._handle, _operands.output(out)._handle)
        return out
