"""Reads sonames from build.ninja, since neither CMake nor Meson reports them."""

import re
from pathlib import Path


def read_sonames(build: Path) -> list[str]:
    path = build / "build.ninja"
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return re.findall(r"(?:\bSONAME = |-soname[,=])([\w.+-]+)", text)
