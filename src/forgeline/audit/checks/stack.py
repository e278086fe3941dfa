"""Check that no shared library asks for an executable stack."""

from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.samples import is_sample
from forgeline.binary import Binary
from forgeline.findings import Finding
from forgeline.rules.audit import EXECUTABLE_STACK

# Where glibc takes a missing PT_GNU_STACK to mean an executable stack.
_EXECUTABLE_BY_DEFAULT = ("EM_X86_64", "EM_386", "EM_ARM", "EM_S390")


def executable_stack(context: AuditContext) -> Iterator[Finding]:
    shared = [binary for binary in libraries.loadable_binaries(context.package) if _can_be_opened(binary)]
    asking = [binary for binary in shared if binary.linkage.executable_stack]
    unmarked = [
        binary
        for binary in shared
        if binary.linkage.executable_stack is None and binary.linkage.machine in _EXECUTABLE_BY_DEFAULT
    ]
    if asking or unmarked:
        lines = [f"glibc 2.41 will not dlopen what needs an executable stack: {paths_of(asking + unmarked)}"]
        if unmarked:
            lines.append(f"With no PT_GNU_STACK header, the stack is executable: {paths_of(unmarked)}.")
        yield EXECUTABLE_STACK.finding("\n".join(lines))


def _can_be_opened(binary: Binary) -> bool:
    """A static position-independent program looks like a library too, but has no such name or needs."""
    is_shared = bool(binary.linkage.soname or binary.linkage.needed or ".so" in binary.name)
    return binary.kind == "library" and is_shared and not is_sample(binary.path)
