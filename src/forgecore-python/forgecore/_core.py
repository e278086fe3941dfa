"""The ctypes declarations for forgecore.h."""

from ctypes import c_char_p, c_double, c_int, c_int64, c_uint64
from ctypes import c_void_p as pointer
from typing import Literal, get_args

from forgecore._native import Checked, Function

# Each in the order of its C enum.
Backend = Literal["auto", "cpu", "cuda"]
Distribution = Literal["uniform", "normal"]
Activation = Literal["identity", "relu", "sigmoid", "tanh", "softmax"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)
DISTRIBUTIONS = get_args(Distribution)
ACTIVATIONS = get_args(Activation)
FORMAT_JSON = 1

info = Checked("fc_info", c_int, pointer)

context_create = Checked("fc_context_create", c_int, c_int, pointer)
context_destroy = Function("fc_context_destroy", pointer, returns=None)
context_backend = Function("fc_context_backend", pointer, returns=c_int)
context_fallback_reason = Function("fc_context_fallback_reason", pointer, returns=c_char_p)

matrix_wrap = Checked("fc_matrix_wrap", c_int, c_int64, c_int64, pointer, pointer)
matrix_create = Checked("fc_matrix_create", pointer, c_int, c_int64, c_int64, pointer)
matrix_copy = Checked("fc_matrix_copy", pointer, pointer)
matrix_destroy = Function("fc_matrix_destroy", pointer, returns=None)
csr_wrap = Checked("fc_csr_wrap", c_int, c_int64, c_int64, c_int64, pointer, pointer, pointer, pointer)
csr_destroy = Function("fc_csr_destroy", pointer, returns=None)

gemm = Checked("fc_gemm", pointer, c_int, c_int, c_double, pointer, pointer, c_double, pointer)
spmm = Checked("fc_spmm", pointer, pointer, pointer, pointer)
random = Checked("fc_random", pointer, c_int, c_uint64, pointer)
bias_activation = Checked("fc_bias_activation", pointer, pointer, c_int, pointer)
softmax = Checked("fc_softmax", pointer, pointer)

model_create = Checked("fc_model_create", pointer, c_int, pointer)
model_load = Checked("fc_model_load", pointer, c_char_p, pointer)
model_destroy = Function("fc_model_destroy", pointer, returns=None)
model_add_layer = Checked("fc_model_add_layer", pointer, pointer, pointer, c_int)
model_save = Checked("fc_model_save", pointer, c_char_p)
model_signature = Checked("fc_model_signature", pointer, pointer, pointer, pointer)
model_eval = Checked("fc_model_eval", pointer, pointer, pointer)
