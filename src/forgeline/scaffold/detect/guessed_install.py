"""Copies the results of a project that has no install rules into its package."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from forgeline.rules.init import NO_INSTALL_RULES
from forgeline.scaffold.detect.configuration import HEADER_SUFFIXES, Configuration
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.quoting import quote_shell
from forgeline.util.text import join_words

_EXTRA = re.compile(r"test|example|sample|demo|bench", re.IGNORECASE)
_FOLDERS = {"program": "bin", "shared": "lib", "static": "lib", "module": "lib"}


def installs_nothing(found: Configuration) -> bool:
    has_headers = any(name.startswith("include/") for name in found.installed or ())
    return not (found.error or has_headers or any(binary.is_installed for binary in found.binaries))


def with_guessed_install(
    found: Configuration, workspace: Workspace, *, built_in: str, data: Iterable[str] = ()
) -> Configuration:
    """Take its libraries, the programs that are no tests or examples, and the headers that look public."""
    binaries = [binary for binary in found.binaries if not _EXTRA.search(binary.path)] or list(found.binaries)
    if any(binary.kind != "static" for binary in binaries):  # the static ones are then linked into those
        binaries = [binary for binary in binaries if binary.kind != "static"]
    has_library = not binaries or any(binary.kind != "program" for binary in binaries)
    headers = _public_headers(found, workspace) if has_library else {}
    if not (binaries or headers):
        if found.installed:
            return found
        message = "the project installs nothing, so its package would be empty"
        return replace(found, findings=(*found.findings, found.place.finding(NO_INSTALL_RULES, message)))

    lines = ["# The project has no install rules, so this is a guess at what belongs in the package."]
    installed = {}
    for binary in binaries:
        folder, path = _FOLDERS[binary.kind], posixpath.normpath(f"{built_in}/{binary.path}")
        with_links = "*" if binary.kind == "shared" else ""
        lines.append(
            f'mkdir -p "${{PREFIX}}/{folder}" && cp -P {_quote_path(path)}{with_links} "${{PREFIX}}/{folder}"'
        )
        installed[f"{folder}/{posixpath.basename(path)}"] = workspace.source / path
    lines += (
        f'install -D -m 644 -t "${{PREFIX}}/share/${{PKG_NAME}}" {_quote_path(f"{built_in}/{p}")}'
        for p in data
    )
    if (include := workspace.project / "include") in {
        parent for path in headers.values() for parent in path.parents
    }:
        lines.append(f'cp -R {_quote_path(str(include.relative_to(workspace.source)))} "${{PREFIX}}"')
    else:
        paths = (_quote_path(str(path.relative_to(workspace.source))) for path in headers.values())
        lines += (f'install -D -m 644 -t "${{PREFIX}}/include" {path}' for path in paths)
    message = (
        f"the project installs nothing, so the build script copies {join_words([*installed, *headers], 5)}"
    )
    return replace(
        found,
        binaries=[replace(binary, is_installed=binary in binaries) for binary in found.binaries],
        installed=installed | headers,
        surely_installed=(*installed, *list(headers)[:3]),
        is_install_guessed=True,
        part=replace(found.part, install=(*found.part.install, *lines)),
        findings=(*found.findings, found.place.finding(NO_INSTALL_RULES, message)),
    )


def _public_headers(found: Configuration, workspace: Workspace) -> dict[str, Path]:
    """Those in include/, or else those that are named after the project or one of its libraries."""
    project = workspace.project
    if inside := sorted(path for path in (project / "include").rglob("*") if path.suffix in HEADER_SUFFIXES):
        return {path.relative_to(project).as_posix(): path for path in inside}
    libraries = (re.sub(r"^lib|\..*", "", posixpath.basename(binary.path)) for binary in found.binaries)
    names = {name.lower() for name in (found.metadata.name, *libraries)}
    headers = (path for folder in (project, project / "src") for path in sorted(folder.glob("*")))
    return {
        f"include/{p.name}": p for p in headers if p.suffix in HEADER_SUFFIXES and p.stem.lower() in names
    }


def _quote_path(path: str) -> str:
    plain = posixpath.normpath(path)
    return quote_shell(f"./{plain}" if plain.startswith("-") else plain)
