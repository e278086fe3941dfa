"""The errors that stop a command. What a command finds wrong is a `Finding`, not an exception."""

from pathlib import Path
from typing import ClassVar


class ForgelineError(Exception):
    """The base of forgeline's errors. It carries the cause, the file and line, and a fix."""

    exit_status: ClassVar[int] = 1
    rule: ClassVar[str] = "failed"

    def __init__(
        self, message: str, *, fix: str = "", file: Path | str | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.file = None if file is None else str(file)
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class InputError(ForgelineError):
    """Bad usage, or a file that cannot be read as what it should be."""

    exit_status = 2
    rule = "bad-input"


class NothingSelectedError(ForgelineError):
    """The selection, or the recipe's own skips, left no variant."""

    exit_status = 3
    rule = "nothing-selected"


class UnavailableError(ForgelineError):
    """A tool, the network or the disk failed; the input may be fine."""

    exit_status = 4
    rule = "unavailable"


def from_os_error(error: OSError) -> ForgelineError:
    """A file where a folder should be, or the reverse, is bad input. Anything else is an outage."""
    if isinstance(error, NotADirectoryError | FileExistsError):
        fix = "Name another path, or move that file."
        return InputError("a file is in the way of this folder", file=error.filename, fix=fix)
    if isinstance(error, IsADirectoryError):
        return InputError("is a folder", file=error.filename2 or error.filename, fix="Name a file.")
    fix = "Check the path, its permissions and the free disk space, then run the command again."
    return UnavailableError(error.strerror or str(error), file=error.filename, fix=fix)
