"""Check that a package's binaries are for the processor of its platform."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.samples import is_sample
from forgeline.binary import Binary, Package
from forgeline.findings import Finding
from forgeline.model.specs import specs_on
from forgeline.platforms import binary_machine, system_of
from forgeline.rules.audit import WRONG_ARCHITECTURE
from forgeline.util.text import join_words


class _Machine(NamedTuple):
    name: str
    spellings: str
    """How the names of files and packages spell it."""
    is_often_a_target: bool = False
    """Whether such code is commonly shipped for a device, or runs on the 64-bit processor as well."""


# Code for anything else, such as a GPU, BPF or a microcontroller, is never the result of a wrong compiler.
_MACHINES = {
    "EM_X86_64": _Machine("x86-64", r"x86.64|amd64|x64|x32|intel64|linux.?64"),
    "EM_AARCH64": _Machine("aarch64", r"aarch64|arm64|armv[89]|sbsa|tegra"),
    "EM_PPC64": _Machine("ppc64", r"ppc|powerpc"),
    "EM_S390": _Machine("s390x", r"s390"),
    "EM_LOONGARCH": _Machine("loongarch64", r"loong"),
    "EM_386": _Machine("32-bit x86", r"i[3-6]86|x86|ia32|\w*32", is_often_a_target=True),
    "EM_ARM": _Machine("32-bit Arm", r"arm|thumb|cortex|\w*32", is_often_a_target=True),
    "EM_RISCV": _Machine("RISC-V", r"riscv|rv(32|64)", is_often_a_target=True),
}
_MACHINES |= {"PE_AMD64": _MACHINES["EM_X86_64"], "PE_ARM64": _MACHINES["EM_AARCH64"]}
_MACHINES["PE_I386"] = _MACHINES["EM_386"]
_PYTHON_MODULE = re.compile(
    r"\.(cpython-\d+\w*|pypy\d+-pp\d+)-[\w-]+\.so$|\.abi3\.so$|(\.cp\d+t?-win\w+)?\.pyd$"
)
_FOR_OTHER_MACHINES = frozenset({"sysroot", "firmware", "qemu", "qemu-firmware"})


def wrong_architecture(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    subdir = package.metadata.subdir
    own = binary_machine(subdir)
    if subdir == "noarch":
        if specs_on(package.metadata, ["__archspec"]):  # it installs on one processor only
            return
    elif not subdir or (system_of(subdir).binary_format == "ELF" and not own):
        return
    machines = {binary.path: _machine_of(binary) for binary in package.binaries}
    present = set(machines.values()) - {""}
    wrong = [
        binary
        for binary in package.binaries
        if (machine := machines[binary.path]) not in ("", own)
        and not _is_deliberate(package, binary, _MACHINES[machine], is_only_machine=len(present) == 1)
    ]
    if not wrong:
        return
    certain = {b.path for b in wrong if _is_in_use(b) and not _MACHINES[machines[b.path]].is_often_a_target}
    wrong.sort(key=lambda binary: binary.path not in certain)
    names = join_words(_MACHINES[machines[binary.path]].name for binary in wrong)
    systems = join_words("Windows" if binary.linkage.is_pe else "Linux" for binary in wrong)
    yield WRONG_ARCHITECTURE.finding(
        f"the package is {'' if subdir == 'noarch' else 'for '}{subdir}, but has {systems} binaries "
        f"for {names}: {paths_of(wrong)}",
        fix="Remove `noarch` from the recipe, or leave these files out." if subdir == "noarch" else None,
        # A noarch package does work on one platform, so it is broken only if it claims the others.
        severity="error" if certain and not _is_for_linux_only(package) else "warning",
    )


def _machine_of(binary: Binary) -> str:
    """Empty unless it is for one general-purpose processor."""
    machines = {binary.linkage.machine, *binary.cpu.member_machines} & _MACHINES.keys()
    return machines.pop() if len(machines) == 1 else ""


def _is_deliberate(package: Package, binary: Binary, machine: _Machine, *, is_only_machine: bool) -> bool:
    """Whether it is test data or firmware, or is named for its processor as in a cross toolchain."""
    if is_sample(binary.path) or libraries.folders_of(binary.path) & _FOR_OTHER_MACHINES:
        return True
    if binary.linkage.machine == "PE_I386" and binary.kind == "program":  # 64-bit Windows runs it
        return True
    is_freestanding = not binary.linkage.needed and not _is_in_use(binary)
    if is_freestanding and (machine.is_often_a_target or binary.path.startswith("share/")):
        return True
    # Python names each module for the processor that it was built on, even by mistake.
    path = _PYTHON_MODULE.sub("", binary.path) if is_only_machine else binary.path
    names = path if posixpath.dirname(path) == "bin" else f"{package.metadata.name} {path}"
    return re.search(rf"(?<![a-z])(?:lib)?(?:{machine.spellings})", names.lower()) is not None


def _is_in_use(binary: Binary) -> bool:
    """Whether it is where the shell, the loader or Python takes it from."""
    folders = ("bin", "lib", "Library/bin", "Library/lib")
    is_found = posixpath.dirname(binary.path) in folders or _PYTHON_MODULE.search(binary.path)
    return binary.kind in ("program", "library") and bool(is_found)


def _is_for_linux_only(package: Package) -> bool:
    metadata = package.metadata
    return metadata.subdir == "noarch" and bool(specs_on(metadata, ["__linux", "__glibc"]))
