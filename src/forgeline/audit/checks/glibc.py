"""Check that a package declares the glibc version that its binaries need."""

import re
from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.binary import Binary
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import Version
from forgeline.findings import Finding
from forgeline.platforms import BASELINE_GLIBC
from forgeline.rules.audit import GLIBC_FLOOR

_ASSUMED = Version.parse(BASELINE_GLIBC)
_NUMBERED = re.compile(r"GLIBC_(\d{1,4})\.(\d{1,4})", re.ASCII)
_NAMED = {"GLIBC_ABI_DT_RELR": Version(2, 36)}


def glibc_floor(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if not package.metadata.name or any(binary.linkage.soname == "libc.so.6" for binary in package.binaries):
        return
    declared = lower_bound_on(package.metadata, "__glibc")
    too_new = [
        binary for binary in libraries.loadable_binaries(package) if _needed(binary) > (declared or _ASSUMED)
    ]
    if too_new:
        too_new.sort(key=_needed, reverse=True)
        needed = _needed(too_new[0])
        certain = declared and any(libraries.is_meant_to_run(package, binary) for binary in too_new)
        yield GLIBC_FLOOR.finding(
            f"glibc {needed} is needed, but the package declares {declared or 'none'}\n"
            f"Too new for {declared or _ASSUMED}: {paths_of(too_new)}.",
            fix=f"Build with stdlib('c') and an older sysroot, or depend on '__glibc >={needed}'.",
            severity="error" if certain else "warning",
        )


def _needed(binary: Binary) -> Version:
    versions = [Version(0, 0)]
    for library, names in binary.linkage.symbol_versions.items():
        if libraries.is_system_library(library):  # libgcc_s has versions named GLIBC_ too
            versions += [_NAMED[name] for name in names if name in _NAMED]
            versions += [
                Version(int(match[1]), int(match[2])) for match in map(_NUMBERED.match, names) if match
            ]
    return max(versions)
