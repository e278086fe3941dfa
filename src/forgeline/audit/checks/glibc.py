"""Check that a package declares the glibc version that its binaries need."""

from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.glibc_versions import beyond_glibc, glibc_needed
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import Version
from forgeline.findings import Finding
from forgeline.platforms import BASELINE_GLIBC
from forgeline.rules.audit import GLIBC_FLOOR

_ASSUMED = Version.parse(BASELINE_GLIBC)


def glibc_floor(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if not package.metadata.name:
        return
    declared = lower_bound_on(package.metadata, "__glibc")
    if too_new := beyond_glibc(package, declared or _ASSUMED):
        needed = glibc_needed(too_new[0])
        certain = declared and any(libraries.is_meant_to_run(package, binary) for binary in too_new)
        yield GLIBC_FLOOR.finding(
            f"glibc {needed} is needed, but the package declares {declared or 'none'}\n"
            f"Too new for {declared or _ASSUMED}: {paths_of(too_new)}.",
            fix=f"Build with stdlib('c') and an older sysroot, or depend on '__glibc >={needed}'.",
            severity="error" if certain else "warning",
        )
