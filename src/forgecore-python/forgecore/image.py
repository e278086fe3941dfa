"""Reads a zip of images into batches of floats. Needs the package forgecore-image."""

import ctypes
from collections.abc import Iterator
from ctypes import c_char_p, c_float, c_int32, c_int64, c_void_p
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from forgecore._errors import ArgumentError
from forgecore._native import Checked, Function, Handle, StrPath, enum, file_name, integer, text

__all__ = ["Archive", "Options"]

# Each in the order of its C enum.
Color = Literal["rgb", "bgr", "grey"]
Layout = Literal["nchw", "nhwc"]

_open = Checked("fc_image_open", c_char_p, c_int64, c_void_p, addon="image")
_close = Function("fc_image_close", c_void_p, returns=None, addon="image")
_count = Function("fc_image_count", c_void_p, returns=c_int64, addon="image")
_name = Function("fc_image_name", c_void_p, c_int64, returns=c_char_p, addon="image")
_read = Checked("fc_image_read", c_void_p, c_void_p, c_int64, c_int64, c_void_p, addon="image")


@dataclass(frozen=True, kw_only=True)
class Options:
    """An image is scaled, cropped to its centre, and normalised as (pixel / 255 - mean) / stddev."""

    height: int
    width: int
    resize: int = 0  # the scaled image's shorter side; 0 for just enough to cover the crop
    color: Color = "rgb"
    layout: Layout = "nchw"
    mean: float | tuple[float, float, float] = 0  # one for all channels, or one each in their order
    stddev: float | tuple[float, float, float] = 1
    threads: int = 0  # 0 for one per core


class _NativeOptions(ctypes.Structure):
    _fields_ = (
        ("height", c_int64),
        ("width", c_int64),
        ("resize", c_int64),
        ("threads", c_int64),
        ("color", c_int32),
        ("layout", c_int32),
        ("mean", c_float * 3),
        ("stddev", c_float * 3),
    )


class Archive:
    """The images in a zip, in the order of their names. Opening it unpacks nothing.

    An entry of more than `max_entry_bytes` (0 for 256 MiB) raises LimitError when it is read.
    """

    def __init__(self, path: StrPath, *, max_entry_bytes: int = 0) -> None:
        handle = Handle(_open, _close, file_name(path), integer(max_entry_bytes, "max_entry_bytes"))
        self._handle: Handle | None = handle
        self.names = tuple(text(_name(handle, index)) for index in range(_count(handle)))

    def __len__(self) -> int:
        return len(self.names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file, once reads in other threads have finished."""
        self._handle = None

    def read(self, options: Options, first: int = 0, count: int | None = None) -> NDArray[np.float32]:
        """Reads `count` images (by default all) from index `first`. An error names the corrupt entry."""
        handle, native = self._handle, ctypes.byref(_native_options(options))
        if handle is None:
            raise ArgumentError("the archive is closed")
        count = len(self) - first if count is None else count
        if not 0 <= first <= first + count <= len(self):
            raise ArgumentError(f"cannot read {count} images from {first} on; the archive has {len(self)}")
        _read(handle, native, 0, 0, None)  # validates the options before allocating the batch
        batch = np.empty((count, *_image_shape(options)), np.float32)
        _read(handle, native, first, count, batch.ctypes.data)
        return batch

    def batches(self, options: Options, size: int) -> Iterator[NDArray[np.float32]]:
        """All images, `size` at a time. The last batch may be smaller."""
        if size < 1:
            raise ArgumentError(f"a batch holds at least one image, not {size}")
        starts = range(0, len(self), size)
        return (self.read(options, first, min(size, len(self) - first)) for first in starts)


def _image_shape(options: Options) -> tuple[int, int, int]:
    channels = 1 if options.color == "grey" else 3
    if options.layout == "nchw":
        return channels, options.height, options.width
    return options.height, options.width, channels


def _per_channel(value: float | tuple[float, float, float], name: str) -> tuple[float, ...]:
    if np.shape(value) not in {(), (1,), (3,)}:
        raise ArgumentError(f"{name} is one number or three, not {value}")
    return tuple(np.broadcast_to(value, 3).tolist())


def _native_options(options: Options) -> _NativeOptions:
    return _NativeOptions(
        height=integer(options.height, "height"),
        width=integer(options.width, "width"),
        resize=integer(options.resize, "resize"),
        threads=integer(options.threads, "threads"),
        color=enum(options.color, "color", get_args(Color)),
        layout=enum(options.layout, "layout", get_args(Layout)),
        mean=_per_channel(options.mean, "mean"),
        stddev=_per_channel(options.stddev, "stddev"),
    )
