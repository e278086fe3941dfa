"""A CMake project's name, version, description and licence."""

import re
from contextlib import suppress
from pathlib import Path

from forgeline.errors import InputError
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.cmake.variables import is_known
from forgeline.scaffold.project import Project, is_version, package_name
from forgeline.util.files import read_text, shown

_LICENSE_FILE = re.compile(r"(licen[cs]e|copying)([._-].*)?", re.IGNORECASE)
# Telling words of each licence, the more particular first.
_LICENSES = {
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


def described(root: Path, survey: Survey) -> Project:
    """A project with only its metadata filled in."""
    call = next(iter(survey.named("project")), None)
    if call is None:
        raise InputError(
            "has no project() call",
            fix="Name the folder of the top CMakeLists.txt.",
            file=shown(root / "CMakeLists.txt"),
        )
    name, version, summary, homepage = (
        text if text and is_known(text) else ""
        for text in (call.arguments[0], *map(call.after, ("VERSION", "DESCRIPTION", "HOMEPAGE_URL")))
    )
    licence = license_in(root)
    return Project(
        name=package_name(name or root.name),
        version=version if is_version(version) else Project.version,
        summary=summary,
        homepage=homepage,
        license=spdx(licence) if licence else "",
        license_file=licence.name if licence else "",
    )


def license_in(folder: Path) -> Path | None:
    named = (path for path in sorted(folder.iterdir()) if _LICENSE_FILE.fullmatch(path.name))
    return next((path for path in named if path.is_file()), None)


def spdx(path: Path) -> str:
    """The name of the licence in a file, if it is a common one."""
    with suppress(InputError):
        text = " ".join(read_text(path)[:5000].lower().split())
        return next((name for name, words in _LICENSES.items() if re.search(words, text)), "")
    return ""
