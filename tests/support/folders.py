"""Telling whether a command changed a folder."""


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
