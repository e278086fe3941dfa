"""Feed-forward models."""

from ctypes import byref, c_int, c_int64
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from forgecore import _core, _operands
from forgecore._arrays import DTYPES, Array, dtype_code
from forgecore._context import Context
from forgecore._core import Activation
from forgecore._native import Checked, Handle, StrPath, enum, file_name
from forgecore._operands import Matrix, Operand


class Model:
    """Layers y = activation(x @ weights + bias), with the weights in a context's memory."""

    def __init__(self, context: Context, dtype: DTypeLike = np.float32) -> None:
        self._open(context, _core.model_create, dtype_code(dtype))

    @classmethod
    def load(cls, context: Context, path: StrPath) -> Self:
        """Reads a model file. A corrupt one raises FormatError."""
        model = cls.__new__(cls)
        model._open(context, _core.model_load, file_name(path))
        return model

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        return DTYPES[self._signature()[0]]

    @property
    def inputs(self) -> int:
        """The width of an input row."""
        return self._signature()[1]

    @property
    def outputs(self) -> int:
        """The width of an output row."""
        return self._signature()[2]

    def add_layer(
        self, weights: Array | Matrix, bias: Array | Matrix, activation: Activation = "identity"
    ) -> None:
        """Appends a layer, copying `weights` (inputs x outputs) and `bias`."""
        matrix, offsets = _operands.dense(weights, "weights"), _operands.row(bias, "bias")
        code = enum(activation, "activation", _core.ACTIVATIONS)
        self._context._call(_core.model_add_layer, self._handle, matrix._handle, offsets._handle, code)

    def save(self, path: StrPath) -> None:
        """Replaces `path` atomically: a failure leaves an existing file unchanged."""
        self._context._call(_core.model_save, self._handle, file_name(path))

    def __call__(self, x: Operand, *, out: Operand | None = None) -> Operand:
        """Evaluates one sample for each row of `x`."""
        samples = _operands.dense(x, "x")
        if out is None:
            out = self._context._result(x, (samples.shape[0], self.outputs), self.dtype)
        self._context._call(_core.model_eval, self._handle, samples._handle, _operands.output(out)._handle)
        return out

    def _open(self, context: Context, create: Checked, argument: object) -> None:
        self._context = context
        with context._lock:
            self._handle = Handle(create, _core.model_destroy, context._handle, argument)

    def _signature(self) -> tuple[int, int, int]:
        dtype, inputs, outputs = c_int(), c_int64(), c_int64()
        self._context._call(_core.model_signature, self._handle, byref(dtype), byref(inputs), byref(outputs))
        return dtype.value, inputs.value, outputs.value
