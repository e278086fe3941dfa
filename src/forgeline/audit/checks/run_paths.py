"""Check that each binary's RPATH or RUNPATH leads to the libraries that it needs."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.providers import Dependencies
from forgeline.binary import Binary, Package, PackageFile
from forgeline.findings import Finding
from forgeline.rules.audit import BAD_RPATH
from forgeline.util.text import join_words

_ORIGIN = re.compile(r"\$(?:ORIGIN\b|\{ORIGIN\})")


def bad_entries(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    users: dict[str, list[Binary]] = {}
    for binary in libraries.loadable_binaries(package):
        for entry in binary.linkage.run_path:
            allowed = any(fnmatchcase(entry, glob) for glob in package.metadata.allowed_run_paths)
            if not allowed and (fault := _entry_problem(package, binary, entry)):
                users.setdefault(fault, []).append(binary)
    for fault, binaries in users.items():
        yield BAD_RPATH.finding(f"{fault}\nIn {paths_of(binaries)}.")


def unreachable_libraries(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    own = libraries.by_name(package.files)
    programs = [binary for binary in package.binaries if binary.kind == "program"]
    # A plug-in finds what its program has loaded before it, wherever that is.
    preloaded = package.names.union(*(program.linkage.needed for program in programs))
    misses: dict[tuple[str, bool], dict[str, list[Binary]]] = {}
    for binary, searched in _searches(package):
        for name in libraries.needed_libraries([binary]):
            folders = _folders_with(name, own, dependencies)
            is_loaded = binary.kind == "library" and name in preloaded
            if folders and searched.isdisjoint(folders) and not is_loaded:
                certain = name in own and _runs_without_activation(package, binary)
                misses.setdefault((folders[0], certain), {}).setdefault(name, []).append(binary)
    for (folder, certain), users in misses.items():
        binaries = [binary for group in users.values() for binary in group]
        way = posixpath.relpath(f"/{folder}", f"/{posixpath.dirname(binaries[0].path)}")
        entry = f"$ORIGIN/{way}".removesuffix("/.")
        yield BAD_RPATH.finding(
            f"the run path of {paths_of(binaries)} does not lead to {folder}/\n"
            f"Needed from there: {join_words(users)}.",
            fix=f"Add {entry} to the run path of {binaries[0].path}.",
            severity="error" if certain else "warning",
        )


def _searches(package: Package) -> Iterator[tuple[Binary, set[str | None]]]:
    """Each binary with the folders that it searches, unless one is a link, which may lead anywhere."""
    aliases: dict[str, list[str]] = {}
    for path in package.files:
        aliases.setdefault(libraries.resolve_links(path, package.files), []).append(path)
    for binary in libraries.loadable_binaries(package):
        # $ORIGIN is the folder that a library was opened in, which may be that of a link to it.
        opened_as = aliases.get(binary.path, []) if binary.kind == "library" else [binary.path]
        entries = binary.linkage.run_path
        searched = {_folder(package, binary, entry, path) for entry in entries for path in opened_as}
        if not any(folder in package.files for folder in searched):
            yield binary, searched


def _folders_with(name: str, own: dict[str, list[str]], dependencies: Dependencies) -> list[str]:
    """The folders that have a library. A dependency's private one is left out: its owner loads it."""
    theirs = [path for provider in dependencies.required for path in provider.paths.get(name, ())]
    if name not in own and f"lib/{name}" not in theirs:
        return []
    return [posixpath.dirname(path) or "." for path in (*own.get(name, ()), *sorted(theirs, key=len))]


def _runs_without_activation(package: Package, binary: Binary) -> bool:
    """Whether it is a program on PATH, with no activation script that could set LD_LIBRARY_PATH."""
    activates = any(
        path.startswith(("etc/conda/activate.d/", "etc/conda/env_vars.d/")) for path in package.files
    )
    return binary.kind == "program" and posixpath.dirname(binary.path) == "bin" and not activates


def _folder(package: Package, binary: Binary, entry: str, opened_as: str) -> str | None:
    """The folder that an entry names, from the root of the environment; `None` if it is not tied to that."""
    placeholder = (package.metadata.listed or {}).get(binary.path, PackageFile()).placeholder
    if origin := _ORIGIN.match(entry):
        return posixpath.normpath(f"./{posixpath.dirname(opened_as)}/{entry[origin.end() :]}")
    if placeholder and f"{entry}/".startswith(f"{placeholder}/"):
        return posixpath.normpath(f"./{entry.removeprefix(placeholder)}")
    return None


def _entry_problem(package: Package, binary: Binary, entry: str) -> str | None:
    folder = _folder(package, binary, entry, binary.path)
    if folder is not None:
        escapes = package.metadata.name and folder.split("/")[0] == ".."
        return f"the run path {entry} leads out of the environment" if escapes else None
    if entry.startswith("/"):
        return f"the run path {entry} is a fixed folder outside the environment"
    return f"the run path {entry or 'has an empty entry, which'} is taken from the working directory"
