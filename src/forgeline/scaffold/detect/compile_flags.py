"""Finds the compiler flags that a project hard-codes, and overrides those that would spoil its packages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forgeline.cuda import Arch, Toolkit, find_toolkit
from forgeline.cuda.arch_lists import fit_archs, parse_archs, to_cudaarchs
from forgeline.findings import Finding
from forgeline.model.microarch import CpuFlag, binding_flag, severity_of
from forgeline.rules.audit import CPU_INSTRUCTIONS
from forgeline.rules.init import FIXED_ARCHITECTURES
from forgeline.scaffold.detect.configuration import Configuration
from forgeline.scaffold.detect.workspace import TRIAL_ARCHITECTURE
from forgeline.scaffold.project import VariantPart
from forgeline.scaffold.quoting import FromVariable
from forgeline.util.text import join_words

WRAPPERS_FILE = "override_flags.sh"
LOAD_WRAPPERS = f'source "${{RECIPE_DIR}}/{WRAPPERS_FILE}"'
WRAP_NVCC = 'wrap nvcc run_nvcc "${BUILD_PREFIX}/bin/nvcc"'
WRAPPERS_ON_PATH = 'export PATH="${SRC_DIR}/override_flags:${PATH}"'
NVCC_WRAPPER = FromVariable("SRC_DIR", "/override_flags/nvcc")

_ARCHITECTURE = re.compile(r"\b(?:sm|compute)_[1-9]\d{1,2}[af]?\b")
_NATIVE_GPU = re.compile(r"-(?:arch|-gpu-architecture)[= ]native")
_ALL_GPUS = re.compile(r"(?<!\S)-(?:arch|-gpu-architecture)[= ]all")
_OLD_STANDARD = re.compile(r"-std[= ]c\+\+(03|11)")
_OWN_HOST_COMPILER = re.compile(r"(?:-ccbin|--compiler-bindir)[= ]\"?(?:/usr/|/opt/|[\w+.-]+(?:\s|$))")


@dataclass(frozen=True, kw_only=True)
class GpuFlags:
    """What a project passes to nvcc in spite of the recipe."""

    architectures: frozenset[Arch]
    is_native: bool
    has_others: bool
    """Whether it names all architectures, a host compiler of the machine, or a standard before C++14."""

    @classmethod
    def of(cls, found: Configuration) -> "GpuFlags":
        text = " ".join(one.flags for one in found.compilations if one.is_cuda)
        named = set(map(Arch.parse, _ARCHITECTURE.findall(text)))
        return cls(
            architectures=frozenset(a for a in named if a.label != TRIAL_ARCHITECTURE.partition("-")[0]),
            is_native=bool(_NATIVE_GPU.search(text)),
            has_others=any(
                pattern.search(text) for pattern in (_ALL_GPUS, _OWN_HOST_COMPILER, _OLD_STANDARD)
            ),
        )

    def __bool__(self) -> bool:
        return bool(self.architectures or self.is_native or self.has_others)


def wrappers_by_environment(*, nvcc: bool, host: bool) -> VariantPart:
    """For build systems that take nvcc from PATH, and the host compilers from CC and CXX."""
    setup = [WRAP_NVCC, WRAPPERS_ON_PATH] * nvcc + ["wrap_cc_and_cxx"] * host
    return VariantPart(setup=(LOAD_WRAPPERS, *setup) if setup else ())


def binding_cpu_flags(found: Configuration) -> list[CpuFlag]:
    """The flags that tie the package to some processors. Those of a few files are for run-time dispatch."""
    total, counts = 0, dict[CpuFlag, int]()
    for one in found.compilations:
        total += (size := len(one.sources) or 1)
        names = [one.target, *(source.name for source in one.sources[:1] if len(one.sources) == 1)]
        if flag := binding_flag(
            " ".join([*names, *(w for w in one.flags.split() if w[:2] not in ("-D", "-I"))])
        ):
            counts[flag] = counts.get(flag, 0) + size
    return [
        flag for flag, count in counts.items() if flag.level is None or 2 * count > total or count == total
    ]


def targets_native_cpu(found: Configuration) -> bool:
    """Whether it compiles with a flag such as -march=native."""
    return any(flag.level is None for flag in binding_cpu_flags(found))


def needs_host_wrapper(found: Configuration) -> bool:
    """A warning that the project's own compiler does not give must not stop the recipe's."""
    has_werror = any("-Werror" in one.flags.split() for one in found.compilations if not one.is_cuda)
    return has_werror or targets_native_cpu(found)


def choose_architectures(
    main: Configuration, versions: Sequence[str], *, given: str, default: str
) -> dict[str, str]:
    """Return CUDAARCHS for each toolkit: the user's list, else the project's default, else all GPUs.

    A project that hard-codes architectures may need what the oldest of them has, so older GPUs are left out.
    """
    oldest = min((arch.number for arch in GpuFlags.of(main).architectures), default=0)

    def choose(toolkit: Toolkit) -> Sequence[Arch]:
        listed = fit_archs(parse_archs(given or default, toolkit), toolkit)
        usual = [arch for arch in toolkit.default_archs if arch.number >= oldest]
        return listed or usual or toolkit.default_archs

    return {version: to_cudaarchs(choose(find_toolkit(version))) for version in versions}


def check_flags(found: Configuration) -> Iterator[Finding]:
    """Report each hard-coded flag at the first statement that names it."""
    for flag in binding_cpu_flags(found):
        place = found.locate(re.escape(flag.text))
        if flag.level is None:
            message = f"{flag.text} {flag.effect}, so the build script removes it"
            fix = "Give the project an option for it, and run init with --update."
            yield place.finding(CPU_INSTRUCTIONS, message, fix=fix, severity="note")
        else:
            message = f"{flag.text} {flag.effect}"
            yield place.finding(CPU_INSTRUCTIONS, message, fix=flag.fix, severity=severity_of(flag.level))
    gpu = GpuFlags.of(found)
    labels = sorted({arch.label for arch in gpu.architectures}) + ["native"] * gpu.is_native
    if not labels:
        return
    place = found.locate(rf"(ARCH\w*\s(.*[\s;])?|sm_|compute_|-arch[= ])({'|'.join(labels)})\b")
    if specific := sorted({arch.label for arch in gpu.architectures if arch.suffix}):
        message = (
            f"code for {join_words(specific)} runs on no other GPU, so the recipe's list cannot replace it"
        )
        yield place.finding(FIXED_ARCHITECTURES, message)
    else:
        message = (
            f"the project compiles for {join_words(labels)}; the build script puts its own list in place"
        )
        yield place.finding(FIXED_ARCHITECTURES, message, severity="note")
