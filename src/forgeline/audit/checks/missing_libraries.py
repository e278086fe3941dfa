"""Check that every library that a binary needs, or opens by name, is in its environment."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from forgeline.audit import libraries, system_dlls
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.load_report import LoadFailure, LoadReport
from forgeline.audit.loader import folder_of
from forgeline.audit.providers import non_virtual_names
from forgeline.binary import Binary
from forgeline.binary.linkage import name_key
from forgeline.cuda import is_driver_library, is_toolkit_package, package_of_soname
from forgeline.findings import Finding, Severity
from forgeline.model.flavors import is_cuda_build
from forgeline.rules.audit import MISSING_LIBRARY
from forgeline.util.text import join_words

_MAX_FINDINGS = 4
_OPTIONAL_PLUG_IN = re.compile(r"libnccl-|libnvshmem_(bootstrap|transport)")

# No system promises these, so they are reported. But they are on most machines, or come with the driver of
# the hardware that a plug-in is for, so a package that relies on them is not certainly broken.
_OFTEN_PRESENT = re.compile(
    r"lib(gcc_s|stdc\+\+|X11|Xext|Xrender|ICE|SM|GL|GLX|EGL|OpenGL|GLESv2|GLESv1_CM|GLdispatch"
    r"|OpenCL|vulkan|ze_loader|amdhip64|hiprtc|hsa-runtime64|ibverbs|rdmacm|gdrapi|xpmem)\.so\.\d+"
    r"|lib(crypt|nsl)\.so\.1"
)
# conda-forge's packages of libraries that recipes used to take from the system.
_PACKAGES = {
    "libGL.so.1": "libgl", "libGLX.so.0": "libglx", "libEGL.so.1": "libegl", "libOpenGL.so.0": "libopengl",
    "libGLESv2.so.2": "libgles", "libGLESv1_CM.so.1": "libgles", "libGLdispatch.so.0": "libglvnd",
    "libcrypt.so.1": "libxcrypt", "libcrypt.so.2": "libxcrypt",
    "libnsl.so.1": "libnsl", "libnsl.so.3": "libnsl",
}  # fmt: skip


class _Diagnosis(NamedTuple):
    severity: Severity
    detail: str = ""
    fix: str | None = None


def missing_library(context: AuditContext) -> Iterator[Finding]:
    if not context.package.metadata.name or context.dependencies.unread:
        return
    groups: dict[_Diagnosis, dict[str, list[Binary]]] = {}
    for name, failures in _not_in_environment(context.environment.loading).items():
        groups.setdefault(_diagnose(context, name, failures), {})[name] = [f.binary for f in failures]
    for name, owner, binaries in _provided_by_chance(context):
        note = _Diagnosis("note", f"{owner}, which happens to be installed, provides this.", fix="")
        groups.setdefault(note, {})[name] = binaries
    for diagnosis, users in groups.items():
        for names in _by_users(users):
            subject = f"{join_words(names, limit=20)} {'is' if len(names) == 1 else 'are'}"
            paths = paths_of(binary for name in names for binary in users[name])
            yield MISSING_LIBRARY.finding(
                f"{subject} in neither the package nor its run dependencies\n"
                + f"Needed by {paths}. {diagnosis.detail}".strip(),
                severity=diagnosis.severity,
                fix=diagnosis.fix,
            )


def needed_by_path(context: AuditContext) -> Iterator[Finding]:
    """A library with no soname that was linked by its path is looked for at that path, and nowhere else."""
    failures: dict[str, list[LoadFailure]] = {}
    loading = context.environment.loading
    is_known = context.package.metadata.name and not context.dependencies.unread
    for failure in loading.of_kind("library"):
        is_inside = folder_of(failure.name, "", loading.prefix.placeholder(failure.binary.path)) is not None
        if "/" in failure.name and (is_known or not is_inside):
            failures.setdefault(failure.name, []).append(failure)
    for name, group in failures.items():
        is_certain = not re.match(r"/(usr/)?lib", name) and any(
            _is_certain(context, failure) for failure in group
        )
        yield MISSING_LIBRARY.finding(
            f"{name} is needed by its path, which does not lead to a file of the environment\n"
            f"Needed by {paths_of(failure.binary for failure in group)}.",
            fix=f"Give {posixpath.basename(name)} a soname (-Wl,-soname,NAME), or link it with -L and -l.",
            severity="error" if is_certain else "warning",
        )


def cuda_library_opened_by_name(context: AuditContext) -> Iterator[Finding]:
    """Since CUDA 12 each library has its own package, and no run_exports covers one that is not linked."""
    package, dependencies = context.package, context.dependencies
    metadata = package.metadata
    if dependencies.unread or not is_cuda_build(metadata) or is_toolkit_package(metadata.name):
        return
    # A program may try several versions in turn, and only one of them has to exist.
    named = (
        name
        for name in sorted(package.names)
        if not _OPTIONAL_PLUG_IN.match(name) and name.endswith(".dll") == package.is_for_windows
    )
    stems = {libraries.stem(name): name for name in named if libraries.is_cuda_library(name)}
    present = {
        libraries.stem(name)
        for p in context.environment.loading.prefix.providers
        for name in p.paths
        if stems and (".so" in name or name.endswith(".dll"))
    }
    optional = non_virtual_names(metadata.constrains)
    for stem, name in stems.items():
        owner = package_of_soname(name)
        if (
            stem in present
            or stem in map(libraries.stem, package.needed)
            or is_driver_library(name)
            or owner in optional
        ):
            continue
        users: list[Binary] = [binary for binary in package.binaries if name in binary.names]
        yield MISSING_LIBRARY.finding(
            f"{name} may be opened at run time, and is in neither the package nor its run dependencies\n"
            f"Named by {paths_of(users) or 'a script'}.",
            fix=f"Add {owner or 'its package'} to the run requirements or, if optional, the constraints.",
            severity="warning",
        )


def _not_in_environment(loading: LoadReport) -> dict[str, list[LoadFailure]]:
    lacking: dict[str, list[LoadFailure]] = {}
    for failure in loading.of_kind("library"):
        if "/" not in failure.name and not failure.library and not loading.elsewhere(failure):
            # A link provides a name only together with its target, which is then what is missing.
            ends = map(loading.prefix.follow, loading.prefix.paths_named(failure.name))
            target = next((end.path for end in ends if end.kind == "missing"), failure.name)
            lacking.setdefault(posixpath.basename(target), []).append(failure)
    return lacking


def _by_users(users: Mapping[str, list[Binary]]) -> list[list[str]]:
    """The libraries that the same binaries need go together, or all of them, if that makes many findings."""
    groups: dict[str, list[str]] = {}
    for name, binaries in users.items():
        groups.setdefault(paths_of(binaries), []).append(name)
    return list(groups.values()) if len(groups) <= _MAX_FINDINGS else [list(users)]


def _provided_by_chance(context: AuditContext) -> Iterator[tuple[str, str, list[Binary]]]:
    """Each library that an installed package gets from one that it does not require, with owner and users."""
    dependencies = context.dependencies
    for name, owner in context.environment.loading.linked.items():
        if owner in dependencies.optional and not any(name in p.paths for p in dependencies.required):
            users = [b for b in libraries.loadable_binaries(context.package) if name in b.linkage.needed]
            yield name, owner.about.name, users


def _diagnose(context: AuditContext, name: str, failures: list[LoadFailure]) -> _Diagnosis:
    package, dependencies = context.package, context.dependencies
    # A whole system folder on the allow-list, such as /lib64/*, says nothing of what is in it.
    allowed = (glob for glob in package.metadata.allowed_missing if not re.fullmatch(r"/.*/\*+", glob))
    if any(fnmatchcase(name, name_key(re.split(r"[/\\]", glob)[-1])) for glob in allowed):
        return _Diagnosis("note", "The recipe allows this.", fix="")
    optional = () if package.installed else dependencies.optional
    if option := next((provider for provider in optional if name in provider.paths), None):
        return _Diagnosis("note", f"{option.about.name}, which is optional, provides this.", fix="")
    is_often_present = _OFTEN_PRESENT.fullmatch(name) or system_dlls.OFTEN_INSTALLED.fullmatch(name)
    is_certain = not is_often_present and any(_is_certain(context, failure) for failure in failures)
    severity: Severity = "error" if is_certain else "warning"
    if system_dlls.DEBUG_RUNTIME.fullmatch(name):
        return _Diagnosis(severity, "Only Visual Studio has the debug runtime.", "Build in Release mode.")
    if system_dlls.VC_RUNTIME.fullmatch(name):
        fix = "Build with compiler('c'), or add vc14_runtime to the run requirements."
        return _Diagnosis(severity, "A machine may have some version of the Visual C++ runtime.", fix)
    stem, kind = libraries.stem(name), ".dll" if package.is_for_windows else ".so."
    for provider in dependencies.required:
        if any(kind in other and other != name and libraries.stem(other) == stem for other in provider.paths):
            about, what = provider.about, "version of it" if package.is_for_windows else "soname"
            detail = f"It is installed with {about.name} {about.version}, which has another {what}."
            return _Diagnosis(
                severity, detail, f"Pin {about.name} to the version that the package was built with."
            )
    if package.installed and _is_optional_part(context, failures):
        return _Diagnosis(
            "warning", "The rest of the package loads.", "If you use these, install what they need."
        )
    owner = package_of_soname(name) or _PACKAGES.get(name)
    detail = "It is loaded at the first call." if all(failure.is_delayed for failure in failures) else ""
    return _Diagnosis(severity, detail, owner and f"Add {owner} to the host and run requirements.")


def _is_optional_part(context: AuditContext, failures: list[LoadFailure]) -> bool:
    """Whether only some plug-ins or modules fail, as PyArrow's do by design, and no requirement is absent.

    The recipe, which may allow that, is often no longer in the package cache.
    """
    package = context.package
    failing = {failure.entry.path for failure in context.environment.loading.failures}
    installed = {provider.about.name for provider in context.dependencies.required}
    return (
        not any(f.is_fatal or posixpath.dirname(f.entry.path) in ("bin", "lib") for f in failures)
        and installed.issuperset(non_virtual_names(package.metadata.depends))
        and any(binary.path not in failing for binary in libraries.loadable_binaries(package))
    )


def _is_certain(context: AuditContext, failure: LoadFailure) -> bool:
    """A dependency's recipe may allow its library to be missing, and that recipe is not read."""
    package, binary = context.package, failure.binary
    return (
        binary.path in package.files and libraries.is_meant_to_run(package, binary) and not failure.is_delayed
    )
