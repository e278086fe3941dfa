"""Check that each binary's RPATH or RUNPATH, or Windows' search, leads to the libraries that it needs."""

import posixpath
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.load_report import LoadFailure
from forgeline.audit.loader import folder_of
from forgeline.audit.system_dlls import OFTEN_INSTALLED
from forgeline.audit.windows_loader import is_on_path
from forgeline.binary import Binary, Package
from forgeline.findings import Finding
from forgeline.rules.audit import BAD_RPATH, MISSING_LIBRARY
from forgeline.util.text import join_words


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
    """Libraries that are in the environment, but in no folder that the loader searches."""
    package, loading = context.package, context.environment.loading
    if package.is_for_windows:
        yield from _unreachable_dlls(context)
        return
    groups: dict[tuple[str, bool], dict[str, list[Binary]]] = {}
    for failure in loading.of_kind("library"):
        found = loading.elsewhere(failure)
        own = [path for path in found if path in package.files]
        # A dependency loads its private libraries before any plug-in, and so may a program that names one.
        reachable = own or [path for path in found if posixpath.dirname(path) == "lib"]
        is_preloaded = failure.entry.kind == "library" and failure.name in package.names
        if reachable and not is_preloaded:
            is_certain = bool(own) and failure.is_fatal and _runs_without_activation(package, failure.entry)
            users = groups.setdefault((posixpath.dirname(reachable[0]) or ".", is_certain), {})
            users.setdefault(failure.name, []).append(failure.binary)
    for (folder, is_certain), users in groups.items():
        binaries = [binary for group in users.values() for binary in group]
        way = posixpath.relpath(f"/{folder}", f"/{posixpath.dirname(binaries[0].path)}")
        entry = f"$ORIGIN/{way}".removesuffix("/.")
        yield BAD_RPATH.finding(
            f"the run path of {paths_of(binaries)} does not lead to {folder}/\n"
            f"Needed from there: {join_words(users)}.",
            fix=f"Add {entry} to the run path of {binaries[0].path}.",
            severity="error" if is_certain else "warning",
        )


def _unreachable_dlls(context: AuditContext) -> Iterator[Finding]:
    loading = context.environment.loading
    may_extend_path = any(_activates(provider.files) for provider in loading.prefix.providers)
    groups: dict[tuple[str, bool], list[LoadFailure]] = {}
    for failure in loading.of_kind("library"):
        if failure.library:
            yield MISSING_LIBRARY.finding(
                f"Windows finds {failure.library}, which is for another processor\n"
                f"Needed by {failure.binary.path}.",
                fix="Build the two for the same processor.",
                severity="error"
                if failure.is_fatal and failure.binary.linkage.machine != "PE_I386"
                else "warning",
            )
        elif found := loading.elsewhere(failure):
            is_certain = failure.is_fatal and is_on_path(failure.entry.path) and not may_extend_path
            is_certain &= not OFTEN_INSTALLED.fullmatch(failure.name)
            groups.setdefault((posixpath.dirname(found[0]), is_certain), []).append(failure)
    for (folder, is_certain), failures in groups.items():
        yield MISSING_LIBRARY.finding(
            f"Windows does not look for {join_words(f.name for f in failures)} in {folder}/\n"
            f"Needed by {paths_of(failure.binary for failure in failures)}.",
            fix="Install DLLs into Library/bin: in CMake, as the RUNTIME DESTINATION.",
            severity="error" if is_certain else "warning",
        )


def _activates(paths: Iterable[str]) -> bool:
    return any(path.startswith(("etc/conda/activate.d/", "etc/conda/env_vars.d/")) for path in paths)


def _runs_without_activation(package: Package, binary: Binary) -> bool:
    """Whether it is a program on PATH, with no activation script that could set LD_LIBRARY_PATH."""
    is_on_the_path = binary.kind == "program" and posixpath.dirname(binary.path) == "bin"
    return is_on_the_path and not _activates(package.files)


def _entry_problem(package: Package, binary: Binary, entry: str) -> str | None:
    placeholder = package.metadata.listed_file(binary.path).placeholder
    if (folder := folder_of(entry, posixpath.dirname(binary.path), placeholder)) is not None:
        escapes = package.metadata.name and posixpath.normpath(folder).split("/")[0] == ".."
        return f"the run path {entry} leads out of the environment" if escapes else None
    if entry.startswith("/"):
        return f"the run path {entry} is a fixed folder outside the environment"
    return f"the run path {entry or 'has an empty entry, which'} is taken from the working directory"
