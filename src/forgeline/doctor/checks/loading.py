"""Pass on those findings of `audit` that stop a program from loading, with fixes for its user."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from forgeline.audit.libraries import stem
from forgeline.binary import Package
from forgeline.cuda import Version, is_toolkit_package
from forgeline.doctor.context import DoctorContext
from forgeline.findings import Finding
from forgeline.model.specs import spec_name
from forgeline.rules import audit
from forgeline.util import process

_REFUSES_EXECUTABLE_STACKS = Version(2, 41)

_UPDATE = "Update {name} and its dependencies, from one channel."
_FIXES = {
    audit.MISSING_LIBRARY.name: "Install the package that has the library, or another build of {name}.",
    audit.UNDEFINED_SYMBOL.name: _UPDATE,
    audit.SYMBOL_VERSION.name: _UPDATE,
    audit.BAD_RPATH.name: "Install another build of {name}.",
    audit.SHIPS_DRIVER_LIBRARY.name: "Remove {name}, or delete that file.",
    audit.TWO_OPENMP_RUNTIMES.name: _UPDATE,
    audit.WRONG_ARCHITECTURE.name: "Install another build of {name}.",
    audit.CORRUPT_PACKAGE.name: "Clear the package cache, and install {name} again.",
    audit.CLOBBERED_FILE.name: "Remove one of the packages, and install the other again.",
    audit.EXECUTABLE_STACK.name: "Update {name}, or run `patchelf --clear-execstack` on the file.",
}
# Such as Tk, which comes with every Python and needs the system's X11.
_OFTEN_OPTIONAL = (audit.MISSING_LIBRARY.name, audit.UNDEFINED_SYMBOL.name, audit.SYMBOL_VERSION.name)
_ONLY_AS_ERRORS = (audit.BAD_RPATH.name, audit.TWO_OPENMP_RUNTIMES.name)


def load_failures(context: DoctorContext) -> Iterator[Finding]:
    for package, finding in context.environment.audits:
        if finding.rule == audit.UNCHECKED_LIBRARIES.name:
            yield replace(finding, file=None, fix="")
        elif _stops_loading(context, package, finding) and _is_in_use(context, package, finding):
            name = package.metadata.name or Path(package.path).stem
            message = f"{name}: {finding.message}"
            yield replace(finding, message=message, fix=_FIXES[finding.rule].format(name=name))


def _stops_loading(context: DoctorContext, package: Package, finding: Finding) -> bool:
    if finding.rule not in _FIXES or finding.severity == "note":
        return False
    match finding.rule:
        case rule if rule in _ONLY_AS_ERRORS:
            return finding.severity == "error"
        case audit.CLOBBERED_FILE.name:
            return bool(_mentioned(finding.message, (binary.path for binary in package.binaries)))
        case audit.EXECUTABLE_STACK.name:
            return context.host.glibc >= _REFUSES_EXECUTABLE_STACKS
        case audit.MISSING_LIBRARY.name if context.host.is_local:
            missing = _mentioned(finding.message.partition("\n")[0], package.needed)
            return not missing or not all(map(_is_on_this_system, missing))
    return True


def _is_in_use(context: DoctorContext, package: Package, finding: Finding) -> bool:
    """False for a part of the toolkit that nothing loads, and for a doubt about a mere dependency."""
    name = package.metadata.name
    is_wanted = name in context.environment.requested or name in context.examination.gpu_packages
    if finding.severity == "warning" and finding.rule in _OFTEN_OPTIONAL and not is_wanted:
        return False
    if (
        finding.rule == audit.MISSING_LIBRARY.name
        and not is_wanted
        and _is_optional(context, package, finding)
    ):
        return False
    if not is_toolkit_package(name) or finding.rule == audit.SHIPS_DRIVER_LIBRARY.name:
        return True
    loaded = {binary.path for binary in context.environment.packages[name].binaries}
    concerned = _mentioned(finding.message, (binary.path for binary in package.binaries))
    return bool(loaded & concerned if concerned else loaded or finding.rule == audit.CORRUPT_PACKAGE.name)


def _is_optional(context: DoctorContext, package: Package, finding: Finding) -> bool:
    """Whether only plug-ins lack a library, of which no version comes with the package, as in PyArrow."""
    environment = context.environment
    missing = _mentioned(finding.message.partition("\n")[0], package.needed)
    users = [binary for binary in package.binaries if missing.intersection(binary.linkage.needed)]
    required = (name for name in map(spec_name, package.metadata.depends) if not name.startswith("__"))
    return (
        bool(users)
        and not is_toolkit_package(package.metadata.name)
        and not any(posixpath.dirname(binary.path) in ("bin", "lib") for binary in users)
        and all(name in environment.records for name in required)
        and set(map(stem, missing)).isdisjoint(stem(name) for name in environment.file_names if ".so" in name)
    )


def _mentioned(text: str, names: Iterable[str]) -> set[str]:
    return {word.rstrip(".") for word in re.split(r"[\s,:;()]+", text)}.intersection(names)


def _is_on_this_system(library: str) -> bool:
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return any(os.access(Path(folder, library), os.R_OK) for folder in folders) or library in _loader_cache()


@cache
def _loader_cache() -> frozenset[str]:
    program = shutil.which("ldconfig", path=os.pathsep.join(("/sbin", "/usr/sbin", os.defpath)))
    listing = process.run([program, "-p"]).stdout if program else ""
    return frozenset(re.findall(r"(?m)^\t(\S+) \(", listing))
