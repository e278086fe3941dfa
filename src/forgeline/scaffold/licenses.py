"""Finds a project's licence file and identifies the licence."""

import re
from contextlib import suppress
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import read_text

_LICENSE_FILE = re.compile(r"(licen[cs]e|copying)([._-].*)?", re.IGNORECASE)
# A phrase that identifies each licence. More specific patterns come first.
_LICENSE_PATTERNS = {
    "Apache-2.0": "apache license,? version 2",
    "MPL-2.0": "mozilla public license,? version 2",
    "BSL-1.0": "boost software license",
    "LGPL-3.0-only": "^gnu lesser general public license version 3",
    "LGPL-2.1-only": "^gnu lesser general public license version 2",
    "GPL-3.0-only": "^gnu general public license version 3",
    "GPL-2.0-only": "^gnu general public license version 2",
    "MIT": "^(the )?mit license|hereby granted, free of charge",
    "BSD-3-Clause": "bsd 3-clause|source and binary forms.*endorse or promote",
    "BSD-2-Clause": "bsd 2-clause|source and binary forms",
}


def find_license_file(folder: Path) -> Path | None:
    """Return the licence file in a folder, if there is one."""
    candidates = (path for path in sorted(folder.iterdir()) if _LICENSE_FILE.fullmatch(path.name))
    return next((path for path in candidates if path.is_file()), None)


def identify_license(path: Path) -> str:
    """Return the SPDX identifier of the licence in a file; empty unless it is a common one."""
    with suppress(InputError):
        text = " ".join(read_text(path)[:5000].lower().split())
        return next((name for name, pattern in _LICENSE_PATTERNS.items() if re.search(pattern, text)), "")
    return ""
