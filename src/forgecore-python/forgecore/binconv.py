"""Binary (+1/-1) convolution, using XNOR and popcount. Needs the package forgecore-binconv."""

import ctypes
import math
from ctypes import byref, c_char_p, c_int64, c_void_p
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forgecore._arrays import readable
from forgecore._errors import ArgumentError, ShapeError
from forgecore._native import Checked, Function, integer, text

__all__ = ["Packed", "convolve", "kernel", "pack"]

_pack = Checked("fc_binconv_pack", c_void_p, c_int64, c_int64, c_void_p, addon="binconv")
_output_size = Checked("fc_binconv_output_size", c_void_p, c_void_p, c_void_p, addon="binconv")
_run = Checked("fc_binconv_run", c_void_p, c_void_p, c_void_p, c_void_p, addon="binconv")
_kernel = Function("fc_binconv_kernel", returns=c_char_p, addon="binconv")


class _Shape(ctypes.Structure):
    _fields_ = (
        ("batch", c_int64),
        ("height", c_int64),
        ("width", c_int64),
        ("channels", c_int64),
        ("filters", c_int64),
        ("kernel_height", c_int64),
        ("kernel_width", c_int64),
        ("stride", c_int64),
        ("padding", c_int64),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Packed:
    """Sign bits, 64 per word, as `pack` returns them."""

    words: NDArray[np.uint64]
    channels: int


def pack(values: NDArray[np.float32]) -> Packed:
    """Packs images or filters, count x height x width x channels. Below 0 is -1, and all else +1."""
    array = readable(values, "values", 4)
    if array.dtype != np.float32:
        raise ArgumentError(f"values is {array.dtype} but must be float32")
    *pixels, channels = array.shape
    words = np.empty((*pixels, _word_count(channels)), np.uint64)
    _pack(array.ctypes.data, math.prod(pixels), channels, words.ctypes.data)
    return Packed(words=words, channels=channels)


def convolve(
    images: NDArray[np.float32] | Packed,
    filters: NDArray[np.float32] | Packed,
    *,
    stride: int = 1,
    padding: int = 0,
) -> NDArray[np.float32]:
    """Cross-correlates each image with each filter, giving batch x height x width x filters.

    Padding is with zeros. Pack filters that are used more than once beforehand.
    """
    (pixels, channels), (weights, filter_channels) = _words(images, "images"), _words(filters, "filters")
    if channels != filter_channels:
        raise ShapeError(f"the images have {channels} channels and the filters {filter_channels}")
    steps = integer(stride, "stride"), integer(padding, "padding")
    shape = _Shape(*pixels.shape[:3], channels, *weights.shape[:3], *steps)
    height, width = c_int64(), c_int64()
    _output_size(byref(shape), byref(height), byref(width))
    result = np.empty((len(pixels), height.value, width.value, len(weights)), np.float32)
    _run(byref(shape), pixels.ctypes.data, weights.ctypes.data, result.ctypes.data)
    return result


def kernel() -> str:
    """The machine code that runs on this CPU: "avx2" or "baseline"."""
    return text(_kernel())


def _word_count(channels: int) -> int:
    return (channels + 63) // 64


def _words(values: NDArray[np.float32] | Packed, name: str) -> tuple[NDArray[np.uint64], int]:
    packed = values if isinstance(values, Packed) else pack(values)
    words = readable(packed.words, name, 4)
    if words.dtype != np.uint64 or words.shape[3] != _word_count(packed.channels):
        raise ArgumentError(f"{name} does not hold the packed signs of {packed.channels} channels")
    return words, packed.channels
