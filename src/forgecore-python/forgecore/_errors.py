"""One exception for each status of the C API. Each is also the built-in that Python code expects."""


class Error(Exception):
    """The base of forgecore's exceptions."""


class ArgumentError(Error, ValueError):
    """A value out of range, or the wrong element type."""


class ShapeError(Error, ValueError):
    """Incompatible dimensions."""


class OutOfMemoryError(Error, MemoryError):
    """Out of host or GPU memory."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written."""


class FormatError(Error, ValueError):
    """Corrupt data, or a format version that is too new."""


class LimitError(Error, ValueError):
    """Input over a documented size limit."""


class UnavailableError(Error, RuntimeError):
    """The GPU, a library or an add-on cannot be used here. The message says what to install."""


class BackendError(Error, RuntimeError):
    """A driver or library call failed."""


class FallbackWarning(RuntimeWarning):
    """A GPU build fell back to the CPU."""


BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: ShapeError,
    3: OutOfMemoryError,
    4: FileError,
    5: FormatError,
    6: LimitError,
    7: UnavailableError,
    8: BackendError,
}
