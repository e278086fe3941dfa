from support.binaries import cc  # noqa: F401
