"""The error that the parsers of packages and binaries raise."""


class MalformedError(Exception):
    """A file is malformed. The readers catch this and set `damage`."""
