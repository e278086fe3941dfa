"""Find absolute paths in the text files that other builds read."""

MAX_BYTES = 2**20
"""Only this much of a file is searched."""


def may_hold_paths(path: str, head: bytes) -> bool:
    """`head` is at least the first 8 bytes of a file that is not a binary."""
    return False


def absolute_paths(path: str, data: bytes) -> tuple[str, ...]:
    return ()
