"""Finds flags such as -march=native in a CMake project, and the option that turns them off."""

import re
from collections.abc import Iterator

from forgeline.findings import Finding
from forgeline.model.microarch import CpuFlag, binding_flag, severity_of
from forgeline.rules.audit import CPU_INSTRUCTIONS
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect.options import CMakeConfiguration, OptionProber

_FLAGS_VARIABLE = re.compile(r"CMAKE_(C|CXX|CUDA|Fortran)_FLAGS(_RELEASE)?")
_ADDS_OPTIONS = ("add_compile_options", "add_definitions", "target_compile_options", "set_target_properties")


def check_cpu_flags(prober: OptionProber, build: CMakeConfiguration) -> Iterator[Finding]:
    """Report each flag that reaches the compiler, at the first call that names it."""
    for flag, use in _used_flags(build.trace).items():
        setters = (call for call in build.trace.calls_to("set", "list", "string") if not _is_probe(call))
        origin = next((call for call in setters if flag.text in " ".join(call.arguments)), use)
        origin = min(origin, use, key=build.trace.calls.index)
        fixes = (
            f"Run init with -D {name}={toggled.definitions[name]}."
            for name, toggled in prober.toggle_each_option(build)
            if not _used_flags(toggled.trace) and _targets(toggled.trace) >= _targets(build.trace)
        )
        yield origin.finding(
            CPU_INSTRUCTIONS,
            f"{flag.text} {flag.effect}",
            fix=next(fixes, flag.fix),
            severity=severity_of(flag.level or 4),
        )


def _used_flags(trace: CMakeTrace) -> dict[CpuFlag, Call]:
    flags: dict[CpuFlag, Call] = {}
    for call in trace.calls:
        if not (scope := _scope_of(call)) or not (flag := binding_flag(" ".join(call.arguments))):
            continue
        if scope == "target" or flag.level is None:  # single files get a level for run-time dispatch
            flags.setdefault(flag, call)
    return flags


def _scope_of(call: Call) -> str:
    """`target` or `file` for a call that sets compiler flags for at least that much; empty for any other."""
    match call.name, *call.arguments:
        case ("set", name, *_) | ("string" | "list", "APPEND" | "PREPEND", name, *_):
            return "target" if _FLAGS_VARIABLE.fullmatch(name) else ""
        case ("set_source_files_properties", *_) | ("set_property", "SOURCE", *_):
            return "file"
        case "set_property", "TARGET" | "DIRECTORY", *_:
            return "target"
    return "target" if call.name in _ADDS_OPTIONS else ""


def _is_probe(call: Call) -> bool:
    return "CMAKE_REQUIRED_FLAGS" in call.arguments[:2]


def _targets(trace: CMakeTrace) -> set[str]:
    return {call.arguments[0] for call in trace.calls_to("add_library", "add_executable")}
