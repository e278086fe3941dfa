"""Check that the libraries that the binaries link match the package's dependencies."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.providers import Dependencies, Provider, non_virtual_names
from forgeline.binary import Binary, Package
from forgeline.conda.match_specs import build_of
from forgeline.cuda import is_driver_library, package_of_soname
from forgeline.findings import Finding, Severity
from forgeline.rules.audit import (
    MISSING_LIBRARY,
    SHIPS_DRIVER_LIBRARY,
    UNCHECKED_LIBRARIES,
    UNUSED_DEPENDENCY,
)
from forgeline.util.text import join_words

# No system promises these, so they are reported. But they are on most machines, or come with the driver of
# the hardware that a plug-in is for, so a package that relies on them is not certainly broken.
_OFTEN_PRESENT = re.compile(
    r"lib(gcc_s|stdc\+\+|X11|Xext|Xrender|ICE|SM"
    r"|OpenCL|vulkan|ze_loader|amdhip64|hiprtc|hsa-runtime64|ibverbs|rdmacm|gdrapi|xpmem)\.so\.\d+"
)

# The compilers add these to whatever they build, and interpreters are used without being linked.
_IMPLICIT = re.compile(
    r"lib(gcc|stdcxx|gfortran\d*|gomp|cxx)(-ng)?|(llvm|intel)-openmp|_openmp_mutex|python|pypy.*|perl|r-base"
)

_SHARED_LIBRARY = re.compile(r"lib/lib[^/]*\.so(\.[^/]*)?")
_DRIVER_FOLDERS = frozenset({"stubs", "compat", "cuda-compat"})


class _Diagnosis(NamedTuple):
    severity: Severity
    detail: str = ""
    fix: str | None = None


def missing_library(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    if not package.metadata.name:
        return
    outside = libraries.external_needs(package)
    lacking = {name: users for name, users in outside.items() if not dependencies.provider_of(name)}
    if dependencies.unread:
        unchecked = join_words([*lacking, "unused dependencies"], limit=20)
        why = f"The run dependencies were not read: {dependencies.unread}."
        yield UNCHECKED_LIBRARIES.finding(f"not checked: {unchecked}\n{why}")
        return
    alike: dict[tuple[_Diagnosis, str], list[str]] = {}
    for name, users in lacking.items():
        alike.setdefault((_diagnose(package, dependencies, name, users), paths_of(users)), []).append(name)
    for (cause, paths), names in alike.items():
        subject = f"{join_words(names, limit=20)} {'is' if len(names) == 1 else 'are'}"
        message = (
            f"{subject} in neither the package nor its run dependencies\nNeeded by {paths}. {cause.detail}"
        )
        yield MISSING_LIBRARY.finding(message.strip(), severity=cause.severity, fix=cause.fix)


def unused_dependency(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    if not libraries.loadable_binaries(package):
        return
    links = (file.link for file in package.files.values() if file.link)
    mentioned = set(map(libraries.stem, (*package.needed, *package.names, *links)))
    offered = {provider.about.name: _provided_libraries(provider) for provider in dependencies.required}
    used = tuple(name for name, stems in offered.items() if stems & mentioned)
    # A spec with a build string is there to select a variant, and libfoo-png may be a plug-in of libfoo.
    selectors = non_virtual_names(filter(build_of, package.metadata.depends))
    if unused := [
        name
        for name in non_virtual_names(package.metadata.depends)
        if offered.get(name)
        and name not in selectors
        and not any(f"{name}-".startswith(f"{u}-") for u in used)
    ]:
        whose = "its" if len(unused) == 1 else "their"
        message = f"depends on {join_words(unused, limit=20)}, but no file links or names {whose} libraries"
        yield UNUSED_DEPENDENCY.finding(message)


def ships_driver_library(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    named = [path for path in package.files if is_driver_library(posixpath.basename(path))]
    if shipped := [path for path in named if not libraries.folders_of(path) & _DRIVER_FOLDERS]:
        on_every_run_path = any(posixpath.dirname(path) == "lib" for path in shipped)
        message = f"the package holds {join_words(shipped)}, which only the NVIDIA driver may provide"
        yield SHIPS_DRIVER_LIBRARY.finding(message, severity="error" if on_every_run_path else "warning")


def _diagnose(package: Package, dependencies: Dependencies, name: str, users: Sequence[Binary]) -> _Diagnosis:
    # A whole system folder on the allow-list, such as /lib64/*, says nothing of what is in it.
    allowed = (glob for glob in package.metadata.allowed_missing if not re.fullmatch(r"/.*/\*+", glob))
    if any(fnmatchcase(name, posixpath.basename(glob)) for glob in allowed):
        return _Diagnosis("note", "The recipe allows this.", fix="")
    if option := next((provider for provider in dependencies.optional if name in provider.paths), None):
        status = "happens to be installed" if package.installed else "is optional"
        return _Diagnosis("note", f"{option.about.name}, which {status}, provides this.", fix="")
    certain = not _OFTEN_PRESENT.fullmatch(name) and any(libraries.is_meant_to_run(package, b) for b in users)
    severity: Severity = "error" if certain else "warning"
    for provider in dependencies.required:
        if any(other.startswith(f"{libraries.stem(name)}.so.") for other in provider.paths):
            about = provider.about
            detail = f"It is installed with {about.name} {about.version}, which has another soname."
            return _Diagnosis(
                severity, detail, f"Pin {about.name} to the version that the package was built with."
            )
    owner = package_of_soname(name)
    return _Diagnosis(severity, fix=owner and f"Add {owner} to the run requirements.")


def _provided_libraries(provider: Provider) -> set[str]:
    """A dependency's shared libraries. Empty if it also has programs or Python modules."""
    name = provider.about.name
    has_programs = any(path.startswith("bin/") for path in provider.files) and not name.startswith("lib")
    if _IMPLICIT.fullmatch(name) or has_programs or any("site-packages/" in path for path in provider.files):
        return set()
    return {libraries.stem(path) for path in provider.files if _SHARED_LIBRARY.fullmatch(path)}
