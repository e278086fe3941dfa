"""Check that a package contains the files that it lists, undamaged."""

import posixpath
from collections.abc import Iterator

from forgeline.audit.context import AuditContext
from forgeline.binary import PackageFile
from forgeline.findings import Finding, Severity
from forgeline.platforms import system_of
from forgeline.rules.audit import CORRUPT_PACKAGE, UNCHECKED_LIBRARIES
from forgeline.util.text import join_words


def package_is_readable(context: AuditContext) -> Iterator[Finding]:
    if (package := context.package).damage:
        yield CORRUPT_PACKAGE.finding(f"{package.label} cannot be read: {package.damage}")


def files_match_list(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if (listed := package.metadata.listed) is None:
        return
    # An environment changes for good reasons too: packages overwrite each other, and images drop caches.
    severity: Severity = "warning" if package.installed else "error"
    fix = "Install the package again." if package.installed else None
    expected = (path for path in listed if not (package.installed and path.endswith(".pyc")))
    if absent := [path for path in expected if path not in package.files]:
        message = f"files that the package lists are missing: {join_words(absent)}"
        yield CORRUPT_PACKAGE.finding(message, severity=severity, fix=fix)
    if changed := [path for path, file in package.files.items() if _differs(file, listed.get(path, file))]:
        message = f"files differ from the size or SHA-256 that the package lists: {join_words(changed)}"
        yield CORRUPT_PACKAGE.finding(message, severity=severity, fix=fix)
    if extra := [path for path in package.files if path not in listed]:
        message = f"files are not in the package's list, and will not be installed: {join_words(extra)}"
        yield CORRUPT_PACKAGE.finding(message, severity="warning")


def binaries_are_readable(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    for binary in package.binaries:
        if binary.damage:
            in_use = not package.metadata.name or posixpath.dirname(binary.path) in (
                "bin",
                "lib",
                "Library/bin",
            )
            message = f"{binary.path} is damaged: {binary.damage}"
            yield CORRUPT_PACKAGE.finding(message, severity="error" if in_use else "warning")
    if system_of(package.metadata.subdir).binary_format not in ("ELF", "PE"):
        message = (
            f"only Linux and Windows binaries are read, and this package is for {package.metadata.subdir}"
        )
        yield UNCHECKED_LIBRARIES.finding(message, fix="")


def _differs(found: PackageFile, listed: PackageFile) -> bool:
    if found.link is not None or listed.link is not None:  # the builders disagree on what a link's hash is
        return False
    pairs = ((found.size, listed.size), (found.sha256, listed.sha256))
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)
