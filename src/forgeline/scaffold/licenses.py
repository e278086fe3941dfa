"""Finds a project's own licence files and identifies the licence."""

import re
from collections.abc import Sequence
from pathlib import Path

from forgeline.util import files

_OWN_FILE = re.compile(
    r"(licen[cs]e|copying|unlicense)([._-](mit|apache\S*|bsd\S*|l?gpl\S*|lesser|lib|1_0))?(\.(txt|md|rst))?",
    re.IGNORECASE,
)
_SPDX_LINE = re.compile(r"\A\W*SPDX-License-Identifier: *([\w.+() -]+)")
# A phrase that identifies each licence. Of two that begin at the same place, the first listed counts.
_PHRASES = {
    "Apache-2.0 WITH LLVM-exception": "apache license,? version 2.{,15000}llvm exceptions to the apache",
    "Apache-2.0": "apache license,? version 2",
    "MPL-2.0": r"mozilla public license,? (version|v\.) 2",
    "BSL-1.0": "boost software license",
    "AGPL-3.0-only": "gnu affero general public license version 3",
    "LGPL-3.0-only": "gnu lesser general public license version 3",
    "LGPL-2.1-only": "gnu lesser general public license version 2",
    "GPL-3.0-only": "gnu general public license version 3",
    "GPL-2.0-only": "gnu general public license version 2",
    "MIT": "mit license|hereby granted, free of charge",
    "BSD-3-Clause": "bsd 3-clause|source and binary forms.{,800}endorse or promote",
    "BSD-2-Clause": "bsd 2-clause|source and binary forms",
    "ISC": "permission to use, copy, modify, and/or distribute this software for any purpose",
    "Zlib": "altered source versions must be plainly marked",
    "Unlicense": "free and unencumbered software released into the public domain",
}


def find_license_files(folder: Path) -> list[Path]:
    """The licence files in a folder or, in a repository, in the nearest folder above it that has any.

    Files such as LICENSE.zlib or LICENSE-3RD-PARTY are about bundled code, and are left out.
    """
    top = files.repository_root(folder) or folder
    for place in (folder, *(parent for parent in folder.parents if parent.is_relative_to(top))):
        if found := [p for p in sorted(place.iterdir()) if _OWN_FILE.fullmatch(p.name) and p.is_file()]:
            return found
    return []


def identify_license(paths: Sequence[Path]) -> str:
    """Return an SPDX expression for the licence in these files; empty unless it is a common one."""
    names = set(map(_identify, paths)) - {""}
    if any(name.startswith("LGPL") for name in names):  # it is an addition to the GPL, which comes with it
        names = {name for name in names if not name.startswith("GPL")}
    return " OR ".join(sorted(names))


def _identify(path: Path) -> str:
    """A file that also quotes the licences of bundled code has the project's own first."""
    text = files.read_text_or_empty(path)[:100_000]
    if declared := _SPDX_LINE.match(text):
        return declared[1].strip()
    words = " ".join(text.lower().split())
    places = {name: found.start() for name, phrase in _PHRASES.items() if (found := re.search(phrase, words))}
    return min(places, key=places.__getitem__, default="")
