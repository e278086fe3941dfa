"""Check for dependencies that nothing links, and for libraries that a package must not ship."""

import posixpath
import re
from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.context import AuditContext
from forgeline.audit.providers import Provider, non_virtual_names
from forgeline.binary.linkage import name_key
from forgeline.conda.match_specs import build_of
from forgeline.cuda import is_driver_library
from forgeline.findings import Finding
from forgeline.model.specs import specs_on
from forgeline.rules.audit import (
    SHIPS_DRIVER_LIBRARY,
    UNUSED_DEPENDENCY,
)
from forgeline.util.text import join_words

# The compilers add these to whatever they build, and interpreters are used without being linked.
_IMPLICIT = re.compile(
    r"lib(gcc|stdcxx|gfortran\d*|gomp|cxx)(-ng)?|(llvm|intel)-openmp|_openmp_mutex|python|pypy.*|perl|r-base"
    r"|ucrt|vc|vc14_runtime|vcomp14|vs2015_runtime|libwinpthread|m2w64-.*"
)

_DRIVER_FOLDERS = frozenset({"stubs", "compat", "cuda-compat"})


def unused_dependency(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    if not libraries.loadable_binaries(package):
        return
    links = (file.link for file in package.files.values() if file.link)
    mentioned = set(map(libraries.stem, (*package.needed, *package.names, *links)))
    offered = {provider.about.name: _provided_libraries(provider) for provider in dependencies.required}
    used = tuple(name for name, stems in offered.items() if stems & mentioned)
    # A spec with a build string is there to select a variant, and libfoo-png may be a plug-in of libfoo.
    if unused := [
        name
        for name in non_virtual_names(package.metadata.depends)
        if offered.get(name)
        and not any(f"{name}-".startswith(f"{u}-") for u in used)
        and not any(map(build_of, specs_on(package.metadata, [name])))
    ]:
        whose = "its" if len(unused) == 1 else "their"
        message = f"depends on {join_words(unused, limit=20)}, but no file links or names {whose} libraries"
        yield UNUSED_DEPENDENCY.finding(message, severity="note" if package.installed else None)


def ships_driver_library(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    named = [path for path in package.files if is_driver_library(name_key(posixpath.basename(path)))]
    if shipped := [path for path in named if not libraries.folders_of(path) & _DRIVER_FOLDERS]:
        on_every_run_path = any(posixpath.dirname(path) in ("lib", "Library/bin") for path in shipped)
        message = f"the package holds {join_words(shipped)}, which only the NVIDIA driver may provide"
        yield SHIPS_DRIVER_LIBRARY.finding(message, severity="error" if on_every_run_path else "warning")


def _provided_libraries(provider: Provider) -> set[str]:
    """A dependency's shared libraries. Empty if it also has programs or Python modules."""
    name = provider.about.name
    if (
        _IMPLICIT.fullmatch(name)
        or provider.has_modules
        or (provider.has_programs and not name.startswith("lib"))
    ):
        return set()
    return provider.library_stems
