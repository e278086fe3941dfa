"""Choose which of a library's headers to install, and where."""

import os
import re
from pathlib import Path

from forgeline.vsimport.cmake_model import TreePath
from forgeline.vsimport.msbuild.vcproj_names import HEADER_SUFFIXES
from forgeline.vsimport.sources.includes import POSIX_HEADERS, IncludeScan
from forgeline.vsimport.translate.context import TranslationContext

_WIZARD_HEADERS = ("stdafx.h", "pch.h", "targetver.h", "framework.h", "resource.h")
_THIRD_PARTY = re.compile(r"/(3rd|third)[_-]?party/|/(externals?|extern|vendor|deps)/", re.IGNORECASE)


def find_public_headers(context: TranslationContext, scan: IncludeScan) -> dict[str, TreePath]:
    """Return the headers to install, by their path below the prefix.

    Visual Studio does not say which headers are public, so those in a folder called include are taken to be.
    With no such folder, all are installed below the package's name, where they cannot hide another package's
    headers.
    """
    listed = [
        file for item in context.configuration.built_items("ClInclude") if (file := context.file(item.path))
    ]
    reached = [file for file in scan.headers if file.path.suffix.lower() in HEADER_SUFFIXES]
    known = listed or reached
    base = Path(os.path.commonpath([context.configuration.folder, *(file.path for file in known)]))
    own = [file for file in known if _is_own(file, base)]
    # Also install the unlisted headers that are included from the same folders.
    folders = {file.path.parent for file in own}
    own += [file for file in reached if file.path.parent in folders and _is_own(file, base)]
    public = {
        name: file for file in own if (name := name_below_include_dir(file.path.relative_to(base.parent)))
    }
    if public or not own:
        return {f"include/{name}": file for name, file in public.items()}
    common = os.path.commonpath(folders)
    return {f"include/{context.package}/{file.path.relative_to(common)}": file for file in own}


def name_below_include_dir(header: Path) -> str | None:
    """A header's name below the nearest folder called include, if there is one within three levels."""
    folders = (parent for parent in header.parents[:4] if parent.name.lower() in ("include", "inc", "api"))
    return next((str(header.relative_to(folder)) for folder in folders), None)


def _is_own(file: TreePath, base: Path) -> bool:
    is_foreign = _THIRD_PARTY.search(f"/{file.path.relative_to(base)}")
    return not is_foreign and file.path.name.lower() not in (*_WIZARD_HEADERS, *POSIX_HEADERS)
