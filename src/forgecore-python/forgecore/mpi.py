"""Sums an array over all processes that mpiexec started. Needs the package forgecore-mpi.

Every rank makes the same calls in the same order, from one thread at a time.
"""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_int64, c_void_p
from functools import cache

import numpy as np
from numpy.typing import NDArray

from forgecore._arrays import writable
from forgecore._errors import ArgumentError, Error, ShapeError
from forgecore._native import Checked

__all__ = ["allreduce", "allreduce_1bit", "rank", "ranks"]

_init = Checked("fc_mpi_init", c_void_p, c_void_p, addon="mpi")
_finalize = Checked("fc_mpi_finalize", addon="mpi")
_allreduce = Checked("fc_mpi_allreduce", c_void_p, c_int64, addon="mpi")
_allreduce_1bit = Checked("fc_mpi_allreduce_1bit", c_void_p, c_void_p, c_int64, addon="mpi")


def rank() -> int:
    """This process's rank, from 0."""
    return _world()[0]


def ranks() -> int:
    """How many processes there are: 1 without mpiexec."""
    return _world()[1]


def allreduce(values: NDArray[np.float32]) -> None:
    """Replaces `values` by their sum over all ranks."""
    with _failing_together(_allreduce, None):
        writable(values, "values", np.float32)
    _allreduce(values.ctypes.data, values.size)


def allreduce_1bit(values: NDArray[np.float32], residual: NDArray[np.float32]) -> None:
    """An approximate `allreduce` that sends about one bit per value.

    `residual` starts as zeros and is kept from call to call. It holds the quantisation error,
    so the running total of the results tracks that of `allreduce`.
    """
    with _failing_together(_allreduce_1bit, None, None):
        writable(values, "values", np.float32)
        if writable(residual, "residual", np.float32).shape != values.shape:
            raise ShapeError(f"residual has shape {residual.shape} and values {values.shape}")
        if np.may_share_memory(values, residual):
            raise ArgumentError("values and residual overlap")
    _allreduce_1bit(values.ctypes.data, residual.ctypes.data, values.size)


@cache
def _world() -> tuple[int, int]:
    """Initialises MPI on first use, unless the program already has."""
    own, count = c_int64(), c_int64()
    _init(byref(own), byref(count))
    atexit.register(_finalize)
    return own.value, count.value


@contextmanager
def _failing_together(collective: Checked, *nulls: None) -> Iterator[None]:
    """If this rank's arguments are invalid, makes the other ranks fail too instead of hanging."""
    _world()
    try:
        yield
    except Error:
        with suppress(Error):
            collective(*nulls, -1)
        raise
